"""Many series in memory, in one call."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from fitline import work
from fitline.data import cells, shapes
from fitline.data.shapes import Named
from fitline.data.source import InMemory
from fitline.errors import InputError
from fitline.fitting import single, stacks
from fitline.fitting.answering import NewRows
from fitline.fitting.problem import NotStackable
from fitline.schemas.answers import Batch, Identifier, Problem, SeriesFailure
from fitline.schemas.options import Options
from fitline.schemas.parsing import fit_options, unknown_field

PLAIN_FIELDS = {"id", "x", "y"}


class Series(NamedTuple):
    data: Mapping[str, Any]  # as sent, but with x and predict_at as `Named` columns
    shape: tuple[Any, ...]  # series of one shape can be laid end to end
    length: int


def _identifier(entry: Any, index: int) -> Identifier:
    value = entry.get("id", index) if isinstance(entry, dict) else index
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    raise InputError(
        "invalid_value", f"The id of series {index} must be text or a number.", "series", index
    )


def _series(entry: Any) -> Series:
    if not isinstance(entry, dict):
        raise InputError("invalid_value", "A series must be an object with id, x and y.", "series")
    if entry.keys() == PLAIN_FIELDS:
        data = {"x": entry["x"], "y": entry["y"]}
    else:
        data, others = single.split(entry)
        for name in others.keys() - {"id"}:
            if name in Options.model_fields:
                detail = f"{name} goes beside series, not inside one: options apply to them all."
                raise InputError("invalid_option", detail, name)
            raise unknown_field(str(name), ["id", *single.DATA_FIELDS])
    shape: list[Any] = []
    for field, value in data.items():
        if value is not None and field in ("x", "predict_at"):
            data[field] = shapes.columns_of(value, field)
            shape.append(tuple(data[field].names))
        shape.append(field)
    return Series(data, tuple(shape), len(data["y"]) if cells.is_list(data.get("y")) else 0)


def _joined(parts: Sequence[Any], lengths: list[int]) -> Any:
    if not all(map(cells.is_list, parts)) or list(map(len, parts)) != lengths:
        raise NotStackable
    kinds = set(map(type, parts))
    if (
        kinds == {np.ndarray}
        and len({(part.dtype, part.ndim) for part in parts}) == 1
        and parts[0].ndim == 1
    ):
        return np.concatenate(parts)
    if not kinds <= {list, tuple, range, np.ndarray}:
        raise NotStackable
    return list(chain.from_iterable(parts))


def _stacked(
    series: Sequence[Series], x: str, vectors: Sequence[str]
) -> tuple[dict[str, Any], np.ndarray]:
    """The fields `x` and `vectors` of the series, end to end, and where each series starts."""
    first = series[0].data
    if not isinstance(first.get(x), Named):
        raise NotStackable
    columns = list(zip(*(each.data[x].values for each in series), strict=True))
    lengths = [len(part) if cells.is_list(part) else 0 for part in columns[0]]
    data = {x: first[x]._replace(values=[_joined(parts, lengths) for parts in columns])}
    for field in first.keys() & vectors:
        data[field] = _joined([each.data[field] for each in series], lengths)
    return data, np.array([0, *accumulate(lengths)])


def fit_batch_request(request: Mapping[str, Any]) -> Batch:
    options = fit_options({k: v for k, v in request.items() if k != "series"}, ["series"])
    entries = request.get("series")
    if not isinstance(entries, list | tuple):
        raise InputError("invalid_option", "series is required: a list of {id, x, y}.", "series")
    stacks.enforce_limits(len(entries), options)
    work.current.get().expect(1e5 * len(entries))
    ids = [_identifier(entry, index) for index, entry in enumerate(entries)]
    results: dict[int, stacks.Result] = {}
    series: dict[int, Series] = {}
    alike = defaultdict(list)
    for index, entry in enumerate(entries):
        try:
            series[index] = one = _series(entry)
            alike[one.shape].append(index)
        except InputError as error:
            results[index] = SeriesFailure(Problem.of(error), ids[index])

    def build(members: Sequence[int]) -> tuple[InMemory, NewRows | None]:
        chosen = [series[k] for k in members]
        if len(chosen) == 1:
            return single.source_of(chosen[0].data, options), single.new_rows(chosen[0].data)
        data, offsets = _stacked(chosen, "x", ("y", "weights"))
        table, named = shapes.training_table(
            data["x"], data.get("y"), data.get("weights"), options.categorical
        )
        new = None
        if "predict_at" in chosen[0].data:
            data, starts = _stacked(chosen, "predict_at", ("predict_weights",))
            new = NewRows(data["predict_at"], data.get("predict_weights"), starts)
        return InMemory(table._replace(offsets=offsets), options, named), new

    lengths = {index: one.length for index, one in series.items()}
    for members in alike.values():
        x = series[members[0]].data.get("x")
        results |= stacks.fit_alike(members, lengths, len(x.names) if x else 1, build, options, ids)
    return Batch([results[index] for index in range(len(entries))])
