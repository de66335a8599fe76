"""What a pass notes of a table's numbers as they go by, to catch what its first rows hid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.core import selection
from fitline.data.table import Table
from fitline.data.tables import sentinels
from fitline.data.tables.sentinels import Range

WATCHED = 4  # columns
EDGE = 6  # rows at each end


class Sums(NamedTuple):
    """Of a few columns of one file. They show whether a search for totals is worth a pass."""

    rows: int
    total: np.ndarray
    giants: np.ndarray  # the sum of the values that are many times the usual size
    edges: np.ndarray  # the first and last rows


class Audit(NamedTuple):
    ranges: dict[str, Range]
    sums: dict[int, Sums]  # by the file's number


@np.errstate(all="ignore")
def of(table: Table, file: int | None) -> Audit:
    """`file` is None for one that has been searched for totals already."""
    numeric = [column for column in reversed(table.columns) if column.kind == "number"]
    ranges = {}
    sums: list[list[float]] = []
    extremes = selection.extremes([column.values for column in numeric], table.length).tolist()
    for column, (low, high, total) in zip(numeric, extremes, strict=True):
        ranges[column.name] = sentinels.range_of(values := column.values, low, high)
        if file is not None and table.length and len(sums) < WATCHED:
            sizes = sorted(abs(v) for v in values[:: table.length // 32 + 1].tolist() if v == v)
            limit = 20 * sizes[len(sizes) * 3 // 4] if sizes else np.inf
            giants = (
                values[np.abs(values) > limit].sum(dtype=float) if max(high, -low) > limit else 0
            )
            sums.append([total, giants, *values[:EDGE].tolist(), *values[-EDGE:].tolist()])
    if file is None or not sums:
        return Audit(ranges, {})
    figures = np.array(sums, float).T
    return Audit(ranges, {file: Sums(table.length, figures[0], figures[1], figures[2:])})


def _joined(parts: list[Sums]) -> Sums:
    counts, totals, giants, edges = zip(*parts, strict=True)
    ends = np.vstack([edges[0][:EDGE], np.vstack(edges)[-EDGE:]])
    return Sums(sum(counts), np.sum(totals, axis=0), np.sum(giants, axis=0), ends)


def merge(parts: Sequence[Audit]) -> Audit:
    if len(parts) == 1:
        return parts[0]
    ranges = {name: sentinels.merge([p.ranges[name] for p in parts]) for name in parts[0].ranges}
    files = {file for part in parts for file in part.sums}
    return Audit(ranges, {k: _joined([p.sums[k] for p in parts if k in p.sums]) for k in files})


@np.errstate(all="ignore")
def suggest_totals(sums: Sums) -> bool:
    """Whether the giants add up to the other rows, or a row at an end is their sum or mean."""
    needed, others = min(2, len(sums.total)), sums.total - sums.giants
    levels = sums.giants / others
    if ((np.abs(levels - levels.round()) < 0.02) & (levels > 0.5) & (levels < 4.5)).sum() >= needed:
        return True
    spread = sums.edges.std(axis=0)
    means = np.abs(sums.edges - others / sums.rows) <= spread * (0.005 + 10 / sums.rows)
    halves = np.abs(2 * sums.edges / sums.total - 1) < 0.01
    return bool((((means & (sums.edges % 1 != 0)) | halves).sum(axis=1) >= needed).any())
