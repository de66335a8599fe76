"""A table's first rows: the grounds for its formats, and the place to start looking for totals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.data import formats, profiles
from fitline.data.cells import Cells, Text, Zoned, as_text
from fitline.data.files.reader import Frame, Reader, skipped
from fitline.data.formats import COMMA, POINT, Rules
from fitline.data.profiles import Cell, Profile
from fitline.data.tables import totals
from fitline.data.tables.row_labels import ABSENT, ODD, ORDINARY, WORD, Labels
from fitline.data.type_inference import decimal_mark
from fitline.errors import InputError, listing
from fitline.execution import work
from fitline.schemas.answers import Notice
from fitline.schemas.model import Format

OTHERS = 16  # unused columns to look at, for a total's label and for the decimal mark
MOST_NUMERIC, MOST_LABELS = 8, 4  # columns to search for totals in


class Skipped(NamedTuple):
    """A table's totals."""

    rows: np.ndarray = np.empty(0, np.int64)
    note: Notice | None = None
    searched: bool = False  # whether every row has been looked at


def trimmed(frame: Frame, reader: Reader, positions: Sequence[int], left: Skipped) -> Frame:
    """Without its totals, and without any row that repeats the header."""
    if all(isinstance(column, Text) for column in frame.columns):
        for heading in reader.headings or [reader.names]:
            cells = [heading[k] if k < len(heading) else None for k in positions]
            if (again := _rows_like(frame.columns, cells)).any():  # type: ignore[arg-type]
                note = f"{again.sum():,} row(s) repeat the header, and were skipped."
                frame = frame.without(again, skipped(note))
    if left.note and (unwanted := np.isin(frame.rows(), left.rows)).any():
        frame = frame.without(unwanted, *[left.note] * int(left.rows[0] >= frame.first_row))
    return frame


def _rows_like(columns: Sequence[Text], cells: Sequence[str | None]) -> np.ndarray:
    same = np.full(len(columns[0]), any(cells))
    for column, cell in zip(columns, cells, strict=True):
        if cell is None or not same.any():
            continue
        spellings = {
            cell,
            cell.strip(),
            "\ufeff" + cell,
        }  # files joined end to end keep their marks
        if spellings.isdisjoint(column.cells):
            return same & False
        found = np.array([each in spellings for each in column.cells])
        same &= found if column.codes is None else found[column.codes]
    return same


def profiles_of(frame: Frame, reader: Reader) -> list[Profile]:
    def locate(index: int, text: str) -> Cell:
        return Cell(frame.row(index), text, reader.label)

    return [profiles.gather(cells, reader.rules, locate) for cells in frame.columns]


class Sample(NamedTuple):
    """Of the wanted columns, and then of some others."""

    positions: list[int]
    frame: Frame
    profiles: list[Profile]

    @classmethod
    def of(cls, reader: Reader, wanted: Sequence[int], left: Skipped = Skipped()) -> "Sample":  # noqa: B008
        others = [k for k in range(min(len(reader.names), 3 * OTHERS)) if k not in wanted][:OTHERS]
        try:
            frame = reader.sample(positions := [*wanted, *others])
        except InputError:  # an unused column may hold anything
            frame = reader.sample(positions := list(wanted))
        frame = trimmed(frame, reader, positions, left)
        return cls(positions, frame, profiles_of(frame, reader))

    def rough_formats(self) -> dict[int, Format]:
        """By position, the format that most of a column's cells fit, for a few columns."""
        marks = (
            [COMMA, POINT]
            if decimal_mark(map(profiles.forgiven, self.profiles)) == ","
            else [POINT, COMMA]
        )
        numeric, labels = {}, {}
        for position, seen in zip(self.positions, self.profiles, strict=True):
            best = max([*marks, *seen.tallies], key=lambda each: seen.tally(each).fits)
            tally = seen.tally(best)
            if seen.declared or tally.fits < seen.filled / 2:
                labels[position] = formats.NAMED
            elif seen.filled and best.kind == "time":
                labels[position] = best
            elif seen.filled:
                plain = best in marks and "written" not in tally.trait("style")
                numeric[position] = (
                    best
                    if plain or best not in marks
                    else Format("number", "written", best.decimal)
                )
        first = sorted(labels)[:MOST_LABELS]
        return dict(list(numeric.items())[:MOST_NUMERIC]) | {k: labels[k] for k in first}


