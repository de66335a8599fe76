"""Read a column one way, the same for every cell."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.data import numbers, times
from fitline.data.table import Column
from fitline.schemas.options import Spelling

Raw = NDArray[Any] | pl.Series  # cells as they came: numbers, datetime64, or text

MISSING = [
    "",
    "NA",
    "na",
    "N/A",
    "n/a",
    "#N/A",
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
SPACE = " \t\r\n\0\u00a0\u200b\u3000\ufeff"


class Reading(NamedTuple):
    kind: str
    style: str = ""  # a number's decimal mark or "true/false"; a time's spelling
    unit: str = ""


PLAIN, FLAGS, CATEGORY = Reading("number"), Reading("number", "true/false"), Reading("category")
EMPTY = Reading("number", "empty")  # no cell seen so far has a value
WHOLE = Reading("number", "whole")  # plain, where a point that turns up later could be either mark
POINT, COMMA, ISO = Reading("number", "."), Reading("number", ","), Reading("time", times.ISO)


class Rules(NamedTuple):
    """Requests, Parquet and Arrow hold values as programs write them. Other files are loose."""

    loose: bool = False
    spelling: Spelling = Spelling.model_construct()
    delimiter: str = ","  # any other leaves room for decimal commas, and ";" suggests them


class Misfit(Exception):  # noqa: N818 (a signal, not an error)
    """Some cell does not fit a reading that was chosen from other cells."""


def cleaned(cells: pl.Series, rules: Rules) -> pl.Series:
    """Without outer spaces, and with null for every spelling of "missing"."""
    cells = cells.str.strip_chars(SPACE)
    missing = cells.is_in([*MISSING, *(word.strip() for word in rules.spelling.na_values)])
    return cells.set(missing, None) if missing.any() else cells


def parse(cells: pl.Series, reading: Reading, rules: Rules) -> tuple[pl.Series, set[str]]:
    """The values, null where a cell does not fit, and the units written beside them."""
    if reading.style == EMPTY.style:
        return cells.clear(len(cells)).cast(
            pl.Datetime if reading.kind == "time" else pl.Float64
        ), set()
    if reading.kind == "time":
        return times.parse(cells, reading.style), set()
    if reading == WHOLE:
        return numbers.plain(cells).set(
            cells.str.contains(".", literal=True).fill_null(False), None
        ), set()
    if reading.style not in (".", ","):
        return (numbers.flags if reading == FLAGS else numbers.plain)(cells), set()
    value, unit = numbers.written(cells, reading.style, rules.spelling.thousands)
    return value, set(unit.drop_nulls().unique(maintain_order=True).head(3))


def common_unit(units: set[str]) -> str | None:
    """The column's one unit, if it has but one. A currency sign need not be repeated."""
    named = units - {""}
    if len(named) == 1 and not re.search(r"[%‰°\w]", next(iter(named))):
        units = named
    return None if len(units) > 1 else next(iter(units), "")


def convert(name: str, field: str, raw: Raw, reading: Reading, rules: Rules) -> Column:
    if reading.kind == "category":
        return _categories(name, field, raw, reading, rules)
    if isinstance(raw, pl.Series):
        cells = cleaned(raw, rules)
        values, units = parse(cells, reading, rules)
        if values.null_count() > cells.null_count():
            raise Misfit
        if units and common_unit(units | {reading.unit}) != reading.unit:
            raise Misfit
        return Column(name, field, values.to_numpy())
    if (raw.dtype.kind == "M") != (reading.kind == "time"):
        if not np.isnan(raw).all():
            raise Misfit
        raw = np.full(len(raw), None, "M8[s]" if reading.kind == "time" else float)
    elif rules.spelling.na_values and reading.kind == "number":  # such as -999
        codes = numbers.plain(pl.Series(rules.spelling.na_values).str.replace(",", ".")).to_numpy()
        raw = np.where(np.isin(raw, codes.astype(np.result_type(raw, np.float32))), np.nan, raw)
    return Column(name, field, raw)


def number_label(value: Any) -> str:
    return str(value).removesuffix(".0")


NAMED_CATEGORY = Reading("category", "named")  # by the caller, so anything goes


def _categories(name: str, field: str, raw: Raw, reading: Reading, rules: Rules) -> Column:
    distinct, codes = _distinct(raw)
    cells = cleaned(distinct, rules).str.normalize("NFC")
    if reading == CATEGORY and (has_digits := cells.str.contains("[0-9]")).any():
        suspects = cells.filter(has_digits)
        if any(parse(suspects, other, rules)[0].count() for other in candidates(rules)):
            raise Misfit
    labels = cells.drop_nulls().unique(maintain_order=True)
    recoded = cells.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return Column(name, field, recoded[codes], labels.to_list())


def _distinct(raw: Raw) -> tuple[pl.Series, NDArray[Any]]:
    """The distinct cells as text, and each row's place among them."""
    if isinstance(raw, pl.Series):
        raw = raw.fill_null("")
        distinct = raw.unique(maintain_order=True)
        return distinct, raw.cast(pl.Enum(distinct)).to_physical().to_numpy()
    values, codes = np.unique(raw, return_inverse=True)
    if values.dtype.kind == "M":
        return pl.Series(np.datetime_as_string(values, unit="auto"), dtype=pl.String), codes
    return pl.Series(
        [number_label(value) for value in (values + 0).tolist()], dtype=pl.String
    ), codes


def candidates(rules: Rules) -> list[Reading]:
    """Every way that text may be a number or a time, the plainest first."""
    spelling = rules.spelling
    decimal = spelling.decimal or {".": ",", ",": "."}.get(spelling.thousands or "")
    dates = [Reading("time", spelling.date_format)] if spelling.date_format else []
    if decimal:
        written = [COMMA] if decimal == "," else [PLAIN, POINT]
    else:
        written = [PLAIN, POINT, COMMA] if rules.loose else [PLAIN]
    others = times.SPELLINGS if rules.loose and not dates else [times.ISO]
    return [*dates, *written, *(Reading("time", style) for style in others)]
