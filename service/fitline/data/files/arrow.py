"""Parquet and Arrow IPC. A column of fixed-size lists, x, is read as the columns x1, x2, ..."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from fitline import work
from fitline.data import cells, names
from fitline.data.files import layout
from fitline.data.files.reader import (
    BATCH_CELLS,
    SAMPLE_ROWS,
    File,
    Frame,
    Reader,
    corrupt,
    refuse_options,
)
from fitline.data.readings import Raw, Reading, Rules
from fitline.errors import InputError
from fitline.schemas.options import Spelling

FAULTS = (
    pa.ArrowException,
    OSError,
    UnicodeError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)
PART_ROWS = 100_000
FRAME_MAGICS = (0xFD2FB528, 0x184D2204)  # zstd and LZ4


class Columnar(Reader):
    kind: str
    rows: int = 0  # where the file says

    def __init__(self, file: File, spelling: Spelling) -> None:
        refuse_options(
            spelling,
            ["delimiter", "encoding", "skip_rows", "skip_footer", "header", "sheet"],
            self.kind,
        )
        self.file, self.rules = file, Rules(False, spelling)
        try:
            schema = self.inspect()
            widths = [getattr(field.type, "list_size", None) for field in schema]
            layout.enforce_width(sum(width or 1 for width in widths))
            self.places = [
                (name, k)
                for name, width in zip(schema.names, widths, strict=True)
                for k in (range(width) if width else [None])
            ]
        except FAULTS as error:
            raise corrupt(self.kind, error) from None
        self.names = [name if k is None else f"{name}{k + 1}" for name, k in self.places]
        self.unnamed = set(filter(names.is_index, self.names))

    @abstractmethod
    def inspect(self) -> Any:
        """Check the file's size, and return its schema."""

    @abstractmethod
    def batches(self, part: Any, fields: list[str], size: int) -> Iterator[Any]: ...

    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        return self._frames(part, list(wanted), BATCH_CELLS)

    def sample(self, positions: Sequence[int]) -> list[Raw]:
        frames = (frame for part in self.parts() for frame in self._frames(part, positions, 0))
        return next((frame.columns for frame in frames), [np.empty(0)] * len(positions))

    def _frames(self, part: Any, positions: Sequence[int], cells: int) -> Iterator[Frame]:
        row, places = part.first_row if part else 0, [self.places[k] for k in positions]
        fields = dict.fromkeys(name for name, _ in places)
        size = max(SAMPLE_ROWS, cells // sum(name in fields for name, _ in self.places))
        length = self.file.path.stat().st_size
        try:
            for batch in self.batches(part, list(fields), size):
                work.current.get().check()
                arrays = {name: _cells(batch.column(name), name) for name in fields}
                columns = [arrays[name] if k is None else arrays[name][k] for name, k in places]
                share = len(batch) / self.rows if self.rows else batch.nbytes / length
                yield Frame(columns, row, share)
                row += len(batch)
        except FAULTS as error:
            raise corrupt(self.kind, error) from None


def _cells(array: Any, name: str) -> Any:
    if pa.types.is_float64(array.type) and not array.null_count:
        return array.to_numpy()
    if pa.types.is_decimal256(array.type):  # polars has no such type
        return _cells(array.cast(pa.float64()), name)
    if not pa.types.is_fixed_size_list(array.type):
        return cells.of(array, name, name)
    if array.null_count:
        raise InputError("invalid_value", "A column of lists has a null in place of a list.", name)
    flat: Raw = _cells(array.flatten(), name)
    width = array.type.list_size
    return (
        flat.reshape(-1, width).T
        if isinstance(flat, np.ndarray)
        else [flat[k::width] for k in range(width)]
    )


class Ipc(Columnar):
    kind = "Arrow file"

    def _open(self) -> tuple[Any, Any]:
        data = pa.memory_map(str(self.file.path)).read_buffer()
        is_file = data[:6].to_pybytes() == b"ARROW1"
        return data, (pa.ipc.open_file if is_file else pa.ipc.open_stream)(data)

    def inspect(self) -> Any:
        data, reader = self._open()
        if _unpacked_sizes(data[: 2**22]).size:
            sizes = _unpacked_sizes(data)
            self.file.enforce_size(sizes.sum())
            work.current.get().keep(min(sizes.sum(), 2 * len(reader.schema) * sizes.max()))
        # A stream that is cut between two batches would pass for a shorter one.
        if isinstance(reader, pa.RecordBatchStreamReader) and data[
            len(data) - 4 :
        ].to_pybytes() != bytes(4):
            raise pa.ArrowInvalid("it has no end marker")
        return reader.schema

    def batches(self, part: Any, fields: list[str], size: int) -> Iterator[Any]:
        _, reader = self._open()
        is_stream = isinstance(reader, pa.RecordBatchStreamReader)
        for batch in (
            reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        ):
            chosen = batch.select(fields)
            chosen.validate(full=True)
            yield from (chosen.slice(start, size) for start in range(0, len(chosen), size))


def _unpacked_sizes(data: Any) -> np.ndarray:
    """Arrow puts each compressed buffer's true size just before it, and unpacks without a limit."""
    words = np.frombuffer(data, "<i8", len(data) // 8)
    magics = words[1:].view("<u4")[::2]
    sizes = words[:-1][(magics == FRAME_MAGICS[0]) | (magics == FRAME_MAGICS[1])]
    return sizes[(sizes > 0) & (sizes < 2**48)].astype(float)


class RowGroups(NamedTuple):
    groups: list[int]
    first_row: int


class Parquet(Columnar):
    kind = "Parquet file"

    def _open(self) -> Any:
        from pyarrow import parquet  # slow to import

        return parquet.ParquetFile(str(self.file.path), buffer_size=2**20, pre_buffer=False)

    def inspect(self) -> Any:
        with self._open() as opened:
            facts = [opened.metadata.row_group(k) for k in range(opened.num_row_groups)]
            self.groups: list[RowGroups] = []
            for index, group in enumerate(facts):
                if not self.groups or self.rows - self.groups[-1].first_row >= PART_ROWS:
                    self.groups.append(RowGroups([], self.rows))
                self.groups[-1].groups.append(index)
                self.rows += group.num_rows
            # Runs of one value take no room even before compression, so count a byte for each cell.
            self.file.enforce_size(
                max(sum(g.total_byte_size for g in facts), self.rows * opened.metadata.num_columns)
            )
            return opened.schema_arrow

    def parts(self) -> list[RowGroups]:
        return self.groups

    def batches(self, part: RowGroups, fields: list[str], size: int) -> Iterator[Any]:
        with self._open() as opened:
            yield from opened.iter_batches(
                size, part.groups, fields, use_threads=len(self.groups) == 1
            )
