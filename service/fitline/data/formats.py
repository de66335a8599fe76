"""Read a column's cells in one format, the same for every cell."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fitline.data.cells import Cells, Text, Zoned, as_text, factorise, number_label
from fitline.data.notation import durations, numbers, patterns, shapes, times, zones
from fitline.data.notation.shapes import Parsed, Shaped
from fitline.data.table import Column
from fitline.errors import InputError
from fitline.schemas.model import Format
from fitline.schemas.options import Notation

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = frozenset(
    [
        "",
        "NA",
        "na",
        "N/A",
        "n/a",
        "#n/a",
        "NaN",
        "nan",
        "NAN",
        "null",
        "NULL",
        "<NA>",
        "NaT",
        "\\N",
    ]
).union(SPREADSHEET_ERRORS)
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
SECONDS["year"] = 31_557_600  # 365.25 days

POINT, COMMA = Format("number", decimal="."), Format("number", decimal=",")
BOOLEAN, DURATION = Format("number", "true/false"), Format("duration")
LAPS = Format("duration", durations.LAPS)
ISO, EPOCH = Format("time", patterns.ISO), Format("time", "%s")
CATEGORY = Format("category")
NAMED = Format("category", "named")  # by the caller or by its type, so any label will do
IDS = Format("category", "ids")  # of groups, where even NA is one
EMPTY = "empty"  # the style of a column in which no value has been seen
WHOLE = "whole"  # of one in which no number has a mark, so that a later one could be either


class Rules(NamedTuple):
    """What the caller has said of the values, and what kind of place they came from."""

    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    na_values: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    delimiter: str = ","  # a semicolon suggests decimal commas
    tabular: bool = False  # in a table, even a true number may stand for a date or a missing value

    @classmethod
    def of(cls, notation: Notation) -> "Rules":
        decimal, thousands = notation.decimal, notation.thousands
        if decimal and decimal == thousands:
            raise InputError("invalid_option", "decimal and thousands must differ.", "thousands")
        if notation.date_format not in (None, "", EPOCH.style):
            patterns.compiled(notation.date_format)
        if notation.time_zone:
            zones.to_utc(np.zeros(1, np.int64), np.zeros(1, bool), notation.time_zone)
        return cls(
            decimal or {".": ",", ",": "."}.get(thousands or ""),
            thousands,
            notation.date_format,
            notation.time_zone,
            getattr(notation, "time_unit", None),
            notation.na_values,
            notation.not_missing,
        )

    @property
    def missing(self) -> frozenset[str]:
        return _missing(self.na_values, self.not_missing)


@lru_cache(maxsize=16)
def _missing(na_values: tuple[str, ...], not_missing: tuple[str, ...]) -> frozenset[str]:
    return MISSING.union(map(str.strip, na_values)) - set(map(str.strip, not_missing)) | {""}


def numbers_among(words: tuple[str, ...]) -> list[float]:
    """Those of these spellings that are numbers, such as -999."""
    spelt = (word.strip().replace(",", ".") for word in words)
    return [float(word) for word in spelt if numbers.template(shapes.shape_of(word), ".", "")]


def worth_keeping(format: Format | None) -> Format | None:
    """What a model needs to know of how a column was read, if anything."""
    if format and format.kind == "number":
        return (
            Format("number", "", format.decimal, format.unit)
            if format.decimal or format.unit
            else None
        )
    return None if format == ISO else format


class Misfit(Exception):  # noqa: N818 (a signal, not an error)
    """Some cell does not fit a format that was chosen from other cells."""


@lru_cache(maxsize=16)
def candidates(decimal: str | None, date_format: str | None) -> tuple[Format, ...]:
    """Every way that text may be a number, a duration or a time. The likeliest come first."""
    written = [each for each in (POINT, COMMA) if decimal in (None, each.decimal)]
    if date_format:
        dated = date_format == EPOCH.style or patterns.has_date(date_format)
        return (
            Format("time" if dated else "duration", date_format),
            *written,
            BOOLEAN,
            DURATION,
            ISO,
        )
    digits, months, *others = (Format("time", style) for style in patterns.PATTERNS)
    return digits, months, *written, BOOLEAN, DURATION, LAPS, *others


@lru_cache(maxsize=8192)
def readers_of(shape: str, thousands: str | None, options: tuple[Format, ...]) -> frozenset[Format]:
    """The formats that a cell of this shape might fit."""

    def reads(format: Format) -> Any:
        if format == BOOLEAN:
            return numbers.is_flag(shape)
        if format.kind == "number" or format == EPOCH:
            return numbers.template(shape, format.decimal or ".", thousands)
        is_duration = format in (DURATION, LAPS)
        return (durations.template if is_duration else times.template)(shape, format.style)

    return frozenset(filter(reads, options))


def parse(text: Shaped, format: Format, rules: Rules) -> Parsed:
    """Durations come out in seconds."""
    plain = format.kind == "number" and format.style != BOOLEAN.style
    key = (format.decimal or ".", format.percents) if plain else (format.style, format.first_year)
    if key not in text.memo:
        text.memo[key] = _parse(text, format, rules)
    return text.memo[key]


def _parse(text: Shaped, format: Format, rules: Rules) -> Parsed:
    if format.style == BOOLEAN.style:
        return numbers.flags(text)
    if format.kind == "number":
        decimal = format.decimal or "."
        values, traits = numbers.parse(text, decimal, rules.thousands, format.percents)
        return Parsed(_without_codes(values, rules), traits)
    if format.style == EPOCH.style:
        return Parsed(times.of_epoch(parse(text, POINT, rules).values), {})
    if format.style in (DURATION.style, LAPS.style):
        return durations.parse(text, format.style)
    found = times.parse(text, format.style, format.first_year, rules.time_zone)
    if format.kind == "time":
        return found
    return Parsed((found.values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), {})


def _without_codes(values: np.ndarray, rules: Rules) -> np.ndarray:
    """A missing value's code is the same number however it is written: -999 or -999.00."""
    if not (codes := rules.na_values and numbers_among(rules.na_values)):
        return values
    with np.errstate(over="ignore"):
        coded = np.isin(values, np.array(codes).astype(np.result_type(values, np.float32)))
    return np.where(coded, np.nan, values) if coded.any() else values


