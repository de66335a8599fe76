"""Write a fit's answers: one per series, whatever route the data came by."""

import math
from collections.abc import Callable
from itertools import cycle, repeat
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from fitline.core import significance
from fitline.core.compiled import Floats
from fitline.core.estimates import DEPENDENT
from fitline.core.significance import ESTIMATE
from fitline.core.solvers.outcome import Outcome
from fitline.data.arguments import Expected
from fitline.data.table import Table
from fitline.estimators.regression import beyond_float64, total_within
from fitline.inference import anova, diagnostics
from fitline.inference.covariance import undetermined
from fitline.results import columns, equation, models, warnings
from fitline.results.fitted import Fitted
from fitline.results.levels import with_levels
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


def answers(fitted: Fitted, new: Callable[[Expected], Table] | None, kind: type[F]) -> list[F]:
    """`new` reads the rows to predict at."""
    options, solution = fitted.options, fitted.solution
    fits = _written(fitted, kind)
    if solution.outcomes:
        for fit, outcome in zip(fits, solution.outcomes, strict=True):
            _add_outcome(fit, outcome)
    if solution.robustness:
        for fit, scale in zip(fits, listed(solution.robustness.scale), strict=True):
            fit.statistics.scale = scale
    if solution.regression.effects:
        _add_effects(fits[0], fitted)
    if fitted.covariance.settings or fitted.covariance.statistics:
        fits[0].settings = replace(fits[0].settings, **fitted.covariance.settings or {})
        fits[0].statistics = replace(fits[0].statistics, **fitted.covariance.statistics or {})
    if solution.selected:
        fits[0].selection = solution.selected[1]
    if "anova" in options.include:
        fits[0].anova = anova.tests(solution, fitted.covariance)
    if not solution.regression.design.terms.numeric:
        warnings.add_autocorrelated(fits, fitted)
    if fitted.residuals:
        fits[0].diagnostics = _diagnostics(fitted)
    with_model = kind is not SeriesFit or "model" in options.include
    if with_model or new:
        forecaster = fitted.forecaster()
        for s, fit in enumerate(fits if with_model else ()):
            fit.model = models.model_of(forecaster, s, options)
        predictions = forecaster.predict(new(forecaster.expected())) if new else ()
        for fit, prediction in zip(fits, predictions, strict=False):
            fit.prediction = prediction
    columns.describe(fits[0], solution.regression.dataset)
    return fits


def _written(fitted: Fitted, kind: type[F]) -> list[F]:
    """Each part of the answers is made for all the series at once, from columns."""
    options, solution, covariance, _ = fitted
    found, estimates = solution.regression, solution.estimates
    terms, design = found.design.terms, found.design
    records = estimates.statistics.tolist()
    conditions = [record[0] for record in records]
    errors, unknowns = _without_undetermined(fitted, conditions)
    names, factors, intercept, coefficients = (
        terms.names,
        terms.factors,
        design.intercept,
        estimates.coefficients,
    )
    tested = estimates.statistics["rank"] - float(intercept)
    if design.reported:
        names, factors, intercept, coefficients, errors = with_levels(solution, covariance, errors)
        tested -= 1
    elif found.effects:
        tested -= sum(found.effects.ranks)
    tests = covariance.wald, tested, covariance.freedom
    table = listed(significance.table(coefficients, errors, *tests, options.confidence))
    if None in table[ESTIMATE]:
        raise beyond_float64()

    # Each series has a row of the table for its intercept, for each term, and for the joint test.
    step = len(names) + 2
    rows = list(map(Estimate, cycle(["intercept", *names, ""]), *table))
    starts = range(0, len(rows), step)
    target, method = found.dataset.first.y.name, options.method  # type: ignore[union-attr]
    # By now, a penalty of "cv" has become a number.
    penalties: tuple[Any, Any] = options.l1 or None, options.l2 or None
    reference = dict(terms.reference) if terms.reference else None
    settings = Settings(
        options.loss, options.covariance_used, options.confidence, *penalties, reference
    )
    dropped = found.left_out.dropped
    counts = repeat(0) if isinstance(dropped, int) else dropped.tolist()
    spreads, values, fits = found.summary.reach[:, -1].tolist(), table[ESTIMATE], []
    for start, record, spread, lost in zip(starts, records, spreads, counts):  # noqa: B905
        stop, constant = start + step - 1, values[start]
        slopes, inference = values[start + 1 : stop], rows[start + 1 - intercept : stop]
        statistics, loss = _statistics(record, rows[stop], lost, intercept, solution.penalised)
        written = equation.write(
            target, terms, factors, constant if intercept else None, slopes, spread
        )
        fits.append(
            kind(
                method,
                slopes,
                constant,
                [loss],
                True,
                0,
                names[:],
                written,
                statistics,
                inference,
                [],
                settings,
            )
        )
    if any(conditions) or warnings.may_apply(fitted):
        for s, fit in enumerate(fits):
            fit.warnings = warnings.of(
                fitted, s, conditions[s], fit.statistics.rows_dropped, unknowns.get(s)
            )
            fit.inference = fit.inference if solution.inferable(s) else None
    return fits


