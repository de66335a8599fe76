"""x and y in every shape that callers use, as a table."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from fitline import limits, work
from fitline.data import cells, names
from fitline.data.evidence import read_column
from fitline.data.readings import Raw
from fitline.data.table import Column, Table, one_series
from fitline.errors import InputError
from fitline.schemas.model import Feature


class Named(NamedTuple):
    """The columns of x, not yet read."""

    names: Sequence[str]
    values: Any  # a list of columns, or a matrix with a row per column
    positional: bool = False  # whether the names are ours


_NUMBERED = [f"x{number}" for number in range(1, 101)]


def _numbered(count: int) -> list[str]:
    if count <= len(_NUMBERED):
        return _NUMBERED[:count]
    return _NUMBERED + [f"x{number}" for number in range(len(_NUMBERED) + 1, count + 1)]


def _check_width(count: int, field: str) -> None:
    if count == 0:
        raise InputError("shape_mismatch", f"{field} has no columns. Send at least one.", field)
    remedy = "Send one list per row, not one per column"
    limits.enforce("max_terms", count, f"The number of columns in {field}", field, remedy)


def _absent(row: Any) -> bool:
    return row is None or (isinstance(row, float) and math.isnan(row))


def columns_of(x: Any, field: str) -> Named:
    if type(x) is list and x and type(x[0]) in (float, int, list):  # the usual shapes, quickly
        return _of_rows(x, len(x[0]), field) if type(x[0]) is list else Named(("x",), (x,), True)
    if isinstance(x, Named):
        return x
    if isinstance(x, Mapping):
        _check_width(len(x), field)
        return Named([str(name) for name in x], list(x.values()))
    if hasattr(x, "columns") or getattr(getattr(x, "dtype", None), "names", None):
        return _of_frame(x, field)
    if not cells.is_list(x):
        shapes = "a list of values, a list of rows, an object of named columns or a list of records"
        raise InputError("invalid_value", f"{field} must be {shapes}.", field)
    if hasattr(x, "toarray"):
        raise InputError("invalid_value", f"{field} is sparse. Pass {field}.toarray().", field)
    if getattr(x, "ndim", 1) == 2:
        _check_width(x.shape[1], field)
        return Named(_numbered(x.shape[1]), (x if np.ma.isMA(x) else np.asarray(x)).T, True)
    if isinstance(x, list | tuple) or getattr(x, "dtype", None) == np.dtype(object):
        first = next((row for row in x if not _absent(row)), None)
        if isinstance(first, Mapping):
            return _of_records(x, field)
        if cells.is_list(first):
            return _of_rows(x, len(first), field)  # type: ignore[arg-type]
    return Named(("x",), (x,), True)


def _of_frame(frame: Any, field: str) -> Named:
    labels = list(getattr(frame, "column_names", None) or getattr(frame, "columns", ()))
    labels = labels if hasattr(frame, "columns") else list(frame.dtype.names)
    _check_width(len(labels), field)
    names.refuse_repeats([str(label) for label in labels], field)
    return Named([str(label) for label in labels], [frame[label] for label in labels])


def _of_rows(rows: Sequence[Any], width: int, field: str) -> Named:
    _check_width(width, field)
    try:
        if set(map(type, rows)) == {list}:
            matrix = np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows)))
            return Named(_numbered(width), matrix.reshape(-1, width).T, True)
    except (struct.error, OverflowError):
        pass
    rows = [[None] * width if _absent(row) else row for row in rows]
    for index, row in enumerate(rows):
        if not cells.is_list(row) or len(row) != width:
            found = f"has {len(row)} values" if cells.is_list(row) else "is not a list"
            detail = (
                f"Row {index} of {field} {found}, but the first has {width}. Make them all alike."
            )
            raise InputError("shape_mismatch", detail, field, index)
    return Named(_numbered(width), list(map(list, zip(*rows, strict=True))), True)


def _of_records(records: Sequence[Any], field: str) -> Named:
    keys: dict[Any, None] = {}
    records = [{} if _absent(record) else record for record in records]
    for index, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            detail = (
                f"Row {index} of {field} is not an object, but the first is. Make them all alike."
            )
            raise InputError("shape_mismatch", detail, field, index)
        if record.keys() != keys.keys():
            keys.update(dict.fromkeys(record))
    _check_width(len(keys), field)
    # Sparse records can describe a table far larger than their text.
    work.current.get().expect(100 * len(records) * len(keys), 24 * len(records) * len(keys))
    return Named(
        [str(key) for key in keys], [[record.get(key) for record in records] for key in keys]
    )


def vector(values: Any, field: str) -> Raw:
    """y or weights. A matrix or frame of one column is the same thing."""
    if isinstance(values, list) and (numbers := cells.packed(values)) is not None:
        return numbers
    if type(values) is np.ndarray and values.ndim == 1:
        return cells.of(values, field, field)
    if not cells.is_list(values) and not isinstance(values, Mapping):
        raise InputError("invalid_value", f"{field} must be a list, one number per row.", field)
    named = columns_of(values, field)
    if len(named.names) > 1:
        detail = f"{field} has {len(named.names)} columns. Send one number per row."
        raise InputError("shape_mismatch", detail, field)
    return cells.of(named.values[0], field, field)


def _same_length(columns: Sequence[Column]) -> np.ndarray:
    """The offsets of the table that these columns make."""
    first, length = columns[0], len(columns[0].values)
    for column in columns:
        if len(column.values) != length:
            name = first.field if column.field != first.field else first.title
            detail = f"{name} has {length} rows, but {column.title} has {len(column.values)}."
            width = sum(each.field == "x" for each in columns)
            transposed = column.field == "y" and len(column.values) == width > 1
            remedy = (
                "Send one list per row, not one per column" if transposed else "Make them equal"
            )
            raise InputError("shape_mismatch", f"{detail} {remedy}.", column.field)
    return one_series(length)


def _numbers(values: Any, field: str) -> Column:
    return read_column(field, field, "number", vector(values, field))


def training_table(
    x: Any, y: Any, weights: Any, categorical: Sequence[str]
) -> tuple[Table, list[str]]:
    """The table, and the columns that `categorical` names."""
    if x is None or y is None:
        field = "x" if x is None else "y"
        raise InputError("invalid_option", f"{field} is required: one entry per row.", field)
    labels, values, _ = columns_of(x, "x")
    forced = [names.find(name, labels, "categorical") for name in categorical]
    if type(values) is np.ndarray and values.dtype.kind in "fi" and not forced:
        matrix, features = values, [Column(name, "x", values[k]) for k, name in enumerate(labels)]
    else:
        matrix = None
        features = [
            read_column(
                name, "x", "category" if name in forced else None, cells.of(each, name, "x")
            )
            for name, each in zip(labels, values, strict=True)
        ]
    target, weighting = _numbers(y, "y"), None if weights is None else _numbers(weights, "weights")
    offsets = _same_length([*features, target, weighting or target])
    return Table(features, target, weighting, offsets, matrix=matrix), forced


def new_table(x: Any, weights: Any, features: Sequence[Feature], fields: tuple[str, str]) -> Table:
    """Rows to predict at. `fields` are what the request calls x and the weights."""
    field, weights_field = fields
    if x is None:
        raise InputError("invalid_option", f"{field} is required: the rows to predict at.", field)
    named = columns_of(x, field)
    if not named.positional:
        chosen = [named.names.index(names.find(each.name, named.names, field)) for each in features]
    elif len(named.names) == len(features) or len(named.values[0]) == 0:
        chosen = [k % len(named.names) for k in range(len(features))]
    else:
        detail = (
            f"The model has {len(features)} features, but rows of {field} have {len(named.names)}."
        )
        raise InputError("shape_mismatch", f"{detail} Send one list per row, as in the fit.", field)
    columns = [
        read_column(each.name, field, each.kind, cells.of(named.values[k], each.name, field))
        for k, each in zip(chosen, features, strict=True)
    ]
    weighting = None if weights is None else _numbers(weights, weights_field)
    return Table(columns, None, weighting, _same_length([*columns, weighting or columns[0]]))
