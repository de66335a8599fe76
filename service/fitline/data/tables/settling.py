"""Settle how tables are read: guess from their first rows, and revise when later rows object."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from fitline.data import names, profiles
from fitline.data.files.opening import located
from fitline.data.files.reader import Frame, Reader
from fitline.data.formats import POINT, WHOLE
from fitline.data.profiles import Profile
from fitline.data.tables import roles, sampling
from fitline.data.tables.parts import Fold, Part, folded, frames_of
from fitline.data.tables.roles import Cast
from fitline.data.tables.sampling import Sample, Skipped
from fitline.data.tables.source import SuspectTotals, Unfit
from fitline.data.type_inference import decimal_mark, infer
from fitline.errors import InputError, no_rows
from fitline.execution import parallel, work
from fitline.schemas.model import Format

R = TypeVar("R")
WORKING_MEMORY = 150 * 2**20  # of one thread's blocks and batches, at most
MOST_GUESSES = 3  # after this many, every cell is examined


def _merge_profiles(parts: list[list[Profile]]) -> list[Profile]:
    return [profiles.merge(same) for same in zip(*parts, strict=True)]


def _profiles_of(columns: Sequence[int], part: Part) -> list[Profile]:
    part = part._replace(positions=[part.positions[k] for k in columns])
    with located(part.reader.label, part.reader):
        frames = frames_of(part, [None] * len(columns))
        return folded((sampling.profiles_of(f, part.reader) for f in frames), _merge_profiles)


class Settling:
    """Some tables, with what is known so far of their totals and of their columns' formats."""

    def __init__(self, readers: Sequence[Reader], cast: Cast, totals: str | None, fold: Fold):
        self.readers, self.cast, self.totals, self.fold = readers, cast, totals, fold
        self.positions = [self._positions(reader) for reader in readers]
        self.skipped = [Skipped()] * len(readers)
        self.sample: Sample | None = None
        self._find_totals(range(len(readers)), search=totals == "skip")

    def _positions(self, reader: Reader) -> list[int]:
        with located(reader.label), roles.explained(reader):
            found = [names.find(each.name, reader.names, "features") for each in self.cast.columns]
        return list(map(reader.names.index, found))

    def _find_totals(self, files: Collection[int], search: bool) -> None:
        def find(file: int) -> Sample | None:
            reader = self.readers[file]
            if self.totals == "keep" or not reader.rules.tabular:
                self.skipped[file] = Skipped(searched=True)
                return None
            with located(reader.label, reader):
                sample = Sample.of(reader, self.positions[file])
                self.skipped[file] = sampling.find_totals(reader, sample, self.totals, search)
            return sample if file == 0 and not len(self.skipped[file].rows) else None

        first = parallel.spread(find, sorted(files))[0]
        self.parts: list[Part] = []
        for file, reader in enumerate(self.readers):
            for piece in (pieces := reader.parts()):
                known = self.positions[file], reader.size / len(pieces), self.skipped[file]
                self.parts.append(Part(len(self.parts), reader, file, piece, *known))
        if not self.parts:
            raise no_rows()
        part = self.parts[0]
        with located(part.reader.label, part.reader):
            reusable = first if part.file == 0 else None
            self.sample = reusable or Sample.of(part.reader, part.positions, part.skipped)
        self.profiles = list(self.sample.profiles)
        whole = self.sample.frame.last and len(self.readers) == 1
        self.complete = set(range(len(self.cast.columns)) if whole else ())

    @property
    def first_rows(self) -> Frame:
        assert self.sample is not None
        return self.sample.frame._replace(
            columns=self.sample.frame.columns[: len(self.cast.columns)]
        )

    def examine(self, columns: Collection[int]) -> None:
        """Gather the profile of every row."""
        if chosen := sorted(set(columns) - self.complete):
            work.begin_pass(sum(part.size for part in self.parts))
            found = self.fold(partial(_profiles_of, chosen), self.parts, _merge_profiles)
            for k, seen in zip(chosen, found, strict=True):
                self.profiles[k] = seen
            self.complete.update(chosen)

    def _format(self, k: int, seen: Sequence[Profile]) -> Format:
        delimiters = [reader.rules.delimiter for reader in self.readers]
        rules = self.readers[0].rules._replace(delimiter=";" if ";" in delimiters else ",")
        try:
            format = infer(self.cast.columns[k], seen[k], rules, lambda: decimal_mark(seen))
        except InputError as error:
            with located(
                error.file, next((r for r in self.readers if r.label == error.file), None)
            ):
                raise
        # One file's decimal comma says nothing of a file that was saved another way.
        doubtful = format.decimal == "," and format.style != WHOLE and seen[k].tally(POINT).fits
        if doubtful and len(set(delimiters)) > 1 and not rules.decimal:
            detail = "The files have different delimiters, and some have decimal commas."
            remedy = "Save them alike, or set decimal."
            raise InputError("ambiguous_format", f"{detail} {remedy}", "decimal")
        return format

    def formats(self, revised: Collection[int] = (), forgiving: bool = False) -> list[Format]:
        """A column's first rows are enough to choose its format, but not to call it ambiguous.

        Nor can they show the century of two-digit years, or the first fault in a `revised` column.
        """
        seen = list(map(profiles.forgiven, self.profiles)) if forgiving else self.profiles
        chosen, unsure = [], set()
        for k, column in enumerate(self.cast.columns):
            try:
                chosen.append(self._format(k, seen))
            except InputError as error:
                if k in self.complete or (error.code != "ambiguous_format" and k not in revised):
                    raise
                unsure.add(k)
            else:
                if chosen[-1].first_year and not column.known and k not in self.complete:
                    unsure.add(k)
        if not unsure:
            return chosen
        self.examine(unsure)
        return self.formats(revised, forgiving)

    def run(self, action: Callable[[list[Format]], R]) -> R:
        """Run `action` on the likeliest formats, and again on others for as long as it objects."""
        threads = min(parallel.threads(), len(self.parts))
        size = sum(part.size for part in self.parts)
        work.keep(min(threads * WORKING_MEMORY, 100 * size))
        revised: list[int] = []
        guesses = 0
        while True:
            try:
                return action(self.formats(revised))
            except SuspectTotals as suspicion:
                self._find_totals(suspicion.args[0], search=True)
            except Unfit as objection:
                later: dict[int, Profile] = objection.args[0]
                if self.complete.issuperset(later):
                    detail = (
                        "The files write a column in different ways, or changed while being read."
                    )
                    raise InputError("invalid_value", f"{detail} Make them alike.") from None
                for k, seen in later.items():
                    self.profiles[k] = profiles.merge([self.profiles[k], seen])
                revised, guesses = [*revised, *later], guesses + 1
                if guesses >= MOST_GUESSES:
                    self.examine(range(len(self.cast.columns)))
