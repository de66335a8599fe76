"""Hand each series of a problem to the solver that its options ask for."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline import limits, parallel, work
from fitline.core import collinear, inference
from fitline.core.compiled import Floats
from fitline.core.dd import Wide
from fitline.core.inference import CONDITION, ESTIMATE, FLAGS, Estimates
from fitline.core.projection import piece_size, project, weights_of
from fitline.core.rows import Rows
from fitline.core.solvers import curve_fit, descent, penalised
from fitline.core.solvers.objective import Penalty
from fitline.core.solvers.outcome import Outcome
from fitline.core.system import System
from fitline.data.table import Table
from fitline.errors import InputError, listing
from fitline.fitting.problem import Problem, beyond_float64
from fitline.schemas.options import Options


class Solved(NamedTuple):
    solution: Wide
    estimates: Estimates
    flags: list[int]  # of `inference`, per series
    outcomes: list[Outcome] | None  # None for plain least squares


def _flags(estimates: Estimates) -> list[int]:
    return list(map(int, estimates.figures[:, FLAGS].tolist()))


def solve(problem: Problem, options: Options) -> Solved:
    system, flags = problem.system, _flags(problem.estimates)
    solution, excess, outcomes = system.solution, np.zeros(len(flags)), None
    direct = options.method == "least_squares" and not options.penalised
    if direct and not any(flags):
        return Solved(solution, problem.estimates, flags, None)
    if direct:
        for s in (s for s, bits in enumerate(flags) if bits & inference.DEPENDENT):
            solution[s] = collinear.shortest(system.at(s), solution[s, None])[0]
    else:
        outcomes = [_outcome(problem, s, options) for s in range(len(flags))]
        for s, outcome in enumerate(outcomes):
            one = system.at(s)
            if flags[s] & inference.CONSTANT_TARGET and _flat(outcome, one, options):
                exact = problem.estimates.table[s, :, ESTIMATE]
                outcomes[s] = outcome._replace(coefficients=exact, converged=True)
                continue
            solution[s] = outcome.solution
            # What a converged fit has left of a residual of 0 is its tolerance, not the data's.
            if options.penalised or not outcome.converged or one.squares[-1].real > 0:
                excess[s] = one.excess(outcome.solution)

    estimates = inference.estimate(problem.summary, system, solution, excess)
    estimates.figures[:, CONDITION] = problem.estimates.figures[:, CONDITION]
    if outcomes:
        estimates.table[:, :, ESTIMATE] = [outcome.coefficients for outcome in outcomes]
    if not np.isfinite(estimates.table[:, :, ESTIMATE]).all():
        raise beyond_float64()
    return Solved(solution, estimates, _flags(estimates), outcomes)


def _flat(outcome: Outcome, system: System, options: Options) -> bool:
    """Whether a fit to a constant y has ended at coefficients of 0, but for rounding."""
    if options.learning_rate is not None:  # it may have shared the constant among dependent terms
        return outcome.converged and not system.dependent.size
    return (
        outcome.converged or outcome.losses is None or len(outcome.losses) <= options.max_iterations
    )


def _outcome(problem: Problem, series: int, options: Options) -> Outcome:
    system, penalty = problem.system.at(series), Penalty(options.l1, options.l2, options.positive)
    rows, width = int(problem.summary.rows[series]), len(system.power)
    read_rows = partial(_read_rows, problem, system)
    job = work.current.get()
    if options.method == "least_squares":
        return penalised.solve(system, penalty)
    if options.method == "curve_fit":
        job.expect(1e7 + 50 * rows * width * width, 40 * rows * width)
        return curve_fit.solve(system, read_rows)

    schedule = _schedule(problem, options, rows)
    quick = options.learning_rate is None and options.tolerance > 0 and system.easy
    steps = min(schedule.max_iterations, 3 * width + 30) if quick else schedule.max_iterations
    held = rows * width if schedule.batch_size else 0
    job.expect(
        10 * steps * (width * width + held), 16 * held + 64 * steps * (1 + width * schedule.trace)
    )
    outcome = descent.solve(system, penalty, schedule, read_rows)
    if schedule.max_iterations < options.max_iterations and not outcome.converged:
        _enforce_path(options.max_iterations, width)
    return outcome


def _enforce_path(iterations: int, width: int) -> None:
    remedy = "Lower max_iterations, or leave path out of include"
    limits.enforce(
        "max_path_numbers", (iterations + 1) * width, "The path's size", "include", remedy
    )


def _schedule(problem: Problem, options: Options, rows: int) -> descent.Schedule:
    terms, iterations = problem.design.names, options.max_iterations
    limits.enforce("max_iterations", iterations, "max_iterations", "max_iterations")
    if trace := "path" in options.include:
        if options.tolerance == 0:
            _enforce_path(iterations, len(terms) + 2)
        iterations = min(
            iterations, max(limits.allowed("max_path_numbers") // (len(terms) + 2) - 1, 0)
        )
    start = options.initial_coefficients
    if len(start) <= 1 and not any(start):
        start = (0.0,) * len(terms)
    if len(start) != len(terms):
        detail = (
            f"initial_coefficients has {len(start)} numbers. Give one per term: {listing(terms)}."
        )
        raise InputError("shape_mismatch", detail, "initial_coefficients")
    return descent.Schedule(
        start=np.array([options.initial_intercept, *start]),
        max_iterations=iterations,
        tolerance=options.tolerance,
        learning_rate=options.learning_rate,
        momentum=options.momentum,
        standardize=options.standardize,
        batch_size=options.batch_size if (options.batch_size or rows) < rows else None,
        seed=options.seed,
        trace=trace,
    )


def _read_rows(problem: Problem, system: System, basis: Wide) -> Floats:
    """Every row in this basis, times the root of its weight over the mean weight."""
    mean_weight = system.gram[0, 0].real / problem.summary.rows[0]

    def of_piece(piece: Rows) -> Floats:
        values, _ = project(
            piece, system.power, system.centre[None], system.exponent[None], basis[None]
        )
        return (values * np.sqrt(weights_of(piece, system.exponent[0]) / mean_weight)).T

    def of_table(_: Table, rows: Rows) -> list[Floats]:
        return parallel.spread(of_piece, rows.pieces(piece_size(len(system.power))))

    pieces = problem.reduce(of_table, lambda parts: [piece for part in parts for piece in part])
    return np.concatenate(pieces, out=np.empty((problem.summary.rows[0], len(basis))))
