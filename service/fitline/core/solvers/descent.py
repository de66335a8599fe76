"""Gradient descent from start to verdict: choose the coordinates, run, and judge the end."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.core import bases, collinear, dd
from fitline.core.compiled import Floats, watched
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.solvers import conjugate, penalised, textbook
from fitline.core.solvers.objective import (
    Objective,
    Penalty,
    coefficients_at,
    in_user_units,
    losses_in_units,
    objective,
    starting_point,
)
from fitline.core.solvers.outcome import Outcome, Status, Trace
from fitline.core.solvers.stopping import stopping_rule
from fitline.errors import DivergedError, diverged

DEFAULT_TOLERANCE = 1e-10


@dataclass(frozen=True, kw_only=True)
class Schedule:
    start: Floats  # in the user's units, the intercept first
    max_iterations: int
    tolerance: float
    learning_rate: float | None
    momentum: float
    standardize: bool
    batch_size: int | None
    seed: int
    trace: bool


def solve(
    system: Factorization,
    penalty: Penalty,
    schedule: Schedule,
    read_rows: Callable[[DoubleDouble], Floats],
) -> Outcome:
    """`read_rows(basis)` gives the weighted rows in that basis. Only mini-batches call it."""
    automatic = schedule.learning_rate is None
    if automatic:
        kind = bases.CENTRED if any(penalty) else bases.WORKING
    else:
        kind = bases.CENTRED if schedule.standardize else bases.PLAIN
    loss = objective(system, kind, penalty)
    best = penalised.solve(system, penalty).solution if any(penalty) else system.solution
    target = stopping_rule(system, loss, best, schedule.tolerance or DEFAULT_TOLERANCE)
    point = starting_point(system, loss, schedule.start)
    losses = np.empty(schedule.max_iterations + 1)
    path = np.empty((len(losses) if schedule.trace else 0, len(point)), np.complex128)
    state, problem = (point, losses, path), (loss.matrix, loss.l1, loss.bounded)

    if schedule.learning_rate is None:
        stop_early = schedule.tolerance > 0
        steps, converged = watched(
            conjugate.descend, *problem, loss.movable, *target, stop_early, *state
        )
    else:
        scales = textbook.step_scales(system, loss, schedule.standardize)
        limit = _stable_rate(schedule.momentum, textbook.largest_curvature(loss, scales))
        stable = schedule.learning_rate <= limit
        rows = read_rows(loss.basis) if schedule.batch_size else np.empty((0, len(point)))
        with np.errstate(over="ignore"):
            rates = schedule.learning_rate * scales
        stop_early = stable and schedule.tolerance > 0
        update = (rates, schedule.momentum, rows, schedule.batch_size or 1, schedule.seed)
        steps, converged = watched(
            textbook.descend, *problem, loss.l2, *target, stop_early, *update, *state
        )
        # Small batches are steeper than the whole, so they can blow up below its limit.
        ceiling = 100 * max(losses[0], loss.matrix[-1, -1].real) if len(rows) else math.inf
        if stable and len(rows) and not losses[steps] < ceiling:
            steepest = float((np.square(rows) @ scales).max() + (loss.l2 * scales).max())
            stable, limit = False, _stable_rate(0, steepest) * (1 - schedule.momentum)
        if not stable or not math.isfinite(losses[steps]):
            error = _divergence(schedule, losses_in_units(system, losses[: steps + 1]), limit)
            if schedule.trace:
                error.path = coefficients_at(system, loss, path[: len(error.loss_history)])
            raise error

    points = np.vstack([path[: steps + 1], point])
    solutions, coefficients = _read_off(system, loss, points)
    trace = None
    if schedule.trace:
        coefficients[0] = schedule.start if steps else coefficients[-1]
        sums = dd.matmul(solutions[:-1], system.gram[:, :1]).real[:, 0]
        with np.errstate(over="ignore"):
            means = np.ldexp(sums / system.gram[0, 0].real, system.exponent[-1])
        trace = Trace(coefficients[:-1], means)
    history = losses_in_units(system, losses[: steps + 1])
    cause = Status.OUT_OF_ITERATIONS if steps == schedule.max_iterations else Status.ILL_CONDITIONED
    status = Status.CONVERGED if converged else cause
    return Outcome(solutions[-1], coefficients[-1], history, status, trace)


def _read_off(
    system: Factorization, loss: Objective, points: DoubleDouble
) -> tuple[DoubleDouble, Floats]:
    solutions = bases.expand(points, loss.basis)
    if loss.plain:
        return solutions, coefficients_at(system, loss, points)
    solutions = collinear.shortest(system, solutions)
    return solutions, in_user_units(system, system.to_plain(solutions).real)


def _stable_rate(momentum: float, curvature: float) -> float:
    return 2 * (1 + momentum) / curvature if curvature > 0 else math.inf


def _divergence(schedule: Schedule, losses: Floats, limit: float) -> DivergedError:
    finite = np.isfinite(losses)
    history = losses[: len(losses) if finite.all() else finite.argmin()].tolist()
    known = 0 < limit < math.inf
    remedy = f"Use a rate below {limit:.6g}" if known else "Rescale the columns"
    other = "" if schedule.standardize else ", set standardize"
    return diverged(
        f"Descent diverges at learning_rate {schedule.learning_rate:g} on this data. "
        f"{remedy}{other}, or leave learning_rate out to have the steps chosen for you.",
        history,
        limit if known else None,
    )
