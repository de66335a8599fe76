"""Decide which rows a fit uses, and name the first value that it cannot use."""

import numpy as np
from numpy.typing import NDArray

from fitline.core import selection
from fitline.data.table import Column, Table
from fitline.errors import InputError, listing
from fitline.schemas.answers import Notice


def _missing(column: Column) -> NDArray[np.bool_]:
    return column.values < 0 if column.kind == "category" else np.isnan(column.values)


def _has_gaps(table: Table) -> bool:
    """Whether a time or a category is missing."""
    for column in (*table.features, *table.others) if table.matrix is None else ():
        if column.format and column.kind != "number" and np.count_nonzero(_missing(column)):
            return True
    return False


def _unusable(table: Table) -> NDArray[np.uint8]:
    """For each row, `selection.MISSING` and `selection.INFINITE` as they apply."""
    numbers = [column.values for column in table.columns if column.kind == "number"]
    flags = selection.faults(numbers, table.length)
    for column in table.columns:
        if column.kind != "number":
            flags |= _missing(column)
    return flags


def _fault(table: Table, index: int, may_drop: bool) -> InputError:
    row = table.row(index)
    cells = [column.taking(slice(index, index + 1)) for column in table.columns]
    for cell in cells:
        if cell.kind == "number" and np.isinf(cell.values[0]):
            detail = f"Row {row} of {cell.title} is infinite, or too large for float64. Correct it."
            return InputError("invalid_value", detail, cell.field, row)
    cell = next(cell for cell in cells if _missing(cell)[0])
    remedy = (
        'Fill it in, or set missing to "drop" to leave such rows out' if may_drop else "Fill it in"
    )
    detail = f"Row {row} of {cell.title} is missing. {remedy}. {_spelt_missing(cell)}"
    return InputError("missing_value", detail.strip(), cell.field, row)


def _spelt_missing(column: Column) -> str:
    """NA may be North America, or sodium."""
    if not column.missing_words:
        return ""
    words = listing(column.missing_words)
    return (
        f"In {column.title}, {words} counts as missing. If it is a value, list it in not_missing."
    )


def may_be_incomplete(table: Table) -> bool:
    """If not, any fault is a number's, and shows as a prediction that is not finite."""
    return table.weights is not None or _has_gaps(table)


def refuse_weights(table: Table, wrong: NDArray[np.bool_], rule: str) -> None:
    if table.weights is not None and wrong.any():
        row = table.row(int(wrong.argmax()))
        detail = (
            f"Row {row} of {table.weights.title} is not a usable weight. Weights must be {rule}."
        )
        raise InputError("invalid_value", detail, table.weights.field, row)


def require_complete(table: Table) -> None:
    """For rows to predict at, where none can be left out."""
    flags = _unusable(table)
    if np.count_nonzero(flags):
        raise _fault(table, int(np.flatnonzero(flags)[0]), may_drop=False)
    if table.weights is not None:
        refuse_weights(table, table.weights.values <= 0, "above 0")


def used_rows(table: Table, drop_missing: bool) -> Table:
    """The table without its rows of weight 0 and, if so asked, those with a missing value.

    Numbers pass unread: a NaN or an infinity shows in their summary, and `screen` names it.
    """
    weighted = table.weights is not None and not (table.weights.values > 0).all()
    return screen(table, drop_missing) if weighted or drop_missing or _has_gaps(table) else table


def screen(table: Table, drop_missing: bool) -> Table:
    flags, counted = _unusable(table), True
    if table.weights is not None:
        refuse_weights(table, table.weights.values < 0, "0 or more")
        counted = table.weights.values != 0
        flags *= counted
    if not flags.any() and np.all(counted):
        return table
    fatal = np.flatnonzero(flags == selection.INFINITE if drop_missing else flags)
    if len(fatal):
        raise _fault(table, int(fatal[0]), may_drop=True)
    dropped = table.dropped + np.diff(np.searchsorted(np.flatnonzero(flags), table.offsets))
    remarks = map(_spelt_missing, table.columns if drop_missing else ())
    notes = table.notes + tuple(Notice("rows_dropped", remark) for remark in remarks if remark)
    kept = _keeping(table, np.flatnonzero((flags == 0) & counted))
    return kept._replace(dropped=dropped, notes=notes)


def _keeping(table: Table, positions: NDArray[np.int64]) -> Table:
    numbers = [column.values for column in table.columns if column.kind == "number"]
    taken = iter(selection.take(numbers, table.length, positions))
    columns = [
        column._replace(values=next(taken)) if column.kind == "number" else column.taking(positions)
        for column in table.columns
    ]
    as_sent = positions if table.positions is None else table.positions[positions]
    return table.with_columns(
        columns, offsets=np.searchsorted(positions, table.offsets), positions=as_sent
    )
