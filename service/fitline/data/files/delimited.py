"""CSV and its kin. polars reads the tidy blocks, and the csv module looks closer at the rest."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any

import polars as pl

from fitline import work
from fitline.data import readings
from fitline.data.files import dialect, footer, layout, text
from fitline.data.files.reader import SAMPLE_ROWS, File, Frame, Reader, refuse_options
from fitline.data.readings import Raw, Reading, Rules
from fitline.errors import InputError
from fitline.schemas.options import Spelling

HEAD_BYTES = 2**20
HEAD_LINES = 1200
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
_TYPES = {readings.PLAIN: pl.Float64, readings.WHOLE: pl.Int64}


def _after_lines(block: bytes, count: int) -> bytes:
    return block[sum(len(line[0]) for line in islice(_LINE.finditer(block), count)) :]


def _is_void(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains("^[-=:` \t]*$").fill_null(True)


class Delimited(Reader):
    def __init__(self, file: File, spelling: Spelling, hints: Collection[str]) -> None:
        refuse_options(spelling, ["sheet"], "a text file")
        self.file, self.spelling = file, spelling
        start, whole = text.head(
            file, spelling.encoding, HEAD_BYTES * (4 if spelling.skip_rows else 1)
        )
        if not (start or whole):
            raise InputError(
                "limit_exceeded", "The file's first line is over 1 MiB long. Is it a table?"
            )
        stated = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', start, re.IGNORECASE)
        self.skipped = max(spelling.skip_rows or 0, bool(stated))
        lines = islice(_LINE.finditer(_after_lines(start.encode(), self.skipped)), HEAD_LINES)
        start = b"".join(line[0] for line in lines).decode()
        delimiter = spelling.delimiter or (stated and stated[1])
        self.delimiter = dialect.given(delimiter) if delimiter else dialect.guess(start, hints)
        self.rules = Rules(True, spelling, self.delimiter)

        records = list(dialect.records(start, self.delimiter))
        rows = [record.cells for record in records]
        header, first, self.notes = layout.find_table(
            rows, hints, spelling.header, spelling.skip_rows is not None
        )
        below = (
            records[first].line
            if first < len(rows)
            else records[-1].line + 1 + "".join(rows[-1]).count("\n")
        )
        self.skipped += below
        data = [row for row in rows[first : first + 200] if not layout.is_blank(row)]
        if header:
            header = self._matched(
                header, data, quoted=_after_lines(start.encode(), below).startswith(b'"')
            )
        self.width = len(header) if header else layout.usual_width(data)[0]
        self.names, self.unnamed = layout.column_names(header, data, self.width)
        self.labels = footer.labels_of(data[: -footer.TAIL])
        # polars would keep the quotes of a cell that starts with a space.
        self.tidy = f'{self.delimiter} "' not in start

    def _matched(self, header: list[str], data: list[list[str]], quoted: bool) -> list[str]:
        """The header, allowing for a stray separator at line ends, and for R's row names."""
        width, share = layout.usual_width(data)
        while len(header) > width > 0 and not header[-1].strip():
            header = header[:-1]
        if width != len(header) + 1 or share < 0.9:
            return header
        if not any(row[-1].strip() for row in data if len(row) == width):
            return [*header, ""]
        # A column without a name, or a separator inside a number, adds a cell too.
        keys = [row[0].strip() for row in data]
        numbers = [int(key) for key in keys if key.isdecimal() and len(key) < 19]
        counting = (
            self.delimiter != "," and len(numbers) == len(keys) and numbers == sorted(numbers)
        )
        named = quoted or counting or not any(map(layout.is_number, keys))
        return ["", *header] if named and len(set(keys)) == len(keys) else header

    def _blocks(self) -> Iterator[tuple[bytes, float, tuple[str, ...]]]:
        """The table's rows alone, with notes on what was left out."""
        notes, blocks = self.notes, text.blocks(self.file, self.spelling.encoding, quoted=True)
        for index, (block, share, last) in enumerate(blocks):
            rows = block if index else _after_lines(block, self.skipped)
            if b"\n" not in rows:  # polars does not know old Mac line ends
                rows = rows.replace(b"\r", b"\n")
            if last:
                rows, under = self._without_footer(rows)
                notes += under
            yield rows, share, notes
            notes = ()

    def _without_footer(self, block: bytes) -> tuple[bytes, tuple[str, ...]]:
        padding = b" \t\r\n\x1a" + self.delimiter.encode() * (len(self.delimiter) == 1)
        ends = [_LINE.match(block, len(block.rstrip(padding))).end()]  # type: ignore[union-attr]
        tail: list[layout.Row] = []
        while ends[-1] and len(tail) < footer.TAIL + 2 * (self.spelling.skip_footer or 0):
            start = block.rfind(b"\n", 0, ends[-1] - 1) + 1
            line = block[start : ends[-1]].decode()
            if line.count('"') % 2 or "\r" in line.strip():  # it is not one whole row
                break
            tail.append(next((cells for _, cells in dialect.records(line, self.delimiter)), []))
            ends.append(start)
        rows, notes = footer.find_footer(tail[::-1], self.labels, self.spelling.skip_footer)
        return block[: ends[rows]], notes

    def _tidy(
        self, block: bytes, types: Mapping[int, Any], missing: bool = False
    ) -> pl.DataFrame | None:
        """The block, if every line of it is a full row that fits `types`."""
        separator = self.delimiter
        if dialect.is_aligned(separator):
            spaced, separator = dialect.separated(block.decode(), separator)
            block = spaced.encode()
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=separator,
                schema={str(k): types.get(k, pl.String) for k in range(self.width)},
                null_values=[*readings.MISSING, *self.spelling.na_values] if missing else None,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        if frame[:, -1].has_nulls():  # polars pads a short line, so count the separators
            strings = [each for each in frame if each.dtype == pl.String]
            inside = sum(each.str.count_matches(separator, literal=True).sum() for each in strings)
            if block.count(separator.encode()) - inside != frame.height * (self.width - 1):
                return None
        # A blank row or a rule is for the closer look to pass over. Few rows even start like one.
        void = _is_void(frame[:, 0])
        for cells in frame:
            if not void.any():
                return frame
            void &= _is_void(cells)
        return None if void.any() else frame

    def _records(self, block: bytes) -> Iterator[dialect.Record]:
        for line, cells in dialect.records(block.decode(), self.delimiter, strict=True):
            if self.width == 1 and not cells:  # with one column, an empty line is an empty cell
                yield dialect.Record(line, [""])
            elif not (layout.is_blank(cells) or layout.is_comment(cells, self.width)):
                yield dialect.Record(line, cells)

    def _careful(self, block: bytes, first_row: int, positions: Collection[int]) -> list[Raw]:
        work.current.get().expect(100 * len(block), 30 * len(block))
        columns: list[list[str]] = [[] for _ in positions]
        row = first_row
        try:
            for _, cells in self._records(block):
                if len(cells) < self.width or layout.filled(cells[self.width :]):
                    raise _ragged(row, len(cells), self.width)
                for column, position in zip(columns, positions, strict=True):
                    column.append(cells[position])
                row += 1
        except csv.Error as error:
            detail = (
                f"Row {row} cannot be read: {error}. Check its quotes, and that the file is whole."
            )
            raise InputError("malformed_body", detail, None, row) from None
        return [pl.Series(column, dtype=pl.String) for column in columns]

    def _columns(
        self, block: bytes, first_row: int, wanted: Mapping[int, Reading | None]
    ) -> list[Raw]:
        types = {k: _TYPES[reading] for k, reading in wanted.items() if reading in _TYPES}
        attempts = [(types, False), (types, True)] * bool(types) + [({}, False)]
        for attempt in attempts if self.tidy and block else ():
            if (frame := self._tidy(block, *attempt)) is not None:
                columns = [frame.to_series(k) for k in wanted]
                return [
                    column if column.dtype == pl.String else column.to_numpy() for column in columns
                ]
        return self._careful(block, first_row, wanted)

    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        row = 0
        for block, share, notes in self._blocks():
            columns = self._columns(block, row, wanted)
            yield Frame(columns, row, share, notes)
            row += len(columns[0])

    def sample(self, positions: Sequence[int]) -> list[Raw]:
        start, whole = text.head(self.file, self.spelling.encoding, HEAD_BYTES // 2)
        block = _after_lines(start.encode(), self.skipped)
        if whole or not block or block.count(b'"') % 2:
            return super().sample(positions)
        rows = (cells for _, cells in islice(self._records(block), SAMPLE_ROWS))
        columns = list(zip(*takewhile(lambda cells: len(cells) == self.width, rows), strict=True))
        return [pl.Series(columns[k] if columns else (), dtype=pl.String) for k in positions]

    def place(self, row: int) -> str:
        line = self.skipped + 1
        for block, _, _ in self._blocks():
            frame = self._tidy(block, {}) if self.tidy and block else None
            if frame is not None and frame.height <= row:
                row -= frame.height
            else:
                last = -1
                try:
                    for last, _ in self._records(block):
                        if (row := row - 1) < 0:
                            return f"line {line + last}"
                except csv.Error:
                    return f"line {line + last + 1}"
            line += block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
        return ""


def _ragged(row: int, found: int, width: int) -> InputError:
    remedy = "Quote any cell that holds the separator, name every column, or set delimiter."
    if found < width:
        remedy = "Is the file cut short, or is this a note (see skip_footer)?"
    detail = f"Row {row} has {found} cell(s), but the table has {width}. {remedy}"
    return InputError("shape_mismatch", detail, None, row)