def common_unit(units: frozenset[str]) -> str | None:
    """The column's one unit, if it has but one. A currency sign need not be repeated."""
    named = units - {""}
    if len(named) == 1 and not re.search(r"[%‰°\w]", next(iter(named))):
        units = named
    return None if len(units) > 1 else next(iter(units), "")


def shaped(cells: Cells, rules: Rules) -> Shaped:
    """A cell for each row. True numbers are spelt out, for a format that reads their digits."""
    if isinstance(cells, Text):
        if rules not in cells.memo:
            cells.memo[rules] = shapes.shaped(cells.expanded(), rules.missing)
        return cells.memo[rules]
    labels = list(map(number_label, _without_codes(np.asarray(cells), rules).tolist()))
    return shapes.shaped(Text(labels), rules.missing | {"nan"})


def unfit(text: Shaped, values: np.ndarray, rules: Rules) -> np.ndarray:
    """The rows that hold something, though not a value in the format that gave `values`."""
    rows = np.isnan(values).nonzero()[0]
    if len(rows):
        rows = rows[text.where(list(map(bool, text.shapes)))[rows]]
        codes = numbers_among(rules.na_values)
        if codes:
            rows = rows[[not set(numbers_among((text.cells[k],))) & set(codes) for k in rows]]
    return rows


def convert(name: str, field: str, cells: Cells, format: Format, rules: Rules) -> Column:
    if format.kind == "category":
        coded = as_text(cells).encoded()
        if type(cells) is np.ndarray and cells.dtype.kind == "i" and not rules.na_values:
            return Column(name, field, coded.codes, coded.cells, format)  # type: ignore[arg-type]
        return _categories(name, field, coded, format, rules)
    words: tuple[str, ...] = ()
    if isinstance(cells, Text) or (format.kind == "time" and dtype_kind(cells) in "fi"):
        values = _of_text(text := shaped(cells, rules), format, rules)
        if isinstance(cells, Text) and "" in text.shapes:
            words = _missing_words(map(str.strip, cells.cells), rules.missing, rules)
    else:
        values = _of_typed(cells, format, rules)
    if format.kind == "duration":
        values = values / SECONDS[format.unit]
    return Column(name, field, values, None, format, False, words)


