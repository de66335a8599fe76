"""Where a request's rows come from: its x and y, its `data`, or files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from fitline.core.compiled import release
from fitline.data import arguments
from fitline.data.dataset import Dataset, InMemory
from fitline.data.files.memory import Memory
from fitline.data.files.opening import open_files
from fitline.data.files.paths import Found
from fitline.data.files.reader import Reader
from fitline.data.formats import Rules
from fitline.data.screening import used_rows
from fitline.data.tables import roles
from fitline.data.tables.parts import Fold
from fitline.data.tables.settling import Settling
from fitline.data.tables.source import Conversion, Tables
from fitline.errors import InputError
from fitline.estimators.estimator import Needs
from fitline.execution import parallel
from fitline.pipeline.driver import NewRows
from fitline.pipeline.plan import Plan
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format
from fitline.schemas.options import Layout, Options, Roles
from fitline.schemas.parsing import take, unknown_field

R = TypeVar("R")
DATA_FIELDS = ("x", "y", "weights", "predict_at", "predict_weights")
_ARRAY_FIELDS = (*DATA_FIELDS, "data")
TABLE_FIELDS = (*Roles.model_fields, *Layout.model_fields)


class Files(NamedTuple):
    found: Found
    scheduler: str | None = None  # of a Dask cluster to read them on
    scattered: bool = False  # whether to treat even one file as a dataset of many


class Arrays(NamedTuple):
    x: Any
    y: Any
    weights: Any

    @property
    def fields(self) -> Sequence[str]:
        """Those of a request that are no options."""
        return _ARRAY_FIELDS

    def run(self, plan: Plan, action: Callable[[Dataset], R]) -> R:
        table = arguments.training_table(*self, plan.options, plan.rules)
        return action(InMemory(used_rows(table, plan.options.missing == "drop")))


class Named(NamedTuple):
    """Tables, and what the caller said of their columns."""

    open: Callable[[Rules, Layout, Sequence[str]], list[Reader]]
    roles: Roles
    layout: Layout
    notes: tuple[Notice, ...] = ()
    scheduler: str | None = None
    scattered: bool = False

    @property
    def fields(self) -> Sequence[str]:
        return TABLE_FIELDS

    def settling(self, plan: Plan, fold: Fold, group_by: str | None = None) -> Settling:
        hints = [self.roles.target, *self.roles.features[:20]]
        readers = self.open(plan.rules._replace(tabular=True), self.layout, hints)
        with roles.explained(readers[0]):
            cast = roles.cast(readers, self.roles, plan.options, group_by)
        return Settling(readers, cast, self.layout.totals_policy, fold)

    def run(self, plan: Plan, action: Callable[[Dataset], R]) -> R:
        if self.scattered:
            plan.refuse_scattered()
        finish = partial(used_rows, drop_missing=plan.options.missing == "drop")
        keep = Needs.MORE_PASSES in plan.needs and not self.scheduler
        with _folding(self.scheduler) as fold:
            settling = self.settling(plan, fold)

            def attempt(chosen: list[Format]) -> R:
                conversion = Conversion(settling.cast, chosen, finish)
                parts, sample = settling.parts, settling.first_rows
                return action(Tables(parts, sample, conversion, fold, self.notes, keep=keep))

            return settling.run(attempt)


@contextmanager
def _folding(scheduler: str | None) -> Iterator[Fold]:
    if scheduler is None:
        yield parallel.fold
        return
    try:
        from fitline.execution import dask
    except ImportError:
        detail = "A scheduler needs Dask. Install Fitline with its dask extra."
        raise InputError("invalid_option", detail, "scheduler") from None
    with dask.connect(scheduler, release) as fold:
        yield fold


def take_new_rows(fields: dict[str, Any]) -> NewRows | None:
    x, weights = fields.pop("predict_at", None), fields.pop("predict_weights", None)
    if x is None and weights is not None:
        detail = "predict_weights has no effect without predict_at. Send the new rows too."
        raise InputError("invalid_option", detail, "predict_weights")
    return None if x is None else NewRows(x, weights)


def take_arrays(fields: dict[str, Any]) -> Arrays:
    x, y = fields.pop("x", None), fields.pop("y", None)
    if "X" in fields or "Y" in fields:
        x, y = _either(x, fields.pop("X", None), "x"), _either(y, fields.pop("Y", None), "y")
    return Arrays(x, y, fields.pop("weights", None))


def _either(small: Any, capital: Any, field: str) -> Any:
    if small is not None and capital is not None:
        raise InputError("invalid_option", f"Send {field} or {field.upper()}, not both.", field)
    return capital if small is None else small


def take_named(fields: dict[str, Any], files: Files | None) -> Named:
    if files:
        open: Any = partial(open_files, files.found.files)
    else:
        for name in ("x", "X", "y", "Y", "series"):
            if fields.pop(name, None) is not None:
                detail = f"Send data and target, or {name}, but not both."
                raise InputError("invalid_option", detail, name)
        open = partial(_in_memory, fields.pop("data"))
    if fields.get("target") is None:  # a misspelt field would explain it
        known = [*TABLE_FIELDS, *Options.model_fields]
        for name in fields.keys() - {*known, "methods", "group_by"}:
            raise unknown_field(name, known)
    named = Named(open, take(Roles, fields), take(Layout, fields))
    if not files:
        return named
    scattered = files.scattered or bool(files.scheduler) or len(files.found.files) > 1
    return named._replace(notes=files.found.notes, scheduler=files.scheduler, scattered=scattered)


def _in_memory(data: Any, rules: Rules, layout: Layout, _: Sequence[str]) -> list[Reader]:
    return [Memory(data, rules, layout)]


def split(
    request: Mapping[str, Any], files: Files | None
) -> tuple[Arrays | Named, NewRows | None, dict[str, Any]]:
    """A request's source of rows, its rows to predict at, and its options."""
    fields = dict(request)
    new = take_new_rows(fields)
    if files or fields.get("data") is not None:
        return take_named(fields, files), new, fields
    return take_arrays(fields), new, fields
