"""Open the files of a request, and describe how their columns were read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline import parallel
from fitline.data import evidence, readings
from fitline.data.files import formats, roles, source
from fitline.data.files.reader import File, Reader
from fitline.data.files.roles import Cast
from fitline.data.files.source import Files, Fold, Plan
from fitline.data.screening import used_rows
from fitline.data.table import Table
from fitline.errors import InputError, listing
from fitline.schemas.answers import ColumnReading, Columns, Notice
from fitline.schemas.options import Options, Roles, Spelling
from fitline.schemas.parsing import parse, take, unknown_field

R = TypeVar("R")
FILE_FIELDS = (*Roles.model_fields, *Spelling.model_fields)
_FORMATS = {
    "": None,
    "empty": None,
    "whole": None,
    "named": None,
    ".": "decimal point",
    ",": "decimal comma",
}


def open_files(files: Sequence[File], spelling: Spelling, hints: Collection[str]) -> list[Reader]:
    if spelling.decimal and spelling.decimal == spelling.thousands:
        raise InputError("invalid_option", "decimal and thousands must differ.", "thousands")

    def opened(file: File) -> Reader:
        with source.located(file.label):
            return formats.open_file(file, spelling, hints)

    # Among several files, one of no bytes is an empty partition.
    return parallel.spread(
        opened, [file for file in files if file.path.stat().st_size] or files[:1]
    )


class Tables(NamedTuple):
    """Some files, and what the caller said of their columns."""

    files: Sequence[File]
    roles: Roles
    spelling: Spelling
    fold: Fold = parallel.fold

    def cast(self, options: Options, group_by: str | None = None) -> tuple[list[source.Part], Cast]:
        hints = [self.roles.target, *self.roles.features[:20]]
        readers = open_files(self.files, self.spelling, hints)
        cast = roles.cast(readers, self.roles, options.categorical, group_by)
        return source.parts_of(readers, cast), cast

    def run(self, options: Options, action: Callable[[Files], R]) -> R:
        parts, cast = self.cast(options)
        finish = partial(used_rows, drop_missing=options.missing == "drop")

        def attempt(chosen: list[readings.Reading]) -> R:
            files = Files(parts, Plan(cast, chosen, finish), self.fold)
            if files.whole and files.loose and self.spelling.skip_footer is None:
                files.reduce(_refuse_sums, lambda _: None)
            return action(files)

        return source.with_readings(parts, cast, self.fold, attempt)


def split(
    files: Sequence[File], request: Mapping[str, Any], fold: Fold = parallel.fold
) -> tuple[Tables, dict[str, Any]]:
    """The files as the request describes them, and its other fields."""
    others = dict(request)
    if others.get("target") is None:  # a misspelt field would explain it
        for name in others.keys() - {*FILE_FIELDS, *Options.model_fields, "methods", "group_by"}:
            raise unknown_field(name, [*FILE_FIELDS, *Options.model_fields])
    return Tables(files, take(Roles, others), take(Spelling, others), fold), others


def _refuse_sums(table: Table) -> None:
    """A spreadsheet's totals row may have no label. Fitted as data, it would swamp the rest."""
    assert table.y is not None
    numbers = [column.values for column in (table.y, *table.features) if column.kind == "number"]
    if table.length < 5 or len(numbers) < 2:
        return
    with np.errstate(all="ignore"):
        for values in numbers:
            total, largest = values[:-1].sum(dtype=float), np.abs(values[:-1]).max()
            if not (
                abs(values[-1] - total) <= 1e-6 * abs(total)
                and (values is not numbers[0] or abs(total) > 2.01 * largest)
            ):
                return
    detail = (
        "The last row is the sum of those above it. "
        "Set skip_footer to 1 to leave it out, or to 0 to fit it."
    )
    raise InputError("ambiguous_format", detail, "skip_footer", table.row(table.length - 1))


def _described(name: str, reading: readings.Reading, role: Any = None) -> ColumnReading:
    details = [_FORMATS.get(reading.style, reading.style), reading.unit and f"in {reading.unit}"]
    return ColumnReading(name, reading.kind, role, ", ".join(filter(None, details)) or None)  # type: ignore[arg-type]


def described(plan: Plan) -> list[ColumnReading]:
    return list(
        map(
            _described,
            (column.name for column in plan.cast.columns),
            plan.readings,
            plan.cast.roles,
        )
    )


def possible_ids(files: Files) -> list[Notice]:
    table = files.first
    if not files.plan.cast.by_default or table.length < 3:
        return []
    rows = table.rows_as_sent()[:1000]
    counters = [
        column.name
        for column in table.features
        if column.kind == "number"
        and any((column.values[:1000] == rows + start).all() for start in (0, 1))
    ]
    message = (
        f"{listing(counters)} just counts the rows. If it is an index, leave it out with exclude."
    )
    return [Notice("possible_id", message)] if counters else []


def list_columns(file: File, request: Mapping[str, Any]) -> Columns:
    """Every named column, as its first rows suggest it will be read."""
    (reader,) = open_files([file], parse(Spelling, request), ())
    columns = []
    for position, name in enumerate(reader.names[:500]):
        if name not in reader.unnamed:
            try:
                (found,) = source.sampled(reader, [position])
                columns.append(
                    _described(
                        name, evidence.decide(evidence.Wanted(name, name), found, reader.rules)
                    )
                )
            except InputError as error:
                if error.field is None:
                    raise
                kinds = (
                    {"decimal": "number", "date_format": "time"}
                    if error.code == "ambiguous_format"
                    else {}
                )
                columns.append(ColumnReading(name, kinds.get(error.field, "unreadable")))  # type: ignore[arg-type]
    return Columns(columns)
