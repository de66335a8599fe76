"""Files as one source of rows. Formats are guessed from the first rows, and checked on the rest."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from fitline import parallel, work
from fitline.data import evidence, names, readings
from fitline.data.evidence import Evidence
from fitline.data.files.reader import Frame, Reader
from fitline.data.files.roles import Cast
from fitline.data.readings import Reading
from fitline.data.table import Column, Table, one_series
from fitline.errors import FitlineError, InputError, no_rows, quote

R = TypeVar("R")
SMALL_FILE = 4 * 2**20  # bytes. Such a file is likely one batch, which is then read only once
WORKING_MEMORY = 150 * 2**20  # of one thread's blocks and batches, at most


class Part(NamedTuple):
    reader: Reader
    piece: Any
    positions: list[int]  # of the wanted columns, in this file
    size: float  # in bytes, roughly


class Fold(Protocol):
    """`parallel.fold`, or the same on a cluster."""

    def __call__(
        self, function: Callable[[Part], R], items: Sequence[Part], merge: Callable[[list[R]], R], /
    ) -> R: ...


@contextmanager
def located(label: str, reader: Reader | None = None) -> Iterator[None]:
    """Add the line and the file's name to an error."""
    try:
        yield
    except OSError as error:
        detail = f"Cannot read {quote(label, 200) if label else 'the file'}: {error.strerror}."
        raise InputError("not_found", detail, "path") from None
    except InputError as error:
        place = reader.place(error.row) if reader and error.row is not None else ""
        if places := [each for each in (place, label and quote(label, 200)) if each]:
            error.detail += f" See {' in '.join(places)}."
        raise


def parts_of(readers: Sequence[Reader], cast: Cast) -> list[Part]:
    parts = []
    for reader in readers:
        with located(reader.file.label):
            found = [names.find(column.name, reader.names, "features") for column in cast.columns]
            pieces, positions = reader.parts(), [reader.names.index(name) for name in found]
            parts += [
                Part(reader, piece, positions, reader.file.path.stat().st_size / len(pieces))
                for piece in pieces
            ]
    return parts


def _folded(results: Iterator[R], merge: Callable[[list[R]], R]) -> R:
    held: list[R] = []
    for result in results:
        held = [merge(held), result] if len(held) == parallel.FAN_IN else [*held, result]
    return merge(held)


def frames_of(part: Part, chosen: Sequence[Reading | None]) -> Iterator[Frame]:
    """At least one, so that an empty file needs no special case."""
    size, frame = part.reader.file.path.stat().st_size, None
    frames = part.reader.frames(part.piece, dict(zip(part.positions, chosen, strict=True)))
    for frame in parallel.ahead(frames) if part.piece is None and size > SMALL_FILE else frames:
        yield frame
        work.current.get().advance(frame.share * size)
    if frame is None:
        yield Frame([np.empty(0)] * len(chosen), 0, 0)


def _evidence_of(part: Part) -> list[Evidence]:
    reader = part.reader
    with located(reader.file.label, reader):
        found = (
            [
                evidence.gather(raw, reader.rules, frame.first_row, reader.file.label)
                for raw in frame.columns
            ]
            for frame in frames_of(part, [None] * len(part.positions))
        )
        return _folded(found, _merge_evidence)


def _merge_evidence(parts: list[list[Evidence]]) -> list[Evidence]:
    return [evidence.merge(same) for same in zip(*parts, strict=True)]


def all_evidence(parts: Sequence[Part], fold: Fold) -> list[Evidence]:
    work.current.get().begin_pass(sum(part.size for part in parts))
    return fold(_evidence_of, parts, _merge_evidence)


def sampled(reader: Reader, positions: Sequence[int]) -> list[Evidence]:
    with located(reader.file.label, reader):
        raws = reader.sample(positions)
    return [evidence.gather(raw, reader.rules, 0, reader.file.label) for raw in raws]


