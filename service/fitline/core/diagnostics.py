"""What the residuals say of a fit, row by row and as a whole."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fitline.core import dd
from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.factorization import factor
from fitline.core.rows import Term, rows_of
from fitline.core.sandwich import Measured
from fitline.core.summary import Summary, summarise


class Influence(NamedTuple):
    leverage: Floats
    studentized: Floats
    cooks_distance: Floats


def influence(
    whitened: Floats,
    complement: Floats,
    deleted_squares: Floats,
    sigma: float,
    rank: int,
    freedom: int,
) -> Influence:
    """`whitened` is each residual times the root of its weight. NaN is "undefined"."""
    with np.errstate(all="ignore"):
        scaled = np.where((complement > 0) & (sigma > 0), whitened / np.sqrt(complement), np.nan)
        others = np.sqrt(deleted_squares / (freedom - 1 if freedom > 1 else np.nan))
        return Influence(
            1 - complement,
            scaled / others,
            (scaled / sigma) ** 2 * (1 - complement) / complement / rank,
        )


def durbin_watson(whitened: Floats) -> float:
    squares = float(np.square(whitened).sum())
    defined = squares > 0 and len(whitened) > 1
    return float(np.square(np.diff(whitened)).sum()) / squares if defined else math.nan


@kernel
def serial(whitened: Floats, times: Integers, offsets: Integers, least: int, out: Floats) -> None:
    """Durbin-Watson for each series of at least so many rows that is sorted by time, or NaN."""
    for s in range(len(out)):
        squares, steps, rises, falls = whitened[offsets[s]] ** 2, 0.0, False, False
        for i in range(offsets[s] + 1, offsets[s + 1]):
            squares += whitened[i] ** 2
            steps += (whitened[i] - whitened[i - 1]) ** 2
            rises, falls = rises | (times[i] > times[i - 1]), falls | (times[i] < times[i - 1])
        out[s] = (
            steps / squares if offsets[s + 1] - offsets[s] >= least and rises != falls else math.nan
        )


def variance_summary(measured: Measured) -> Summary:
    """The regression of squared residuals on the terms, for Breusch-Pagan."""
    count, rows = measured.coordinates.shape
    squares = measured.weights * measured.residuals**2
    terms = [Term(k) for k in range(count)]
    data = rows_of(list(measured.coordinates), terms, squares, None, np.array([0, rows]))
    return summarise(data, np.array([0] + [1] * (count + 1)))


def breusch_pagan(summary: Summary) -> float:
    """Koenker's form: n·R² against χ²."""
    if not summary.finite:
        return math.nan
    system = factor(summary, dd.NOTHING, True).at(0)
    tested = int(system.kept.sum()) - 1
    explained = dd.matmul(system.orthonormal()[1:], system.gram[:, -1:]).real
    between = float(np.square(explained).sum())
    total = between + float(system.pivots[-1].real)
    if tested == 0 or total <= system.rounding[-1] ** 2:
        return math.nan
    return float(special.chdtrc(tested, summary.rows[0] * between / total))
