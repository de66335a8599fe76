"""CSV and its kin. polars reads large tidy blocks, and the csv module looks closer at the rest."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from fitline.data.cells import Cells, Text
from fitline.data.files import dialect, footer, header, text
from fitline.data.files.reader import (
    SAMPLE_ROWS,
    File,
    Frame,
    Reader,
    Wanted,
    refuse_layout,
    sample_rows,
    skipped,
)
from fitline.data.formats import Rules
from fitline.errors import InputError, listing
from fitline.execution import work
from fitline.schemas.answers import Notice
from fitline.schemas.options import Layout

HEAD_BYTES = 2**20
HEAD_LINES = 1200
SMALL_BLOCK = 2**17  # bytes. The csv module reads this much before polars has started
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")


def _after_lines(block: bytes, count: int) -> bytes:
    return block[sum(len(line[0]) for line in islice(_LINE.finditer(block), count)) :]


class Delimited(Reader):
    def __init__(self, file: File, rules: Rules, layout: Layout, hints: Collection[str]) -> None:
        refuse_layout(layout, "a text file", *Layout.model_fields.keys() - {"sheet"})
        self.layout = layout
        head = text.head(file, layout.encoding, HEAD_BYTES * (4 if layout.skip_rows else 1))
        if not ((start := head.whole_lines()) or head.whole):
            raise InputError(
                "limit_exceeded", "The file's first line is over 1 MiB long. Is it a table?"
            )
        stated = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', start, re.IGNORECASE)
        self.skipped = max(layout.skip_rows or 0, bool(stated))
        lines = islice(_LINE.finditer(_after_lines(start.encode(), self.skipped)), HEAD_LINES)
        start = b"".join(line[0] for line in lines).decode()
        delimiter = layout.delimiter or (stated and stated[1])
        self.delimiter = dialect.given(delimiter) if delimiter else dialect.guess(start, hints)
        super().__init__(file, rules._replace(delimiter=self.delimiter))
        self.encoding = head.encoding

        records = list(dialect.records(start, self.delimiter))
        rows = [record.cells for record in records]
        self.headings, first, self.notes = header.find_table(rows, hints, layout)
        below = (
            records[first].line
            if first < len(rows)
            else records[-1].line + 1 + "".join(rows[-1]).count("\n")
        )
        self.skipped += below
        data = [row for row in rows[first : first + 200] if not header.is_blank(row)]
        names, self.spare = None, 0
        if self.headings:
            quoted = _after_lines(start.encode(), below).startswith(b'"')
            names = self._matched(list(self.headings[0]), data, quoted)
        self.width = len(names) if names else header.usual_width(data)[0]
        self.names, self.unnamed = header.column_names(names, data, self.width)
        # polars would keep the quotes of a cell that starts with a space.
        self.tidy = f'{self.delimiter} "' not in start

    def _matched(self, names: list[str], data: list[list[str]], quoted: bool) -> list[str]:
        """The header, allowing for spare names, a stray last separator and R's row names."""
        width, share = header.usual_width(data)
        while len(names) > width > 0 and not names[-1].strip():
            names = names[:-1]
        if (
            len(names) > width > 1
            and share > 0.5
            and min(map(len, data[: len(data) // 2 + 1])) == width
        ):
            return self._without_spare(names, width)
        if width != len(names) + 1 or share < 0.9:
            return names
        if not any(row[-1].strip() for row in data if len(row) == width):
            return [*names, ""]
        # A column without a name, or a separator inside a number, adds a cell too.
        keys = [row[0].strip() for row in data]
        numbers = [int(key) for key in keys if key.isdecimal() and len(key) < 19]
        counting = (
            self.delimiter != "," and len(numbers) == len(keys) and numbers == sorted(numbers)
        )
        named = quoted or counting or not any(map(header.is_number, keys))
        return ["", *names] if named and len(set(keys)) == len(keys) else names

    def _without_spare(self, names: list[str], width: int) -> list[str]:
        counts = f"The header has {len(names)} names, but the rows have {width} cells"
        if dialect.is_aligned(self.delimiter):  # so any of the names may be the one in two halves
            detail = f"{counts}. Quote any name that has a space in it, or set delimiter."
            raise InputError("shape_mismatch", detail, "delimiter")
        self.spare, self.remark = len(names) - width, f" {counts}, so the last were left out."
        self.notes += (skipped(f"{counts}, so {listing(names[width:])} was left out."),)
        return names[:width]

    def _blocks(self) -> Iterator[tuple[bytes, float, tuple[Notice, ...], bool]]:
        """The table's rows alone, with notes on what was left out."""
        notes, blocks = self.notes, text.blocks(self.file, self.layout.encoding, quoted=True)
        for index, (block, share, last) in enumerate(blocks):
            rows = block if index else _after_lines(block, self.skipped)
            if b"\n" not in rows:  # polars does not know old Mac line ends
                rows = rows.replace(b"\r", b"\n")
            if last:
                rows, under = self._without_footer(rows)
                notes += under
            yield rows, share, notes, last
            notes = ()

    def _without_footer(self, block: bytes) -> tuple[bytes, tuple[Notice, ...]]:
        padding = b" \t\r\n\x1a" + self.delimiter.encode() * (len(self.delimiter) == 1)
        ends = [_LINE.match(block, len(block.rstrip(padding))).end()]  # type: ignore[union-attr]
        tail: list[header.Row] = []
        while ends[-1] and len(tail) < footer.TAIL + 2 * (self.layout.skip_footer or 0):
            start = block.rfind(b"\n", 0, ends[-1] - 1) + 1
            line = block[start : ends[-1]].decode()
            if line.count('"') % 2 or "\r" in line.strip():  # it is not one whole row
                break
            tail.append(next((cells for _, cells in dialect.records(line, self.delimiter)), []))
            ends.append(start)
        rows, notes = footer.find_footer(tail[::-1], self.layout.skip_footer)
        return block[: ends[rows]], notes

    def _tidy(self, block: bytes, wanted: Wanted) -> list[Cells] | None:
        if not self.tidy or len(block) < SMALL_BLOCK:
            return None
        from fitline.data.files import tidy  # polars is slow to import

        separator = self.delimiter
        if dialect.is_aligned(separator):
            spaced, separator = dialect.separated(block.decode(), separator)
            block = spaced.encode()
        return tidy.read(block, separator, self.width, wanted, self.rules.missing)

    def _records(self, block: bytes) -> Iterator[dialect.Record]:
        for line, cells in dialect.records(block.decode(), self.delimiter, strict=True):
            if self.width == 1 and not cells:  # with one column, an empty line is an empty cell
                yield dialect.Record(line, [""])
            elif not (header.is_blank(cells) or header.is_comment(cells, self.width)):
                yield dialect.Record(line, cells)

    def _careful(self, block: bytes, first_row: int, positions: Collection[int]) -> list[Cells]:
        work.expect(100 * len(block), 30 * len(block))
        rows: list[list[str]] = []
        try:
            for _, cells in self._records(block):
                if len(cells) != self.width and not self._is_whole(cells):
                    raise _ragged(first_row + len(rows), len(cells), self.width)
                rows.append(cells)
        except csv.Error as error:
            row = first_row + len(rows)
            detail = (
                f"Row {row} cannot be read: {error}. Check its quotes, and that the file is whole."
            )
            raise InputError("malformed_body", detail, None, row) from None
        return _columns(rows, positions)

    def _is_whole(self, cells: list[str]) -> bool:
        return len(cells) > self.width and not header.filled(cells[self.width + self.spare :])

    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]:
        row = 0
        for block, share, notes, last in self._blocks():
            columns = self._tidy(block, wanted) or self._careful(block, row, wanted)
            yield Frame(columns, row, share, notes, last)
            row += len(columns[0])

    def sample(self, positions: Sequence[int]) -> Frame:
        head = text.head(self.file, self.layout.encoding, HEAD_BYTES // 2)
        block = _after_lines(head.whole_lines().encode(), self.skipped)
        short = head.whole and block.count(b"\n") < SAMPLE_ROWS + 2 * footer.TAIL + (
            self.layout.skip_footer or 0
        )
        if short or not block or block.count(b'"') % 2:
            return super().sample(positions)
        rows = (cells for _, cells in islice(self._records(block), sample_rows(len(positions))))
        even = takewhile(lambda cells: len(cells) == self.width or self._is_whole(cells), rows)
        try:
            return Frame(_columns(list(even), positions), 0, 0)
        except csv.Error:
            return super().sample(positions)

    def place(self, row: int) -> str:
        line = self.skipped + 1
        for block, *_ in self._blocks():
            tidy = self._tidy(block, {0: None})
            if tidy and len(tidy[0]) <= row:
                row -= len(tidy[0])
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


def _columns(rows: list[list[str]], positions: Collection[int]) -> list[Cells]:
    return [Text([row[k] for row in rows]) for k in positions]


def _ragged(row: int, found: int, width: int) -> InputError:
    remedy = "Quote any cell that holds the separator, name every column, or set delimiter."
    if found < width:
        remedy = "Is the file cut short, or is this a note (see skip_footer)?"
    detail = f"Row {row} has {found} cell(s), but the table has {width}. {remedy}"
    return InputError("shape_mismatch", detail, None, row)
