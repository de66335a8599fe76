"""Choose how to read a column from what its cells have in common, or say why there is no way."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline import work
from fitline.data import numbers, readings, times
from fitline.data.readings import CATEGORY, COMMA, FLAGS, PLAIN, POINT, Raw, Reading, Rules
from fitline.data.table import Column, title
from fitline.errors import InputError, listing, quote

SAMPLE = 1000  # cells to guess from. The rest check the guess as they are read
_DECIMAL = re.compile(
    r"-?(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))"
)  # a point that cannot mark thousands


class Cell(NamedTuple):
    row: int
    text: str
    file: str = ""


class Tally(NamedTuple):
    """How one reading fared on a column."""

    fits: int
    first_fit: Cell | None
    first_odd: Cell | None
    checksum: int = 0  # of the values, to tell whether two readings differ
    units: frozenset[str] = frozenset()


class Evidence(NamedTuple):
    filled: int
    first: Cell | None
    tallies: dict[Reading, Tally]
    typed: bool = False

    def tally(self, reading: Reading) -> Tally:
        return self.tallies.get(reading) or Tally(0, None, self.first)

    def fits(self, reading: Reading) -> bool:
        return reading in self.tallies and self.tallies[reading].first_odd is None


def gather(raw: Raw, rules: Rules, first_row: int = 0, file: str = "") -> Evidence:
    if not isinstance(raw, pl.Series):
        present = ~np.isnan(raw)
        if not present.any():
            return Evidence(0, None, {})
        first = Cell(first_row + int(present.argmax()), str(raw[present.argmax()]), file)
        kinds = [readings.ISO] if raw.dtype.kind == "M" else [PLAIN, POINT, COMMA]
        tally = Tally(int(present.sum()), first, None)
        return Evidence(tally.fits, first, dict.fromkeys(kinds, tally), typed=True)

    if obvious := _obvious(raw, rules):
        first = Cell(first_row, raw[0][:200], file)
        tally = Tally(len(raw), first, None, 0, frozenset([""]))
        return Evidence(len(raw), first, dict.fromkeys(obvious, tally))

    cells = readings.cleaned(raw, rules)
    text, rows = cells.drop_nulls(), cells.is_not_null().arg_true()
    if text.is_empty():
        return Evidence(0, None, {})

    def first_where(chosen: pl.Series) -> Cell | None:
        index = chosen.arg_max() if chosen.any() else None
        return None if index is None else Cell(first_row + rows[index], text[index][:200], file)

    tallies: dict[Reading, Tally] = {}
    first = Cell(first_row + rows[0], text[0][:200], file)
    has_digits = text.str.contains(r"\d").any()
    for reading in readings.candidates(rules) if has_digits else [FLAGS] * rules.loose:
        if _hopeless(reading, tallies, text):
            continue
        values, units = readings.parse(text, reading, rules)
        checksum = int(values.hash().sum() or 0) if reading.style else 0
        if values.count() == len(text):
            tallies[reading] = Tally(len(text), first, None, checksum, frozenset(units))
        elif values.count():
            places = first_where(values.is_not_null()), first_where(values.is_null())
            tallies[reading] = Tally(values.count(), *places, checksum, frozenset(units))
    return Evidence(len(text), first, tallies)


def _obvious(cells: pl.Series, rules: Rules) -> list[Reading]:
    """The readings of a column of plain numbers, which is most columns, at a glance."""
    if not rules.loose or rules.spelling.model_fields_set or cells.is_empty():
        return []
    if not cells.cast(pl.Int64, strict=False).has_nulls():
        return [PLAIN, POINT, COMMA]
    decimals = any(_DECIMAL.fullmatch(cell or "") for cell in cells.head(20))
    return [PLAIN, POINT] if decimals and not numbers.plain(cells).has_nulls() else []


def _hopeless(reading: Reading, tallies: dict[Reading, Tally], text: pl.Series) -> bool:
    """Whether an earlier reading fits every cell, and this one cannot rival it."""
    settled = [earlier for earlier, tally in tallies.items() if tally.first_odd is None]
    if reading == COMMA and PLAIN in settled:
        return not text.str.contains(
            r"^[-+]?(?:[0-9]+(?:e-?[0-9]+)?|[1-9][0-9]{0,2}\.[0-9]{3})$"
        ).all()
    if reading.kind == "time" and settled:
        return not {reading.style, settled[0].style} <= set(times.RIVALS)
    return False


def merge(parts: Sequence[Evidence]) -> Evidence:
    """Join the evidence of consecutive rows."""

    def earliest(cells: Iterable[Cell | None]) -> Cell | None:
        return next(filter(None, cells), None)

    tallies = {}
    for reading in dict.fromkeys(reading for part in parts for reading in part.tallies):
        fits, first_fits, first_odds, checksums, units = zip(
            *(part.tally(reading) for part in parts), strict=True
        )
        joined = frozenset(sorted(frozenset().union(*units))[:3])
        tallies[reading] = Tally(
            sum(fits), earliest(first_fits), earliest(first_odds), sum(checksums), joined
        )
    typed = all(part.typed for part in parts if part.filled)
    return Evidence(sum(p.filled for p in parts), earliest(p.first for p in parts), tallies, typed)


def forgiven(evidence: Evidence) -> Evidence:
    """As if the cells that do not fit the majority's reading were not there."""
    most = max((tally.fits for tally in evidence.tallies.values()), default=0)
    tallies = {
        reading: tally._replace(first_odd=None)
        if tally.fits == most > evidence.filled / 2
        else tally
        for reading, tally in evidence.tallies.items()
    }
    return evidence._replace(tallies=tallies)


