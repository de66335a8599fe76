"""Where a request's rows come from: its x and y, its `data`, or files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from fitline.core.compiled import release
from fitline.data import arguments
from fitline.data.arrays import is_list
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
from fitline.design.derivation import Derivation, plan_columns
from fitline.errors import InputError
from fitline.estimators.estimator import Needs
from fitline.execution import parallel
from fitline.language import formula
from fitline.pipeline.driver import NewRows
from fitline.pipeline.plan import Plan
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format
from fitline.schemas.options import Layout, Options, Roles
from fitline.schemas.parsing import take, unknown_field

R = TypeVar("R")
DATA_FIELDS = ("x", "y", "weights", "cluster", "sigma", "predict_at", "predict_weights")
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
    lists: dict[str, Any]  # of clusters or standard deviations, by the option that they stand for

    @property
    def fields(self) -> Sequence[str]:
        """Those of a request that are no options."""
        return _ARRAY_FIELDS

    def run(self, plan: Plan, action: Callable[[Dataset], R]) -> R:
        if plan.by_name:
            return self._named(plan).run(plan, action)
        table = arguments.training_table(self.x, self.y, self.weights, plan.options, plan.rules)
        return action(InMemory(used_rows(table, plan.options.missing == "drop")))

    def _named(self, plan: Plan) -> "Named":
        """The same as one table, whose columns are x's, y and any lists."""
        others = {"y": self.y, **self.lists}
        columns = arguments.as_columns(self.x, others)
        roles = Roles(target=None if plan.options.formula else "y")
        order = tuple(name for name in columns if name not in others)
        return Named(partial(_in_memory, columns), roles, Layout(), tabular=False, order=order)


class Named(NamedTuple):
    """Tables, and what the caller said of their columns."""

    open: Callable[[Rules, Layout, Sequence[str]], list[Reader]]
    roles: Roles
    layout: Layout
    notes: tuple[Notice, ...] = ()
    scheduler: str | None = None
    scattered: bool = False
    tabular: bool = True  # see `Rules`
    order: tuple[str, ...] = ()  # of x's columns, if the table was made of x and y

    @property
    def fields(self) -> Sequence[str]:
        return TABLE_FIELDS

    def settling(
        self, plan: Plan, fold: Fold, group_by: str | None = None
    ) -> tuple[Settling, Derivation]:
        options, hints = plan.options, [self.roles.target or "", *self.roles.features[:20]]
        if options.formula:
            for field in (
                sorted(self.roles.model_fields_set & {"target", "features"}) if any(hints) else ()
            ):
                detail = f"formula takes the place of {field}. Leave one out."
                raise InputError("invalid_option", detail, field)
            hints = [name for side in formula.sides(options.formula) for name in side.names()][:20]
        elif self.roles.target is None:
            detail = "target is required: the y column. Or give a formula."
            raise InputError("invalid_option", detail, "target")
        readers = self.open(plan.rules._replace(tabular=self.tabular), self.layout, hints)
        with roles.explained(readers[0]):
            cast, derivation = plan_columns(readers, self.roles, options, group_by)
        derivation = derivation._replace(order=self.order or derivation.order)
        return Settling(readers, cast, self.layout.totals_policy, fold), derivation

    def run(self, plan: Plan, action: Callable[[Dataset], R]) -> R:
        if self.scattered:
            plan.refuse_scattered()
        keep = Needs.MORE_PASSES in plan.needs and not self.scheduler
        with _folding(self.scheduler) as fold:
            settling, derivation = self.settling(plan, fold)

            def attempt(chosen: list[Format]) -> R:
                conversion = Conversion(settling.cast, chosen, derivation.used_rows)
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
    if not fields:
        return Arrays(x, y, None, {})
    # A list becomes a column of that name, wherever options refer to columns by name.
    lists = {
        name: fields[name]
        for name in ("weights", "cluster", "sigma")
        if _is_list(name, fields.get(name))
    }
    weights = lists.get("weights")
    fields.update({name: name for name in lists})
    if weights is not None and not any(
        fields.get(name) for name in ("formula", "absorb", "cluster", "sigma")
    ):
        del fields["weights"]
    return Arrays(x, y, weights, lists)


def _is_list(name: str, value: Any) -> bool:
    return not (value is None or isinstance(value, str) or (name == "sigma" and not is_list(value)))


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
