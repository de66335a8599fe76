"""Choose a column's format from the profile of its cells, or say why there is no one format."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fitline.data import formats, profiles
from fitline.data.cells import Cells, Text
from fitline.data.formats import BOOLEAN, COMMA, DURATION, EPOCH, ISO, POINT, WHOLE, Rules
from fitline.data.notation import patterns, shapes, times, zones
from fitline.data.profiles import Profile, Tally
from fitline.data.table import Column, title
from fitline.errors import InputError, listing, quote
from fitline.execution import work
from fitline.schemas.model import Format

_KINDS = {None: ("number", "duration", "time"), "number": ("number", "duration"), "time": ("time",)}
_SET_DATE_FORMAT = "Set date_format, such as"


class Wanted(NamedTuple):
    """A column to read."""

    name: str
    field: str
    kind: str | None = None  # where its role, an option or a model has settled that
    known: Format | None = None  # how a model's fit read it
    alone: bool = False  # whether it is the only feature

    @property
    def title(self) -> str:
        return title(self.name, self.field)


def decimal_mark(columns: Iterable[Profile]) -> str:
    """The mark with which some of a table's columns can be read, if none needs the other."""
    shown = {
        "." if column.fits(POINT) else ","
        for column in columns
        if column.fits(POINT) != column.fits(COMMA)
    }
    return shown.pop() if len(shown) == 1 else ""


def infer(column: Wanted, seen: Profile, rules: Rules, mark: Callable[[], str] = str) -> Format:
    """`mark` gives the decimal mark that the table's other columns show, if they show one."""
    if column.kind == "ids":
        return formats.IDS
    if column.kind == "category" or (seen.declared and column.kind is None):
        return formats.NAMED
    if seen.filled == 0:
        return Format("time" if column.kind == "time" else "number", formats.EMPTY)
    options = formats.candidates(rules.decimal, rules.date_format)
    options = tuple(each for each in options if each.kind in _KINDS[column.kind])
    fitting = [each for each in options if seen.fits(each) and _plausible(column, seen, each)]
    if len(fitting) > 1:  # 2024 Jan is a month, though it could be a number with a name
        fitting = [f for f in fitting if not any(seen.tally(f).trait("suffix"))] or fitting
    if not fitting:
        if column.kind is None and _are_labels(seen):
            return formats.CATEGORY
        raise _odd_cell(column, seen, options)
    if fitting[0].kind == "time":
        return _time(column, seen, [each for each in fitting if each.kind == "time"], rules)
    if fitting[0].kind == "duration" or (DURATION in fitting and _lasts(column, seen, rules)):
        spelt = [f for f in fitting if f.kind == "duration"]
        format = next(
            (f for f in spelt if column.known and f.style == column.known.style), spelt[0]
        )
        if column.kind is None and seen.tally(format).trait("ratio") == {True}:
            remedy = "For times, name the column in numeric"
            raise _ambiguous(column, seen, "may be times or ratios", "numeric", remedy)
        return _in_fits_unit(column, replace(format, unit=rules.time_unit or "second"))
    if fitting[0] == BOOLEAN:
        return BOOLEAN
    return _number(column, seen, fitting, rules, mark)


def _plausible(column: Wanted, seen: Profile, format: Format) -> bool:
    """Some formats fit by chance, such as a time that is digits alone. They need more to go by."""
    tally = seen.tally(format)
    if tally.trait("typed") or (column.known and column.known.style == format.style):
        return True
    if format.style == patterns.SLASHED_YEAR_FIRST:  # it is rare, so it must span fewer years
        rivals = [
            each for other, each in seen.tallies.items() if other != format and seen.fits(other)
        ]
        return all(len(tally.trait("year")) < len(each.trait("year")) for each in rivals)
    if column.kind == "time":
        return True
    if format.style == patterns.MONTH_DIGITS:
        return len(tally.trait("calendar_year")) > 1
    return format != EPOCH or column.alone or False not in tally.trait("recent")


def _are_labels(seen: Profile) -> bool:
    """A few labels may look like numbers, as 3B does beside 4A. Most may not."""
    if seen.fits(profiles.SEASON):
        return True
    most = max(
        (tally.fits for format, tally in seen.tallies.items() if format != BOOLEAN), default=0
    )
    return seen.first_value is None and max(most, seen.valuelike) <= seen.filled / 2


def _lasts(column: Wanted, seen: Profile, rules: Rules) -> bool:
    """Whether numbers with units of time are durations. In one unit, they stay in that unit."""
    units = seen.tally(POINT).trait("unit") | seen.tally(COMMA).trait("unit")
    if column.known:
        return column.known.kind == "duration"
    return len(units) > 1 or bool(rules.time_unit and units != {"m"} and column.kind is None)


