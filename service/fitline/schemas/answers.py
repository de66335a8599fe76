"""What comes back. A null is a figure that is undefined or beyond float64."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

import fitline
from fitline import errors
from fitline.schemas import report
from fitline.schemas.model import Model

_ENCODER = msgspec.json.Encoder()
Figure = float | None
Identifier = str | int | float | bool | None


class Answer(Struct, omit_defaults=True, gc=False):
    def to_json(self) -> bytes:
        return _ENCODER.encode(self)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)


class Notice(Answer):
    code: str
    message: str


class Problem(Answer):
    """An error, as RFC 9457 describes it."""

    status: int
    title: str
    detail: str
    code: str
    field: str | None = None
    row: int | None = None
    loss_history: list[Figure] | None = None
    max_learning_rate: Figure = None

    @classmethod
    def of(cls, error: errors.FitlineError) -> "Problem":
        # Escapes can take 6 bytes a character, and an error stays under 4 kB.
        detail, field = _clip(error.detail, 1500), error.field and _clip(error.field, 100)
        title = error.code.replace("_", " ").capitalize()
        problem = cls(error.status, title, detail, error.code, field, error.row)
        if isinstance(error, errors.DivergedError):
            problem.loss_history = list(error.loss_history)
            problem.max_learning_rate = error.max_learning_rate
        return problem

    def to_error(self) -> errors.FitlineError:
        if self.code == "diverged":
            losses = [loss for loss in self.loss_history or [] if loss is not None]
            return errors.diverged(self.detail, losses, self.max_learning_rate)
        kinds = {
            401: errors.UnauthorizedError,
            500: errors.FitlineError,
            503: errors.UnavailableError,
        }
        return kinds.get(self.status, errors.InputError)(
            self.code, self.detail, self.field, self.row
        )


def _clip(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")


class Statistics(Answer):
    rows: int
    rows_dropped: int
    rank: int
    degrees_of_freedom: int | None
    r_squared: Figure
    r_squared_centered: bool
    adjusted_r_squared: Figure
    rmse: Figure
    residual_std: Figure
    f_statistic: Figure
    f_p_value: Figure
    aic: Figure
    bic: Figure
    condition_number: Figure
    scale: Figure = None
    within_r_squared: Figure = None
    chi_squared: Figure = None
    chi_squared_p_value: Figure = None


class Estimate(Answer):
    term: str
    estimate: Figure
    std_error: Figure
    t: Figure
    p_value: Figure
    lower: Figure
    upper: Figure


class Interval(Answer):
    lower: list[Figure]
    upper: list[Figure]


class Prediction(Answer):
    predictions: list[float]
    confidence_interval: Interval | None
    prediction_interval: Interval | None
    warnings: list[Notice]
    linear_predictions: list[float] | None = None


class Diagnostics(Answer):
    row: list[int]
    fitted: list[Figure]
    residuals: list[Figure]
    leverage: list[Figure]
    studentized_residuals: list[Figure]
    cooks_distance: list[Figure]
    vif: list[Figure]
    mae: Figure
    durbin_watson: Figure
    breusch_pagan_p_value: Figure
    robust_weights: list[Figure] | None = None


class DescentPath(Answer):
    """One entry per entry of loss_history."""

    coefficients: list[list[Figure]]
    intercept: list[Figure]
    error_sum: list[Figure]


class TermTest(Answer):
    term: str
    degrees_of_freedom: int
    f: Figure
    p_value: Figure


class Selection(Answer):
    """Each penalty that was tried, with its mean squared error on held-out rows."""

    candidates: list[float]
    scores: list[float]
    std_errors: list[float]


class ColumnReading(Answer):
    """How a table's column was read."""

    name: str
    type: Literal["number", "duration", "time", "category", "unreadable"]
    role: Literal["target", "feature", "weights", "group", "other"] | None = None
    format: str | None = None


class Settings(Answer):
    """The choices behind a fit, whether the caller made them or they were the defaults."""

    loss: str
    covariance: str
    confidence: float
    l1: float | None = None
    l2: float | None = None
    reference: dict[str, str] | None = None
    encoding: str | None = None
    clusters: int | None = None
    lags: int | None = None


class Fit(Answer):
    method: Literal["least_squares", "gradient_descent", "curve_fit"]
    coefficients: list[Figure]
    intercept: float
    loss_history: list[Figure]
    converged: bool
    iterations: int
    terms: list[str]
    equation: str
    statistics: Statistics
    inference: list[Estimate] | None
    warnings: list[Notice]
    settings: Settings
    model: Model | None = None
    prediction: Prediction | None = None
    diagnostics: Diagnostics | None = None
    path: DescentPath | None = None
    anova: list[TermTest] | None = None
    selection: Selection | None = None
    columns: list[ColumnReading] | None = None

    def predict(self, x: Any, **options: Any) -> Prediction:
        """Predict in this process, wherever the fit ran. The options are those of /predict."""
        return fitline.predict(self, x, **options)

    def save(self, path: str | Path) -> None:
        """Write the model, for `fitline.predict`, `fitline predict` or /predict."""
        if self.model is None:
            raise errors.no_model()
        Path(path).write_bytes(msgspec.json.encode(self.model))

    def __str__(self) -> str:
        return report.summary(self)


class SeriesFit(Fit):
    id: Identifier | msgspec.UnsetType = msgspec.UNSET


class Failure(Answer):
    error: Problem


class SeriesFailure(Failure):
    id: Identifier


class Batch(Answer):
    results: list[SeriesFit | SeriesFailure]
    warnings: list[Notice] | None = None
    columns: list[ColumnReading] | None = None

    def __str__(self) -> str:
        return report.batch_summary(self)


class Compared(Answer):
    results: dict[str, Fit | Failure]
    max_difference: dict[str, Figure]


class Columns(Answer):
    columns: list[ColumnReading]


class Health(Answer):
    status: Literal["ok"]
    version: str
    api_key_required: bool
