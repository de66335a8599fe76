"""How nearly dependent the user's terms are, and whether float64 sums were enough for them."""

import math

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.dd import Wide
from fitline.core.inference import CONDITION, ERROR, ESTIMATE, FLAGS, FREEDOM, Estimates
from fitline.core.system import System

# What a float64 cross-product is off by, relative to its columns' norms. A lane adds only 32 or 64
# products before double-double takes over, so this does not grow with the rows.
PRODUCT_ERROR = 4 * 2.0**-53
ALLOWED_ERROR = 5e-11
MOST_DOUBT = 1e18  # double-double sums keep 12 digits up to here


@kernel
def _correlations(gram: Wide, distance: Wide, power: Integers) -> tuple[Floats, Floats]:
    width = len(power)
    basis, scratch, products = np.zeros((3, width, width), np.complex128)
    out, norms = np.zeros((len(gram), width - 2, width - 2)), np.zeros((len(gram), width - 2))
    for s in range(len(gram)):
        bases.centred(power, distance[s], gram[s], basis)
        dd.change_basis(basis, gram[s], scratch, products)
        for i in range(width - 2):
            norms[s, i] = math.sqrt(products[i + 1, i + 1].real)
            for j in range(i + 1):
                value = products[i + 1, j + 1].real / norms[s, i] / norms[s, j]
                out[s, i, j] = value if math.isfinite(value) else 0.0
    return out, norms


def inverse_root(system: System) -> Floats:
    """Rows R with RᵀR the inverse correlation matrix. The system must have an intercept."""
    _, norms = _correlations(system.gram[None], system.distance[None], system.power)
    return system.to_plain(system.orthonormal()).real[:, 1:-1] * norms


def condition_numbers(system: System) -> Floats:
    """Of the centred, unit-length terms of each series. The system must have an intercept."""
    independent = system.kept.all(axis=1)
    numbers = np.where(independent, 1.0, np.nan)
    if len(system.power) <= 3 or not independent.any():
        return numbers
    spectra = np.linalg.eigvalsh(_correlations(system.gram, system.distance, system.power)[0])
    smallest, largest = spectra[:, 0], spectra[:, -1]
    # Rounding hides a small eigenvalue, but it is the inverse's largest.
    for s in np.flatnonzero(independent & (smallest < 1e-5 * largest)).tolist():
        with np.errstate(all="ignore"):
            root = inverse_root(system.at(s))
            inverse = root.T @ root
        smallest[s] = 1 / np.linalg.eigvalsh(inverse)[-1] if np.isfinite(inverse).all() else np.nan
    return np.sqrt(largest / (smallest * numbers))


def float64_sufficed(system: System, estimates: Estimates) -> bool:
    """Whether rounded cross-products leave 10 digits in every coefficient (or its error)."""
    (table,), (figures,) = estimates
    if figures[FLAGS] or not figures[CONDITION] > 0:
        return False
    # The largest eigenvalue of a correlation matrix is at least 1, so this bounds the inverse.
    magnified = float(figures[CONDITION])
    size = math.sqrt(np.square(system.solution.real) @ system.gram.diagonal().real)
    residual = math.sqrt(system.squares[-1].real)
    fitted = table[0 if system.intercept else 1 :]
    least_t = max(1.0, float(np.abs(fitted[:, ESTIMATE] / fitted[:, ERROR]).min()))
    sigma = residual / math.sqrt(figures[FREEDOM])
    worst = max(magnified**2, (size / residual) ** 2, magnified * size / sigma / least_t)
    return PRODUCT_ERROR * worst < ALLOWED_ERROR