def _leniently(cells: Cells, format: Format, rules: Rules) -> tuple[np.ndarray, dict[int, str]]:
    """The values, and by row the cells that hold something else."""
    if not isinstance(cells, Text):
        values = cells.values if isinstance(cells, Zoned) else cells
        return (values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values), {}
    text = formats.shaped(cells, rules)
    values = formats.parse(text, format, rules).values
    return values, {row: text.cells[row] for row in formats.unfit(text, values, rules).tolist()}


def _numbers_and_labels(
    frame: Frame, chosen: dict[int, Format], rules: Rules
) -> tuple[np.ndarray, np.ndarray, Labels]:
    """A frame's rows, numbers and labels. The last label is any word among its numbers or dates."""
    rows, numbers, labels = frame.rows(), [], []
    least, words = np.full(len(rows), ABSENT), np.full(len(rows), "", object)
    work.keep(200 * len(rows) * len(chosen))
    for cells, (position, format) in zip(frame.columns, chosen.items(), strict=True):
        if format.kind == "category":
            text = as_text(cells).encoded()
            labels.append(np.array([cell.strip() for cell in text.cells], object)[text.codes])
            continue
        values, others = _leniently(cells, format, rules)
        if format.kind == "time":
            least = np.maximum(least, np.where(np.isnan(values), ODD, ORDINARY))
        else:
            numbers.append(np.where(np.isfinite(values), values, np.nan))
            if position == 0:  # where a label would stand
                least = np.maximum(least, ODD * np.isnan(values))
        for row, cell in others.items():
            if any(map(str.isalpha, cell)) and (" " in cell or not any(map(str.isdigit, cell))):
                least[row], words[row] = WORD, cell
    return rows, np.reshape(numbers, (len(numbers), len(rows))).T, Labels([*labels, words], least)


def _frames(reader: Reader, chosen: dict[int, Format]) -> Iterator[Frame]:
    for part in reader.parts():
        for frame in reader.frames(part, chosen):
            yield trimmed(frame, reader, list(chosen), Skipped())


def find_totals(
    reader: Reader, sample: Sample, policy: str | None, search: bool = False
) -> Skipped:
    """Every row is searched if `search` says so, or if the sample shows that there are totals.

    Rows that may or may not be totals are skipped under the policy "skip", kept under "clear",
    and otherwise refused.
    """
    chosen, whole = sample.rough_formats(), sample.frame.last
    if not any(format.kind in ("number", "duration") for format in chosen.values()):
        return Skipped(searched=True)
    columns = [sample.frame.columns[sample.positions.index(k)] for k in chosen]
    frames = (
        _frames(reader, chosen)
        if search and not whole
        else [sample.frame._replace(columns=columns)]
    )
    rows, values, labels = zip(
        *(_numbers_and_labels(frame, chosen, reader.rules) for frame in frames), strict=True
    )
    (*named, words), least = Labels.joined(labels)
    found = totals.find(np.vstack(values), Labels(named, least))
    if not (whole or search):
        return find_totals(reader, sample, policy, True) if len(found.rows) else Skipped()
    if not len(found.rows) or (found.doubtful and policy == "clear"):
        return Skipped(searched=True)

    numbers = np.concatenate(rows)
    at, count = numbers[found.rows], len(found.rows)
    texts = (
        words[k] or " ".join(filter(None, (each[k] for each in named))) for k in found.rows[:50]
    )
    shown = dict.fromkeys(filter(None, texts))
    which = f"row {at[0]}" if count == 1 else f"{count:,} rows from row {at[0]} on"
    which += f" ({listing(shown, 8)})" * bool(shown)
    if found.doubtful and policy is None:
        at_foot = count == 1 and at[0] == numbers[-1] and reader.headings
        detail = f'The numbers in {which} may be totals of others. Set totals to "skip" or "keep"'
        detail += ", or skip_footer to 1 or 0." if at_foot else "."
        field = "skip_footer" if at_foot else "totals"
        raise InputError("ambiguous_format", detail, field, int(at[0]))
    note = f'The totals in {which} were left out. Set totals to "keep" to fit them.'
    return Skipped(at, skipped(note), True)
