"""Dates and times as text. What has no zone is UTC."""

import polars as pl

from fitline.errors import InputError

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _MONTH, _YEAR = "(?P<d>[0-9]{1,2})", "(?P<m>[0-9]{1,2})", "(?P<y>[0-9]{4}|[0-9]{2})"
_FULL_YEAR, _NAME = "(?P<y>[0-9]{4})", r"(?P<m>[a-z]{3,9})\.?"
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):?(?P<minute>[0-9]{2})"
    r"(?::?(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?)?"
)
ISO = "ISO 8601"
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = RIVALS = "day/month/year", "month/day/year", "yy-mm-dd"
SPELLINGS = {
    ISO: f"{_FULL_YEAR}-(?P<m>[0-9]{{2}})(?:-(?P<d>[0-9]{{2}}))?",
    "year/month/day": f"{_FULL_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    DAY_FIRST: f"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}",
    MONTH_FIRST: f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",  # nobody writes month.day.year
    YEAR_FIRST: "(?P<y>[0-9]{2})-(?P<m>[0-9]{2})-(?P<d>[0-9]{2})",
    "day month year": rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    "month day, year": rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}(?:st|nd|rd|th)?[-/, ]+{_YEAR}",
    "year month day": f"{_FULL_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
    "month year": f"{_NAME}[-/ ]{_FULL_YEAR}(?P<d>)",
}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: f"{number:02}"
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
# What machines write, by its shape with every digit as 0. These parse many times faster.
_COMMON = {"0000-00-00": "%Y-%m-%d"} | {
    f"0000-00-00{gap}00:00:00{fraction}{zone}": f"%Y-%m-%d{gap}%H:%M:%S{pattern}{zone}"
    for gap in "T "
    for fraction, pattern in (("", ""), (".000", "%.3f"), (".000000", "%.6f"))
    for zone in ("", "Z")
}
_ZEROS = str.maketrans("123456789", "0" * 9)


def parse(cells: pl.Series, spelling: str) -> pl.Series:
    """Read by one of the SPELLINGS, or by a strftime format. What does not fit is null."""
    if spelling not in SPELLINGS:
        return _formatted(cells, spelling)
    first = cells.first(ignore_nulls=True)
    if spelling == ISO and (common := _COMMON.get(str(first).translate(_ZEROS))):
        same_shape = cells.str.len_bytes().n_unique() == 1 + cells.has_nulls()
        if same_shape and (times := _formatted(cells, common)).null_count() == cells.null_count():
            return times
    pattern = f"^{SPELLINGS[spelling]}{_CLOCK}$"
    if spelling == ISO:  # the basic form, which without its T would be a number
        cells = cells.str.replace("^([0-9]{4})([0-9]{2})([0-9]{2})T", "${1}-${2}-${3}T")
    return _assemble(cells.str.to_lowercase().str.extract_groups(pattern).struct.unnest())


def _formatted(cells: pl.Series, pattern: str) -> pl.Series:
    try:
        times = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        detail = f"date_format is not usable: {str(error).splitlines()[0][:200]}"
        raise InputError("invalid_option", detail, "date_format") from None
    return in_utc(times)


def in_utc(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_zone", None):
        return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times


def _assemble(parts: pl.DataFrame) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    year, day, half = pl.col("y"), pl.col("d").replace("", None).fill_null("1"), pl.col("half")
    century = (
        pl.when(year.str.len_bytes() == 4).then(0).when(number("y") < 69).then(2000).otherwise(1900)
    )
    month = pl.col("m").replace_strict(_MONTHS, default=None)
    text = pl.concat_str(
        (number("y") + century).cast(pl.String).str.zfill(4), month, day, separator="-"
    )
    days = text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)

    hour, minute, second = number("hour"), number("minute"), number("second")
    valid = (hour * 3600 + minute * 60 + second <= 86_400) & (minute < 60) & (second <= 60)
    valid &= (half.is_null() | (hour <= 12)) & (number("hours") < 24) & (number("minutes") < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    zone = (number("hours") * 60 + number("minutes")) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    seconds = pl.when(valid).then(days * 86_400 + (hour * 60 + minute - zone) * 60 + second)
    nanos = pl.col("fraction").str.pad_end(9, "0").str.head(9).cast(pl.Int64).fill_null(0)
    parts = parts.select(seconds=seconds, nanos=nanos)

    # Nanoseconds reach only the years 1678 to 2262, so they are used only where they are written.
    fine = (parts["nanos"] % 1000 != 0).any()
    if fine and (parts["seconds"].abs() < 9 * 10**9).all():
        return (parts["seconds"] * 10**9 + parts["nanos"]).cast(pl.Datetime("ns"))
    return (parts["seconds"] * 10**6 + parts["nanos"] // 1000).cast(pl.Datetime("us"))
