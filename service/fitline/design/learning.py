"""Learn a design from the rows that a fit uses: each feature's levels, powers and origin."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fitline.data import formats, names
from fitline.data.dataset import Dataset, NotStackable
from fitline.data.table import Column, Table, title
from fitline.design import origins
from fitline.design.design import Design, Terms, terms_of
from fitline.errors import InputError, listing, no_rows, quote
from fitline.execution import limits
from fitline.schemas.model import Feature, Format
from fitline.schemas.options import Options

MOST_LEVELS = 100  # of a column that only looks like categories
FEW_LEVELS = 10  # this many are no identifier, however few the rows


class Domain(NamedTuple):
    """The values that one column takes in some rows. Domains merge."""

    name: str
    field: str
    kind: str
    format: Format | None
    levels: frozenset[str] = frozenset()
    order: tuple[str, ...] = ()  # of the levels, where it was declared
    binary: bool = False  # whether every value is 0 or 1, where that matters


def _is_binary(values: np.ndarray) -> np.ndarray:
    return (values == 0) | (values == 1)


def _most_levels() -> int:
    """Enough to break a limit, so that a column of identifiers costs no memory."""
    return max(limits.allowed("max_terms"), MOST_LEVELS) + 2


def _domain(column: Column, degree: int) -> tuple[Any, ...]:
    """A `Domain`'s fields. A plain tuple is quicker to make."""
    name, field, values, labels, format, ordered, _ = column
    if labels is not None:
        seen = np.bincount(values, minlength=1).nonzero()[0].tolist()[: _most_levels()]
        levels = frozenset([labels[code] for code in seen])
        return name, field, "category", format, levels, tuple(labels) if ordered else ()
    if values.dtype.kind == "M":
        return name, field, "time", format
    if degree > 1 and _is_binary(values[:64]).all() and _is_binary(values).all():
        return name, field, "number", format, frozenset(), (), True
    return name, field, "number", format


def _domains(degree: int, table: Table) -> tuple[int, list[Domain]]:
    return table.length, [Domain(*_domain(column, degree)) for column in table.features]


def _merge(parts: Sequence[tuple[int, list[Domain]]]) -> tuple[int, list[Domain]]:
    merged = [
        same[0]._replace(
            levels=frozenset(
                sorted(set().union(*(each.levels for each in same)))[: _most_levels()]
            ),
            order=tuple(dict.fromkeys(level for each in same for level in each.order)),
            binary=all(each.binary for each in same),
        )
        for same in zip(*(domains for _, domains in parts), strict=True)
    ]
    return sum(rows for rows, _ in parts), merged


def learn(dataset: Dataset, options: Options, every_row: bool = False) -> Design:
    """From the first rows where they are enough to go by, unless `every_row` is asked for."""
    table, degree = dataset.first, options.degree
    if options.time_unit or options.date_format == formats.EPOCH.style:
        _require_times(table, options)
    if len(table.offsets) > 2:
        _require_alike(table, degree)
    rows, domains = table.length, tuple([_domain(column, degree) for column in table.features])
    if not dataset.whole:
        # Few rows cannot show that a column holds identifiers, nor any that all are 0 or 1.
        first = [Domain(*each) for each in domains]
        few = rows <= 2 * MOST_LEVELS and not (rows and table.numeric and degree == 1)
        if every_row or few or any(each.binary for each in first):
            rows, found = dataset.run(partial(_domains, degree), _merge)
            domains = tuple(found)
    if rows == 0:
        raise _nothing_to_fit(table)
    most, levels = limits.allowed("max_terms"), 0
    for column in table.features:
        levels += len(column.labels or ())
    # The rows matter only to whether many levels look like identifiers.
    rows = rows // (len(table.offsets) - 1) if levels > FEW_LEVELS or not dataset.whole else 0
    learned = _kept if len(domains) + levels < 50 and dataset.whole else _terms
    terms = learned(domains, rows, degree, options.fit_intercept, options.time_unit or "day", most)
    return Design(terms, options.fit_intercept, origins.of_table(table))


