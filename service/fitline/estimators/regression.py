"""The step that every linear estimator builds on: sum the rows, and factor the sums.

It is as precise as the numbers need. Large data is summed in float64 first. If that leaves ten
digits in doubt it is summed again in double-double, and past that it is refined.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.core import conditioning, dd, refinement, summary
from fitline.core.estimates import Estimates, estimate
from fitline.core.factorization import Factorization, factor
from fitline.core.least_squares import fit_short
from fitline.core.rows import Rows
from fitline.core.summary import Summary
from fitline.data import screening
from fitline.data.dataset import Dataset, NotStackable
from fitline.data.table import Table
from fitline.design.design import Design
from fitline.errors import InputError
from fitline.execution import work
from fitline.schemas.answers import Notice

R = TypeVar("R")
RowsOf = Callable[[Table], Rows]
CHEAP_WIDTH = 12  # up to here extended precision costs less than reading a file twice might
EXTENDED = "extended"  # in a dataset's memo, it rules out float64 sums


class NeedsExtended(Exception):  # noqa: N818 (a signal, not an error)
    """Float64 sums were enough for the coefficients, but not for a later step."""


class LeftOut(NamedTuple):
    dropped: Any  # rows with a missing value: a count per series, or 0
    notes: tuple[Notice, ...]


class Regression(NamedTuple):
    """Least squares on each series of a stack."""

    dataset: Dataset
    design: Design
    rows_of: RowsOf  # the design's own, or one that reweights them
    summary: Summary
    system: Factorization
    estimates: Estimates
    left_out: LeftOut

    def run(
        self, function: Callable[[Table, Rows], R], merge: Callable[[list[R]], R], cost: float
    ) -> R:
        """Another pass over the same rows."""
        return self.dataset.run(partial(_with_rows, self.rows_of, function), merge, cost)

    def centred(self) -> Factorization:
        """The factorization with an intercept, whether the model has one or not."""
        if self.system.intercept:
            return self.system
        return factor(self.summary, self.design.shifts(), True)


def _with_rows(rows_of: RowsOf, function: Callable[[Table, Rows], R], table: Table) -> R:
    return function(table, rows_of(table))


def regress(dataset: Dataset, design: Design) -> Regression:
    """The methods of a comparison share one."""
    if (known := dataset.memo.get(design.terms)) is None:
        found = regress_rows(dataset, design, design.rows, EXTENDED not in dataset.memo)
        dataset.memo[design.terms] = found[1:]  # without the dataset, which would make a cycle
        return found
    return Regression(dataset, *known)


def regress_rows(dataset: Dataset, design: Design, rows_of: RowsOf, fast: bool) -> Regression:
    """`fast` allows float64 sums."""
    table, power = dataset.first, design.terms.power
    width, series = len(power), len(table.offsets) - 1
    if dataset.whole and (series > 1 or summary.is_small(table.length, width)):
        work.expect((table.length + 10 * width * series) * width**2, 400 * series * width**2)
        if not (short := fit_short(rows_of(table), power, design.shifts(), design.intercept)):
            raise dataset.run(_fault, lambda faults: faults[0])
        found = Regression(dataset, design, rows_of, *short, LeftOut(table.dropped, table.notes))
    else:
        work.expect(10 * width**3, 400 * width**2)
        fast = fast and (table.length > 2 * width if dataset.whole else width > CHEAP_WIDTH)
        summed, left_out = dataset.run(partial(_summarise, rows_of, power, fast), _merge, width**2)
        system = factor(summed, design.shifts(), design.intercept)
        estimates = estimate(summed, system, system.solution, np.zeros(1))
        found = Regression(dataset, design, rows_of, summed, system, estimates, left_out)

    rounded = found.summary.rounded
    if not rounded and max(found.system.amplification.tolist()) > conditioning.MOST_AMPLIFICATION:
        found = _refined(found)
    if width > 3 or not design.intercept:
        numbers = conditioning.condition_numbers(found.centred())
        found.estimates.statistics["condition_number"] = numbers
    if rounded and not conditioning.float64_sufficed(found.system.at(0), found.estimates):
        return regress_rows(dataset, design, rows_of, fast=False)
    return found


def _fault(table: Table) -> InputError:
    """Why a table's sums are not finite."""
    screening.screen(table, drop_missing=False)
    return beyond_float64()


def _summarise(rows_of: RowsOf, power: Any, fast: bool, table: Table) -> tuple[Summary, LeftOut]:
    summed = summary.summarise(rows_of(table), power, fast)
    if not summed.finite:
        raise _fault(table)
    return summed, LeftOut(table.dropped, table.notes)


def _merge(parts: list[tuple[Summary, LeftOut]]) -> tuple[Summary, LeftOut]:
    summaries, left_out = zip(*parts, strict=True)
    notes = tuple({note.message: note for part in left_out for note in part.notes}.values())[:10]
    return summary.merge(summaries), LeftOut(sum(part.dropped for part in left_out), notes)


def _refined(found: Regression) -> Regression:
    if len(found.summary.rows) > 1:
        raise NotStackable
    system, width = found.system, len(found.system.power)
    skip = np.zeros(width, np.int64)
    while True:
        products = found.run(partial(_residual_products, system), dd.total, 10 * width**2)
        result = refinement.refined(system, products)
        if not isinstance(result, int):
            break
        skip[result] = 1
        system = factor(found.summary, found.design.shifts(), system.intercept, skip)
    estimates = estimate(found.summary, result, result.solution, np.zeros(1))
    return found._replace(system=result, estimates=estimates)


def _residual_products(system: Factorization, table: Table, rows: Rows) -> dd.DoubleDouble:
    if table.length == 0:
        return np.zeros_like(system.gram[0])
    return refinement.residual_products(rows, system)


def estimates_at(found: Regression, vector: dd.DoubleDouble, excess: Any) -> Estimates:
    """Of another solution to the same rows. See `estimate` for `excess`."""
    estimates = estimate(found.summary, found.system, vector, excess)
    estimates.statistics["condition_number"] = found.estimates.statistics["condition_number"]
    return estimates


def beyond_float64() -> InputError:
    detail = "The answer is beyond float64. Rescale x, y or the weights, or lower the degree."
    return InputError("invalid_value", detail, "x")
