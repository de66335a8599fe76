"""Sums of rows by key, and rows less an effect by key: for clusters and fixed effects."""

import numpy as np

from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.rows import BLOCK, Rows, gather


def sums(rows: Rows, centre: Floats, factors: Floats, keys: Integers, count: int) -> Floats:
    """A row for each key: Σ factor · (z - centre) over its rows. Powers must all be 1."""
    out = np.zeros((count, len(centre)))
    _sums(
        rows.places,
        centre,
        np.require(factors, float, ["C", "W"]),
        np.require(keys, np.int64, ["C", "W"]),
        out,
    )
    return out


@kernel
def _sums(places: Integers, centre: Floats, factors: Floats, keys: Integers, out: Floats) -> None:
    block = np.empty((len(centre), BLOCK))
    for at in range(0, len(keys), BLOCK):
        count = min(BLOCK, len(keys) - at)
        for j in range(1, len(centre)):
            gather(places[j], at, 1, block[j, :count])
        for i in range(count):
            key, factor = keys[at + i], factors[at + i]
            out[key, 0] += factor
            for j in range(1, len(centre)):
                out[key, j] += factor * (block[j, i] - centre[j])


def less_effects(rows: Rows, centre: Floats, keys: Integers, effects: Floats) -> Floats:
    """A row for each entry of z after the constant: z - centre - Σ effects[key].

    `keys` has a row for each factor, and they number the rows of `effects`.
    """
    out = np.empty((len(centre) - 1, keys.shape[1]))
    _less_effects(rows.places, centre, keys, np.ascontiguousarray(effects), out)
    return out


@kernel
def _less_effects(
    places: Integers, centre: Floats, keys: Integers, effects: Floats, out: Floats
) -> None:
    for at in range(0, out.shape[1], BLOCK):
        count = min(BLOCK, out.shape[1] - at)
        for j in range(len(out)):
            values = out[j, at : at + count]
            gather(places[j + 1], at, 1, values)
            for i in range(count):
                values[i] -= centre[j + 1]
        for factor in range(len(keys)):
            for i in range(at, at + count):
                key = keys[factor, i]
                for j in range(len(out)):
                    out[j, i] -= effects[key, j + 1]
