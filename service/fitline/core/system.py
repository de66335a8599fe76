"""Factor a summary: Gram-Schmidt on the columns, carried out on their cross-products.

The result gives least squares, rank, dependencies and classical errors at once.
"""

import math
from typing import NamedTuple

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers, inner, kernel
from fitline.core.dd import Wide
from fitline.core.summary import Summary

ROUNDING = 8 * 2.0**-53  # a residual this small, relative to the inputs behind it, is nothing


class System(NamedTuple):
    """A factored stack, or with `at` one series of it. Vectors are coefficients on z."""

    gram: Wide
    centre: Floats
    exponent: Integers
    distance: Wide  # u + distance is the column itself, scaled
    noise: Floats  # each column's rounding, as a norm
    residuals: Wide  # row j: what is left of entry j after regressing on those before it
    squares: Wide  # each residual's sum of squares; 0 where the entry is dependent
    doubt: Floats  # how far the factoring magnifies an error in the cross-products
    power: Integers
    intercept: bool

    def at(self, series: int) -> "System":
        return System(*(field[series] for field in self[:8]), self.power, self.intercept)  # type: ignore[call-arg]

    @property
    def kept(self) -> np.ndarray:
        """Which of the constant and the terms are fitted and independent."""
        return self.squares[..., :-1].real > 0

    @property
    def dependent(self) -> Integers:
        return np.flatnonzero(~self.kept[1:]) + 1

    @property
    def easy(self) -> bool:
        """Whether conjugate directions will need about as many steps as there are terms."""
        return bool(self.doubt < 1e8 and self.power.max() <= 3 and not self.dependent.size)

    @property
    def solution(self) -> Wide:
        """Least squares. As in every solution, y's entry is -1, so z · solution is fitted - y."""
        return -self.residuals[..., -1, :]

    @property
    def units(self) -> Integers:
        """The powers of two that turn plain coefficients into the user's units."""
        return self.exponent[..., -1:] - self.power * self.exponent

    def orthonormal(self) -> Wide:
        """Rows R with R·gram·Rᵀ = 1. Then RᵀR is the inverse of the cross-products."""
        kept = np.flatnonzero(self.kept)
        return dd.divide_rows(self.residuals[kept], self.squares[kept], root=True)

    def tolerances(self, vectors: Wide) -> Floats:
        """The norm that rounding of the input alone could give each z · vector."""
        return np.abs(vectors.real) @ self.noise

    def excess(self, solution: Wide) -> float:
        """How far a solution's sum of squares lies above that of least squares."""
        gap = dd.total([solution, -self.solution])[None]
        return max(float(dd.sandwich(gap, self.gram)[0, 0].real), 0.0)

    def basis(self, kind: int) -> Wide:
        return bases.build(kind, self.power, self.distance, self.gram, self.intercept)

    def to_plain(self, vectors: Wide) -> Wide:
        """Turn rows of coefficients on z into coefficients on the user's terms."""
        return bases.expand(vectors, self.basis(bases.FROM_PLAIN))


def factor(summary: Summary, origin: Wide, intercept: bool, skip: Integers | None = None) -> System:
    """`origin` is what was taken off each column before it became floats; `skip` marks entries
    that are known to be dependent."""
    shape = summary.centre.shape
    system = System(
        summary.gram,
        summary.centre,
        summary.exponent,
        np.zeros(shape, np.complex128),
        np.zeros(shape),
        np.empty(summary.gram.shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.empty(shape[0]),
        summary.power,
        intercept,
    )
    _factor(*system, summary.rows, origin, np.zeros(shape[1], np.int64) if skip is None else skip)
    return system


@inner
def total_squares(gram: Wide, distance: Wide, centred: bool) -> complex:
    """y's sum of squares about its mean, or about 0."""
    mean = dd.div(gram[0, -1], gram[0, 0])
    spread = dd.add(gram[-1, -1], -dd.mul(mean, gram[0, -1]))
    mean = dd.add(mean, distance[-1])
    return spread if centred else dd.add(spread, dd.mul(dd.mul(mean, mean), gram[0, 0]))


@inner
def _eliminate(
    gram: Wide, noise: Floats, skip: Integers, rows: int, residuals: Wide, squares: Wide
) -> None:
    """Orthogonalise `residuals`, whose cross-products are `gram`. It overwrites `gram`."""
    for j in range(len(gram)):
        tolerance = 0.0
        for k in range(j + 1):
            tolerance += abs(residuals[j, k].real) * noise[k]
        if skip[j] or rows == 0 or not gram[j, j].real > tolerance * tolerance:
            squares[j] = 0
            continue
        squares[j], rows = gram[j, j], rows - 1  # there are no more independent columns than rows
        inverse = dd.div(-1 + 0j, gram[j, j])
        for i in range(j + 1, len(gram)):
            ratio = dd.mul(gram[j, i], inverse)
            dd.add_multiple(gram[i, i:], ratio, gram[j, i:])
            dd.add_multiple(residuals[i, : j + 1], ratio, residuals[j, : j + 1])


@kernel
def eliminate(gram: Wide, noise: Floats, skip: Integers, residuals: Wide) -> Wide:
    squares = np.zeros(len(gram), np.complex128)
    _eliminate(gram, noise, skip, len(gram), residuals, squares)
    return squares


@kernel
def _factor(
    gram: Wide,
    centre: Floats,
    exponent: Integers,
    distance: Wide,
    noise: Floats,
    residuals: Wide,
    squares: Wide,
    doubt: Floats,
    power: Integers,
    intercept: bool,
    rows: Integers,
    origin: Wide,
    skip: Integers,
) -> None:
    width = len(power)
    working, scratch = np.zeros((2, width, width), np.complex128)
    norms = np.zeros(width)
    skip[0] = not intercept
    for s in range(len(gram)):
        for j in range(width):
            norms[j] = math.sqrt(abs(gram[s, j, j].real))
        for j in range(1, width):
            scale = math.ldexp(1.0, -exponent[s, j])
            middle = centre[s, j] * scale
            distance[s, j] = dd.add(complex(middle), dd.scaled(origin[s, j], scale))
            # Rounding x moves u^k by k·u^(k-1)·x·ε.
            uncentred = math.hypot(middle * norms[bases.below(power, j)], norms[j])
            noise[s, j] = ROUNDING * power[j] * uncentred
        bases.working(power, distance[s], intercept, residuals[s])
        dd.change_basis(residuals[s], gram[s], scratch, working)
        _eliminate(working, noise[s], skip, rows[s], residuals[s], squares[s])
        if intercept and total_squares(gram[s], distance[s], True).real <= noise[s, -1] ** 2:
            for k in range(1, width - 1):  # y is constant: its rounding is nothing to fit
                residuals[s, -1, k] = 0
            residuals[s, -1, 0], squares[s, -1] = -dd.div(gram[s, 0, -1], gram[s, 0, 0]), 0
        doubt[s] = 1.0
        for j in range(width):
            if squares[s, j].real > 0:
                size = 0.0
                for k in range(j + 1):
                    size += abs(residuals[s, j, k].real) * norms[k]
                doubt[s] = max(doubt[s], size * size / squares[s, j].real)
