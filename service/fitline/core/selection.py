"""Look over columns without fitting them: find NaN and infinity, take extremes, copy rows out."""

import math
from collections.abc import Sequence

import numpy as np

from fitline.core.compiled import Flags, Floats, Integers, kernel
from fitline.core.rows import BLOCK, Rows, Term, gather, rows_of
from fitline.execution import parallel

MISSING, INFINITE = 1, 2
PIECE = 65_536


def _as_rows(columns: Sequence[np.ndarray], length: int) -> Rows:
    terms = [Term(k) for k in range(len(columns))]
    return rows_of(columns, terms, None, None, np.array((0, length)))


def extremes(columns: Sequence[np.ndarray], length: int) -> Floats:
    """A row for each column: its least value, its greatest, and its sum. NaN is passed over."""
    rows, out = _as_rows(columns, length), np.empty((len(columns), 3))
    _extremes(rows.places, length, out)
    return out


def first_row(rows: Rows) -> Floats:
    """Each entry of z after the constant, as it is stored."""
    out = np.empty((len(rows.places) - 1, 1))
    _take(rows.places, np.zeros(1, np.int64), 0, out)
    return out[:, 0]


def faults(columns: Sequence[np.ndarray], length: int) -> Flags:
    rows = _as_rows(columns, length)
    flags = np.zeros(rows.length, np.uint8)
    starts = range(0, len(flags), PIECE)
    parallel.spread(lambda start: _flag(rows.places, start, flags[start : start + PIECE]), starts)
    return flags


def take(columns: Sequence[np.ndarray], length: int, positions: Integers) -> Floats:
    """A row of the result per column. `positions` must rise."""
    rows = _as_rows(columns, length)
    out = np.empty((len(rows.places) - 2, len(positions)))
    starts = range(0, len(positions), PIECE)
    parallel.spread(
        lambda start: _take(rows.places, positions[: start + PIECE], start, out), starts
    )
    return out


@kernel
def _flag(places: Integers, start: int, flags: Flags) -> None:
    scratch = np.zeros((2, BLOCK))
    for at in range(0, len(flags), BLOCK):
        block = flags[at : at + BLOCK]
        values, nothing = scratch[0, : len(block)], scratch[1, : len(block)]
        for j in range(1, len(places) - 1):
            gather(places[j], start + at, 1, values)
            for i in range(len(block)):
                nothing[i] += values[i] * 0.0  # NaN, unless the value is finite
        for i in range(len(block)):
            if nothing[i] != 0:
                nothing[i] = 0.0
                for j in range(1, len(places) - 1):
                    gather(places[j], start + at + i, 1, values[:1])
                    block[i] |= MISSING * math.isnan(values[0]) + INFINITE * math.isinf(values[0])


@kernel
def _take(places: Integers, positions: Integers, start: int, out: Floats) -> None:
    values = np.zeros(BLOCK)
    while start < len(positions):
        first, stop = positions[start], start
        while stop < len(positions) and positions[stop] < first + BLOCK:
            stop += 1
        chosen = positions[start:stop]
        for j in range(len(out)):
            gather(places[j + 1], first, 1, values[: chosen[-1] - first + 1])
            target = out[j, start:stop]
            for i in range(len(chosen)):
                target[i] = values[chosen[i] - first]
        start = stop


@kernel
def _extremes(places: Integers, length: int, out: Floats) -> None:
    # Each place in a block keeps its own figures, so that the loop vectorises.
    scratch = np.empty((4, BLOCK))
    values, low, high, total = scratch[0], scratch[1], scratch[2], scratch[3]
    for j in range(len(out)):
        for i in range(BLOCK):
            low[i], high[i], total[i] = math.inf, -math.inf, 0.0
        for at in range(0, length, BLOCK):
            count = min(BLOCK, length - at)
            gather(places[j + 1], at, 1, values[:count])
            for i in range(count):
                value = values[i]
                low[i] = value if value < low[i] else low[i]
                high[i] = value if value > high[i] else high[i]
                total[i] += value if value == value else 0.0
        for i in range(1, BLOCK):
            low[0], high[0] = min(low[0], low[i]), max(high[0], high[i])
            total[0] += total[i]
        out[j, 0], out[j, 1], out[j, 2] = low[0], high[0], total[0]
