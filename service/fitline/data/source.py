"""A source of rows can be read again and again, as tables of the rows that the fit uses."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from fitline.data.screening import used_rows
from fitline.data.table import Table
from fitline.schemas.options import Options

R = TypeVar("R")


class Source(Protocol):
    first: Table  # some early rows, to plan from
    whole: bool  # whether `first` is all there is

    def reduce(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        """Apply `function` to every table, and merge the results in order."""


class InMemory:
    whole = True

    def __init__(self, table: Table, options: Options) -> None:
        self.first = used_rows(table, options.missing == "drop")

    def reduce(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        return function(self.first)
