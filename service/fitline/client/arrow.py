"""Large arrays and frames as an Arrow stream, made a batch at a time as it is sent."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.data import arrays, frames, names
from fitline.data.cells import Cells, Text, Zoned
from fitline.errors import InputError

BATCH_CELLS = 2**20
CHUNK_BYTES = 2**19  # httpx copies each chunk, and a small copy stays in cache
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
ARGUMENTS = {"fitline.arguments": "x and y"}  # so the service reads it as it would those in JSON


class Stream(NamedTuple):
    columns: dict[str, Cells]
    features: list[str]
    metadata: dict[str, str] | None = None

    @property
    def roles(self) -> dict[str, str | None]:
        weighted = "weights" in self.columns and "weights" not in self.features
        return {"target": "y", "weights": "weights" if weighted else None}

    def chunks(self) -> Iterator[Any]:
        size, sink = max(1000, BATCH_CELLS // (len(self.features) + 1)), _Sink()
        writer = None
        for start in range(0, len(next(iter(self.columns.values()))), size):
            rows = slice(start, start + size)
            columns = {name: _array(cells[rows]) for name, cells in self.columns.items()}
            batch = pa.record_batch(columns, metadata=self.metadata)
            writer = writer or pa.ipc.new_stream(sink, batch.schema)
            writer.write_batch(batch)
            yield from sink.drain()
        yield END_OF_STREAM


class _Sink:
    """A file to pyarrow, which hands it the arrays' own buffers."""

    closed = False

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.write = self.buffers.append

    def drain(self) -> Iterator[Any]:
        for buffer in [memoryview(each) for each in self.buffers]:
            yield from (buffer[at : at + CHUNK_BYTES] for at in range(0, len(buffer), CHUNK_BYTES))
        self.buffers.clear()


def _array(values: Cells) -> Any:
    if isinstance(values, Zoned):
        return _array(values.values).cast(
            pa.timestamp("ns" if values.values.dtype == "M8[ns]" else "us", values.zone)
        )
    if isinstance(values, Text):
        text = values.encoded()
        codes = text.codes.astype(np.int32) % len(text.cells)  # type: ignore[union-attr]
        array = pa.DictionaryArray.from_arrays(codes, pa.array(text.cells), ordered=text.ordered)
        return array if text.declared else array.dictionary_decode()
    if values.ndim == 2:  # a list per row, which needs no transposing
        return pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
    if values.dtype.kind in "Mm":
        fine = values.dtype.str.endswith("[ns]")
        return pa.array(values if fine else values.astype(f"{values.dtype.kind}8[us]"))
    return pa.array(values if values.dtype == np.int64 else values.astype(float, copy=False))


def stream_of(x: Any, y: Any, weights: Any) -> Stream | None:
    """None where only JSON can carry the data, or its fault, faithfully."""
    frames.refuse_misaligned(x=x, y=y, weights=weights)
    labels, values, _ = frames.columns_of(x, "x")
    features = {
        name: arrays.cells_of(each, name, "x") for name, each in zip(labels, values, strict=True)
    }
    given = {"y": y, "weights": weights}
    others = {
        field: frames.vector(each, field) for field, each in given.items() if each is not None
    }
    mistakable = features.keys() & others.keys() or any(map(names.is_index, features))
    if y is None or mistakable or not _fit_arrow([*features.values(), *others.values()]):
        return None
    by_rows = type(x) is np.ndarray and x.ndim == 2 and x.flags.c_contiguous and x.dtype == float
    return Stream(({"x": x} if by_rows else features) | others, list(labels), ARGUMENTS)


def table_stream(data: Any) -> Stream | None:
    frames.refuse_misaligned(data=data)
    labels, values, _ = frames.columns_of(data, "data")
    try:
        columns = {k: arrays.cells_of(each, k, k) for k, each in zip(labels, values, strict=True)}
    except InputError:
        return None
    return Stream(columns, list(labels)) if _fit_arrow(list(columns.values())) else None


def _fit_arrow(columns: list[Cells]) -> bool:
    """An Arrow table's columns have one length, and each has one type."""
    mixed = any(isinstance(each, Text) and each.typed is not None for each in columns)
    return len(set(map(len, columns))) == 1 and not mixed
