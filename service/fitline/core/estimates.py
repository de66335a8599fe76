"""From a factored summary and a solution: coefficients, classical errors and statistics."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers, inner, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization, total_squares
from fitline.core.summary import Summary

# The bits of `conditions`: what is unusual about a fit.
DEPENDENT, CONSTANT_TARGET, NO_FREEDOM, EXACT, OVERFLOW, UNDERFLOW = 1, 2, 4, 8, 16, 32
STATISTICS = np.dtype(
    [
        *((name, np.int64) for name in ("conditions", "rows", "rank", "freedom")),
        *((name, float) for name in ("r_squared", "adjusted", "rmse", "residual_std", "f")),
        *((name, float) for name in ("aic", "bic", "condition_number", "loss")),
        ("sigma", float),  # the residuals' standard deviation on z's scale
    ]
)
# Double-double resolves 2⁻¹⁰⁶ ≈ 1e-32 of a sum. Some thousands of operations leave this much of
# what is truly 0.
DUST = 1e-28
# Rounding L⁻¹ to float64 costs a standard error √amplification · 1e-16, so 13 digits stay.
ROUGH = 1e6


class Estimates(NamedTuple):
    """For each series of a stack. NaN is "undefined"."""

    coefficients: Floats  # in the user's units: the intercept, fitted or not, then each term
    errors: Floats  # their classical standard errors
    statistics: NDArray[Any]  # of the type STATISTICS
    directions: DoubleDouble  # the solution's covariance is RᵀR, where R = scales · directions
    scales: Floats


def unfilled(series: int, width: int) -> Estimates:
    """Room for `estimate_into` to write in."""
    shape = (series, width - 1)
    directions = np.zeros((series, width - 1, width), np.complex128)
    return Estimates(
        np.empty(shape), np.empty(shape), np.empty(series, STATISTICS), directions, np.zeros(shape)
    )


def estimate(
    summary: Summary, system: Factorization, solution: DoubleDouble, excess: Floats
) -> Estimates:
    """`excess` is how far each solution's sum of squares lies above that of least squares."""
    out = unfilled(*solution.shape)
    estimate_into(
        *system._replace(solution=solution), summary.rows, summary.log_weight, excess, *out
    )
    return out


@inner
def in_units(value: float, exponent: int) -> float:
    """value · 2^exponent, or NaN where that would be a made-up 0."""
    result = math.ldexp(value, exponent)
    return math.nan if result == 0 and value != 0 else result


@inner
def _statistics(
    intercept: bool,
    residual: complex,
    total: complex,
    weight: float,
    log_weight: float,
    exponent: Integers,
    out: Any,
) -> None:
    """`out` has its rows and rank. `residual` and `total` are sums of squares on z's scale."""
    rows, rank = out.rows, out.rank
    freedom, tested, squares = rows - rank, rank - intercept, residual.real
    explained = dd.add(total, -residual).real
    if abs(explained) < DUST * total.real:
        explained = 0.0
    out.freedom = freedom
    out.rmse = in_units(math.sqrt(squares / weight), exponent[-1])
    out.loss = in_units(squares / weight / 2, 2 * exponent[-1])
    out.r_squared = explained / total.real if total.real > 0 else math.nan
    out.sigma = out.residual_std = out.adjusted = out.f = out.aic = out.bic = math.nan
    if freedom > 0:
        out.sigma = math.sqrt(squares / freedom)
        root_weight = math.sqrt(math.ldexp(1.0, exponent[0]))
        out.residual_std = in_units(out.sigma * root_weight, exponent[-1])
        if total.real > 0:
            out.adjusted = (explained - squares * tested / freedom) / total.real
        if squares > 0 and tested > 0 and explained >= 0:
            out.f = explained / tested / (squares / freedom)
    if squares > 0:
        log_squares = math.log(squares) + (exponent[0] + 2 * exponent[-1]) * math.log(2)
        deviance = rows * (log_squares + math.log(2 * math.pi / rows) + 1) - log_weight
        out.aic, out.bic = deviance + 2 * rank, deviance + math.log(rows) * rank


