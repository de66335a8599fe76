"""What every format's reader offers."""

import gzip
import math
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.data.cells import Cells
from fitline.data.formats import Rules
from fitline.errors import InputError
from fitline.execution import work
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format
from fitline.schemas.options import Layout

SAMPLE_ROWS = 1000
BATCH_CELLS = 1_200_000
Wanted = Mapping[int, Format | None]  # by position. A reader may apply a format that it is given


class File(NamedTuple):
    path: Path
    label: str = ""  # what messages call it; nothing for an upload
    most_bytes: float = float("inf")  # after decompression
    charset: str | None = None  # what its media type declared
    partition: tuple[tuple[str, str], ...] = ()  # from folders such as region=north
    packing: str | None = None  # "gzip" or "zip"
    member: str = ""  # of the zip

    def enforce_size(self, size: float) -> None:
        if size > self.most_bytes:
            detail = f"Unpacked, the file is over the limit of {self.most_bytes:,} bytes."
            raise InputError("too_large", f"{detail} Send less, or raise FITLINE_MAX_FILE_BYTES.")

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file's content, unpacked, and the file itself."""
        with ExitStack() as stack:
            stream: Any = stack.enter_context(raw := self.path.open("rb"))
            try:
                if self.packing == "zip":
                    stream = stack.enter_context(zipfile.ZipFile(raw)).open(self.member)
                elif self.packing == "gzip":
                    stream = gzip.GzipFile(fileobj=raw)
                yield stream, raw
            except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
                raise corrupt(f"{self.packing} file", error) from None

    def content(self) -> bytes:
        """All of it, for a format that cannot be read as a stream."""
        chunks = []
        with self.opened() as (stream, _):
            while chunk := stream.read(2**22):
                chunks.append(chunk)
                self.enforce_size(sum(map(len, chunks)))
                work.keep(2 * len(chunk))
        return b"".join(chunks)


class Frame(NamedTuple):
    """Some consecutive rows of the columns asked for."""

    columns: list[Cells]
    first_row: int
    share: float  # of the file, for a progress bar
    notes: tuple[Notice, ...] = ()
    last: bool = False  # whether the table is known to end here
    positions: NDArray[np.int64] | None = None  # where each row was, if some have been left out

    def row(self, index: int) -> int:
        return self.first_row + int(index if self.positions is None else self.positions[index])

    def rows(self) -> NDArray[np.int64]:
        own = np.arange(len(self.columns[0])) if self.positions is None else self.positions
        return self.first_row + own

    def without(self, unwanted: NDArray[np.bool_], *notes: Notice) -> "Frame":
        kept = np.flatnonzero(~unwanted)
        return self._replace(
            columns=[column[kept] for column in self.columns],
            notes=self.notes + notes,
            positions=self.rows()[kept] - self.first_row,
        )


class Reader(ABC):
    """A reader of a file is small and can be pickled: it holds no open file."""

    label: str = ""  # what messages call it
    size: float = 0  # in bytes
    rules: Rules
    names: list[str]
    headings: Sequence[Sequence[str]] = ()  # the rows that head the table, and may come again
    unnamed: Collection[str] = ()  # an index or an empty column, used only if asked for by name
    encoding: str | None = None  # of text that is not UTF-8
    remark: str = ""  # what else to say when a column is not found

    def __init__(self, file: File, rules: Rules) -> None:
        self.file, self.label, self.size = file, file.label, file.path.stat().st_size
        self.rules = rules

    def most_rows(self) -> float:
        """A generous guess. In text, a cell and its separator take some four bytes or more."""
        return math.inf if self.file.packing else self.size / (4 * len(self.names))

    def parts(self) -> Sequence[Any]:
        """Pieces of the table that can be read at the same time."""
        return [None]

    @abstractmethod
    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]: ...

    def sample(self, positions: Sequence[int]) -> Frame:
        """The first rows of some columns."""
        for part in self.parts()[:1]:
            for frame in self.frames(part, dict.fromkeys(positions)):
                return shortened(frame)
        return Frame([np.empty(0)] * len(positions), 0, 0, last=True)

    def place(self, row: int) -> str:
        """Where an editor shows this data row, if that is not just its number."""
        return ""


def sample_rows(width: int) -> int:
    """Of a table that is too long to be its own sample. Text costs by the cell."""
    return min(max(6000 // width, 300), SAMPLE_ROWS)


def shortened(frame: Frame) -> Frame:
    if len(frame.columns[0]) <= SAMPLE_ROWS:
        return frame
    return frame._replace(
        columns=[each[: sample_rows(len(frame.columns))] for each in frame.columns], last=False
    )


def skipped(message: str) -> Notice:
    return Notice("lines_skipped", message)


def refuse_layout(layout: Layout, kind: str, *allowed: str) -> None:
    for name in sorted(layout.model_fields_set - {"totals", *allowed}):
        raise InputError("invalid_option", f"{name} has no effect on {kind}. Leave it out.", name)


def corrupt(kind: str, error: object) -> InputError:
    cause = (str(error).splitlines() or [""])[0].rpartition("': ")[2][:150]
    cause = "".join(char for char in cause if char.isprintable())
    return InputError(
        "malformed_body", f"This {kind} is damaged or cut short ({cause}). Send it whole."
    )
