"""All that a fit has found. Answers, saved models and plots are written from it."""

from typing import NamedTuple

import numpy as np

from fitline.core import collinear, dd
from fitline.core.estimates import DEPENDENT
from fitline.core.prediction import Predictor
from fitline.estimators.estimator import Solution
from fitline.estimators.regression import beyond_float64
from fitline.inference.covariance import Covariance
from fitline.inference.diagnostics import Residuals
from fitline.results.predicting import Forecaster
from fitline.schemas.options import Options


class Fitted(NamedTuple):
    options: Options
    solution: Solution
    covariance: Covariance
    residuals: Residuals | None  # where they were asked for

    def forecaster(self) -> Forecaster:
        solution, covariance = self.solution, self.covariance
        design, system, vector = (
            solution.regression.design,
            solution.regression.system,
            solution.vector,
        )
        unknowns = {}
        conditions = solution.estimates.statistics["conditions"].tolist()
        if any(conditions) and not self.options.l2:
            chosen = (s for s, bits in enumerate(conditions) if bits & DEPENDENT)
            unknowns = {s: collinear.estimability_checks(system.at(s)) for s in chosen}
            parts = (covariance.directions, *unknowns.values())
            if unknowns and not all(np.isfinite(part).all() for part in parts):
                raise beyond_float64()
        if design.origins is not None and np.count_nonzero(design.origins[:, -1]):
            shift = np.zeros_like(vector)  # y's origin joins the constant
            shift[:, 0] = design.shifts()[:, -1] * np.ldexp(1.0, -system.exponent[:, -1])
            vector = dd.total([vector, shift])
        frame = system.power, system.centre, system.exponent
        return Forecaster(
            design,
            Predictor(*frame, vector, covariance.directions, covariance.scales, unknowns),
            covariance.freedom,
            covariance.residual_std.tolist(),
            solution.regression.dataset.first.weights is not None,
            self.options.confidence,
        )
