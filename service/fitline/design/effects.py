"""Fixed effects: what each level of some categories adds to each column of a design."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.core import keyed
from fitline.core.compiled import Floats, Integers
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.table import Table
from fitline.design.inputs import Inputs
from fitline.design.terms import level_places, refuse_unseen


class Levels:
    """The levels of some columns, numbered one column after another."""

    def __init__(self, names: Sequence[str], levels: Sequence[Sequence[str]]) -> None:
        self.names, self.levels = list(names), list(levels)
        self.starts = np.cumsum([0, *map(len, levels)])
        self._latest: dict[
            int, tuple[Any, Integers]
        ] = {}  # the pieces of a table share their labels

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": {}}

    def keys(self, table: Table) -> Integers:
        """A row for each column, with each table row's level."""
        inputs, keys = Inputs(table, "day"), np.empty((len(self.names), table.length), np.int64)
        for k, (name, levels) in enumerate(zip(self.names, self.levels, strict=True)):
            column, latest = inputs.categories(name), self._latest.get(k)
            if not latest or latest[0] is not column.labels:
                latest = self._latest[k] = column.labels, level_places(column.labels or (), levels)
            np.take(latest[1], column.values, out=keys[k], mode="wrap")  # "raise" makes a copy
            refuse_unseen(table, column, keys[k], levels)
            keys[k] += self.starts[k]
        return keys


def within(
    rows: Rows, table: Table, centre: Floats, keys: Integers, effects: Floats, gone: Integers
) -> Rows:
    """The rows less their effects. The entries that are `gone` have nothing left but rounding."""
    columns = keyed.less_effects(rows, centre, keys, effects)
    columns[gone - 1] = 0
    terms, y = [Term(k) for k in range(len(columns) - 1)], table.y and columns[-1]
    return rows_of(columns[:-1], terms, y, table.weights and table.weights.values, table.offsets)