def _without_undetermined(
    fitted: Fitted, conditions: list[int]
) -> tuple[Floats, dict[int, np.ndarray]]:
    """The errors, with NaN for what collinear data cannot pin down, and by series which that is."""
    if not any(conditions):
        return fitted.covariance.errors, {}
    errors, textbook = fitted.covariance.errors.copy(), fitted.options.learning_rate is not None
    collinear = (s for s, bits in enumerate(conditions) if bits & DEPENDENT)
    unknowns = {s: undetermined(fitted.solution, s, textbook) for s in collinear}
    for s, unknown in unknowns.items():
        errors[s, unknown] = np.nan
    return errors, unknowns


def _statistics(
    record: tuple[Any, ...], joint: Estimate, dropped: int, centred: bool, penalised: bool
) -> tuple[Statistics, float | None]:
    """From a row of `estimates.STATISTICS` and the joint test's row. Also returns the loss."""
    if not math.isfinite(sum(record)):
        record = tuple([value if math.isfinite(value) else None for value in record])
    _, rows, rank, freedom, r_squared, adjusted, rmse, std, _, aic, bic, condition, loss, _ = record
    if penalised:
        freedom = adjusted = std = aic = bic = None
    f, p_value = joint.t, joint.p_value
    return Statistics(
        rows,
        dropped,
        rank,
        freedom,
        r_squared,
        centred,
        adjusted,
        rmse,
        std,
        f,
        p_value,
        aic,
        bic,
        condition,
    ), loss


def _add_effects(fit: Fit, fitted: Fitted) -> None:
    found = fitted.solution.regression
    assert found.effects is not None
    system, reported = found.system.at(0), found.design.reported
    if reported:
        fit.settings.reference = {reported.name: reported.levels[0]} | (
            fit.settings.reference or {}
        )
    else:
        left = system.pivots[-1].real + system.excess(fitted.solution.vector[0])
        (fit.statistics.within_r_squared,) = listed(np.array([1 - left / total_within(system)]))
        head, legend, tail = fit.equation.partition(", with ")
        fit.equation = f"{head} + effects of {', '.join(found.design.terms.absorbed)}{legend}{tail}"
    fit.statistics.r_squared_centered = True
    if gone := [found.design.terms.names[k - 1] for k in found.effects.gone.tolist()]:
        fit.coefficients = [
            None if n in gone else v for n, v in zip(fit.terms, fit.coefficients, strict=True)
        ]
        for row in fit.inference or ():
            row.estimate = None if row.term in gone else row.estimate
        others = [notice for notice in fit.warnings if notice.code != "collinear"]
        fit.warnings = [warnings.absorbed(gone, found.design.terms.absorbed), *others]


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
