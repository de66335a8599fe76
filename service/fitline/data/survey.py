"""Look over the used rows to settle the features: their levels, powers and origins."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fitline import limits
from fitline.data import formats, names
from fitline.data.design import whole_seconds
from fitline.data.table import Column, Table, title
from fitline.errors import InputError, listing, quote
from fitline.schemas.model import Feature, Format
from fitline.schemas.options import Options

MOST_LEVELS = 100


class Finding(NamedTuple):
    """Of one column."""

    name: str
    field: str
    kind: str
    levels: frozenset[str] = frozenset()
    binary: bool = False  # whether every value is 0 or 1, where that matters
    origin: int | None = None
    order: tuple[str, ...] = ()  # of the levels, where it was declared
    format: Format | None = None


class Survey(NamedTuple):
    rows: int
    findings: list[Finding]


def is_binary(values: np.ndarray) -> np.ndarray:
    return (values == 0) | (values == 1)


def _finding(column: Column, degree: int, most_levels: int) -> Finding:
    name, field, values, labels, format, ordered, _ = column
    found = Finding(name, field, column.kind, format=format)
    if labels is not None:
        seen = np.flatnonzero(np.bincount(values, minlength=1)).tolist()
        levels = frozenset(labels[code] for code in seen[:most_levels])
        return found._replace(levels=levels, order=tuple(labels) if ordered else ())
    if values.dtype.kind == "M":
        return found._replace(origin=int(whole_seconds(values[0])) if len(values) else None)
    binary = degree > 1 and bool(is_binary(values[:64]).all() and is_binary(values).all())
    return found._replace(binary=binary)


def _most_levels() -> int:
    """Enough to break a limit, so that a column of identifiers costs no memory."""
    return max(limits.allowed("max_terms"), MOST_LEVELS) + 2


def survey(degree: int, table: Table) -> Survey:
    most = _most_levels()
    return Survey(table.length, [_finding(column, degree, most) for column in table.features])


def merge(parts: Sequence[Survey]) -> Survey:
    findings = []
    for same in zip(*(part.findings for part in parts), strict=True):
        levels = sorted(frozenset().union(*(finding.levels for finding in same)))[: _most_levels()]
        origin = next((finding.origin for finding in same if finding.origin is not None), None)
        binary = all(finding.binary for finding in same)
        order = tuple(dict.fromkeys(level for finding in same for level in finding.order))
        findings.append(
            same[0]._replace(levels=frozenset(levels), binary=binary, origin=origin, order=order)
        )
    return Survey(sum(part.rows for part in parts), findings)


def features_of(found: Survey, options: Options) -> list[Feature]:
    features, reference = [], options.fit_intercept
    for finding in found.findings:
        if finding.kind == "category":
            if finding.format == formats.CATEGORY:
                _check_levels(finding, found.rows)
            _check_count(finding)
            levels = _in_order(finding.levels, finding.order)
            features.append(Feature(finding.name, "category", levels=levels, reference=reference))
            reference = True
        else:
            kind: Any = finding.kind
            degree, origin = 1 if finding.binary else options.degree, finding.origin or 0
            format = formats.worth_keeping(finding.format)
            features.append(Feature(finding.name, kind, degree, origin=origin, format=format))
    return features


def _in_order(levels: Collection[str], declared: Sequence[str]) -> tuple[str, ...]:
    first = [level for level in declared if level in levels]
    rest = sorted(set(levels) - set(first))
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level) for level in rest):
        rest.sort(key=Decimal)
    return (*first, *rest)


def _check_count(finding: Finding) -> None:
    """The survey stops counting past the limit, so the design could not say how far past."""
    if len(finding.levels) >= _most_levels():
        most = limits.allowed("max_terms")
        detail = (
            f"There are over {most:,} categories in {title(finding.name, finding.field)}, and "
            f"each needs a term. The limit is {most:,} terms. Leave the column out, merge "
            "categories, or raise FITLINE_MAX_TERMS."
        )
        raise InputError("limit_exceeded", detail, finding.field)


def _check_levels(finding: Finding, rows: int) -> None:
    """Of a column that only looks like categories."""
    count, column = len(finding.levels), title(finding.name, finding.field)
    if count > MOST_LEVELS or (count > 10 and count > rows / 2):
        amount = f"over {MOST_LEVELS}" if count > MOST_LEVELS else count
        detail = (
            f"With {amount} different words, such as {quote(min(finding.levels))}, {column} looks "
            "like an identifier. Leave it out, or name it in categorical to fit a term for each. "
            "If these are times, set date_format."
        )
        raise InputError("invalid_value", detail, finding.field)
    spellings: dict[str, list[str]] = {}
    for level in sorted(finding.levels):
        spellings.setdefault(names.folded(level).rstrip("."), []).append(level)
    for same in spellings.values():
        if len(same) > 1:
            detail = (
                f"In {column}, {listing(same)} look like one category typed in different ways. "
                "Make them alike, or name the column in categorical to keep them apart."
            )
            raise InputError("ambiguous_format", detail, "categorical")
