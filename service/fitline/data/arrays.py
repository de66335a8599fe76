"""One column's cells from a list, a NumPy array, or a pandas, polars or Arrow series."""

import datetime
import decimal
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitline.data.cells import EXACT, Cells, Text, Zoned, as_text, categories, number_label
from fitline.data.table import title
from fitline.errors import InputError

_NUMBERS = (int, float, np.number, np.bool_, decimal.Decimal)


def is_list(value: Any) -> bool:
    if type(value) is list:
        return True
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | dict | set | frozenset)


def library_of(value: Any) -> str:
    """Such as "pandas". Asking this way imports no library that the caller has not."""
    return type(value).__module__.partition(".")[0]


def is_declaration(values: Any) -> bool:
    """Whether this is {"values": [...], "levels": [...]}: JSON's way to declare categories."""
    return isinstance(values, Mapping) and values.keys() == {"values", "levels"}


def cells_of(values: Any, name: str, field: str, first_row: int = 0) -> Cells:
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fi":
        return values
    if type(values) is list:
        return _of_list(values, name, field, first_row)
    if isinstance(values, Text | Zoned):
        return values
    if is_declaration(values):
        return _of_declaration(values, name, field)
    if not is_list(values):
        detail = f"{title(name, field)} must be a list, one value per row."
        raise InputError("invalid_value", detail, field)
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return _of_numpy(values, name, field)
    if hasattr(values, "iloc"):
        return _of_pandas(values.array, name, field)
    if library_of(values) == "pandas":
        return _of_pandas(getattr(values, "array", values), name, field)
    if library_of(values) == "polars":
        return _of_polars(values, name, field)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _of_arrow(values, name, field)
    return _of_list(list(values), name, field)


def _of_declaration(column: Mapping[str, Any], name: str, field: str) -> Text:
    found = as_text(cells_of(column["values"], name, field)).encoded()
    if column["levels"] is None:
        return Text(found.cells, found.codes, declared=True)
    levels = as_text(cells_of(column["levels"], name, field)).expanded().cells
    places = {level: k for k, level in enumerate(levels)} | {"": -1}
    codes = np.array([places.get(cell, -2) for cell in found.cells], np.int64)[found.codes]
    if (codes == -2).any():
        row = int(codes.argmin())
        detail = f"Row {row} of {title(name, field)} is not among its levels. Add it to them."
        raise InputError("unknown_category", detail, field, row)
    return categories(Text(levels), codes, ordered=True)


def _of_numpy(values: Any, name: str, field: str) -> Cells:
    array = np.asarray(values)
    kind = array.dtype.kind if array.ndim == 1 else "O"
    if isinstance(values, np.ma.MaskedArray):
        if kind not in "Mm":
            return _of_list(values.tolist(), name, field)
        return np.where(np.ma.getmaskarray(values), np.array("NaT", array.dtype), array)
    if kind == "b" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64)
    return array if kind in "fiMm" else _of_list(array.tolist(), name, field)


def _of_pandas(array: Any, name: str, field: str) -> Cells:
    """Of one of pandas' extension arrays."""
    kind = array.dtype
    if hasattr(kind, "categories"):
        return categories(cells_of(kind.categories, name, field), array.codes, ordered=True)
    if hasattr(array, "to_timestamp"):  # a period is its start
        return np.asarray(array.to_timestamp())
    if hasattr(array, "to_dense"):
        return _of_numpy(array.to_dense(), name, field)
    if hasattr(array, "__arrow_array__") and not hasattr(array, "closed"):
        return _of_arrow(array.__arrow_array__(), name, field)
    if getattr(kind, "tz", None):
        return Zoned(np.asarray(array.tz_convert(None)), _zone_name(kind.tz))
    return _of_numpy(array, name, field)


def _zone_name(zone: datetime.tzinfo) -> str:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or datetime.datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:25]


def _of_polars(series: Any, name: str, field: str) -> Cells:
    kind = series.dtype
    if str(kind) in ("Object", "Int128", "UInt128"):  # Arrow has no such types
        return _of_list(series.to_list(), name, field)
    if kind.is_float() or (kind.is_integer() and not series.has_nulls()):
        return _of_numpy(series.to_numpy(), name, field)
    return _of_arrow(series, name, field)


def _of_arrow(values: Any, name: str, field: str) -> Cells:
    from fitline.data import arrow_arrays  # pyarrow is slow to import

    found = arrow_arrays.cells_of(values, name, field)
    return _of_list(found, name, field) if isinstance(found, list) else found


def packed(values: Sequence[Any]) -> np.ndarray | None:
    """Plain numbers as an array, or None. This is three times as fast as np.array."""
    # NumPy's times would pass for numbers too. A list of them starts with one, or with a NaN.
    first = values[0] if values else 0.0
    if not isinstance(first, float | int) or first != first:
        return None
    for code in "qd" if type(first) is int else "d":
        try:
            numbers = np.frombuffer(struct.pack(f"{len(values)}{code}", *values), code)
        except (struct.error, OverflowError, TypeError):
            continue
        if code == "q":
            return numbers.view(np.int64)
        return None if type(first) is int and np.abs(numbers).max() >= EXACT else numbers
    return None


def _of_list(values: list[Any], name: str, field: str, first_row: int = 0) -> Cells:
    if (numbers := packed(values)) is not None:
        return numbers
    kinds = set(map(type, values))
    if kinds == {str}:
        return Text(values)
    numeric = {kind for kind in kinds if issubclass(kind, _NUMBERS)}
    numeric -= {np.timedelta64, np.complex64, np.complex128}
    if kinds <= numeric | {type(None)} and (numbers := _floats(values, kinds)) is not None:
        return numbers
    cells = [_text(value, row, name, field) for row, value in enumerate(values, first_row)]
    return Text(cells, None, np.array([type(v) in numeric for v in values]) if numeric else None)


def _floats(values: list[Any], kinds: set[type]) -> np.ndarray | None:
    """Numbers and nulls, unless an integer among them is too long for a float."""
    try:
        numbers = np.array([math.nan if value is None else value for value in values], float)
    except (OverflowError, ValueError):
        return None
    has_integers = any(not issubclass(kind, float | np.floating | None) for kind in kinds)
    return None if has_integers and (np.abs(numbers) >= EXACT).any() else numbers


def _text(value: Any, row: int, name: str, field: str) -> str:
    """A value of any type as the text that means it."""
    kind = type(value).__name__
    if isinstance(value, str):
        return value
    if value is None or kind in ("NAType", "NaTType"):
        return ""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return duration_text(value / np.timedelta64(1, "s"))
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value)) if int(value).bit_length() < 1030 else "inf"
    if isinstance(value, float | np.floating | decimal.Decimal):
        return "" if str(value).lower().endswith("nan") else number_label(value)
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value + np.timedelta64(0, "s"))
    if isinstance(value, datetime.date | datetime.time) or kind in ("Interval", "Period"):
        return str(getattr(value, "start_time", value))
    where = f"Row {row} of {title(name, field)}"
    if is_list(value) or isinstance(value, dict):
        detail = f"{where} is a list or an object where one value belongs."
        raise InputError("shape_mismatch", f"{detail} Give every row the same shape.", field, row)
    detail = f"{where} is a {kind}. Send a number, a time or text."
    raise InputError("invalid_value", detail, field, row)


def duration_text(seconds: float) -> str:
    """In ISO 8601."""
    if math.isnan(seconds):
        return ""
    return f"{'-' * int(seconds < 0)}PT{np.format_float_positional(abs(seconds), trim='-')}S"
