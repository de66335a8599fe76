"""Coefficients in the user's units, their classical errors, and the statistics of a fit."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers, inner, kernel
from fitline.core.dd import Wide
from fitline.core.summary import Summary
from fitline.core.system import System, total_squares

# The columns of `Estimates.table` and of `Estimates.figures`.
ESTIMATE, ERROR, T, P_VALUE, LOWER, UPPER = range(6)
RANK, FREEDOM, R_SQUARED, ADJUSTED, RMSE, RESIDUAL_STD, F, F_P_VALUE, AIC, BIC = range(10)
CONDITION, LOSS, SIGMA, FLAGS = range(10, 14)
# The bits of FLAGS.
DEPENDENT, CONSTANT_TARGET, NO_FREEDOM, EXACT, OVERFLOW, UNDERFLOW = 1, 2, 4, 8, 16, 32


class Estimates(NamedTuple):
    """For each series of a stack. NaN is "undefined"."""

    table: Floats  # a row for the intercept, fitted or not, then one per term
    figures: Floats  # SIGMA is the residuals' standard deviation on z's scale


def estimate(summary: Summary, system: System, solution: Wide, excess: Floats) -> Estimates:
    """`excess` is how far each solution's sum of squares lies above that of least squares."""
    series, width = solution.shape
    out = Estimates(np.empty((series, width - 1, 6)), np.empty((series, 14)))
    _estimate(*system[:7], *system[8:], summary.rows, summary.log_weight, solution, excess, *out)
    return out


@lru_cache(maxsize=4096)
def critical_t(freedom: float, confidence: float) -> float:
    return -float(special.stdtrit(freedom, (1 - confidence) / 2)) if freedom > 0 else math.nan


def test(estimates: Estimates, confidence: float, intercept: bool) -> None:
    """Fill in t, the p-values and the intervals from the estimates, their errors and F."""
    table, figures = estimates
    freedom = figures[:, FREEDOM]
    critical = np.array([critical_t(each, confidence) for each in freedom.tolist()])
    tested = _intervals(table, figures, critical, intercept)
    tails = table[:, :, P_VALUE]
    special.stdtr(freedom[:, None], tails, out=tails)
    tails += tails
    special.fdtrc(tested, freedom, figures[:, F], out=figures[:, F_P_VALUE])


@kernel
def _intervals(table: Floats, figures: Floats, critical: Floats, intercept: bool) -> Floats:
    tested = np.empty(len(table))
    for s in range(len(table)):
        tested[s] = figures[s, RANK] - intercept
        for row in table[s]:
            row[T] = row[ESTIMATE] / row[ERROR] if 0 < row[ERROR] < math.inf else math.nan
            row[P_VALUE] = -abs(row[T])
            row[LOWER] = row[ESTIMATE] - critical[s] * row[ERROR]
            row[UPPER] = row[ESTIMATE] + critical[s] * row[ERROR]
    return tested


@inner
def in_units(value: float, exponent: int) -> float:
    """value · 2^exponent, or NaN where that would be a made-up 0."""
    result = math.ldexp(value, exponent)
    return math.nan if result == 0 and value != 0 else result


@inner
def _figures(
    rows: int,
    rank: int,
    intercept: bool,
    residual: complex,
    total: complex,
    weight: float,
    log_weight: float,
    exponent: Integers,
    out: Floats,
) -> None:
    for k in range(len(out)):
        out[k] = math.nan
    freedom, tested, squares = rows - rank, rank - intercept, residual.real
    explained = dd.add(total, -residual).real
    if abs(explained) < 1e-28 * total.real:
        explained = 0.0
    out[RANK], out[FREEDOM] = rank, freedom
    out[RMSE] = in_units(math.sqrt(squares / weight), exponent[-1])
    out[LOSS] = in_units(squares / weight / 2, 2 * exponent[-1])
    if total.real > 0:
        out[R_SQUARED] = explained / total.real
    if freedom > 0:
        out[SIGMA] = math.sqrt(squares / freedom)
        root_weight = math.sqrt(math.ldexp(1.0, exponent[0]))
        out[RESIDUAL_STD] = in_units(out[SIGMA] * root_weight, exponent[-1])
        if total.real > 0:
            out[ADJUSTED] = (explained - squares * tested / freedom) / total.real
        if squares > 0 and tested > 0 and explained >= 0:
            out[F] = explained / tested / (squares / freedom)
    if squares > 0:
        log_squares = math.log(squares) + (exponent[0] + 2 * exponent[-1]) * math.log(2)
        deviance = rows * (log_squares + math.log(2 * math.pi / rows) + 1) - log_weight
        out[AIC], out[BIC] = deviance + 2 * rank, deviance + math.log(rows) * rank


@kernel
def _estimate(
    gram: Wide,
    centre: Floats,
    exponent: Integers,
    distance: Wide,
    noise: Floats,
    residuals: Wide,
    squares: Wide,
    power: Integers,
    intercept: bool,
    count: Integers,
    log_weight: Floats,
    solution: Wide,
    excess: Floats,
    table: Floats,
    figures: Floats,
) -> None:
    width = len(power)
    to_plain, vectors, plain = np.zeros((3, width, width), np.complex128)
    for s in range(len(gram)):
        rank = 0
        for j in range(width - 1):
            rank += squares[s, j].real > 0
        residual = dd.add(squares[s, -1], complex(excess[s]))
        total = total_squares(gram[s], distance[s], intercept)
        flags = DEPENDENT if rank < width - 2 + intercept else 0
        if intercept and total.real <= noise[s, -1] ** 2:
            total, flags = 0j, flags | CONSTANT_TARGET
        if count[s] == rank:
            flags |= NO_FREEDOM
        elif residual.real == 0 and not flags & CONSTANT_TARGET:
            flags |= EXACT
        weight = gram[s, 0, 0].real
        _figures(
            count[s],
            rank,
            intercept,
            residual,
            total,
            weight,
            log_weight[s],
            exponent[s],
            figures[s],
        )

        # Column i of `plain` is residual i on the user's terms; the solution takes y's place.
        for i in range(width):
            for k in range(width):
                vectors[k, i] = residuals[s, i, k] if i < width - 1 else solution[s, k]
        bases.shift(power, distance[s], -1.0, to_plain)
        dd.transpose(to_plain)
        dd.multiply(to_plain, vectors, plain)
        size = math.hypot(distance[s, -1].real * math.sqrt(weight), math.sqrt(gram[s, -1, -1].real))
        for j in range(width - 1):
            variance = 0.0
            for i in range(j, width - 1):
                if squares[s, i].real > 0:
                    variance += plain[j, i].real ** 2 / squares[s, i].real
            value, spread = plain[j, -1].real, math.sqrt(variance)
            # What the arithmetic leaves of an exact 0 is not worth printing.
            dust = abs(value) < 1e-29 * spread * size < math.inf and not flags & DEPENDENT
            if dust or (j == 0 and not intercept):
                value = 0.0
            units = exponent[s, -1] - power[j] * exponent[s, j]
            table[s, j, ESTIMATE] = math.ldexp(value, units) + 0.0
            table[s, j, ERROR] = in_units(figures[s, SIGMA] * spread, units)
            if not math.isfinite(table[s, j, ESTIMATE]):
                flags |= OVERFLOW
            elif abs(table[s, j, ESTIMATE]) < 1e-313 and abs(value) > 1e-15 * spread * size:
                flags |= UNDERFLOW
        figures[s, FLAGS] = flags
        if not flags & DEPENDENT:  # true of one term beside an intercept; see `conditioning`
            figures[s, CONDITION] = 1.0
