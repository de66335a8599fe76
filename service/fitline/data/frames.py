"""Values, rows, named columns, records and data frames, as named columns."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from fitline.data import arrays, names
from fitline.data.cells import EXACT, Cells
from fitline.errors import InputError
from fitline.execution import limits, work


class Named(NamedTuple):
    """The columns of x, not yet read."""

    names: Sequence[str]
    values: Any  # a list of columns, or a matrix with a row per column
    positional: bool = False  # whether they are matched to a model's features by their order


_NUMBERED = [f"x{number}" for number in range(1, 101)]


def _numbered(count: int) -> list[str]:
    if count <= len(_NUMBERED):
        return _NUMBERED[:count]
    return _NUMBERED + [f"x{number}" for number in range(len(_NUMBERED) + 1, count + 1)]


def _check_width(count: int, field: str) -> None:
    if count == 0:
        raise InputError("shape_mismatch", f"{field} has no columns. Send at least one.", field)
    if field == "data":  # of which only some columns need be features
        names.enforce_width(count)
        return
    if count > limits.allowed("max_terms"):
        remedy = "Send one list per row, not one per column"
        limits.enforce("max_terms", count, f"The number of columns in {field}", field, remedy)


def _absent(row: Any) -> bool:
    return row is None or (isinstance(row, float) and math.isnan(row))


def columns_of(x: Any, field: str) -> Named:
    if type(x) is list and x and type(x[0]) in (float, int, list):  # the usual shapes, quickly
        return _of_rows(x, len(x[0]), field) if type(x[0]) is list else Named(("x",), (x,), True)
    if type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim == 1:
        return Named(("x",), (x,), True)
    if type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim == 2:
        return _of_matrix(x, field)
    if isinstance(x, Named):
        return x
    if arrays.is_declaration(x):
        return Named(("x",), (x,), True)
    if isinstance(x, Mapping):
        _check_width(len(x), field)
        return Named([str(name) for name in x], list(x.values()))
    if hasattr(x, "collect_schema") and hasattr(x, "collect"):  # a polars LazyFrame
        x = x.collect()
    if hasattr(type(x), "columns") or getattr(getattr(x, "dtype", None), "names", None):
        return _of_frame(x, field)
    if not arrays.is_list(x):
        shapes = "a list of values, a list of rows, an object of named columns or a list of records"
        raise InputError("invalid_value", f"{field} must be {shapes}.", field)
    if hasattr(x, "toarray"):
        raise InputError("invalid_value", f"{field} is sparse. Pass {field}.toarray().", field)
    if getattr(x, "ndim", 1) == 2:
        return _of_matrix(x if np.ma.isMA(x) else np.asarray(x), field)
    if isinstance(x, list | tuple) or getattr(x, "dtype", None) == np.dtype(object):
        first = next((row for row in x if not _absent(row)), None)
        if isinstance(first, Mapping):
            return _of_records(x, field)
        if arrays.is_list(first):
            return _of_rows(x, len(first), field)  # type: ignore[arg-type]
    name = getattr(x, "name", None)  # of a Series
    return Named((name if name and isinstance(name, str) else "x",), (x,), True)


def _of_matrix(matrix: np.ndarray, field: str) -> Named:
    _check_width(matrix.shape[1], field)
    return Named(_numbered(matrix.shape[1]), matrix.T, True)


def _of_frame(frame: Any, field: str) -> Named:
    if hasattr(type(frame), "columns"):
        labels = list(
            getattr(frame, "column_names" if hasattr(type(frame), "column_names") else "columns")
        )
    else:
        labels = list(frame.dtype.names)
    _check_width(len(labels), field)
    names.refuse_repeats([str(label) for label in labels], field)
    return Named([str(label) for label in labels], [frame[label] for label in labels])


def _are_exact(first: Sequence[Any], matrix: np.ndarray) -> bool:
    """Whether floats hold these rows faithfully. They would not hold NumPy's times, or long ids."""
    kinds = set(map(type, first))
    if not kinds <= {float, int, bool, np.float64}:
        return False
    return int not in kinds or not (np.abs(matrix) >= EXACT).any()


def _of_rows(rows: Sequence[Any], width: int, field: str) -> Named:
    _check_width(width, field)
    try:
        if set(map(type, rows)) == {list}:
            matrix = np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows)))
            if _are_exact(rows[0], matrix):
                return Named(_numbered(width), matrix.reshape(-1, width).T, True)
    except (struct.error, OverflowError, TypeError):
        pass
    rows = [[None] * width if _absent(row) else row for row in rows]
    for index, row in enumerate(rows):
        if not arrays.is_list(row) or len(row) != width:
            found = f"has {len(row)} values" if arrays.is_list(row) else "is not a list"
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
    work.expect(100 * len(records) * len(keys), 24 * len(records) * len(keys))
    return Named(
        [str(key) for key in keys], [[record.get(key) for record in records] for key in keys]
    )


def vector(values: Any, field: str) -> Cells:
    """y or weights. A matrix or frame of one column is the same thing."""
    if isinstance(values, list) and (numbers := arrays.packed(values)) is not None:
        return numbers
    if type(values) is np.ndarray and values.ndim == 1:
        return arrays.cells_of(values, field, field)
    if not (arrays.is_list(values) or isinstance(values, Mapping) or hasattr(values, "collect")):
        raise InputError("invalid_value", f"{field} must be a list, one number per row.", field)
    named = columns_of(values, field)
    if len(named.names) > 1:
        detail = f"{field} has {len(named.names)} columns. Send one number per row."
        raise InputError("shape_mismatch", detail, field)
    return arrays.cells_of(named.values[0], field, field)


def refuse_misaligned(**given: Any) -> None:
    """pandas would match rows by their index, and a fit matches them by position."""
    indexed = [
        (field, each.index)
        for field, value in given.items()
        if type(value) is not list
        for each in (value.values() if type(value) is dict else [value])
        if hasattr(each, "iloc")
    ]
    for field, index in indexed[1:]:
        first = indexed[0][1]
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all():
            detail = (
                f"Some columns, among them one in {field}, have the same index labels in "
                "different orders. Sort them alike, or pass .to_numpy() to match rows by position."
            )
            raise InputError("shape_mismatch", detail, field)
