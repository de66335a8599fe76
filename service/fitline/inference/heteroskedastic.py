"""White's sandwich errors HC0 to HC3, which hold when the rows' variances differ."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.core import dd, sandwich
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import ROUGH
from fitline.core.factorization import Factorization
from fitline.core.projection import cross_products, piece_size
from fitline.core.rows import Rows
from fitline.data.table import Table
from fitline.estimators.estimator import Needs, Solution
from fitline.estimators.regression import NeedsExtended
from fitline.execution import parallel, work
from fitline.inference.covariance import Covariance, CovarianceKind, classical
from fitline.schemas.answers import Notice
from fitline.schemas.options import Options

# A float64 leverage is off by about 1e-14, so 1 - h keeps 11 digits down to here.
LEAST_COMPLEMENT = 1e-3


def offer(options: Options) -> CovarianceKind | None:
    if not options.covariance.startswith("HC"):
        return None
    return CovarianceKind(partial(_of, options.covariance), Needs.MORE_PASSES | Needs.ONE_SERIES)


class _Meat(NamedTuple):
    products: DoubleDouble  # of the rows' scores, in orthonormal coordinates
    least_complement: float  # the least 1 - leverage
    row: int  # where that is


def _join(parts: list[_Meat]) -> _Meat:
    tightest = min(parts, key=lambda part: part.least_complement)
    return tightest._replace(products=dd.total([part.products for part in parts]))


def _meat(
    system: Factorization, matrix: DoubleDouble, kind: str, fast: bool, table: Table, rows: Rows
) -> _Meat:
    def of_piece(piece: Rows) -> _Meat:
        measured = sandwich.measure(piece, system, matrix, fast)
        factors = sandwich.score_factors(measured, kind)
        index = int(measured.complement.argmin())
        products = cross_products(measured.coordinates, factors, fast)
        return _Meat(products, measured.complement[index], table.row(piece.offsets[0] + index))

    if table.length == 0:
        return _Meat(np.zeros((matrix.shape[1] - 1,) * 2, np.complex128), 1.0, 0)
    return parallel.fold(of_piece, rows.pieces(piece_size(len(system.power))), _join)


def without_sandwich(solution: Solution) -> Covariance | None:
    """For a fit that has no errors, or only errors of 0."""
    if solution.inferable(0) and solution.estimates.statistics["sigma"][0] > 0:
        return None
    return classical(solution)._replace(residual_std=np.array([np.nan]))


def of_meat(
    solution: Solution, meat: DoubleDouble, correction: float, freedom: float
) -> Covariance:
    """The sandwich with this meat, times a small-sample correction."""
    found = solution.regression
    system = found.system.at(0)
    result = sandwich.sandwich(system, system.solution, meat, correction)
    if found.summary.rounded and result.cancelled:
        raise NeedsExtended
    root = result.root[None]
    directions = root if system.amplification > ROUGH else root.real.astype(complex)
    scales, unknown = np.ones(directions.shape[:2]), np.array([np.nan])
    return Covariance(
        result.errors[None], directions, scales, [freedom], np.array([result.wald]), unknown
    )


def _of(kind: str, solution: Solution) -> Covariance:
    if trivial := without_sandwich(solution):
        return trivial
    found, (statistics,) = solution.regression, solution.estimates.statistics
    system, fast = found.system.at(0), found.summary.rounded
    work.expect(1e6)
    # A converged solver has reached the least-squares solution too, but with fewer digits.
    matrix = sandwich.measuring_matrix(system, system.solution)
    meat = found.run(partial(_meat, system, matrix, kind, fast), _join, 4 * len(system.power) ** 2)
    if fast and meat.least_complement < LEAST_COMPLEMENT:
        raise NeedsExtended
    if meat.least_complement == 0 and kind in ("HC2", "HC3"):
        message = (
            f"Row {meat.row} alone decides a coefficient (its leverage is 1), so {kind} errors are "
            "undefined. Use HC0 or HC1, or leave the row out."
        )
        known, unknown = classical(solution), np.array([np.nan])
        notice = Notice("leverage_one", message)
        return Covariance(
            known.errors * np.nan, known.directions, known.scales, [0], unknown, unknown, (notice,)
        )
    freedom = int(statistics["freedom"])
    correction = statistics["rows"] / freedom if kind == "HC1" else 1.0
    return of_meat(solution, meat.products, correction, freedom)
