"""Least squares whose weights depend on its own fitted values, such as 1/fitted^2, by iteration.

Weights from the observed y would favour the rows that happen to be low, and bias the fit.
"""

import re
from functools import partial

import numpy as np

from fitline.core import bases, dd
from fitline.core.factorization import Factorization
from fitline.core.projection import residuals_of
from fitline.core.rows import Rows
from fitline.core.solvers.outcome import Outcome, Status
from fitline.data import screening
from fitline.data.dataset import Dataset
from fitline.data.table import Column, Table
from fitline.design.derivation import FITTED
from fitline.design.design import Design
from fitline.design.inputs import Inputs
from fitline.errors import InputError
from fitline.estimators import least_squares
from fitline.estimators.estimator import Estimator, Needs, Solution
from fitline.estimators.regression import EXTENDED, regress_rows
from fitline.schemas.options import Options

MOST_STEPS = 200
TOLERANCE = 1e-11  # of a step's change in the fitted values, against the residuals


def offer(options: Options) -> Estimator | None:
    if not re.search(rf"[-+*/^(] *{FITTED}\b|\b{FITTED} *[-+*/^]", options.weights or ""):
        return None
    for field in options.changed("method", "loss", "l1", "l2", "positive", "absorb"):
        detail = f"Weights that use {FITTED} work only with plain least squares. Leave {field} out."
        raise InputError("invalid_option", detail, field)
    return Estimator(fit, Needs.MORE_PASSES | Needs.ONE_SERIES | Needs.TIME)


def _reweighted(
    design: Design, system: Factorization, vector: dd.DoubleDouble, table: Table
) -> Rows:
    assert table.y is not None
    rows = design.rows(table)
    residuals = np.ldexp(residuals_of(rows, system, vector, False), system.exponent[0, -1])
    fitted = Column(FITTED, "weights", table.y.values - residuals)
    inputs = Inputs(
        table._replace(others=(*table.others, fitted)), design.terms.time_unit, "weights"
    )
    weights = Column("weights", "weights", inputs.value(table.derivation.weights))
    screening.refuse_weights(table._replace(weights=weights), weights.values <= 0, "above 0")
    return rows.weighted(weights.values)


def fit(dataset: Dataset, design: Design) -> Solution:
    solution, status = least_squares.fit(dataset, design), Status.OUT_OF_ITERATIONS
    losses = [solution.estimates.statistics["loss"].item()]
    while status is not Status.CONVERGED and len(losses) <= MOST_STEPS:
        before, earlier = solution.regression.system, solution.vector
        rows_of = partial(_reweighted, design, before, earlier)
        found = regress_rows(dataset, design, rows_of, EXTENDED not in dataset.memo)
        solution, system = least_squares.solution_of(found), found.system
        frames = ((each.centre, each.exponent) for each in (before, system))
        moved = dd.distances(
            bases.rebased(earlier, system.power, *frames), solution.vector, system.gram
        )
        if moved[0] <= TOLERANCE**2 * system.pivots[0, -1].real + system.rounding[0, -1] ** 2:
            status = Status.CONVERGED
        losses.append(solution.estimates.statistics["loss"].item())
    outcome = Outcome(
        solution.vector[0], solution.estimates.coefficients[0], np.array(losses), status
    )
    return solution._replace(outcomes=[outcome])
