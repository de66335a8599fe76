"""An xlsx workbook. A sheet is read whole: the format allows nothing else."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import fastexcel
import polars as pl

from fitline import parallel, work
from fitline.data import names
from fitline.data.files import footer, layout
from fitline.data.files.reader import File, Frame, Reader, corrupt, refuse_options
from fitline.data.readings import SPACE, Reading, Rules
from fitline.errors import InputError, listing, quote
from fitline.schemas.options import Spelling

MOST_CELLS = 50_000_000
HEAD_ROWS = 300
FAULTS = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    UnicodeError,
    OSError,
)
_COLUMN, _ROW = re.compile(rb"r=[\"']([A-Za-z]{1,7})\d"), re.compile(rb"r=[\"'][A-Za-z]*(\d{1,12})")


def _guard(file: File) -> None:
    """A sheet is held as a full grid, so two far-flung cells could ask for gigabytes."""
    with zipfile.ZipFile(file.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            detail = (
                "This is a zip archive, but not an xlsx workbook. "
                "Send the table itself, or gzip it."
            )
            raise InputError("unsupported_format", detail)
        unpacked, grid = sum(entry.file_size for entry in archive.infolist()), 0
        file.enforce_size(unpacked)
        work.current.get().expect(50 * unpacked, 4 * unpacked)
        for entry in archive.infolist():
            rows, columns, tail = 0, 0, b""
            with archive.open(entry) as stream:  # which refuses more than the stated size
                while chunk := stream.read(2**20):
                    work.current.get().check()
                    chunk, tail = tail + chunk, chunk[-32:]
                    rows = max([rows, *map(int, set(_ROW.findall(chunk)))])
                    columns = max([columns, *map(_column_number, set(_COLUMN.findall(chunk)))])
            grid = max(grid, rows * columns)
    if grid > MOST_CELLS:
        detail = f"A sheet spans {grid:,} cells, and the limit is {MOST_CELLS:,}."
        raise InputError("limit_exceeded", f"{detail} Clear stray cells, or save it as CSV.")
    work.current.get().keep(150 * grid + 2 * unpacked)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _grid(content: bytes, sheet: str, spelling: Spelling) -> pl.DataFrame:
    """Every cell as text. fastexcel rounds numbers to 9 decimals as text, so they come apart.

    Where other cells are text with decimal commas, true numbers are written with no mark at all.
    """

    def load(kind: Any) -> pl.DataFrame:
        reader = fastexcel.read_excel(content)
        return reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    def exact(text: pl.Series, number: pl.Series) -> pl.Series:
        rounded = (number != text.cast(pl.Float64, strict=False)).fill_null(False)
        return number.cast(pl.String).zip_with(rounded, text)

    columns = list(map(exact, *parallel.spread(load, ["string", "float"])))
    marked = spelling.decimal or spelling.thousands
    if marked or any(column.str.contains("[0-9],[0-9]").any() for column in columns):
        columns = list(map(_unmarked, columns, load("boolean")))  # as booleans, text is null
    return pl.DataFrame(columns)


def _unmarked(cells: pl.Series, typed: pl.Series) -> pl.Series:
    """1.125 as 1125e-3."""
    parts = cells.str.extract_groups(r"^(-?[0-9]+)\.([0-9]+)(?:e\+?(-?[0-9]{1,3}))?$")
    whole, fraction, power = parts.struct.unnest()
    power = power.cast(pl.Int64).fill_null(0) - fraction.str.len_bytes().cast(pl.Int64)
    plain = whole + fraction + "e" + power.cast(pl.String)
    return plain.zip_with(typed.is_not_null() & plain.is_not_null(), cells).alias(cells.name)


def _rows(grid: pl.DataFrame) -> list[layout.Row]:
    return list(grid.fill_null("").rows())


class Workbook(Reader):
    def __init__(self, file: File, spelling: Spelling, hints: Collection[str]) -> None:
        refuse_options(spelling, ["delimiter", "encoding"], "a workbook")
        self.file, self.rules = file, Rules(True, spelling)
        try:
            _guard(file)
            grid, self.notes = self._choose(file.path.read_bytes(), spelling.sheet, hints)
        except (*FAULTS, pl.exceptions.PanicException) as error:
            raise corrupt("workbook", error) from None
        skipped = spelling.skip_rows or 0
        rows = _rows(grid[skipped : skipped + HEAD_ROWS])
        header, first, notes = layout.find_table(
            rows, hints, spelling.header, spelling.skip_rows is not None
        )
        self.names, self.unnamed = layout.column_names(header, rows[first:], grid.width)
        grid = grid.with_row_index("row", 1)[skipped + first :]
        grid = grid.filter(pl.any_horizontal(pl.exclude("row").str.strip_chars(SPACE) != ""))
        self.numbers, self.grid = grid["row"], grid.drop("row")
        self.notes += notes + self._drop_footer(spelling.skip_footer)

    def _choose(
        self, content: bytes, asked: str | None, hints: Collection[str]
    ) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """The sheet asked for, or else the first that has the columns."""
        sheets = fastexcel.read_excel(content).sheet_names
        if asked is not None:
            known = {str(k): name for k, name in enumerate(sheets, 1)} | {
                names.folded(name): name for name in sheets
            }
            if names.folded(asked) not in known:
                detail = f"There is no sheet {quote(asked)}. The sheets are {listing(sheets)}."
                raise InputError("invalid_option", detail, "sheet")
            sheets = [known[names.folded(asked)]]
        chosen, grid = "", pl.DataFrame()
        for sheet in sheets:
            work.current.get().check()
            cells = _grid(content, sheet, self.rules.spelling)
            found = layout.named_row(_rows(cells[:HEAD_ROWS]), hints) is not None
            if found or grid.is_empty():
                chosen, grid = sheet, cells
            if found or not (hints or grid.is_empty()):
                break
        self.sheet = chosen
        note = f"Of {len(sheets)} sheets, only {quote(chosen)} was read. Set sheet to read another."
        return grid, (note,) * (len(sheets) > 1)

    def _drop_footer(self, asked: int | None) -> tuple[str, ...]:
        size, last = footer.TAIL + (asked or 0), None
        tail: list[layout.Row] = []
        for number, row in zip(self.numbers.tail(size), _rows(self.grid.tail(size)), strict=True):
            tail += [row] if last in (None, number - 1) else [(), row]  # with the gaps put back
            last = number
        labels = footer.labels_of(_rows(self.grid.head(-size).head(HEAD_ROWS)))
        count, notes = footer.find_footer(tail, labels, asked)
        self.grid = self.grid[: self.grid.height - sum(map(bool, tail[len(tail) - count :]))]
        return notes

    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        yield Frame([self.grid.to_series(k) for k in wanted], 0, 1.0, self.notes)

    def place(self, row: int) -> str:
        return f"line {self.numbers[row]} of sheet {quote(self.sheet)}"
