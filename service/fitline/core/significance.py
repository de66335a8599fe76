"""Test statistics, p-values and confidence intervals, from estimates and their errors."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from fitline.core.compiled import Floats, kernel

ESTIMATE, ERROR, T, P_VALUE, LOWER, UPPER, _NUMERATOR, _DENOMINATOR = range(8)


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
    """A row for each figure from ESTIMATE to UPPER, and a column for each estimate of each series.

    After a series' estimates comes a column for the joint test of `tested` terms: `wald` is its T.
    """
    out = np.zeros((8, estimates.size + len(estimates)))
    critical = np.array([critical_value(each, confidence) for each in freedom])
    _fill(estimates, errors, wald, tested, np.array(freedom, float), critical, out)
    # t² is an F with one degree of freedom, so one call finds every p-value.
    tails = out[P_VALUE]
    if freedom[0] == math.inf:
        tails[:] = f_tail(out[_NUMERATOR], out[_DENOMINATOR], tails)
    else:
        special.fdtrc(out[_NUMERATOR], out[_DENOMINATOR], tails, tails)
    return out[:_NUMERATOR]


@kernel
def _fill(
    estimates: Floats,
    errors: Floats,
    wald: Floats,
    tested: Floats,
    freedoms: Floats,
    criticals: Floats,
    out: Floats,
) -> None:
    at = 0
    for s in range(len(estimates)):
        freedom, critical = freedoms[s], criticals[s]
        for j in range(estimates.shape[1]):
            estimate, error = estimates[s, j], errors[s, j]
            t = estimate / error if 0 < error < math.inf else math.nan
            out[ESTIMATE, at], out[ERROR, at], out[T, at], out[P_VALUE, at] = (
                estimate,
                error,
                t,
                t * t,
            )
            out[LOWER, at], out[UPPER, at] = (
                estimate - critical * error,
                estimate + critical * error,
            )
            out[_NUMERATOR, at], out[_DENOMINATOR, at] = 1.0, freedom
            at += 1
        out[T, at] = out[P_VALUE, at] = wald[s]
        out[_NUMERATOR, at], out[_DENOMINATOR, at] = tested[s], freedom
        at += 1
