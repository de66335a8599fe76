"""A large JSON array, parsed in pieces on every core, straight into NumPy."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fitline.data import arrays, frames, json_text
from fitline.data.cells import EXACT, Text
from fitline.data.frames import Named
from fitline.errors import InputError
from fitline.execution import parallel, work

PIECE = 400_000
SHORT = 5_000
_OPENING = re.compile(rb"\[\s*(.)", re.DOTALL)
_BREAKS = {b"[": re.compile(rb"\]\s*,"), b"{": re.compile(rb"\}\s*,")}
_COMMA = re.compile(rb",")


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
    ending = _BREAKS.get(first_byte(text))
    end = ending and ending.search(text)
    try:
        item = json_text.loads(bytes(text[1 : end.end() - 1])) if end else 0
        parts = parallel.spread(
            lambda run: _exact(_numbers(run, item)) or _anything(field, run), runs
        )
    except InputError:
        return None
    return _joined(parts) if all(part.names == parts[0].names for part in parts) else None


def _exact(named: Named | None) -> Named | None:
    """A long integer may be an id, which a float would merge with its neighbours."""
    return None if named is None or max(named.values.max(), -named.values.min()) >= EXACT else named


def _numbers(piece: memoryview, item: Any) -> Named | None:
    """The piece, if it holds nothing but numbers, shaped like the array's first item."""
    try:
        if isinstance(item, dict):
            text = listed(piece)
            frame = pl.read_json(text, schema=dict.fromkeys(item, pl.Float64))
            # polars passes over keys that it was not told of.
            alike = text.count(b'"') == 2 * frame.width * frame.height
            complete = item and not any(frame.null_count().row(0))
            return Named(frame.columns, frame.to_numpy().T) if alike and complete else None
        text = b"".join([b'{"v":[', piece, b"]}"])
        kind = pl.List(pl.Float64) if isinstance(item, list) else pl.Float64()
        rows = pl.read_json(text, schema={"v": pl.List(kind)})["v"][0]
        if not isinstance(item, list):
            return Named(("x",), rows.to_numpy()[None], True)
        # polars wraps a bare number in a list.
        if rows.has_nulls() or not item or (len(item) == 1 and text.count(b"[") != len(rows) + 1):
            return None
        return frames.columns_of(rows.list.to_array(len(item)).to_numpy(), "x")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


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
