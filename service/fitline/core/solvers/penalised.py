"""Ridge, lasso, elastic net and non-negative fits, solved to the last digit from the summary."""

import numpy as np

from fitline import work
from fitline.core import bases
from fitline.core.solvers import conjugate
from fitline.core.solvers.goal import no_goal
from fitline.core.solvers.objective import Penalty, coefficients_at, losses_in_units, objective
from fitline.core.solvers.outcome import Outcome
from fitline.core.solvers.polish import polish
from fitline.core.system import System


def solve(system: System, penalty: Penalty) -> Outcome:
    """Conjugate directions end on a quadratic, so run to a stationary point they are exact."""
    loss = objective(system, bases.CENTRED, penalty)
    width = len(system.power)
    point = np.zeros(width, np.complex128)
    point[-1] = -1
    losses = np.empty(20_000 + 50 * width)
    job = work.current.get()
    job.expect(10 * width**2 * (width if system.easy else len(losses)))
    path = np.empty((0, width), np.complex128)
    _, converged = conjugate.descend(
        *loss[:4], *no_goal(width), True, point, losses, path, job.halt
    )
    job.check()
    # Columns that are truly dependent leave nothing to polish by, unless l2 tells them apart.
    if system.power.max() > 1 and (penalty.l2 or not system.dependent.size):
        job.expect(50 * width**3)
        converged = polish(system, loss, point)
    solution = bases.expand(point[None], loss.basis)[0]
    sizes = np.abs(point.real)
    squares = (system.squares[-1].real + system.excess(solution)) / system.gram[0, 0].real
    final = squares / 2 + loss.l1 @ sizes + (loss.l2 * sizes) @ sizes / 2
    coefficients = coefficients_at(system, loss, point[None])[0]
    return Outcome(solution, coefficients, losses_in_units(system, np.array([final])), converged)
