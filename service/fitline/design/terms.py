"""The terms of a model without a formula: each number's powers, and each category's levels."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.core import dd
from fitline.core.compiled import Floats, Integers
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.formats import SECONDS
from fitline.data.table import Column, Table
from fitline.design import origins
from fitline.errors import InputError, listing, quote
from fitline.execution import limits
from fitline.schemas.model import Feature

NAME_ROOM = 500_000  # each name is repeated for every level, and several times in an answer


def refuse_long_names(characters: int) -> None:
    if characters > NAME_ROOM:
        detail = f"The terms' names come to over {NAME_ROOM:,} characters. Shorten them."
        raise InputError("limit_exceeded", detail, "x")


class Terms:
    """What follows from a model's features alone. Their origins are no part of it."""

    formula: Any = None
    learned: Any = None
    absorbed: tuple[str, ...] = ()
    mixing = dd.NOTHING

    def __init__(self, features: Sequence[Feature], time_unit: str) -> None:
        refuse_long_names(sum(len(f.name) * max(f.degree, len(f.levels)) for f in features))
        self.features, self.time_unit = list(features), time_unit
        self.entries: list[Term] = []
        self.names: list[str] = []
        for column, feature in enumerate(features):
            if feature.kind == "category":
                for level in range(feature.reference, len(feature.levels)):
                    self.entries.append(Term(column, 1, level))
                    self.names.append(f"{feature.name}={feature.levels[level]}")
            else:
                for power in range(1, feature.degree + 1):
                    self.entries.append(Term(column, power))
                    self.names.append(feature.name if power == 1 else f"{feature.name}^{power}")
        self.power = np.array([0, *(entry.power for entry in self.entries), 1])
        self.numeric = all(feature.kind == "number" for feature in features)
        self.factors = [  # the names as an equation has them
            name if entry.level < 0 else f"[{name}]"
            for name, entry in zip(self.names, self.entries, strict=True)
        ]
        self.reference = {f.name: f.levels[0] for f in features if f.levels and f.reference}
        self.lone = [f.name for f in features if len(f.levels) == f.reference == 1]  # no terms
        # For each feature: its name, what it is made of, and the places of its terms.
        owners = np.searchsorted(
            [entry.column for entry in self.entries], range(len(features) + 1)
        ).tolist()
        self.groups: list[tuple[str, frozenset[Any], range]] = [
            (f.name, frozenset([f.name]), range(*owners[k : k + 2])) for k, f in enumerate(features)
        ]
        # For each entry of z after the constant: its origin's place, and what that is counted in.
        self.columns = np.array([*(entry.column for entry in self.entries), len(features)])
        units = [SECONDS[time_unit] if f.kind == "time" else 1 for f in features]
        self.units = np.array([1, *(units[k] for k in self.columns[:-1]), 1], np.complex128)

    def shifts(self, starts: Integers | None) -> dd.DoubleDouble:
        """By series, what `rows` takes off each entry of z, in the user's units."""
        if starts is None:
            return dd.NOTHING
        out = np.zeros((len(starts), len(self.power)), np.complex128)
        dd.quotients(starts, self.columns, self.units, out)
        return out

    def offset(self, table: Table) -> Floats | None:
        """What is added to the fitted values with a coefficient of 1."""
        return None

    def rows(self, table: Table, starts: Integers | None) -> Rows:
        columns: Any = table.matrix
        y, weights = table.y and table.y.values, table.weights and table.weights.values
        if starts is not None or not self.numeric:
            columns = [
                self._values(table, k, each, starts) for k, each in enumerate(table.features)
            ]
            y = table.y and self._values(table, len(table.features), table.y, starts)
        elif columns is None:
            columns = [column.values for column in table.features]
        return rows_of(columns, self.entries, y, weights, table.offsets)

    def _values(
        self, table: Table, k: int, column: Column, starts: Integers | None
    ) -> NDArray[Any]:
        if column.labels is not None:
            return level_codes(table, column, self.features[k].levels)
        own = 0 if starts is None else origins.by_row(starts[:, k], table.offsets)
        if column.values.dtype.kind == "M":
            return origins.seconds_since(column.values, own) / SECONDS[self.time_unit]
        return origins.less(column.values, own)


_kept_terms = lru_cache(maxsize=256)(Terms)


def terms_of(features: tuple[Feature, ...], time_unit: str, field: str) -> Terms:
    """Small requests repeat their features, so the terms of those are kept."""
    count = sum([len(f.levels) - f.reference if f.levels else f.degree for f in features])
    if count > limits.allowed("max_terms"):
        remedy = "Use fewer columns, fewer categories or a lower degree"
        limits.enforce("max_terms", count, "The number of terms", field, remedy)
    return (_kept_terms if count < 100 else Terms)(features, time_unit)


def _as_number(label: str) -> Decimal | str:
    """Exact, so that long ids stay apart."""
    try:
        return number if (number := Decimal(label)).is_finite() else label
    except InvalidOperation:
        return label.removesuffix(" 00:00:00")


def level_places(labels: Sequence[str], levels: Sequence[str]) -> Integers:
    """Each label's place among the levels, or -1."""
    if labels == levels:
        return np.arange(len(labels))
    places: dict[str | Decimal, int] = {level: k for k, level in enumerate(levels)}
    known = [places.get(label, -1) for label in labels]
    if -1 in known:  # a level that was "1.0" in a file is 1 in JSON
        places = {_as_number(level): k for k, level in enumerate(levels)} | places
        known = [places.get(label, places.get(_as_number(label), -1)) for label in labels]
    return np.array(known, np.int64)


def refuse_unseen(table: Table, column: Column, codes: Integers, levels: Sequence[str]) -> None:
    if len(codes) and codes[index := int(codes.argmin())] < 0:
        label = (column.labels or [])[column.values[index]]
        detail = (
            f"Row {table.row(index)} of {column.title} is {quote(label)}, "
            f"which the fit never saw. Use one of {listing(levels)}."
        )
        raise InputError("unknown_category", detail, column.field, table.row(index))


def level_codes(table: Table, column: Column, levels: Sequence[str]) -> Integers:
    codes = level_places(column.labels or [], levels)[column.values]
    refuse_unseen(table, column, codes, levels)
    return codes
