"""A block of delimited text in which every line is a full row, read by polars."""

from collections.abc import Collection
from typing import Any

import polars as pl

from fitline.data.cells import Cells, Text
from fitline.data.files.reader import Wanted
from fitline.data.formats import WHOLE
from fitline.schemas.model import Format

FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def number_type(format: Format | None) -> Any:
    """The type of a column whose numbers are digits and a decimal mark alone."""
    if format and format.kind == "number" and format.style in ("", WHOLE):
        return pl.Int64 if format.style == WHOLE else pl.Float64
    return None


def _is_void(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains("^[-=:` \t]*$").fill_null(True)


def _frame(block: bytes, separator: str, types: list[Any], nulls: Any) -> pl.DataFrame | None:
    schema = {str(k): each for k, each in enumerate(types)}
    try:
        frame = pl.read_csv(
            block, has_header=False, separator=separator, schema=schema, null_values=nulls
        )
    except FAULTS:
        return None
    if frame[:, -1].has_nulls():  # polars pads a short line, so count the separators
        strings = [each for each in frame if each.dtype == pl.String]
        inside = sum(each.str.count_matches(separator, literal=True).sum() for each in strings)
        if block.count(separator.encode()) - inside != frame.height * (len(types) - 1):
            return None
    # A blank row or a rule is for the closer look to pass over. Few rows even start like one.
    void = _is_void(frame[:, 0])
    for cells in frame:
        if not void.any():
            return frame
        void &= _is_void(cells)
    return None if void.any() else frame


def read(
    block: bytes, separator: str, width: int, wanted: Wanted, missing: Collection[str]
) -> list[Cells] | None:
    """None if some line is not a full row."""
    # polars would take a point for a decimal mark even where it is told of decimal commas.
    direct = {
        k: kind
        for k, format in wanted.items()
        if format and (kind := number_type(format)) and (format.decimal != "," or kind == pl.Int64)
    }
    types = [direct.get(k, pl.String) for k in range(width)]
    attempts: list[tuple[list[Any], Any]] = [(types, None)]
    # Its spellings of null hold for every column, and a category may have one as a level.
    if direct and not any(format and format.kind == "category" for format in wanted.values()):
        attempts.append((types, list(missing)))
    attempts += [([pl.String] * width, None)] * bool(direct)
    for attempt in attempts:
        if (frame := _frame(block, separator, *attempt)) is not None:
            return [cells_of(frame.to_series(k), wanted[k], missing) for k in wanted]
    return None


def cells_of(series: pl.Series, format: Format | None, missing: Collection[str]) -> Cells:
    if series.dtype != pl.String:
        return series.to_numpy()
    series = series.fill_null("")
    if format and format.kind == "category":
        distinct = series.unique(maintain_order=True)
        return Text(distinct.to_list(), series.cast(pl.Enum(distinct)).to_physical().to_numpy())
    if format and (kind := number_type(format)):
        comma = format.decimal == ","
        digits = series.str.replace(",", ".", literal=True) if comma else series
        numbers = digits.cast(kind, strict=False)
        absent = series.filter(numbers.is_null()).is_in(list(missing)).all()
        if absent and not (comma and series.str.contains(".", literal=True).any()):
            return numbers.to_numpy()
    return Text(series.to_list())
