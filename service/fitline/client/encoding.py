"""Callers' data as JSON, and their options as a query. Plain lists load no NumPy or polars."""

import datetime
import decimal
import json
import math
from collections.abc import Mapping
from typing import Any

import msgspec
import orjson

from fitline.errors import InputError


def _plain(value: Any) -> Any:
    """What JSON has no word for, as something that it has."""
    kind = type(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value)
    if isinstance(value, datetime.date | decimal.Decimal):
        return str(value)
    if kind.__name__ in ("datetime64", "NAType"):
        return str(value)
    if isinstance(value, Mapping | range | tuple | set):
        return dict(value) if isinstance(value, Mapping) else list(value)
    if kind.__module__ == "numpy" and value.dtype.kind in "fiub":
        return (value.astype(float) if value.itemsize > 8 else value).tolist()
    return _as_lists(value)


def _as_lists(table: Any) -> Any:
    """A frame, series or array, read just as `fitline.fit` would read it."""
    from fitline.data import cells, shapes

    names, columns, positional = shapes.columns_of(table, "x")
    lists = []
    for name, values in zip(names, columns, strict=True):
        raw: Any = cells.of(values, name, "x")
        if hasattr(raw, "to_list"):
            lists.append(raw.to_list())
        else:
            lists.append((raw.astype(str) if raw.dtype.kind == "M" else raw).tolist())
    if not positional:
        return dict(zip(names, lists, strict=True))
    return lists[0] if names[0] == "x" else list(zip(*lists, strict=True))


def to_json(fields: Mapping[str, Any]) -> bytes:
    given = {name: value for name, value in fields.items() if value is not None}
    # As null, an option of NaN would quietly be its default.
    given |= {k: str(v) for k, v in given.items() if isinstance(v, float) and not math.isfinite(v)}
    try:
        text = orjson.dumps(given, _plain, orjson.OPT_NON_STR_KEYS)
        # orjson writes infinity as null, which would pass for a missing value.
        if b"null" not in text or "Infinity" not in (exact := json.dumps(given, default=_plain)):
            return text
        return exact.encode()
    except TypeError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError("invalid_value", f"The data cannot be sent: {error}.") from None


def to_query(options: Mapping[str, Any]) -> dict[str, Any]:
    """httpx repeats a parameter for each item of a list."""
    return {
        name: _plain(value) if isinstance(value, set) or hasattr(value, "dtype") else value
        for name, value in options.items()
        if value is not None
    }
