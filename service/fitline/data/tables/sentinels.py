"""Codes such as -999, which instruments and surveys write where they have no value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.core import selection
from fitline.data.cells import number_label
from fitline.data.formats import Rules, numbers_among
from fitline.data.table import title
from fitline.errors import InputError

_REPEATED = [float(digit * count) for digit in "987" for count in range(2, 10)]
_NINES = [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 99999.9, 999.25]
_OTHERS = [997, 998, 9997, 9998, 6999, 7999, 32_767, 65_535, 2**31 - 1]
_HUGE = [1e20, 1e30, 1e36, 1e38, 9.96921e36, 9.9e37, 9.91e37, 3.4028235e38, 3.402823e38, 3.4e38]
_AS_FLOAT32 = np.array([*_NINES, *_HUGE], np.float32).tolist()  # as many files hold them
_SIZES = [*_REPEATED, *_NINES, *_OTHERS, *_HUGE, *_AS_FLOAT32]
_CODES = frozenset([*_SIZES, *(-size for size in _SIZES), -9, -32_768, -(2**31)])


class Range(NamedTuple):
    """Of one column: its values that are no codes, and how often it has each code at its ends."""

    low: float
    high: float
    codes: dict[float, int]


def range_of(values: np.ndarray, low: float, high: float) -> Range:
    """`low` and `high` are the extremes of `values`."""
    codes: dict[float, int] = {}
    while found := _CODES & {low, high}:
        for code in found:
            others = values[values.astype(float) != code]
            codes[code], values = len(values) - len(others), others
        low, high, _ = selection.extremes([values], len(values))[0].tolist()
    return Range(low, high, codes)


def merge(parts: Sequence[Range]) -> Range:
    every = {code for part in parts for code in part.codes}
    codes = {code: sum(part.codes.get(code, 0) for part in parts) for code in every}
    return Range(min(part.low for part in parts), max(part.high for part in parts), codes)


def refuse(name: str, found: Range, rules: Rules) -> None:
    spread = found.high - found.low
    kept = numbers_among(rules.not_missing)
    for code, count in sorted(found.codes.items()):
        gap = max(found.low - code, code - found.high)
        # -999 among heights of 0 to 3,000 is far off by its sign alone.
        far = gap > 2 * spread or (code < 0 <= found.low and (code <= -99 or gap > spread))
        if count > 1 and spread > 0 and far and not np.isclose(kept, code, 1e-7).any():
            spelt = number_label(np.float32(code) if abs(code) > 1e10 or code % 1 else code)
            detail = (
                f"{count:,} rows of {title(name, name)} are {spelt}, far from its other values "
                f"({found.low:g} to {found.high:g}). If that means missing, list it in na_values. "
                "If it is a value, list it in not_missing."
            )
            raise InputError("ambiguous_format", detail, "na_values")
