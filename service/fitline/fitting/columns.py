"""Tell the caller how a file's columns were read, and question those that look wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitline.data import evidence
from fitline.data.files import formats, source
from fitline.data.files.reader import File
from fitline.data.files.source import Files, Plan
from fitline.data.readings import Reading
from fitline.errors import InputError, listing
from fitline.schemas.answers import ColumnReading, Columns, Notice
from fitline.schemas.options import Spelling
from fitline.schemas.parsing import parse

MOST_LISTED = 500
_STYLES = {"empty": "", "whole": "", "named": "", ".": "decimal point", ",": "decimal comma"}
_AMBIGUOUS = {"decimal": "number", "date_format": "time"}


def _described(name: str, reading: Reading, role: Any = None) -> ColumnReading:
    details = [_STYLES.get(reading.style, reading.style), reading.unit and f"in {reading.unit}"]
    kind: Any = reading.kind
    return ColumnReading(name, kind, role, ", ".join(filter(None, details)) or None)


def described(plan: Plan) -> list[ColumnReading]:
    names = [column.name for column in plan.cast.columns]
    return list(map(_described, names, plan.readings, plan.cast.roles))


def possible_ids(files: Files) -> list[Notice]:
    table = files.first
    if not files.plan.cast.by_default or table.length < 3:
        return []
    rows = table.rows_as_sent()[:1000]

    def counts(values: np.ndarray) -> bool:
        return any(np.array_equal(values[:1000], rows + start) for start in (0, 1))

    found = [each.name for each in table.features if each.kind == "number" and counts(each.values)]
    message = f"{listing(found)} just counts the rows. If it is an index, name it in exclude."
    return [Notice("possible_id", message)] if found else []


def list_columns(file: File, request: Mapping[str, Any]) -> Columns:
    """Every named column, as its first rows suggest it will be read."""
    (reader,) = formats.open_files([file], parse(Spelling, request), ())
    names = reader.names[:MOST_LISTED]
    found = source.sampled(reader, range(len(names)))

    def reading(name: str, seen: evidence.Evidence) -> Reading:
        try:
            return evidence.decide(evidence.Wanted(name, name), seen, reader.rules, lambda: found)
        except InputError as error:
            doubt = error.field if error.code == "ambiguous_format" else None
            return Reading(_AMBIGUOUS.get(doubt or "", "unreadable"))

    listed = [pair for pair in zip(names, found, strict=True) if pair[0] not in reader.unnamed]
    return Columns([_described(name, reading(name, seen)) for name, seen in listed])
