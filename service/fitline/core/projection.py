"""Read rows again, multiplying each z by a matrix: for predictions, residuals and leverage."""

import math

import numpy as np

from fitline.core import dd, products
from fitline.core.compiled import Floats, Integers, inner, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.lanes import fma
from fitline.core.products import TILE
from fitline.core.rows import BLOCK, Rows, blocks, fill_extended, fill_fast, gather, padded
from fitline.execution import parallel


def piece_size(width: int) -> int:
    """How many rows to project at a time, so that the result stays in cache."""
    return max(BLOCK, 2**18 // width // BLOCK * BLOCK)


def project(
    rows: Rows,
    power: Integers,
    centre: Floats,
    exponent: Integers,
    matrix: DoubleDouble,
    fast: bool = False,
) -> tuple[Floats, Floats]:
    """matrix[s] · z for each row of each series s, a row of the result per row of the matrix.

    Returns the high and the low parts. With `fast` the work is in float64 and has no low parts.
    """
    high = np.empty((matrix.shape[1], rows.length))
    low = np.empty((0, 0) if fast else high.shape)
    _project(rows.places, rows.offsets, power, centre, exponent, matrix, fast, high, low)
    return high, low


def residuals_of(rows: Rows, system: Factorization, solutions: DoubleDouble, fast: bool) -> Floats:
    """y less its fitted value on z's scale, for each row of each series."""
    frame, matrix = (system.power, system.centre, system.exponent), -solutions[:, None]
    size = 8 * piece_size(len(system.power))
    pieces = [rows] if len(solutions) > 1 or rows.length <= size else rows.pieces(size)
    if len(pieces) == 1:
        return project(rows, *frame, matrix, fast)[0][0]
    return np.concatenate(
        parallel.spread(lambda piece: project(piece, *frame, matrix, fast)[0][0], pieces)
    )


def weights_of(rows: Rows, exponent: int) -> Floats:
    """The rows' weights over 2^exponent: ones, where there are none."""
    weights = np.empty(rows.length)
    _column(rows.places[0], rows.offsets[0], weights)
    return np.ldexp(weights, -exponent) if exponent else weights


@kernel
def _column(place: Integers, start: int, out: Floats) -> None:
    gather(place, start, 1, out)


@inner
def combine_fast(factors: DoubleDouble, scales: Floats, z: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    last = len(factors) - 1
    for k in range(0, len(factors), 4):  # four at a time, or storing would be all the work
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a = factors[k].real * scales[k]
        b = factors[k1].real * scales[k1] if k1 > k else 0.0
        c = factors[k2].real * scales[k2] if k2 > k1 else 0.0
        d = factors[k3].real * scales[k3] if k3 > k2 else 0.0
        if a != 0 or b != 0 or c != 0 or d != 0:
            za, zb, zc, zd = z[k], z[k1], z[k2], z[k3]
            for i in range(len(out)):
                out[i] = fma(a, za[i], fma(b, zb[i], fma(c, zc[i], fma(d, zd[i], out[i]))))


@inner
def combine_extended(
    factors: DoubleDouble, z: Floats, z_low: Floats, high: Floats, low: Floats
) -> None:
    for i in range(len(high)):
        high[i], low[i] = 0.0, 0.0
    for k in range(len(factors)):
        factor, term, term_low = factors[k], z[k], z_low[k]
        if factor.real != 0:
            for i in range(len(high)):
                product = dd.mul(factor, complex(term[i], term_low[i]))
                high[i], error = dd.two_sum(high[i], product.real)
                low[i] += error + product.imag
    for i in range(len(high)):
        high[i], low[i] = dd.two_sum(high[i], low[i])


@kernel
def _project(
    places: Integers,
    offsets: Integers,
    power: Integers,
    centre: Floats,
    exponent: Integers,
    matrix: DoubleDouble,
    fast: bool,
    high: Floats,
    low: Floats,
) -> None:
    scratch = blocks(2, len(power))
    z, z_low = scratch[0], scratch[1]
    scales = np.ones(len(power))
    for s in range(len(offsets) - 1):
        for j in range(1, len(power)):
            scales[j] = math.ldexp(1.0, -exponent[s, j])
        for at in range(offsets[s], offsets[s + 1], BLOCK):
            count = min(BLOCK, offsets[s + 1] - at)
            a, b = at - offsets[0], at - offsets[0] + count
            if fast:
                fill_fast(places, centre[s], at, count, not fast, z)
                for k in range(len(high)):
                    combine_fast(matrix[s, k], scales, z, high[k, a:b])
            else:
                fill_extended(places, power, centre[s], exponent[s], at, count, z, z_low)
                for k in range(len(high)):
                    combine_extended(matrix[s, k], z, z_low, high[k, a:b], low[k, a:b])


def cross_products(vectors: Floats, factors: Floats, fast: bool) -> DoubleDouble:
    """Σ f²·v·vᵀ over the columns v of a projection."""
    count = len(vectors)
    size = -(-count // TILE) * TILE
    gram = np.zeros((size, size), np.complex128)
    _cross_products(np.ascontiguousarray(vectors), factors, fast, gram)
    return np.tril(gram[:count, :count]) + np.tril(gram[:count, :count], -1).T


@kernel
def _cross_products(vectors: Floats, factors: Floats, fast: bool, gram: DoubleDouble) -> None:
    scratch = blocks(2, len(gram))
    scratch.fill(0)
    z, nothing = scratch[0], scratch[1]
    for at in range(0, len(factors), BLOCK):
        scale = factors[at : at + BLOCK]
        for j in range(len(vectors)):
            vector = vectors[j, at : at + BLOCK]
            for i in range(len(scale)):
                z[j, i] = vector[i] * scale[i]
            for i in range(len(scale), padded(len(scale))):
                z[j, i] = 0.0
        if fast:
            products.add_fast(z, len(scale), gram)
        else:
            products.add_extended(z, nothing, z, nothing, len(scale), gram)
    for i in range(len(gram)):
        for j in range(i + 1):
            gram[i, j] = dd.difference(gram[i, j].real, -gram[i, j].imag)
