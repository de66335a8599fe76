"""Write a fit's answers: one per series, whatever route the data came by."""

import math
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from fitline.core import significance
from fitline.core.estimates import DEPENDENT, OVERFLOW
from fitline.core.significance import P_VALUE, T
from fitline.core.solvers.outcome import Outcome
from fitline.data.table import Table
from fitline.estimators.regression import beyond_float64
from fitline.inference import diagnostics
from fitline.inference.covariance import undetermined
from fitline.results import columns, equation, models, warnings
from fitline.results.fitted import Fitted
from fitline.results.lists import listed
from fitline.schemas.answers import (
    DescentPath,
    Diagnostics,
    Estimate,
    Fit,
    SeriesFit,
    Settings,
    Statistics,
)

F = TypeVar("F", bound=Fit)


def answers(fitted: Fitted, new: Table | None, kind: type[F]) -> list[F]:
    """`new` are rows to predict at."""
    options, solution = fitted.options, fitted.solution
    fits = _written(fitted, kind)
    if solution.outcomes:
        for fit, outcome in zip(fits, solution.outcomes, strict=True):
            _add_outcome(fit, outcome)
    if solution.robustness:
        for fit, scale in zip(fits, listed(solution.robustness.scale), strict=True):
            fit.statistics.scale = scale
    if fitted.residuals:
        fits[0].diagnostics = _diagnostics(fitted)
    with_model = kind is not SeriesFit or "model" in options.include
    if with_model or new:
        forecaster = fitted.forecaster()
        for s, fit in enumerate(fits if with_model else ()):
            fit.model = models.model_of(forecaster, s, options)
        for fit, prediction in zip(fits, forecaster.predict(new) if new else (), strict=False):
            fit.prediction = prediction
    columns.describe(fits[0], solution.regression.dataset)
    return fits


def _written(fitted: Fitted, kind: type[F]) -> list[F]:
    options, solution, covariance, _ = fitted
    found, estimates = solution.regression, solution.estimates
    terms, intercept = found.design.terms, found.design.intercept
    records, errors, unknowns = estimates.statistics.tolist(), covariance.errors, {}
    for s, record in enumerate(records):
        if record[0] & DEPENDENT:
            unknowns[s] = undetermined(solution, s, options.learning_rate is not None)
            errors = errors.copy() if errors is covariance.errors else errors
            errors[s, unknowns[s]] = np.nan
    tests = covariance.wald, estimates.statistics["rank"] - float(intercept), covariance.freedom
    tables = listed(significance.table(estimates.coefficients, errors, *tests, options.confidence))

    labels = ["intercept", *terms.names] if intercept else terms.names
    target, method = found.dataset.first.y.name, options.method  # type: ignore[union-attr]
    penalties = options.l1 or None, options.l2 or None
    settings = options.loss, options.covariance, options.confidence, *penalties
    dropped = found.left_out.dropped
    fits = []
    for s, (record, table, coefficients, reach, lost) in enumerate(
        zip(
            records,
            tables,
            estimates.coefficients.tolist(),
            found.summary.reach.tolist(),
            repeat(0) if isinstance(dropped, int) else dropped.tolist(),
            strict=False,
        )
    ):
        if record[0] & OVERFLOW or not (
            math.isfinite(sum(coefficients)) or np.isfinite(coefficients).all()
        ):
            raise beyond_float64()
        statistics, loss = _statistics(record, table.pop(), lost, intercept, solution.penalised)
        inference = None
        if not solution.outcomes or solution.inferable(s):
            rows = table if intercept else table[1:]
            inference = [Estimate(label, *row) for label, row in zip(labels, rows)]  # noqa: B905
        constant = coefficients.pop(0)
        written = equation.write(
            target, terms, constant if intercept else None, coefficients, reach[-1]
        )
        notices = warnings.of(fitted, s, record[0], lost, unknowns.get(s))
        chosen = Settings(*settings, dict(terms.reference) if terms.reference else None)
        fits.append(
            kind(
                method,
                coefficients,
                constant,
                [loss],
                True,
                0,
                terms.names[:],
                written,
                statistics,
                inference,
                notices,
                chosen,
            )
        )
    return fits


def _statistics(
    record: tuple[Any, ...], joint: list[Any], dropped: int, centred: bool, penalised: bool
) -> tuple[Statistics, float | None]:
    """From a row of `estimates.STATISTICS` and the joint test's row. Also returns the loss."""
    if not math.isfinite(sum(record)):
        record = tuple([value if math.isfinite(value) else None for value in record])
    _, rows, rank, freedom, r_squared, adjusted, rmse, spread, _, aic, bic, condition, loss, _ = (
        record
    )
    if penalised:
        freedom = adjusted = spread = aic = bic = None
    fit = r_squared, centred, adjusted, rmse, spread, joint[T], joint[P_VALUE], aic, bic
    return Statistics(rows, dropped, rank, freedom, *fit, condition), loss


def _add_outcome(fit: Fit, outcome: Outcome) -> None:
    fit.converged = outcome.converged
    if outcome.losses is not None:
        fit.loss_history, fit.iterations = listed(outcome.losses), len(outcome.losses) - 1
    if trace := outcome.trace:
        steps, sums = trace.coefficients, trace.mean_errors * fit.statistics.rows
        fit.path = DescentPath(listed(steps[:, 1:]), listed(steps[:, 0]), listed(sums))


def _diagnostics(fitted: Fitted) -> Diagnostics:
    found = fitted.residuals
    assert found is not None
    mae, serial, unequal = listed(np.array([found.mae, found.durbin_watson, found.breusch_pagan]))
    return Diagnostics(
        row=found.row.tolist(),
        fitted=listed(found.fitted),
        residuals=listed(found.residuals),
        leverage=listed(found.influence.leverage),
        studentized_residuals=listed(found.influence.studentized),
        cooks_distance=listed(found.influence.cooks_distance),
        vif=listed(diagnostics.variance_inflation(fitted.solution.regression)),
        mae=mae,
        durbin_watson=serial,
        breusch_pagan_p_value=unequal,
        robust_weights=None if found.robust_weights is None else listed(found.robust_weights),
    )
