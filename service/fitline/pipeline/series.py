"""A batch from a list of series."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np

from fitline.data import arguments, arrays, formats, frames
from fitline.data.dataset import NotStackable
from fitline.data.screening import used_rows
from fitline.data.table import Column, Table
from fitline.errors import InputError
from fitline.execution import limits, work
from fitline.pipeline import batches, fitting, groups, sources
from fitline.pipeline.driver import NewRows
from fitline.pipeline.plan import Plan, plan_of
from fitline.schemas.answers import Batch, Identifier, Problem, SeriesFailure, SeriesFit
from fitline.schemas.model import Format
from fitline.schemas.options import Options
from fitline.schemas.parsing import unknown_field

Series = dict[str, Any]
FIELDS = {"id", *sources.DATA_FIELDS}
_UNAIDED = (
    None,
    formats.ISO,
    Format("time", formats.ISO.style, zone="UTC"),
    formats.CATEGORY,
    formats.NAMED,
)


def _identifier(entry: Any, index: int) -> Identifier:
    value = entry.get("id", index) if isinstance(entry, dict) else index
    if type(value) is str or type(value) is int:
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    detail = f"The id of series {index} must be text or a number."
    raise InputError("invalid_value", detail, "series", index)


def _data(entry: Any) -> Series:
    """A series' fields, without the nulls."""
    if not isinstance(entry, dict):
        raise InputError("invalid_value", "A series must be an object with id, x and y.", "series")
    others = dict(entry)
    new, given = sources.take_new_rows(others), sources.take_arrays(others)
    for name in others.keys() - {"id", *given.lists}:
        if others[name] is None and name in FIELDS:
            continue
        if name in Options.model_fields:
            detail = f"{name} goes beside series, not inside one: options apply to them all."
            raise InputError("invalid_option", detail, name)
        raise unknown_field(str(name), sorted(FIELDS))
    fields = {"x": given.x, "y": given.y, **given.lists}
    fields |= {"predict_at": new.x, "predict_weights": new.weights} if new else {}
    return {name: value for name, value in fields.items() if value is not None}


def _is_flat(values: Any) -> bool:
    if type(values) is np.ndarray:
        return values.ndim == 1 and values.dtype.kind != "O"
    return type(values) is list and len(values) > 0 and type(values[0]) in (float, int, str)


def _sorted_out(entry: Any) -> tuple[Series, tuple[Any, ...], int]:
    """A series, its shape and its length. Series of one shape can be laid end to end."""
    if type(entry) is dict and len(entry) == 3 and "id" in entry:  # the usual kind, quickly
        x, y = entry.get("x"), entry.get("y")
        if _is_flat(x) and _is_flat(y):
            return entry, (1,), len(y)  # type: ignore[arg-type]
    data, width = _data(entry), 1
    shape: list[Any] = []
    frames.refuse_misaligned(**{k: data.get(k) for k in ("x", "y", "weights")})
    for field, value in data.items():
        shape.append(field)
        if field in ("x", "predict_at") and not _is_flat(value):
            data[field] = frames.columns_of(value, field)
            shape.append(tuple(data[field].names))
            width = max(width, len(data[field].names))
    return data, (width, *shape), len(data["y"]) if arrays.is_list(data.get("y")) else 0


def _joined(parts: Sequence[Any]) -> tuple[Any, list[int]]:
    """The parts end to end, and their lengths."""
    kinds = set(map(type, parts))
    if kinds == {frames.Named}:
        columns = [_joined(same) for same in zip(*(part.values for part in parts), strict=True)]
        if any(lengths != columns[0][1] for _, lengths in columns):
            raise NotStackable
        return parts[0]._replace(values=[values for values, _ in columns]), columns[0][1]
    if kinds == {np.ndarray} and {(part.dtype, part.ndim) for part in parts} == {
        (parts[0].dtype, 1)
    }:
        return np.concatenate(parts), list(map(len, parts))
    if not kinds <= {list, tuple, range}:
        raise NotStackable
    return list(chain.from_iterable(parts)), list(map(len, parts))


def _stacked(series: Sequence[Series], *fields: str) -> tuple[list[Any], np.ndarray]:
    """These fields of the series, end to end, and where each series starts."""
    joined = {
        name: _joined([each[name] for each in series]) for name in fields if name in series[0]
    }
    lengths = [lengths for _, lengths in joined.values()]
    if not lengths or any(each != lengths[0] for each in lengths):
        raise NotStackable
    values = [joined[name][0] if name in joined else None for name in fields]
    return values, np.array([0, *accumulate(lengths[0])])


def _reads_alike(column: Column) -> bool:
    """Whether each series would be read this way alone, with no help from the others' cells."""
    digits = column.format == formats.CATEGORY and any(
        map(str.isdigit, (each[0] for each in column.labels or ()))
    )
    return column.format in _UNAIDED and not (digits or column.missing_words)


def _stack(series: Sequence[Series], plan: Plan) -> tuple[Table, NewRows | None]:
    if len(series) == 1:
        fields = dict(series[0])
        x, y, weights, _ = sources.take_arrays(fields)
        table = arguments.training_table(x, y, weights, plan.options, plan.rules)
        return used_rows(table, plan.options.missing == "drop"), sources.take_new_rows(fields)
    (x, y, weights), offsets = _stacked(series, "x", "y", "weights")
    table = arguments.training_table(x, y, weights, plan.options, plan.rules)
    if not all(map(_reads_alike, table.columns)):
        raise NotStackable
    new = None
    if "predict_at" in series[0]:
        (x, weights), starts = _stacked(series, "predict_at", "predict_weights")
        new = NewRows(x, weights, starts)
    return used_rows(table._replace(offsets=offsets), plan.options.missing == "drop"), new


def fit_series(request: Mapping[str, Any]) -> Batch:
    if request.get("data") is not None:
        return groups.fit_groups(request)
    options = {name: value for name, value in request.items() if name != "series"}
    plan = plan_of(options, ["series", "data"])
    entries = request.get("series")
    if not isinstance(entries, list | tuple):
        raise InputError("invalid_option", "series is required: a list of {id, x, y}.", "series")
    limits.enforce_series(len(entries))
    work.expect(1e5 * len(entries))
    ids = [_identifier(entry, index) for index, entry in enumerate(entries)]
    results: dict[int, batches.Result] = {}
    series: dict[int, Series] = {}
    alike: dict[tuple[Any, ...], dict[int, int]] = defaultdict(dict)
    for index, entry in enumerate(entries):
        try:
            series[index], shape, length = _sorted_out(entry)
            if plan.by_name or "cluster" in shape or "sigma" in shape:
                own = {name: value for name, value in series[index].items() if name != "id"}
                results[index] = fitting.fit(options | own, kind=SeriesFit)
                results[index].id = ids[index]
            else:
                alike[shape][index] = length
        except InputError as error:
            results[index] = SeriesFailure(Problem.of(error), ids[index])

    def stack(members: Sequence[int]) -> tuple[Table, NewRows | None]:
        return _stack([series[k] for k in members], plan)

    for (columns, *_), lengths in alike.items():
        results |= batches.fit_alike(lengths, columns, stack, plan, ids)
    return Batch([results[index] for index in range(len(entries))])
