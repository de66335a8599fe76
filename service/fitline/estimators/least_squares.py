"""Least squares, read off the factorization."""

import numpy as np

from fitline.core import collinear
from fitline.core.estimates import DEPENDENT
from fitline.data.dataset import Dataset
from fitline.design.design import Design
from fitline.estimators.estimator import Estimator, Solution
from fitline.estimators.regression import Regression, estimates_at, regress
from fitline.schemas.options import Options


def offer(_: Options) -> Estimator:
    return Estimator(fit)


def fit(dataset: Dataset, design: Design) -> Solution:
    return solution_of(regress(dataset, design))


def solution_of(found: Regression) -> Solution:
    """Where terms are dependent, it is the one with the smallest coefficients."""
    vector, estimates = found.system.solution, found.estimates
    conditions = estimates.statistics["conditions"].tolist()
    if any(conditions) and (chosen := [s for s, bits in enumerate(conditions) if bits & DEPENDENT]):
        vector = vector.copy()
        for s in chosen:
            vector[s] = collinear.shortest(found.system.at(s), vector[s, None])[0]
        estimates = estimates_at(found, vector, np.zeros(len(vector)))
    return Solution(found, vector, estimates)
