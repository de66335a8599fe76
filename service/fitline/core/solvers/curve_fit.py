"""SciPy's Levenberg-Marquardt on the rows: a check that shares no arithmetic with the summary."""

import warnings
from collections.abc import Callable

import numpy as np

from fitline.core import bases, collinear, dd
from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.solvers.objective import in_user_units
from fitline.core.solvers.outcome import Outcome, Status
from fitline.execution import work

TOLERANCE = 1e-6  # of a coefficient, or of the scale on which y could move it
STOPS = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-15}


def solve(system: Factorization, read_rows: Callable[[DoubleDouble], Floats]) -> Outcome:
    from scipy import optimize  # slow to import, and no other method needs it

    basis = system.basis(bases.WORKING)[np.append(system.kept, True)]
    rows = read_rows(basis)
    design, y = rows[:, :-1], rows[:, -1]

    def model(_: None, *parameters: float) -> Floats:
        work.check()
        return design @ np.array(parameters)

    found = np.zeros(design.shape[1])
    if len(found) and system.solution[1 - system.intercept : -1].any():
        with warnings.catch_warnings(action="ignore", category=optimize.OptimizeWarning):
            found, *_ = optimize.curve_fit(
                model, None, y, found, jac=lambda *_: design, method="lm", **STOPS
            )
    solution = collinear.shortest(system, dd.matmul([[*found, -1]], basis))
    plain = system.to_plain(solution).real

    exact = system.to_plain(collinear.shortest(system, system.solution[None])).real
    spread = np.linalg.norm(system.to_plain(system.orthonormal()).real, axis=0)
    scale = np.abs(exact) + 1e-6 * spread * np.sqrt(system.gram[-1, -1].real)
    near = (np.abs(plain - exact) <= TOLERANCE * scale)[0, :-1]
    status = Status.CONVERGED if near[system.kept].all() else Status.ILL_CONDITIONED
    return Outcome(solution[0], in_user_units(system, plain)[0], None, status)