def _terms(
    domains: tuple[Any, ...], rows: int, degree: int, intercept: bool, time_unit: str, most: int
) -> Terms:
    """`most` is the limit on terms, which is an argument so that it is part of the cache's key."""
    features, reference = [], intercept
    for domain in (Domain(*each) for each in domains):
        if domain.kind == "category":
            _check_levels(domain, rows, most)
            levels = _in_order(domain.levels, domain.order)
            features.append(Feature(domain.name, "category", levels=levels, reference=reference))
            reference = True
        else:
            kind: Any = domain.kind
            format = formats.worth_keeping(domain.format)
            features.append(
                Feature(domain.name, kind, 1 if domain.binary else degree, format=format)
            )
    return terms_of(tuple(features), time_unit, "x")


_kept = lru_cache(maxsize=256)(_terms)


def _in_order(levels: Collection[str], declared: Sequence[str]) -> tuple[str, ...]:
    first = [level for level in declared if level in levels]
    rest = sorted(set(levels) - set(first))
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level) for level in rest):
        rest.sort(key=Decimal)
    return (*first, *rest)


def _require_alike(table: Table, degree: int) -> None:
    """The series of a stack share one design, so each must be one that it would learn alone."""
    starts, lengths = table.offsets[:-1], np.diff(table.offsets)
    if not lengths.all():
        raise NotStackable
    keys = []
    for column in table.features:
        if column.labels is not None:
            series = np.repeat(np.arange(len(lengths)), lengths)
            pairs = np.unique(series * len(column.labels) + column.values)
            ends = np.searchsorted(pairs, (np.arange(len(lengths)) + 1) * len(column.labels))
            codes = (pairs % len(column.labels)).tolist()
            levels = [tuple(codes[a:b]) for a, b in zip([0, *ends[:-1]], ends, strict=True)]
            keys += [levels, (lengths * (np.diff(ends, prepend=0) > FEW_LEVELS)).tolist()]
        elif degree > 1 and column.kind == "number":
            keys.append(np.logical_and.reduceat(_is_binary(column.values), starts).tolist())
    if len(set(alike := list(zip(*keys, strict=True)))) > 1:
        raise NotStackable(alike)


def _require_times(table: Table, options: Options) -> None:
    if options.date_format == formats.EPOCH.style and table.numeric:
        detail = (
            "date_format is %s, but no feature holds seconds since 1970. Are they milliseconds?"
        )
        raise InputError("invalid_option", detail, "date_format")
    if not any(each.format and each.format.kind in ("time", "duration") for each in table.columns):
        detail = (
            "time_unit has no effect, since no column holds times or durations. "
            "For seconds since 1970, set date_format to %s."
        )
        raise InputError("invalid_option", detail, "time_unit")


def _nothing_to_fit(table: Table) -> InputError:
    if table.positions is None:
        return no_rows("x")
    detail = "No rows are left: each has a missing value or a weight of 0."
    return InputError("no_rows", f"{detail} Leave out any column that is empty.", "x")


def _check_levels(domain: Domain, rows: int, most_terms: int) -> None:
    count, column = len(domain.levels), title(domain.name, domain.field)
    inferred = domain.format == formats.CATEGORY
    if inferred and (count > MOST_LEVELS or (count > FEW_LEVELS and count > rows / 2)):
        amount = f"over {MOST_LEVELS}" if count > MOST_LEVELS else count
        detail = (
            f"With {amount} different words, such as {quote(min(domain.levels))}, {column} looks "
            "like an identifier. Leave it out, or name it in categorical to fit a term for each. "
            "If these are times, set date_format."
        )
        raise InputError("invalid_value", detail, domain.field)
    if count >= _most_levels():  # where the counting stopped
        detail = (
            f"There are over {most_terms:,} categories in {column}, and each needs a term. "
            f"The limit is {most_terms:,} terms. Leave the column out, merge categories, or "
            "raise FITLINE_MAX_TERMS."
        )
        raise InputError("limit_exceeded", detail, domain.field)
    spellings: dict[str, list[str]] = {}
    for level in sorted(domain.levels) if inferred else ():
        spellings.setdefault(names.folded(level).rstrip("."), []).append(level)
    for same in spellings.values():
        if len(same) > 1:
            detail = (
                f"In {column}, {listing(same)} look like one category typed in different ways. "
                "Make them alike, or name the column in categorical to keep them apart."
            )
            raise InputError("ambiguous_format", detail, "categorical")
