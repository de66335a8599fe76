"""Type II tests: each term against the model without it and without the terms that contain it."""

import math

import numpy as np

from fitline.core import significance
from fitline.estimators.estimator import Solution
from fitline.inference.covariance import Covariance
from fitline.schemas.answers import TermTest


def tests(solution: Solution, covariance: Covariance) -> list[TermTest]:
    """Each is a difference of two Wald statistics, so it holds under any covariance.

    A term with all that contain it is 0 in the user's terms just when it is 0 on z, so the tests
    are made on z, which is well conditioned.
    """
    system, groups = solution.regression.system.at(0), solution.regression.design.terms.groups
    root = covariance.directions[0].real * covariance.scales[0][:, None]
    values, freedom = system.solution.real, covariance.freedom[0]

    def kept(chosen: list[range]) -> list[int]:
        return [k + 1 for each in chosen for k in each if system.kept[k + 1]]

    found = []
    for name, factors, own in groups:
        above = kept([entries for _, others, entries in groups if factors < others])
        count, f = len(kept([own])), math.nan
        columns = above + kept([own])
        if count and freedom > 0 and len(columns) <= len(root):
            # With RᵀR their covariance, the last entries of R⁻ᵀ·values are the difference.
            triangle = np.linalg.qr(root[:, columns]).R
            if np.abs(triangle.diagonal()).min() > 0:
                f = float(np.square(np.linalg.solve(triangle.T, values[columns])[-count:]).mean())
        tail = float(significance.f_tail(count, freedom, np.array(f)))
        found.append(TermTest(name, count, *(v if math.isfinite(v) else None for v in (f, tail))))
    return found
