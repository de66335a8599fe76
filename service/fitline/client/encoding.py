"""Callers' data as JSON, and their options as a query. Plain lists load no NumPy."""

import contextlib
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
    if isinstance(value, Mapping | range | tuple | set):
        return dict(value) if isinstance(value, Mapping) else list(value)
    if isinstance(value, datetime.date | decimal.Decimal):
        return str(value)
    if kind.__module__ == "numpy" and hasattr(value, "dtype") and value.dtype.kind in "fiub":
        return (value.astype(float) if value.itemsize > 8 else value).tolist()
    return _as_lists(value)


def _as_lists(table: Any) -> Any:
    """A value, frame, series or array, read just as `fitline.fit` would read it."""
    from fitline.data import arrays, frames

    if not (arrays.is_list(table) or hasattr(table, "collect")):
        return _listed(arrays.cells_of([table], "x", "x"))[0]
    names, columns, positional = frames.columns_of(table, "x")
    lists = [_listed(arrays.cells_of(*pair, "x")) for pair in zip(columns, names, strict=True)]
    if not positional:
        return dict(zip(names, lists, strict=True))
    return (
        list(zip(*lists, strict=True))
        if names[0] == "x1" and not hasattr(table, "name")
        else lists[0]
    )


def _listed(cells: Any) -> Any:
    """A column in the JSON that the service reads as the same cells."""
    from fitline.data.arrays import duration_text
    from fitline.data.cells import Text, Zoned

    if isinstance(cells, Text):
        values = cells.expanded().cells
        if cells.typed is not None:
            pairs = zip(values, cells.typed, strict=True)
            return [_number(cell) if typed else cell for cell, typed in pairs]
        levels = list(filter(None, cells.cells)) if cells.ordered else None
        return {"values": values, "levels": levels} if cells.declared else values
    if isinstance(cells, Zoned):  # as RFC 9557 has it
        return [each and f"{each}Z[{cells.zone}]" for each in _listed(cells.values)]
    if cells.dtype.kind == "M":
        times = cells.astype("M8[s]") if cells.dtype.str[-3:] in ("[Y]", "[M]", "[h]") else cells
        return ["" if each == "NaT" else each for each in times.astype(str).tolist()]
    if cells.dtype.kind == "m":
        return list(map(duration_text, cells / cells.dtype.type(1, "s")))
    return cells.tolist()


def _number(text: str) -> Any:
    return int(text) if text.lstrip("-").isdecimal() else float(text or "nan")


def series(fields: Any) -> Any:
    """The fields of a fit, with what only pandas knows of them: an index, and a Series' name."""
    if not isinstance(fields, dict):
        return fields
    x, y, weights, data = map(fields.get, ("x", "y", "weights", "data"))
    if not all(type(each) in (list, type(None)) for each in (x, y, weights, data)):
        from fitline.data.frames import refuse_misaligned

        refuse_misaligned(x=x, y=y, weights=weights, data=data)
    name = (
        getattr(x, "name", None)
        if getattr(x, "ndim", 1) == 1 and not hasattr(type(x), "columns")
        else None
    )
    return fields | {"x": {name: x}} if name and isinstance(name, str) else fields


def to_json(fields: Mapping[str, Any]) -> bytes:
    given = {name: value for name, value in fields.items() if value is not None}
    # As null, an option of NaN would quietly be its default.
    given |= {k: str(v) for k, v in given.items() if isinstance(v, float) and not math.isfinite(v)}
    text = b""
    try:
        # orjson is quick, but it writes infinity as null and no integer of over 64 bits.
        with contextlib.suppress(TypeError):
            text = orjson.dumps(given, _plain, orjson.OPT_NON_STR_KEYS)
            if b"null" not in text:
                return text
        exact = json.dumps(given, default=_plain)
    except TypeError as error:
        raise InputError("invalid_value", f"The data cannot be sent: {error}.") from None
    return (exact if "Infinity" in exact or not text else text.decode()).encode()


def to_query(options: Mapping[str, Any]) -> dict[str, Any]:
    """httpx repeats a parameter for each item of a list."""
    if isinstance(levels := options.get("reference"), Mapping):
        options = {**options, "reference": [f"{name}={level}" for name, level in levels.items()]}
    return {
        name: _plain(value) if isinstance(value, set) or hasattr(value, "dtype") else value
        for name, value in options.items()
        if value is not None
    }
