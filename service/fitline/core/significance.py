"""Test statistics, p-values and confidence intervals, from estimates and their errors."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from fitline.core.compiled import Floats, kernel

ESTIMATE, ERROR, T, P_VALUE, LOWER, UPPER = range(6)


@lru_cache(maxsize=4096)
def critical_value(freedom: float, confidence: float) -> float:
    """Of Student's t, which with infinite freedom is the normal."""
    return -float(special.stdtrit(freedom, (1 - confidence) / 2)) if freedom > 0 else math.nan


def f_tail(tested: Floats | float, freedom: Floats | float, f: Floats) -> Floats:
    """The chance of a larger F. With infinite freedom, tested · F is χ²."""
    chance = special.fdtrc(tested, freedom, f)
    return np.where(np.isinf(freedom), special.chdtrc(tested, tested * f), chance)


def table(
    estimates: Floats,
    errors: Floats,
    wald: Floats,
    tested: Floats,
    freedom: list[float],
    confidence: float,
) -> Floats:
    """For each series, a row per estimate with the columns from ESTIMATE to UPPER.

    One more row follows for the joint test of `tested` terms: `wald` is its T.
    """
    series, count = estimates.shape
    out, numerators = np.zeros((series, count + 1, 6)), np.empty((series, count + 1))
    reference = np.array([(each, critical_value(each, confidence)) for each in freedom])
    _fill(estimates, errors, wald, tested, reference, out, numerators)
    # t² is an F with one degree of freedom, so one call finds every p-value.
    tails = out[:, :, P_VALUE]
    if freedom[0] == math.inf:
        tails[:] = f_tail(numerators, reference[:, :1], tails)
    else:
        special.fdtrc(numerators, reference[:, :1], tails, tails)
    return out


@kernel
def _fill(
    estimates: Floats,
    errors: Floats,
    wald: Floats,
    tested: Floats,
    reference: Floats,
    out: Floats,
    numerators: Floats,
) -> None:
    for s in range(len(out)):
        for j in range(estimates.shape[1]):
            estimate, error, row = estimates[s, j], errors[s, j], out[s, j]
            row[ESTIMATE], row[ERROR], numerators[s, j] = estimate, error, 1.0
            row[T] = estimate / error if 0 < error < math.inf else math.nan
            row[P_VALUE] = row[T] ** 2
            row[LOWER] = estimate - reference[s, 1] * error
            row[UPPER] = estimate + reference[s, 1] * error
        out[s, -1, T] = out[s, -1, P_VALUE] = wald[s]
        numerators[s, -1] = tested[s]
