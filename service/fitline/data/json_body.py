"""A JSON request, with its arrays of numbers parsed straight into NumPy."""

import threading
from typing import Any

import msgspec
import numpy as np
import simdjson

from fitline.data import json_arrays, json_text
from fitline.errors import InputError, quote
from fitline.execution import limits, work

LARGE = 400_000  # bytes. Above this, a body is split into its fields, and those into pieces
LONGEST_OPTION = 2**21
ARRAYS = {"data", "x", "X", "y", "Y", "weights", "predict_at", "predict_weights"}
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_parsers = threading.local()  # a parser keeps its buffers, which spares the next request some time


def load(body: bytes | bytearray) -> dict[str, Any]:
    if len(body) <= LARGE:
        request = _regular(body) or json_text.loads(bytes(body))
    elif (fields := _fields(body) or _fields(_without_nan(body))) is not None:
        return {name: field_of(name, memoryview(text)) for name, text in fields.items()}
    else:
        request = _objects(body)
    if not isinstance(request, dict):
        detail = 'The body must be a JSON object, such as {"x": [...], "y": [...]}.'
        raise InputError("malformed_body", detail)
    return request


def _regular(body: bytes | bytearray) -> dict[str, Any] | None:
    """The request, if it is what most are: options, and arrays that are each of one kind."""
    try:
        parser = _parsers.__dict__.get("parser") or _parsers.__dict__.setdefault(
            "parser", simdjson.Parser()
        )
        request, lists, objects = _members(parser.parse(body), None)
    except (*json_arrays.FAULTS, AttributeError):
        return None
    counted = lists == json_arrays.count(body, b"[")
    counted &= (
        objects == body.count(b"{") if objects > 1 else body.find(b"{", body.find(b"{") + 1) < 0
    )
    return request if counted else None


def _members(document: Any, parent: str | None) -> tuple[dict[str, Any], int, int]:
    """An object's members, and how many lists and objects they take if none lies inside a list."""
    members, lists, objects = {}, 0, 1
    for key in document.keys():  # noqa: SIM118 (this is no dict)
        if key in members:
            raise ValueError
        value, inner = document[key], 1
        if type(value) is simdjson.Array:
            try:
                value, inner = (
                    json_arrays.numbers(value)
                    if (parent or key) in ARRAYS
                    else (value.as_list(), 1)
                )
            except json_arrays.FAULTS:
                value = value.as_list()
            lists += inner
        elif type(value) is simdjson.Object:
            if parent or key not in ARRAYS:
                raise ValueError
            value, inner, _ = _members(value, key)
            lists, objects = lists + inner, objects + 1
        members[key] = value
    return members, lists, objects


def _objects(text: bytes | bytearray | memoryview) -> Any:
    work.expect(0, 10 * len(text))  # refuse before copying, where that is sure
    return json_text.loads(json_text.keep_objects(bytes(text)))


def _fields(text: bytes | bytearray | memoryview) -> dict[str, msgspec.Raw] | None:
    try:
        fields = _FIELDS.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    # The object again with a 0 for each value that was kept, to be checked for repeated keys.
    base, end = _address(text), 0
    outline: list[Any] = []
    for start, length in sorted((_address(raw) - base, len(raw)) for raw in fields.values()):
        outline += text[end:start], b"0"
        end = start + length
    _objects(b"".join([*outline, text[end:]]))
    return fields


def _address(buffer: Any) -> int:
    return np.frombuffer(buffer, np.uint8).ctypes.data


def _without_nan(body: bytes | bytearray) -> bytes:
    """Python writes a missing number as NaN, which is not JSON. Empty, if it is hard to mend."""
    if b"NaN" not in body or b'\\"' in body or body.count(b'"') > 100_000:
        return b""
    work.keep(2 * len(body))
    runs = bytes(body).split(b'"')  # every other run is inside a string
    return b'"'.join(run if k % 2 else run.replace(b"NaN", b"null") for k, run in enumerate(runs))


def field_of(name: str, text: memoryview) -> Any:
    if name == "series":
        return _series(text)
    if name not in ARRAYS:
        if name != "model" and len(text) > LONGEST_OPTION:
            detail = f"{quote(name)} is too long to be an option. Data goes in x, y and weights."
            raise InputError("invalid_option", detail, name)
        return _objects(text)
    if text[0] == ord("{") and (columns := _fields(text)) is not None:
        return {key: _column(name, memoryview(column)) for key, column in columns.items()}
    return json_arrays.read(name, text) or _objects(text)


def _column(field: str, text: memoryview) -> Any:
    named = None if json_arrays.first_byte(text) in b"[{" else json_arrays.read(field, text)
    return named.values[0] if named else _objects(text)


def _series(text: memoryview) -> Any:
    """In pieces, so that other threads get their turns, and too many series are soon refused."""
    entries: list[Any] = []
    try:
        for piece in json_arrays.pieces(text):
            entries += json_text.loads(json_text.keep_objects(json_arrays.listed(piece)))
            limits.enforce_series(len(entries))
    except InputError as error:
        if error.code != "malformed_body":
            raise
        return _objects(text)
    return entries or _objects(text)
