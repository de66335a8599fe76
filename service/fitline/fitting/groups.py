"""A batch from a file: one series per value of a column."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline import work
from fitline.data import evidence, readings
from fitline.data.files import source
from fitline.data.files.reader import Frame
from fitline.data.files.roles import Cast
from fitline.data.files.source import Part, Plan
from fitline.data.source import InMemory
from fitline.data.table import Column, Table, title
from fitline.errors import InputError, no_rows, quote
from fitline.fitting import stacks, tables
from fitline.fitting.columns import described
from fitline.schemas.answers import Batch, Identifier, Notice, SeriesFailure
from fitline.schemas.options import Options

OddCells = dict[int, tuple[str, str, str]]  # by row: the column, the cell, and what it should be


class Loaded(NamedTuple):
    table: Table
    groups: Column
    odd: OddCells


def _joined(pieces: Sequence[Column]) -> Column:
    if pieces[0].labels is None:
        return pieces[0]._replace(values=np.concatenate([piece.values for piece in pieces]))
    places: dict[str, int] = {}
    codes = []
    for piece in pieces:
        own = [places.setdefault(label, len(places)) for label in piece.labels or ()]
        codes.append(np.array([*own, -1])[piece.values])
    return pieces[0]._replace(values=np.concatenate(codes), labels=list(places))


def _set_aside(frame: Frame, plan: Plan, rules: readings.Rules, odd: OddCells) -> None:
    """Blank the cells that do not fit their column, so that only their own series fail."""
    for k, (raw, reading) in enumerate(zip(frame.columns, plan.readings, strict=True)):
        if isinstance(raw, pl.Series) and reading.kind != "category":
            cells = readings.cleaned(raw, rules)
            unfit = cells.is_not_null() & readings.parse(cells, reading, rules)[0].is_null()
            for index, cell in zip(unfit.arg_true(), cells.filter(unfit), strict=True):
                odd[frame.first_row + index] = plan.cast.columns[k].name, cell, reading.kind
            frame.columns[k] = raw.set(unfit, None)


def _load(parts: Sequence[Part], plan: Plan, forgiving: bool) -> Loaded:
    """The whole file, since a series' rows may lie anywhere in it."""
    pieces = []
    notes: tuple[str, ...] = ()
    odd: OddCells = {}
    for part in parts:
        for frame in source.frames_of(part, plan.readings):
            work.current.get().keep(32 * len(frame.columns) * len(frame.columns[0]))
            if forgiving:
                _set_aside(frame, plan, part.reader.rules, odd)
            pieces.append(plan.columns(part, frame))
            notes += frame.notes
    columns = [_joined(same) for same in zip(*pieces, strict=True)]
    if len(columns[0].values) == 0:
        raise no_rows()
    return Loaded(plan.table(columns, Frame([], 0, 0, notes)), columns[-1], odd)


def _identifiers(labels: Sequence[str]) -> list[Identifier]:
    """Whole numbers stay numbers, unless that would change how any is written."""
    numbers = pl.Series(labels, dtype=pl.String).cast(pl.Int64, strict=False)
    return numbers.to_list() if numbers.cast(pl.String).to_list() == list(labels) else list(labels)


def _refuse_odd(rows: np.ndarray, odd: OddCells) -> None:
    for row in filter(odd.__contains__, rows.tolist() if odd else ()):
        name, cell, kind = odd[row]
        detail = f"Row {row} of {title(name, name)}, {quote(cell)}, is not a {kind}. Correct it."
        raise InputError("invalid_value", detail, name, row)


def _fit_groups(
    parts: Sequence[Part],
    cast: Cast,
    options: Options,
    chosen: list[readings.Reading],
    forgiving: bool = False,
) -> Batch:
    plan, reader = Plan(cast, chosen, lambda table: table), parts[0].reader
    with source.located(reader.file.label, reader):
        table, groups, odd = _load(parts, plan, forgiving)
    ids = _identifiers(groups.labels or [])
    codes = np.where(groups.values < 0, len(ids), groups.values)
    ids += [None] * bool((groups.values < 0).any())  # rows with no group are a series too
    stacks.enforce_limits(len(ids), options)
    lengths = np.bincount(codes, minlength=len(ids))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(lengths)[:-1])
    named = [column.name for column in cast.columns if column.kind == "category"]

    def build(stack: Sequence[int]) -> tuple[InMemory, None]:
        rows = np.concatenate([members[k] for k in stack])
        _refuse_odd(rows, odd)
        stacked = table.taking(rows, np.cumsum([0, *lengths[list(stack)]]))._replace(notes=())
        return InMemory(stacked, options, named, reader.rules.loose), None

    with stacks.uncollected():
        sizes = dict(enumerate(lengths.tolist()))
        found = stacks.fit_alike(sizes, len(table.features), build, options, ids)
    results = [found[k] for k in sorted(found, key=lambda k: members[k][0])]
    failures = [result.error for result in results if isinstance(result, SeriesFailure)]
    for problem in failures[: int(1 + 1e8 // (1e6 + parts[0].size))]:  # each reads the file again
        if problem.row is not None and (place := reader.place(problem.row)):
            problem.detail += f" See {place}."
    warnings = [Notice("lines_skipped", note) for note in table.notes]
    return Batch(results, warnings, described(plan))


def fit_groups(files: tables.Tables, group_by: str, options: Options) -> Batch:
    parts, cast = files.cast(options, group_by)
    fit = partial(_fit_groups, parts, cast, options)
    try:
        return source.with_readings(parts, cast, files.fold, fit)
    except InputError as error:
        if error.code != "invalid_value" or error.row is None:
            raise
        found = list(map(evidence.forgiven, source.all_evidence(parts, files.fold)))
        try:
            return fit(source.choose_readings(parts, cast, found), forgiving=True)
        except readings.Misfit:
            raise error from None
