"""Lengths of time, in seconds: `9:30`, `2 days 04:00:00`, `1h30m`, `PT90S`. A clock time is one."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitline.data.notation.shapes import Parsed, Shaped

_AMOUNT = r"0+(?:[.,]0+)?"
_WORDS = {
    604_800: "w|wks?|weeks?",
    86_400: "d|days?",
    3600: "h|hrs?|hours?",
    60: "m|mins?|minutes?",
    1: "s|secs?|seconds?",
    1e-3: "ms",
    1e-6: "[µμu]s",
    1e-9: "ns",
}
_ISO = (
    f"P(?:({_AMOUNT})W)?(?:({_AMOUNT})D)?(?:T(?:({_AMOUNT})H)?(?:({_AMOUNT})M)?(?:({_AMOUNT})S)?)?"
)
_HALF = r"(?: ?(?i:[ap]\.?m\.?))"
# Each grammar, and the seconds in a unit of each of its groups.
_GRAMMARS = [
    (r"(?:(0+) days?,? \+?)?(0+):(00)(?::(00(?:[.,]0+)?))?" + _HALF + "?", (86_400, 3600, 60, 1)),
    (r"(0+)h(00)", (3600, 60)),
    (r"(00?)" + _HALF, (3600,)),
    (_ISO, (604_800, 86_400, 3600, 60, 1)),
    ("".join(f"(?:({_AMOUNT}) ?(?:{words}),? ?)?" for words in _WORDS.values()), tuple(_WORDS)),
]
LAPS = "m:ss"  # the style of a column with times such as 4:35.2, where 4:30 is no clock time
_LAP_GRAMMARS = [(r"(?:(0+):)?(0+):(00(?:[.,]0+)?)", (3600, 60, 1))]


class Template(NamedTuple):
    parts: list[tuple[slice, float, float]]  # the digits, their unit in seconds, and their bound
    noon: int | None  # what a 12-hour clock's half adds


@lru_cache(maxsize=8192)
def template(shape: str, style: str = "") -> Template | None:
    negative = shape.startswith("-")
    for pattern, units in _LAP_GRAMMARS if style else _GRAMMARS:
        if not (found := re.compile(pattern).fullmatch(shape, negative)) or not found.lastindex:
            continue
        half = re.search(_HALF + "$", shape)
        parts: list[tuple[slice, float, float]] = []
        for group, unit in enumerate(units, 1):
            start, stop = found.span(group)
            if start >= 0:
                # Python and pandas write -1 hour as "-1 day, 23:00:00", so only days have a sign.
                signed = negative and not (parts and "day" in shape and ":" in shape)
                bound = 60 if shape[start - 1 : start] == ":" else 13 if half else math.inf
                parts.append((slice(start, stop), -unit if signed else unit, bound))
        return Template(parts, 43_200 * ("p" in half[0].lower()) if half else None)
    return None


def _seconds(cell: str, each: Template | None) -> float:
    if each is None:
        return math.nan
    total = 0.0
    for digits, unit, bound in each.parts:
        amount = float(cell[digits].replace(",", "."))
        total += amount * unit if amount < bound else math.nan
    return total if each.noon is None else total % 43_200 + each.noon


def parse(text: Shaped, style: str) -> Parsed:
    templates = [template(shape, style) for shape in text.shapes]
    return Parsed(np.array([_seconds(*pair) for pair in text.each(templates)], float), {})
