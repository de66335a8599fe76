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
from fitline.data.files import layout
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


def _grid(content: bytes, sheet: str) -> pl.DataFrame:
    """Every cell as text. fastexcel rounds numbers to 9 decimals as text, so they come apart."""

    def load(kind: Any) -> pl.DataFrame:
        reader = fastexcel.read_excel(content)
        return reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    texts, numbers = parallel.spread(load, ["string", "float"])
    return pl.DataFrame(
        number.cast(pl.String).zip_with(
            (number != text.cast(pl.Float64, strict=False)).fill_null(False), text
        )
        for text, number in zip(texts, numbers, strict=True)
    )


def _rows(grid: pl.DataFrame) -> list[layout.Row]:
    return list(grid.fill_null("").rows())


class Workbook(Reader):
    def __init__(self, file: File, spelling: Spelling, hints: Collection[str]) -> None:
        refuse_options(spelling, ["delimiter", "encoding"], "a workbook")
        self.file, self.rules = file, Rules(True, spelling, "")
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
            cells = _grid(content, sheet)
            found = layout.named_row(_rows(cells[:HEAD_ROWS]), hints) is not None
            if found or grid.is_empty():
                chosen, grid = sheet, cells
            if found or not (hints or grid.is_empty()):
                break
        self.sheet = chosen
        note = f"Of {len(sheets)} sheets, only {quote(chosen)} was read. Set sheet to read another."
        return grid, (note,) * (len(sheets) > 1)

    def _drop_footer(self, count: int | None) -> tuple[str, ...]:
        labels, notes = layout.total_labels(_rows(self.grid[:HEAD_ROWS])), []
        end = max(self.grid.height - (count or 0), 0)
        while count is None and end > 1:
            gap = self.numbers[end - 1] - self.numbers[end - 2] > 1
            if not (note := layout.footer_note(_rows(self.grid[end - 1 : end])[0], labels, gap)):
                break
            notes.append(note)
            end -= 1
        self.grid = self.grid[:end]
        return tuple(notes[:10])

    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        yield Frame([self.grid.to_series(k) for k in wanted], 0, 1.0, self.notes)

    def place(self, row: int) -> str:
        return f"line {self.numbers[row]} of sheet {quote(self.sheet)}"
