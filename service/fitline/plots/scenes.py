"""What each kind of picture shows, as plain arrays read from a fit."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.core.compiled import Floats
from fitline.data.dataset import joined
from fitline.data.table import Column, Table, one_series
from fitline.errors import DivergedError
from fitline.estimators.descent import loss_surface
from fitline.estimators.regression import Regression
from fitline.execution import work
from fitline.results.fitted import Fitted
from fitline.schemas.answers import Fit, Prediction
from fitline.schemas.options import Options

GRID = 200


class Curve(NamedTuple):
    """The fit over the range of its one feature."""

    name: str
    x: np.ndarray
    prediction: Prediction


class Cloud(NamedTuple):
    """The rows, against the one feature or, where there are several, against the fitted values."""

    x: np.ndarray
    y: Floats
    y_name: str
    curve: Curve | None


def cloud(fitted: Fitted) -> Cloud:
    found, forecaster = fitted.solution.regression, fitted.forecaster()
    dataset, (first, *others) = found.dataset, found.design.terms.features
    work.keep(80 * int(found.summary.rows[0]))
    assert dataset.first.y is not None
    y = dataset.run(lambda table: table.y.values, joined).astype(float)  # type: ignore[union-attr]
    if others or first.kind == "category":
        values = dataset.run(forecaster.fitted_values, joined, len(found.system.power))
        return Cloud(values, y, dataset.first.y.name, None)
    x = dataset.run(lambda table: table.features[0].values, joined)
    if x.dtype.kind == "M":
        start, stop = np.array([x.min(), x.max()], "M8[us]").astype(np.int64)
        grid = np.linspace(start, stop, GRID).astype("M8[us]")
    else:
        grid = np.linspace(float(x.min()), float(x.max()), GRID)
    (prediction,) = forecaster.predict(
        Table([Column("x", "x", grid)], None, None, one_series(GRID))
    )
    return Cloud(x, y, dataset.first.y.name, Curve(first.name, grid, prediction))


class Bowl(NamedTuple):
    """A line's loss as a function of its intercept and slope, and where least squares is."""

    height: Callable[[Floats, Floats], Floats]
    intercept: float
    slope: float

    @classmethod
    def of(cls, found: Regression, options: Options) -> "Bowl":
        return cls(partial(loss_surface, found, options), *found.estimates.coefficients[0])


class Descent(NamedTuple):
    losses: Floats
    verdict: str
    diverged: bool
    path: Floats | None  # intercept and slope, for a line
    bowl: Bowl | None


def descent(result: Fit | DivergedError, bowl: Bowl | None) -> Descent:
    if isinstance(result, DivergedError):
        rate = result.max_learning_rate
        limit = f": the rate must be below {rate:.3g}" if rate else ""
        return Descent(
            np.array(result.loss_history, float), f"Diverged{limit}", True, result.path, bowl
        )
    path = None
    if result.path:
        path = np.c_[
            np.array(result.path.intercept, float), np.array(result.path.coefficients, float)
        ]
    ending = "Converged" if result.converged else "Not converged"
    verdict = f"{ending} after {result.iterations:,} iterations"
    if result.method != "gradient_descent" and not result.iterations:
        verdict = f"{result.method} has one loss, its last"
    return Descent(np.array(result.loss_history, float), verdict, False, path, bowl)
