"""Find the table among the titles, notes and totals that people put around it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from fitline.data.names import folded, is_index
from fitline.data.readings import MISSING, SPACE
from fitline.errors import InputError, quote

Row = Sequence[str]
MOST_COLUMNS = 20_000
_NUMBER = re.compile(r"\W*\d[\d\WeETZ]*")
_RULE = re.compile(r"[-|:+= ]*(?:---|===)[-|:+= ]*|```\w*")
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[-%€$£]|°[CF]?|[kMGmcnµμu]?(?:m|g|s|N|V|A|W|J|Pa|Hz|[lL]|mol)(?:/\w{1,3})?[²³23]?"
    r"|K|h|min|sec|deg|rpm|bar|psi|ppm|kWh|lbs?|ft|USD|EUR|GBP|days?|years?"
    r"|(?i:seconds|minutes|hours|volts|amps|ohms?|m?AU|counts|percent)"
)


def filled(row: Row) -> list[str]:
    return [cell for cell in (cell.strip(SPACE) for cell in row) if cell]


def is_blank(row: Row) -> bool:
    """Empty, or a rule drawn across the table."""
    text = "".join(row).strip(SPACE + "\x1a")
    return not text or (text[0] in "-|:+=`" and bool(_RULE.fullmatch(" ".join(row).strip())))


def is_comment(row: Row, width: int) -> bool:
    return len(row) != width and bool(re.match("#" if len(row) == 1 else "#[ #]", row[0].lstrip()))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip(SPACE)))


def _is_word(cell: str) -> bool:
    return cell.strip(SPACE) not in MISSING and not is_number(cell)


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) and not is_number(cell) for cell in filled(row))


def uncommented(row: Row) -> list[str]:
    """A header may be written as a comment: `# x y`."""
    return [re.sub(r"^[#%] +(?=.)", "", cell) for cell in row[:1]] + list(row[1:])


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells in the last rows, and the share of them that have it."""
    lengths = [len(row) for row in rows[-60:] if not is_blank(row) and not row[0].startswith("#")]
    counts = Counter(reversed(lengths))
    width = max(counts, key=lambda length: (counts[length], length), default=0)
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
        if _are_data(rows[index + 1 : index + 3], len(row)) and score[0] >= best[0]:
            return index
        if score > best:
            best, found = score, index
    return found


def _are_data(rows: Sequence[Row], width: int) -> bool:
    return bool(rows) and all(len(row) == width and any(map(is_number, row)) for row in rows)


class Layout(NamedTuple):
    header: list[str] | None
    start: int  # the index of the first row below the header
    notes: tuple[str, ...] = ()


def find_table(
    rows: Sequence[Row], hints: Collection[str], header: bool | None, at_top: bool
) -> Layout:
    """With `at_top`, the caller has said that nothing lies above the table."""
    used = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not used:
        raise InputError("no_rows", "The file is empty. Send a table with at least one row.")
    if header is not False:
        index = named_row(rows[: used[0] + 1] if at_top else rows, hints)
        if index is not None:
            return _under(rows, used, index)
    start = _first_data_row(rows, used)
    above = [index for index in used if index < start]
    if at_top:
        has_header = bool(above) if header is None else header
        return _under(rows, used, used[0]) if has_header else Layout(None, used[0])
    index = None if header is False else _header_above(rows, above, usual_width(rows)[0])
    if index is not None or header:
        return _under(rows, used, min(start, used[-1]) if index is None else index)
    if skipped := [rows[k] for k in above if not rows[k][0].startswith("#")]:
        note = f"{len(skipped)} line(s) above the table, from {quote(' '.join(skipped[0]))}"
        return Layout(None, start, (f"{note}, were skipped.",))
    return Layout(None, start)


def _under(rows: Sequence[Row], used: list[int], header: int) -> Layout:
    """The table under this header, less any row of units."""
    below = [index for index in used if index > header][:2]
    if len(below) == 2 and _is_units(rows[below[0]]) and any(map(is_number, rows[below[1]])):
        units = " ".join(filled(rows[below[0]]))
        if units.strip("- "):  # dashes alone may be missing values
            note = f"The row of units under the header, {quote(units)}, was skipped."
            return Layout(uncommented(rows[header]), below[0] + 1, (note,))
    return Layout(uncommented(rows[header]), header + 1)


def _first_data_row(rows: Sequence[Row], used: list[int]) -> int:
    """The first that has the table's width, and no word in a column of numbers."""
    width, _ = usual_width(rows)
    late = [rows[k] for k in used[len(used) // 2 :][-50:] if len(rows[k]) == width]
    numeric = [
        k
        for k, column in enumerate(zip(*late, strict=True))
        if sum(map(is_number, column)) > sum(map(_is_word, column))
    ]
    for index in used:
        row = rows[index]
        if len(row) == width and not row[0].startswith("# "):
            cells = [row[k] for k in numeric]
            if any(map(is_number, cells)) and not any(map(_is_word, cells)):
                return index
    full = [k for k in used if len(filled(rows[k])) >= min(2, width) and len(rows[k]) >= width - 1]
    return (full or used)[0] + 1  # there are only words, so take the first full row for the header


def _header_above(rows: Sequence[Row], above: list[int], width: int) -> int | None:
    names = [
        index
        for index in above
        if abs(len(rows[index]) - width) <= 1
        and len(filled(rows[index])) >= min(2, width)
        and not any(map(is_number, rows[index][:1]))
    ]
    if len(names) > 1 and names[-2] == names[-1] - 1 and _is_units(rows[names[-1]]):
        names.pop()
    return names[-1] if names else None


def enforce_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(
            "limit_exceeded", f"The file has {width:,} columns, and the limit is {MOST_COLUMNS:,}."
        )


def column_names(header: Row | None, data: Sequence[Row], width: int) -> tuple[list[str], set[str]]:
    """The names, and those of them that are only an index or an empty column's."""
    enforce_width(width)
    given = [cell.strip(SPACE) for cell in header] if header else [""] * width
    names = [name or f"column_{k}" for k, name in enumerate(given, 1)]
    empty = [not given[k] and not any(filled(row[k : k + 1]) for row in data) for k in range(width)]
    unnamed = {name for name, is_empty in zip(names, empty, strict=True) if is_empty}
    index = takewhile(lambda k: is_index(given[k]), range(width if header else 0))
    return names, unnamed | {names[k] for k in index}
