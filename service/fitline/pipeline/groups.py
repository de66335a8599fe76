"""A batch from a table: one series per value of a column."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.data import formats
from fitline.data.cells import Text
from fitline.data.files.opening import located
from fitline.data.files.reader import Frame
from fitline.data.formats import Rules
from fitline.data.table import Column, Table, title
from fitline.data.tables import audit, source
from fitline.data.tables.parts import Part, frames_of
from fitline.data.tables.settling import Settling
from fitline.data.tables.source import Conversion, Unfit
from fitline.design.derivation import Derivation
from fitline.errors import InputError, no_rows, quote
from fitline.execution import limits, parallel, work
from fitline.pipeline import batches, sources
from fitline.pipeline.plan import Plan, plan_of
from fitline.pipeline.sources import Files
from fitline.results.columns import described
from fitline.schemas.answers import Batch, Identifier, Notice, SeriesFailure
from fitline.schemas.model import Format
from fitline.schemas.options import Grouping
from fitline.schemas.parsing import take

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


def _set_aside(frame: Frame, conversion: Conversion, rules: Rules, odd: OddCells) -> None:
    """Blank the cells that do not fit their column, so that only their own series fail."""
    for k, (cells, format) in enumerate(zip(frame.columns, conversion.formats, strict=True)):
        if isinstance(cells, Text) and format.kind != "category" and format.style != formats.EMPTY:
            text = formats.shaped(cells, rules)
            kept = list(text.cells)
            for index in formats.unfit(text, formats.parse(text, format, rules).values, rules):
                odd[frame.row(index)] = conversion.cast.columns[k].name, kept[index], format.kind
                kept[index] = ""
            frame.columns[k] = Text(kept, None, text.typed)


def _load(parts: Sequence[Part], conversion: Conversion, forgiving: bool) -> Loaded:
    """The whole table, since a series' rows may lie anywhere in it."""
    pieces, rows, audits = [], [], []
    notes: tuple[Notice, ...] = ()
    odd: OddCells = {}
    for part in parts:
        for frame in frames_of(part, conversion.formats):
            work.keep(32 * len(frame.columns) * len(frame.columns[0]))
            if forgiving:
                _set_aside(frame, conversion, part.reader.rules, odd)
            pieces.append(conversion.columns(part, frame))
            audits.append(source.audit_of(part, conversion.table(pieces[-1], frame)))
            rows.append(frame.rows())
            notes += frame.notes
    source.review(audit.merge(audits), parts[0])
    columns = [_joined(same) for same in zip(*pieces, strict=True)]
    if len(columns[0].values) == 0:
        raise no_rows()
    whole = Frame([], 0, 0, notes, positions=np.concatenate(rows))
    return Loaded(
        conversion.table(columns, whole), columns[conversion.cast.roles.index("group")], odd
    )


def _identifiers(labels: Sequence[str]) -> list[Identifier]:
    """Whole numbers stay numbers, unless that would change how any is written."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", label) for label in labels)
    return list(map(int, labels)) if whole else list(labels)


def _refuse_odd(rows: np.ndarray, odd: OddCells) -> None:
    for row in filter(odd.__contains__, rows.tolist() if odd else ()):
        name, cell, kind = odd[row]
        detail = f"Row {row} of {title(name, name)}, {quote(cell)}, is not a {kind}. Correct it."
        raise InputError("invalid_value", detail, name, row)


def _fit_groups(
    settling: Settling,
    derivation: Derivation,
    plan: Plan,
    chosen: list[Format],
    forgiving: bool = False,
) -> Batch:
    parts, conversion = settling.parts, Conversion(settling.cast, chosen, lambda table: table)
    reader = parts[0].reader
    with located(reader.label, reader):
        table, groups, odd = _load(parts, conversion, forgiving)
    ids = _identifiers(groups.labels or [])
    codes = np.where(groups.values < 0, len(ids), groups.values)
    ids += [None] * bool((groups.values < 0).any())  # rows with no group are a series too
    limits.enforce_series(len(ids))
    lengths = np.bincount(codes, minlength=len(ids))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(lengths)[:-1])

    def build(stack: Sequence[int]) -> tuple[Table, None]:
        rows = np.concatenate([members[k] for k in stack])
        stacked = table.taking(rows, np.cumsum([0, *lengths[list(stack)]]))._replace(notes=())
        _refuse_odd(stacked.rows_as_sent(), odd)
        return derivation.used_rows(stacked), None

    sizes = {k: length for k, length in enumerate(lengths.tolist()) if length}
    found = batches.fit_alike(sizes, len(table.features), build, plan, ids)
    results = [found[k] for k in sorted(found, key=lambda k: members[k][0])]
    failures = [result.error for result in results if isinstance(result, SeriesFailure)]
    for problem in failures[: int(1 + 1e8 // (1e6 + parts[0].size))]:  # each reads the file again
        if problem.row is not None and (place := reader.place(problem.row)):
            problem.detail += f" See {place}."
    return Batch(results, list(table.notes), described(conversion))


def fit_groups(request: Mapping[str, Any], files: Files | None = None) -> Batch:
    others = dict(request)
    named = sources.take_named(others, files)
    group_by = take(Grouping, others).group_by
    plan = plan_of(others, named.fields)
    settling, derivation = named.settling(plan, parallel.fold, group_by)
    fit = partial(_fit_groups, settling, derivation, plan)
    try:
        return settling.run(fit)
    except InputError as error:
        if error.code != "invalid_value" or error.row is None:
            raise
        settling.examine(range(len(settling.cast.columns)))
        try:
            return fit(settling.formats(forgiving=True), forgiving=True)
        except (Unfit, source.SuspectTotals):
            raise error from None
