"""Fitline: accurate, fast linear regression, in process or over HTTP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import (
    DivergedError,
    FitlineError,
    InputError,
    UnauthorizedError,
    UnavailableError,
)

if TYPE_CHECKING:
    from fitline.client import AsyncClient, Client
    from fitline.library import compare, fit, fit_batch, fit_table, plot, predict
    from fitline.schemas.answers import Fit, Prediction

__version__ = "1.0.0"
__all__ = [
    "AsyncClient",
    "Client",
    "DivergedError",
    "Fit",
    "FitlineError",
    "InputError",
    "Prediction",
    "UnauthorizedError",
    "UnavailableError",
    "compare",
    "fit",
    "fit_batch",
    "fit_table",
    "plot",
    "predict",
]

# Loaded on first use, so that a client never imports numba and `--help` imports next to nothing.
_HOMES = {
    "AsyncClient": "client",
    "Client": "client",
    "Fit": "schemas.answers",
    "Prediction": "schemas.answers",
} | dict.fromkeys(["compare", "fit", "fit_batch", "fit_table", "plot", "predict"], "library")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitline' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fitline.{_HOMES[name]}"), name)
    return globals()[name]
