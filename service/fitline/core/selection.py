"""Find the rows that hold NaN or infinity, and copy out the others. Only the terms are read."""

import math

import numpy as np

from fitline import parallel
from fitline.core.compiled import Flags, Floats, Integers, kernel
from fitline.core.rows import BLOCK, Rows, gather

MISSING, INFINITE = 1, 2
PIECE = 65_536


def faults(rows: Rows) -> Flags:
    flags = np.zeros(rows.length, np.uint8)
    starts = range(0, len(flags), PIECE)
    parallel.spread(lambda start: _flag(rows.layout, start, flags[start : start + PIECE]), starts)
    return flags


def take(rows: Rows, positions: Integers) -> Floats:
    """A row of the result per term. `positions` must rise."""
    out = np.empty((len(rows.layout) - 2, len(positions)))
    starts = range(0, len(positions), PIECE)
    parallel.spread(
        lambda start: _take(rows.layout, positions[: start + PIECE], start, out), starts
    )
    return out


@kernel
def _flag(layout: Integers, start: int, flags: Flags) -> None:
    scratch = np.zeros((2, BLOCK))
    for at in range(0, len(flags), BLOCK):
        block = flags[at : at + BLOCK]
        values, nothing = scratch[0, : len(block)], scratch[1, : len(block)]
        for j in range(1, len(layout) - 1):
            gather(layout[j], start + at, 1, values)
            for i in range(len(block)):
                nothing[i] += values[i] * 0.0  # NaN, unless the value is finite
        for i in range(len(block)):
            if nothing[i] != 0:
                nothing[i] = 0.0
                for j in range(1, len(layout) - 1):
                    gather(layout[j], start + at + i, 1, values[:1])
                    block[i] |= MISSING * math.isnan(values[0]) + INFINITE * math.isinf(values[0])


@kernel
def _take(layout: Integers, positions: Integers, start: int, out: Floats) -> None:
    values = np.zeros(BLOCK)
    while start < len(positions):
        first, stop = positions[start], start
        while stop < len(positions) and positions[stop] < first + BLOCK:
            stop += 1
        chosen = positions[start:stop]
        for j in range(len(out)):
            gather(layout[j + 1], first, 1, values[: chosen[-1] - first + 1])
            target = out[j, start:stop]
            for i in range(len(chosen)):
                target[i] = values[chosen[i] - first]
        start = stop
