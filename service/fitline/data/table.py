"""Columns that have been read: numbers, times or categories, in NumPy arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.errors import quote
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format


class Column(NamedTuple):
    name: str
    field: str  # where an error points: a field of the request, or a file's column
    values: NDArray[Any]  # numbers, datetime64, or codes into `labels`; missing is NaN, NaT or -1
    labels: Sequence[str] | None = None
    format: Format | None = None  # how it was read, unless it came as plain numbers
    ordered: bool = False  # whether the order of `labels` was declared
    missing_words: tuple[str, ...] = ()  # the labels, such as NA, that were taken as missing

    @property
    def kind(self) -> str:
        if self.labels is not None:
            return "category"
        return "time" if self.values.dtype.kind == "M" else "number"

    @property
    def title(self) -> str:
        return title(self.name, self.field)

    def taking(self, rows: Any) -> "Column":
        return self._replace(values=self.values[rows])


def title(name: str, field: str) -> str:
    """What a message calls a column."""
    return name if name == field and name in ("x", "y", "weights") else f"column {quote(name)}"


class Table(NamedTuple):
    """Some rows of one series, or a stack of whole series laid end to end."""

    features: list[Column]
    y: Column | None
    weights: Column | None
    offsets: NDArray[np.int64]  # where each series starts, and where the last one ends
    first_row: int = 0  # of the data as sent
    positions: NDArray[np.int64] | None = None  # where each row was, if some have been left out
    dropped: NDArray[np.int64] | int = 0  # how many of each series' rows had a missing value
    notes: tuple[Notice, ...] = ()  # of what was sent but is not among the rows
    matrix: NDArray[Any] | None = None  # the features again, if they are the rows of one array
    others: tuple[Column, ...] = ()  # such as clusters, and the columns that give weights
    derivation: Any = None  # how y and the weights were derived from named columns
    preceding: int = 0  # the fit's rows before these. Files know it from their second pass on

    @property
    def length(self) -> int:
        return self.offsets.item(-1)

    @property
    def numeric(self) -> bool:
        for column in () if self.matrix is not None else self.features:
            if column.labels is not None or column.values.dtype.kind == "M":
                return False
        return True

    @property
    def columns(self) -> list[Column]:
        return [*self.features, *filter(None, (self.y, self.weights)), *self.others]

    def row(self, index: int) -> int:
        """A row's number in the data as sent."""
        return self.first_row + int(index if self.positions is None else self.positions[index])

    def rows_as_sent(self) -> NDArray[np.int64]:
        return self.first_row + (
            np.arange(self.length) if self.positions is None else self.positions
        )

    def with_columns(self, columns: list[Column], **changes: Any) -> "Table":
        """`columns` are in the order of the property of that name."""
        count, rest = len(self.features), iter(columns[len(self.features) :])
        y, weights = self.y and next(rest), self.weights and next(rest)
        return self._replace(
            features=columns[:count], y=y, weights=weights, others=tuple(rest), matrix=None
        )._replace(**changes)

    def taking(self, positions: NDArray[np.int64], offsets: NDArray[np.int64]) -> "Table":
        as_sent = positions if self.positions is None else self.positions[positions]
        if self.matrix is None or not self.matrix.flags.f_contiguous:
            columns = [column.taking(positions) for column in self.columns]
        else:  # whole rows move at once
            taken = self.matrix.T.take(positions, axis=0).T
            columns = [c._replace(values=v) for c, v in zip(self.features, taken, strict=True)]
            columns += [column.taking(positions) for column in self.columns[len(columns) :]]
        return self.with_columns(columns, offsets=offsets, positions=as_sent)

    def piece(self, start: int, stop: int) -> "Table":
        """Some consecutive rows of one series. The first piece keeps what was left out."""
        rows, length = slice(start, stop), min(stop, self.length) - start
        return self.with_columns(
            [column.taking(rows) for column in self.columns],
            offsets=one_series(length),
            first_row=self.first_row + start * (self.positions is None),
            positions=None if self.positions is None else self.positions[rows],
            preceding=self.preceding + start,
            matrix=None if self.matrix is None else self.matrix[:, rows],
            **({"dropped": 0, "notes": ()} if start else {}),
        )

    def head(self) -> "Table":
        return self.piece(0, 1000)

    def only(self, series: NDArray[np.int64]) -> "Table":
        """Some series of a stack."""
        starts, lengths = self.offsets[series], np.diff(self.offsets)[series]
        offsets = np.concatenate([[0], lengths.cumsum()])
        rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return self.taking(rows, offsets)._replace(dropped=0)


def one_series(length: int) -> NDArray[np.int64]:
    return np.array((0, length))
