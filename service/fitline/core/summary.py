"""The summary: all that a linear model needs to know of some rows.

It holds their weighted cross-products about a centre. Summaries merge by moving each to a common
centre, which is the pairwise update of Chan, Golub and LeVeque.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.core import bases, dd, products
from fitline.core.compiled import Floats, Halt, Integers, inner, kernel, stopped, watched
from fitline.core.dd import DoubleDouble
from fitline.core.products import TILE
from fitline.core.rows import (
    ABSENT,
    BLOCK,
    Rows,
    blocks,
    fill_extended,
    fill_fast,
    gather,
    padded,
)
from fitline.execution import parallel

SMALL = 400_000  # rows × width². Below it, extended precision costs less than checking float64


class Summary(NamedTuple):
    """Weighted cross-products of z (see `rows`) for each series of a stack."""

    rows: Integers
    log_weight: Floats  # Σ log w, for the likelihood
    gram: DoubleDouble  # Σ w·z·zᵀ, with w over 2^exponent[0]
    centre: Floats
    reach: Floats  # half the largest distance from the centre: half, so that it cannot overflow
    exponent: Integers
    power: Integers
    rounded: bool  # whether any products were rounded to float64

    @property
    def finite(self) -> bool:
        """False if, and only if, some value was NaN or infinite."""
        return math.isfinite(self.gram.sum().real)


_STACKED = Summary._fields[: Summary._fields.index("power")]  # those with an entry per series


def empty(series: int, power: Integers, rounded: bool = False) -> Summary:
    shape = (series, len(power))
    gram = np.zeros((*shape, len(power)), np.complex128)
    count, log_weight = np.zeros(series, np.int64), np.zeros(series)
    exponent = np.zeros(shape, np.int64)
    return Summary(
        count, log_weight, gram, np.zeros(shape), np.zeros(shape), exponent, power, rounded
    )


def is_small(rows: int, width: int) -> bool:
    return rows * width * width < SMALL


def summarise(rows: Rows, power: Integers, fast: bool = False, threads: bool = True) -> Summary:
    """Summarise each series. With `fast`, a large one is multiplied in float64 if it can be.

    Without `threads` it is not cut into pieces, for a caller that is itself one of many.
    """
    width = len(power)
    if len(rows.offsets) > 2 or is_small(rows.length, width):
        out = empty(len(rows.offsets) - 1, power)
        _fill(out, slice(None), rows.places, rows.offsets)
        return out

    # The cuts depend on the data's shape alone, so the answer does not depend on the cores.
    worthwhile = min(rows.length * (width + 8) // 4_000_000, rows.length // (200 * width))
    pieces = max(1, min(worthwhile + 2, 64, 2**23 // width**2))
    pieces = min(pieces + pieces % 2 if threads else 1, math.ceil(rows.length / BLOCK))
    offsets = rows.offsets[0] + np.arange(pieces + 1) * rows.length // pieces
    fast = fast and bool(power.max() == 1)
    out = empty(pieces, power, fast)

    def summarise_piece(k: int) -> None:
        _fill(out, slice(k, k + 1), rows.places, offsets[k : k + 2])

    parallel.spread(summarise_piece, range(pieces))
    return _merged(out) if pieces > 1 else out


def _fill(out: Summary, series: slice, places: Integers, offsets: Integers) -> None:
    fields = (getattr(out, name)[series] for name in _STACKED)
    watched(summarise_into, places, offsets, out.rounded, *fields, out.power)


def merge(summaries: Sequence[Summary]) -> Summary:
    """Join summaries of different rows of one series, in the order given."""
    if len(summaries) == 1:
        return summaries[0]
    fields = {
        name: np.concatenate([getattr(each, name) for each in summaries]) for name in _STACKED
    }
    rounded = any(summary.rounded for summary in summaries)
    return _merged(Summary(**fields, power=summaries[0].power, rounded=rounded))


def _merged(parts: Summary) -> Summary:
    out = empty(1, parts.power, parts.rounded)
    out.rows[0], out.log_weight[0] = parts.rows.sum(), parts.log_weight.sum()
    if parts.finite:
        given = parts.rows, parts.gram, parts.centre, parts.reach, parts.exponent, parts.power
        _merge(*given, out.gram[0], out.centre[0], out.reach[0], out.exponent[0])
    else:
        out.gram.fill(math.nan)
    return out


@inner
def _exponent(centre: float, reach: float) -> int:
    size = reach if reach > 0 else abs(centre) / 2 if centre != 0 else 0.5
    return min(max(math.frexp(size)[1] + 1, -1000), 1022)


@inner
def _choose_frame(
    places: Integers,
    power: Integers,
    start: int,
    stop: int,
    scratch: Floats,
    centre: Floats,
    reach: Floats,
    exponent: Integers,
) -> None:
    """Centre each column on its weighted mean, and scale it and the weights to at most 1."""
    weights, values = scratch[0], scratch[1]
    heaviest = 0.0
    for at in range(start, stop, BLOCK):
        count = min(BLOCK, stop - at)
        gather(places[0], at, 1, weights[:count])
        for i in range(count):
            heaviest = max(heaviest, weights[i])
    exponent[0] = _exponent(0.0, heaviest / 2)
    # Shrunk so that the weights sum to 1 at most, and the mean cannot overflow.
    shrink = math.ldexp(1.0, -exponent[0]) / max(stop - start, 1)
    lowest, highest, total = scratch[2], scratch[3], 0.0
    for j in range(1, len(places)):
        centre[j], lowest[j], highest[j] = 0.0, math.inf, -math.inf
    for at in range(start, stop, BLOCK):
        count = min(BLOCK, stop - at)
        gather(places[0], at, 1, weights[:count])
        for i in range(count):
            weights[i] *= shrink
            total += weights[i]
        for j in range(1, len(places)):
            if power[j] == 1:
                gather(places[j], at, 1, values[:count])
                mean, low, high = centre[j], lowest[j], highest[j]
                for i in range(count):
                    mean += weights[i] * values[i]
                    low, high = min(low, values[i]), max(high, values[i])
                centre[j], lowest[j], highest[j] = mean, low, high
    for j in range(1, len(places)):
        if power[j] > 1:
            centre[j], reach[j], exponent[j] = centre[j - 1], reach[j - 1], exponent[j - 1]
        elif total > 0:
            centre[j] = min(max(centre[j] / total, lowest[j]), highest[j])
            reach[j] = max(highest[j] / 2 - centre[j] / 2, centre[j] / 2 - lowest[j] / 2)
            if reach[j] == 0 and highest[j] > lowest[j]:  # the halves underflowed
                reach[j] = highest[j] - lowest[j]
            exponent[j] = _exponent(centre[j], reach[j])


@inner
def _sum_extended(
    places: Integers,
    power: Integers,
    start: int,
    stop: int,
    scratch: Floats,
    centre: Floats,
    exponent: Integers,
    gram: DoubleDouble,
    halt: Halt,
) -> None:
    weighted = places[0, 2] != ABSENT
    high, low = scratch[0], scratch[1]
    left, left_low = (scratch[2], scratch[3]) if weighted else (high, low)
    scale = math.ldexp(1.0, -exponent[0])
    for at in range(start, stop, BLOCK):
        if stopped(halt):
            return
        count = min(BLOCK, stop - at)
        fill_extended(places, power, centre, exponent, at, count, high, low)
        if weighted:
            gather(places[0], at, 1, left[0, :count])
            for i in range(padded(count)):
                left[0, i], left_low[0, i] = left[0, i] * scale if i < count else 0.0, 0.0
            for j in range(1, len(gram)):
                for i in range(padded(count)):
                    value = dd.mul(complex(high[j, i], low[j, i]), complex(left[0, i]))
                    left[j, i], left_low[j, i] = value.real, value.imag
        products.add_extended(left, left_low, high, low, count, gram)


@inner
def _sum_fast(
    places: Integers,
    start: int,
    stop: int,
    z: Floats,
    centre: Floats,
    tiled: DoubleDouble,
    halt: Halt,
) -> None:
    """Sum about the mean of a sample of the rows. `_accept` judges whether that was good enough."""
    step = max(1, (stop - start) // 64)
    first = (start + step - 1) // step
    count = min(64, (stop - 1) // step - first + 1)
    gather(places[0], first, step, z[0, :count])
    for j in range(1, len(places)):
        gather(places[j], first, step, z[1, :count])
        moment = total = 0.0
        for i in range(count):
            moment, total = moment + z[0, i] * (z[1, i] - z[1, 0]), total + z[0, i]
        centre[j] = z[1, 0] + moment / total
    for j in range(len(places), len(tiled)):
        for i in range(BLOCK):
            z[j, i] = 0.0
    for at in range(start, stop, BLOCK):
        if stopped(halt):
            return
        count = min(BLOCK, stop - at)
        fill_fast(places, centre, at, count, places[0, 2] != ABSENT, z)
        products.add_fast(z, count, tiled)


@inner
def _accept(tiled: DoubleDouble, gram: DoubleDouble, reach: Floats) -> bool:
    """Keep float64 sums unless they left the safe range or the centre was far from the mean.

    Within the range, no product of two sums can overflow. With mean² ≤ squares / 2, taking the
    mean off later cancels one bit at most.
    """
    total = tiled[0, 0].real
    for j in range(len(gram)):
        squares, mean = tiled[j, j].real / total, tiled[j, 0].real / total
        constant = squares == 0 and mean == 0
        centred = j == 0 or mean * mean <= squares / 2
        if not (1e-40 < total < 1e40 and (constant or (1e-100 < squares < 1e100 and centred))):
            return False
    for j in range(len(gram)):
        reach[j] = math.sqrt(tiled[j, j].real / total) / 2
        for k in range(j + 1):
            gram[j, k] = dd.difference(tiled[j, k].real, -tiled[j, k].imag)
    return True


@kernel
def summarise_into(
    places: Integers,
    offsets: Integers,
    fast: bool,
    count: Integers,
    log_weight: Floats,
    gram: DoubleDouble,
    centre: Floats,
    reach: Floats,
    exponent: Integers,
    power: Integers,
    halt: Halt,
) -> None:
    width = len(power)
    size = (width + TILE - 1) // TILE * TILE if fast else 0
    tiled = np.zeros((size, size), np.complex128)
    scratch, lines = blocks(4, width + TILE), np.empty((4, max(BLOCK, width)))
    for s in range(len(offsets) - 1):
        start, stop = offsets[s], offsets[s + 1]
        count[s] = stop - start
        if fast:
            _sum_fast(places, start, stop, scratch[0], centre[s], tiled, halt)
        if not (fast and _accept(tiled, gram[s], reach[s])):
            _choose_frame(places, power, start, stop, lines, centre[s], reach[s], exponent[s])
            if places[0, 2] == ABSENT:
                exponent[s, 0] = 0
            _sum_extended(
                places, power, start, stop, scratch, centre[s], exponent[s], gram[s], halt
            )
        for i in range(width):
            for j in range(i):
                gram[s, j, i] = gram[s, i, j]
        if places[0, 2] != ABSENT:
            for at in range(start, stop, BLOCK):
                weights = lines[0, : min(BLOCK, stop - at)]
                gather(places[0], at, 1, weights)
                log_weight[s] += products.sum_of_logs(weights)


@kernel
def _merge(
    counts: Integers,
    grams: DoubleDouble,
    centres: Floats,
    reaches: Floats,
    exponents: Integers,
    power: Integers,
    gram: DoubleDouble,
    centre: Floats,
    reach: Floats,
    exponent: Integers,
) -> None:
    parts, width = centres.shape
    exponent[0] = -2000
    for s in range(parts):
        if counts[s]:
            exponent[0] = max(exponent[0], exponents[s, 0])
    shares, total = np.zeros(parts), 0.0
    for s in range(parts):
        shares[s] = math.ldexp(grams[s, 0, 0].real, exponents[s, 0] - exponent[0])
        total += shares[s]
    for j in range(1, width):
        low, high = math.inf, -math.inf
        for s in range(parts):
            if counts[s]:
                centre[j] += shares[s] / total * centres[s, j]
                low, high = min(low, centres[s, j]), max(high, centres[s, j])
        centre[j] = min(max(centre[j], low), high) if total > 0 else 0.0
        for s in range(parts):
            if counts[s]:
                distance = abs(centres[s, j] / 2 - centre[j] / 2)
                reach[j] = max(reach[j], min(reaches[s, j] + distance, 1.7e308))
        exponent[j] = _exponent(centre[j], reach[j])

    move, moved, scratch = np.zeros((3, width, width), np.complex128)
    distances, rescale = np.zeros(width, np.complex128), np.ones(width)
    for s in range(parts):
        if counts[s] == 0:
            continue
        for j in range(1, width):
            scale = math.ldexp(1.0, -exponent[j])
            distances[j] = dd.difference(centres[s, j] * scale, centre[j] * scale)
            # A constant column's sums are all 0, and its exponent is arbitrary.
            change = power[j] * (exponents[s, j] - exponent[j])
            rescale[j] = math.ldexp(1.0, change) if reaches[s, j] > 0 else 0.0
        bases.shift(power, distances, 1.0, move)
        for j in range(width):
            for k in range(1, j + 1):
                move[j, k] = dd.scaled(move[j, k], rescale[k])
        dd.change_basis(move, grams[s], scratch, moved)
        share = complex(math.ldexp(1.0, exponents[s, 0] - exponent[0]))
        for j in range(width):
            dd.add_multiple(gram[j], share, moved[j])
