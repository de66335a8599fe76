"""Gradient descent on the squared loss: textbook with a learning rate, and automatic without."""

from functools import partial

import numpy as np

from fitline.core.compiled import Floats
from fitline.core.factorization import Factorization
from fitline.core.solvers import descent
from fitline.core.solvers.objective import Penalty
from fitline.core.solvers.outcome import Outcome
from fitline.data.dataset import Dataset
from fitline.design.design import Design
from fitline.errors import InputError, listing
from fitline.estimators.estimator import Estimator, Needs, Solution
from fitline.estimators.regression import Regression, regress
from fitline.estimators.solvers import read_rows, solve_each
from fitline.execution import limits, work
from fitline.schemas.options import Options


def offer(options: Options) -> Estimator | None:
    if options.method != "gradient_descent":
        return None
    needs = Needs.TIME
    if options.batch_size:
        needs |= Needs.MORE_PASSES | Needs.ONE_SERIES | Needs.ALL_ROWS
    return Estimator(partial(fit, options), needs, "Mini-batch descent", "batch_size")


def fit(options: Options, dataset: Dataset, design: Design) -> Solution:
    found, width = regress(dataset, design), len(design.terms.power)
    penalty = Penalty.of(options)

    def solve(system: Factorization, rows: int) -> Outcome:
        schedule = schedule_of(options, design.terms.names, rows)
        quick = options.learning_rate is None and options.tolerance > 0 and system.easy
        steps = min(schedule.max_iterations, 3 * width + 30) if quick else schedule.max_iterations
        held = rows * width if schedule.batch_size else 0
        memory = 16 * held + 64 * steps * (1 + width * schedule.trace)
        work.expect(10 * steps * (width * width + held), memory)
        outcome = descent.solve(system, penalty, schedule, partial(read_rows, found))
        if schedule.max_iterations < options.max_iterations and not outcome.converged:
            _enforce_path(options.max_iterations, width)
        return outcome

    return solve_each(found, solve, options.penalised, options.learning_rate is not None)


def _enforce_path(iterations: int, width: int) -> None:
    remedy = "Lower max_iterations, or leave path out of include"
    size = (iterations + 1) * width
    limits.enforce("max_path_numbers", size, "The path's size", "include", remedy)


def schedule_of(options: Options, terms: list[str], rows: int) -> descent.Schedule:
    iterations, width = options.max_iterations, len(terms) + 2
    if trace := "path" in options.include:
        if options.tolerance == 0:
            _enforce_path(iterations, width)
        iterations = min(iterations, max(limits.allowed("max_path_numbers") // width - 1, 0))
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


def loss_surface(found: Regression, options: Options, intercept: Floats, slope: Floats) -> Floats:
    """How far a line's loss lies above that of least squares. It is a quadratic in the two."""
    system = found.system.at(0)
    offset, square = system.gram[1, :2].real / system.gram[0, 0].real
    mean, spread = np.ldexp(
        [system.distance[1].real + offset, np.sqrt(abs(square - offset**2))], system.exponent[1]
    )
    best_intercept, best_slope = found.estimates.coefficients[0]
    tilt = slope - best_slope
    lift = intercept - best_intercept + tilt * mean
    l1, l2, _, standardized = Penalty.of(options)
    size = np.abs(slope) * (spread if standardized else 1)
    penalty = l1 * size + l2 * size**2 / 2
    return (lift**2 + (tilt * spread) ** 2) / 2 + penalty
