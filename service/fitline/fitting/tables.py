"""A request's files or `data`, opened as a source of rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from fitline import parallel
from fitline.data.files.memory import Memory
from fitline.data.files.opening import open_files
from fitline.data.files.paths import Found
from fitline.data.files.reader import Reader
from fitline.data.formats import Rules
from fitline.data.screening import used_rows
from fitline.data.tables import roles
from fitline.data.tables.parts import Fold
from fitline.data.tables.settling import Settling
from fitline.data.tables.source import Reading, Tables
from fitline.errors import InputError
from fitline.fitting import columns
from fitline.fitting.answering import NewRows, fit_source
from fitline.schemas.answers import Fit, Notice
from fitline.schemas.model import Format
from fitline.schemas.options import Layout, Options, Roles
from fitline.schemas.parsing import fit_options, take, unknown_field

R = TypeVar("R")
FIELDS = (*Roles.model_fields, *Layout.model_fields)
Open = Callable[[Rules, Layout, Sequence[str]], list[Reader]]


def totals_policy(layout: Layout) -> str | None:
    return layout.totals or ("keep" if layout.skip_footer == 0 else None)


class Given(NamedTuple):
    """Some tables, and what the caller said of their columns."""

    open: Open
    roles: Roles
    layout: Layout
    notes: tuple[Notice, ...] = ()
    fold: Fold = parallel.fold

    def settling(self, options: Options, group_by: str | None = None) -> Settling:
        hints = [self.roles.target, *self.roles.features[:20]]
        readers = self.open(Rules.of(options)._replace(tabular=True), self.layout, hints)
        with roles.explained(readers[0]):
            cast = roles.cast(readers, self.roles, options, group_by)
        return Settling(readers, cast, totals_policy(self.layout), self.fold)

    def run(self, options: Options, action: Callable[[Tables], R]) -> R:
        settling = self.settling(options)
        finish = partial(used_rows, drop_missing=options.missing == "drop")

        def attempt(chosen: list[Format]) -> R:
            reading = Reading(settling.cast, chosen, finish)
            return action(Tables(settling.parts, settling.first_rows, reading, self.fold, True))

        return settling.run(attempt)

    def complete(self, fit: Fit, rows: Tables) -> Fit:
        """Add what there is to say of the tables themselves."""
        reader = rows.parts[0].reader
        if reader.rules.tabular:
            fit.columns = columns.described(rows.reading)
            fit.warnings += [*self.notes, *columns.possible_ids(rows)]
            fit.settings = replace(fit.settings, encoding=reader.encoding)
        return fit


def _given(open: Open, request: Mapping[str, Any]) -> tuple[Given, dict[str, Any]]:
    """The tables as the request describes them, and its other fields."""
    others = dict(request)
    if others.get("target") is None:  # a misspelt field would explain it
        known = [*FIELDS, *Options.model_fields]
        for name in others.keys() - {*known, "methods", "group_by"}:
            raise unknown_field(name, known)
    return Given(open, take(Roles, others), take(Layout, others)), others


def of_files(found: Found, request: Mapping[str, Any]) -> tuple[Given, dict[str, Any]]:
    given, others = _given(partial(open_files, found.files), request)
    return given._replace(notes=found.notes), others


def has_data(request: Mapping[str, Any]) -> bool:
    return request.get("data") is not None


def of_data(request: Mapping[str, Any]) -> tuple[Given, dict[str, Any]]:
    others = {name: value for name, value in request.items() if value is not None}
    for name in others.keys() & {"x", "X", "y", "Y", "series"}:
        detail = f"Send data and target, or {name}, but not both."
        raise InputError("invalid_option", detail, name)
    data = others.pop("data")
    return _given(lambda rules, layout, _: [Memory(data, rules, layout)], others)


def fit(given: Given, request: Mapping[str, Any], new: NewRows | None) -> Fit:
    options = fit_options(request, FIELDS)
    return given.run(options, lambda rows: given.complete(fit_source(rows, options, new), rows))
