"""The other ways to get a regression. Each returns the coefficients."""

import importlib.util
import warnings

import numpy as np
from polars_ds.linear_models import LR
from sklearn.linear_model import LinearRegression

warnings.simplefilter("ignore")


def scikit_learn(x, y, weights=None):
    return LinearRegression().fit(x, y, weights).coef_


def one_dal(x, y):
    from sklearnex.linear_model import LinearRegression

    return LinearRegression().fit(x, y).coef_


def polars_ds(x, y):
    return LR(has_bias=True).fit(x, y.reshape(-1, 1)).coeffs()


def fastest(x, y):
    """The specialists, on whatever layout they ask for."""
    peers = {"polars-ds": lambda: polars_ds(np.asarray(x, float), y)}
    if importlib.util.find_spec("sklearnex"):
        peers["oneDAL"] = lambda: one_dal(x, y)
    return peers
