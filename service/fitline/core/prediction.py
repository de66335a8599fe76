"""Fitted values and their standard errors at new rows, from the centred form of a model."""

import math
from typing import NamedTuple

import numpy as np

from fitline import parallel
from fitline.core.compiled import Floats, Integers, kernel
from fitline.core.dd import Wide
from fitline.core.projection import piece_size, project
from fitline.core.rows import Rows
from fitline.core.summary import is_small

ROUGH = 1e6  # below this doubt, the low parts of the directions change no digit that counts


class Predictor(NamedTuple):
    """For each series of a stack."""

    power: Integers
    centre: Floats
    exponent: Integers
    solution: Wide
    directions: Wide  # a fitted value's standard error is the length of scales · (directions · z)
    scales: Floats
    noise: Floats  # the standard deviation of a row of weight 1, in the user's units, or NaN
    freedom: Floats  # 0 where the fit has no inference
    unknowns: dict[int, Wide]  # for collinear series: see `collinear.estimability_checks`


@kernel
def classical_directions(
    residuals: Wide, squares: Wide, doubt: Floats, sigma: Floats
) -> tuple[Wide, Floats]:
    """A predictor's directions and scales, from a factored stack."""
    series, width = squares.shape
    directions, scales = (
        np.zeros((series, width - 1, width), np.complex128),
        np.zeros((series, width - 1)),
    )
    for s in range(series):
        for j in range(width - 1):
            if squares[s, j].real > 0:
                scales[s, j] = sigma[s] / math.sqrt(squares[s, j].real)
                for k in range(j + 1):
                    directions[s, j, k] = (
                        residuals[s, j, k] if doubt[s] > ROUGH else residuals[s, j, k].real
                    )
    return directions, scales


class Predicted(NamedTuple):
    values: Floats
    errors: Floats
    estimable: np.ndarray


def predict(predictor: Predictor, rows: Rows) -> Predicted:
    # New rows have no y, and read 1 in its place. That 1 adds y's centre back.
    centre, exponent = predictor.centre.copy(), predictor.exponent.copy()
    solution = predictor.solution.copy()
    solution[:, -1] = np.ldexp(centre[:, -1], -exponent[:, -1])
    centre[:, -1] = exponent[:, -1] = 0
    frame, width = (predictor.power, centre, exponent), len(predictor.power)
    plain = predictor.power.max() == 1 and np.abs(exponent).max() < 300
    fast = bool(plain and not is_small(rows.length, width) and not predictor.directions.imag.any())

    def of_piece(piece: Rows) -> Floats:
        series = np.repeat(np.arange(len(centre)), np.diff(piece.offsets))
        (values,), _ = project(piece, *frame, solution[:, None])
        spreads, _ = project(piece, *frame, predictor.directions, fast)
        with np.errstate(all="ignore"):
            spreads *= predictor.scales[series if len(centre) > 1 else [0]].T
            errors = np.sqrt(np.einsum("ij,ij->j", spreads, spreads))
            if not np.isfinite(errors).all():  # the squares overflowed
                errors = np.hypot.reduce(spreads, initial=0)
            return np.ldexp([values, errors], predictor.exponent[series, -1].astype(np.int32))

    pieces = rows.pieces(piece_size(width)) if len(centre) == 1 and rows.length else [rows]
    values, errors = np.concatenate(parallel.spread(of_piece, pieces), axis=1)
    estimable = np.ones(rows.length, bool)
    for s, checks in predictor.unknowns.items():
        matrix = np.vstack([checks, np.eye(width)])[None]
        for piece in rows._replace(offsets=rows.offsets[s : s + 2]).pieces(piece_size(width)):
            sizes = np.abs(project(piece, frame[0], centre[s, None], exponent[s, None], matrix)[0])
            allowed = 100 * sizes[len(checks) :].sum(axis=0)
            estimable[slice(*piece.offsets)] = (sizes[: len(checks)] <= allowed).all(axis=0)
    return Predicted(values, errors, estimable)
