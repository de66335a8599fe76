"""A column profile: how its cells fare in every format that might fit them. Profiles merge."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.data import formats
from fitline.data.cells import EXACT, Cells, Text, Zoned
from fitline.data.formats import COMMA, DURATION, EPOCH, ISO, POINT, WHOLE, Rules
from fitline.data.notation import numbers, patterns, shapes
from fitline.data.notation.shapes import Shaped, Traits
from fitline.schemas.model import Format

MOST_TRAITS = 100  # of one kind: there are this many two-digit years


class Cell(NamedTuple):
    row: int
    text: str
    file: str = ""


class Tally(NamedTuple):
    """How one format fared."""

    fits: int
    first_odd: Cell | None
    traits: Traits
    checksum: int = 0  # of the values, to tell whether two formats read the cells differently

    def trait(self, name: str) -> frozenset[Any]:
        return self.traits.get(name, frozenset())


class Profile(NamedTuple):
    filled: int
    first: Cell | None
    tallies: dict[Format, Tally]
    first_value: Cell | None = None  # the first cell that cannot be a label
    valuelike: int = 0  # how many cells are plainly values, whether a format reads them or not
    declared: bool = False  # whether the column's type says that it holds categories

    def tally(self, format: Format) -> Tally:
        return self.tallies.get(format) or Tally(0, self.first, {})

    def fits(self, format: Format) -> bool:
        return format in self.tallies and self.tallies[format].first_odd is None


SEASON = Format("category", "season")  # tallied only where every cell is one
NONE = Profile(0, None, {})
Locate = Callable[[int, str], Cell]  # from a cell's index and text


def gather(cells: Cells, rules: Rules, locate: Locate = Cell) -> Profile:
    options = formats.candidates(rules.decimal, rules.date_format)
    if not isinstance(cells, Text):
        return _of_typed(cells, rules, options, locate)
    encoded = cells.codes is not None
    text = shapes.shaped(cells, rules.missing) if encoded else formats.shaped(cells, rules)
    readers = [formats.readers_of(shape, rules.thousands, options) for shape in text.shapes]
    if (tried := frozenset().union(*readers)) and encoded:
        text = formats.shaped(cells, rules)
    elif encoded:  # labels need not be shaped again for each row
        text = text._replace(cells=cells.expanded().cells, codes=text.codes[cells.codes])
    return _of_text(text, tried, rules, locate)._replace(declared=cells.declared)


def _of_text(text: Shaped, tried: frozenset[Format], rules: Rules, locate: Locate) -> Profile:
    counts = np.bincount(text.codes, minlength=len(text.shapes)).tolist()
    present = [shape if count else "" for shape, count in zip(text.shapes, counts, strict=True)]

    def count(test: Callable[[str], Any]) -> int:
        return sum(n for shape, n in zip(present, counts, strict=True) if shape and test(shape))

    def at(index: int) -> Cell:
        return locate(index, text.cells[index][:200])

    def first(test: Callable[[str], Any]) -> Cell | None:
        chosen = [bool(shape and test(shape)) for shape in present]
        if not any(chosen):
            return None
        return at(0 if chosen[text.codes[0]] else int(text.where(chosen).argmax()))

    filled, tallies = count(bool), {}
    for format in tried:
        values, traits = formats.parse(text, format, rules)
        odd = formats.unfit(text, values, rules)
        if len(odd) < filled:
            if not len(odd):
                traits = traits | _doubts(text, values, format)
            checksum = zlib.crc32(values.tobytes()) if len(tried) > 1 else 0
            tallies[format] = Tally(
                filled - len(odd), at(int(odd[0])) if len(odd) else None, traits, checksum
            )
    if set(present) & set(patterns.SEASONS) and all(_is_season(c) for c in text.cells if c):
        tallies[SEASON] = Tally(filled, None, {})
    return Profile(
        filled,
        first(bool),
        tallies,
        first(lambda shape: formats.is_value(shape, rules)),
        count(_is_valuelike),
    )


def _is_valuelike(shape: str) -> bool:
    return "0" in shape and bool(patterns.VALUELIKE.match(shape))


def _is_season(cell: str) -> bool:
    """Such as 2008-09: a year, and the end of the next."""
    return shapes.shape_of(cell) in patterns.SEASONS and (int(cell[:4]) + 1) % 100 == int(cell[5:])


def _doubts(text: Shaped, values: np.ndarray, format: Format) -> Traits:
    """What may tell against a format that fits every cell."""
    if format == EPOCH:  # from 1973 on. Smaller numbers are seldom times
        return {"recent": frozenset([not (values < np.datetime64(10**8, "s")).any()])}
    if format == DURATION and all(re.fullmatch("0+:00", each) for each in text.shapes if each):
        left, right = np.divmod(values[~np.isnan(values)] // 60, 60)  # 1:20 or 60:40
        return {
            "ratio": frozenset(
                [bool(((left == 1) & (right > 0)).all() or (left + right == 100).all())]
            )
        }
    if format.style == patterns.MONTH_DIGITS:
        return {"calendar_year": frozenset(cell[:4] for cell in text.cells if cell)}
    pointed = [shape for shape in text.shapes if "." in shape]
    if format != POINT or not pointed or not all(numbers.template(s, ",", None) for s in pointed):
        return {}
    # Every point could mark thousands. These are the signs that it does: see `type_inference`.
    bare = text.where(["." not in shape for shape in text.shapes])
    sizes = np.abs(values)
    marked = sizes[~bare]
    signs = {
        "tens": (sizes[bare] >= 10).any(),
        "hundreds": (sizes[bare] >= 100).any(),
        "padded": (np.rint(marked * 1000) % 10 == 0).any(),
        "large": (marked >= 100).any(),
    }
    return {"signs": frozenset(name for name, shown in signs.items() if shown)}


def _of_typed(cells: Any, rules: Rules, options: Sequence[Format], locate: Locate) -> Profile:
    """A true number, duration or time fits every format of its kind, since it has no spelling."""
    values = cells.values if isinstance(cells, Zoned) else cells
    present = ~np.isnan(values)
    if not (filled := int(np.count_nonzero(present))):
        return NONE
    index = int(present.argmax())
    first, traits = locate(index, str(values[index])), {}
    fitting = [POINT, COMMA] if values.dtype.kind != "m" else [DURATION]
    if values.dtype.kind == "M":
        fitting = [ISO, *(each for each in options if each.kind == "time")]
        traits = {"zone": frozenset([getattr(cells, "zone", rules.time_zone or "")])}
    elif values.dtype.kind == "i" and abs(int(values[index])) >= EXACT:
        traits = {"style": frozenset([WHOLE])}
    tallies = dict.fromkeys(fitting, Tally(filled, None, traits | {"typed": frozenset([True])}))
    if values.dtype.kind in "fi" and (rules.tabular or rules.date_format):
        start = formats.shaped(values[index : index + 1], rules)
        dates = formats.readers_of(start.shapes[0], None, tuple(options)) - {POINT, COMMA}
        if dates := frozenset(f for f in dates if not np.isnan(formats.parse(start, f, rules)[0])):
            tallies |= _of_text(formats.shaped(values, rules), dates, rules, locate).tallies
    return Profile(filled, first, tallies, first)


def merge(parts: Sequence[Profile]) -> Profile:
    """Join the profile of consecutive rows."""

    def earliest(cells: Iterable[Cell | None]) -> Cell | None:
        return next(filter(None, cells), None)

    tallies = {}
    for format in {format for part in parts for format in part.tallies}:
        same = [part.tally(format) for part in parts]
        traits = {
            name: frozenset(sorted(set().union(*(each.trait(name) for each in same)))[:MOST_TRAITS])
            for name in {name for each in same for name in each.traits}
        }
        tallies[format] = Tally(
            sum(each.fits for each in same),
            earliest(each.first_odd for each in same),
            traits,
            sum(each.checksum for each in same),
        )
    return Profile(
        sum(part.filled for part in parts),
        earliest(part.first for part in parts),
        tallies,
        earliest(part.first_value for part in parts),
        sum(part.valuelike for part in parts),
        any(part.declared for part in parts),
    )


def forgiven(profile: Profile) -> Profile:
    """As if the cells that do not fit the majority's format were not there."""
    most = max((tally.fits for tally in profile.tallies.values()), default=0)
    if most < profile.filled / 2:
        return profile
    tallies = {
        format: tally._replace(first_odd=None) if tally.fits == most else tally
        for format, tally in profile.tallies.items()
    }
    return profile._replace(tallies=tallies)
