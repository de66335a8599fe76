"""A source of rows can be read again and again, as tables of the rows that the fit uses."""

from collections.abc import Callable, Collection
from typing import Protocol, TypeVar

from fitline.data.screening import screen
from fitline.data.table import Table
from fitline.schemas.options import Options

R = TypeVar("R")


class Source(Protocol):
    first: Table  # some early rows, to plan from
    whole: bool  # whether `first` is all there is
    loose: bool  # whether people may have typed the text
    named: Collection[str]  # the columns that the caller called categorical

    def reduce(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        """Apply `function` to every table, and merge the results in order."""


class InMemory:
    whole = True

    def __init__(self, table: Table, options: Options, named: Collection[str], loose: bool = False):
        self.first, self.named, self.loose = table, named, loose
        self.screened = False
        # A NaN or an infinity shows in the summary, so plain numbers are screened only then.
        weighted = table.weights is not None and not (table.weights.values > 0).all()
        if weighted or options.missing == "drop" or not table.numeric:
            self.screen(options)

    def screen(self, options: Options) -> None:
        self.first, self.screened = screen(self.first, options.missing == "drop"), True

    def reduce(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        return function(self.first)
