"""The inner loops: add one block's cross-products to the lower triangle of a running total."""

import math
from typing import Any

from fitline.core import dd
from fitline.core.compiled import Floats, inner
from fitline.core.dd import DoubleDouble
from fitline.core.lanes import WIDTH, first, fma, load, swap, zeros

TILE = 3  # 9 sums and 4 operands fit the 16 vector registers of AVX2
HALF = WIDTH // 2


@inner
def _total(sums: Any) -> float:
    if WIDTH == 8:
        sums = sums + swap(sums, HALF)
    sums = sums + swap(sums, 2)
    return first(sums + swap(sums, 1))


@inner
def _keep(gram: DoubleDouble, i: int, j: int, sums: Any) -> None:
    high, error = dd.two_sum(gram[i, j].real, _total(sums))
    gram[i, j] = complex(high, gram[i, j].imag + error)


@inner
def add_fast(z: Floats, count: int, gram: DoubleDouble) -> None:
    """Multiply in float64. `gram` and `z` are padded to whole tiles."""
    for i in range(0, len(gram), TILE):
        for j in range(0, i + 1, TILE):
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = zeros()
            for r in range(0, count, WIDTH):
                b0, b1, b2 = load(z, j, r), load(z, j + 1, r), load(z, j + 2, r)
                a = load(z, i, r)
                s00, s01, s02 = fma(a, b0, s00), fma(a, b1, s01), fma(a, b2, s02)
                a = load(z, i + 1, r)
                s10, s11, s12 = fma(a, b0, s10), fma(a, b1, s11), fma(a, b2, s12)
                a = load(z, i + 2, r)
                s20, s21, s22 = fma(a, b0, s20), fma(a, b1, s21), fma(a, b2, s22)
            sums = (s00, s01, s02, s10, s11, s12, s20, s21, s22)
            for k in range(TILE * TILE):
                _keep(gram, i + k // TILE, j + k % TILE, sums[k])


@inner
def _fold(high: Any, low: Any, other_high: Any, other_low: Any) -> tuple[Any, Any]:
    high, error = dd.two_sum(high, other_high)
    return high, low + other_low + error


@inner
def add_extended(
    left: Floats, left_low: Floats, right: Floats, right_low: Floats, count: int, gram: DoubleDouble
) -> None:
    """Multiply in double-double. `left` is `right` times the weights."""
    for i in range(len(gram)):
        for j in range(i + 1):
            high = low = zeros()
            for r in range(0, count, WIDTH):
                a, b = load(left, i, r), load(right, j, r)
                product = a * b
                excess = fma(a, b, zeros() - product)
                excess = fma(a, load(right_low, j, r), fma(load(left_low, i, r), b, excess))
                high, error = dd.two_sum(high, product)
                low = low + (error + excess)
            if WIDTH == 8:
                high, low = _fold(high, low, swap(high, HALF), swap(low, HALF))
            high, low = _fold(high, low, swap(high, 2), swap(low, 2))
            high, low = _fold(high, low, swap(high, 1), swap(low, 1))
            gram[i, j] = dd.add(gram[i, j], complex(first(high), first(low)))


@inner
def sum_of_logs(weights: Floats) -> float:
    """Σ log w, with a logarithm per run of products and not per weight."""
    total, product = 0.0, 1.0
    for weight in weights:
        if 1e-100 < product < 1e100 and 1e-100 < weight < 1e100:
            product *= weight
        else:
            total += math.log(product) + math.log(weight)
            product = 1.0
    return total + math.log(product)
