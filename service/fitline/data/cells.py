"""A column's cells as they arrived, before any text has been given a meaning."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT = 2**53  # every integer up to here is a float64


@dataclass(slots=True)
class Text:
    """Cells of text. An absent cell is the empty string."""

    cells: list[str]
    codes: NDArray[Any] | None = None  # where cells repeat: each row's place among them
    typed: NDArray[np.bool_] | None = None  # the cells that were true numbers, so have no marks
    declared: bool = False  # whether the column's type says that these are categories
    ordered: bool = False  # and whether it says that `cells` is their order
    memo: dict[Any, Any] = field(default_factory=dict, compare=False)  # see `formats.shaped`

    def __len__(self) -> int:
        return len(self.cells if self.codes is None else self.codes)

    def __getitem__(self, rows: Any) -> "Text":
        if self.codes is not None:
            return Text(self.cells, self.codes[rows], self.typed, self.declared, self.ordered)
        cells = self.cells[rows] if type(rows) is slice else [self.cells[k] for k in rows.tolist()]
        return Text(cells, None, None if self.typed is None else self.typed[rows])

    def at(self, row: int) -> str:
        return self.cells[row if self.codes is None else self.codes[row]]

    def expanded(self) -> "Text":
        """With a cell for each row."""
        return self if self.codes is None else Text(self.cells, None, self.typed)[self.codes]

    def encoded(self) -> "Text":
        """With each distinct cell once."""
        if self.codes is not None:
            return self
        return Text(*factorise(self.cells))


@dataclass(slots=True)
class Zoned:
    """Times in UTC, and the zone that their type names."""

    values: NDArray[Any]
    zone: str

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Zoned":
        return Zoned(self.values[rows], self.zone)


Cells = NDArray[Any] | Text | Zoned  # an array holds numbers, datetime64 or timedelta64


def factorise(items: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """The distinct items in order of appearance, and each item's place among them."""
    places = {item: k for k, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def number_label(value: Any) -> str:
    return str(value).removesuffix(".0")


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Integers in a narrow range are counted, which is far quicker than sorting them."""
    if (
        values.dtype.kind != "i"
        or not len(values)
        or int(values.max()) - int(low := values.min()) > 4 * len(values)
    ):
        return np.unique(values, return_inverse=True)
    steps = values.astype(np.int64) - int(low)
    present = np.bincount(steps) > 0
    return present.nonzero()[0] + low, (present.cumsum() - 1)[steps]


def as_text(cells: Cells) -> Text:
    """Typed values as the labels of categories."""
    if isinstance(cells, Text):
        return cells
    every = cells.values if isinstance(cells, Zoned) else cells
    values, codes = _distinct(every)
    if values.dtype.kind == "M":
        labels = np.datetime_as_string(values, unit="auto").tolist()
    else:
        numbers = values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values + 0
        labels = list(map(number_label, numbers.tolist()))
    return Text(["" if label in ("nan", "NaT") else label for label in labels], codes)


def categories(labels: Cells, codes: np.ndarray, ordered: bool) -> Text:
    """Declared categories. A code of -1 is missing."""
    return Text([*as_text(labels).expanded().cells, ""], codes, None, True, ordered)
