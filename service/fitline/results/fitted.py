"""All that a fit has found. Answers, saved models and plots are written from it."""

from typing import Any, NamedTuple

import numpy as np

from fitline.core import collinear, dd
from fitline.core.estimates import DEPENDENT
from fitline.core.prediction import Predictor
from fitline.estimators.absorbing import Effects
from fitline.estimators.estimator import Solution
from fitline.estimators.regression import beyond_float64
from fitline.inference.covariance import Covariance
from fitline.inference.diagnostics import Residuals
from fitline.results.predicting import Forecaster, SavedEffects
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
        if any(conditions) and not self.options.l2 and not solution.regression.effects:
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
        table, effects = solution.regression.dataset.first, solution.regression.effects
        weights = table.derivation and table.derivation.weights
        return Forecaster(
            design,
            Predictor(*frame, vector, covariance.directions, covariance.scales, unknowns),
            [0] if effects and not design.reported else covariance.freedom,
            covariance.residual_std.tolist(),
            bool(table.weights or weights),
            self.options.confidence,
            weights,
            effects and _saved_effects(effects, solution),
            self._order(),
        )

    def _order(self) -> tuple[str, ...]:
        found = self.solution.regression
        table = found.dataset.first
        if table.derivation and table.derivation.order:
            return table.derivation.order
        return tuple(column.name for column in table.features) if found.effects else ()


def _saved_effects(effects: Effects, solution: Solution) -> SavedEffects:
    """Absorbed effects are saved as what each level adds to a prediction, which is far less."""
    if effects.design.reported:
        return SavedEffects(effects.levels, effects.centre, effects.values, effects.weights)
    exponent = solution.regression.system.exponent[0]
    slopes = np.ldexp(solution.vector[0].real, exponent[-1] - exponent)[1:]
    added = -(effects.values[:, 1:] @ slopes)[:, None]
    return SavedEffects(
        effects.levels, effects.centre, added, np.zeros(0), _collinear(effects, solution)
    )


def _collinear(effects: Effects, solution: Solution) -> bool:
    """A term that is made of absorbed columns alone is lost, but no new row can contradict it."""
    terms: Any = effects.design.terms
    harmless = sum(
        {name for piece in terms.products[k - 1] for name in piece.source.names()}
        <= set(terms.absorbed)
        for k in effects.gone
    )
    free = len(terms.names) - harmless + effects.levels.starts[-1] - len(effects.ranks) + 1
    return bool(solution.estimates.statistics["rank"][0] < free)
