"""What each kind of picture shows, as plain arrays."""

from typing import NamedTuple

import numpy as np

from fitline import work
from fitline.core.compiled import Floats
from fitline.core.prediction import predict
from fitline.core.rows import Rows
from fitline.data.table import Column, Table, one_series
from fitline.errors import DivergedError
from fitline.fitting import models, predicting, residuals
from fitline.fitting.answering import answers
from fitline.fitting.problem import Problem, prepare, stacked
from fitline.fitting.solving import solve
from fitline.fitting.uncertainty import judge
from fitline.schemas.answers import Fit, Prediction
from fitline.schemas.options import Options

GRID = 200
LONGEST_PATH = 300_000


class Cloud(NamedTuple):
    """The rows, against the one feature or, where there are several, against the fitted values."""

    x: np.ndarray
    y: Floats
    x_name: str | None
    y_name: str


def has_one_axis(problem: Problem) -> bool:
    features = problem.design.features
    return len(features) == 1 and features[0].kind != "category"


def cloud(problem: Problem, fit: Fit) -> Cloud:
    work.current.get().keep(80 * int(problem.summary.rows[0]))
    assert problem.source.first.y is not None
    y_name = problem.source.first.y.name
    y = problem.source.reduce(lambda table: table.y.values, stacked).astype(float)  # type: ignore[union-attr]
    if has_one_axis(problem):
        x = problem.source.reduce(lambda table: table.features[0].values, stacked)
        return Cloud(x, y, problem.design.features[0].name, y_name)
    _, predictor = models.unpack(models.load(fit))
    predictor = predictor._replace(
        directions=predictor.directions[:, :0], scales=predictor.scales[:, :0], unknowns={}
    )

    def fitted(_: Table, rows: Rows) -> Floats:
        return predict(predictor, rows.without_y()).values

    return Cloud(problem.reduce(fitted, stacked), y, None, y_name)


def curve(fit: Fit, x: np.ndarray) -> tuple[np.ndarray, Prediction]:
    """The fitted curve over the range of x."""
    assert fit.model is not None
    if x.dtype.kind == "M":
        first, last = np.array([x.min(), x.max()], "M8[us]").astype(np.int64)
        grid = np.linspace(first, last, GRID).astype("M8[us]")
    else:
        grid = np.linspace(float(x.min()), float(x.max()), GRID)
    return grid, predicting.from_model(
        fit.model, Table([Column("x", "x", grid)], None, None, one_series(GRID)), None
    )


class Bowl(NamedTuple):
    """A line's loss, which is a quadratic in its intercept and slope."""

    mean: float
    variance: float
    intercept: float
    slope: float
    options: Options

    def above_least_squares(self, intercept: Floats, slope: Floats) -> Floats:
        tilt = slope - self.slope
        lift = intercept - self.intercept + tilt * self.mean
        penalty = self.options.l1 * np.abs(slope) + self.options.l2 * slope**2 / 2
        return (lift**2 + tilt**2 * self.variance) / 2 + penalty


class Descent(NamedTuple):
    losses: Floats
    verdict: str
    diverged: bool
    path: Floats | None  # intercept and slope, for a line
    bowl: Bowl | None


def descent(problem: Problem, options: Options) -> Descent:
    is_line = (
        len(problem.design.names) == 1
        and options.fit_intercept
        and options.method == "gradient_descent"
    )
    traced = is_line and options.max_iterations <= LONGEST_PATH
    bowl = _bowl(problem, options) if traced else None
    try:
        (fit,) = answers(
            problem, options.model_copy(update={"include": ("path",) * traced}), None, Fit
        )
    except DivergedError as error:
        limit = (
            f": the rate must be below {error.max_learning_rate:.3g}"
            if error.max_learning_rate
            else ""
        )
        return Descent(
            np.array(error.loss_history, float), f"Diverged{limit}", True, error.path, bowl
        )
    path = None
    if fit.path:
        path = np.c_[np.array(fit.path.intercept, float), np.array(fit.path.coefficients, float)]
    verdict = (
        f"{'Converged' if fit.converged else 'Not converged'} after {fit.iterations:,} iterations"
    )
    if options.method != "gradient_descent":
        verdict = f"{options.method} has one loss, its last"
    return Descent(np.array(fit.loss_history, float), verdict, False, path, bowl)


def _bowl(problem: Problem, options: Options) -> Bowl:
    system = problem.system.at(0)
    offset, square = system.gram[1, :2].real / system.gram[0, 0].real
    mean, spread = np.ldexp(
        [system.distance[1].real + offset, np.sqrt(abs(square - offset**2))], system.exponent[1]
    )
    return Bowl(mean, spread**2, *problem.estimates.table[0, :, 0], options)  # type: ignore[call-arg]


def checks(problem: Problem, options: Options) -> residuals.Details:
    classical = options.model_copy(update={"covariance": "classical"})
    solved = solve(problem, classical)
    try:
        return residuals.details(problem, solved, judge(problem, solved, classical).inferred[0])
    except residuals.NeedsExtended:
        return checks(prepare(problem.source, options, extended=True), options)
