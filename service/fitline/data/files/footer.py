"""The totals and notes that people put under a table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fitline.data.files.layout import Row, filled, is_blank
from fitline.data.readings import MISSING
from fitline.errors import InputError, quote

TAIL = 20  # rows to look at
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|gesamtergebnis"
    r"|average|avg|mean|mittelwert)[.:]?",
    re.IGNORECASE,
)
# These are also names and places, so they count only in the company of a total.
_STATISTIC = re.compile(
    r"(?:n|count|median|min|max|minimum|maximum|range"
    r"|sd|se|sem|cv|var|variance|st\w*\.? ?dev\w*|std)[.:]?",
    re.IGNORECASE,
)
_SUBTOTAL = re.compile(r".+ (?:total|ergebnis)|subtotal.*", re.IGNORECASE)
_NOTE = re.compile(
    r"#|\*|©|\(\d+ rows?( affected)?\)$"
    r"|(?:sources?|notes?|quelle|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


class Footer(NamedTuple):
    rows: int  # of the tail, blank ones included
    notes: tuple[str, ...]


def _label(row: Row) -> str:
    return next(iter(filled(row)), "")


def labels_of(rows: Sequence[Row]) -> set[str]:
    """Words like "Total" that stand among these rows, and so may be categories."""
    labels = {_label(row[:3]) for row in rows}
    return {each for each in labels if _TOTAL.fullmatch(each) or _SUBTOTAL.fullmatch(each)}


def _is_note(row: Row, after_gap: bool) -> bool:
    first, *others = filled(row)
    if first in MISSING or any(re.match(r"\W*\d", cell) for cell in others):
        return False
    return bool(_NOTE.match(first) or (after_gap and not others and re.search(r"[^\W\d] ", first)))


def _counted(tail: Sequence[Row], count: int) -> Footer:
    used = [index for index, row in enumerate(tail) if not is_blank(row)]
    kept = used[: max(len(used) - count, 0)]
    return Footer(len(tail) - (kept[-1] + 1 if kept else 0), ())


def find_footer(tail: Sequence[Row], labels: set[str], asked: int | None) -> Footer:
    """`tail` is the table's last rows, and `labels` come from its first. `asked` is skip_footer."""
    if asked is not None:
        return _counted(tail, asked)
    notes, totals, statistics = [], [], []
    for index in reversed(range(len(tail))):
        if is_blank(row := tail[index]):
            continue
        if _TOTAL.fullmatch(label := _label(row)):
            totals.append(label)
        elif _STATISTIC.fullmatch(label):
            statistics.append(label)
        elif not (totals or statistics) and _is_note(
            row, any(map(is_blank, tail[max(index - 2, 0) : index]))
        ):
            notes.append(f"The note under the table, {quote(label)}, was skipped.")
        else:
            labels = labels | labels_of(tail[: index + 1])
            break
    count = len(notes)
    if totals and not labels & set(totals):
        if subtotal := next(filter(_SUBTOTAL.fullmatch, sorted(labels)), None):
            detail = f"The table has subtotals, such as {quote(subtotal)}. Delete those rows"
            raise InputError(
                "ambiguous_format", f"{detail}, or set skip_footer to fit them.", "skip_footer"
            )
        count += len(totals + statistics)
        left_out = ", ".join(map(quote, [*totals[::-1], *statistics[::-1]][:8]))
        notes.append(
            f"The last rows, labelled {left_out}, were left out. Set skip_footer to 0 to fit them."
        )
    return Footer(_counted(tail, count).rows, tuple(notes[:10]))
