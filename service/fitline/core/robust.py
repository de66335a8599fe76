"""Sandwich errors HC0 to HC3, from a second pass in the model's orthonormal coordinates."""

import math
from typing import NamedTuple

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, kernel
from fitline.core.dd import Wide
from fitline.core.projection import project, weights_of
from fitline.core.rows import Rows
from fitline.core.system import System, eliminate


class Measured(NamedTuple):
    """Some rows, on z's scale."""

    coordinates: Floats  # orthonormal over all the rows
    residuals: Floats
    weights: Floats
    slack: Floats  # 1 - leverage, to full precision; 0 for a row that fits itself
    rest: Floats  # the sum of squares of a fit to the other rows, to full precision


def measuring_matrix(system: System, solution: Wide) -> Wide:
    return np.vstack([system.orthonormal(), -solution])[None]


def measure(rows: Rows, system: System, matrix: Wide, fast: bool) -> Measured:
    frame = (system.power, system.centre[None], system.exponent[None])
    high, low = project(rows, *frame, matrix, fast)
    weights = weights_of(rows, system.exponent[0])
    nothing = min(1e-13, max(1e-26, 1e-28 * float(system.doubt)))
    return Measured(
        high[:-1], high[-1], weights, *_leave_out(high, low, weights, system.squares[-1], nothing)
    )


@kernel
def _leave_out(
    high: Floats, low: Floats, weights: Floats, squares: complex, nothing: float
) -> tuple[Floats, Floats]:
    slack, rest = np.zeros(len(weights)), np.zeros(len(weights))
    for k in range(len(high) - 1):
        for i in range(len(weights)):
            slack[i] += high[k, i] * high[k, i]
    for i in range(len(weights)):
        slack[i] = 1 - weights[i] * slack[i]
        rest[i] = squares.real - weights[i] * high[-1, i] ** 2 / slack[i]
        if len(low) and (
            slack[i] < 0.01 or rest[i] < 0.01 * squares.real
        ):  # a subtraction cancelled
            exact, weighted = 1 + 0j, 0j
            for k in range(len(high)):
                exact = dd.add(exact, -weighted)
                value = complex(high[k, i], low[k, i])
                weighted = dd.mul(dd.mul(value, value), complex(weights[i]))
            slack[i], rest[i] = exact.real, dd.add(squares, -dd.div(weighted, exact)).real
        if slack[i] < nothing:
            slack[i] = 0.0
    return slack, rest


def score_factors(measured: Measured, kind: str) -> Floats:
    """What multiplies each row's coordinates in the meat of the sandwich."""
    factors = (
        measured.weights * measured.residuals * (measured.slack > 0)
    )  # or rounding would count
    if kind in ("HC2", "HC3"):
        slack = np.where(measured.slack > 0, measured.slack, np.inf)
        factors /= slack if kind == "HC3" else np.sqrt(slack)
    return factors


class Sandwich(NamedTuple):
    root: Wide  # rows R with RᵀR the covariance of the solution
    errors: Floats  # in the user's units, the intercept first
    wald: float
    cancelled: bool  # whether rounding the meat to float64 would have cost digits


def sandwich(system: System, solution: Wide, meat: Wide, correction: float) -> Sandwich:
    orthonormal = system.orthonormal()
    # With the intercept last, the leading block of the factor serves the Wald test of the rest.
    order = np.roll(np.arange(len(meat)), -system.intercept)
    orthonormal, meat = orthonormal[order], dd.wide(meat[np.ix_(order, order)])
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
