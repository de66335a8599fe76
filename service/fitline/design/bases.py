"""Smooth functions of one number, each of which makes several columns."""

from collections.abc import Sequence

import numpy as np

from fitline.core.compiled import Floats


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


def fourier(cycles: Floats, count: int) -> list[Floats]:
    """A sine and a cosine at each of the first harmonics."""
    angles = [2 * np.pi * (harmonic * cycles % 1) for harmonic in range(1, count + 1)]
    return [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
