"""Tell the caller how a table's columns were read, and question those that look wrong."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fitline.data import formats
from fitline.data.dataset import Dataset
from fitline.data.files.opening import located, open_files
from fitline.data.files.reader import File
from fitline.data.formats import Rules
from fitline.data.profiles import Profile
from fitline.data.table import Column
from fitline.data.tables import sampling
from fitline.data.tables.sampling import Sample
from fitline.data.tables.source import Conversion, Tables
from fitline.data.type_inference import Wanted, decimal_mark, infer
from fitline.errors import InputError, listing
from fitline.schemas.answers import ColumnReading, Columns, Fit, Notice
from fitline.schemas.model import Format
from fitline.schemas.options import Layout, Notation
from fitline.schemas.parsing import parse, take

MOST_LISTED = 500
_AMBIGUOUS = {"decimal": "number", "numeric": "number", "date_format": "time", "time_zone": "time"}
_ID = re.compile(r"(?i:(^|[\W_])(id|key)$|^id[\W_])|[a-z](Id|ID)$")


def _described(name: str, format: Format, role: Any = None) -> ColumnReading:
    details = []
    if format.kind == "time" or format == formats.BOOLEAN:
        details += [format.style] * (format.style != formats.EMPTY)
    if format.style == "written" or (format.decimal == "," and format.style != formats.WHOLE):
        details += {".": ["decimal point"], ",": ["decimal comma"]}.get(format.decimal, [])
    if format.unit or format.zone:
        details += [f"in {format.unit or format.zone}" + "s" * (format.kind == "duration")]
    return ColumnReading(name, format.kind, role, ", ".join(details) or None)


def described(conversion: Conversion) -> list[ColumnReading]:
    names = [column.name for column in conversion.cast.columns]
    return list(map(_described, names, conversion.formats, conversion.cast.roles))


def describe(fit: Fit, dataset: Dataset) -> None:
    """Add what there is to say of the tables that a fit came from."""
    if type(dataset) is Tables and (reader := dataset.parts[0].reader).rules.tabular:
        fit.columns, fit.settings.encoding = described(dataset.conversion), reader.encoding
        fit.warnings += [*dataset.notes, *_possible_ids(dataset)]


def _possible_ids(rows: Tables) -> list[Notice]:
    table = rows.first
    if not rows.conversion.cast.by_default or table.length < 3:
        return []
    numbers = table.rows_as_sent()[:1000]

    def is_id(column: Column) -> bool:
        values = column.values[:1000]
        counts = any(np.array_equal(values, numbers + start) for start in (0, 1))
        return counts or bool(_ID.search(column.name) and (values == values.round()).all())

    found = [each.name for each in table.features if each.kind == "number" and is_id(each)]
    message = (
        f"{listing(found)} looks like an id or a row number, and was fitted as a quantity. "
        "To leave it out, name it in exclude."
    )
    return [Notice("possible_id", message)] if found else []


def list_columns(file: File, request: Mapping[str, Any]) -> Columns:
    """Every named column, as its first rows suggest it will be read."""
    layout = take(Layout, others := dict(request))
    rules = Rules.of(parse(Notation, others, Layout.model_fields))._replace(tabular=True)
    (reader,) = open_files([file], rules, layout, ())
    positions = range(min(len(reader.names), MOST_LISTED))
    with located(reader.label, reader):
        sample = Sample.of(reader, positions)
        if layout.totals != "keep" and (left := sampling.find_totals(reader, sample, "clear")).note:
            sample = Sample.of(reader, positions, left)

    def listed(name: str, seen: Profile) -> ColumnReading:
        try:
            return _described(
                name,
                infer(
                    Wanted(name, name), seen, reader.rules, lambda: decimal_mark(sample.profiles)
                ),
            )
        except InputError as error:
            doubt = error.field if error.code == "ambiguous_format" else None
            kind: Any = _AMBIGUOUS.get(doubt or "", "unreadable")
            return ColumnReading(name, kind)

    pairs = zip(reader.names, sample.profiles[: len(positions)], strict=False)
    return Columns([listed(name, seen) for name, seen in pairs if name not in reader.unnamed])
