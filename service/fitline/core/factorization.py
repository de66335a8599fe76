"""Factor a summary's cross-products G as LDLᵀ, in double-double.

This is Gram-Schmidt on the columns, carried out on their cross-products. Row j of L⁻¹ spells out
what is left of entry j of z after regressing it on the entries before it, and the pivot D[j] is
that remainder's sum of squares. y comes last, so its row is the least-squares solution and its
pivot is the residual sum of squares. A pivot within rounding of 0 marks a dependent term.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Halt, Integers, inner, kernel, stopped, watched
from fitline.core.dd import DoubleDouble
from fitline.core.summary import Summary

# The relative error allowed in each input. Printing a float to 15 digits costs up to 4.5 units
# of 2⁻⁵³, and the arithmetic that made a derived column a few more.
ROUNDING = 8 * 2.0**-53


class Factorization(NamedTuple):
    """Of a stack of series, or with `at` of one. Vectors are coefficients on z.

    With `width` entries in z, each field has a leading axis of series and then the shape noted.
    """

    gram: DoubleDouble  # width × width
    centre: Floats  # width
    exponent: Integers  # width
    distance: DoubleDouble  # width. A centred entry plus its distance is the column, scaled
    rounding: Floats  # width. The norm of each entry's rounding error
    inverse_factor: DoubleDouble  # width × width, unit lower triangular: L⁻¹
    pivots: DoubleDouble  # width. 0 where the entry is dependent
    solution: DoubleDouble  # width. In every solution y's entry is -1, so z · solution = fitted - y
    amplification: Floats  # how far the factoring magnifies a relative error in `gram`
    power: Integers  # this and what follows are the same for every series
    mixing: DoubleDouble  # see `bases.mix`
    intercept: bool

    def at(self, series: int | Integers) -> "Factorization":
        fields: list[Any] = [field[series] for field in self[:-3]]
        return Factorization._make([*fields, self.power, self.mixing, self.intercept])

    @property
    def kept(self) -> np.ndarray:
        """Which of the constant and the terms are fitted and independent."""
        return self.pivots[..., :-1].real > 0

    @property
    def dependent(self) -> Integers:
        return np.flatnonzero(~self.kept[1:]) + 1

    @property
    def easy(self) -> bool:
        """Whether conjugate directions will need about as many steps as there are terms."""
        return bool(self.amplification < 1e8 and self.power.max() <= 3 and not self.dependent.size)

    @property
    def units(self) -> Integers:
        """The powers of two that turn plain coefficients into the user's units."""
        return self.exponent[..., -1:] - self.power * self.exponent

    def orthonormal(self) -> DoubleDouble:
        """R = D^(-1/2)·L⁻¹ without its dependent rows, so that R·G·Rᵀ = 1 and RᵀR = G⁻¹."""
        kept = np.flatnonzero(self.kept)
        return dd.divide_rows(self.inverse_factor[kept], self.pivots[kept], root=True)

    def tolerances(self, vectors: DoubleDouble) -> Floats:
        """The norm that rounding of the input alone could give each z · vector."""
        return np.abs(vectors.real) @ self.rounding

    def excess(self, solution: DoubleDouble) -> float:
        """How far a solution's sum of squares lies above that of least squares."""
        return dd.distances(dd.array([solution]), self.solution[None], self.gram[None]).item()

    def basis(self, kind: int) -> DoubleDouble:
        return bases.build(
            kind, self.power, self.distance, self.gram, self.exponent, self.mixing, self.intercept
        )

    def to_plain(self, vectors: DoubleDouble) -> DoubleDouble:
        """Turn rows of coefficients on z into coefficients on the user's terms."""
        return bases.expand(vectors, self.basis(bases.FROM_PLAIN))


