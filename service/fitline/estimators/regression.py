"""The step that every linear estimator builds on: sum the rows, and factor the sums.

It is as precise as the numbers need. Large data is summed in float64 first. If that leaves ten
digits in doubt it is summed again in double-double, and past that it is refined.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.core import bases, conditioning, dd, refinement, summary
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
from fitline.estimators.absorbing import Effects, absorb
from fitline.execution import work
from fitline.schemas.answers import Notice

R = TypeVar("R")
RowsOf = Callable[[Table], Rows]
CHEAP_WIDTH = 12  # up to here extended precision costs less than reading a file twice might
EXTENDED = "extended"  # in a dataset's memo, it rules out float64 sums


class NeedsExtended(Exception):  # noqa: N818 (a signal, not an error)
    """Float64 sums were enough for the coefficients, but not for a later step."""


class NeedsColumns(Exception):  # noqa: N818 (a signal, not an error)
    """A category was absorbed to save time, but this fit needs a column for each level."""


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
    effects: Effects | None = None  # that were taken out of its rows

    def run(
        self,
        function: Callable[[Table, Rows], R],
        merge: Callable[[list[R]], R],
        cost: float,
        held: int = 0,
    ) -> R:
        """Another pass over the same rows."""
        return self.dataset.run(
            partial(_with_rows, self.rows_of, function), merge, cost, held or _held(self.design)
        )

    def centred(self) -> Factorization:
        """The factorization with an intercept, whether the model has one or not."""
        if self.system.intercept:
            return self.system
        return factor(self.summary, _shifts(self.design), True, self.system.mixing)


def _held(design: Design) -> int:
    """A formula's columns are worked out, where plain features are read in place."""
    return len(design.terms.power) if design.terms.formula else 0


def _shifts(design: Design) -> dd.DoubleDouble:
    return dd.NOTHING if design.terms.absorbed else design.shifts()


def _with_rows(rows_of: RowsOf, function: Callable[[Table, Rows], R], table: Table) -> R:
    return function(table, rows_of(table))


def regress(dataset: Dataset, design: Design) -> Regression:
    """The methods of a comparison share one."""
    if (known := dataset.memo.get(design.terms)) is None:
        fast = EXTENDED not in dataset.memo
        found = (
            _within(dataset, design, fast)
            if design.terms.absorbed
            else regress_rows(dataset, design, design.rows, fast)
        )
        dataset.memo[design.terms] = found[1:]  # without the dataset, which would make a cycle
        return found
    return Regression(dataset, *known)


def _within(dataset: Dataset, design: Design, fast: bool) -> Regression:
    """On what the absorbed effects leave of the columns. One that they use up is set to 0."""
    effects = absorb(dataset, design)
    while True:
        found = regress_rows(dataset, design, effects.rows_of, fast)._replace(effects=effects)
        system = found.system.at(0)
        left = np.ldexp(system.pivots.real, 2 * system.exponent + system.exponent[0])
        # The effects are good to 1e-12, so a share of 1e-9 is no part of the column's own.
        spent = np.flatnonzero((left <= 1e-18 * effects.explained)[1:-1]) + 1
        # Effects are taken out in float64, which leaves a nearly exact fit too few digits.
        degenerate = len(spent) or left[-1] <= 1e-12 * effects.explained[-1]
        if design.reported and (degenerate or found.estimates.statistics["conditions"].any()):
            raise NeedsColumns
        if not len(new := np.setdiff1d(spent, effects.gone)):
            return found._replace(estimates=estimates_at(found, found.system.solution, np.zeros(1)))
        own = np.ldexp(system.gram.diagonal().real, 2 * system.exponent + system.exponent[0])
        alone = own[new] <= 1e-18 * effects.explained[new]
        effects = effects._replace(
            gone=np.union1d(effects.gone, new[alone] if alone.any() else new[:1])
        )


