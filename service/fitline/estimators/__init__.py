"""Ways to fit a design to a dataset, a file each. The first that suits the options is used."""

from fitline.estimators import (
    cross_validated,
    curve_fit,
    descent,
    fitted_weights,
    least_squares,
    penalised,
    reweighted,
)
from fitline.estimators.estimator import Estimator
from fitline.schemas.options import Options

CHOICES = [
    fitted_weights,
    reweighted,
    cross_validated,
    descent,
    curve_fit,
    penalised,
    least_squares,
]


def choose(options: Options) -> Estimator:
    return next(filter(None, (each.offer(options) for each in CHOICES)))
