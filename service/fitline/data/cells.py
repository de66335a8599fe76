"""One column's cells from a list, a NumPy array, or a pandas, polars or Arrow series."""

import datetime
import decimal
import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fitline.data import times
from fitline.data.readings import Raw, number_label
from fitline.data.table import title
from fitline.errors import InputError


def is_list(value: Any) -> bool:
    if type(value) is list:
        return True
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | dict | set | frozenset)


def packed(values: Sequence[Any]) -> np.ndarray | None:
    """Plain numbers as an array, or None. This is three times as fast as np.array."""
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (struct.error, OverflowError):
        return None


def of(values: Any, name: str, field: str, first_row: int = 0) -> Raw:
    if type(values) is np.ndarray and values.ndim:
        return _of_array(values, name, field)
    if not is_list(values):
        raise InputError(
            "invalid_value", f"{title(name, field)} must be a list, one value per row.", field
        )
    if isinstance(values, list):
        return _of_list(values, name, field, first_row)
    if isinstance(values, pl.Series):
        return _of_series(values, name, field)
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return _of_array(values, name, field)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        import pyarrow as pa

        array = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [values])
        if pa.types.is_timestamp(array.type):  # as UTC: polars knows no zones such as +05:30
            array = array.cast(pa.timestamp(array.type.unit))
        return _of_series(pl.Series(array), name, field)
    return _of_list(list(values), name, field)


def _of_array(values: Any, name: str, field: str) -> Raw:
    if isinstance(values, np.ma.MaskedArray):
        return _of_list(values.tolist(), name, field)
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "fiuM":
        return array
    if array.ndim == 1 and array.dtype.kind == "b":
        return array.astype(np.int64)
    if array.ndim == 1 and array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return _of_list(array.tolist(), name, field)


def _of_series(series: pl.Series, name: str, field: str) -> Raw:
    kind = series.dtype
    if kind in (pl.String, pl.Categorical, pl.Enum):
        return series.cast(pl.String)
    if kind in (pl.Date, pl.Datetime):
        return times.in_utc(series).to_numpy()
    if kind in (pl.Float64, pl.Float32, pl.Duration) or (
        kind == pl.Int64 and not series.has_nulls()
    ):
        return _of_array(series.to_numpy(), name, field)
    if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
        return series.cast(pl.Float64).to_numpy()
    if kind == pl.Object:
        return _of_list(series.to_list(), name, field)
    detail = f"{title(name, field)} holds {kind.base_type()} values, which a fit cannot use."
    raise InputError("invalid_value", f"{detail} Convert them to numbers, dates or text.", field)


def _of_list(values: list[Any], name: str, field: str, first_row: int = 0) -> Raw:
    if (numbers := packed(values)) is not None:
        return numbers
    kinds = set(map(type, values))
    if kinds <= {float, int, bool, type(None)}:
        numbers = packed([math.nan if value is None else value for value in values])
        if numbers is not None:
            return numbers
    if not kinds <= {str, type(None)}:
        values = [_text(value, row, name, field) for row, value in enumerate(values, first_row)]
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeError, TypeError):
        detail = f"{title(name, field)} holds text that is not valid Unicode. Correct it."
        raise InputError("invalid_value", detail, field) from None


def _text(value: Any, row: int, name: str, field: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value)) if int(value).bit_length() < 1030 else "inf"
    if isinstance(value, float | np.floating | decimal.Decimal):
        return number_label(float(value))
    if isinstance(value, datetime.date | np.datetime64) or type(value).__name__ == "NAType":
        return str(value)
    where = f"Row {row} of {title(name, field)}"
    if is_list(value) or isinstance(value, dict):
        detail = (
            f"{where} is a list or an object where one value belongs. "
            "Give every row the same shape."
        )
        raise InputError("shape_mismatch", detail, field, row)
    detail = f"{where} is a {type(value).__name__}. Send a number, a time or text."
    raise InputError("invalid_value", detail, field, row)
