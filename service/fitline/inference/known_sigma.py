"""Errors from known standard deviations of y. They are not rescaled by the residuals."""

import math

import numpy as np

from fitline.core import bases, dd, significance
from fitline.estimators.estimator import Needs, Solution
from fitline.inference.covariance import Covariance, CovarianceKind, classical
from fitline.schemas.options import Options


def offer(options: Options) -> CovarianceKind | None:
    return None if options.sigma is None else CovarianceKind(_of, Needs.ONE_SERIES)


def _of(solution: Solution) -> Covariance:
    """The weights are 1/σ², so the covariance is (XᵀWX)⁻¹ and a weight of 1 means a σ of 1."""
    if not solution.inferable(0):
        return classical(solution)
    system, (statistics,) = solution.regression.system.at(0), solution.estimates.statistics
    one = math.ldexp(
        1 / math.sqrt(math.ldexp(1.0, int(system.exponent[0]))), -int(system.exponent[-1])
    )
    directions, scales = np.zeros_like(solution.estimates.directions), one * system.kept[None]
    directions[0, system.kept] = system.orthonormal()
    spreads = np.linalg.norm(system.to_plain(directions[0]).real, axis=0)
    errors = np.ldexp(one * spreads, system.units)[None, :-1]

    chi_squared, freedom = float(system.pivots[-1].real / one**2), int(statistics["freedom"])
    fitted = dd.total([system.solution, system.basis(bases.WORKING)[-1]])  # y's own entry cancels
    effects = dd.matmul(system.orthonormal(), dd.matmul(system.gram, fitted[:, None])).real
    wald = np.square(effects[int(system.intercept) :] / one).mean(keepdims=True)[0]
    tail = (
        significance.f_tail(freedom, math.inf, np.array(chi_squared / freedom)) if freedom else None
    )
    extras = {
        "chi_squared": chi_squared,
        "chi_squared_p_value": tail if tail is None else float(tail),
    }
    return Covariance(errors, directions, scales, [math.inf], wald, np.ones(1), statistics=extras)
