"""Solve a problem and write its answers: one per series, whatever route the data came by."""

from itertools import cycle, islice, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.core.inference import ESTIMATE, LOSS
from fitline.core.solvers.outcome import Trace
from fitline.data import arguments
from fitline.data.formats import Rules
from fitline.data.source import Source
from fitline.fitting import equation, models, predicting, residuals, uncertainty
from fitline.fitting.figures import listed
from fitline.fitting.problem import Problem, prepare
from fitline.fitting.solving import Solved, solve
from fitline.schemas.answers import (
    DescentPath,
    Diagnostics,
    Estimate,
    Fit,
    SeriesFit,
    Settings,
    Statistics,
)
from fitline.schemas.options import Options

F = TypeVar("F", bound=Fit)


class NewRows(NamedTuple):
    """`predict_at` and `predict_weights`, as sent."""

    x: Any
    weights: Any = None
    offsets: np.ndarray | None = None  # for a stack


def fit_source(source: Source, options: Options, new: NewRows | None = None) -> Fit:
    return answers(prepare(source, options), options, new, Fit)[0]


@np.errstate(all="ignore")  # whatever overflows is found by its value, and refused or made null
def answers(problem: Problem, options: Options, new: NewRows | None, kind: type[F]) -> list[F]:
    try:
        return _answers(problem, options, new, kind)
    except residuals.NeedsExtended:
        return _answers(prepare(problem.source, options, extended=True), options, new, kind)


def _answers(problem: Problem, options: Options, new: NewRows | None, kind: type[F]) -> list[F]:
    design = problem.design
    fields = ("predict_at", "predict_weights")
    table = new and arguments.new_table(*new[:2], design.features, Rules.of(options), fields)
    solved = solve(problem, options)
    judged = uncertainty.judge(problem, solved, options)
    fits = _written(problem, solved, judged, options, kind)
    for s, outcome in enumerate(solved.outcomes or ()):
        fit = fits[s]
        fit.converged = outcome.converged
        if outcome.losses is not None:
            fit.loss_history, fit.iterations = listed(outcome.losses), len(outcome.losses) - 1
        if outcome.trace:
            fit.path = _path(outcome.trace, fit.statistics.rows)
    if "diagnostics" in options.include:
        fits[0].diagnostics = _diagnostics(problem, solved, judged.inferred[0])

    with_model = kind is not SeriesFit or "model" in options.include
    if with_model or table:
        predictor = uncertainty.predictor(problem, solved, judged, options)
        for s, fit in enumerate(fits if with_model else ()):
            fit.model = models.model_of(problem, predictor, s, options)
        if new and table:
            table = table if new.offsets is None else table._replace(offsets=new.offsets)
            weighted = problem.source.first.weights is not None
            found = predicting.predictions(
                design, problem.origins, predictor, table, options.confidence, weighted
            )
            for fit, prediction in zip(fits, found, strict=True):
                fit.prediction = prediction
    return fits


def _written(
    problem: Problem, solved: Solved, judged: uncertainty.Judged, options: Options, kind: type[F]
) -> list[F]:
    """Each part of the answers is made for all the series at once, from columns."""
    design, (table, figures), centred = problem.design, solved.estimates, options.fit_intercept
    dropped = problem.left_out.dropped
    rank, freedom, r_squared, *others, losses = listed(figures[:, : LOSS + 1].T)
    statistics = map(
        Statistics,
        problem.summary.rows.tolist(),
        repeat(0) if isinstance(dropped, int) else dropped.tolist(),
        map(int, rank),
        [each if each is None else int(each) for each in freedom],
        r_squared,
        repeat(centred),
        *others,
    )
    labels = ["intercept", *design.names][1 - centred :]
    rows = map(Estimate, cycle(labels), *listed(table[:, 1 - centred :].reshape(-1, 6).T))
    inferences = [list(islice(rows, len(labels))) for _ in losses]
    intercepts, slopes = table[:, 0, ESTIMATE].tolist(), table[:, 1:, ESTIMATE].tolist()
    assert problem.source.first.y is not None
    target, spreads = problem.source.first.y.name, problem.summary.reach[:, -1].tolist()
    equations = equation.write(target, design, intercepts if centred else None, slopes, spreads)

    method, terms = options.method, design.names
    reference = {f.name: f.levels[0] for f in design.features if f.levels and f.reference}
    penalties = options.l1 or None, options.l2 or None
    settings = Settings(
        "squared", options.covariance, options.confidence, *penalties, reference or None
    )
    parts = zip(slopes, intercepts, losses, equations, statistics, inferences, strict=True)
    fits = [
        kind(
            method,
            slope,
            intercept,
            [loss],
            True,
            0,
            terms[:],
            formula,
            stats,
            inference,
            [],
            settings,
        )
        for slope, intercept, loss, formula, stats, inference in parts
    ]
    for s, found in judged.notices.items():
        fits[s].warnings = found
    for fit, inferred in zip(fits, judged.inferred, strict=True):
        if not inferred:
            fit.inference = None
    return fits


def _path(trace: Trace, rows: int) -> DescentPath:
    sums = trace.mean_errors * rows
    return DescentPath(
        listed(trace.coefficients[:, 1:]), listed(trace.coefficients[:, 0]), listed(sums)
    )


def _diagnostics(problem: Problem, solved: Solved, inferred: bool) -> Diagnostics:
    found = residuals.details(problem, solved, inferred)
    per_row = (found.y - found.residuals, found.residuals, *found.influence)
    overall = listed(np.array([found.mae, found.durbin_watson, found.breusch_pagan]))
    return Diagnostics(
        found.row.tolist(),
        *map(listed, per_row),
        listed(residuals.variance_inflation(problem)),
        *overall,
    )  # type: ignore[call-arg]
