"""Large arrays and frames as an Arrow stream, made a batch at a time as it is sent."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.data import cells, names, shapes
from fitline.data.readings import Raw

BATCH_CELLS = 2**20
CHUNK_BYTES = 2**19  # httpx copies each chunk, and a small copy stays in cache
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class Stream(NamedTuple):
    columns: dict[str, Raw]
    features: list[str]

    @property
    def roles(self) -> dict[str, str | None]:
        weighted = "weights" in self.columns and "weights" not in self.features
        return {"target": "y", "weights": "weights" if weighted else None}

    def chunks(self) -> Iterator[Any]:
        size = max(1000, BATCH_CELLS // (len(self.features) + 1))
        for start in range(0, len(self.columns["y"]), size):
            rows = slice(start, start + size)
            batch = pa.record_batch({name: _array(raw[rows]) for name, raw in self.columns.items()})
            if start == 0:
                yield batch.schema.serialize().to_pybytes()
            message = memoryview(batch.serialize())
            yield from (
                message[at : at + CHUNK_BYTES] for at in range(0, len(message), CHUNK_BYTES)
            )
        yield END_OF_STREAM


def _array(values: Raw) -> Any:
    if not isinstance(values, np.ndarray):
        return values.to_arrow()
    if values.ndim == 2:  # a list per row, which needs no transposing
        return pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
    if values.dtype.kind == "M":
        return pa.array(values if values.dtype == "M8[ns]" else values.astype("M8[us]"))
    return pa.array(values if values.dtype == np.int64 else values.astype(float, copy=False))


def stream_of(x: Any, y: Any, weights: Any) -> Stream | None:
    """None where only JSON can carry the data, or its fault, faithfully."""
    labels, values, _ = shapes.columns_of(x, "x")
    features = {name: cells.of(each, name, "x") for name, each in zip(labels, values, strict=True)}
    given = {"y": y, "weights": weights}
    others = {
        field: shapes.vector(each, field) for field, each in given.items() if each is not None
    }
    lengths = {len(column) for column in [*features.values(), *others.values()]}
    mistakable = features.keys() & others.keys() or any(map(names.is_index, features))
    if y is None or mistakable or len(lengths) > 1:
        return None
    by_rows = type(x) is np.ndarray and x.ndim == 2 and x.flags.c_contiguous and x.dtype == float
    return Stream(({"x": x} if by_rows else features) | others, list(labels))