def _ambiguous(column: Wanted, seen: Profile, doubt: str, field: str, remedy: str) -> InputError:
    example = quote(seen.first.text if seen.first else "")
    other = ", or name the column in categorical" * (column.kind is None)
    detail = f"The values in {column.title}, such as {example}, {doubt}. {remedy}{other}."
    return InputError("ambiguous_format", detail, field)


def _time(column: Wanted, seen: Profile, fitting: list[Format], rules: Rules) -> Format:
    known = column.known or ISO
    spelt = [each for each in fitting if each.style in (rules.date_format, known.style)]
    typed = all(seen.tallies[each].checksum == 0 for each in fitting) and ISO in fitting
    format = ISO if typed else (spelt or fitting)[0]
    tally = seen.tallies[format]
    if not (rules.date_format or (column.known and spelt)) and (
        doubt := _doubt_of_time(format, seen, [seen.tallies[each] for each in fitting])
    ):
        raise _ambiguous(column, seen, doubt[0], "date_format", doubt[1])

    written = tally.trait("zone")
    elsewhere = sorted(zone for zone in written | {known.zone} if not zones.is_utc(zone))
    if elsewhere and "" in written:
        others = "the fit's" if known.zone in elsewhere else "others"
        doubt_text = f"include times with no zone, where {others} are in {elsewhere[0]}"
        remedy = "Write the offset, or set time_zone"
        raise _ambiguous(column._replace(kind="time"), seen, doubt_text, "time_zone", remedy)
    years = tally.trait("year")
    first_year = (known.first_year or times.century_of(years)) if years else None
    own = {"UTC" if zones.is_utc(each) else each for each in written if each}
    zone = zones.VARIOUS if len(own) > 1 else min(own, default="")
    return Format(
        "time",
        format.style,
        zone=rules.time_zone or zone,
        local=bool(rules.time_zone),
        first_year=first_year,
    )


def _doubt_of_time(format: Format, seen: Profile, rivals: list[Tally]) -> tuple[str, str] | None:
    tally = seen.tallies[format]
    if any(rival.checksum != tally.checksum for rival in rivals):
        doubt = "can be read with the day, month and year in two orders"
        return doubt, f"{_SET_DATE_FORMAT} %d/%m/%Y or %m/%d/%Y"
    if seen.fits(profiles.SEASON):
        return "may be months or seasons", "For months, set date_format, such as %Y-%m"
    if format.style == patterns.MONTH_DIGITS:
        return "may be months or numbers", "Set date_format to %Y%m, or name the column in numeric"
    years = tally.trait("year")
    # A run of months keeps to a few years. A run of days keeps to a few months.
    days = format.style == patterns.SHORT_MONTH and min(years) > 0 and max(years) <= 31
    if days and len(years) >= len(tally.trait("month")):
        return "may end in a year or in a day", f"{_SET_DATE_FORMAT} %b-%y or %b-%d"
    return None


def _number(
    column: Wanted, seen: Profile, fitting: list[Format], rules: Rules, mark: Callable[[], str]
) -> Format:
    format, known = fitting[0], column.known or Format("number")
    tally = seen.tallies[format]
    if POINT in fitting and COMMA in fitting:
        if tally.checksum != seen.tallies[COMMA].checksum:
            format = COMMA if _mark(column, seen, rules, mark()) == "," else POINT
            tally = seen.tallies[format]
        else:  # the mark is kept all the same, for rows to predict at
            format = replace(format, decimal=mark() if tally.trait("style") else "")

    units, suffixes, styles = (tally.trait(name) for name in ("unit", "suffix", "style"))
    unit = formats.common_unit(units)
    if column.kind is None and suffixes and all(suffixes):
        if unit is None and not seen.first_value and not _has_fraction(seen):
            return formats.CATEGORY  # such as 3A and 4C
        if len(suffixes) == 1 and not min(suffixes).startswith(" "):
            doubt = "may be numbers or labels"
            scale = " (K, M and B are then thousands, millions and billions)" * (not unit)
            raise _ambiguous(column, seen, doubt, "numeric", f"Name the column in numeric{scale}")
    if unit is None:
        named = listing(sorted(each or "no unit" for each in units))
        detail = f"The numbers in {column.title} carry different units: {named}. Use one unit"
        other = ", or name the column in categorical" * (column.kind is None)
        raise InputError("invalid_value", f"{detail}{other}.", column.field)
    style = "written" if "written" in styles else WHOLE if styles == {WHOLE} else ""
    if not (styles or tally.trait("typed")):  # every cell is 0
        style = WHOLE
    found = replace(format, style=style, unit=unit, percents=known.percents)
    return _in_fits_unit(column, found)


def _has_fraction(seen: Profile) -> bool:
    return not (seen.fits(POINT) and seen.fits(COMMA))


