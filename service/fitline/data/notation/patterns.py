"""The ways that a date is written, as regular expressions over shapes."""

import re
from functools import lru_cache

from fitline.errors import InputError, quote

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _MONTH, _YEAR = "(?P<day>00?)", "(?P<month>00?)", "(?P<year>0000|00)"
_FULL_YEAR, _NAME = "(?P<year>0000)", r"(?P<name>[a-z]{3,9})\.?"
_OFFSET = "(?P<sign>[-+])(?P<zone_hours>00):?(?P<zone_minutes>00)?"
_ZONE = rf" ?(?P<utc>z|utc|gmt)?(?:{_OFFSET})?(?:\[(?P<zone>[-+:/\w]+)\])?"
_CLOCK = (
    "(?:(?:t|:|,? +)(?P<hour>00?):?(?P<minute>00)(?::?(?P<second>00)(?:[.,](?P<fraction>0+))?)?"
    rf" ?(?P<half>[ap]\.?m\.?)?{_ZONE})?"
)

ISO = "ISO 8601"
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day/month/year", "month/day/year", "yy-mm-dd"
SLASHED_YEAR_FIRST = "yy/mm/dd"
SEASONS = ("0000-00", "0000/00")  # shapes that may be a month, or a season such as 2008-09
DIGITS, MONTH_DIGITS, SHORT_MONTH = "yyyymmdd", "yyyymm", "month-yy"
_DATES = {
    ISO: f"{_FULL_YEAR}(?:-|(?=0000t))(?P<month>00)(?:-?(?P<day>00))?(?<!0000-0000)",
    "year/month/day": f"{_FULL_YEAR} ?[-/.年년] ?{_MONTH} ?[-/.月월] ?{_DAY}[日일.]?",
    DAY_FIRST: rf"{_DAY}(?:[-/]|\. ?){_MONTH}(?:[-/]|\. ?){_YEAR}",
    MONTH_FIRST: f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",  # nobody writes month.day.year
    YEAR_FIRST: "(?P<year>00)-(?P<month>00)-(?P<day>00)",
    SLASHED_YEAR_FIRST: "(?P<year>00)/(?P<month>00)/(?P<day>00)",
    "day month year": rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    "month day, year": f"{_WEEKDAY}{_NAME}[-/ ]{_DAY}(?:st|nd|rd|th)?[-/, ]+{_YEAR}",
    "year month day": f"{_FULL_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
}
_DIGITS = {
    DIGITS: f"{_FULL_YEAR}(?P<month>00)(?P<day>00)"
    r"(?:[ _]?(?P<hour>00)(?:(?P<minute>00)(?P<second>00)?)?)?(?:\.0)?",
    MONTH_DIGITS: f"{_FULL_YEAR}(?P<month>00)",
}
_PERIODS = {
    "month year": f"{_NAME}[-/, ]*{_FULL_YEAR}",
    SHORT_MONTH: f"{_NAME}[-/ ']+(?P<year>00)",
    "year month": f"{_FULL_YEAR}(?:[-/ ]?{_NAME}|(?:[/年]|[- ]?m){_MONTH}月?)",
    "month/year": f"{_MONTH}[-/]{_FULL_YEAR}",
    "year quarter": f"{_FULL_YEAR}[-/ :.]?q(?P<quarter>0)",
    "quarter year": f"q(?P<quarter>0)[-/ ']+{_YEAR}",
    "quarter, Q, year": f"(?P<quarter>0)q ?{_YEAR}",
    "year week": f"{_FULL_YEAR}[- ]?w(?P<week>00?)(?:-(?P<weekday>0))?",
}
PATTERNS = _DIGITS | {style: pattern + _CLOCK for style, pattern in _DATES.items()} | _PERIODS

# Text that is plainly a date, a time or a quantity. If no grammar reads it, it is still no label.
VALUELIKE = re.compile(
    r"(?!.*0 ?(?:-|to) ?00?:00).*00:00:00|0000[- ]?h0$"
    r"|(?:0+ )?0+/0+(?<!0000/00)(?<!0000/0000)$|0+' ?0+"
    r"|[-+]?0+[.,]0+ ?(?:d[-+]0|[x×*] ?00|° ?[nsew]$)"
    r"|(?!.*0 ?(?:-|to) ?00?:00)(?:[^\W\d]{2,9}\.?,? )?"
    r"(?:0000[-/.]00?[-/.]00?|00?[-/.]00?[-/.]0000|00?:00|00?\.? [^\W\d]{3,10}\.? 0000)(?!0)"
    r"|(?:00?[- ](?:{0})[a-z]*|(?:{0})[a-z]*\.? 00?)$".replace(
        "{0}", "jan|feb|mar(?![^c])|apr|may|jun|jul|aug|sep|oct|nov|dec"
    ),
    re.IGNORECASE,
)

_DIRECTIVES = {
    "Y": _FULL_YEAR,
    "G": _FULL_YEAR,
    "y": "(?P<year>00)",
    "m": _MONTH,
    "q": "(?P<quarter>0)",
    "V": "(?P<week>00?)",
    "u": "(?P<weekday>0)",
    "j": "(?P<day_of_year>0{1,3})",
    "M": "(?P<minute>00?)",
    "S": "(?P<second>00?)",
    "f": "(?P<fraction>0+)",
    ".f": r"(?:\.(?P<fraction>0+))?",
    "z": f"(?:(?P<utc>z)|{_OFFSET})",
    "Z": "(?:utc|gmt|z)",
    "%": "%",
}
_DIRECTIVES |= dict.fromkeys("de", f" ?{_DAY}") | dict.fromkeys("HkIl", " ?(?P<hour>00?)")
_DIRECTIVES |= dict.fromkeys("bBh", _NAME) | dict.fromkeys("aA", "[a-z]{3,9}")
_DIRECTIVES |= dict.fromkeys("pP", "(?P<half>[ap]m)")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%T": "%H:%M:%S", "%R": "%H:%M"}
_SHORTHANDS |= {"%r": "%I:%M:%S %p", "%+": "%Y-%m-%dT%H:%M:%S%.f%z", "%v": "%e-%b-%Y"}
_TOKEN = re.compile(r"%[-_0:#]?(\.?)[369]?(.?)|(\s+)|(.)", re.DOTALL)


def _unusable(reason: str) -> InputError:
    detail = f"date_format is not usable: {reason}. An example is %d/%m/%Y %H:%M."
    return InputError("invalid_option", detail, "date_format")


def _piece(token: re.Match[str]) -> str:
    point, directive, space, literal = token.groups()
    if directive is None:
        return " +" if space else "0" if literal.isdigit() else re.escape(literal)
    if point + directive not in _DIRECTIVES:
        raise _unusable(f"{quote(token[0])} is not a known part of a date")
    return _DIRECTIVES[point + directive]


@lru_cache(maxsize=256)
def compiled(style: str) -> re.Pattern[str]:
    """One of PATTERNS by its name, or a strftime format."""
    if style in PATTERNS:
        return re.compile(PATTERNS[style], re.IGNORECASE)
    spelt = re.sub("%.", lambda token: _SHORTHANDS.get(token[0], token[0]), style)
    try:
        pattern = re.compile(_TOKEN.sub(_piece, spelt), re.IGNORECASE)
    except re.error:
        raise _unusable("it has the same part twice") from None
    if not pattern.groupindex:
        raise _unusable("it has no part of a date")
    return pattern


def has_date(style: str) -> bool:
    """A format without one, such as %M:%S, reads durations."""
    return (
        not compiled(style)
        .groupindex.keys()
        .isdisjoint(("year", "month", "name", "day", "day_of_year"))
    )
