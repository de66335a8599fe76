"""How nearly dependent the user's terms are, and whether float64 sums were enough for them."""

import math

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import Estimates
from fitline.core.factorization import Factorization

# What a float64 cross-product is off by, relative to its columns' norms. A lane adds only 32 or 64
# products before double-double takes over, so this does not grow with the rows.
PRODUCT_ERROR = 4 * 2.0**-53
ALLOWED_ERROR = 5e-11  # half a unit in the tenth digit
MOST_AMPLIFICATION = 1e18  # double-double sums are good to about 1e-30, so 12 digits stay


@kernel
def _correlate(
    gram: DoubleDouble,
    distance: DoubleDouble,
    exponent: Integers,
    power: Integers,
    mixing: DoubleDouble,
    out: Floats,
    norms: Floats,
) -> None:
    width = len(power)
    basis, scratch, products = np.zeros((3, width, width), np.complex128)
    for s in range(len(gram)):
        bases.shift(power, distance[s], 1.0, basis)
        bases.mix(mixing, exponent[s], False, basis)
        bases.centre_rows(gram[s], basis)
        dd.change_basis(basis, gram[s], scratch, products)
        for i in range(width - 2):
            norms[s, i] = math.sqrt(products[i + 1, i + 1].real)
            for j in range(i + 1):
                value = products[i + 1, j + 1].real / norms[s, i] / norms[s, j]
                out[s, i, j] = value if math.isfinite(value) else 0.0


def _correlations(system: Factorization) -> tuple[Floats, Floats]:
    """By series: the lower triangle of the terms' correlations, and their centred norms."""
    series, terms = len(system.gram), len(system.power) - 2
    out, norms = np.zeros((series, terms, terms)), np.zeros((series, terms))
    _correlate(
        system.gram, system.distance, system.exponent, system.power, system.mixing, out, norms
    )
    return out, norms


def inverse_root(stack: Factorization, series: int) -> Floats:
    """Rows R with RᵀR the inverse correlation matrix. The system must have an intercept."""
    system, (_, norms) = stack.at(series), _correlations(stack.at(np.array([series])))
    return system.to_plain(system.orthonormal()).real[:, 1:-1] * norms


def condition_numbers(system: Factorization) -> list[float]:
    """Of the centred, unit-length terms of each series. The system must have an intercept."""
    width = len(system.power)
    independent = [min(pivots[:-1]) > 0 for pivots in system.pivots.real.tolist()]
    if width <= 3 or not any(independent):
        return [1.0 if each else math.nan for each in independent]
    spectra = np.linalg.eigvalsh(_correlations(system)[0])
    numbers = []
    for s, (smallest, largest) in enumerate(spectra[:, :: width - 3].tolist()):
        # An eigenvalue is off by 1e-16 of the largest, so one below 1e-5 of it has lost its
        # eleventh digit. But it is the reciprocal of the inverse's largest.
        if independent[s] and smallest < 1e-5 * largest:
            root = inverse_root(system, s)
            inverse = root.T @ root
            smallest = 1 / np.linalg.eigvalsh(inverse)[-1] if np.isfinite(inverse).all() else np.nan
        numbers.append(math.sqrt(largest / smallest) if independent[s] else math.nan)
    return numbers


def float64_sufficed(system: Factorization, estimates: Estimates, magnified: float) -> bool:
    """Whether rounded cross-products leave 10 digits in every coefficient (or its error).

    `magnified` is the condition number of the columns that were summed. The largest eigenvalue of
    a correlation matrix is at least 1, so it bounds the inverse. docs/numerics.md has the rest.
    """
    statistics, fitted = estimates.statistics[0], slice(1 - system.intercept, None)
    if statistics["conditions"] or not magnified > 0:
        return False
    size = math.sqrt(np.square(system.solution.real) @ system.gram.diagonal().real)
    residual = math.sqrt(system.pivots[-1].real)
    t = estimates.coefficients[0, fitted] / estimates.errors[0, fitted]
    least_t, sigma = max(1.0, float(np.abs(t).min())), statistics["sigma"]
    worst = max(magnified**2, (size / residual) ** 2, magnified * size / sigma / least_t)
    return bool(PRODUCT_ERROR * worst < ALLOWED_ERROR)
