"""A batch from a file: one series per value of a column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fitline import work
from fitline.data import readings
from fitline.data.files import source
from fitline.data.files.roles import Cast
from fitline.data.files.source import Part, Plan
from fitline.data.source import InMemory
from fitline.data.table import Column, Table, one_series
from fitline.errors import InputError
from fitline.fitting import stacks, tables
from fitline.schemas.answers import Batch, Identifier, Notice, SeriesFailure
from fitline.schemas.options import Options


def _joined(pieces: Sequence[Column]) -> Column:
    if pieces[0].labels is None:
        return pieces[0]._replace(values=np.concatenate([piece.values for piece in pieces]))
    places: dict[str, int] = {}
    codes = []
    for piece in pieces:
        own = [places.setdefault(label, len(places)) for label in piece.labels or ()]
        codes.append(np.array([*own, -1])[piece.values])
    return pieces[0]._replace(values=np.concatenate(codes), labels=list(places))


def _load(part: Part, plan: Plan) -> tuple[Table, Column]:
    """The whole file, since a series' rows may lie anywhere in it, and its group column."""
    pieces, notes = [], []
    for each in [part._replace(piece=piece) for piece in part.reader.parts()]:
        for frame in source.frames_of(each, plan.readings):
            work.current.get().keep(32 * len(frame.columns) * len(frame.columns[0]))
            pieces.append(plan.columns(each, frame))
            notes += frame.notes
    columns = [_joined(same) for same in zip(*pieces, strict=True)]
    table = plan.table(columns, frame._replace(first_row=0, notes=tuple(notes)))
    return table._replace(offsets=one_series(len(columns[0].values))), columns[-1]


def _identifiers(labels: Sequence[str]) -> list[Identifier]:
    """Whole numbers stay numbers, unless that would change how any is written."""
    numbers = pl.Series(labels, dtype=pl.String).cast(pl.Int64, strict=False)
    return numbers.to_list() if numbers.cast(pl.String).to_list() == list(labels) else list(labels)


def _fit_groups(part: Part, cast: Cast, chosen: list[readings.Reading], options: Options) -> Batch:
    plan, reader = Plan(cast, chosen, lambda table: table), part.reader
    with source.located(reader.file.label, reader):
        table, groups = _load(part, plan)
        if table.length == 0:
            raise InputError("no_rows", "There are no rows to fit. Send at least one.")
    ids = _identifiers(groups.labels or [])
    codes = np.where(groups.values < 0, len(ids), groups.values)
    ids += [None] * bool((groups.values < 0).any())  # rows with no group are a series too
    stacks.enforce_limits(len(ids), options)
    order, lengths = np.argsort(codes, kind="stable"), np.bincount(codes, minlength=len(ids))
    members = np.split(order, np.cumsum(lengths)[:-1])
    named = [column.name for column in cast.columns if column.kind == "category"]

    def build(chosen: Sequence[int]) -> tuple[InMemory, None]:
        rows, offsets = (
            np.concatenate([members[k] for k in chosen]),
            np.cumsum([0, *lengths[list(chosen)]]),
        )
        return InMemory(
            table.taking(rows, offsets)._replace(notes=()), options, named, reader.rules.loose
        ), None

    in_order = sorted(range(len(ids)), key=lambda k: members[k][0])
    with stacks.uncollected():
        sizes = dict(enumerate(lengths.tolist()))
        results = stacks.fit_alike(sizes, len(table.features), build, options, ids)
    failures = [result.error for result in results.values() if isinstance(result, SeriesFailure)]
    for problem in failures[:20]:  # each look-up reads the file again
        if problem.row is not None and (place := reader.place(problem.row)):
            problem.detail += f" See {place}."
    warnings = [Notice("lines_skipped", note) for note in table.notes]
    return Batch([results[k] for k in in_order], warnings, tables.described(plan))


def fit_groups(files: tables.Tables, group_by: str, options: Options) -> Batch:
    parts, cast = files.cast(options, group_by)
    return source.with_readings(
        parts, cast, files.fold, lambda chosen: _fit_groups(parts[0], cast, chosen, options)
    )
