"""Sum, factor and estimate in one compiled call, for series so short that calls are the cost.

It runs the very kernels that a large fit calls one at a time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.core import estimates, factorization, summary
from fitline.core.compiled import Floats, Halt, Integers, kernel, watched
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import Estimates, estimate_into
from fitline.core.factorization import Factorization, factor_into
from fitline.core.rows import Rows
from fitline.core.summary import Summary, summarise_into


def fit_short(
    rows: Rows, power: Integers, origin: DoubleDouble, intercept: bool, mixing: DoubleDouble
) -> tuple[Summary, Factorization, Estimates] | None:
    """Of each series of a stack. None if some value is NaN or infinite."""
    summed = summary.empty(len(rows.offsets) - 1, power)
    system, out = (
        factorization.unfilled(summed, intercept, mixing),
        estimates.unfilled(*summed.centre.shape),
    )
    totals = summed.rows, summed.log_weight, summed.reach
    finite = watched(_fit, rows.places, rows.offsets, origin, *totals, *system, *out)
    return (summed, system, out) if finite else None


@kernel
def _fit(
    places: Integers,
    offsets: Integers,
    origin: DoubleDouble,
    count: Integers,
    log_weight: Floats,
    reach: Floats,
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
    coefficients: Floats,
    errors: Floats,
    statistics: NDArray[Any],
    directions: DoubleDouble,
    scales: Floats,
    halt: Halt,
) -> bool:
    fast = len(gram) < 0  # a literal False would have numba compile the callee a second time
    summarise_into(
        places, offsets, fast, count, log_weight, gram, centre, reach, exponent, power, halt
    )
    for s in range(len(gram)):
        for j in range(len(power)):
            if not np.isfinite(gram[s, j, j].real):
                return False
    system = (
        *(gram, centre, exponent, distance, rounding),
        *(inverse_factor, pivots, solution, amplification, power, mixing, intercept),
    )
    factor_into(*system, count, origin, np.zeros(len(power), np.int64), halt)
    excess = np.zeros(len(gram))
    estimate_into(
        *system, count, log_weight, excess, coefficients, errors, statistics, directions, scales
    )
    return True