def _mark(column: Wanted, seen: Profile, rules: Rules, shown: str) -> str:
    """For a column such as 1.250, 2.375, whose every mark is followed by three digits."""
    tally, remembered = seen.tallies[POINT], column.known.decimal if column.known else ""
    signs = tally.trait("signs")
    # 850, 980, 1.130: as decimals these would fall a thousandfold, or be printed in two ways.
    jumps = "hundreds" in signs and ("padded" in signs or "large" not in signs)
    if remembered:
        if shown in ("", remembered):
            return remembered
    elif shown == "," or (shown and not jumps):
        return shown
    elif tally.trait("unit") & {"$", "£"}:
        return "."
    elif "," not in (seen.first.text if seen.first else "") and not jumps:
        commas = "written" in tally.trait("style") and "plain" in seen.tally(COMMA).trait("style")
        if not (commas or "tens" in signs or rules.delimiter == ";"):
            return "."
    doubt = "can be read with a decimal mark or a thousands mark"
    raise _ambiguous(column, seen, doubt, "decimal", 'Set decimal to "." or ",", or set thousands')


def _in_fits_unit(column: Wanted, format: Format) -> Format:
    known = column.known
    if known and known.kind == format.kind == "duration":
        return replace(format, unit=known.unit)
    unit = "s" if format.kind == "duration" else format.unit
    if known and known.unit and unit not in ("", known.unit):
        detail = f"The fit had {quote(column.name)} in {known.unit}, not in {unit}. Convert it."
        raise InputError("invalid_value", detail, column.field)
    return format


def _odd_cell(column: Wanted, seen: Profile, options: Sequence[Format]) -> InputError:
    format = max(options, key=lambda each: (seen.tally(each).fits, each.kind == "number"))
    tally = seen.tally(format)
    what = {"time": "a date", "duration": "a duration"}.get(format.kind, "a number")
    remedies = ["Correct it", "list it in na_values if it means missing"]
    cell, problem = tally.first_odd, f"is not {what}"
    if column.kind is None and seen.valuelike > max(tally.fits, seen.filled / 2) and not tally.fits:
        problem, remedies = "is a value in no known format", ["Write it plainly", "set date_format"]
    elif column.kind is None and seen.first_value and tally.fits * 2 < seen.filled:
        cell, problem = seen.first_value, f"is {what} in a column of words"
    elif tally.fits:
        problem += " written like the column's others"
    assert cell is not None
    remedies += ["name the column in categorical"] * (column.kind is None)
    detail = f"Row {cell.row} of {column.title}, {quote(cell.text)}, {problem}."
    detail += f" {', or '.join(remedies)}."
    return InputError("invalid_value", detail, column.field, cell.row, cell.file)


def at_a_glance(name: str, field: str, cells: Cells, rules: Rules) -> Column | None:
    """The column, if it is of a kind that most are and that can be read in only one way.

    Those are true numbers, labels with no digit, and ISO dates in UTC.
    """
    if rules.date_format or rules.na_values or rules.time_zone:
        return None
    if type(cells) is np.ndarray:
        return Column(name, field, cells) if cells.dtype.kind in "fi" else None
    if type(cells) is not Text or cells.declared or not len(cells):
        return None
    work.expect(300 * len(cells.cells))
    format = _glance(shapes.shape_of(cells.at(0)[:40]))
    try:
        column = formats.convert(name, field, cells, format, rules) if format else None
    except formats.Misfit:
        return None
    if (
        column
        and column.labels is not None
        and not (column.labels and all(map(_is_word, column.labels)))
    ):
        return None
    return column


def _is_word(label: str) -> bool:
    return label.isalpha() and label.lower() not in ("true", "false", "inf", "infinity")


@lru_cache(maxsize=1024)
def _glance(shape: str) -> Format | None:
    if "0" not in shape:
        return formats.CATEGORY
    found = times.template(shape, ISO.style)
    if not found or "day" not in found.written or found.written & {"sign", "zone"}:
        return None
    return replace(ISO, zone="UTC" * ("utc" in found.written))


def read_columns(wanted: Sequence[Wanted], cells: Sequence[Cells], rules: Rules) -> list[Column]:
    """Read columns that are all at hand."""
    found: dict[int, Profile] = {}
    for k, (column, raw) in enumerate(zip(wanted, cells, strict=True)):
        if isinstance(raw, Text):
            work.expect(1e5 + 2000 * len(raw.cells))
        found[k] = profiles.NONE if column.kind == "category" else profiles.gather(raw, rules)

    def read(k: int, column: Wanted, raw: Cells) -> Column:
        format = infer(column, found[k], rules, lambda: decimal_mark(found.values()))
        return formats.convert(column.name, column.field, raw, format, rules)

    return [read(k, *pair) for k, pair in enumerate(zip(wanted, cells, strict=True))]
