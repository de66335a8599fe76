"""Smooth functions of one number, each of which makes several columns."""

from collections.abc import Sequence

import numpy as np

from fitline.core.compiled import Floats

MOST_POINTS = 2_000_000  # that the quantiles of a spline's knots are taken from
Points = tuple[Floats, Floats]  # values, and how many rows each stands for


def natural_spline(x: Floats, knots: Sequence[float]) -> list[Floats]:
    """The truncated power basis of the cubic splines that are straight beyond the outer knots.

    See The Elements of Statistical Learning, equations 5.4 and 5.5. Each column is 0 at the first
    knot, as R's are.
    """
    span = knots[-1] - knots[0]
    u, places = (x - knots[0]) / span, [(knot - knots[0]) / span for knot in knots]

    def cubed(place: float) -> Floats:
        beyond = np.maximum(u - place, 0)
        return beyond * beyond * beyond

    last = cubed(1.0)
    *others, closing = ((cubed(place) - last) / (1 - place) for place in places[:-1])
    return [u, *(each - closing for each in others)]


def merge_points(parts: list[Points]) -> Points:
    """Past MOST_POINTS, every second value stands for its neighbour too. The ends always stay."""
    values, counts = (np.concatenate(each) for each in zip(*parts, strict=True))
    if len(values) > MOST_POINTS:
        order = np.argsort(values, kind="stable")
        starts = np.r_[0, 1 : len(values) - 1 : 2, len(values) - 1]
        values, counts = values[order][starts], np.add.reduceat(counts[order], starts)
    return values, counts


def knots_of(points: Points, freedom: int) -> tuple[float, ...]:
    """The least and greatest values, and evenly spaced quantiles between."""
    values, counts = points
    order = np.argsort(values, kind="stable") if counts.max() > 1 else None
    ranks = np.arange(len(values)) if order is None else counts[order].cumsum() - counts[order]
    rising = np.sort(values) if order is None else values[order]
    return tuple(np.interp(np.linspace(0, ranks[-1], freedom + 1), ranks, rising).tolist())


def fourier(cycles: Floats, count: int) -> list[Floats]:
    """A sine and a cosine at each of the first harmonics."""
    angles = [2 * np.pi * (harmonic * cycles % 1) for harmonic in range(1, count + 1)]
    return [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
