"""Huber's loss: squared for small residuals, and absolute for large ones."""

import numpy as np

from fitline.core.compiled import Floats
from fitline.estimators.losses.loss import Loss

K = 1.345  # where the two meet. With normal errors, the fit keeps 95% of least squares' efficiency


def _value(u: Floats) -> Floats:
    inner = np.minimum(u, K)
    return inner * (u - inner / 2)


def _weight(u: Floats) -> Floats:
    return K / np.maximum(u, K)


def _curvature(u: Floats) -> Floats:
    return (u <= K).astype(float)


LOSS = Loss("The Huber loss", _value, _weight, _curvature)
