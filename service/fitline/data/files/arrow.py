"""Parquet and Arrow IPC. A column of fixed-size lists, x, is read as the columns x1, x2, ..."""

import base64
import io
import json
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.data import arrays, arrow_arrays, names
from fitline.data.cells import Cells, Text, as_text
from fitline.data.files.memory import Memory
from fitline.data.files.reader import (
    BATCH_CELLS,
    SAMPLE_ROWS,
    File,
    Frame,
    Reader,
    Wanted,
    corrupt,
    refuse_layout,
)
from fitline.data.formats import Rules
from fitline.errors import InputError
from fitline.execution import work
from fitline.schemas.options import Layout

FAULTS = (pa.ArrowException, OSError, UnicodeError)
ARGUMENTS = b"fitline.arguments"  # our client marks a stream that is the x and y of a call
PART_ROWS = 100_000
FRAME_MAGICS = (0xFD2FB528, 0x184D2204)  # zstd and LZ4


class Columnar(Reader):
    kind: str
    rows: int = 0  # where the file says

    def __init__(self, file: File, rules: Rules, layout: Layout) -> None:
        refuse_layout(layout, self.kind)
        super().__init__(file, rules)
        self.content = file.content() if file.packing else None
        schema = self.inspect()
        widths = [getattr(field.type, "list_size", None) for field in schema]
        names.enforce_width(sum(width or 1 for width in widths))
        self.places = [
            (name, k)
            for name, width in zip(schema.names, widths, strict=True)
            for k in (range(width) if width else [None])
        ]
        self.names = [name if k is None else f"{name}{k + 1}" for name, k in self.places]
        metadata = schema.metadata or {}
        self.rules = rules._replace(tabular=ARGUMENTS not in metadata)
        self.from_pandas = b"pandas" in metadata
        self.unnamed = {*filter(names.is_index, self.names), *_index_of(metadata)}
        self.declared = {field.name for field in schema if pa.types.is_dictionary(field.type)}
        self.periods = {
            field.name: field.metadata.get(b"ARROW:extension:metadata")
            for field in schema
            if (field.metadata or {}).get(b"ARROW:extension:name") == arrow_arrays.PERIOD.encode()
        }

    def most_rows(self) -> float:
        return self.rows or float("inf")

    def source(self) -> Any:
        return pa.BufferReader(self.content) if self.content else pa.memory_map(str(self.file.path))

    @abstractmethod
    def inspect(self) -> Any:
        """Check the file's size, and return the schema that its writer meant."""

    @abstractmethod
    def batches(self, part: Any, fields: list[str], size: int) -> Iterator[Any]: ...

    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]:
        return self._frames(part, list(wanted), BATCH_CELLS)

    def sample(self, positions: Sequence[int]) -> Frame:
        frames = (frame for part in self.parts() for frame in self._frames(part, positions, 0))
        first = next(frames, Frame([np.empty(0)] * len(positions), 0, 0))
        if len(first.columns[0]) < SAMPLE_ROWS and not self.rows:
            return first._replace(last=next(frames, None) is None)
        return first

    def _frames(self, part: Any, positions: Sequence[int], cells: int) -> Iterator[Frame]:
        row, places = part.first_row if part else 0, [self.places[k] for k in positions]
        fields = dict.fromkeys(name for name, _ in places)
        size = max(SAMPLE_ROWS, cells // sum(name in fields for name, _ in self.places))
        try:
            for batch in self.batches(part, list(fields), size):
                work.check()
                found = {name: self._cells(batch.column(name), name) for name in fields}
                columns = [found[name] if k is None else found[name][k] for name, k in places]
                share = len(batch) / self.rows if self.rows else batch.nbytes / self.size
                yield Frame(columns, row, share, last=row + len(batch) == self.rows)
                row += len(batch)
        except FAULTS as error:
            raise corrupt(self.kind, error) from None

    def _cells(self, array: Any, name: str) -> Any:
        if pa.types.is_float64(array.type) and not array.null_count and name not in self.declared:
            return array.to_numpy()
        if name in self.periods:
            return arrow_arrays.period_starts(array, self.periods[name], name)
        if name in self.declared:
            text = as_text(arrays.cells_of(array, name, name)).encoded()
            # pandas keeps the order of its levels even where it does not call them ordered.
            ordered = text.ordered or (self.from_pandas and text.declared)
            return Text(text.cells, text.codes, None, True, ordered)
        if not pa.types.is_fixed_size_list(array.type):
            return arrays.cells_of(array, name, name)
        if array.null_count:
            detail = "A column of lists has a null in place of a list."
            raise InputError("invalid_value", detail, name)
        flat: Cells = self._cells(array.flatten(), name)
        width = array.type.list_size
        if isinstance(flat, np.ndarray):
            return flat.reshape(-1, width).T
        return [flat[k::width] for k in range(width)]


def _index_of(metadata: dict[bytes, bytes]) -> list[str]:
    """The columns that were a pandas frame's index."""
    try:
        return [
            name for name in json.loads(metadata[b"pandas"])["index_columns"] if type(name) is str
        ]
    except (KeyError, TypeError, ValueError):
        return []


class Span(NamedTuple):
    first_row: int
    stop: int


class Ipc(Columnar):
    kind = "Arrow file"

    def _open(self) -> tuple[Any, Any]:
        data = self.source().read_buffer()
        is_file = data[:6].to_pybytes() == b"ARROW1"
        return data, (pa.ipc.open_file if is_file else pa.ipc.open_stream)(data)

    def inspect(self) -> Any:
        data, reader = self._open()
        if _unpacked_sizes(data[: 2**22]).size:
            sizes = _unpacked_sizes(data)
            self.file.enforce_size(sizes.sum())
            work.keep(min(sizes.sum(), 2 * len(reader.schema) * sizes.max()))
        else:  # the batches are mapped from the file, so any run of rows can be read at no cost
            self.rows = sum(map(len, _every_batch(reader)))
        if isinstance(reader, pa.RecordBatchStreamReader):
            _require_end(data)
        return reader.schema

    def parts(self) -> Sequence[Span | None]:
        step = max(PART_ROWS, self.rows // 4 + 1)
        return [Span(start, start + step) for start in range(0, self.rows, step)] or [None]

    def batches(self, part: Span | None, fields: list[str], size: int) -> Iterator[Any]:
        start, stop = part or (0, 2**62)
        for batch in _every_batch(self._open()[1]):
            if start < len(batch):
                chosen = batch.select(fields)
                chosen.validate()
                for first in range(max(start, 0), min(stop, len(batch)), size):
                    piece = chosen.slice(first, min(size, stop - first))
                    piece.validate(full=True)
                    yield piece
            start, stop = start - len(batch), stop - len(batch)
            if stop <= 0:
                return


def _every_batch(reader: Any) -> Iterator[Any]:
    if isinstance(reader, pa.RecordBatchStreamReader):
        return iter(reader)
    return map(reader.get_batch, range(reader.num_record_batches))


def _require_end(data: Any) -> None:
    """A stream that is cut between two batches would pass for a shorter one."""
    stream, end = pa.BufferReader(data), 0
    for _ in pa.ipc.MessageReader.open_stream(stream):
        end = stream.tell()
    if end == len(data):
        raise pa.ArrowInvalid("it has no end marker")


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

        # As nanoseconds, Spark's old kind of timestamp would wrap round outside 1678 to 2262.
        return parquet.ParquetFile(
            self.source() if self.content else str(self.file.path),
            buffer_size=2**20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )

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
            return _as_stored(opened)

    def parts(self) -> list[RowGroups]:
        return self.groups

    def batches(self, part: RowGroups, fields: list[str], size: int) -> Iterator[Any]:
        with self._open() as opened:
            yield from opened.iter_batches(
                size, part.groups, fields, use_threads=len(self.groups) == 1
            )


def _as_stored(opened: Any) -> Any:
    """pyarrow reads a dictionary of numbers as plain numbers. The stored schema still knows."""
    schema, stored = opened.schema_arrow, (opened.metadata.metadata or {}).get(b"ARROW:schema")
    for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else ():
        if pa.types.is_dictionary(field.type) and (k := schema.get_field_index(field.name)) >= 0:
            schema = schema.set(k, field)
    return schema


def reader_of(file: File, rules: Rules, layout: Layout, parquet: bool) -> Reader:
    kind = Parquet if parquet else Ipc
    try:
        return kind(file, rules, layout)
    except InputError:
        raise
    except (*FAULTS, ValueError) as error:
        if "more than 64 bits" not in str(error):
            raise corrupt(kind.kind, error) from None
    return _by_polars(file, rules, layout, parquet)


def _by_polars(file: File, rules: Rules, layout: Layout, parquet: bool) -> Reader:
    """polars writes 128-bit integers, and pyarrow opens no file that has any."""
    import polars as pl

    content = file.content()
    try:
        if parquet:
            scan = pl.scan_parquet(io.BytesIO(content))
            size = 16 * len(scan.collect_schema()) * scan.select(pl.len()).collect().item()
            read: Any = pl.read_parquet
        else:
            size = len(content) + _unpacked_sizes(content).sum()
            read = pl.read_ipc if content.startswith(b"ARROW1") else pl.read_ipc_stream
        file.enforce_size(size)
        work.keep(4 * size)
        reader = Memory(read(io.BytesIO(content)), rules, layout, "this file")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise corrupt("file", error) from None
    reader.label, reader.size = file.label, len(content)
    return reader
