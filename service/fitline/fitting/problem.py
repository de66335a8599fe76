"""Read a source once into a factored summary, as precise as its numbers need."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline import limits, work
from fitline.core import conditioning, dd, inference, refinement, summary
from fitline.core.compiled import Floats, Integers
from fitline.core.rows import Rows
from fitline.core.system import System, factor
from fitline.data import formats, screening, survey
from fitline.data.design import Design, design_of, origins_of, plain_design, whole_seconds
from fitline.data.source import Source
from fitline.data.table import Table
from fitline.errors import InputError, no_rows
from fitline.schemas.answers import Notice
from fitline.schemas.options import Options

R = TypeVar("R")
CHEAP_WIDTH = 12  # up to here extended precision costs less than reading a file twice might


class LeftOut(NamedTuple):
    dropped: Any  # rows with a missing value: a count per series, or 0
    notes: tuple[Notice, ...]


class Problem(NamedTuple):
    """A stack of series, ready for any solver."""

    source: Source
    design: Design
    origins: Integers
    summary: summary.Summary
    left_out: LeftOut
    system: System
    estimates: inference.Estimates  # of least squares

    def reduce(self, function: Callable[[Table, Rows], R], merge: Callable[[list[R]], R]) -> R:
        """Another pass over the rows."""
        return self.source.reduce(partial(_with_rows, self.design, self.origins, function), merge)

    def centred(self) -> System:
        """The system with an intercept, whether the model has one or not."""
        if self.system.intercept:
            return self.system
        return factor(self.summary, self.design.shifts(self.origins), True)


def _with_rows(
    design: Design, origins: Integers, function: Callable[[Table, Rows], R], table: Table
) -> R:
    return function(table, design.rows(table, origins))


def prepare(source: Source, options: Options, extended: bool = False) -> Problem:
    """The first rows suggest the features. If later rows prove them wrong, all are surveyed."""
    limits.enforce("max_degree", options.degree, "degree", "degree")
    first = source.first
    time_unit = options.time_unit or "day"
    if options.time_unit and not any(
        c.format and c.format.kind in ("time", "duration") for c in first.columns
    ):
        detail = (
            "time_unit has no effect, since no column holds times or durations. "
            "For seconds since 1970, set date_format to %s."
        )
        raise InputError("invalid_option", detail, "time_unit")
    plain = first.numeric and not any(formats.worth_keeping(each.format) for each in first.features)
    if options.degree == 1 and first.length and plain:  # there is nothing to survey
        names = tuple([column.name for column in first.features])
        return _prepare(source, plain_design(names, time_unit), options, extended)

    def planned(found: survey.Survey) -> Problem:
        if found.rows == 0:
            raise _nothing_to_fit(first)
        features = survey.features_of(found, options)
        return _prepare(source, design_of(features, time_unit, "x"), options, extended)

    look = partial(survey.survey, options.degree)
    found = look(first)
    if source.whole:
        return planned(found)
    # Few rows cannot show that a column holds identifiers, or only 0 and 1.
    if found.rows > 2 * survey.MOST_LEVELS and not any(each.binary for each in found.findings):
        try:
            return planned(found)
        except InputError as error:
            if error.code != "unknown_category":
                raise
    return planned(source.reduce(look, survey.merge))


def _prepare(source: Source, design: Design, options: Options, extended: bool) -> Problem:
    origins = _origins(design, source.first)
    width = len(design.power)
    squares = len(origins) * width * width
    work.current.get().expect((source.first.length + 10 * width) * width * width, 400 * squares)
    fast = not extended and (
        source.first.length > 2 * width if source.whole else width > CHEAP_WIDTH
    )
    summed, left_out = source.reduce(partial(_summarise, design, origins, fast), _merge)

    system = factor(summed, design.shifts(origins), options.fit_intercept)
    estimates = inference.estimate(summed, system, system.solution, np.zeros(len(origins)))
    problem = Problem(source, design, origins, summed, left_out, system, estimates)
    if not summed.rounded and max(system.doubt.tolist()) > conditioning.MOST_DOUBT:
        problem = _refined(problem)
    if width > 3 or not options.fit_intercept:
        numbers = conditioning.condition_numbers(problem.centred())
        problem.estimates.figures[:, inference.CONDITION] = numbers
    if summed.rounded and not conditioning.float64_sufficed(system.at(0), estimates):
        return _prepare(source, design, options, extended=True)
    return problem


def _origins(design: Design, table: Table) -> Integers:
    origins = np.repeat(design.origins, len(table.offsets) - 1, axis=0)
    for k, column in enumerate([*table.features, table.y]):
        if column and column.kind == "number":
            origins[:, k] = origins_of(column.values, table.offsets)
        elif column and column.kind == "time" and len(origins) > 1:
            origins[:, k] = whole_seconds(column.values[table.offsets[:-1]])
    return origins


def _summarise(
    design: Design, origins: Integers, fast: bool, table: Table
) -> tuple[summary.Summary, LeftOut]:
    summed = summary.summarise(design.rows(table, origins), design.power, fast)
    if not summed.finite:
        screening.screen(table, drop_missing=False)
        raise beyond_float64()
    return summed, LeftOut(table.dropped, table.notes)


def _merge(parts: list[tuple[summary.Summary, LeftOut]]) -> tuple[summary.Summary, LeftOut]:
    summaries, left_out = zip(*parts, strict=True)
    notes = tuple({note.message: note for part in left_out for note in part.notes}.values())[:10]
    return summary.merge(summaries), LeftOut(sum(part.dropped for part in left_out), notes)


class NotStackable(Exception):  # noqa: N818 (a signal, not an error)
    """Some series of a stack need a fit of their own."""


def _refined(problem: Problem) -> Problem:
    if len(problem.origins) > 1:
        raise NotStackable
    system, skip = problem.system, np.zeros(len(problem.design.power), np.int64)
    while True:
        products = problem.reduce(partial(_residual_products, system), dd.total)
        if (dependent := refinement.refine(system, products)) is None:
            break
        skip[dependent] = 1
        system = factor(
            problem.summary, problem.design.shifts(problem.origins), system.intercept, skip
        )
    estimates = inference.estimate(problem.summary, system, system.solution, np.zeros(1))
    return problem._replace(system=system, estimates=estimates)


def _residual_products(system: System, table: Table, rows: Rows) -> dd.Wide:
    if table.length == 0:
        return np.zeros_like(system.gram[0])
    return refinement.residual_products(rows, system)


def _nothing_to_fit(table: Table) -> InputError:
    if table.positions is None:
        return no_rows("x")
    detail = "No rows are left: each has a missing value or a weight of 0."
    return InputError("no_rows", f"{detail} Leave out any column that is empty.", "x")


def beyond_float64() -> InputError:
    detail = "The answer is beyond float64. Rescale x, y or the weights, or lower the degree."
    return InputError("invalid_value", detail, "x")


def stacked(parts: list[Floats]) -> Floats:
    """A merge for passes that keep something of every row."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
