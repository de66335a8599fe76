"""Fitted values and their standard errors at new rows, from the centred form of a model."""

import math
from typing import NamedTuple

import numpy as np

from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.projection import combine_extended, combine_fast, piece_size, project
from fitline.core.rows import BLOCK, Rows, blocks, fill_extended, gather
from fitline.core.summary import is_small
from fitline.execution import parallel

TINY = 2.0**-600  # scales a value whose square would overflow


class Predictor(NamedTuple):
    """For each series of a stack."""

    power: Integers
    centre: Floats
    exponent: Integers
    solution: DoubleDouble
    directions: DoubleDouble  # a fitted value's error is the length of scales · (directions · z)
    scales: Floats
    unknowns: dict[int, DoubleDouble]  # for collinear series: see `collinear.estimability_checks`

    def without_errors(self) -> "Predictor":
        directions = np.ascontiguousarray(self.directions[:, :0])
        return self._replace(directions=directions, scales=self.scales[:, :0].copy(), unknowns={})


def bands(predictor: Predictor, rows: Rows, references: Floats) -> Floats:
    """Six rows: fitted values, the ends of their confidence and prediction intervals, and errors.

    `references` has for each series the critical t, and the spread of a new row of weight 1.
    """
    length, width = rows.length, len(predictor.power)
    out, model = np.empty((6, length)), (*predictor[:-1], references)
    if len(rows.offsets) > 2 or is_small(length, width):
        _predict(rows.places, rows.offsets, *model, False, out)
        return out
    # The errors need no more than float64, unless the directions themselves do.
    fast = not predictor.directions.imag.any()
    pieces = rows.pieces(piece_size(width))
    parallel.spread(lambda piece: _predict(piece.places, piece.offsets, *model, fast, out), pieces)
    return out


@kernel
def _predict(
    places: Integers,
    offsets: Integers,
    power: Integers,
    centre: Floats,
    exponent: Integers,
    solution: DoubleDouble,
    directions: DoubleDouble,
    scales: Floats,
    references: Floats,
    fast: bool,
    out: Floats,
) -> None:
    width = len(power)
    scratch, lines, ones = blocks(2, width), np.empty((4, BLOCK)), np.ones(width)
    z, z_low, vector = scratch[0], scratch[1], np.zeros(width, np.complex128)
    for s in range(len(offsets) - 1):
        # New rows have no y. Its entry is set to 1 here, and adds y's centre back.
        for j in range(width):
            vector[j] = solution[s, j]
        vector[-1] = math.ldexp(centre[s, -1], -exponent[s, -1])
        for at in range(offsets[s], offsets[s + 1], BLOCK):
            count = min(BLOCK, offsets[s + 1] - at)
            high, low = lines[0, :count], lines[1, :count]
            squares, tiny_squares = lines[2, :count], lines[3, :count]
            fill_extended(places, power, centre[s], exponent[s], at, count, z, z_low)
            for i in range(count):
                z[-1, i], z_low[-1, i], squares[i], tiny_squares[i] = 1.0, 0.0, 0.0, 0.0
            for k in range(directions.shape[1]):
                if fast:
                    combine_fast(directions[s, k], ones, z, high)
                else:
                    combine_extended(directions[s, k], z, z_low, high, low)
                for i in range(count):
                    spread = high[i] * scales[s, k]
                    squares[i] += spread * spread
                    tiny_squares[i] += (spread * TINY) ** 2
            combine_extended(vector, z, z_low, high, low)
            weights, (critical, deviation) = low, references[s]
            gather(places[0], at, 1, weights)
            for i in range(count):
                error = math.sqrt(squares[i])
                error = error if error < math.inf else math.sqrt(tiny_squares[i]) / TINY
                value, error = (
                    math.ldexp(high[i], exponent[s, -1]),
                    math.ldexp(error, exponent[s, -1]),
                )
                near, far = (
                    critical * error,
                    critical * math.hypot(error, deviation / math.sqrt(weights[i])),
                )
                out[0, at + i], out[1, at + i], out[2, at + i] = value, value - near, value + near
                out[3, at + i], out[4, at + i], out[5, at + i] = value - far, value + far, error


def estimable(predictor: Predictor, rows: Rows) -> np.ndarray:
    """Whether each new row keeps to the dependencies that the fitted rows had."""
    found, width = np.ones(rows.length, bool), len(predictor.power)
    for s, checks in predictor.unknowns.items():
        centre, exponent = predictor.centre[s, None].copy(), predictor.exponent[s, None].copy()
        centre[:, -1] = exponent[:, -1] = 0
        matrix = np.vstack([checks, np.eye(width)])[None]
        for piece in rows._replace(offsets=rows.offsets[s : s + 2]).pieces(piece_size(width)):
            sizes = np.abs(project(piece, predictor.power, centre, exponent, matrix)[0])
            allowed = 100 * sizes[len(checks) :].sum(axis=0)  # a far row has more rounding
            found[slice(*piece.offsets)] = (sizes[: len(checks)] <= allowed).all(axis=0)
    return found
