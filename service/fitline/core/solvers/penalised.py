"""Ridge, lasso, elastic net and non-negative fits, solved to the last digit from the summary."""

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, watched
from fitline.core.factorization import Factorization
from fitline.core.solvers import conjugate
from fitline.core.solvers.objective import (
    Penalty,
    coefficients_at,
    losses_in_units,
    objective,
    strengths,
)
from fitline.core.solvers.outcome import Outcome, Status
from fitline.core.solvers.polish import polish
from fitline.core.solvers.stopping import until_stationary
from fitline.execution import work


def solve(system: Factorization, penalty: Penalty) -> Outcome:
    """Conjugate directions end on a quadratic, so run to a stationary point they are exact."""
    loss = objective(system, bases.CENTRED, penalty)
    width = len(system.power)
    point = np.zeros(width, np.complex128)
    point[-1] = -1
    losses = np.empty(20_000 + 50 * width)
    work.expect(10 * width**2 * (width if system.easy else len(losses)))
    path = np.empty((0, width), np.complex128)
    problem = loss.matrix, loss.l1, loss.bounded, loss.movable
    _, converged = watched(
        conjugate.descend, *problem, *until_stationary(width), True, point, losses, path
    )
    # Columns that are truly dependent leave nothing to polish by, unless l2 tells them apart.
    if system.power.max() > 1 and (penalty.l2 or not system.dependent.size):
        work.expect(50 * width**3)
        converged = polish(system, loss, point)
    solution = bases.expand(point[None], loss.basis)[0]
    sizes = np.abs(point.real)
    squares = (system.pivots[-1].real + system.excess(solution)) / system.gram[0, 0].real
    final = squares / 2 + loss.l1 @ sizes + (loss.l2 * sizes) @ sizes / 2
    coefficients = coefficients_at(system, loss, point[None])[0]
    status = Status.CONVERGED if converged else Status.ILL_CONDITIONED
    return Outcome(solution, coefficients, losses_in_units(system, np.array([final])), status)


def candidates(system: Factorization, others: Penalty, field: str, count: int) -> Floats:
    """Values of "l1" or "l2" to try, falling evenly on a log scale.

    For l1 they start from the least that leaves every coefficient at 0. For l2 they run from a
    thousand times the largest variance, which leaves next to nothing, to a millionth of the least.
    """
    matrix = objective(system, bases.CENTRED, Penalty()).matrix
    l1, l2 = strengths(system, matrix, others._replace(l1=1.0, l2=1.0))
    sizes = (np.abs(matrix[-1].real) / l1 if field == "l1" else matrix.diagonal().real / l2)[1:-1]
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    least, most = (sizes.min(), sizes.max()) if len(sizes) else (1.0, 1.0)
    if field == "l2":
        return np.geomspace(1e3 * most, 1e-6 * least, count)
    return np.geomspace(
        most, 1e-4 * (most if others.standardized else np.median(sizes if len(sizes) else 1)), count
    )


def path(system: Factorization, penalties: list[Penalty]) -> dd.DoubleDouble:
    """The solution for each penalty. Each descent starts where the one before ended."""
    plain = objective(system, bases.CENTRED, Penalty(positive=penalties[0].positive))
    width, terms = len(system.power), np.arange(1, len(system.power) - 1)
    points, losses = np.zeros((len(penalties), width), np.complex128), np.empty(20_000 + 50 * width)
    point, matrix, rule = (
        -np.eye(width, dtype=np.complex128)[-1],
        plain.matrix.copy(),
        until_stationary(width),
    )
    unit_l1, unit_l2 = strengths(system, plain.matrix, penalties[0]._replace(l1=1.0, l2=1.0))
    l1, nowhere = np.zeros(width), np.empty((0, width), np.complex128)
    for k, penalty in enumerate(penalties):
        l1[terms] = penalty.l1 * unit_l1[terms]
        if penalty.l2:
            matrix[terms, terms] = dd.total(
                [plain.matrix[terms, terms], dd.array(penalty.l2 * unit_l2[terms])]
            )
        watched(
            conjugate.descend,
            matrix,
            l1,
            plain.bounded,
            plain.movable,
            *rule,
            True,
            point,
            losses,
            nowhere,
        )
        points[k] = point
    return bases.expand(points, plain.basis)
