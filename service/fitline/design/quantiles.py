"""Exact quantiles of a column that is too long to hold, in two passes.

The first pass makes a sketch, which puts each quantile within a narrow bracket. The second keeps
the values inside the brackets, and only counts the others.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.core.compiled import Floats
from fitline.data.dataset import Dataset
from fitline.data.table import Table

Values = Callable[[Table], Floats]
SKETCH = 2**15  # points. Each thinning to that many moves a rank by up to 1/SKETCH of the rows
MARGIN = 32 / SKETCH  # which allows for more thinnings than any tree of merges has levels


class Tally(NamedTuple):
    values: Floats  # rising
    counts: Floats  # of the rows that each stands for

    def at(self, ranks: Floats) -> Floats:
        places = np.searchsorted(self.counts.cumsum(), ranks, "right")
        return self.values[places.clip(max=len(self.values) - 1)]


def _tally(values: Floats) -> Tally:
    distinct, counts = np.unique(values, return_counts=True)
    return Tally(distinct, counts.astype(float))


def _merge(parts: list[Tally]) -> Tally:
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(values, return_inverse=True)
    return Tally(distinct, np.bincount(places, counts).astype(float))


def _thinned(tally: Tally) -> Tally:
    if len(tally.values) <= SKETCH:
        return tally
    rows = tally.counts.sum()
    return Tally(tally.at(np.linspace(0, rows, SKETCH)), np.full(SKETCH, rows / SKETCH))


def _sketch(values: Values, table: Table) -> Tally:
    return _thinned(_tally(values(table)))


def _merge_sketches(parts: list[Tally]) -> Tally:
    return _thinned(_merge(parts))


def _bracketed(values: Values, lows: Floats, highs: Floats, table: Table) -> Tally:
    """A value that is in no bracket is counted at the top of the bracket below it."""
    found = values(table)
    return _tally(np.minimum(found, highs[np.searchsorted(lows, found, "right") - 1]))


def quantiles(dataset: Dataset, values: Values, shares: Floats) -> Floats:
    """As `np.quantile` interpolates them. `shares` rise from 0."""
    if dataset.whole:
        return np.quantile(dataset.run(values, np.concatenate), shares)
    sketch = dataset.run(partial(_sketch, values), _merge_sketches)
    rows = sketch.counts.sum()
    lows, highs = (sketch.at(shares * rows + side * (MARGIN * rows + 2)) for side in (-1, 1))
    tally = dataset.run(partial(_bracketed, values, lows, highs), _merge)
    ranks = shares * (tally.counts.sum() - 1)
    below, above = tally.at(np.floor(ranks)), tally.at(np.ceil(ranks))
    return below + ranks % 1 * (above - below)
