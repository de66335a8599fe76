"""Cluster-robust errors (CR1), which hold when the rows of a cluster are correlated."""

import zlib
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.core import keyed, sandwich
from fitline.core.compiled import Floats, Integers
from fitline.core.factorization import Factorization
from fitline.core.projection import cross_products, residuals_of, weights_of
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.cells import factorise
from fitline.data.table import Table
from fitline.design.effects import Levels
from fitline.design.inputs import Inputs
from fitline.errors import InputError
from fitline.estimators.estimator import Needs, Solution
from fitline.inference.covariance import Covariance, CovarianceKind
from fitline.inference.heteroskedastic import of_meat, without_sandwich
from fitline.schemas.options import Options


def offer(options: Options) -> CovarianceKind | None:
    return CovarianceKind(_of, Needs.MORE_PASSES | Needs.ONE_SERIES) if options.cluster else None


class _Scores(NamedTuple):
    labels: list[str]
    sums: Floats  # for each label: its number of rows, and its scores in orthonormal coordinates


def _scores(system: Factorization, fast: bool, table: Table, rows: Rows) -> _Scores:
    column = Inputs(table, "day").categories(table.derivation.cluster)
    labels, keys, stack = column.labels or [], column.values, system.at(0)
    if fast:  # the columns are well conditioned, so their sums can be turned afterwards
        factors = weights_of(rows, stack.exponent[0]) * residuals_of(
            rows, system, system.solution, True
        )
        sums = keyed.sums(rows, stack.centre, factors, keys, len(labels))
        sums = np.ldexp(sums, -stack.power * stack.exponent) @ stack.orthonormal().real.T
    else:
        each = sandwich.measure(
            rows, stack, sandwich.measuring_matrix(stack, stack.solution), False
        )
        terms = [Term(k) for k in range(len(each.coordinates))]
        turned = rows_of(each.coordinates, terms, None, None, table.offsets)
        sums = keyed.sums(
            turned, np.zeros(len(terms) + 2), each.weights * each.residuals, keys, len(labels)
        )[:, 1:-1]
    return _Scores(labels, np.c_[np.bincount(keys, minlength=len(labels)), sums])  # type: ignore[arg-type]


def _merge(parts: list[_Scores]) -> _Scores:
    if all(part.labels is parts[0].labels for part in parts):
        return _Scores(parts[0].labels, sum(part.sums for part in parts))  # type: ignore[arg-type]
    labels, places = factorise([label for part in parts for label in part.labels])
    sums = np.zeros((len(labels), parts[0].sums.shape[1]))
    np.add.at(sums, places, np.vstack([part.sums for part in parts]))
    return _Scores(labels, sums)


def _cluster_ranges(levels: Levels, table: Table) -> Integers:
    """For each absorbed level: the least hash of its rows' clusters, and the greatest negated."""
    column = Inputs(table, "day").categories(table.derivation.cluster)
    labels, (codes, places) = column.labels or (), np.unique(column.values, return_inverse=True)
    hashes = np.array([zlib.crc32(labels[code].encode()) for code in codes], np.int64)[places]
    ranges = np.full((2, levels.starts[-1]), 2**40)
    for keys in levels.keys(table):
        np.minimum.at(ranges[0], keys, hashes)
        np.minimum.at(ranges[1], keys, -hashes)
    return ranges


def _crossing(levels: Levels, ranges: Integers) -> list[int]:
    """The free parameters of each factor that has a level in two clusters."""
    spans = pairwise(levels.starts)
    return [b - a - 1 for a, b in spans if (ranges[0, a:b] < -ranges[1, a:b]).any()]


def _nested_parameters(solution: Solution) -> int:
    """Effects that lie within clusters cost no degrees of freedom, but for the intercept."""
    found = solution.regression
    if not (effects := found.effects):
        return 0
    levels, head = effects.levels, found.dataset.first.head()
    look = partial(_cluster_ranges, levels)
    # The first rows mostly show that every factor but the clusters' own crosses them.
    free = _crossing(levels, look(head))
    if len(free) + (head.derivation.cluster in levels.names) < len(levels.names):
        free = _crossing(levels, found.dataset.run(look, partial(np.min, axis=0)))
    return max(sum(effects.ranks) - 1 - sum(free), 0)


def _of(solution: Solution) -> Covariance:
    if trivial := without_sandwich(solution):
        return trivial
    found, (statistics,) = solution.regression, solution.estimates.statistics
    fast, width = found.summary.rounded, len(found.system.power)
    sums = found.run(
        partial(_scores, found.system, fast), _merge, 4 * width * (1 if fast else width), width
    ).sums
    sums = sums[sums[:, 0] > 0, 1:]
    clusters, rows = len(sums), int(statistics["rows"])
    if clusters < 2:
        raise InputError("invalid_value", "Every row is in one cluster. It takes two.", "cluster")
    freedom = statistics["freedom"] + _nested_parameters(solution)
    correction = clusters / (clusters - 1) * (rows - 1) / freedom
    meat = cross_products(sums.T, np.ones(clusters), False)
    return of_meat(solution, meat, correction, clusters - 1)._replace(
        settings={"clusters": clusters}
    )
