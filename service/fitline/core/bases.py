"""Changes of basis between centred powers and plain ones. Row j of a basis spells out entry j."""

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Integers, inner, kernel
from fitline.core.dd import Wide


@inner
def below(power: Integers, j: int) -> int:
    """The entry with the next lower power of the same column: the constant, for a first power."""
    return j - 1 if power[j] > 1 else 0


@inner
def identity(out: Wide) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = 1.0 if i == j else 0.0


@inner
def shift(power: Integers, distance: Wide, sign: float, out: Wide) -> None:
    """Spell (u + sign·distance)^k in powers of u, by Pascal's rule."""
    identity(out)
    for j in range(1, len(power)):
        step, previous, base = dd.scaled(distance[j], sign), below(power, j), j - power[j] + 1
        out[j, 0] = dd.mul(step, out[previous, 0])
        for k in range(base, j):
            out[j, k] = dd.add(dd.mul(step, out[previous, k]), out[previous, below(power, k)])


@inner
def working(power: Integers, distance: Wide, intercept: bool, out: Wide) -> None:
    """The best-conditioned basis of the model: u^k, or without an intercept x·u^(k-1)."""
    identity(out)
    if not intercept:
        for j in range(1, len(power)):
            out[j, below(power, j)] = distance[j]


@inner
def centred(power: Integers, distance: Wide, gram: Wide, out: Wide) -> None:
    """The user's terms, x^k, each less its mean."""
    shift(power, distance, 1.0, out)
    for j in range(1, len(power)):
        out[j, 0] = -dd.div(dd.dot(out[j, 1:], gram[0, 1:]), gram[0, 0])


WORKING, PLAIN, CENTRED, FROM_PLAIN = range(4)


@kernel
def build(kind: int, power: Integers, distance: Wide, gram: Wide, intercept: bool) -> Wide:
    out = np.empty((len(power), len(power)), np.complex128)
    if kind == WORKING:
        working(power, distance, intercept, out)
    elif kind == CENTRED:
        centred(power, distance, gram, out)
    else:
        shift(power, distance, 1.0 if kind == PLAIN else -1.0, out)
    return out


def expand(coordinates: Wide, basis: Wide) -> Wide:
    """coordinates · basis, arranged for a sparse basis."""
    return dd.wide(dd.matmul(basis.T, coordinates.T).T)


@kernel
def _substitute(columns: Wide, basis: Wide) -> None:
    for j in range(len(basis) - 1, 0, -1):
        for k in range(j):
            dd.add_multiple(columns[k], -basis[j, k], columns[j])


def coordinates(vectors: Wide, basis: Wide) -> Wide:
    """vectors · basis⁻¹, for a basis that is unit lower triangular, as all of these are."""
    columns = dd.wide(vectors.T)
    _substitute(columns, basis)
    return dd.wide(columns.T)
