"""What each kind of picture shows, as plain arrays read from a fit."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.core.compiled import Floats, Integers
from fitline.data.dataset import joined
from fitline.data.table import Column, Table, one_series
from fitline.design.coding import shown
from fitline.design.inputs import Inputs
from fitline.design.terms import level_codes
from fitline.errors import DivergedError, InputError
from fitline.estimators.descent import loss_surface
from fitline.estimators.regression import Regression
from fitline.execution import work
from fitline.language.arithmetic import undoing
from fitline.results.fitted import Fitted
from fitline.results.predicting import Forecaster, each_once
from fitline.schemas.answers import Fit, Prediction
from fitline.schemas.model import Feature
from fitline.schemas.options import Options

GRID = 200
MOST_CURVES = 10  # as many as there are colours to tell apart
MOST_PANELS = 12
MOST_LEVELS = 20  # in a panel


class Curve(NamedTuple):
    """The fit along one feature, with any others held still."""

    name: str
    x: np.ndarray  # for a category, its levels
    prediction: Prediction | None  # None where the formula has no value
    level: str = ""


class Cloud(NamedTuple):
    """The rows, against the one number or, where there are several, against the fitted values."""

    x: np.ndarray
    y: Floats
    y_name: str
    curves: list[Curve]  # one, or one for each level of a category
    codes: Integers | None = None  # each row's curve


class Effects(NamedTuple):
    curves: list[Curve]
    y_name: str
    held: list[str]  # each feature's typical value
    features: int


def _values(forecaster: Forecaster, k: int, feature: Feature, table: Table) -> np.ndarray:
    """A feature's numbers or times, or its places among the model's levels."""
    inputs, by_name = Inputs(table, "day"), forecaster.design.terms.formula
    column = inputs.columns[feature.name] if by_name else table.features[k]
    if feature.kind != "category":
        return column.values
    return level_codes(table, inputs.categories(column.name) if by_name else column, feature.levels)


def _span(forecaster: Forecaster, feature: Feature, x: np.ndarray) -> np.ndarray:
    """Even steps over a number's range, unless the model knows only the values that it saw."""
    terms = forecaster.design.terms
    if feature.name in terms.absorbed or (
        terms.formula
        and any(
            factor.kind == "call" and feature.name in factor.names() and known.levels
            for factor in terms.formula.factors
            if (known := terms.learned.get(str(factor)))
        )
    ):
        seen = np.unique(x)
        return seen[:: len(seen) // 2000 + 1]
    if x.dtype.kind == "M":
        start, stop = np.array([x.min(), x.max()], "M8[us]").astype(np.int64)
        return np.linspace(start, stop, GRID).astype("M8[us]")
    return np.linspace(float(x.min()), float(x.max()), GRID)


def _predict(forecaster: Forecaster, values: list[np.ndarray]) -> Prediction | None:
    """`values` has an array for each feature. One of length 1 is held still."""
    pairs = zip(each_once(forecaster.features()), np.broadcast_arrays(*values), strict=True)
    columns = [Column(f.name, "x", each.copy(), f.levels or None) for f, each in pairs]
    try:
        return forecaster.predict(Table(columns, None, None, one_series(len(columns[0].values))))[0]
    except InputError as error:
        if error.code != "invalid_value":
            raise
        return None


def _target(fitted: Fitted) -> tuple[str, Callable[[Floats], Floats]]:
    """What predictions are of, and what turns the fitted scale into theirs."""
    found = fitted.solution.regression
    formula = found.design.terms.formula
    if formula and (undone := undoing(formula.target)):
        return shown(undone[0]), undone[1]
    return found.dataset.first.y.name, np.asarray  # type: ignore[union-attr]


def cloud(fitted: Fitted) -> Cloud:
    found, forecaster = fitted.solution.regression, fitted.forecaster()
    dataset, features, (name, inverse) = (
        found.dataset,
        each_once(forecaster.features()),
        _target(fitted),
    )
    work.keep(80 * int(found.summary.rows[0]))
    y = inverse(dataset.run(lambda table: table.y.values, joined).astype(float))  # type: ignore[union-attr]
    numbers = [k for k, each in enumerate(features) if each.kind != "category"]
    sizes = [len(each.levels) for each in features]
    if len(numbers) != 1 or len(features) > 2 or max(sizes) > MOST_CURVES:
        values = dataset.run(forecaster.fitted_values, joined, len(found.system.power))
        return Cloud(inverse(values), y, name, [])
    (k,) = numbers
    columns = [dataset.run(partial(_values, forecaster, *f), joined) for f in enumerate(features)]
    x, number = columns[k], features[k]
    if len(features) == 1:
        span = _span(forecaster, number, x)
        return Cloud(x, y, name, [Curve(number.name, span, _predict(forecaster, [span]))])
    category, codes, curves = features[1 - k], columns[1 - k], []
    for code in np.unique(codes):
        span = _span(forecaster, number, x[codes == code])
        prediction = _predict(forecaster, [span, np.array([code])][:: 1 - 2 * k])
        level = f"{category.name}={category.levels[code]}"
        curves.append(Curve(number.name, span, prediction, level))
    return Cloud(x, y, name, curves, np.unique(codes, return_inverse=True)[1])


def effects(fitted: Fitted) -> Effects:
    """Predictions along each feature, with the others at their median or commonest level."""
    found, forecaster = fitted.solution.regression, fitted.forecaster()
    features, typical, spans = each_once(forecaster.features()), [], []
    work.keep(40 * int(found.summary.rows[0]))
    for k, feature in enumerate(features):
        x = found.dataset.run(partial(_values, forecaster, k, feature), joined)
        if feature.kind == "category":
            commonest = np.argsort(-np.bincount(x), kind="stable")
            typical.append(commonest[:1])
            spans.append(np.sort(commonest[:MOST_LEVELS]))
        else:
            typical.append(np.partition(x, middle := len(x) // 2)[[middle]])
            spans.append(_span(forecaster, feature, x))
    curves, held = [], []
    for k, feature in enumerate(features[:MOST_PANELS]):
        prediction = _predict(forecaster, [*typical[:k], spans[k], *typical[k + 1 :]])
        levels, name, value = np.array(feature.levels), feature.name, typical[k][0]
        if len(levels) > MOST_LEVELS:
            name = f"{name} (the {MOST_LEVELS} commonest levels)"
        curves.append(Curve(name, levels[spans[k]] if len(levels) else spans[k], prediction))
        if feature.kind == "time":
            held.append(np.datetime_as_string(value, "auto"))
        else:
            held.append(levels[value] if len(levels) else f"{value:.6g}")
    return Effects(curves, _target(fitted)[0], held, len(features))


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
