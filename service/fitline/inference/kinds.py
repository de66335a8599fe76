"""The kinds of covariance, a file each. The first that suits the options is used."""

from fitline.inference import covariance, heteroskedastic
from fitline.inference.covariance import CovarianceKind
from fitline.schemas.options import Options

CHOICES = [heteroskedastic, covariance]


def choose(options: Options) -> CovarianceKind:
    return next(filter(None, (each.offer(options) for each in CHOICES)))
