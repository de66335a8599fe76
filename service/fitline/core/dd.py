"""Double-double arithmetic: a number is the sum of two floats, good for about 32 digits.

The pair is stored as a complex128 (high part real, low part imaginary), so one array holds both,
`.real` rounds to float64, and a float is already a double-double. Negation is the usual `-`;
every other operation must go through this module.

Sums use Knuth's two-sum, and products Dekker's two-product by way of a fused multiply-add. Both
give an operation's rounding error exactly.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.core.compiled import Floats, Halt, Integers, inner, kernel, stopped, watched
from fitline.core.lanes import fma

DoubleDouble = NDArray[np.complex128]
NOTHING: DoubleDouble = np.zeros((0, 0), np.complex128)  # for a matrix that does not apply


@inner
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's two-sum: a + b and its exact rounding error, on floats or on lanes."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@inner
def pair(high: float, low: float) -> complex:
    """Dekker's fast two-sum, which needs |high| ≥ |low|."""
    rounded = high + low
    return complex(rounded, low - (rounded - high))


@inner
def difference(a: float, b: float) -> complex:
    high, low = two_sum(a, -b)
    return complex(high, low)


@inner
def add(a: complex, b: complex) -> complex:
    high, error = two_sum(a.real, b.real)
    high, low = two_sum(high, error + (a.imag + b.imag))
    return complex(high, low)


@inner
def mul(a: complex, b: complex) -> complex:
    high = a.real * b.real
    return pair(high, fma(a.real, b.imag, fma(a.imag, b.real, fma(a.real, b.real, -high))))


@inner
def div(a: complex, b: complex) -> complex:
    rough = a.real / b.real
    return pair(rough, add(a, -mul(b, complex(rough))).real / b.real)


@inner
def inverse_root(a: complex) -> complex:
    """1/√a, by one Newton step from the float64 value."""
    rough = complex(1 / math.sqrt(a.real))
    error = add(1 + 0j, -mul(mul(a, rough), rough)).real
    return pair(rough.real, rough.real * error / 2)


@inner
def scaled(a: complex, power_of_two: float) -> complex:
    return complex(a.real * power_of_two, a.imag * power_of_two)


@inner
def dot(a: DoubleDouble, b: DoubleDouble) -> complex:
    high = low = 0.0
    for k in range(len(a)):
        product = mul(a[k], b[k])
        high, error = two_sum(high, product.real)
        low += error + product.imag
    return difference(high, -low)


@inner
def add_multiple(target: DoubleDouble, factor: complex, vector: DoubleDouble) -> None:
    """target += factor · vector. Most matrices here are sparse, so a zero factor is free."""
    if factor.real != 0:
        for k in range(len(target)):
            target[k] = add(target[k], mul(factor, vector[k]))


@inner
def combine(factors: DoubleDouble, rows: DoubleDouble, out: DoubleDouble) -> None:
    """out = factors · rows"""
    for k in range(len(out)):
        out[k] = 0
    for k in range(len(factors)):
        add_multiple(out, factors[k], rows[k])


@inner
def multiply(left: DoubleDouble, right: DoubleDouble, out: DoubleDouble) -> None:
    for i in range(len(left)):
        combine(left[i], right, out[i])


@inner
def transpose(square: DoubleDouble) -> None:
    for i in range(len(square)):
        for j in range(i):
            square[i, j], square[j, i] = square[j, i], square[i, j]


@inner
def change_basis(
    basis: DoubleDouble, gram: DoubleDouble, scratch: DoubleDouble, out: DoubleDouble
) -> None:
    """out = basis · gram · basisᵀ"""
    multiply(basis, gram, scratch)
    transpose(scratch)
    multiply(basis, scratch, out)


@kernel
def _add_product(left: DoubleDouble, right: DoubleDouble, out: DoubleDouble, halt: Halt) -> None:
    for i in range(len(left)):
        if stopped(halt):
            return
        for k in range(len(right)):
            add_multiple(out[i], left[i, k], right[k])


@kernel
def _divide_rows(matrix: DoubleDouble, divisors: DoubleDouble, root: bool) -> None:
    for i in range(len(matrix)):
        factor = inverse_root(divisors[i]) if root else div(1 + 0j, divisors[i])
        for k in range(matrix.shape[1]):
            matrix[i, k] = mul(matrix[i, k], factor)


def array(values: Any) -> DoubleDouble:
    """A fresh contiguous double-double copy."""
    return np.array(values, np.complex128, order="C")


def matmul(left: Any, right: Any, plus: Any = None) -> DoubleDouble:
    """left · right + plus. It is quickest with the sparser matrix on the left."""
    out = np.zeros((len(left), right.shape[1]), np.complex128) if plus is None else array(plus)
    watched(_add_product, array(left), array(right), out)
    return out


def congruence(basis: DoubleDouble, gram: DoubleDouble) -> DoubleDouble:
    """basis · gram · basisᵀ: the cross-products of the entries that the basis spells out."""
    return matmul(basis, matmul(basis, gram).T)


def total(parts: Sequence[DoubleDouble]) -> DoubleDouble:
    """The sum of arrays of one shape."""
    stacked = np.reshape(parts, (len(parts), -1))
    return matmul(np.ones((1, len(parts))), stacked).reshape(parts[0].shape)


def divide_rows(matrix: Any, divisors: Any, root: bool = False) -> DoubleDouble:
    """Each row over its divisor, or over the divisor's square root."""
    out = array(matrix)
    _divide_rows(out, array(divisors), root)
    return out


@kernel
def quotients(
    numbers: Integers, columns: Integers, divisors: DoubleDouble, out: DoubleDouble
) -> None:
    """out[s, j] = numbers[s, columns[j - 1]] / divisors[j], for j from 1."""
    for s in range(len(numbers)):
        for j in range(1, len(divisors)):
            number = numbers[s, columns[j - 1]]
            exact = difference(float(number - (number & 1023)), -float(number & 1023))
            out[s, j] = div(exact, divisors[j])


@kernel
def distances(one: DoubleDouble, other: DoubleDouble, grams: DoubleDouble) -> Floats:
    """For each series, gᵀ·gram·g, where g is the gap between two vectors."""
    out, (gap, image) = np.zeros(len(one)), np.zeros((2, one.shape[1]), np.complex128)
    for s in range(len(one)):
        for j in range(len(gap)):
            gap[j] = add(one[s, j], -other[s, j])
        combine(gap, grams[s], image)
        out[s] = max(dot(gap, image).real, 0.0)
    return out
