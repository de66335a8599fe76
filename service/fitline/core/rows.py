"""Rows as the kernels see them, read in place from the caller's arrays.

A row is z = [1, term 1, ..., term p, y]. Each term is a column, or a category's indicator, that
is centred, scaled by a power of two and raised to a power: ((x - centre) / 2^exponent)^power.
"""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from fitline.core import dd
from fitline.core.compiled import Floats, Integers, inner
from fitline.core.lanes import WIDTH

BLOCK = 256  # rows worked on at a time: 20 terms of them stay in the first-level cache
ABSENT, FLOAT64, FLOAT32, INT64, INDICATOR = range(5)
_KINDS = {np.dtype(np.float64): FLOAT64, np.dtype(np.float32): FLOAT32, np.dtype(np.int64): INT64}
_NOWHERE: tuple[int, ...] = (0, 0, ABSENT, -1)


class Term(NamedTuple):
    column: int
    power: int = 1
    level: int = -1  # an indicator's category code


class Rows(NamedTuple):
    """A stack of series laid end to end. A single fit is a stack of one."""

    places: Integers  # per entry of z: address, stride, kind, level; the weights take the 1's place
    offsets: Integers  # where each series starts, and where the last one ends
    arrays: list[Any]  # keeps the addresses alive

    @property
    def length(self) -> int:
        return self.offsets.item(-1) - self.offsets.item(0)

    def weighted(self, weights: Floats) -> "Rows":
        places, arrays = self.places.copy(), list(self.arrays)
        places[:1] = _places(weights, self.offsets.item(-1), arrays)
        return Rows(places, self.offsets, arrays)

    def pieces(self, size: int) -> list["Rows"]:
        """Cut a single series into runs of at most `size` rows."""
        first, last = self.offsets.tolist()
        return [
            Rows(self.places, np.array([start, min(start + size, last)]), self.arrays)
            for start in range(first, last, size)
        ]


def _address(values: NDArray[Any]) -> int:
    try:  # four times as quick, but only for a plain array that can be written to
        return ctypes.addressof(ctypes.c_char.from_buffer(values))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return values.ctypes.data


def _places(values: NDArray[Any], length: int, arrays: list[Any]) -> list[tuple[int, ...]]:
    """Where a column lies in memory, or each row of a matrix of columns."""
    if values.shape[-1] < length:
        raise IndexError("a column is shorter than its offsets")
    kind = _KINDS.get(values.dtype)
    if kind is None or not values.flags.aligned:
        values, kind = values.astype(np.float64), FLOAT64
    arrays.append(values)
    address, strides = _address(values), values.strides
    step = strides[-1] // values.itemsize
    if len(strides) == 1:
        return [(address, step, kind, -1)]
    return [(address + k * strides[0], step, kind, -1) for k in range(len(values))]


def rows_of(
    columns: Sequence[NDArray[Any]] | NDArray[Any],
    terms: Sequence[Term],
    y: NDArray[Any] | None,
    weights: NDArray[Any] | None,
    offsets: Integers,
) -> Rows:
    arrays: list[Any] = []
    length = offsets.item(-1)
    if isinstance(columns, np.ndarray):
        found = _places(columns, length, arrays)
    else:
        found = [_places(column, length, arrays)[0] for column in columns]
    places = [_NOWHERE] if weights is None else _places(weights, length, arrays)
    for column, _, level in terms:
        places.append(found[column] if level < 0 else (*found[column][:2], INDICATOR, level))
    places += [_NOWHERE] if y is None else _places(y, length, arrays)
    return Rows(np.array(places), offsets, arrays)


@intrinsic
def _pointer(_: Any, address: Any, item: Any) -> Any:
    kind = types.CPointer(item.instance_type)
    return kind(address, item), lambda c, b, _, args: b.inttoptr(args[0], c.get_value_type(kind))


@inner
def _copy(source: Any, stride: int, start: int, out: Floats) -> None:
    if stride == 1:  # spelled out so that it vectorises
        for i in range(len(out)):
            out[i] = source[start + i]
    else:
        for i in range(len(out)):
            out[i] = source[(start + i) * stride]


@inner
def gather(place: Integers, start: int, step: int, out: Floats) -> None:
    """Fill `out` with every `step`th value of one column, from row `start`·`step`."""
    address, stride, kind, level = place[0], place[1] * step, place[2], place[3]
    if kind == FLOAT64:
        _copy(_pointer(address, np.float64), stride, start, out)
    elif kind == FLOAT32:
        _copy(_pointer(address, np.float32), stride, start, out)
    elif kind == ABSENT:
        for i in range(len(out)):
            out[i] = 1.0
    else:
        _copy(_pointer(address, np.int64), stride, start, out)
    if kind == INDICATOR:
        for i in range(len(out)):
            out[i] = 1.0 if out[i] == level else 0.0


@inner
def padded(count: int) -> int:
    return (count + WIDTH - 1) // WIDTH * WIDTH


@inner
def fill_extended(
    places: Integers,
    power: Integers,
    centre: Floats,
    exponent: Integers,
    start: int,
    count: int,
    high: Floats,
    low: Floats,
) -> None:
    """Write a block of z in double-double, a term per matrix row, with zeros up to a full lane."""
    for i in range(count):
        high[0, i], low[0, i] = 1.0, 0.0
    for j in range(1, len(places)):
        if power[j] == 1:
            gather(places[j], start, 1, high[j, :count])
            scale = math.ldexp(1.0, -exponent[j])
            middle = centre[j] * scale
            for i in range(count):
                high[j, i], low[j, i] = dd.two_sum(high[j, i] * scale, -middle)
        else:
            base = j - power[j] + 1
            for i in range(count):
                below = complex(high[j - 1, i], low[j - 1, i])
                value = dd.mul(below, complex(high[base, i], low[base, i]))
                high[j, i], low[j, i] = value.real, value.imag
    for j in range(len(places)):
        for i in range(count, padded(count)):
            high[j, i], low[j, i] = 0.0, 0.0


@inner
def fill_fast(
    places: Integers, centre: Floats, start: int, count: int, weighted: bool, out: Floats
) -> None:
    """Write a block of unscaled z in float64, times √weight if `weighted`. Powers are all 1."""
    if weighted:
        gather(places[0], start, 1, out[0, :count])
    for i in range(count):
        out[0, i] = math.sqrt(out[0, i]) if weighted else 1.0
    for j in range(1, len(places)):
        gather(places[j], start, 1, out[j, :count])
        middle = centre[j]
        for i in range(count):
            out[j, i] = (out[j, i] - middle) * out[0, i]
    for j in range(len(places)):
        for i in range(count, padded(count)):
            out[j, i] = 0.0


@register_jitable
def blocks(count: int, width: int) -> Floats:
    """Scratch for `count` blocks of `width` terms, aligned to cache lines."""
    # The extra line per term keeps neighbouring terms out of each other's cache sets.
    size = count * width * (BLOCK + 8)
    memory = np.empty(size + 8)
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + size].reshape((count, width, BLOCK + 8))
