"""The notes that people put under a table. Totals are known by their arithmetic: see `totals`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fitline.data.files.header import Row, filled, is_blank, is_near_number
from fitline.data.files.reader import skipped
from fitline.data.formats import MISSING
from fitline.errors import quote
from fitline.schemas.answers import Notice

TAIL = 20  # rows to look at
_NOTE = re.compile(
    r"#|\*|©|\(\d+ rows?( affected)?\)$|[^\W\d][\w ]*(?:: |：)|(?:[^\W\d]\S* ){3}"
    r"|(?:sources?|notes?|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


class Footer(NamedTuple):
    rows: int  # of the tail, blank ones included
    notes: tuple[Notice, ...]


def _is_note(row: Row, after_gap: bool) -> bool:
    first, *others = filled(row)
    if first in MISSING or any(map(is_near_number, others)):
        return False
    return bool(_NOTE.match(first) or (after_gap and not others and re.search(r"[^\W\d] ", first)))


def find_footer(tail: Sequence[Row], asked: int | None) -> Footer:
    """`tail` is the table's last rows, and `asked` is skip_footer."""
    used, notes = [index for index, row in enumerate(tail) if not is_blank(row)], []
    for index in reversed(used) if asked is None else ():
        if not _is_note(tail[index], any(map(is_blank, tail[max(index - 2, 0) : index]))):
            break
        text = quote(filled(tail[index])[0])
        notes.append(skipped(f"The note under the table, {text}, was skipped."))
    kept = used[: max(len(used) - (asked or len(notes)), 0)]
    return Footer(len(tail) - (kept[-1] + 1 if kept else 0), tuple(notes[:10]))
