"""Numbers as people write them: decimal commas, thousands marks, currency, percent, brackets."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitline.data.cells import EXACT
from fitline.data.notation.shapes import Parsed, Shaped, Traits

_SIGN = "[$¢£¥֏؋৳฿៛\u20a0-\u20c0＄￠￡￥￦]"
CURRENCY = f"(?:US|[RAC])?{_SIGN}|USD|EUR|GBP|CHF|JPY|kr\\.?|Rs\\.?|zł"
_LETTER = r"[^\W\d_]"
# These are units even where they touch their number. Other letters there may be part of a label.
_UNITS = (
    f"{CURRENCY}|%|‰|°[CF]?|[kmµμ]?g|[kcmnµμ]m|[mµμn]?s|m[lL]|[mk]?V|mA|[kMG]?(?:Hz|Pa|bps)"
    "|[kKMGT]i?B|[kM]Wh?|min|secs?|hrs?|h|ft|lbs?|oz|mph|rpm|ppm|px"
)
_NUMBER = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<currency>{CURRENCY}|%)? ?(?P<inside>[-+(]?) ?"
    r"(?P<digits>(?:[0.,][0.,' ]*)?[0.,])(?P<exponent>[eE][-+]?0+)?"
    rf"(?P<scale>[kKMB]|bn|mn)?(?P<close>\)?)"
    rf"(?: ?(?P<unit>(?:{_UNITS})?/{_LETTER}+|{_UNITS})"
    rf"| (?P<word>{_LETTER}(?:{_LETTER}|[/²³]){{0,11}}(?: {_LETTER}{{1,3}})?)"
    rf"|(?!st|nd|rd|th|[ap]m|[AP]M)(?P<letters>{_LETTER}{{1,4}}))?(?P<after>--|[-)]?)"
)
_PLAIN = re.compile(r"[-+]?(?:(?:0+\.?0*|\.0+)(?:e[-+]?0+)?|inf|infinity)", re.IGNORECASE)
_ACCOUNTANTS_ZERO = re.compile(f"{_SIGN} *-|- *{_SIGN}")
POWERS = {"%": -2, "‰": -3, "k": 3, "K": 3, "M": 6, "mn": 6, "B": 9, "bn": 9}
_FLAGS = {"true": 1.0, "false": 0.0}


class Template(NamedTuple):
    """How to read the cells of one shape."""

    digits: slice
    sign: str = ""
    power: int = 0  # of ten, from a percent sign or a scale such as K
    unit: str = ""
    suffix: str = ""  # letters that may make a label of the digits, as in 3B
    grouped: bool = False  # whether it has thousands marks
    plain: bool = False  # whether it is digits, a decimal mark and an exponent alone


def _marks(decimal: str, thousands: str | None) -> str:
    return ("." if decimal == "," else ",") + " '" if thousands is None else thousands


@lru_cache(maxsize=8192)
def template(shape: str, decimal: str, thousands: str | None) -> Template | None:
    if _PLAIN.fullmatch(shape.replace(decimal, ".")) and (decimal == "." or "." not in shape):
        return Template(slice(None), plain=True)
    if _ACCOUNTANTS_ZERO.fullmatch(shape):
        return Template(slice(0), "0")
    if not (found := _NUMBER.fullmatch(shape)) or "0" not in found["digits"]:
        return None
    whole, marks = "0*", _marks(decimal, thousands)
    if marks:  # groups of three, or India's groups of two
        whole += f"|0{{1,3}}(?:[{marks}]000)+" + "|00?(?:,00)+,000" * ("," in marks)
    signs = "".join(found.group("before", "inside", "close", "after"))
    if found["digits"].endswith(decimal):
        if found["letters"]:  # a typo, as in 0.l
            return None
        signs = (
            signs.removesuffix(found["after"]) if "-" in found["after"] else signs
        )  # 5,- is 5.00
    if not re.fullmatch(f"(?:{whole})(?:[{decimal}]0*)?", found["digits"]):
        return None
    if signs not in ("", "+", "-", "()"):
        return None
    currency, scale, unit, word, letters = (
        found[part] or "" for part in ("currency", "scale", "unit", "word", "letters")
    )
    if scale and (letters or (unit and not re.fullmatch(CURRENCY, unit))):  # the k of kg
        scale, unit, letters = "", scale + unit + letters, ""
        if not re.fullmatch(_UNITS, unit):
            letters = unit
    if currency == "%":  # as Turkish writes it
        currency, unit = "", currency
    if len(word) > 3:
        word = word.removesuffix("s")
    # A name after a number may make a label, as in "1 Poor" and "7 Up".
    letters = letters or f" {word}" * (len(word) > 1 and word.istitle())
    return Template(
        slice(found.start("digits"), max(found.end("digits"), found.end("exponent"))),
        "-" * (signs in ("-", "()")),
        POWERS.get(scale or unit, 0) if scale or unit in ("%", "‰") else 0,
        currency + (unit or word or letters),
        "" if currency else letters or scale * (scale in ("K", "M", "B") and not unit),
        any(mark in found["digits"] for mark in marks),
    )


def parse(text: Shaped, decimal: str, thousands: str | None, percents: bool = True) -> Parsed:
    """Without `percents`, 12% is 12. The traits are the cells' units, suffixes and styles."""
    templates = [template(shape, decimal, thousands) for shape in text.shapes]
    if not percents:
        templates = [each and each._replace(power=max(each.power, 0)) for each in templates]
    if decimal == "." and all(each and each.plain for each in templates):
        values = np.fromiter(map(float, text.cells), float, len(text.cells))
    else:
        marks = str.maketrans(decimal, ".", _marks(decimal, thousands))
        values = np.array([_value(cell, each, marks) for cell, each in text.each(templates)], float)
    written = np.ones(len(values), bool) if text.typed is None else ~text.typed
    for row in np.flatnonzero(~written).tolist():
        values[row] = float(text.cells[row] or "nan")

    # A zero needs no unit.
    seen = np.bincount(text.codes[written & (np.abs(values) > 0)]).nonzero()[0].tolist()
    used = [(text.shapes[k], each) for k in seen if (each := templates[k])]
    traits: Traits = {
        "unit": frozenset(each.unit for _, each in used),
        "suffix": frozenset(each.suffix for _, each in used),
        "style": frozenset(_style(shape, each) for shape, each in used),
    }
    if not written.all() and (values[~written] > np.floor(values[~written])).any():
        traits["style"] |= {"plain"}
    if traits["style"] <= {"whole"} and (np.abs(values) >= EXACT).any():
        values = _integers(text.cells, values)
    return Parsed(values, traits)


def _style(shape: str, each: Template) -> str:
    return "written" if not each.plain else "plain" if shape.strip("-+0") else "whole"


def _value(cell: str, each: Template | None, marks: dict[int, int | None]) -> float:
    if each is None or (each.grouped and cell[each.digits.start] == "0"):
        return math.nan
    digits = each.sign + cell[each.digits].translate(marks)
    if not each.power:
        return float(digits)
    # Shifting the exponent rounds once, so that 12.3% is just what 0.123 is.
    mantissa, _, exponent = digits.lower().partition("e")
    return float(f"{mantissa}e{int(exponent or 0) + each.power}")


def _integers(cells: list[str], rounded: np.ndarray) -> np.ndarray:
    """Exact where they fit in 64 bits and none is missing."""
    try:
        return np.array(list(map(int, cells)), np.int64)
    except (OverflowError, ValueError):
        return rounded


def is_flag(shape: str) -> bool:
    return shape.lower() in _FLAGS


def flags(text: Shaped) -> Parsed:
    values = np.array([_FLAGS.get(shape.lower(), math.nan) for shape in text.shapes])
    return Parsed(values[text.codes], {})
