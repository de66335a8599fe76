"""The second pass over the rows, for what a summary cannot give: robust errors and diagnostics."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline import parallel, work
from fitline.core import collinear, conditioning, dd, diagnostics, inference, robust, summary
from fitline.core.compiled import Floats
from fitline.core.projection import cross_products, piece_size
from fitline.core.rows import Rows
from fitline.core.system import System
from fitline.data.table import Table
from fitline.fitting.problem import Problem, stacked
from fitline.fitting.solving import Solved


class NeedsExtended(Exception):  # noqa: N818 (a signal, not an error)
    """Float64 sums were enough for the coefficients, but not for this."""


class _Meat(NamedTuple):
    products: dd.Wide
    least_slack: float
    row: int  # where the slack is least


def _join_meat(parts: list[_Meat]) -> _Meat:
    tightest = min(parts, key=lambda part: part.least_slack)
    return tightest._replace(products=dd.total([part.products for part in parts]))


def _meat(
    system: System, matrix: dd.Wide, kind: str, fast: bool, table: Table, rows: Rows
) -> _Meat:
    def of_piece(piece: Rows) -> _Meat:
        measured = robust.measure(piece, system, matrix, fast)
        products = cross_products(measured.coordinates, robust.score_factors(measured, kind), fast)
        index = int(measured.slack.argmin())
        return _Meat(products, measured.slack[index], table.row(piece.offsets[0] + index))

    if table.length == 0:
        return _Meat(np.zeros((matrix.shape[1] - 1,) * 2, np.complex128), 1.0, 0)
    return parallel.fold(of_piece, rows.pieces(piece_size(len(system.power))), _join_meat)


def robust_errors(problem: Problem, solved: Solved, kind: str) -> robust.Sandwich | int:
    """The sandwich, or the row of leverage 1 that leaves HC2 and HC3 undefined."""
    system, fast = problem.system.at(0), problem.summary.rounded
    solution = system.solution  # which a converged solver has reached, but with fewer digits
    rows = int(problem.summary.rows[0])
    work.current.get().expect(1e6 + 4 * rows * len(solution) ** 2)
    matrix = robust.measuring_matrix(system, solution)
    meat = problem.reduce(partial(_meat, system, matrix, kind, fast), _join_meat)
    if fast and meat.least_slack < 1e-3:
        raise NeedsExtended
    if meat.least_slack == 0 and kind in ("HC2", "HC3"):
        return meat.row
    correction = rows / solved.estimates.figures[0, inference.FREEDOM] if kind == "HC1" else 1.0
    sandwich = robust.sandwich(system, solution, meat.products, correction)
    if fast and sandwich.cancelled:
        raise NeedsExtended
    return sandwich


class Details(NamedTuple):
    """Per used row, in the user's units. NaN is "undefined"."""

    row: np.ndarray
    y: Floats
    residuals: Floats
    whitened: Floats  # the residual times the root of its weight, on z's scale
    influence: diagnostics.Influence
    mae: float
    durbin_watson: float
    breusch_pagan: float


def details(problem: Problem, solved: Solved, inferred: bool) -> Details:
    """Leverage and what follows from it belong to least squares, so they need `inferred`."""
    system, fast = problem.system.at(0), problem.summary.rounded
    count, width = int(problem.summary.rows[0]), len(system.power)
    work.current.get().expect(1e6 + 8 * count * width * width, 400 * count)
    matrix = robust.measuring_matrix(system, system.solution if inferred else solved.solution[0])

    def join(
        parts: list[tuple[Floats, list[summary.Summary]]],
    ) -> tuple[Floats, list[summary.Summary]]:
        sums = [each for _, some in parts for each in some]
        return stacked([values for values, _ in parts]), [summary.merge(sums)] if sums else []

    def of_table(table: Table, rows: Rows) -> tuple[Floats, list[summary.Summary]]:
        assert table.y is not None
        numbers, y = table.rows_as_sent(), table.y.values

        def of_piece(piece: Rows) -> tuple[Floats, list[summary.Summary]]:
            measured, span = robust.measure(piece, system, matrix, fast), slice(*piece.offsets)
            values = np.array([numbers[span], y[span], *measured[1:]], float)
            return values, [diagnostics.variance_summary(measured)]

        pieces = rows.pieces(piece_size(width))
        return parallel.fold(of_piece, pieces, join) if pieces else (np.empty((6, 0)), [])

    (row, y, residuals, weights, slack, rest), (variance,) = problem.reduce(of_table, join)
    if fast and (slack.min() < 1e-3 or (inferred and rest.min() < 1e-3 * system.squares[-1].real)):
        raise NeedsExtended
    # Where the other rows fit exactly, a row's residual has nothing to be compared with.
    rest[rest <= system.tolerances(system.solution) ** 2] = np.nan
    figures = solved.estimates.figures[0]
    if not figures[inference.RMSE] > 0 and solved.flags[0] & ~inference.DEPENDENT:
        residuals[:] = 0  # an exact fit leaves nothing but rounding
    whitened = residuals * np.sqrt(weights)
    sigma, rank, freedom = figures[[inference.SIGMA, inference.RANK, inference.FREEDOM]]
    influence = diagnostics.influence(
        whitened, slack if inferred else slack * np.nan, rest, sigma, rank, freedom
    )
    with np.errstate(over="ignore"):
        mae = float(np.ldexp(np.average(np.abs(residuals), weights=weights), system.exponent[-1]))
        residuals = np.ldexp(residuals, system.exponent[-1])
    unequal = diagnostics.breusch_pagan(variance) if whitened.any() else math.nan
    serial = diagnostics.durbin_watson(whitened)
    return Details(row.astype(np.int64), y, residuals, whitened, influence, mae, serial, unequal)


def variance_inflation(problem: Problem) -> Floats:
    system = problem.centred().at(0)
    with np.errstate(all="ignore"):
        factors = np.square(conditioning.inverse_root(system)).sum(axis=0)
    if system.dependent.size:
        factors[collinear.undetermined(system)[1:]] = np.nan
    return factors