def regress_rows(dataset: Dataset, design: Design, rows_of: RowsOf, fast: bool) -> Regression:
    """`fast` allows float64 sums."""
    table, power, mixing = dataset.first, design.terms.power, design.terms.mixing
    width, series = len(power), len(table.offsets) - 1
    if dataset.whole and (series > 1 or summary.is_small(table.length, width)):
        work.expect((table.length + 10 * width * series) * width**2, 400 * series * width**2)
        if not (
            short := fit_short(rows_of(table), power, _shifts(design), design.intercept, mixing)
        ):
            raise dataset.run(_fault, lambda faults: faults[0])
        found = Regression(dataset, design, rows_of, *short, LeftOut(table.dropped, table.notes))
    else:
        work.expect(10 * width**3, 400 * width**2)
        fast = fast and (table.length > 2 * width if dataset.whole else width > CHEAP_WIDTH)
        task = partial(_summarise, rows_of, power, fast)
        summed, left_out = dataset.run(task, _merge, width**2, _held(design))
        system = factor(summed, _shifts(design), design.intercept, mixing)
        estimates = estimate(summed, system, system.solution, np.zeros(1))
        found = Regression(dataset, design, rows_of, summed, system, estimates, left_out)

    rounded = found.summary.rounded
    if not rounded and max(found.system.amplification.tolist()) > conditioning.MOST_AMPLIFICATION:
        found = _refined(found)
    if width > 3 or not design.intercept:
        numbers = conditioning.condition_numbers(found.centred())
        found.estimates.statistics["condition_number"] = numbers
    return (
        regress_rows(dataset, design, rows_of, False) if rounded and not _sufficed(found) else found
    )


def _sufficed(found: Regression) -> bool:
    number = found.estimates.statistics["condition_number"].item()
    if found.system.mixing.size:  # what was summed is better conditioned than the user's terms
        (number,) = conditioning.condition_numbers(found.centred()._replace(mixing=dd.NOTHING))
    return conditioning.float64_sufficed(found.system.at(0), found.estimates, number)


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
        system = factor(found.summary, _shifts(found.design), system.intercept, system.mixing, skip)
    estimates = estimate(found.summary, result, result.solution, np.zeros(1))
    return found._replace(system=result, estimates=estimates)


def _residual_products(system: Factorization, table: Table, rows: Rows) -> dd.DoubleDouble:
    if table.length == 0:
        return np.zeros_like(system.gram[0])
    return refinement.residual_products(rows, system)


def estimates_at(found: Regression, vector: dd.DoubleDouble, excess: Any) -> Estimates:
    """Of another solution to the same rows. See `estimate` for `excess`."""
    if found.effects:
        return _counting_effects(found, vector, excess)
    estimates = estimate(found.summary, found.system, vector, excess)
    estimates.statistics["condition_number"] = found.estimates.statistics["condition_number"]
    return estimates


def _counting_effects(found: Regression, vector: dd.DoubleDouble, excess: Any) -> Estimates:
    """The statistics are the full model's, in which the effects are parameters too."""
    assert found.effects is not None
    absorbed, rows, system = sum(found.effects.ranks), found.summary.rows.item(), found.system.at(0)
    estimates = estimate(
        found.summary._replace(rows=found.summary.rows - absorbed), found.system, vector, excess
    )
    (record,), units = estimates.statistics, 2 * system.exponent[-1] + system.exponent[0]
    residual = np.ldexp(system.pivots[-1].real + excess[0], units)
    total = np.ldexp(total_within(system), units) + found.effects.explained[-1]
    record["rows"], record["rank"] = rows, record["rank"] + absorbed
    record["r_squared"] = 1 - residual / total
    record["adjusted"] = 1 - residual / total * (rows - 1) / record["freedom"]
    deviance = rows * (np.log(2 * np.pi * residual / rows) + 1) - found.summary.log_weight[0]
    record["aic"], record["bic"] = deviance + np.array([2, np.log(rows)]) * record["rank"]
    record["condition_number"] = found.estimates.statistics["condition_number"][0]
    if found.design.reported:
        record["f"] = (total - residual) / (record["rank"] - 1) / (residual / record["freedom"])
        record["condition_number"] = np.nan
    return estimates


def total_within(system: Factorization) -> float:
    """y's sum of squares about 0 on z's scale, for a fit with no intercept."""
    return dd.congruence(system.basis(bases.WORKING)[-1:], system.gram).real.item()


def beyond_float64() -> InputError:
    detail = "The answer is beyond float64. Rescale x, y or the weights, or lower the degree."
    return InputError("invalid_value", detail, "x")
