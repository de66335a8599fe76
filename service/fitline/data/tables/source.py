"""Tables as one dataset, once each column's format is chosen."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple, TypeVar

from fitline.data import formats
from fitline.data.dataset import Dataset
from fitline.data.files.opening import located
from fitline.data.files.reader import Frame
from fitline.data.table import Column, Table, one_series
from fitline.data.tables import audit, sampling, sentinels
from fitline.data.tables.audit import Audit
from fitline.data.tables.parts import SMALL_FILE, Fold, Part, folded, frames_of
from fitline.data.tables.roles import Cast
from fitline.errors import InputError
from fitline.execution import work
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format

R = TypeVar("R")


class Unfit(Exception):  # noqa: N818 (a signal, not an error)
    """Later rows do not fit the formats that the first suggested. It holds their profiles."""


class SuspectTotals(Exception):  # noqa: N818 (a signal, not an error)
    """The files with these numbers should be searched for totals."""


class Conversion(NamedTuple):
    """All that a worker needs to turn a part into tables."""

    cast: Cast
    formats: list[Format]
    finish: Callable[[Table], Table]  # such as screening

    def columns(self, part: Part, frame: Frame) -> list[Column]:
        columns, unfit = [], {}
        jobs = zip(self.cast.columns, frame.columns, self.formats, strict=True)
        for k, (wanted, cells, format) in enumerate(jobs):
            try:
                columns.append(formats.convert(*wanted[:2], cells, format, part.reader.rules))
            except formats.Misfit:
                (unfit[k],) = sampling.profiles_of(frame._replace(columns=[cells]), part.reader)
        if unfit and frame.last and not part.skipped.searched:
            raise SuspectTotals({part.file})
        if unfit:
            raise Unfit(unfit)
        return columns

    def table(self, columns: list[Column], frame: Frame) -> Table:
        special = dict(zip(self.cast.roles, columns, strict=True))
        return Table(
            columns[: self.cast.roles.count("feature")],
            special.get("target"),
            special.get("weights"),
            one_series(len(columns[0].values)),
            frame.first_row,
            frame.positions,
            notes=frame.notes,
            others=tuple(columns[len(columns) - self.cast.roles.count("other") :]),
        )

    def tables(self, part: Part, frames: Iterator[Frame]) -> Iterator[tuple[Table, Table]]:
        """Each frame as it was read, and finished."""
        for frame in frames:
            table = self.table(self.columns(part, frame), frame)
            try:
                finished = self.finish(table)
            except InputError as error:  # a total may leave cells blank
                if frame.last and not part.skipped.searched and error.code == "missing_value":
                    raise SuspectTotals({part.file}) from None
                raise
            yield table, finished


def audit_of(part: Part, table: Table) -> Audit:
    if not part.reader.rules.tabular:
        return Audit({}, {})
    return audit.of(table, None if part.skipped.searched else part.file)


def review(found: Audit, part: Part) -> None:
    if files := {file for file, sums in found.sums.items() if audit.suggest_totals(sums)}:
        raise SuspectTotals(files)
    for name, seen in found.ranges.items():
        sentinels.refuse(name, seen, part.reader.rules)


class _Passed(NamedTuple):
    """What a pass has found in some parts."""

    result: Any
    audit: Audit
    rows: Counter[int]  # that the fit uses, by their part's number


def _merged(merge: Callable[[list[R]], R], parts: list[_Passed]) -> _Passed:
    results, audits, rows = zip(*parts, strict=True)
    return _Passed(merge(list(results)), audit.merge(list(audits)), sum(rows, Counter()))


def _run_part(
    conversion: Conversion,
    audited: bool,
    kept: dict[int, list[Table]] | None,
    preceding: dict[int, int],
    function: Callable[[Table], R],
    merge: Callable[[list[R]], R],
    part: Part,
) -> _Passed:
    """`kept` holds the tables of earlier passes by their part's number, if there is room."""
    tables = []

    def read() -> Iterator[tuple[Table, Audit]]:
        for table, finished in conversion.tables(part, frames_of(part, conversion.formats)):
            tables.extend([finished] * (kept is not None))
            yield finished, audit_of(part, table) if audited else Audit({}, {})

    def applied(pairs: Iterable[tuple[Table, Audit]]) -> Iterator[_Passed]:
        before = preceding.get(part.number, 0)
        for table, found in pairs:
            work.check()
            result = function(table._replace(preceding=before))
            yield _Passed(result, found, Counter({part.number: table.length}))
            before += table.length

    if kept and part.number in kept:
        again = ((table, Audit({}, {})) for table in kept[part.number])
        return folded(applied(again), partial(_merged, merge))
    with located(part.reader.label, part.reader):
        passed = folded(applied(read()), partial(_merged, merge))
    if kept is not None:
        kept[part.number] = tables
    return passed


class Tables(Dataset):
    def __init__(
        self,
        parts: Sequence[Part],
        sample: Frame,
        conversion: Conversion,
        fold: Fold,
        notes: tuple[Notice, ...] = (),
        *,
        audited: bool = True,
        keep: bool = False,
    ) -> None:
        """`sample` is the first part's first rows.

        If `audited`, so is the first pass. With `keep`, later passes reuse the columns that it
        parsed, where the budget has room for them.
        """
        self.parts, self.conversion, self.fold, self.audited = parts, conversion, fold, audited
        self.notes, self.memo = notes, {}
        self.preceding: dict[int, int] = {}
        part = parts[0]
        read_whole = len(parts) == 1 and part.size < SMALL_FILE
        unread = read_whole and not sample.last
        frames = frames_of(part, conversion.formats) if unread else iter([sample])
        with located(part.reader.label, part.reader):
            (table, self.first), *more = islice(conversion.tables(part, frames), 2)
            self.whole = read_whole and not more
            if self.whole and audited:
                review(audit_of(part, table), part)
        rows = sum({part.file: part.reader.most_rows() for part in parts}.values()) if keep else 0
        room = keep and not self.whole and work.spare(8 * rows * (len(conversion.formats) + 1))
        self.kept: dict[int, list[Table]] | None = {} if room else None

    def _run(self, function: Callable[[Table], R], merge: Callable[[list[R]], R]) -> R:
        if self.whole:
            with located(self.parts[0].reader.label, self.parts[0].reader):
                return function(self.first)
        if not self.kept:
            work.begin_pass(sum(part.size for part in self.parts))
        task = partial(
            _run_part, self.conversion, self.audited, self.kept, self.preceding, function, merge
        )
        result, found, rows = self.fold(task, self.parts, partial(_merged, merge))
        review(found, self.parts[0])
        numbers = [part.number for part in self.parts]
        starts = accumulate((rows[number] for number in numbers), initial=0)
        self.audited, self.preceding = False, dict(zip(numbers, starts, strict=False))
        return result
