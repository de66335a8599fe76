"""JSON Lines: one object per line."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from fitline.data import arrays, json_text
from fitline.data.cells import EXACT, Cells
from fitline.data.files import header, text, tidy
from fitline.data.files.reader import (
    SAMPLE_ROWS,
    File,
    Frame,
    Reader,
    Wanted,
    refuse_layout,
    sample_rows,
)
from fitline.data.formats import Rules
from fitline.errors import InputError
from fitline.schemas.options import Layout

HEAD_BYTES = 2**20


class JsonLines(Reader):
    def __init__(self, file: File, rules: Rules, layout: Layout) -> None:
        refuse_layout(layout, "JSON Lines", "encoding")
        super().__init__(file, rules)
        self.layout = layout
        head = text.head(file, layout.encoding, HEAD_BYTES)
        keys: dict[str, None] = {}
        try:
            for record in islice(_records(head.whole_lines().encode(), 0), SAMPLE_ROWS):
                keys |= dict.fromkeys(record)
        except InputError as error:  # it is met again when the rows are read
            if error.field and not keys:
                raise
        if not keys:
            detail = "The first line is not a JSON object with keys. JSON Lines has one per line."
            raise InputError("malformed_body", detail)
        self.keys, self.encoding = list(keys), head.encoding
        self.names, _ = header.column_names(self.keys, [], len(keys))

    def _blocks(self) -> Iterator[tuple[bytes, float, bool]]:
        return text.blocks(self.file, self.layout.encoding, False)

    def _of_records(
        self, records: list[dict[str, Any]], positions: Sequence[int], first_row: int
    ) -> list[Cells]:
        return [
            arrays.cells_of([record.get(key) for record in records], key, key, first_row)
            for key in (self.keys[k] for k in positions)
        ]

    def sample(self, positions: Sequence[int]) -> Frame:
        head = text.head(self.file, self.layout.encoding, HEAD_BYTES)
        last = head.whole and head.text.count("\n") < SAMPLE_ROWS
        count = None if last else sample_rows(len(positions))
        records = list(islice(_records(head.whole_lines().encode(), 0), count))
        return Frame(self._of_records(records, positions, 0), 0, 0, last=last)

    def _regular(self, block: bytes, wanted: Wanted) -> list[Cells] | None:
        """By polars, if each record has each key once, and holds the types that are expected."""
        schema = {}
        for k, format in wanted.items():
            # As text, polars would spell out a number, a list or a boolean in its own way.
            kind = tidy.number_type(format) or (format and format.kind != "number" and pl.String)
            if not kind or (kind == pl.String and _has_structure(block)):
                return None
            schema[self.keys[k]] = kind
        with contextlib.suppress(*tidy.FAULTS):
            frame = pl.read_ndjson(block, schema=schema)
            keys = frame.height * len(self.keys)
            colons = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(":"))
            if keys in (colons, colons != keys and block.count(b'":')):
                columns = zip(frame, wanted.values(), strict=True)
                cells = [tidy.cells_of(series, format, ()) for series, format in columns]
                return None if any(map(_is_rounded, frame)) else cells
        return None

    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]:
        row = 0
        for block, share, last in self._blocks():
            columns = self._regular(block, wanted)
            columns = columns or self._of_records(list(_records(block, row)), list(wanted), row)
            yield Frame(columns, row, share, (), last)
            row += len(columns[0])

    def place(self, row: int) -> str:
        lines = (line for block, _, _ in self._blocks() for line in block.splitlines())
        numbers = (number for number, line in enumerate(lines, 1) if line.strip())
        return f"line {next(islice(numbers, row, None), '?')}"


def _is_rounded(series: pl.Series) -> bool:
    """polars takes an id of over 64 bits as a float before it spells it out."""
    if series.dtype != pl.String:
        return False
    return bool((series.cast(pl.Float64, strict=False).abs() >= 1000 * EXACT).any())


def _has_structure(block: bytes) -> bool:
    nested = b"[" in block or block.count(b"{") > block.count(b"\n") + 1
    return nested or b"true" in block or b"false" in block


def _records(block: bytes, first_row: int) -> Iterator[dict[str, Any]]:
    for row, line in enumerate(filter(bytes.strip, block.splitlines()), first_row):
        try:
            record = json_text.loads(line)
        except InputError as error:
            if error.field:  # a repeated key
                error.row = row
                raise
            record = None
        if not isinstance(record, dict):
            detail = (
                f"Row {row} is not a JSON object on one line. Is the file JSON Lines, and whole?"
            )
            raise InputError("malformed_body", detail, None, row)
        yield record
