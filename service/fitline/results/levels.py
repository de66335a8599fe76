"""Put back the levels of a large category, which the fit absorbed to save time.

A level's line passes through its own means, so its coefficient is the gap between its mean y and
the reference's, less the fitted gap. Those means are independent of the other coefficients.
"""

from typing import NamedTuple

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Floats
from fitline.estimators.estimator import Solution
from fitline.inference.covariance import Covariance


class Listing(NamedTuple):
    """The terms as an answer lists them."""

    names: list[str]
    factors: list[str]  # the names as an equation has them
    intercept: bool
    coefficients: Floats
    errors: Floats


def with_levels(solution: Solution, covariance: Covariance, errors: Floats) -> Listing:
    found = solution.regression
    effects, reported, terms = found.effects, found.design.reported, found.design.terms
    assert effects is not None
    assert reported is not None
    system = found.system.at(0)
    # Row 0 is how far the reference's means lie from terms of 0, which gives the intercept.
    gaps = dd.array(effects.values - effects.values[0])
    gaps[0] = dd.total(
        [dd.array(effects.values[0]), dd.array(effects.centre), found.design.shifts()[0]]
    )
    gaps = gaps * np.ldexp(1.0, -system.exponent)
    gaps[:, 0] = 0
    values = -dd.matmul(gaps, solution.vector.T).real[:, 0]
    spreads = gaps.real @ (covariance.directions[0].real.T * covariance.scales[0])
    shares = 1 / effects.weights + np.r_[0, np.full(len(gaps) - 1, 1 / effects.weights[0])]
    own = np.hypot(
        np.ldexp(np.linalg.norm(spreads, axis=1), system.exponent[-1]),
        covariance.residual_std[0] * np.sqrt(shares),
    )

    def placed(others: Floats, levels: Floats) -> Floats:
        return np.insert(np.r_[levels[0], others[0, 1:]], 1 + reported.place, levels[1:])[None]

    added, at = [f"{reported.name}={level}" for level in reported.levels[1:]], reported.place
    names = [*terms.names[:at], *added, *terms.names[at:]]
    factors = [*terms.factors[:at], *(f"[{name}]" for name in added), *terms.factors[at:]]
    coefficients = placed(solution.estimates.coefficients, np.ldexp(values, system.exponent[-1]))
    return Listing(names, factors, True, coefficients, placed(errors, own))
