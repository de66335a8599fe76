"""Run one of the core's solvers on each series of a regression, and gather its outcomes."""

from collections.abc import Callable

import numpy as np

from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import CONSTANT_TARGET
from fitline.core.factorization import Factorization
from fitline.core.projection import piece_size, project, weights_of
from fitline.core.rows import Rows
from fitline.core.solvers.outcome import Outcome, Status
from fitline.data.table import Table
from fitline.estimators.estimator import Solution
from fitline.estimators.regression import Regression, estimates_at
from fitline.execution import parallel


def solve_each(
    found: Regression,
    solve: Callable[[Factorization, int], Outcome],
    penalised: bool = False,
    textbook: bool = False,
) -> Solution:
    """`solve` takes a series' factorization and its number of rows."""
    vector, excess = found.system.solution.copy(), np.zeros(len(found.summary.rows))
    outcomes = []
    for s, rows in enumerate(found.summary.rows.tolist()):
        system = found.system.at(s)
        outcome = solve(system, rows)
        constant = found.estimates.statistics["conditions"][s] & CONSTANT_TARGET
        if constant and _is_flat(outcome, system, textbook):
            exact = found.estimates.coefficients[s]
            outcome = outcome._replace(coefficients=exact, status=Status.CONVERGED)
        else:
            vector[s] = outcome.solution
            # What a converged fit has left of a residual of 0 is its tolerance, not the data's.
            if penalised or not outcome.converged or system.pivots[-1].real > 0:
                excess[s] = system.excess(outcome.solution)
        outcomes.append(outcome)
    coefficients = np.array([outcome.coefficients for outcome in outcomes])
    estimates = estimates_at(found, vector, excess)._replace(coefficients=coefficients)
    return Solution(found, vector, estimates, outcomes, penalised)


def _is_flat(outcome: Outcome, system: Factorization, textbook: bool) -> bool:
    """Whether a fit to a constant y has ended at coefficients of 0, but for rounding."""
    if textbook:  # it may have shared the constant among dependent terms
        return outcome.converged and not system.dependent.size
    return outcome.status is not Status.OUT_OF_ITERATIONS


def read_rows(found: Regression, basis: DoubleDouble) -> Floats:
    """Every row of a single series in this basis, times the root of its weight over the mean."""
    system, count = found.system, found.summary.rows.item()
    mean_weight, width = system.gram[0, 0, 0].real / count, len(system.power)

    def of_piece(piece: Rows) -> Floats:
        values, _ = project(piece, system.power, system.centre, system.exponent, basis[None])
        return (values * np.sqrt(weights_of(piece, system.exponent[0, 0]) / mean_weight)).T

    def of_table(_: Table, rows: Rows) -> list[Floats]:
        return parallel.spread(of_piece, rows.pieces(piece_size(width)))

    pieces = found.run(of_table, lambda parts: [each for part in parts for each in part], width)
    return np.concatenate(pieces, out=np.empty((count, len(basis))))