@inner
def _root(
    inverse_factor: DoubleDouble,
    pivots: DoubleDouble,
    sigma: float,
    rough: bool,
    directions: DoubleDouble,
    scales: Floats,
) -> None:
    """σ·D^(-1/2)·L⁻¹, whose low parts are kept only where they count."""
    for j in range(len(scales)):
        if pivots[j].real > 0:
            scales[j] = sigma / math.sqrt(pivots[j].real)
            for k in range(j + 1):
                directions[j, k] = inverse_factor[j, k].real if rough else inverse_factor[j, k]


@kernel
def estimate_into(
    gram: DoubleDouble,
    centre: Floats,
    exponent: Integers,
    distance: DoubleDouble,
    rounding: Floats,
    inverse_factor: DoubleDouble,
    pivots: DoubleDouble,
    solution: DoubleDouble,
    amplification: Floats,
    power: Integers,
    mixing: DoubleDouble,
    intercept: bool,
    count: Integers,
    log_weight: Floats,
    excess: Floats,
    coefficients: Floats,
    errors: Floats,
    statistics: NDArray[Any],
    directions: DoubleDouble,
    scales: Floats,
) -> None:
    width = len(power)
    to_plain, vectors, plain = np.zeros((3, width, width), np.complex128)
    for s in range(len(gram)):
        out, rank = statistics[s], 0
        for j in range(width - 1):
            rank += pivots[s, j].real > 0
        residual = dd.add(pivots[s, -1], complex(excess[s]))
        total = total_squares(gram[s], distance[s], intercept)
        conditions = DEPENDENT if rank < width - 2 + intercept else 0
        if intercept and total.real <= rounding[s, -1] ** 2:
            total, conditions = 0j, conditions | CONSTANT_TARGET
        if count[s] == rank:
            conditions |= NO_FREEDOM
        elif residual.real == 0 and not conditions & CONSTANT_TARGET:
            conditions |= EXACT
        out.rows, out.rank, weight = count[s], rank, gram[s, 0, 0].real
        _statistics(intercept, residual, total, weight, log_weight[s], exponent[s], out)
        rough = amplification[s] <= ROUGH
        _root(inverse_factor[s], pivots[s], out.sigma, rough, directions[s], scales[s])

        # Column i of `plain` is row i of L⁻¹ on the user's terms. The solution takes y's place.
        for i in range(width):
            for k in range(width):
                vectors[k, i] = inverse_factor[s, i, k] if i < width - 1 else solution[s, k]
        bases.shift(power, distance[s], -1.0, to_plain)
        bases.mix(mixing, exponent[s], True, to_plain)
        dd.transpose(to_plain)
        dd.multiply(to_plain, vectors, plain)
        size = math.hypot(distance[s, -1].real * math.sqrt(weight), math.sqrt(gram[s, -1, -1].real))
        for j in range(width - 1):
            variance = 0.0
            for i in range(width - 1):
                if pivots[s, i].real > 0:
                    variance += plain[j, i].real ** 2 / pivots[s, i].real
            # By Cauchy-Schwarz, no y of this size could give a coefficient above `most`.
            value, spread = plain[j, -1].real, math.sqrt(variance)
            most = spread * size
            dust = abs(value) < DUST / 10 * most < math.inf and not conditions & DEPENDENT
            if dust or (j == 0 and not intercept):
                value = 0.0
            units = exponent[s, -1] - power[j] * exponent[s, j]
            coefficients[s, j] = math.ldexp(value, units) + 0.0
            errors[s, j] = in_units(out.sigma * spread, units)
            if not math.isfinite(coefficients[s, j]):
                conditions |= OVERFLOW
            # Below 1e-313 a float has under 10 digits. That matters if the value is no rounding.
            elif abs(coefficients[s, j]) < 1e-313 and abs(value) > 1e-15 * most:
                conditions |= UNDERFLOW
        out.conditions = conditions
        # That of one term beside an intercept. `conditioning` works out the others.
        out.condition_number = math.nan if conditions & DEPENDENT else 1.0
