"""A JSON request. Its large arrays are parsed in pieces, on every core, straight into NumPy."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import orjson
import polars as pl

from fitline import parallel, work
from fitline.data import cells, shapes
from fitline.data.readings import Raw
from fitline.data.shapes import Named
from fitline.errors import InputError

LARGE = 400_000  # bytes. Below this, making the Python objects costs less than avoiding them
PIECE = 400_000
OBJECT_BYTES = 12  # what a byte of JSON grows to as Python objects
ARRAYS = {"x", "X", "y", "Y", "weights", "predict_at", "predict_weights"}
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_OPENING = re.compile(rb"\[\s*(.)", re.DOTALL)
_BREAKS = {b"[": re.compile(rb"\]\s*,"), b"{": re.compile(rb"\}\s*,")}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_COMMA = re.compile(rb",")


class _Irregular(Exception):  # noqa: N818 (a signal, not an error)
    """The pieces do not agree. Parsing the array whole will tell why."""


def parse(text: Any) -> Any:
    work.current.get().keep(OBJECT_BYTES * len(text))
    return loads(text)


def loads(text: Any) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    try:  # Python's own parser also takes NaN, as Python's own writer sends it
        decoded = str(text, json.detect_encoding(bytes(text[:4])))
        value = json.loads(decoded)
        if _SURROGATE.search(decoded):  # half a character could be read, but never answered
            json.dumps(value, ensure_ascii=False).encode()
        return value
    except RecursionError:
        raise InputError(
            "malformed_body", "The JSON is nested too deeply. Send flat lists."
        ) from None
    except ValueError as error:
        cause = (
            f"{error.msg} at line {error.lineno}, column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else str(error)[:100]
        )
        raise InputError(
            "malformed_body", f"The text is not JSON: {cause}. Check that it is whole."
        ) from None


def load(body: Any) -> dict[str, Any]:
    fields = _fields(body) if len(body) > LARGE else None
    if fields is not None:
        return {name: _field(name, memoryview(text)) for name, text in fields.items()}
    request = parse(body)
    if not isinstance(request, dict):
        raise InputError(
            "malformed_body", 'The body must be a JSON object, such as {"x": [...], "y": [...]}.'
        )
    return request


def _fields(text: Any) -> dict[str, msgspec.Raw] | None:
    try:
        return _FIELDS.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def _field(name: str, text: memoryview) -> Any:
    if name in ARRAYS and text[0] == ord("{") and (columns := _fields(text)) is not None:
        return {key: _column(name, memoryview(column)) for key, column in columns.items()}
    try:
        if name in ARRAYS:
            return _array(name, text)
        if name == "series":  # in pieces, so that other threads get their turns
            work.current.get().keep(OBJECT_BYTES * len(text))
            return [entry for piece in _pieces(text) for entry in orjson.loads(_listed(piece))]
    except (_Irregular, orjson.JSONDecodeError):
        pass
    return parse(text)


def _column(field: str, text: memoryview) -> Any:
    parsed = _field(field, text) if _first_byte(text) not in b"[{" else None
    return parsed.values[0] if isinstance(parsed, Named) else parse(text)


def _first_byte(text: memoryview) -> bytes:
    """Of the first item, if the text is an array."""
    opening = _OPENING.match(text)
    return opening[1] if opening else b""


def _pieces(text: memoryview) -> Iterator[memoryview]:
    """Runs of whole items. A cut inside a string or an inner list leaves one that cannot parse."""
    if not _first_byte(text):
        raise _Irregular
    boundary, start = _BREAKS.get(_first_byte(text), _COMMA), 1
    while cut := boundary.search(text, start + PIECE):
        yield text[start : cut.end() - 1]
        start = cut.end()
    yield text[start:-1]


def _listed(piece: memoryview) -> bytes:
    return b"".join([b"[", piece, b"]"])


def _array(field: str, text: memoryview) -> Named:
    pieces, first = list(_pieces(text)), _first_byte(text)
    if len(text) < 5_000 or max(map(len, pieces)) > 10 * PIECE:
        raise _Irregular
    work.current.get().keep(3 * len(text))
    end = _BREAKS[first].search(text) if first in _BREAKS else None
    item = orjson.loads(text[1 : end.end() - 1]) if end else 0

    def of_piece(piece: memoryview) -> Named:
        try:
            return _numbers(piece, item) or _anything(field, piece)
        except InputError:  # its row would be counted from the piece's start
            raise _Irregular from None

    parts = parallel.spread(of_piece, pieces)
    if any(part.names != parts[0].names for part in parts):
        raise _Irregular
    if all(isinstance(part.values, np.ndarray) for part in parts):
        return parts[0]._replace(
            values=np.concatenate([np.transpose(part.values) for part in parts]).T
        )
    return parts[0]._replace(
        values=[_joined(same) for same in zip(*(p.values for p in parts), strict=True)]
    )


def _numbers(piece: memoryview, item: Any) -> Named | None:
    """The piece, if it holds nothing but numbers, shaped like the array's first item."""
    try:
        if isinstance(item, dict):
            text = _listed(piece)
            frame = pl.read_json(text, schema=dict.fromkeys(item, pl.Float64))
            # polars passes over keys that it was not told of.
            alike = text.count(b'"') == 2 * frame.width * frame.height and not any(
                frame.null_count().row(0)
            )
            return Named(frame.columns, frame.to_numpy().T) if alike and item else None
        text = b"".join([b'{"v":[', piece, b"]}"])
        kind = pl.List(pl.Float64) if isinstance(item, list) else pl.Float64()
        rows = pl.read_json(text, schema={"v": pl.List(kind)})["v"][0]
        if not isinstance(item, list):
            return Named(("x",), rows.to_numpy()[None], True)
        # polars wraps a bare number in a list.
        if rows.has_nulls() or not item or (len(item) == 1 and text.count(b"[") != len(rows) + 1):
            return None
        return shapes.columns_of(rows.list.to_array(len(item)).to_numpy(), "x")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _anything(field: str, piece: memoryview) -> Named:
    named = shapes.columns_of(orjson.loads(_listed(piece)), field)
    return named._replace(
        values=[cells.of(values, name, field) for name, values in zip(*named[:2], strict=True)]
    )


def _joined(parts: tuple[Raw, ...]) -> Raw:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(isinstance(part, pl.Series) for part in parts):
        return pl.concat(parts)  # type: ignore[type-var]
    raise _Irregular
