"""How the lines of a text file split into cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fitline.data.files import header
from fitline.errors import InputError

SPACES, GAPS = "whitespace", "two or more spaces"
CANDIDATES = ("\t", ";", "|", ",", SPACES, GAPS)  # where several fit, the earliest is meant
SPELT = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    " ": SPACES,
    "space": SPACES,
    SPACES: SPACES,
}
_RUNS = {
    SPACES: re.compile(r'("[^"\n]*"|^[#%] +)|[ \t]+', re.MULTILINE),
    GAPS: re.compile(r'("[^"\n]*"|^[#%] +)|[ \t]{2,}|\t', re.MULTILINE),
}
_MARGINS = re.compile(r"^[ \t]+|(?<![ \t])[ \t]+(?=\r?$)", re.MULTILINE)

_NUMBERS_APART = re.compile(r"[-+.,]?\d[\d.,eE+-]*(?: +[-+.,]?\d[\d.,eE+-]*)+")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?: \d{3})+(?:[.,]\d*)?")

# The csv module's limit on a cell is one for the whole process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), 2**25))


class Record(NamedTuple):
    line: int  # where it starts, counted from 0
    cells: list[str]


def given(delimiter: str) -> str:
    delimiter = SPELT.get(delimiter.lower(), delimiter)
    if delimiter != SPACES and (
        len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'
    ):
        detail = "delimiter must be one ASCII character, or tab, or whitespace."
        raise InputError("invalid_option", detail, "delimiter")
    return delimiter


def is_aligned(delimiter: str) -> bool:
    return delimiter in _RUNS


def separated(text: str, delimiter: str) -> tuple[str, str]:
    """The text with one character between cells, and that character."""
    if not is_aligned(delimiter):
        return text, delimiter
    return _RUNS[delimiter].sub(lambda run: run[1] or "\t", _MARGINS.sub("", text)), "\t"


def records(text: str, delimiter: str, strict: bool = False) -> Iterator[Record]:
    """Under `strict`, a quote that never closes raises csv.Error."""
    text, separator = separated(text, delimiter)
    # A marker on a line of its own comes out as a record only if no quote is left open.
    lines = io.StringIO(text.removesuffix("\n") + "\n" * bool(text) + "\uffff", newline="")
    reader, line, held = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0, None
    try:
        for cells in reader:
            if held:
                yield held
            held, line = Record(line, cells), reader.line_num
        if held and held.cells != ["\uffff"]:
            raise csv.Error("a quote opens and never closes")
    except csv.Error:
        if strict:
            raise


def _hides_numbers(row: list[str]) -> bool:
    """Whether a cell is several numbers with spaces between, and not one such as 1 250 000."""
    cells = map(str.strip, row)
    return any(_NUMBERS_APART.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells)


def guess(text: str, hints: Collection[str]) -> str:
    lines = text.splitlines(keepends=True)
    late = "".join(lines[-60:])
    named = "".join(
        line for line in lines if any(hint.strip().lower() in line.lower() for hint in hints)
    )[:200_000]

    def score(delimiter: str) -> tuple[bool, bool, bool, float, bool]:
        last = [record.cells for record in records(late, delimiter)]
        width, share = header.usual_width(last)
        rows = [record.cells for record in records(named, delimiter)][:50]
        names = header.named_row(rows, hints)
        columns = 0 if names is None else len(rows[names])
        return (
            columns > 1 and width > 1,
            width > 1 and abs(columns - width) <= 1,
            width > 1 and columns == width,
            min(share, 0.7) * (width > 1),
            not (last and _hides_numbers(last[0]) and _hides_numbers(last[-1])),
        )

    present = [each for each in CANDIDATES if each in late or (is_aligned(each) and " " in late)]
    scores = {delimiter: score(delimiter) for delimiter in present}
    best = max(scores, key=scores.__getitem__, default=",")
    alone = header.named_row([[line] for line in named.splitlines()[:50]], hints) is not None
    if not scores or not scores[best][3] or (alone and not scores[best][0]):
        return next((each for each in ",;\t" if each not in late), ",")  # a single column
    return best
