"""The kinds of covariance, a file each. The first that suits the options is used."""

from fitline.inference import autocorrelated, clustered, covariance, heteroskedastic, known_sigma
from fitline.inference.covariance import CovarianceKind
from fitline.schemas.options import Options

CHOICES = [clustered, autocorrelated, heteroskedastic, known_sigma, covariance]


def choose(options: Options) -> CovarianceKind:
    return next(filter(None, (each.offer(options) for each in CHOICES)))