def unfilled(summary: Summary, intercept: bool, mixing: DoubleDouble) -> Factorization:
    """Room for `factor_into` to write in."""
    shape = summary.centre.shape
    return Factorization(
        summary.gram,
        summary.centre,
        summary.exponent,
        np.zeros(shape, np.complex128),
        np.zeros(shape),
        np.empty(summary.gram.shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.empty(shape, np.complex128),
        np.empty(shape[0]),
        summary.power,
        mixing,
        intercept,
    )


def factor(
    summary: Summary,
    origin: DoubleDouble,
    intercept: bool,
    mixing: DoubleDouble = dd.NOTHING,
    skip: Integers | None = None,
) -> Factorization:
    """`origin` is what was taken off each column before it became floats, and may have no rows.

    `skip` marks the entries that are known to be dependent.
    """
    system = unfilled(summary, intercept, mixing)
    skip = np.zeros(len(summary.power), np.int64) if skip is None else skip
    watched(factor_into, *system, summary.rows, origin, skip)
    return system


@inner
def total_squares(gram: DoubleDouble, distance: DoubleDouble, centred: bool) -> complex:
    """y's sum of squares about its mean, or about 0."""
    mean = dd.div(gram[0, -1], gram[0, 0])
    spread = dd.add(gram[-1, -1], -dd.mul(mean, gram[0, -1]))
    mean = dd.add(mean, distance[-1])
    return spread if centred else dd.add(spread, dd.mul(dd.mul(mean, mean), gram[0, 0]))


@inner
def _eliminate(
    gram: DoubleDouble,
    rounding: Floats,
    skip: Integers,
    rows: int,
    vectors: DoubleDouble,
    pivots: DoubleDouble,
    halt: Halt,
) -> None:
    """Orthogonalise `vectors` in place. Their cross-products are `gram`, which is overwritten."""
    for j in range(len(gram)):
        tolerance = 0.0
        for k in range(j + 1):
            tolerance += abs(vectors[j, k].real) * rounding[k]
        if skip[j] or rows == 0 or not gram[j, j].real > tolerance * tolerance or stopped(halt):
            pivots[j] = 0
            continue
        pivots[j], rows = gram[j, j], rows - 1  # there are no more independent columns than rows
        inverse = dd.div(-1 + 0j, gram[j, j])
        for i in range(j + 1, len(gram)):
            ratio = dd.mul(gram[j, i], inverse)
            dd.add_multiple(gram[i, i:], ratio, gram[j, i:])
            dd.add_multiple(vectors[i, : j + 1], ratio, vectors[j, : j + 1])


def eliminate(
    gram: DoubleDouble, rounding: Floats, skip: Integers, vectors: DoubleDouble
) -> DoubleDouble:
    """LDLᵀ of any cross-products. Returns the pivots, and leaves L⁻¹ · vectors in `vectors`."""
    return watched(_pivots, gram, rounding, skip, vectors)


@kernel
def _pivots(
    gram: DoubleDouble, rounding: Floats, skip: Integers, vectors: DoubleDouble, halt: Halt
) -> DoubleDouble:
    pivots = np.zeros(len(gram), np.complex128)
    _eliminate(gram, rounding, skip, len(gram), vectors, pivots, halt)
    return pivots


@kernel
def factor_into(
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
    rows: Integers,
    origin: DoubleDouble,
    skip: Integers,
    halt: Halt,
) -> None:
    width = len(power)
    working, scratch = np.zeros((2, width, width), np.complex128)
    norms = np.zeros(width)
    skip[0] = not intercept
    for s in range(len(gram)):
        inverse = inverse_factor[s]
        for j in range(width):
            norms[j] = math.sqrt(abs(gram[s, j, j].real))
        for j in range(1, width):
            scale = math.ldexp(1.0, -exponent[s, j])
            middle = centre[s, j] * scale
            shift = dd.scaled(origin[s, j], scale) if len(origin) else 0j
            distance[s, j] = dd.add(complex(middle), shift)
            # Rounding x by ε·x moves uᵏ by k·uᵏ⁻¹·ε·x, where u is x centred.
            uncentred = math.hypot(middle * norms[bases.below(power, j)], norms[j])
            rounding[s, j] = ROUNDING * power[j] * uncentred
        bases.working(power, distance[s], intercept, inverse)
        dd.change_basis(inverse, gram[s], scratch, working)
        _eliminate(working, rounding[s], skip, rows[s], inverse, pivots[s], halt)
        if intercept and total_squares(gram[s], distance[s], True).real <= rounding[s, -1] ** 2:
            for k in range(1, width - 1):  # y is constant: its rounding is nothing to fit
                inverse[-1, k] = 0
            inverse[-1, 0], pivots[s, -1] = -dd.div(gram[s, 0, -1], gram[s, 0, 0]), 0
        # An error of ε·norm[k]·norm[l] in each G[k, l] moves pivot j by up to ε·size².
        amplification[s] = 1.0
        for j in range(width):
            solution[s, j] = -inverse[-1, j]
            if pivots[s, j].real > 0:
                size = 0.0
                for k in range(j + 1):
                    size += abs(inverse[j, k].real) * norms[k]
                amplification[s] = max(amplification[s], size * size / pivots[s, j].real)
