"""A dataset: the rows that a fit uses, wherever they are. It can be passed over many times."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitline.data.table import Table
from fitline.execution import parallel, work

R = TypeVar("R")
PIECE_NUMBERS = 2**21


def _in_pieces(
    function: Callable[[Table], R], merge: Callable[[list[R]], R], held: int, table: Table
) -> R:
    size = max(PIECE_NUMBERS // held, 256)
    if table.length <= size:
        return function(table)
    starts = range(0, table.length, size)
    return parallel.fold(lambda start: function(table.piece(start, start + size)), starts, merge)


class Dataset(ABC):
    first: Table  # some early rows, to plan from
    whole: bool  # whether `first` is all there is
    memo: dict[Any, Any]  # what earlier passes found, for estimators that share it

    def run(
        self,
        function: Callable[[Table], R],
        merge: Callable[[list[R]], R],
        cost: float = 1,
        held: int = 0,
    ) -> R:
        """One pass: apply `function` to every table of rows, and merge the results in order.

        `cost` is its multiplications per row. The pass is charged, reported and stopped from here.
        If the function holds some numbers for each row, `held` of them, it is given short tables.
        Both functions must pickle, since they may run on a cluster.
        """
        work.expect(cost * self.first.length)
        return self._run(partial(_in_pieces, function, merge, held) if held else function, merge)

    @abstractmethod
    def _run(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R: ...


class InMemory(Dataset):
    """One series, or a stack of them."""

    whole = True

    def __init__(self, table: Table) -> None:
        self.first, self.memo = table, {}

    def _run(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        return function(self.first)

    def only(self, series: NDArray[np.int64]) -> "InMemory":
        return InMemory(self.first.only(series))


def joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """A merge for passes that keep something of every row, along the last axis."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class NotStackable(Exception):  # noqa: N818 (a signal, not an error)
    """The series of a stack cannot be fitted together. Any `keys` say which of them can."""

    def __init__(self, keys: list[Any] | None = None) -> None:
        self.keys = keys
