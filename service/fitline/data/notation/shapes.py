"""A cell's shape is its text with every digit as 0: `$1,250.50` has the shape `$0,000.00`.

A column has many cells and few shapes. So each grammar is matched once for each shape, and says
where the digits lie in all the cells that have it.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.data.cells import Text, factorise

SPACE = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
LONGEST = 400  # characters. A float64 written out in full has 326
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LOOKALIKES = {0x2212: "-", 0x2013: "-", 0xA0: " ", 0x202F: " ", 0x2009: " ", 0x2019: "'"}
_LOOKALIKES |= {0xFEE0 + ord(char): char for char in "0123456789.,-+%:/"}  # full width
_LOOKALIKE = re.compile(f"[{''.join(map(chr, _LOOKALIKES))}]")

Traits = dict[str, frozenset[Any]]  # what the cells showed in passing, such as their units


class Parsed(NamedTuple):
    values: NDArray[Any]  # NaN or NaT where a cell is missing or does not fit
    traits: Traits


class Shaped(NamedTuple):
    cells: list[str]  # trimmed, and empty where missing
    shapes: list[str]
    codes: NDArray[np.int64]  # each cell's place in `shapes`
    typed: NDArray[np.bool_] | None
    memo: dict[Any, Parsed]  # a column is tried, searched for totals and read, but parsed once

    def each(self, by_shape: list[Any]) -> Any:
        """Each cell, with the entry for its shape."""
        return zip(self.cells, map(by_shape.__getitem__, self.codes.tolist()), strict=True)

    def where(self, by_shape: list[bool]) -> NDArray[np.bool_]:
        return np.array(by_shape, bool)[self.codes]


def shape_of(text: str) -> str:
    return text.encode(errors="replace").translate(_ZEROS).decode()


@lru_cache(maxsize=64)
def _shapes_of(words: frozenset[str]) -> frozenset[str]:
    return frozenset(map(shape_of, words))


def _grouped(cells: list[str]) -> tuple[list[str], NDArray[np.int64]]:
    joined = shape_of("\n".join(cells))
    first = joined[: len(cells[0])] if cells else ""
    if joined + "\n" == (first + "\n") * len(cells) and "\n" not in first:
        return [first], np.zeros(len(cells), np.int64)
    shapes = joined.split("\n")
    return factorise(shapes if len(shapes) == len(cells) else list(map(shape_of, cells)))


def shaped(text: Text, missing: Collection[str]) -> Shaped:
    """Of `text.cells`, so once for each distinct cell where the text is encoded."""
    cells = text.cells
    shapes, codes = _grouped(cells)
    if any(shape != shape.strip(SPACE) or _LOOKALIKE.search(shape) for shape in shapes):
        cells = [cell.strip(SPACE) for cell in cells]
        cells = ["" if cell in missing else cell.translate(_LOOKALIKES) for cell in cells]
    elif not _shapes_of(frozenset(missing)).isdisjoint(filter(None, shapes)):
        cells = ["" if cell in missing else cell for cell in cells]
    if cells is not text.cells:
        shapes, codes = _grouped(cells)
    return Shaped(
        cells,
        [shape[:LONGEST] + "…" * (len(shape) > LONGEST) for shape in shapes],
        codes,
        text.typed,
        {},
    )
