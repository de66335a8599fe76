"""JSON Lines: one object per line. Its strings are read like the cells of a CSV file."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from fitline.data import cells, json_text, readings
from fitline.data.files import layout, text
from fitline.data.files.reader import SAMPLE_ROWS, File, Frame, Reader, refuse_options
from fitline.data.readings import Raw, Reading, Rules
from fitline.errors import InputError
from fitline.schemas.options import Spelling


class JsonLines(Reader):
    def __init__(self, file: File, spelling: Spelling) -> None:
        refuse_options(
            spelling, ["delimiter", "skip_rows", "skip_footer", "header", "sheet"], "JSON Lines"
        )
        self.file, self.rules = file, Rules(True, spelling)
        keys: dict[str, None] = {}
        with contextlib.suppress(InputError):  # it is met again when the rows are read
            for record in self._first_records():
                keys |= dict.fromkeys(record)
        if not keys:
            detail = "The first line is not a JSON object with keys. JSON Lines has one per line."
            raise InputError("malformed_body", detail)
        self.keys = list(keys)
        self.names, _ = layout.column_names(self.keys, [], len(keys))

    def _first_records(self) -> Iterator[dict[str, Any]]:
        start, _ = text.head(self.file, self.rules.spelling.encoding, 2**20)
        return islice(_records(start.encode(), 0), SAMPLE_ROWS)

    def _blocks(self) -> Iterator[tuple[bytes, float, bool]]:
        return text.blocks(self.file, self.rules.spelling.encoding, False)

    def _of_records(
        self, records: list[dict[str, Any]], positions: Sequence[int], first_row: int
    ) -> list[Raw]:
        keys = [self.keys[k] for k in positions]
        return [
            cells.of([record.get(key) for record in records], key, key, first_row) for key in keys
        ]

    def sample(self, positions: Sequence[int]) -> list[Raw]:
        return self._of_records(list(self._first_records()), positions, 0)

    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        row = 0
        schema = {
            self.keys[k]: pl.Float64 if how == readings.PLAIN else pl.String
            for k, how in wanted.items()
        }
        for block, share, _ in self._blocks():
            columns = None
            # As text, polars would spell out a list or a boolean, so those blocks go the slow way.
            if all(wanted.values()) and not (
                pl.String in schema.values() and _has_structure(block)
            ):
                with contextlib.suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                    columns = [
                        cells.of(each, each.name, each.name)
                        for each in pl.read_ndjson(block, schema=schema)
                    ]
            columns = columns or self._of_records(list(_records(block, row)), list(wanted), row)
            yield Frame(columns, row, share)
            row += len(columns[0])

    def place(self, row: int) -> str:
        lines = (line for block, _, _ in self._blocks() for line in block.splitlines())
        numbers = (number for number, line in enumerate(lines, 1) if line.strip())
        return f"line {next(islice(numbers, row, None), '?')}"


def _has_structure(block: bytes) -> bool:
    nested = b"[" in block or block.count(b"{") > block.count(b"\n") + 1
    return nested or b"true" in block or b"false" in block


def _records(block: bytes, first_row: int) -> Iterator[dict[str, Any]]:
    for row, line in enumerate(filter(bytes.strip, block.splitlines()), first_row):
        try:
            record = json_text.loads(line)
        except InputError:
            record = None
        if not isinstance(record, dict):
            detail = (
                f"Row {row} is not a JSON object on one line. Is the file JSON Lines, and whole?"
            )
            raise InputError("malformed_body", detail, None, row)
        yield record
