"""The median of each series of a stack, by Hoare's quickselect."""

import numpy as np

from fitline.core.compiled import Floats, Integers, inner, kernel


def medians(values: Floats, offsets: Integers) -> Floats:
    """`values` is reordered, and must hold no NaN."""
    if len(offsets) == 2 and len(values) > 1000:  # NumPy's selection uses SIMD
        middle = len(values) // 2
        values.partition(middle)
        below = values[middle] if len(values) % 2 else values[:middle].max()
        return np.array([below / 2 + values[middle] / 2])
    out = np.zeros(len(offsets) - 1)
    _medians(values, offsets, out)
    return out


@inner
def _select(values: Floats, rank: int) -> None:
    """Put the value of this rank in its place, with no larger one before it."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high


@kernel
def _medians(values: Floats, offsets: Integers, out: Floats) -> None:
    for s in range(len(out)):
        own = values[offsets[s] : offsets[s + 1]]
        middle = len(own) // 2
        _select(own, middle)
        below = own[middle] if len(own) % 2 else own[0]
        for i in range(middle):
            below = max(below, own[i])
        out[s] = below / 2 + own[middle] / 2
