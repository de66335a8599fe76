"""What every kind of covariance is, and the classical one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fitline.core import collinear
from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble
from fitline.estimators.estimator import Needs, Solution
from fitline.schemas.answers import Notice
from fitline.schemas.options import Options


class Covariance(NamedTuple):
    """Of a solution, for each series of a stack. NaN is "undefined"."""

    errors: Floats  # of the coefficients, in the user's units
    directions: DoubleDouble  # the vector's covariance is RᵀR, where R = scales · directions
    scales: Floats
    freedom: list[float]  # of the t that tests refer to: infinite for the normal, 0 for no tests
    wald: Floats  # the F statistic of all the terms against none
    residual_std: Floats  # of a new row of weight 1, in the user's units
    notices: tuple[Notice, ...] = ()
    settings: dict[str, Any] | None = None  # what it adds to those parts of the answer
    statistics: dict[str, Any] | None = None


class CovarianceKind(NamedTuple):
    of: Callable[[Solution], Covariance]
    needs: Needs = Needs.NOTHING
    name: str = ""  # what a refusal calls it
    field: str = "covariance"  # and the option that it blames


def offer(_: Options) -> CovarianceKind:
    return CovarianceKind(classical)


def classical(solution: Solution) -> Covariance:
    """σ²·(XᵀWX)⁻¹, which takes every row's variance to be σ² over its weight."""
    _, errors, statistics, directions, scales = solution.estimates
    freedom, wald = statistics["freedom"].tolist(), statistics["f"].copy()
    spread = statistics["residual_std"]
    if robust := solution.robustness:
        ratio = np.where(spread == 0, 1, robust.dispersion / spread)[:, None]
        errors, scales, spread = errors * ratio, scales * ratio, robust.scale
    for s in range(len(freedom)) if solution.outcomes else ():
        if not solution.inferable(s):
            freedom[s], wald[s] = 0, np.nan
    return Covariance(errors, directions, scales, freedom, wald, spread)


def undetermined(solution: Solution, series: int, textbook: bool) -> np.ndarray:
    """Which coefficients of a collinear fit the data cannot pin down, the intercept first."""
    system = solution.regression.system.at(series)
    unknown = collinear.undetermined(system)
    if textbook:  # such a descent shares the intercept with any constant column
        unknown[0] |= collinear.constant_terms(system).any()
    return unknown
