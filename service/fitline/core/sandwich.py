"""Sandwich errors HC0 to HC3, from a second pass in the model's orthonormal coordinates."""

import math
from typing import NamedTuple

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import DUST
from fitline.core.factorization import Factorization, eliminate
from fitline.core.projection import project, weights_of
from fitline.core.rows import Rows


class Measured(NamedTuple):
    """Some rows, on z's scale."""

    coordinates: Floats  # orthonormal over all the rows
    residuals: Floats
    weights: Floats
    complement: Floats  # 1 - leverage, to full precision; 0 for a row that fits itself
    deleted_squares: Floats  # the sum of squares of a fit to the other rows, to full precision


def measuring_matrix(system: Factorization, solution: DoubleDouble) -> DoubleDouble:
    return np.vstack([system.orthonormal(), -solution])[None]


def measure(rows: Rows, system: Factorization, matrix: DoubleDouble, fast: bool) -> Measured:
    frame = (system.power, system.centre[None], system.exponent[None])
    high, low = project(rows, *frame, matrix, fast)
    weights = weights_of(rows, system.exponent[0])
    # 1 - h is off by about DUST times the amplification. Below that, it is 0.
    nothing = min(1e-13, max(100 * DUST, DUST * float(system.amplification)))
    return Measured(
        high[:-1], high[-1], weights, *_leave_out(high, low, weights, system.pivots[-1], nothing)
    )


@kernel
def _leave_out(
    high: Floats, low: Floats, weights: Floats, squares: complex, nothing: float
) -> tuple[Floats, Floats]:
    complement, deleted_squares = np.zeros(len(weights)), np.zeros(len(weights))
    for k in range(len(high) - 1):
        for i in range(len(weights)):
            complement[i] += high[k, i] * high[k, i]
    for i in range(len(weights)):
        complement[i] = 1 - weights[i] * complement[i]
        deleted_squares[i] = squares.real - weights[i] * high[-1, i] ** 2 / complement[i]
        if len(low) and (
            complement[i] < 0.01 or deleted_squares[i] < 0.01 * squares.real
        ):  # a subtraction cancelled
            exact, weighted = 1 + 0j, 0j
            for k in range(len(high)):
                exact = dd.add(exact, -weighted)
                value = complex(high[k, i], low[k, i])
                weighted = dd.mul(dd.mul(value, value), complex(weights[i]))
            complement[i], deleted_squares[i] = (
                exact.real,
                dd.add(squares, -dd.div(weighted, exact)).real,
            )
        if complement[i] < nothing:
            complement[i] = 0.0
    return complement, deleted_squares


def score_factors(measured: Measured, kind: str) -> Floats:
    """What multiplies each row's coordinates in the meat of the sandwich."""
    factors = (
        measured.weights * measured.residuals * (measured.complement > 0)
    )  # or rounding would count
    if kind in ("HC2", "HC3"):
        complement = np.where(measured.complement > 0, measured.complement, np.inf)
        factors /= complement if kind == "HC3" else np.sqrt(complement)
    return factors


class Sandwich(NamedTuple):
    root: DoubleDouble  # rows R with RᵀR the covariance of the solution
    errors: Floats  # in the user's units, the intercept first
    wald: float
    cancelled: bool  # whether rounding the meat to float64 would have cost digits


def sandwich(
    system: Factorization, solution: DoubleDouble, meat: DoubleDouble, correction: float
) -> Sandwich:
    orthonormal = system.orthonormal()
    # With the intercept last, the leading block of the factor serves the Wald test of the rest.
    order = np.roll(np.arange(len(meat)), -system.intercept)
    orthonormal, meat = orthonormal[order], dd.array(meat[np.ix_(order, order)])
    sizes = np.sqrt(meat.diagonal().real)
    inverse = np.eye(len(meat), dtype=np.complex128)
    floor = 1e-14 * sizes + 1e-24 * sizes.max(initial=0)
    squares = eliminate(meat.copy(), floor, np.zeros(len(meat), np.int64), inverse)
    kept = squares.real > 0
    whitening = dd.divide_rows(inverse[kept], squares[kept], root=True)
    root = dd.matmul(dd.matmul(whitening, meat), orthonormal)
    root = dd.divide_rows(root, np.full(len(root), 1 / correction), root=True)
    errors = np.linalg.norm(system.to_plain(root).real, axis=0)[:-1]

    spreads = np.linalg.norm(system.to_plain(orthonormal).real, axis=0)[:-1]
    errors[errors < 1e-24 * spreads * sizes.max(initial=0)] = 0  # what the arithmetic left of 0

    tested, wald = len(meat) - system.intercept, math.nan
    if tested and kept[:tested].all():
        fitted = dd.total([solution, system.basis(bases.WORKING)[-1]])  # y's own entry cancels
        effects = dd.matmul(orthonormal, dd.matmul(system.gram, fitted[:, None]))
        wald = float(np.square(dd.matmul(whitening[:tested], effects).real).sum())
        wald /= tested * correction
    worst = np.linalg.norm(system.to_plain(orthonormal).real * sizes[:, None], axis=0)[:-1]
    cancelled = not kept.all() or bool((worst > 100 * errors)[1 - system.intercept :].any())
    return Sandwich(root, np.ldexp(errors, system.units[:-1]), wald, cancelled)
