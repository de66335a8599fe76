"""Descent with a given learning rate: the textbook update, on all the rows or on mini-batches."""

import math

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Flags, Floats, Halt, Integers, inner, kernel, stopped
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.solvers.objective import Objective, evaluate, shrink
from fitline.core.solvers.stopping import reached


def step_scales(system: Factorization, loss: Objective, standardize: bool) -> Floats:
    """What a learning rate of 1 amounts to on each coordinate."""
    with np.errstate(all="ignore"):
        if standardize:
            variances = loss.matrix.diagonal().real - loss.l2
            constant = variances * system.gram[0, 0].real <= system.rounding**2
            scales = np.where(constant, 0.0, 1 / variances)
        else:
            scales = np.ldexp(1.0, 2 * system.power * system.exponent)
    return np.where(loss.movable, scales, 0.0)


def largest_curvature(loss: Objective, scales: Floats) -> float:
    with np.errstate(all="ignore"):
        roots = np.sqrt(scales)
        hessian = loss.matrix.real * roots * roots[:, None]
    return float(np.linalg.eigvalsh(hessian)[-1]) if np.isfinite(hessian).all() else math.inf


@inner
def _step(
    gradient: DoubleDouble,
    rates: Floats,
    momentum: float,
    l1: Floats,
    bounded: Flags,
    point: DoubleDouble,
    velocity: DoubleDouble,
) -> None:
    for j in range(len(point) - 1):
        push = dd.add(
            dd.mul(velocity[j], complex(momentum)), dd.mul(gradient[j], complex(-rates[j]))
        )
        moved = shrink(dd.add(point[j], push), rates[j] * l1[j], bounded[j])
        velocity[j], point[j] = dd.add(moved, -point[j]), moved


@inner
def _batch_gradient(
    rows: Floats, chosen: Integers, l2: Floats, point: DoubleDouble, out: DoubleDouble
) -> None:
    for j in range(len(point)):
        out[j] = l2[j] * point[j].real
    for index in chosen:
        error = 0.0
        for j in range(len(point)):
            error += rows[index, j] * point[j].real
        error /= len(chosen)
        for j in range(len(point)):
            out[j] += error * rows[index, j]


@kernel
def descend(
    matrix: DoubleDouble,
    l1: Floats,
    bounded: Flags,
    l2: Floats,
    optimum: DoubleDouble,
    gauge: Floats,
    most_loss: float,
    stop_early: bool,
    rates: Floats,
    momentum: float,
    rows: Floats,
    batch_size: int,
    seed: int,
    point: DoubleDouble,
    losses: Floats,
    path: DoubleDouble,
    halt: Halt,
) -> tuple[int, bool]:
    """Move `point` until it reaches the goal, the loss overflows or `losses` is full.

    `rows` is empty, or for mini-batches each row times the root of its weight over the mean weight.
    """
    gradient, velocity = np.zeros((2, len(point)), np.complex128)
    order = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        order[i] = i
    if len(rows):
        np.random.seed(seed)  # noqa: NPY002 (numba's own generator, which is per thread)
    for iteration in range(len(losses)):
        loss = losses[iteration] = evaluate(matrix, l1, point, gradient)
        if iteration < len(path):
            for j in range(len(point)):
                path[iteration, j] = point[j]
        last = iteration == len(losses) - 1 or stopped(halt) or not math.isfinite(loss)
        if stop_early or last:
            arrived = reached(optimum, gauge, most_loss, point, loss)
            if arrived or last:
                return iteration, arrived
        if len(rows) == 0:
            _step(gradient, rates, momentum, l1, bounded, point, velocity)
        for i in range(len(rows) - 1, 0, -1):
            other = int(np.random.random() * (i + 1))  # noqa: NPY002
            order[i], order[other] = order[other], order[i]
        for start in range(0, len(rows), batch_size):
            _batch_gradient(rows, order[start : start + batch_size], l2, point, gradient)
            _step(gradient, rates, momentum, l1, bounded, point, velocity)
    return 0, False
