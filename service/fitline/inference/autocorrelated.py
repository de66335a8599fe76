"""Newey-West (HAC) errors, which hold when neighbouring rows are correlated.

With Bartlett's weights the meat is Σ S·Sᵀ / (lags + 1), where S runs over the sums of every
lags + 1 consecutive scores, with zeros beyond the ends. So its cost does not grow with the lags.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fitline.core import dd, diagnostics, sandwich
from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.projection import cross_products, residuals_of
from fitline.core.rows import Rows
from fitline.data.table import Table
from fitline.errors import InputError, quote
from fitline.estimators.estimator import Needs, Solution
from fitline.execution import work
from fitline.inference.covariance import Covariance, CovarianceKind
from fitline.inference.heteroskedastic import of_meat, without_sandwich
from fitline.schemas.options import Options

LEAST_ROWS = 20  # to warn of autocorrelation


def offer(options: Options) -> CovarianceKind | None:
    needs = Needs.MORE_PASSES | Needs.ONE_SERIES
    return (
        CovarianceKind(partial(_of, options.lags), needs) if options.covariance == "HAC" else None
    )


class _Run(NamedTuple):
    """Of some consecutive rows. Scores have a column for each row."""

    products: DoubleDouble  # of the windows that lie wholly inside
    head: Floats  # the first and last `lags` scores, for the windows that do not
    tail: Floats
    times: np.ndarray  # the first and last, if there is a time feature
    directions: frozenset[int] = frozenset()  # in which those ever step


def _windows(scores: Floats, lags: int) -> DoubleDouble:
    running = np.hstack([np.zeros((len(scores), 1)), scores.cumsum(axis=1)])
    sums = running[:, lags + 1 :] - running[:, : max(running.shape[1] - lags - 1, 0)]
    return cross_products(sums, np.ones(sums.shape[1]), False)


def _directions(times: np.ndarray) -> frozenset[int]:
    return frozenset(
        sign
        for sign, steps in ((1, np.greater), (-1, np.less))
        if steps(times[1:], times[:-1]).any()
    )


def _last(scores: Floats, count: int) -> Floats:
    return scores[:, max(scores.shape[1] - count, 0) :].copy()


def _run(
    system: Factorization, matrix: DoubleDouble, fast: bool, lags: int, table: Table, rows: Rows
) -> _Run:
    each = sandwich.measure(rows, system, matrix, fast)
    scores = each.coordinates * (each.weights * each.residuals)
    times = next((c.values for c in table.features if c.kind == "time"), np.zeros(0, "M8[s]"))
    ends = times[[0, -1]] if len(times) else times
    return _Run(
        _windows(scores, lags),
        scores[:, :lags].copy(),
        _last(scores, lags),
        ends,
        _directions(times),
    )


def _joined(lags: int, one: _Run, other: _Run) -> _Run:
    across = _windows(np.hstack([one.tail, other.head]), lags)
    times = np.concatenate([one.times, other.times])
    return _Run(
        dd.total([one.products, across, other.products]),
        np.hstack([one.head, other.head])[:, :lags],
        _last(np.hstack([one.tail, other.tail]), lags),
        times[[0, -1]] if len(times) else times,
        one.directions | other.directions | _directions(times),
    )


def _of(lags: int | None, solution: Solution) -> Covariance:
    found, (statistics,) = solution.regression, solution.estimates.statistics
    rows, freedom, width = (
        int(statistics["rows"]),
        int(statistics["freedom"]),
        len(found.system.power),
    )
    lags = int(4 * (rows / 100) ** (2 / 9)) if lags is None else lags
    if trivial := without_sandwich(solution):
        return trivial._replace(settings={"lags": lags})
    if lags >= rows:
        raise InputError("invalid_option", f"lags must be below the {rows:,} rows.", "lags")
    work.expect(1e6, 1000 * lags * width)
    system, join = found.system.at(0), partial(_joined, lags)
    matrix = sandwich.measuring_matrix(system, system.solution)
    task = partial(_run, system, matrix, found.summary.rounded, lags)
    whole = found.run(task, partial(reduce, join), 8 * width**2, 4 * width)
    if len(whole.directions) > 1:
        name = next(column.name for column in found.dataset.first.features if column.kind == "time")
        detail = (
            f"HAC errors take the rows in order, and {quote(name)} is out of order. Sort by it."
        )
        raise InputError("invalid_value", detail, "covariance")
    zeros = np.zeros((len(whole.head), lags))
    edge = _Run(np.zeros_like(whole.products), zeros, zeros, whole.times[:0])
    meat = join(join(edge, whole), edge).products
    return of_meat(solution, meat, rows / freedom / (lags + 1), freedom)._replace(
        settings={"lags": lags}
    )


def durbin_watson_in_time(solution: Solution) -> list[float] | None:
    """For each series in memory whose rows are in the order of a time, and otherwise NaN."""
    found = solution.regression
    table = found.dataset.first
    times = next((each.values for each in table.features if each.values.dtype.kind == "M"), None)
    if times is None or not found.dataset.whole or table.length < LEAST_ROWS:
        return None
    residuals = residuals_of(
        found.rows_of(table), found.system, solution.vector, found.summary.rounded
    )
    if table.weights:
        residuals *= np.sqrt(table.weights.values)
    out = np.empty(len(solution.vector))
    diagnostics.serial(
        residuals,
        np.require(times.view(np.int64), None, ["C", "W"]),
        table.offsets,
        LEAST_ROWS,
        out,
    )
    return out.tolist()
