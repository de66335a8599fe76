"""Numbers as people write them: decimal commas, thousands marks, currency, percent, brackets."""

import polars as pl

CURRENCY = r"(?:US|[RAC])?\p{Sc}|USD|EUR|GBP|CHF|JPY|kr\.?|zł"
# A letter that touches its number ("3B", "1st") is more often a label than a unit.
UNIT = rf" ?(?:{CURRENCY}|%|‰|°[CF]?|[kmµμ]?g|[kcmnµμ]m|ms|m[lL]|[mk]?V|mA|[kM]?(?:Hz|Pa))"
UNIT += r"| \p{L}[\p{L}/²³]{0,7}"
_DECORATED = (
    rf"^(?P<before>[-+(]?) ?(?P<currency>{CURRENCY})? ?(?P<inside>[-+(]?) ?"
    rf"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<close>\)?)(?P<unit>{UNIT})?(?P<after>[-)]?)$"
)
_LOOKALIKES = {
    "\u2212": "-",
    "\u2013": "-",
    "\u00a0": " ",
    "\u202f": " ",
    "\u2009": " ",
    "\u2019": "'",
}
_LOOKALIKES |= {chr(0xFF00 + ord(char) - 0x20): char for char in "0123456789.,-+%"}  # full width


def plain(cells: pl.Series) -> pl.Series:
    """As a program writes them. What does not fit is null."""
    return cells.cast(pl.Float64, strict=False)


def flags(cells: pl.Series) -> pl.Series:
    truths = {"true": 1.0, "false": 0.0}
    return cells.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Float64)


def written(cells: pl.Series, decimal: str, thousands: str | None) -> pl.DataFrame:
    """Each cell's `value`, null where it does not fit, and its `unit`, which may be empty."""
    if not cells.str.contains(f"[^-+0-9eE{decimal}]|.-$").any():  # bare digits need no pattern
        values = plain(cells.str.replace(",", ".", literal=True)).alias("value")
        return values.to_frame().with_columns(unit=pl.when(pl.col("value") != 0).then(pl.lit("")))
    marks = thousands if thousands is not None else ("." if decimal == "," else ",") + " '"
    whole = "[0-9]*"
    if marks:  # groups of three, or India's groups of two
        whole += f"|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+"
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in marks else ""
    shape = f"^(?:{whole})(?:[{decimal}][0-9]*)?(?:[eE].*)?$"

    digits = pl.col("digits")
    signs = pl.concat_str("before", "inside", "close", "after")
    bare = digits.str.replace_many([*marks, decimal], [*[""] * len(marks), "."])
    size = pl.when(digits.str.contains(shape)).then(bare.cast(pl.Float64, strict=False))
    value = pl.when(signs.is_in(["", "+"])).then(size).when(signs.is_in(["-", "()"])).then(-size)
    unit = pl.concat_str("currency", "unit", ignore_nulls=True).str.strip_chars()
    cells = cells.str.replace(r"^\p{Sc} *-$|^- *\p{Sc}$", "0")  # an accountant's zero
    parts = cells.str.replace_many(_LOOKALIKES).str.extract_groups(_DECORATED).struct.unnest()
    return parts.select(value=value, unit=pl.when(value != 0).then(unit))
