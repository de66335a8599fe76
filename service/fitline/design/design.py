"""The design: which terms a model has, and how a table's columns become them."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fitline.core import dd
from fitline.core.compiled import Integers
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.formats import SECONDS
from fitline.data.table import Column, Table
from fitline.design import origins
from fitline.errors import InputError, listing, quote
from fitline.execution import limits
from fitline.schemas.model import Feature

NAME_ROOM = 500_000  # each name is repeated for every level, and several times in an answer
NO_SHIFTS = np.zeros((0, 0), np.complex128)


class Terms:
    """What follows from a model's features alone. Their origins are no part of it."""

    def __init__(self, features: Sequence[Feature], time_unit: str) -> None:
        if sum(len(f.name) * max(f.degree, len(f.levels)) for f in features) > NAME_ROOM:
            detail = f"The terms' names come to over {NAME_ROOM:,} characters. Shorten them."
            raise InputError("limit_exceeded", detail, "x")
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
        # For each entry of z after the constant: its origin's place, and what that is counted in.
        self.columns = np.array([*(entry.column for entry in self.entries), len(features)])
        units = [SECONDS[time_unit] if f.kind == "time" else 1 for f in features]
        self.units = np.array([1, *(units[k] for k in self.columns[:-1]), 1], np.complex128)


_kept_terms = lru_cache(maxsize=256)(Terms)


def terms_of(features: tuple[Feature, ...], time_unit: str, field: str) -> Terms:
    """Small requests repeat their features, so the terms of those are kept."""
    count = sum([len(f.levels) - f.reference if f.levels else f.degree for f in features])
    if count > limits.allowed("max_terms"):
        remedy = "Use fewer columns, fewer categories or a lower degree"
        limits.enforce("max_terms", count, "The number of terms", field, remedy)
    return (_kept_terms if count < 100 else Terms)(features, time_unit)


class Design(NamedTuple):
    """Of one series, or of a stack of series that have the same terms."""

    terms: Terms
    intercept: bool
    origins: Integers | None  # by series: each feature's and then y's. None if all are 0

    @classmethod
    def saved(cls, features: Sequence[Feature], time_unit: str) -> "Design":
        starts = [feature.origin for feature in features]
        plain = tuple([replace(each, origin=0) if each.origin else each for each in features])
        terms = terms_of(plain, time_unit, "model")
        return cls(terms, True, np.array([[*starts, 0]]) if any(starts) else None)

    def features(self, series: int = 0) -> list[Feature]:
        if self.origins is None:
            return self.terms.features[:]
        pairs = zip(self.terms.features, self.origins[series].tolist(), strict=False)
        return [replace(feature, origin=origin) for feature, origin in pairs]

    def only(self, series: Integers) -> "Design":
        return self if self.origins is None else self._replace(origins=self.origins[series])

    def shifts(self) -> dd.DoubleDouble:
        """By series, what `rows` took off each entry of z, in the user's units."""
        if self.origins is None:
            return NO_SHIFTS
        out = np.zeros((len(self.origins), len(self.terms.power)), np.complex128)
        dd.quotients(self.origins, self.terms.columns, self.terms.units, out)
        return out

    def rows(self, table: Table) -> Rows:
        terms = self.terms
        columns: Any = table.matrix
        y, weights = table.y and table.y.values, table.weights and table.weights.values
        if self.origins is not None or not terms.numeric:
            columns = [self._values(table, k, each) for k, each in enumerate(table.features)]
            y = table.y and self._values(table, len(table.features), table.y)
        elif columns is None:
            columns = [column.values for column in table.features]
        return rows_of(columns, terms.entries, y, weights, table.offsets)

    def _values(self, table: Table, k: int, column: Column) -> NDArray[Any]:
        if column.labels is not None:
            return _level_codes(table, column, self.terms.features[k].levels)
        starts = 0 if self.origins is None else origins.by_row(self.origins[:, k], table.offsets)
        if column.values.dtype.kind == "M":
            return origins.seconds_since(column.values, starts) / SECONDS[self.terms.time_unit]
        return origins.less(column.values, starts)


def _as_number(label: str) -> Decimal | str:
    """Exact, so that long ids stay apart."""
    try:
        return number if (number := Decimal(label)).is_finite() else label
    except InvalidOperation:
        return label.removesuffix(" 00:00:00")


def _level_codes(table: Table, column: Column, levels: Sequence[str]) -> NDArray[np.int64]:
    labels = column.labels or []
    places: dict[str | Decimal, int] = {level: k for k, level in enumerate(levels)}
    known = [places.get(label, -1) for label in labels]
    if -1 in known:  # a level that was "1.0" in a file is 1 in JSON
        places = {_as_number(level): k for k, level in enumerate(levels)} | places
        known = [places.get(label, places.get(_as_number(label), -1)) for label in labels]
    codes = np.array(known, np.int64)[column.values]
    if -1 in known and (codes < 0).any():
        index = int(codes.argmin())
        detail = (
            f"Row {table.row(index)} of {column.title} is {quote(labels[column.values[index]])}, "
            f"which the fit never saw. Use one of {listing(levels)}."
        )
        raise InputError("unknown_category", detail, column.field, table.row(index))
    return codes
