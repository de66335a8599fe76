"""Callers' data on the wire. NumPy, polars and Arrow are loaded only for data that needs them."""

import datetime
import decimal
import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import orjson

from fitline.errors import InputError

ARROW_CELLS = 40_000  # below this, JSON is as quick
BATCH_BYTES = 2**23
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def _plain(value: Any) -> Any:
    """What JSON has no word for, as something that it has."""
    if isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value)
    if isinstance(value, datetime.date | decimal.Decimal) or type(value).__name__ in (
        "datetime64",
        "NAType",
    ):
        return str(value)
    if isinstance(value, Mapping | range | tuple | set):
        return dict(value) if isinstance(value, Mapping) else list(value)
    if type(value).__module__ == "numpy" and value.dtype.kind in "fiub":
        return (value.astype(float) if value.itemsize > 8 else value).tolist()
    from fitline.data import cells, shapes

    named = shapes.columns_of(value, "x")
    columns = [cells.of(values, name, "x") for name, values in zip(*named[:2], strict=True)]
    lists = [
        each.to_list()
        if hasattr(each, "to_list")
        else (each.astype(str) if each.dtype.kind == "M" else each).tolist()
        for each in columns
    ]
    if not named.positional:
        return dict(zip(named.names, lists, strict=True))
    return lists[0] if named.names[0] == "x" else list(zip(*lists, strict=True))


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
    plain = {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in options.items()
    }
    return {
        name: list(value) if isinstance(value, set) else value
        for name, value in plain.items()
        if value is not None
    }


def is_large(x: Any) -> bool:
    columns = x.values() if isinstance(x, Mapping) else [x]
    return sum(math.prod(getattr(each, "shape", (0,))) for each in columns) >= ARROW_CELLS


class ArrowTable(NamedTuple):
    chunks: Callable[[], Iterator[bytes]]
    names: list[str]
    roles: dict[str, Any]


def as_arrow(x: Any, y: Any, weights: Any) -> ArrowTable | None:
    """None where only JSON can carry the data, or its fault, faithfully."""
    if y is None:
        return None
    import numpy as np
    import pyarrow as pa

    from fitline.data import cells, names, shapes

    named = shapes.columns_of(x, "x")
    columns = {name: cells.of(values, name, "x") for name, values in zip(*named[:2], strict=True)}
    vectors = {
        field: shapes.vector(values, field)
        for field, values in (("y", y), ("weights", weights))
        if values is not None
    }
    lengths = {len(column) for column in [*columns.values(), *vectors.values()]}
    if columns.keys() & vectors.keys() or len(lengths) > 1:
        return None
    roles = {"target": "y", "weights": "weights" if weights is not None else None}
    if any(map(names.is_index, columns)):
        return None  # the service would take such a column for an index
    by_rows = (
        isinstance(x, np.ndarray)
        and not np.ma.isMA(x)
        and x.ndim == 2
        and x.flags.c_contiguous
        and x.dtype == np.float64
    )
    size = max(1000, BATCH_BYTES // 8 // (len(columns) + 1))

    def array(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values.to_arrow()
        if values.ndim == 2:  # a list per row, which needs no transposing
            return pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
        if values.dtype.kind == "M":
            return pa.array(values if values.dtype == "M8[ns]" else values.astype("M8[us]"))
        return pa.array(values if values.dtype == np.int64 else values.astype(float, copy=False))

    def chunks() -> Iterator[bytes]:
        sent = ({"x": np.asarray(x)} if by_rows else columns) | vectors
        for start in range(0, max(lengths), size):
            batch = pa.record_batch(
                {name: array(values[start : start + size]) for name, values in sent.items()}
            )
            if start == 0:
                yield batch.schema.serialize().to_pybytes()
            message: Any = memoryview(batch.serialize())
            # httpx copies each chunk, and a small copy stays in cache.
            yield from (message[at : at + 2**19] for at in range(0, len(message), 2**19))
        yield END_OF_STREAM

    return ArrowTable(chunks, list(columns), roles)
