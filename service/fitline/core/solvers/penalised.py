"""Ridge, lasso, elastic net and non-negative fits, solved to the last digit from the summary."""

import numpy as np

from fitline.core import bases
from fitline.core.compiled import watched
from fitline.core.factorization import Factorization
from fitline.core.solvers import conjugate
from fitline.core.solvers.objective import Penalty, coefficients_at, losses_in_units, objective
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