def _decimal_mark(columns: Iterable[Evidence]) -> Reading | None:
    """POINT or COMMA, if some columns can only be read that way and none the other."""
    shown = {
        POINT if column.fits(POINT) else COMMA
        for column in columns
        if column.fits(POINT) != column.fits(COMMA)
    }
    return shown.pop() if len(shown) == 1 else None


class Wanted(NamedTuple):
    """A column to read. `kind` is set where its role or a model has settled that."""

    name: str
    field: str
    kind: str | None = None


def decide(
    column: Wanted,
    evidence: Evidence,
    rules: Rules,
    others: Callable[[], Iterable[Evidence]] = list,
) -> Reading:
    """`others` gives the evidence of the file's other columns, which may show its decimal mark."""
    if column.kind == "category":
        return readings.NAMED_CATEGORY
    options = [*readings.candidates(rules), FLAGS]
    options = [reading for reading in options if column.kind in (None, reading.kind)]
    fitting = [reading for reading in options if evidence.fits(reading)]
    if evidence.filled == 0:
        return readings.EMPTY._replace(kind=column.kind or "number")
    own = next(iter(evidence.tallies), CATEGORY)
    if evidence.typed and evidence.fits(own) and column.kind in (None, own.kind):
        return own
    if not fitting:
        if column.kind is None and not evidence.tallies.keys() - {FLAGS}:
            return CATEGORY
        raise _odd_cell(column, evidence, options, rules)

    def differ(one: Reading, other: Reading) -> bool:
        both = one in fitting and other in fitting
        return both and evidence.tallies[one].checksum != evidence.tallies[other].checksum

    reading = fitting[0]
    if any(differ(reading, Reading("time", order)) for order in times.RIVALS):
        remedy = "date_format, such as %d/%m/%Y or %m/%d/%Y"
        raise _ambiguous(
            column, evidence, "its day, month and year in two orders", "date_format", remedy
        )
    if reading.kind == "number" and differ(POINT, COMMA):
        english = evidence.tallies[POINT].units & {"$", "£"} or (
            reading == PLAIN and rules.delimiter != ";"
        )
        if (mark := _decimal_mark(others())) is None and not english:
            remedy = 'decimal to "." or ",", or set thousands'
            raise _ambiguous(
                column, evidence, "a decimal mark or a thousands mark", "decimal", remedy
            )
        reading = COMMA if mark == COMMA else reading
    elif reading == PLAIN and COMMA in fitting and rules.delimiter != ",":
        return readings.WHOLE
    units = set(evidence.tallies[reading].units)
    if (unit := readings.common_unit(units)) is None:
        named = listing(sorted(each or "no unit" for each in units))
        detail = f"The numbers in {title(*column[:2])} carry different units: {named}. Use one unit"
        other = ", or name the column in categorical." if column.kind is None else "."
        raise InputError("invalid_value", detail + other, column.field)
    return reading._replace(unit=unit)


def _ambiguous(
    column: Wanted, evidence: Evidence, doubt: str, field: str, remedy: str
) -> InputError:
    example = quote(evidence.first.text if evidence.first else "")
    detail = f"Every value in {title(*column[:2])}, such as {example}, can be read with {doubt}."
    return InputError("ambiguous_format", f"{detail} Set {remedy}.", field)


def _odd_cell(
    column: Wanted, evidence: Evidence, options: list[Reading], rules: Rules
) -> InputError:
    reading = max(options, key=lambda reading: evidence.tally(reading).fits)
    tally, what = evidence.tally(reading), "a date" if reading.kind == "time" else "a number"
    if column.kind is None and tally.fits * 2 < evidence.filled:
        cell, problem = tally.first_fit, f"is {what} in a column of words"
    else:
        cell, problem = tally.first_odd, f"is not {what}"
        problem += " written like the column's others" if tally.fits else ""
    assert cell is not None
    remedies = ["Correct it"]
    remedies += ["list it in na_values if it means missing"] * rules.loose
    remedies += ["name the column in categorical"] * (column.kind is None)
    where = f"Row {cell.row} of {title(*column[:2])}"
    detail = f"{where}, {quote(cell.text)}, {problem}. {', or '.join(remedies)}."
    return InputError("invalid_value", detail, column.field, cell.row, cell.file)


def read_column(name: str, field: str, kind: str | None, raw: Raw) -> Column:
    """Read a column of a request, which is all at hand."""
    if isinstance(raw, np.ndarray) and raw.dtype.kind != "M" and kind in (None, "number"):
        return Column(name, field, raw)
    work.current.get().expect(3e6 + 100 * len(raw))  # text costs a millisecond, however short
    column, rules = Wanted(name, field, kind), Rules()
    try:
        reading = decide(column, gather(raw[:SAMPLE], rules), rules)
        return readings.convert(column.name, column.field, raw, reading, rules)
    except (readings.Misfit, InputError):
        reading = decide(column, gather(raw, rules), rules)
        return readings.convert(column.name, column.field, raw, reading, rules)
