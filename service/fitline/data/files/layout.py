"""Find the table among the titles, notes and totals that people put around it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fitline.data.names import folded
from fitline.data.readings import MISSING, SPACE
from fitline.errors import InputError, quote

Row = Sequence[str]
INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")
MOST_COLUMNS = 20_000
_NUMBER = re.compile(r"\W*\d[\d\WeETZ]*")
_RULE = re.compile(r"[-|:+= ]*(?:---|===)[-|:+= ]*|```\w*")
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[-%€$£]|°[CF]?|[kMGmcnµμu]?(?:m|g|s|N|V|A|W|J|Pa|Hz|[lL]|mol)(?:/\w{1,3})?[²³23]?"
    r"|K|h|min|sec|deg|rpm|bar|psi|ppm|kWh|lbs?|ft|USD|EUR|GBP|days?|years?"
)
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|suma|gesamt"
    r"|gesamtergebnis|average|mean|mittelwert):?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"#|\*|©|\(\d+ rows?\)$|(?:sources?|notes?|quelle|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


def filled(row: Row) -> list[str]:
    return [cell for cell in (cell.strip(SPACE) for cell in row) if cell]


def is_blank(row: Row) -> bool:
    text = "".join(row).strip(SPACE + "\x1a")
    return not text or (len(text) > 2 and text[0] in "-|:+=`" and bool(_RULE.fullmatch(text)))


def is_comment(row: Row, width: int) -> bool:
    return len(row) != width and row[0].lstrip().startswith("#")


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip(SPACE)))


def _is_word(cell: str) -> bool:
    return cell.strip(SPACE) not in MISSING and not _is_number(cell)


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in filled(row))


def uncommented(row: Row) -> list[str]:
    """A header may be written as a comment: `# x y`."""
    if row and row[0].startswith("#") and row[0].lstrip("# "):
        return [row[0].lstrip("# "), *row[1:]] if row[0][1] == " " else list(row)
    return list(row)


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells in the last rows, and the share of them that have it."""
    lengths = [len(row) for row in rows[-60:] if not is_blank(row) and not row[0].startswith("#")]
    counts = Counter(reversed(lengths))
    width = max(counts, key=lambda length: (counts[length], length), default=0)
    return width, counts[width] / max(len(lengths), 1)


def named_row(rows: Sequence[Row], hints: Collection[str]) -> int | None:
    """The row that best shows the names that the caller expects."""
    wanted, best, found = {folded(hint) for hint in hints} - {""}, (0, 0), None
    for index, row in enumerate(rows):
        if found is not None and index > found + 30:
            break
        if any(hint in folded(" ".join(row)) for hint in wanted):
            cells = {folded(spelling) for spelling in [*row, *uncommented(row)[:1]]}
            score = (len(wanted & cells), sum(map(_is_word, row)))
            if score[0] and score > best:
                best, found = score, index
    return found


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
    if len(below) == 2 and _is_units(rows[below[0]]) and any(map(_is_number, rows[below[1]])):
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
        if sum(map(_is_number, column)) > sum(map(_is_word, column))
    ]
    for index in used:
        row = rows[index]
        if len(row) == width and not row[0].startswith("# "):
            cells = [row[k] for k in numeric]
            if any(map(_is_number, cells)) and not any(map(_is_word, cells)):
                return index
    full = [k for k in used if len(filled(rows[k])) >= min(2, width) and len(rows[k]) >= width - 1]
    return (full or used)[0] + 1  # there are only words, so take the first full row for the header


def _header_above(rows: Sequence[Row], above: list[int], width: int) -> int | None:
    names = [
        index
        for index in above
        if abs(len(rows[index]) - width) <= 1
        and len(filled(rows[index])) >= min(2, width)
        and not any(map(_is_number, rows[index][:1]))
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
    first = empty.index(False) if False in empty else 0
    return names, unnamed | ({names[first]} if header and given[first] in INDEX_NAMES else set())


def footer_note(row: Row, labels: Collection[str], after_gap: bool) -> str | None:
    """Why a file's last row is no data, if it is not. `labels` are words that the data uses."""
    cells = filled(row)
    if label := next(
        (cell for cell in cells if _TOTAL.fullmatch(cell) and cell not in labels), None
    ):
        return (
            f"The last row, labelled {quote(label)}, was left out. Set skip_footer to 0 to fit it."
        )
    lone_text = (
        len(cells) == 1 < len(row) + after_gap and " " in cells[0] and not _is_number(cells[0])
    )
    if (
        _NOTE.match(cells[0]) and cells[0] not in MISSING and not any(map(_is_number, cells[1:]))
    ) or (after_gap and lone_text):
        return f"The note under the table, {quote(cells[0])}, was skipped."
    return None


def total_labels(data: Sequence[Row]) -> set[str]:
    """Words like "Total" that stand among the data, and so are categories."""
    cells = {cell for row in data[:-3][:200] for cell in row if not cell[-1:].isdigit()}
    return set(filter(_TOTAL.fullmatch, filled(list(cells))))
