"""A solution's residuals, row by row, and what they say of the fit."""

import math
from typing import NamedTuple

import numpy as np

from fitline.core import collinear, conditioning, diagnostics, sandwich, summary
from fitline.core.compiled import Floats
from fitline.core.estimates import DEPENDENT
from fitline.core.projection import piece_size
from fitline.core.rows import Rows
from fitline.core.summary import Summary
from fitline.data.dataset import joined
from fitline.data.table import Table
from fitline.estimators.estimator import Needs, Solution
from fitline.estimators.regression import NeedsExtended, Regression
from fitline.execution import parallel, work
from fitline.inference.heteroskedastic import LEAST_COMPLEMENT

NEEDS = Needs.MORE_PASSES | Needs.ONE_SERIES | Needs.ALL_ROWS
_Part = tuple[Floats, list[Summary]]  # some figures for each row, and sums for Breusch-Pagan


class Residuals(NamedTuple):
    """Per used row, in the user's units. NaN is "undefined"."""

    row: np.ndarray
    fitted: Floats
    residuals: Floats
    whitened: Floats  # the residual times the root of its weight, on z's scale
    influence: diagnostics.Influence
    robust_weights: Floats | None
    mae: float
    durbin_watson: float
    breusch_pagan: float


def _join(parts: list[_Part]) -> _Part:
    sums = [each for _, some in parts for each in some]
    return joined([values for values, _ in parts]), [summary.merge(sums)] if sums else []


def residuals(solution: Solution) -> Residuals:
    """Leverage and what follows from it belong to least squares alone."""
    found, robust = solution.regression, solution.robustness
    system, fast = found.system.at(0), found.summary.rounded
    (statistics,), width = solution.estimates.statistics, len(system.power)
    ordinary = solution.inferable(0) and not robust
    work.expect(1e6, 400 * statistics["rows"])
    matrix = sandwich.measuring_matrix(system, system.solution if ordinary else solution.vector[0])

    def of_table(table: Table, rows: Rows) -> _Part:
        assert table.y is not None
        numbers, y = table.rows_as_sent(), table.y.values

        def of_piece(piece: Rows) -> _Part:
            each, span = sandwich.measure(piece, system, matrix, fast), slice(*piece.offsets)
            figures = each.residuals, each.weights, each.complement, each.deleted_squares
            values = np.array([numbers[span], y[span], *figures], float)
            return values, [diagnostics.variance_summary(each)]

        pieces = rows.pieces(piece_size(width))
        return parallel.fold(of_piece, pieces, _join) if pieces else (np.empty((6, 0)), [])

    per_row, (variance,) = found.run(of_table, _join, 8 * width**2)
    row, y, errors, weights, complement, deleted_squares = per_row
    least = min(complement.min(), deleted_squares.min() / system.pivots[-1].real if ordinary else 1)
    if fast and least < LEAST_COMPLEMENT:
        raise NeedsExtended
    # Where the other rows fit exactly, a row's residual has nothing to be compared with.
    deleted_squares[deleted_squares <= system.tolerances(system.solution) ** 2] = np.nan
    if not statistics["rmse"] > 0 and statistics["conditions"] & ~DEPENDENT:
        errors[:] = 0  # an exact fit leaves nothing but rounding
    whitened = errors * np.sqrt(weights)
    influence = diagnostics.influence(
        whitened,
        complement if ordinary else complement * np.nan,
        deleted_squares,
        *(statistics[name] for name in ("sigma", "rank", "freedom")),
    )
    robust_weights = None
    if robust:
        unit = np.ldexp(np.sqrt(np.ldexp(1.0, system.exponent[0])), system.exponent[-1])
        rounding = 100 * system.tolerances(solution.vector[0]) / np.sqrt(len(row)) + 1e-300
        robust_weights = robust.weight_of(np.abs(whitened) / max(robust.scale[0] / unit, rounding))
    mae = float(np.ldexp(np.average(np.abs(errors), weights=weights), system.exponent[-1]))
    errors = np.ldexp(errors, system.exponent[-1])
    unequal = diagnostics.breusch_pagan(variance) if whitened.any() else math.nan
    serial = diagnostics.durbin_watson(whitened)
    return Residuals(
        row.astype(np.int64),
        y - errors,
        errors,
        whitened,
        influence,
        robust_weights,
        mae,
        serial,
        unequal,
    )


def variance_inflation(found: Regression) -> Floats:
    system = (stack := found.centred()).at(0)
    factors = np.square(conditioning.inverse_root(stack, 0)).sum(axis=0)
    if system.dependent.size:
        factors[collinear.undetermined(system)[1:]] = np.nan
    return factors
