"""JSON arrays of numbers, parsed by simdjson straight into NumPy. Long ones go in pieces."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import simdjson

from fitline.data import arrays, frames, json_text
from fitline.data.cells import EXACT, Text
from fitline.data.frames import Named
from fitline.errors import InputError
from fitline.execution import parallel, work

PIECE = 400_000  # bytes. simdjson holds the GIL, and parses this much in a third of a millisecond
SHORT = 5_000
FAULTS = (ValueError, TypeError, RuntimeError)  # of simdjson
_OPENING = re.compile(rb"\[\s*(.)", re.DOTALL)
_BREAKS = {b"[": re.compile(rb"\]\s*,"), b"{": re.compile(rb"\}\s*,")}
_COMMA = re.compile(rb",")
_SMALL = bytes([*range(0x43), *range(0x80, 0xC3)])


def count(text: bytes | bytearray, character: bytes) -> int:
    if len(text) < 3000:
        return text.count(character)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == character[0]))


def _may_be_long(values: np.ndarray) -> bool:
    """A float's last byte is its sign and most of its exponent, which is 0x43 or more from 2⁴⁹."""
    return len(values) > SHORT or bool(values.tobytes()[7::8].translate(None, _SMALL))


def numbers(array: Any) -> tuple[np.ndarray, int]:
    """A list of numbers or of equal rows of them, and how many lists that takes.

    simdjson flattens whatever lists it finds, so the caller must check that the text has no more
    than these. Anything else raises one of the FAULTS.
    """
    values = np.frombuffer(array.as_buffer(of_type="d"))
    # A long integer may be an id, which a float would merge with its neighbours.
    if not len(values) or (_may_be_long(values) and abs(values).max() >= EXACT):
        raise ValueError
    if type(array[0]) is not simdjson.Array:
        return values, 1
    (width,) = set(map(len, array))
    return values.reshape(-1, width), 1 + len(values) // width


def first_byte(text: memoryview) -> bytes:
    """Of the first item, if the text is an array."""
    opening = _OPENING.match(text)
    return opening[1] if opening else b""


def pieces(text: memoryview) -> Iterator[memoryview]:
    """Runs of whole items. A cut inside a string or an inner list leaves one that cannot parse."""
    if first := first_byte(text):
        boundary, start = _BREAKS.get(first, _COMMA), 1
        while cut := boundary.search(text, start + PIECE):
            yield text[start : cut.end() - 1]
            start = cut.end()
        yield text[start:-1]


def listed(piece: memoryview) -> bytes:
    return b"".join([b"[", piece, b"]"])


def read(field: str, text: memoryview) -> Named | None:
    """None if the array is short or irregular. Parsing it whole will then tell what is wrong."""
    runs = list(pieces(text))
    if len(text) < SHORT or not runs or max(map(len, runs)) > 10 * PIECE:
        return None
    work.keep(3 * len(text))
    try:
        if first_byte(text) == b"{":
            end = _BREAKS[b"{"].search(text)
            keys = list(json_text.loads(bytes(text[1 : end.end() - 1]))) if end else []
            parts = parallel.spread(lambda run: _records(run, keys) or _anything(field, run), runs)
        else:
            parser = simdjson.Parser()
            parts = [_numbers(parser, run, field) or _anything(field, run) for run in runs]
    except InputError:
        return None
    return _joined(parts) if all(part.names == parts[0].names for part in parts) else None


def _numbers(parser: Any, piece: memoryview, field: str) -> Named | None:
    work.check()
    try:
        values, lists = numbers(parser.parse(text := listed(piece)))
    except FAULTS:
        return None
    if lists != count(text, b"["):
        return None
    return (
        frames.columns_of(values, field) if values.ndim == 2 else Named(("x",), values[None], True)
    )


def _records(piece: memoryview, keys: list[str]) -> Named | None:
    """The piece, if each record has a number for each of these keys, and nothing else."""
    import polars as pl  # slow to import

    try:
        frame = pl.read_json(text := listed(piece), schema=dict.fromkeys(keys, pl.Float64))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    # polars passes over keys that it was not told of.
    if not frame.width or count(text, b'"') != 2 * frame.width * frame.height:
        return None
    values = frame.to_numpy().T
    return Named(frame.columns, values) if np.abs(values).max() < EXACT else None


def _anything(field: str, piece: memoryview) -> Named:
    named = frames.columns_of(json_text.loads(listed(piece)), field)
    columns = zip(named.names, named.values, strict=True)
    return named._replace(values=[arrays.cells_of(values, name, field) for name, values in columns])


def _joined(parts: list[Named]) -> Named | None:
    if all(isinstance(part.values, np.ndarray) for part in parts):
        return parts[0]._replace(values=np.concatenate([part.values.T for part in parts]).T)
    columns: list[Any] = []
    for same in zip(*(part.values for part in parts), strict=True):
        if all(isinstance(each, Text) and each.typed is None for each in same):
            columns.append(Text([cell for each in same for cell in each.cells]))
        elif any(isinstance(each, Text) for each in same):  # numbers here and text there
            return None
        else:
            columns.append(np.concatenate(same))
            if columns[-1].dtype == float and (np.abs(columns[-1]) >= EXACT).any():
                return None
    return parts[0]._replace(values=columns)
