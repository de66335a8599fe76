"""The loss as a function of the coefficients alone. One evaluation costs p², whatever the rows."""

from typing import Any, NamedTuple

import numpy as np

from fitline.core import bases, collinear, dd
from fitline.core.compiled import Flags, Floats, inner
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.errors import InputError


class Penalty(NamedTuple):
    l1: float = 0.0
    l2: float = 0.0
    positive: bool = False
    standardized: bool = False  # whether it acts on the coefficients of standardised columns

    @classmethod
    def of(cls, options: Any) -> "Penalty":
        return cls(options.l1, options.l2, options.positive, bool(options.standardize_penalty))


class Objective(NamedTuple):
    """loss = ½·pointᵀ·matrix·point + Σ l1·|point|, on y's scale. A point ends in y's -1."""

    matrix: DoubleDouble
    l1: Floats
    bounded: Flags  # coordinates that may not be negative
    movable: Flags
    l2: Floats  # already on the matrix's diagonal
    basis: DoubleDouble  # point · basis is a solution
    plain: bool  # whether the coordinates, the intercept aside, are the user's coefficients


def strengths(
    system: Factorization, matrix: DoubleDouble, penalty: Penalty
) -> tuple[Floats, Floats]:
    """l1 and l2 for each coordinate, on y's scale. `matrix` is the loss's, with no penalty."""
    scales, variances = system.power * system.exponent, matrix.diagonal().real
    with np.errstate(over="ignore"):
        if penalty.standardized:
            l1, l2 = (
                np.ldexp(penalty.l1 * np.sqrt(np.abs(variances)), -system.exponent[-1]),
                penalty.l2 * variances,
            )
        else:
            l1, l2 = (
                np.ldexp(penalty.l1, -system.exponent[-1] - scales),
                np.ldexp(penalty.l2, -2 * scales),
            )
    return np.minimum(l1, 1e290), l2


def objective(system: Factorization, kind: int, penalty: Penalty) -> Objective:
    """The loss in the coordinates of one of the `bases`. A penalty needs plain coordinates."""
    basis = system.basis(bases.PLAIN if kind == bases.CENTRED and not system.intercept else kind)
    width = len(basis)
    columns = basis if kind == bases.WORKING else collinear.denoised(system, basis)
    if kind == bases.CENTRED and system.dependent.size:
        columns[:-1][collinear.constant_terms(system)] = 0
    matrix = dd.divide_rows(dd.congruence(columns, system.gram), np.full(width, system.gram[0, 0]))
    terms = np.ones(width, np.uint8)
    terms[0] = terms[-1] = 0
    l1, l2 = (np.where(terms, each, 0.0) for each in strengths(system, matrix, penalty))
    if not (np.abs(matrix.real).max() < 1e290 and l2.max() < 1e290):
        raise InputError(
            "invalid_value",
            "On these columns the loss is beyond float64. Rescale them or lower the degree.",
            "x",
        )
    np.fill_diagonal(matrix, dd.total([matrix.diagonal(), dd.array(l2)]))
    movable = terms.copy()
    movable[0] = system.intercept
    if kind == bases.WORKING:
        movable[:-1] = system.kept
    bounded = terms * np.uint8(penalty.positive)
    return Objective(matrix, l1, bounded, movable, l2, basis, kind != bases.WORKING)


def starting_point(system: Factorization, loss: Objective, coefficients: Floats) -> DoubleDouble:
    """From coefficients in the user's units, the intercept first."""
    with np.errstate(over="ignore"):
        plain = dd.array(np.ldexp(np.append(coefficients, -1), -system.units))
    point = bases.coordinates(bases.expand(plain[None], system.basis(bases.PLAIN)), loss.basis)[0]
    if loss.plain:
        point[1:] = plain[1:]
    if not system.intercept:
        point[0] = 0
    with np.errstate(all="ignore"):
        size = np.abs(point.real) @ np.sqrt(np.abs(loss.matrix.diagonal().real))
    if not size < 1e140:
        raise InputError(
            "invalid_option",
            "The loss at the starting point is beyond float64. Start nearer to 0.",
            "initial_coefficients",
        )
    return point


def coefficients_at(system: Factorization, loss: Objective, points: DoubleDouble) -> Floats:
    """Rows of coefficients in the user's units, the intercept first."""
    plain = system.to_plain(bases.expand(points, loss.basis)).real
    if loss.plain:
        plain[:, 1:] = points.real[:, 1:]  # so that a 0 stays exactly 0
    return in_user_units(system, plain)


def in_user_units(system: Factorization, plain: Floats) -> Floats:
    if not system.intercept:
        plain[:, 0] = 0
    with np.errstate(over="ignore"):
        return np.ldexp(plain, system.units)[:, :-1] + 0.0


def losses_in_units(system: Factorization, losses: Floats) -> Floats:
    """NaN where a loss is too small for float64, since 0 would claim an exact fit."""
    with np.errstate(over="ignore"):
        scaled = np.ldexp(losses, 2 * system.exponent[-1])
    return np.where((scaled == 0) & (losses > 0), np.nan, scaled)


@inner
def evaluate(
    matrix: DoubleDouble, l1: Floats, point: DoubleDouble, gradient: DoubleDouble
) -> float:
    """The loss. The gradient of its smooth part goes into `gradient`."""
    dd.combine(point, matrix, gradient)
    loss = dd.scaled(dd.dot(point, gradient), 0.5)
    for j in range(len(point)):
        if l1[j] > 0:
            loss = dd.add(loss, dd.mul(point[j], complex(l1[j] if point[j].real > 0 else -l1[j])))
    return 0.0 if loss.real < 0 else loss.real


@inner
def shrink(value: complex, threshold: float, bounded: int) -> complex:
    """The proximal step of an l1 penalty and of a bound at 0."""
    if value.real > threshold:
        return dd.add(value, complex(-threshold))
    if value.real >= -threshold or bounded:
        return 0j
    return dd.add(value, complex(threshold))
