"""Dates and times as datetime64 in UTC."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.core import calendar
from fitline.core.calendar import FIELDS, NOT_A_TIME
from fitline.data.notation import patterns, zones
from fitline.data.notation.shapes import Parsed, Shaped, Traits

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
CUSTOMARY_CENTURY = 1969  # POSIX reads two-digit years as 1969 to 2068


class Template(NamedTuple):
    """How to read the cells of one shape."""

    plan: NDArray[np.int64]  # see `calendar`
    written: frozenset[str]  # the parts that the shape has
    zone: slice  # where a zone is named in brackets, as RFC 9557 has it


@lru_cache(maxsize=8192)
def template(shape: str, style: str, first_year: int | None = None) -> Template | None:
    """Two-digit years lie in the century from `first_year`."""
    if "0" not in shape and style in patterns.PATTERNS:
        return None
    if not (found := patterns.compiled(style).fullmatch(shape)):
        return None
    groups = {name: text.lower() for name, text in found.groupdict().items() if text}
    rows = {name: [0, 0, *defaults] for name, defaults in FIELDS.items()}
    for name in groups.keys() & FIELDS.keys():
        start, count = found.start(name), min(len(groups[name]), 9)
        rows[name][:3] = start, start + count, 10 ** (9 - count) if name == "fraction" else 1
    if "name" in groups:
        if groups["name"] not in _MONTHS:
            return None
        rows["month"][calendar.VALUE] = _MONTHS[groups["name"]]
    if style in (patterns.DIGITS, patterns.MONTH_DIGITS):  # others are more likely numbers
        rows["year"][calendar.LOWEST :] = 1900, 2099
    century = (first_year or CUSTOMARY_CENTURY) * (len(groups.get("year", "")) == 2)
    half, sign = " ap".index(groups.get("half", " ")[0]), -1 if groups.get("sign") == "-" else 1
    plan = np.array([*rows.values(), [century, half, sign, 0, 0]])
    return Template(
        plan, frozenset(groups), slice(*found.span("zone")) if "zone" in groups else slice(0)
    )


def parse(text: Shaped, style: str, first_year: int | None, zone: str | None) -> Parsed:
    """Times with no zone are in `zone`.

    The traits are the zones, "" for none, and where years have two digits, the years and months.
    """
    templates = [template(shape, style, first_year) for shape in text.shapes]
    if len(templates) == 1 and templates[0] and text.cells:
        seconds, nanos, traits = _read(text.cells, templates[0], zone)
        return Parsed(_joined(seconds, nanos), traits)
    seconds, nanos = np.full(len(text.cells), NOT_A_TIME), np.zeros(len(text.cells), np.int64)
    traits = {}
    for k, each in enumerate(templates):
        if each and len(rows := np.flatnonzero(text.codes == k)):
            cells = [text.cells[row] for row in rows.tolist()]
            seconds[rows], nanos[rows], shown = _read(cells, each, zone)
            traits |= {key: traits.get(key, frozenset()) | shown[key] for key in shown}
    return Parsed(_joined(seconds, nanos), traits)


def _read(
    cells: list[str], each: Template, zone: str | None
) -> tuple[NDArray[np.int64], NDArray[np.int64], Traits]:
    """Cells of one shape as whole seconds since 1970, and nanoseconds."""
    found = np.empty((5, len(cells)), np.int64)
    calendar.read(
        np.frombuffer("".join(cells).encode("ascii", "replace"), np.uint8), each.plan, found
    )
    seconds, traits = found[calendar.SECONDS], {}

    def distinct(row: int) -> frozenset[int]:
        return frozenset(np.unique(found[row, seconds != NOT_A_TIME]).tolist())

    if each.plan[-1, calendar.CENTURY]:
        traits = {"year": distinct(calendar.YEAR), "month": distinct(calendar.MONTH)}
    if "zone" in each.written:
        named = [cells[0][each.zone]]
    elif "sign" in each.written:
        offsets = found[calendar.OFFSET]
        named = list(
            map(
                zones.of_offset,
                set(offsets.tolist()) if len(cells) < 1000 else distinct(calendar.OFFSET),
            )
        )
    elif zone and "utc" not in each.written:
        valid = seconds != NOT_A_TIME
        seconds, named = np.where(valid, zones.to_utc(seconds, valid, zone), NOT_A_TIME), [zone]
    else:
        named = ["UTC" if "utc" in each.written else ""]
    return seconds, found[calendar.NANOS], {**traits, "zone": frozenset(named)}


def _joined(seconds: NDArray[np.int64], nanos: NDArray[np.int64]) -> NDArray[np.datetime64]:
    times = seconds.view("M8[s]")
    if not np.count_nonzero(nanos):
        return times
    # Nanoseconds reach only the years 1678 to 2262, so they are used only where they are written.
    if (nanos % 1000).any() and (np.abs(seconds[seconds != NOT_A_TIME]) < 9 * 10**9).all():
        return times + nanos.view("m8[ns]")
    return times + (nanos // 1000).view("m8[us]")


def of_epoch(seconds: NDArray[np.float64]) -> NDArray[np.datetime64]:
    """NaT beyond the year 9999, which is where milliseconds would land."""
    valid = np.abs(seconds) < 253_402_300_800
    known = np.where(valid, seconds, 0)
    whole = np.floor(known)
    nanos = 1000 * np.rint((known - whole) * 1e6).astype(np.int64)
    return _joined(np.where(valid, whole.astype(np.int64), NOT_A_TIME), nanos)


def century_of(years: frozenset[int]) -> int:
    """The first of the hundred years in which these two-digit years lie.

    They take the shortest span, and among such spans the nearest to 1969-2068. The century is
    centred on that span, so that later rows to predict at fall on the right side of it.
    """

    def placed(start: int) -> tuple[int, int, int]:
        span = max((year - start) % 100 for year in years)
        outside = {
            first: max(CUSTOMARY_CENTURY - first, 0) + max(first + span - CUSTOMARY_CENTURY - 99, 0)
            for first in (1900 + start, 2000 + start)
        }
        first = min(outside, key=outside.__getitem__)
        return span, outside[first], first

    span, _, first = min(map(placed, years))
    return first - (99 - span) // 2
