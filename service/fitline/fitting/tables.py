"""A request's files, opened as a source of rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline import parallel
from fitline.data import readings
from fitline.data.files import formats, roles, source
from fitline.data.files.reader import File
from fitline.data.files.roles import Cast
from fitline.data.files.source import Files, Fold, Plan
from fitline.data.screening import used_rows
from fitline.data.table import Table
from fitline.errors import InputError
from fitline.schemas.options import Options, Roles, Spelling
from fitline.schemas.parsing import take, unknown_field

R = TypeVar("R")
FILE_FIELDS = (*Roles.model_fields, *Spelling.model_fields)


class Tables(NamedTuple):
    """Some files, and what the caller said of their columns."""

    files: Sequence[File]
    roles: Roles
    spelling: Spelling
    fold: Fold = parallel.fold

    def cast(self, options: Options, group_by: str | None = None) -> tuple[list[source.Part], Cast]:
        hints = [self.roles.target, *self.roles.features[:20]]
        readers = formats.open_files(self.files, self.spelling, hints)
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


def split(files: Sequence[File], request: Mapping[str, Any]) -> tuple[Tables, dict[str, Any]]:
    """The files as the request describes them, and its other fields."""
    others = dict(request)
    if others.get("target") is None:  # a misspelt field would explain it
        for name in others.keys() - {*FILE_FIELDS, *Options.model_fields, "methods", "group_by"}:
            raise unknown_field(name, [*FILE_FIELDS, *Options.model_fields])
    return Tables(files, take(Roles, others), take(Spelling, others)), others


def _refuse_sums(table: Table) -> None:
    """A spreadsheet's totals row may have no label. Fitted as data, it would swamp the rest."""
    assert table.y is not None
    y, features = table.y.values, [each.values for each in table.features if each.kind == "number"]
    if table.length < 5 or not features:
        return
    with np.errstate(all="ignore"):
        sums = all(np.isclose(v[-1], v[:-1].sum(dtype=float), 1e-6, 0) for v in [y, *features])
        beyond_doubling = abs(y[-1]) > 2.01 * np.abs(y[:-1]).max()  # 1, 1, 2, 4, 8 is data
    if sums and beyond_doubling:
        detail = "The last row is the sum of those above it. Set skip_footer to 1 to leave it out"
        row = table.row(table.length - 1)
        raise InputError("ambiguous_format", f"{detail}, or to 0 to fit it.", "skip_footer", row)
