"""Find a table's header, among the titles above it and the units and labels under it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from fitline.data.files.reader import skipped
from fitline.data.formats import MISSING
from fitline.data.names import enforce_width, folded, is_index
from fitline.data.notation.shapes import SPACE
from fitline.errors import InputError, no_rows, quote
from fitline.schemas.answers import Notice
from fitline.schemas.options import Layout

Row = Sequence[str]
MOST_HEADINGS = 5  # rows under the header, such as units, question text and tickers
_NUMBER = re.compile(r"\W*\d[\d\WeETZ]*")
_RULE = re.compile(r"[-|:+= ]*(?:---|===)[-|:+= ]*|```\w*")
_UNIT = re.compile(r"\[.*\]|\(\D.*\)|[%‰€$£]|°[CF]?|1/[a-zA-Z]+|(?:[cmk]?m|ft)\^?[23]")


def filled(row: Row) -> list[str]:
    return [cell for cell in (cell.strip(SPACE) for cell in row) if cell]


def is_blank(row: Row) -> bool:
    """Empty, or a rule drawn across the table."""
    text = "".join(row).strip(SPACE + "\x1a")
    return not text or (text[0] in "-|:+=`" and bool(_RULE.fullmatch(" ".join(row).strip())))


def is_comment(row: Row, width: int) -> bool:
    return len(row) != width and bool(re.match("#" if len(row) == 1 else "#[ #]", row[0].lstrip()))


def is_number(cell: str) -> bool:
    """Or a date. This is a glance: `notation` has the grammars."""
    return bool(_NUMBER.fullmatch(cell.strip(SPACE)))


def _is_word(cell: str) -> bool:
    return cell.strip(SPACE) not in MISSING and not is_number(cell)


def is_near_number(cell: str) -> bool:
    """A number, one with a unit, or one with a typo, such as l2 for 12."""
    cell = cell.strip(SPACE)
    return bool(re.match(r"\W*\d", cell)) or 0 < len(cell) <= 2 * sum(map(str.isdigit, cell))


def _is_heading(cell: str) -> bool:
    cell = cell.strip(SPACE)
    named = any(map(str.isalpha, cell)) and cell not in MISSING and not is_near_number(cell)
    return named or bool(_UNIT.fullmatch(cell))


def uncommented(row: Row) -> list[str]:
    """A header may be written as a comment: `# x y`."""
    return [re.sub(r"^[#%] +(?=.)", "", cell) for cell in row[:1]] + list(row[1:])


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells in the last rows, and the share of them that have it.

    Where any rows hold numbers, only those from the first such row count. Titles do not.
    """
    rows = [row for row in rows[-60:] if not is_blank(row) and not row[0].startswith("#")]
    first = next((k for k, row in enumerate(rows) if any(map(is_number, row))), 0)
    lengths = [len(row) for row in rows[max(first - 1, 0) :]]
    counts = Counter(lengths)
    width = max(counts, key=lambda length: (counts[length], length == lengths[-1]), default=0)
    return width, counts[width] / max(len(lengths), 1)


def named_row(rows: Sequence[Row], hints: Collection[str]) -> int | None:
    """The row that best shows the expected names, down to the first with data under it."""
    wanted, best, found = {folded(hint) for hint in hints} - {""}, (0, 0), None
    for index, row in enumerate(rows):
        if not any(hint in folded(" ".join(row)) for hint in wanted):
            continue
        cells = {folded(spelling) for spelling in [*row, *uncommented(row)[:1]]}
        score = (len(wanted & cells), sum(map(_is_word, row)))
        if not score[0] or (
            not score[1] and index and _are_data(rows[index - 1 : index], len(row))
        ):
            continue  # a number in the data may equal a name, but does not make a header
        if score > best:
            best, found = score, index
        if _are_data(rows[index + 1 : index + 3], len(row)) and score[0] >= best[0]:
            # A header may come again, and then the table starts at the first.
            return found if found is not None and rows[found] == row else index
    return found


def _are_data(rows: Sequence[Row], width: int) -> bool:
    return bool(rows) and all(len(row) == width and any(map(is_number, row)) for row in rows)


class Located(NamedTuple):
    headings: list[list[str]]  # the header, if there is one, and then the rows that go with it
    start: int  # the index of the first row under them
    notes: tuple[Notice, ...] = ()


