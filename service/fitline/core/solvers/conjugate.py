"""Descent that needs no learning rate: cautious gradient steps, then conjugate directions.

Under an l1 penalty or a bound the loss is quadratic on each face (a pattern of signs and zeros).
A step stops where a coefficient reaches 0, and zeros are let go once the face is solved.
"""

import math

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Flags, Floats, Halt, inner, kernel, stopped
from fitline.core.dd import DoubleDouble
from fitline.core.solvers.objective import evaluate, shrink
from fitline.core.solvers.stopping import reached

CAUTIOUS_STEPS = 12
CAUTION = 0.3  # of the largest step that is sure to lower the loss
HELD, EITHER_SIGN = 0.0, 2.0  # a coordinate on the face is one of these, or its sign


@inner
def _side(value: float, slope: float, l1: float, bounded: int) -> float:
    """Where a coordinate is, or at 0 where it would go."""
    if l1 == 0 and not bounded:
        return EITHER_SIGN
    if value != 0:
        return math.copysign(1.0, value)
    return 1.0 if slope < -l1 else -1.0 if slope > l1 and not bounded else HELD


@inner
def _slope(gradient: complex, l1: float, side: float) -> complex:
    return 0j if side == HELD else dd.add(gradient, complex(l1 * side))


@inner
def _stationary(
    matrix: DoubleDouble, point: DoubleDouble, gradient: DoubleDouble, l1: Floats, sides: Floats
) -> bool:
    """Whether every slope is down to the rounding of its own sum."""
    size = 0.0
    for k in range(len(point)):
        size += math.sqrt(abs(matrix[k, k].real)) * abs(point[k].real)
    for j in range(len(point)):
        rounding = 1e-30 * size * math.sqrt(abs(matrix[j, j].real))
        if abs(_slope(gradient[j], l1[j], sides[j]).real) > rounding:
            return False
    return True


@inner
def _safe_rate(matrix: DoubleDouble, scales: Floats) -> float:
    """1 over Gershgorin's bound on the scaled matrix's largest eigenvalue."""
    largest = 1.0
    for j in range(len(scales)):
        row = 0.0
        for k in range(len(scales)):
            row += abs(matrix[j, k].real) * math.sqrt(scales[j]) * math.sqrt(scales[k])
        largest = max(largest, row)
    return 1 / largest


@inner
def _advance(point: DoubleDouble, direction: DoubleDouble, step: complex, face: Floats) -> bool:
    """Step, but no further than the edge of the face. Returns whether the edge was met."""
    edge, sign = -1, math.copysign(1.0, step.real)
    for j in range(len(point)):
        if abs(face[j]) == 1 and sign * direction[j].real * face[j] < 0:
            room = -dd.div(point[j], direction[j])
            if abs(room.real) <= abs(step.real):
                edge, step = j, room
    if math.isfinite(step.real):
        dd.add_multiple(point, step, direction)
    for j in range(len(point)):
        if j == edge or (abs(face[j]) == 1 and point[j].real * face[j] < 0):
            point[j], face[j] = 0, HELD
    return edge >= 0


@kernel
def descend(
    matrix: DoubleDouble,
    l1: Floats,
    bounded: Flags,
    movable: Flags,
    optimum: DoubleDouble,
    gauge: Floats,
    most_loss: float,
    stop_early: bool,
    point: DoubleDouble,
    losses: Floats,
    path: DoubleDouble,
    halt: Halt,
) -> tuple[int, bool]:
    """Move `point` until it reaches the goal or `losses` is full. With no gauge, the goal is a
    stationary point. Returns the number of iterations and whether it got there."""
    width = len(point)
    directions, images = np.empty((2, width, width), np.complex128)
    gradient, slopes, curvatures = np.zeros((3, width), np.complex128)
    scales, sides, face = np.zeros((3, width))
    for j in range(width):
        if movable[j] and matrix[j, j].real > 0:
            scales[j] = 1 / matrix[j, j].real
        elif movable[j] and l1[j] > 0:
            scales[j] = 1.0
    rate = CAUTION * _safe_rate(matrix, scales)
    used, patience = width, 3 * width

    for iteration in range(len(losses)):
        loss = evaluate(matrix, l1, point, gradient)
        # Every step lowers the loss, so any rise is the rounding of a loss near 0. The start
        # is exempt: it may lie outside the bounds.
        losses[iteration] = min(loss, losses[iteration - 1]) if iteration > 1 else loss
        if iteration < len(path):
            for j in range(width):
                path[iteration, j] = point[j]
        inside = outside = 0.0
        size = 0
        for j in range(width):
            side = _side(point[j].real, gradient[j].real, l1[j], bounded[j])
            sides[j] = side if scales[j] > 0 else HELD
            slopes[j] = _slope(gradient[j], l1[j], face[j])
            inside += slopes[j].real ** 2 * scales[j]
            size += face[j] != HELD
            if face[j] == HELD:
                outside += _slope(gradient[j], l1[j], sides[j]).real ** 2 * scales[j]
        stationary = _stationary(matrix, point, gradient, l1, sides)
        arrived = reached(optimum, gauge, most_loss, point, loss) if len(gauge) else stationary
        # On nearly dependent columns the slopes are down to rounding before the point is right.
        patience -= stationary
        stationary = stationary and (arrived or patience < 0)
        if (
            (stop_early and (arrived or stationary))
            or iteration == len(losses) - 1
            or stopped(halt)
        ):
            return iteration, arrived
        if stationary:
            continue

        if iteration < CAUTIOUS_STEPS:
            for j in range(width):
                if scales[j] > 0:
                    moved = dd.add(point[j], dd.mul(gradient[j], complex(-rate * scales[j])))
                    point[j] = shrink(moved, rate * scales[j] * l1[j], bounded[j])
            continue

        if used >= size or inside <= 1e-8 * outside:
            used = 0
            for j in range(width):
                face[j] = sides[j]
                slopes[j] = _slope(gradient[j], l1[j], face[j])
        direction, image = directions[used], images[used]
        for j in range(width):
            direction[j] = dd.mul(slopes[j], complex(-scales[j]))
        # Against every earlier direction, not the last alone: then p steps are enough, even
        # where rounding would make plain conjugate gradients wander.
        for k in range(used):
            overlap = dd.div(dd.dot(direction, images[k]), curvatures[k])
            dd.add_multiple(direction, -overlap, directions[k])
        dd.combine(direction, matrix, image)
        curvatures[used] = dd.dot(direction, image)
        fall, length = -dd.dot(direction, slopes), 0.0
        for j in range(width):
            length += direction[j].real ** 2 * matrix[j, j].real
        if curvatures[used].real > 1e-31 * length:
            step = dd.div(fall, curvatures[used])
            used = 0 if _advance(point, direction, step, face) else used + 1
        else:  # a flat direction: only an edge can end the step
            step = complex(math.copysign(math.inf, fall.real))
            used = 0 if _advance(point, direction, step, face) else width
    return 0, False
