"""The design: which terms a model has, and how a table's columns become them."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline import limits
from fitline.core import dd
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.cells import EXACT
from fitline.data.formats import SECONDS
from fitline.data.table import Column, Table
from fitline.errors import InputError, listing, quote
from fitline.schemas.model import Feature

NAME_ROOM = 500_000  # each name is repeated for every level, and several times in an answer


def count_terms(features: Sequence[Feature]) -> int:
    return sum(
        len(feature.levels) - feature.reference if feature.kind == "category" else feature.degree
        for feature in features
    )


class Design:
    def __init__(self, features: Sequence[Feature], time_unit: str) -> None:
        if (
            sum(len(each.name) * max(each.degree, len(each.levels)) for each in features)
            > NAME_ROOM
        ):
            detail = f"The terms' names come to over {NAME_ROOM:,} characters. Shorten them."
            raise InputError("limit_exceeded", detail, "x")
        self.features = list(features)
        self.time_unit = time_unit
        self.terms: list[Term] = []
        self.names: list[str] = []
        for column, feature in enumerate(features):
            if feature.kind == "category":
                for level in range(feature.reference, len(feature.levels)):
                    self.terms.append(Term(column, 1, level))
                    self.names.append(f"{feature.name}={feature.levels[level]}")
            else:
                for power in range(1, feature.degree + 1):
                    self.terms.append(Term(column, power))
                    self.names.append(feature.name if power == 1 else f"{feature.name}^{power}")
        self.power = np.array([0, *(term.power for term in self.terms), 1])
        self.numeric = all(feature.kind == "number" for feature in features)
        self.origins = np.array([[*(f.origin for f in features), 0]])  # y's is last
        self.factors = [
            name if term.level < 0 else f"[{name}]"
            for name, term in zip(self.names, self.terms, strict=True)
        ]

    def shifts(self, origins: NDArray[np.int64]) -> dd.Wide:
        """What `rows` took off each entry of z, in the user's units."""
        shifts = np.zeros((len(origins), len(self.power)), np.complex128)
        if origins.any():
            own = origins[:, [*(term.column for term in self.terms), -1]]
            shifts[:, 1:] = own - own % 1024 + 1j * (own % 1024)  # two floats hold any int64
            kinds = [self.features[term.column].kind for term in self.terms]
            units = [1, *(SECONDS[self.time_unit] if each == "time" else 1 for each in kinds), 1]
            shifts = dd.wide(dd.divide_rows(dd.total([shifts]).T, units).T)
        return shifts

    def rows(self, table: Table, origins: NDArray[np.int64]) -> Rows:
        columns: Any = table.matrix
        y, weights = table.y and table.y.values, table.weights and table.weights.values
        shifted = origins.any()

        def starts(k: int) -> NDArray[np.int64]:
            own = origins[:, k]
            return own if len(own) == 1 else np.repeat(own, np.diff(table.offsets))

        if columns is None or shifted:
            columns = [column.values for column in table.features]
        for k, feature in enumerate(self.features if shifted or not self.numeric else ()):
            if feature.kind == "time":
                columns[k] = _since(columns[k], starts(k)) / SECONDS[self.time_unit]
            elif feature.kind == "category":
                columns[k] = _level_codes(table, table.features[k], feature.levels)
            elif origins[:, k].any():
                columns[k] = _less(columns[k], starts(k))
        if y is not None and origins[:, -1].any():
            y = _less(y, starts(-1))
        return rows_of(columns, self.terms, y, weights, table.offsets)


def origins_of(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.int64] | int:
    """For each series, the first value if all are large whole numbers that lie close together.

    Such numbers, like timestamps in microseconds, are exact. Left as they are, their differences
    would pass for the rounding of a float.
    """
    if not len(values) or (len(offsets) == 2 and not abs(values[0]) >= 2**31):
        return 0
    first, last = values[offsets[:-1]].astype(float), values[offsets[1:] - 1].astype(float)
    chosen = (np.abs(first) >= 2**31) & (np.abs(last - first) <= 1e-5 * np.abs(first))
    if chosen.any():
        near = np.abs(values - np.repeat(first, np.diff(offsets))) <= 1e-3 * np.abs(values)
        exact = values.dtype.kind == "i" or (values % 1 == 0) & (np.abs(values) < EXACT)
        chosen &= np.logical_and.reduceat(near & exact, offsets[:-1])
    return np.where(chosen, values[offsets[:-1]], 0).astype(np.int64)


def _less(values: NDArray[Any], origins: NDArray[np.int64]) -> NDArray[np.float64]:
    """In two steps that are each exact near the origin, and cannot overflow far from it."""
    if values.dtype.kind == "i":
        return ((values >> 11) - (origins >> 11)) * 2048.0 + ((values & 2047) - (origins & 2047))
    return (values - (origins - origins % 2048).astype(float)) - origins % 2048


def design_of(features: Sequence[Feature], time_unit: str, field: str) -> Design:
    remedy = "Use fewer columns, fewer categories or a lower degree"
    limits.enforce("max_terms", count_terms(features), "The number of terms", field, remedy)
    return Design(features, time_unit)


@lru_cache(maxsize=32)
def plain_design(names: tuple[str, ...], time_unit: str) -> Design:
    """Of numbers to the first power. Small requests repeat theirs, so these are kept."""
    return Design([Feature(name, "number") for name in names], time_unit)


def whole_seconds(times: NDArray[Any]) -> NDArray[np.int64]:
    return times.astype("M8[s]").astype(np.int64)


def _since(times: NDArray[Any], origins: NDArray[np.int64]) -> NDArray[np.float64]:
    """Seconds from the origins. They are taken off as integers, so no digit of a time is lost."""
    whole = times.astype("M8[s]")
    fraction = (times - whole) / np.timedelta64(1, "s")
    return (whole.astype(np.int64) - origins) + fraction


def _as_number(label: str) -> Decimal | str:
    """Exact, so that long ids stay apart."""
    try:
        return number if (number := Decimal(label)).is_finite() else label
    except InvalidOperation:
        return label


def _level_codes(table: Table, column: Column, levels: Sequence[str]) -> NDArray[np.int64]:
    labels = column.labels or []
    places: dict[str | Decimal, int] = {_as_number(level): k for k, level in enumerate(levels)}
    places |= {level: k for k, level in enumerate(levels)}
    # A level that was "1.0" in a file is 1 in JSON.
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