def _missing_words(cells: Iterable[str], missing: frozenset[str], rules: Rules) -> tuple[str, ...]:
    """The cells that were taken as missing without the caller's having said so."""
    return tuple(sorted(missing.intersection(cells) - {"", *rules.na_values}))


def dtype_kind(cells: Any) -> str:
    return "M" if isinstance(cells, Zoned) else cells.dtype.kind


def _absent(length: int, format: Format) -> np.ndarray:
    return np.full(length, None, "M8[s]" if format.kind == "time" else float)


def _of_text(text: Shaped, format: Format, rules: Rules) -> np.ndarray:
    if format.style == EMPTY:
        if any(text.shapes):
            raise Misfit
        return _absent(len(text.cells), format)
    values, traits = parse(text, format, rules)
    units = traits.get("unit", frozenset())
    if (
        len(unfit(text, values, rules))
        or (units and common_unit(units | {format.unit}) != format.unit)
        or (format.style == WHOLE and traits["style"] - {WHOLE})
        or (format.style != "written" and any(traits.get("suffix", ())))
        or any(_is_another(zone, format) for zone in traits.get("zone", ()))
    ):
        raise Misfit
    return values


def _is_another(zone: str, format: Format) -> bool:
    """Times with no zone are in UTC, so those two kinds may mix."""
    if zones.is_utc(zone) and zones.is_utc(format.zone):
        return False
    return zone != format.zone and not (zone and (format.local or format.zone == zones.VARIOUS))


def _of_typed(cells: Any, format: Format, rules: Rules) -> np.ndarray:
    values = cells.values if isinstance(cells, Zoned) else cells
    kind = {"M": "time", "m": "duration"}.get(values.dtype.kind, "number")
    if kind != format.kind:
        if not np.isnan(values).all():
            raise Misfit
        return _absent(len(values), format)
    if kind == "time" and rules.time_zone and values is cells:
        whole = values.astype("M8[s]")
        moved = zones.to_utc(whole.view(np.int64), ~np.isnat(values), rules.time_zone)
        return moved.view("M8[s]") + (values - whole)
    if kind == "number":
        return _without_codes(values, rules)
    return values / np.timedelta64(1, "s") if kind == "duration" else values


def _categories(name: str, field: str, text: Text, format: Format, rules: Rules) -> Column:
    missing = rules.missing
    if text.declared or format == IDS:
        missing = frozenset(["", *rules.na_values])
    try:
        "".join(text.cells).encode()
    except UnicodeError:
        detail = "The text is not valid Unicode. Correct it."
        raise InputError("invalid_value", detail, field) from None
    cells = [unicodedata.normalize("NFC", cell.strip(shapes.SPACE)) for cell in text.cells]
    absent, recoded = factorise(["", *("" if cell in missing else cell for cell in cells)])
    labels, codes = absent[1:], (recoded[1:] - 1)[text.codes]
    numbered = (each for each in labels if not each.isalpha()) if format == CATEGORY else ()
    if any(is_value(shapes.shape_of(each[: shapes.LONGEST + 1]), rules) for each in numbered):
        raise Misfit
    words = _missing_words(cells, missing, rules)
    return Column(name, field, codes, labels, format, text.ordered, words)


@lru_cache(maxsize=8192)
def is_value(shape: str, rules: Rules) -> bool:
    """Whether a cell of this shape can only be a number, a duration or a time, and no label."""
    if "0" not in shape or len(shape) > shapes.LONGEST or shape in patterns.SEASONS:
        return False
    for decimal in ".,":
        if number := numbers.template(shape, decimal, rules.thousands):
            return not number.suffix
    return bool(readers_of(shape, rules.thousands, candidates(rules.decimal, rules.date_format)))
