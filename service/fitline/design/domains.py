"""The values that a column takes in a fit's rows, and the levels that follow from them."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fitline.data import formats, names
from fitline.data.table import Column, Table, title
from fitline.design.terms import level_places
from fitline.errors import InputError, listing, no_rows, quote
from fitline.execution import limits
from fitline.schemas.model import Format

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


def is_binary(values: np.ndarray) -> np.ndarray:
    return (values == 0) | (values == 1)


def _most_levels() -> int:
    """Enough to break a limit, so that a column of identifiers costs no memory."""
    return max(limits.allowed("max_terms"), MOST_LEVELS) + 2


def of(column: Column, degree: int) -> tuple[Any, ...]:
    """A `Domain`'s fields. A plain tuple is quicker to make."""
    name, field, values, labels, format, ordered, _ = column
    if labels is not None:
        seen = np.bincount(values, minlength=1).nonzero()[0].tolist()[: _most_levels()]
        levels = frozenset([labels[code] for code in seen])
        return name, field, "category", format, levels, tuple(labels) if ordered else ()
    if values.dtype.kind == "M":
        return name, field, "time", format
    if degree > 1 and is_binary(values[:64]).all() and is_binary(values).all():
        return name, field, "number", format, frozenset(), (), True
    return name, field, "number", format


def merge(parts: Sequence[tuple[int, list[Domain]]]) -> tuple[int, list[Domain]]:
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


def levels(
    found: Sequence[Domain], rows: int, reference: Mapping[str, str]
) -> list[tuple[str, ...]]:
    """Of each category, in order. The first is the reference."""
    for domain in found:
        _check_levels(domain, rows, limits.allowed("max_terms"))
    by_name = {domain.name: _in_order(domain.levels, domain.order) for domain in found}
    for given, level in reference.items():
        if not by_name:
            raise InputError(
                "invalid_option", "reference has no effect: there are no categories.", "reference"
            )
        own = by_name[name := names.find(given, list(by_name), "reference")]
        if (place := level_places([level], own)[0]) < 0:
            detail = f"reference names {quote(level)}, but {quote(name)} has {listing(own)}."
            raise InputError("unknown_category", detail, "reference")
        by_name[name] = (own[place], *own[:place], *own[place + 1 :])
    return [by_name[domain.name] for domain in found]


def _in_order(levels: Collection[str], declared: Sequence[str]) -> tuple[str, ...]:
    first = [level for level in declared if level in levels]
    rest = sorted(set(levels) - set(first))
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level) for level in rest):
        rest.sort(key=Decimal)
    return (*first, *rest)


def require_rows(rows: int, table: Table) -> None:
    if rows == 0 and table.positions is None:
        raise no_rows("x")
    if rows == 0:
        detail = "No rows are left: each has a missing value or a weight of 0."
        raise InputError("no_rows", f"{detail} Leave out any column that is empty.", "x")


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
            f"The limit is {most_terms:,} terms. Leave the column out, absorb it, or "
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
