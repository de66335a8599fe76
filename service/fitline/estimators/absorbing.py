"""Take fixed effects out of every column of a design, y included.

By the Frisch-Waugh-Lovell theorem, least squares on what is left gives the coefficients and the
residuals of the full model. The effects come from sums by level and from counts by pair of levels,
so the cost grows with the rows and the levels, and not with the square of the levels.
"""

from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fitline.core import keyed, selection
from fitline.core.compiled import Floats, Integers
from fitline.core.rows import Rows
from fitline.data.dataset import Dataset
from fitline.data.table import Table
from fitline.design.design import Design
from fitline.design.effects import Levels, within
from fitline.design.inputs import Inputs
from fitline.errors import InputError
from fitline.execution import work

# An error in the effects lies in their own span, so it moves a coefficient only by its square.
TOLERANCE = 1e-12
MOST_STEPS = 20_000


class Effects(NamedTuple):
    design: Design
    levels: Levels
    centre: Floats  # of each entry of z
    values: Floats  # a row for each level: its effect on each entry of z - centre
    weights: Floats  # of each level's rows
    ranks: list[int]  # the parameters that each factor adds to those before it
    explained: Floats  # each entry's sum of squares that the effects explain, about its mean
    gone: Integers  # the entries that the effects leave nothing of

    def rows_of(self, table: Table) -> Rows:
        keys = self.levels.keys(table)
        return within(self.design.rows(table), table, self.centre, keys, self.values, self.gone)


def _labels(names: tuple[str, ...], table: Table) -> list[list[str]]:
    columns = map(Inputs(table, "day").categories, names)
    return [
        np.array(column.labels, object)[np.bincount(column.values).nonzero()[0]].tolist()
        for column in columns
    ]


def _merge_labels(parts: list[list[list[str]]]) -> list[list[str]]:
    same = zip(*parts, strict=True)
    return [list(dict.fromkeys(label for part in each for label in part)) for each in same]


def _sums(design: Design, levels: Levels, centre: Floats, table: Table) -> tuple[Floats, Any]:
    """By level, the weighted sums of z - centre. By pair of levels, the weight of their rows."""
    rows, keys, count = design.rows(table), levels.keys(table), levels.starts[-1]
    weights = table.weights.values.astype(float) if table.weights else np.ones(table.length)
    sums = sum(keyed.sums(rows, centre, weights, each, count) for each in keys)
    pairs = None
    for first, second in combinations(keys, 2):
        from scipy import sparse  # slow to import

        more = sparse.csr_array((weights, (first, second)), (count, count))
        pairs = more if pairs is None else pairs + more
    return sums, pairs  # type: ignore[return-value]


def _merge_sums(parts: list[tuple[Floats, Any]]) -> tuple[Floats, Any]:
    (sums, pairs), *others = parts
    for more, more_pairs in others:
        sums, pairs = sums + more, pairs if pairs is None else pairs + more_pairs
    return sums, pairs


def _solve(sums: Floats, pairs: Any, largest: slice) -> Floats:
    """The normal equations of the effects, for all the columns at once.

    The largest factor's block is diagonal, so it is eliminated. Conjugate gradients solve for the
    others, with their own weights as the preconditioner.
    """
    weights = sums[:, :1]
    if pairs is None:
        return sums / weights
    pairs, rest = (pairs + pairs.T).tocsr(), np.delete(np.arange(len(sums)), largest)
    coupling, among = pairs[largest][:, rest], pairs[rest][:, rest]
    back = coupling.T

    def apply(x: Floats) -> Floats:
        return weights[rest] * x + among @ x - back @ (coupling @ x / weights[largest])

    residual = sums[rest] - back @ (sums[largest] / weights[largest])
    goal = TOLERANCE**2 * (sums**2 / weights).sum(axis=0)
    found, direction = np.zeros_like(residual), residual / weights[rest]
    size = (residual * direction).sum(axis=0)
    for _ in range(MOST_STEPS):
        work.check()
        if not (moving := size > goal).any():
            break
        image = apply(direction)
        step = np.where(moving, size / (direction * image).sum(axis=0), 0)
        found, residual = found + step * direction, residual - step * image
        earlier, size = size, (residual**2 / weights[rest]).sum(axis=0)
        direction = residual / weights[rest] + np.where(moving, size / earlier, 0) * direction
    else:
        detail = "The absorbed effects are too loosely connected to be told apart. Absorb fewer."
        raise InputError("invalid_value", detail, "absorb")
    values = np.empty_like(sums)
    values[rest], values[largest] = found, (sums[largest] - coupling @ found) / weights[largest]
    return values


def _ranks(pairs: Any, starts: Integers) -> list[int]:
    """Two factors share a parameter in each connected part of their graph of levels."""
    ranks = np.diff(starts).tolist()
    for second in range(1, len(ranks)):
        from scipy.sparse.csgraph import connected_components

        both = (
            np.r_[starts[k] : starts[k + 1], starts[second] : starts[second + 1]]
            for k in range(second)
        )
        ranks[second] -= max(
            connected_components(pairs[each][:, each], False, return_labels=False) for each in both
        )
    return ranks


def absorb(dataset: Dataset, design: Design) -> Effects:
    terms, head = design.terms, dataset.first.head()
    names, width = terms.absorbed, len(terms.power)
    known = design.reported.levels if design.reported else None
    levels = Levels(
        names, [known] if known else dataset.run(partial(_labels, names), _merge_labels)
    )
    work.keep(40 * width * int(levels.starts[-1]))
    centre = np.zeros(width)
    if head.length:
        centre[1:] = selection.first_row(design.rows(head))
    sums, pairs = dataset.run(
        partial(_sums, design, levels, centre), _merge_sums, 20 * width, max(width, 8)
    )
    largest = int(np.diff(levels.starts).argmax())
    span = slice(*levels.starts[largest : largest + 2])
    values, total = _solve(np.nan_to_num(sums), pairs, span), sums[span].sum(axis=0)
    explained = np.maximum((values * sums).sum(axis=0) - total**2 / total[0], 0)
    ranks = _ranks(pairs, levels.starts)
    return Effects(
        design, levels, centre, values, sums[:, 0], ranks, explained, np.zeros(0, np.int64)
    )