class _Body:
    """What the table's rows are like, judged by the last of them."""

    def __init__(self, rows: Sequence[Row], used: Sequence[int]) -> None:
        self.width, _ = usual_width(rows)
        full = [rows[k] for k in used[-100:] if len(rows[k]) == self.width]
        self.rows = full[len(full) // 2 :]
        self.numeric = [
            k
            for k, column in enumerate(zip(*self.rows[-12:], strict=True))
            if 2 * sum(map(is_near_number, column))
            > sum(cell.strip(SPACE) not in MISSING for cell in column)
            and any(re.match(r"\W*\d", cell) for cell in column)
        ]

    def numbers_in(self, row: Row) -> list[str]:
        return [row[k] for k in self.numeric if k < len(row)]

    def holds(self, row: Row) -> bool:
        """Whether the row is one of the data, even if a number in it has a typo."""
        cells = self.numbers_in(row)
        fits = len(row) == self.width and not row[0].startswith("# ")
        return (
            fits and any(re.match(r"\W*\d", c) for c in cells) and not any(map(_is_heading, cells))
        )

    def is_headed_by(self, row: Row) -> bool:
        """Whether a row under the header has words, and no number, where the data has numbers."""
        cells = self.numbers_in(row)
        words = sum(map(_is_heading, cells))
        if not words or self.width == 1 or any(map(is_number, cells)):
            return False
        # One word beside a label is a row of the data with a bad cell.
        labels = [cell for k, cell in enumerate(row) if k not in self.numeric and cell.strip(SPACE)]
        known = any(label in each for label in labels for each in self.rows)
        return not known and (words > 1 or not labels or any(_UNIT.fullmatch(c) for c in cells))


def find_table(rows: Sequence[Row], hints: Collection[str], layout: Layout) -> Located:
    used = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not used:
        raise InputError("no_rows", "The file is empty. Send a table with at least one row.")
    at_top = layout.skip_rows is not None  # the caller has said that nothing lies above the table
    body, header = _Body(rows, used), None
    if layout.header is not False:
        header = named_row(rows[: used[0] + 1] if at_top else rows, hints)
    if header is not None:
        return _under(rows, used, header, body)
    start = next((index for index in used if body.holds(rows[index])), None)
    if start is None:  # there are only words, so the first full row is the header
        full = (k for k in used if len(filled(rows[k])) >= min(2, body.width))
        start = next((k for k in full if len(rows[k]) >= body.width - 1), used[0]) + 1
    above = [index for index in used if index < start]
    if at_top:
        has_header = bool(above) if layout.header is None else layout.header
        return _under(rows, used, used[0], body) if has_header else Located([], used[0])
    header = None if layout.header is False else _header_among(rows, above, body)
    if header is not None or layout.header:
        return _under(rows, used, min(start, used[-1]) if header is None else header, body)
    return Located([], start, _passed_over([rows[k] for k in above if rows[k][0][:1] != "#"]))


def _passed_over(rows: Sequence[Row]) -> tuple[Notice, ...]:
    if not rows:
        return ()
    first = quote(" ".join(rows[0]))
    return (skipped(f"{len(rows)} line(s) above the table, from {first}, were skipped."),)


def _under(rows: Sequence[Row], used: list[int], header: int, body: _Body) -> Located:
    below = [index for index in used if index > header][: MOST_HEADINGS + 1]
    more = list(takewhile(lambda k: body.is_headed_by(rows[k]), below[:-1]))
    # Titles need no word. Rows that could be another table's do.
    others = [rows[k] for k in used if k < header and body.holds(rows[k])]
    notes = _passed_over(others if len(body.numeric) > 1 else [])
    for index in more:
        text = quote(" ".join(filled(rows[index])))
        notes += (skipped(f"The row {text} was taken as part of the header, and not fitted."),)
    headings = [uncommented(rows[header]), *(list(rows[k]) for k in more)]
    return Located(headings, max([header, *more]) + 1, notes)


def _header_among(rows: Sequence[Row], above: list[int], body: _Body) -> int | None:
    """The header is the fullest of the rows that lie just above the data, and the first such."""
    names = [
        index
        for index in above
        if -1 <= len(rows[index]) - body.width <= 3
        and len(filled(rows[index])) >= min(2, body.width)
        and not any(map(is_number, rows[index][:1]))
    ]
    if not names:
        return None
    run = [names.pop()]
    while names and names[-1] == run[0] - 1 and body.is_headed_by(rows[run[0]]):
        run.insert(0, names.pop())
    # Over two columns, a line such as "Operator:,Ann" is as full as a header.
    run = [index for index in run if not rows[index][0].rstrip().endswith(":")] or run
    return max(run, key=lambda index: len(set(filled(rows[index]))))


def column_names(header: Row | None, data: Sequence[Row], width: int) -> tuple[list[str], set[str]]:
    """The names, and those of them that are only an index or an empty column's."""
    if width == 0:
        raise no_rows()
    enforce_width(width)
    given = [cell.strip(SPACE) for cell in header] if header else [""] * width
    names = [name or f"column_{k}" for k, name in enumerate(given, 1)]
    empty = [not given[k] and not any(filled(row[k : k + 1]) for row in data) for k in range(width)]
    unnamed = {name for name, is_empty in zip(names, empty, strict=True) if is_empty}
    index = takewhile(lambda k: is_index(given[k]), range(width if header else 0))
    return names, unnamed | {names[k] for k in index}
