"""Tables as parts that can be read at the same time, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from fitline.data.files.reader import Frame, Reader
from fitline.data.tables.sampling import Skipped, trimmed
from fitline.execution import parallel, work
from fitline.schemas.model import Format

R = TypeVar("R")
SMALL_FILE = 4 * 2**20  # bytes. Such a file is likely one batch, which is then read only once


class Part(NamedTuple):
    number: int
    reader: Reader
    file: int  # the reader's number
    piece: Any
    positions: list[int]  # of the wanted columns, in this file
    size: float  # in bytes, roughly
    skipped: Skipped


class Fold(Protocol):
    """`parallel.fold`, or the same on a cluster."""

    def __call__(
        self, function: Callable[[Part], R], items: Sequence[Part], merge: Callable[[list[R]], R], /
    ) -> R: ...


def frames_of(part: Part, formats: Sequence[Format | None]) -> Iterator[Frame]:
    """At least one, so that an empty file needs no special case."""
    reader, frame = part.reader, None
    frames = reader.frames(part.piece, dict(zip(part.positions, formats, strict=True)))
    streamed = part.piece is None and reader.size > SMALL_FILE
    for frame in parallel.ahead(frames) if streamed else frames:
        yield trimmed(frame, reader, part.positions, part.skipped)
        work.advance(frame.share * reader.size)
    if frame is None:
        yield Frame([np.empty(0)] * len(formats), 0, 0)


def folded(results: Iterator[R], merge: Callable[[list[R]], R]) -> R:
    """Merge as the results come, holding only a few."""
    held: list[R] = []
    for result in results:
        held = [merge(held), result] if len(held) == parallel.FAN_IN else [*held, result]
    return merge(held)
