"""A sheet is held as a full grid, so two far-flung cells could ask for gigabytes. Measure first."""

import io
import re
import zipfile
import zlib
from typing import IO
from xml.parsers import expat

from fitline.data.files.reader import File
from fitline.errors import InputError
from fitline.execution import work

MOST_CELLS = 50_000_000
CELL_BYTES = 150  # in calamine's grid, and then as a Python object
FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)
_COLUMN, _ROW = re.compile(rb"r=[\"']([A-Za-z]{1,7})\d"), re.compile(rb"r=[\"'][A-Za-z]*(\d{1,12})")


def guard(file: File, content: bytes) -> None:
    if not content.startswith(b"PK"):  # xls has at most 65,536 rows and 256 columns
        work.keep(30 * len(content))
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked, grid = sum(entry.file_size for entry in archive.infolist()), 0
        file.enforce_size(unpacked)
        work.expect(50 * unpacked, 4 * unpacked)
        for entry in archive.infolist():
            with archive.open(entry) as stream:  # which refuses more than the stated size
                grid = max(grid, (_ods if entry.filename == "content.xml" else _xlsx)(stream))
    if grid > MOST_CELLS:
        detail = f"A sheet spans {grid:,} cells, and the limit is {MOST_CELLS:,}."
        raise InputError("limit_exceeded", f"{detail} Clear stray cells, or save it as CSV.")
    work.keep(CELL_BYTES * grid + 2 * unpacked)


def _xlsx(stream: IO[bytes]) -> int:
    rows, columns, tail = 0, 0, b""
    while chunk := stream.read(2**20):
        work.check()
        chunk, tail = tail + chunk, chunk[-32:]
        rows = max([rows, *map(int, set(_ROW.findall(chunk)))])
        columns = max([columns, *map(_column_number, set(_COLUMN.findall(chunk)))])
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _ods(stream: IO[bytes]) -> int:
    """Of all the sheets. Rows and cells have no addresses, but may say how often they repeat."""
    earlier = row = column = rows = columns = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal earlier, row, column, rows, columns
        if tag == "table:table":
            earlier, row, rows, columns = earlier + rows * columns, 0, 0, 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") for name in attributes):
                rows, columns = row, max(columns, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    while chunk := stream.read(2**20):
        work.check()
        parser.Parse(chunk)
    return earlier + rows * columns
