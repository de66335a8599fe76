"""Ridge, lasso, elastic net and non-negative fits, solved to the last digit from the summary."""

import numpy as np

from fitline import work
from fitline.core import bases
from fitline.core.solvers import conjugate
from fitline.core.solvers.goal import no_goal
from fitline.core.solvers.objective import Penalty, coefficients_at, losses_in_units, objective
from fitline.core.solvers.outcome import Outcome
from fitline.core.system import System


def solve(system: System, penalty: Penalty) -> Outcome:
    """Conjugate directions end on a quadratic, so run to a stationary point they are exact."""
    loss = objective(system, bases.CENTRED, penalty)
    width = len(system.power)
    point = np.zeros(width, np.complex128)
    point[-1] = -1
    losses = np.empty(20_000 + 50 * width)
    job = work.current.get()
    job.expect(10 * width**3)
    path = np.empty((0, width), np.complex128)
    steps, converged = conjugate.descend(
        *loss[:4], *no_goal(width), True, point, losses, path, job.halt
    )
    job.check()
    return Outcome(
        bases.expand(point[None], loss.basis)[0],
        coefficients_at(system, loss, point[None])[0],
        losses_in_units(system, losses[steps : steps + 1]),
        converged,
    )
