"""Changes of basis between centred powers and plain ones. Row j of a basis spells out entry j."""

import math

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Floats, Integers, inner, kernel
from fitline.core.dd import DoubleDouble


@inner
def below(power: Integers, j: int) -> int:
    """The entry with the next lower power of the same column: the constant, for a first power."""
    return j - 1 if power[j] > 1 else 0


@inner
def identity(out: DoubleDouble) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = 1.0 if i == j else 0.0


@inner
def shift(power: Integers, distance: DoubleDouble, sign: float, out: DoubleDouble) -> None:
    """Spell (u + sign·distance)^k in powers of u, by Pascal's rule."""
    identity(out)
    for j in range(1, len(power)):
        step, previous, base = dd.scaled(distance[j], sign), below(power, j), j - power[j] + 1
        out[j, 0] = dd.mul(step, out[previous, 0])
        for k in range(base, j):
            out[j, k] = dd.add(dd.mul(step, out[previous, k]), out[previous, below(power, k)])


@inner
def mix(mixing: DoubleDouble, exponent: Integers, forward: bool, matrix: DoubleDouble) -> None:
    """Change between the columns that were summed and the user's terms, in place.

    `mixing` is unit lower triangular, and its row j spells out column j in the user's terms. It is
    empty where the two are the same. Forward, each row of `matrix` goes from coefficients on the
    columns to coefficients on the terms. Otherwise its rows go from spelling out the columns to
    spelling out the terms.
    """
    for j in range(len(mixing)):
        for k in range(j):
            if mixing[j, k].real != 0:
                factor = dd.scaled(mixing[j, k], math.ldexp(1.0, exponent[k] - exponent[j]))
                if forward:
                    for i in range(len(matrix)):
                        matrix[i, k] = dd.add(matrix[i, k], dd.mul(matrix[i, j], factor))
                else:
                    dd.add_multiple(matrix[j], -factor, matrix[k])


@inner
def working(power: Integers, distance: DoubleDouble, intercept: bool, out: DoubleDouble) -> None:
    """The best-conditioned basis of the model: u^k, or without an intercept x·u^(k-1)."""
    identity(out)
    if not intercept:
        for j in range(1, len(power)):
            out[j, below(power, j)] = distance[j]


@inner
def centre_rows(gram: DoubleDouble, basis: DoubleDouble) -> None:
    """Take its mean off each entry of a basis."""
    for j in range(1, len(basis)):
        basis[j, 0] = -dd.div(dd.dot(basis[j, 1:], gram[0, 1:]), gram[0, 0])


WORKING, PLAIN, CENTRED, FROM_PLAIN = range(4)


@kernel
def build(
    kind: int,
    power: Integers,
    distance: DoubleDouble,
    gram: DoubleDouble,
    exponent: Integers,
    mixing: DoubleDouble,
    intercept: bool,
) -> DoubleDouble:
    """PLAIN is the user's terms, CENTRED is each less its mean, and FROM_PLAIN undoes PLAIN."""
    out = np.empty((len(power), len(power)), np.complex128)
    if kind == WORKING:
        working(power, distance, intercept, out)
        return out
    shift(power, distance, -1.0 if kind == FROM_PLAIN else 1.0, out)
    mix(mixing, exponent, kind == FROM_PLAIN, out)
    if kind == CENTRED:
        centre_rows(gram, out)
    return out


def expand(coordinates: DoubleDouble, basis: DoubleDouble) -> DoubleDouble:
    """coordinates · basis, arranged for a sparse basis."""
    return dd.array(dd.matmul(basis.T, coordinates.T).T)


@kernel
def _substitute(columns: DoubleDouble, basis: DoubleDouble) -> None:
    for j in range(len(basis) - 1, 0, -1):
        for k in range(j):
            dd.add_multiple(columns[k], -basis[j, k], columns[j])


def coordinates(vectors: DoubleDouble, basis: DoubleDouble) -> DoubleDouble:
    """vectors · basis⁻¹, for a basis that is unit lower triangular, as all of these are."""
    columns = dd.array(vectors.T)
    _substitute(columns, basis)
    return dd.array(columns.T)


def rebased(
    solutions: DoubleDouble,
    power: Integers,
    source: tuple[Floats, Integers],
    target: tuple[Floats, Integers],
) -> DoubleDouble:
    """Each series' solution on z with other centres and exponents. The fitted values stay."""
    out = np.empty_like(solutions)
    _rebase(solutions, power, *source, *target, out)
    return out


@kernel
def _rebase(
    solutions: DoubleDouble,
    power: Integers,
    centre: Floats,
    exponent: Integers,
    new_centre: Floats,
    new_exponent: Integers,
    out: DoubleDouble,
) -> None:
    width = len(power)
    move, (distance, scaled) = (
        np.zeros((width, width), np.complex128),
        np.zeros((2, width), np.complex128),
    )
    for s in range(len(solutions)):
        for j in range(width):
            # An old entry is (new + distance) · 2^(new exponent - old), and y's keeps its -1.
            scale = math.ldexp(1.0, -new_exponent[s, j]) if j else 0.0
            distance[j] = dd.difference(new_centre[s, j] * scale, centre[s, j] * scale)
            change = power[j] * (new_exponent[s, j] - exponent[s, j])
            change -= new_exponent[s, -1] - exponent[s, -1]
            scaled[j] = dd.scaled(solutions[s, j], math.ldexp(1.0, change))
        shift(power, distance, 1.0, move)
        dd.combine(scaled, move, out[s])
