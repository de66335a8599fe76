"""Dates and times as datetime64 in UTC.

Each field of a date is a weighted sum of a cell's characters, so one matrix product reads all the
cells of a shape.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.data.notation import patterns, zones
from fitline.data.notation.shapes import Parsed, Shaped, Traits

# Each field's value where it is not written, and its bounds.
_FIELDS = {
    "year": (1970, 0, 9999),
    "month": (1, 1, 12),
    "day": (1, 1, 31),
    "hour": (0, 0, 24),
    "minute": (0, 0, 59),
    "second": (0, 0, 60),
    "fraction": (0, 0, 10**9),  # in nanoseconds
    "zone_hours": (0, 0, 23),
    "zone_minutes": (0, 0, 59),
    "quarter": (1, 1, 4),
    "week": (1, 1, 53),
    "weekday": (1, 1, 7),
    "day_of_year": (1, 1, 366),
}
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
# The day that each month of the years 0 to 9999 starts on, counted from 1970-01-01.
_MONTH_STARTS = np.arange(-1970 * 12, 8031 * 12).astype("M8[M]").astype("M8[D]").view(np.int64)
NOT_A_TIME = np.iinfo(np.int64).min
CUSTOMARY_CENTURY = 1969  # POSIX reads two-digit years as 1969 to 2068
PIECE = 4096  # rows to multiply at a time, so that they stay in cache


class Template(NamedTuple):
    """The fields that a cell writes in digits are weights · its characters - zeros."""

    names: list[str]
    weights: NDArray[np.float32 | np.float64]
    zeros: NDArray[np.int64]  # this and the bounds are columns
    lowest: NDArray[np.int64]
    highest: NDArray[np.int64]
    others: dict[str, int]  # the value of each field that it does not write in digits
    written: frozenset[str]  # the groups that the shape has
    short_year: bool
    afternoon: bool
    sign: int  # of the offset from UTC
    zone: slice  # where a zone is named in brackets, as RFC 9557 has it


@lru_cache(maxsize=8192)
def template(shape: str, style: str) -> Template | None:
    if "0" not in shape and style in patterns.PATTERNS:
        return None
    if not (found := patterns.compiled(style).fullmatch(shape)):
        return None
    groups = {name: text for name, text in found.groupdict().items() if text}
    names = [name for name in _FIELDS if name in groups]
    # Every sum is a whole number, and below 2²⁴ unless there is a fraction.
    weights = np.zeros((len(names), len(shape)), float if "fraction" in groups else np.float32)
    for k, name in enumerate(names):
        start, count = found.start(name), min(len(groups[name]), 9)
        highest = 8 if name == "fraction" else count - 1
        weights[k, start : start + count] = 10.0 ** (highest - np.arange(count))
    others = {name: default for name, (default, _, _) in _FIELDS.items()}
    if "name" in groups:
        if groups["name"].lower() not in _MONTHS:
            return None
        others["month"] = _MONTHS[groups["name"].lower()]
    bounds = np.array([_FIELDS[name] for name in names], np.int64).reshape(-1, 3)
    return Template(
        names,
        weights,
        ord("0") * weights.sum(axis=1, keepdims=True).astype(np.int64),
        bounds[:, 1:2],
        bounds[:, 2:],
        others,
        frozenset(groups),
        len(groups.get("year", "")) == 2,
        groups.get("half", "").lower().startswith("p"),
        -1 if groups.get("sign") == "-" else 1,
        slice(*found.span("zone")) if "zone" in groups else slice(0),
    )


def parse(text: Shaped, style: str, first_year: int | None, zone: str | None) -> Parsed:
    """Two-digit years lie in the century from `first_year`. Times with no zone are in `zone`.

    The traits are the zones, "" for none, and where years have two digits, the years and months.
    """
    seconds = np.full(len(text.cells), NOT_A_TIME)
    nanos = np.zeros(len(text.cells), np.int64)
    traits: Traits = {}
    for k, shape in enumerate(text.shapes):
        if each := template(shape, style):
            rows = np.flatnonzero(text.codes == k)
            cells = text.cells if len(text.shapes) == 1 else [text.cells[r] for r in rows.tolist()]
            for start in range(0, len(cells), PIECE):
                piece = slice(start, start + PIECE)
                found = _read(cells[piece], each, style, first_year, zone)
                seconds[rows[piece]], nanos[rows[piece]], shown = found
                traits |= {key: traits.get(key, frozenset()) | shown[key] for key in shown}
    return Parsed(_joined(seconds, nanos), traits)


def _read(
    cells: list[str], each: Template, style: str, first_year: int | None, zone: str | None
) -> tuple[NDArray[np.int64], NDArray[np.int64], Traits]:
    """Cells of one shape as whole seconds since 1970, and nanoseconds."""
    characters = np.frombuffer("".join(cells).encode("ascii", "replace"), np.uint8)
    columns = characters.reshape(len(cells), -1).astype(each.weights.dtype).T
    digits = (each.weights @ columns).astype(np.int64) - each.zeros
    valid = ((digits >= each.lowest) & (digits <= each.highest)).all(axis=0)
    fields: dict[str, Any] = each.others | dict(zip(each.names, digits, strict=True))
    year, month, day, hour, minute, second, nanos, *others = fields.values()
    zone_hours, zone_minutes, quarter, week, weekday, day_of_year = others
    traits: Traits = {}
    if each.short_year:
        traits = {
            "year": frozenset(year[valid].tolist()),
            "month": frozenset(np.unique(month).tolist()),
        }
        first = first_year or CUSTOMARY_CENTURY
        year = first + (year - first) % 100
    if style in (patterns.DIGITS, patterns.MONTH_DIGITS):  # others are more likely numbers
        valid &= (year >= 1900) & (year < 2100)

    months = year * 12 + (month - 1 if "quarter" not in each.written else 3 * quarter - 3)
    days = _MONTH_STARTS.take(months, mode="clip") + (day - 1)
    valid &= days < _MONTH_STARTS.take(months + 1, mode="clip")
    if "day_of_year" in each.written:
        days = days + day_of_year - 1
    if "week" in each.written:  # week 1 holds 4 January, and day 0 was a Thursday
        days = days + 3 - (days + 6) % 7 + 7 * (week - 1) + weekday - 1
    if "half" in each.written:
        valid &= hour <= 12
        hour = hour % 12 + 12 * each.afternoon
    clock = (hour * 60 + minute) * 60 + second
    valid &= clock <= 86_400
    seconds = np.where(valid, days * 86_400 + clock, 0)

    if "sign" in each.written:
        offsets = each.sign * (zone_hours * 60 + zone_minutes)
        seconds -= 60 * offsets
        named = set(map(zones.of_offset, set(offsets[valid].tolist())))
    elif zone and "utc" not in each.written:
        seconds, named = zones.to_utc(seconds, valid, zone), {zone}
    else:
        named = {"UTC" if "utc" in each.written else ""}
    traits["zone"] = frozenset({cells[0][each.zone]} if "zone" in each.written else named)
    return np.where(valid, seconds, NOT_A_TIME), nanos, traits


def _joined(seconds: NDArray[np.int64], nanos: NDArray[np.int64]) -> NDArray[np.datetime64]:
    times = seconds.view("M8[s]")
    if not nanos.any():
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
