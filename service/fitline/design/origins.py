"""An origin is a whole number that is taken off a column exactly, before it becomes floats.

Times have one, and so do large whole numbers that lie close together, such as timestamps in
microseconds. Left as they are, their differences would pass for the rounding of a float.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.core.compiled import Floats, Integers
from fitline.data.cells import EXACT
from fitline.data.table import Table

LARGE = 2**31
Starts = Integers | int  # an origin for each row, or one for them all


def of_table(table: Table) -> Integers | None:
    """By series: each feature's origin and then y's. None if all are 0."""
    origins, offsets = None, table.offsets
    single = len(offsets) == 2
    for k, column in enumerate([*table.features, table.y] if table.length else ()):
        if column is None or column.labels is not None:
            continue
        values = column.values
        if values.dtype.kind == "M":
            found = values[offsets[:-1]].astype("M8[s]").view(np.int64)
        elif single and not abs(values.item(0)) >= LARGE:
            continue
        else:
            found = _of_numbers(values, offsets)
        if np.count_nonzero(found):
            shape = len(offsets) - 1, len(table.features) + 1
            origins = np.zeros(shape, np.int64) if origins is None else origins
            origins[:, k] = found
    return origins


def _of_numbers(values: NDArray[Any], offsets: Integers) -> Integers:
    first, last = values[offsets[:-1]].astype(float), values[offsets[1:] - 1].astype(float)
    # Numbers that spread over more than 1e-5 of their size keep 11 digits as floats.
    chosen = (np.abs(first) >= LARGE) & (np.abs(last - first) <= 1e-5 * np.abs(first))
    if chosen.any():
        near = np.abs(values - np.repeat(first, np.diff(offsets))) <= 1e-3 * np.abs(values)
        exact = values.dtype.kind == "i" or (values % 1 == 0) & (np.abs(values) < EXACT)
        chosen &= np.logical_and.reduceat(near & exact, offsets[:-1])
    return np.where(chosen, values[offsets[:-1]], 0).astype(np.int64)


def by_row(origins: Integers, offsets: Integers) -> Starts:
    if len(origins) == 1:
        return origins.item()
    return np.repeat(origins, np.diff(offsets)) if origins.any() else 0


def less(values: NDArray[Any], starts: Starts) -> NDArray[Any]:
    """In two steps that are each exact near the origin, and cannot overflow far from it."""
    if isinstance(starts, int) and not starts:
        return values
    if values.dtype.kind == "i":
        values = values.astype(np.int64, copy=False)
        return ((values >> 11) - (starts >> 11)) * 2048.0 + ((values & 2047) - (starts & 2047))
    return (values.astype(float) - (starts - starts % 2048) * 1.0) - starts % 2048


def seconds_since(times: NDArray[Any], starts: Starts) -> Floats | Integers:
    if times.dtype == "M8[s]":
        return times.view(np.int64) - starts
    whole = times.astype("M8[s]")
    return (whole.view(np.int64) - starts) + (times - whole) / np.timedelta64(1, "s")