def choose_readings(parts: Sequence[Part], cast: Cast, found: list[Evidence]) -> list[Reading]:
    first = next((part.reader for part in parts if part.reader.rules.loose), parts[0].reader)

    @cache
    def others() -> list[Evidence]:
        return found + sampled(first, range(min(len(first.names), 100)))

    try:
        columns = zip(cast.columns, found, strict=True)
        chosen = [evidence.decide(*pair, first.rules, others) for pair in columns]
    except InputError as error:
        at_fault = next(
            (part.reader for part in parts if part.reader.file.label == error.file), None
        )
        with located(error.file, at_fault):
            raise
    # One file's decimal comma says nothing of a file that was saved another way.
    delimiters = {part.reader.rules.delimiter for part in parts if part.reader.rules.loose}
    if (
        len(delimiters) > 1
        and not first.rules.spelling.decimal
        and any(each.style == "," for each in chosen)
    ):
        detail = "The files have different delimiters, and some have decimal commas."
        raise InputError(
            "ambiguous_format", f"{detail} Save them alike, or set decimal.", "decimal"
        )
    return chosen


class Plan(NamedTuple):
    """All that a worker needs to turn a part into tables."""

    cast: Cast
    readings: list[Reading]
    finish: Callable[[Table], Table]  # such as screening

    def columns(self, part: Part, frame: Frame) -> list[Column]:
        jobs = zip(self.cast.columns, frame.columns, self.readings, strict=True)
        return [
            readings.convert(name, field, raw, how, part.reader.rules)
            for (name, field, _), raw, how in jobs
        ]

    def table(self, columns: list[Column], frame: Frame) -> Table:
        special = dict(zip(self.cast.roles, columns, strict=True))
        features, offsets = (
            columns[: self.cast.roles.count("feature")],
            one_series(len(columns[0].values)),
        )
        return Table(
            features,
            special.get("target"),
            special.get("weights"),
            offsets,
            frame.first_row,
            notes=frame.notes,
        )

    def tables(self, part: Part) -> Iterator[Table]:
        for frame in frames_of(part, self.readings):
            yield self.finish(self.table(self.columns(part, frame), frame))


def _reduce_part(
    plan: Plan, function: Callable[[Table], R], merge: Callable[[list[R]], R], part: Part
) -> R:
    with located(part.reader.file.label, part.reader):
        return _folded(map(function, plan.tables(part)), merge)


class Files:
    def __init__(self, parts: Sequence[Part], plan: Plan, fold: Fold) -> None:
        self.parts, self.plan, self.fold = parts, plan, fold
        self.loose = any(part.reader.rules.loose for part in parts)
        self.named: Collection[str] = {
            column.name for column in plan.cast.columns if column.kind == "category"
        }
        part, reader = parts[0], parts[0].reader
        with located(reader.file.label, reader):
            if len(parts) == 1 and part.size < SMALL_FILE:
                self.first, *more = islice(plan.tables(part), 2)
                self.whole = not more
            else:
                frame = Frame(reader.sample(part.positions), 0, 0)
                self.first = plan.finish(plan.table(plan.columns(part, frame), frame))
                self.whole = False

    def reduce(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        if self.whole:
            with located(self.parts[0].reader.file.label, self.parts[0].reader):
                return function(self.first)
        work.current.get().begin_pass(sum(part.size for part in self.parts))
        return self.fold(partial(_reduce_part, self.plan, function, merge), self.parts, merge)


def with_readings(
    parts: Sequence[Part], cast: Cast, fold: Fold, action: Callable[[list[Reading]], R]
) -> R:
    """Run `action` on readings guessed from a sample, and again on sure ones if the guess fails."""
    if not parts:
        raise no_rows()
    threads = min(parallel.threads(), len(parts))
    work.current.get().keep(min(threads * WORKING_MEMORY, 100 * sum(part.size for part in parts)))
    try:
        return action(choose_readings(parts, cast, sampled(parts[0].reader, parts[0].positions)))
    except readings.Misfit:
        pass
    except FitlineError as error:
        if error.code != "ambiguous_format" or error.field not in ("decimal", "date_format"):
            raise
    try:
        return action(choose_readings(parts, cast, all_evidence(parts, fold)))
    except readings.Misfit:
        detail = (
            "The files write a column in different ways, or changed while being read. "
            "Make them alike."
        )
        raise InputError("invalid_value", detail) from None
