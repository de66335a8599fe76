"""Predictions and their intervals."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fitline import work
from fitline.core import prediction
from fitline.core.compiled import Integers
from fitline.core.inference import critical_t
from fitline.data import arguments, screening
from fitline.data.design import Design
from fitline.data.formats import Rules
from fitline.data.table import Table
from fitline.errors import InputError
from fitline.fitting import models
from fitline.fitting.figures import listed
from fitline.schemas.answers import Interval, Notice, Prediction
from fitline.schemas.model import Model
from fitline.schemas.options import Intervals, Notation
from fitline.schemas.parsing import parse, take

FIELDS = ("model", "x", "confidence", "weights")
WEIGHTS_NEEDED = Notice(
    "weights_needed",
    "The fit was weighted, so a new row's spread depends on its weight. Send the new rows' weights "
    "to get a prediction interval.",
)


def predict(model: Any, x: Any, **options: Any) -> Prediction:
    """Predict at the rows `x` from a fit, its `model`, or the path of a saved one.

    The options are `confidence`, `weights` and those that say how text is written.
    """
    given = Path(model) if isinstance(model, str) else model
    return predict_request({"model": given, "x": x, **options})


def predict_request(request: Mapping[str, Any]) -> Prediction:
    fields = {
        "x" if name == "X" else name: value for name, value in request.items() if value is not None
    }
    given, x, weights = (fields.pop(name, None) for name in ("model", "x", "weights"))
    confidence = take(Intervals, fields).confidence
    notation, model = parse(Notation, fields, FIELDS), models.load(given)
    table = arguments.new_table(
        x, weights, model.features, rules_of(model, notation), ("x", "weights")
    )
    return from_model(model, table, confidence)


def rules_of(model: Model, notation: Notation) -> Rules:
    rules = Rules.of(notation)
    return rules._replace(
        na_values=rules.na_values + model.na_values,
        not_missing=rules.not_missing + model.not_missing,
    )


def from_model(model: Model, table: Table, confidence: float | None) -> Prediction:
    design, predictor = models.unpack(model)
    spread = model.uncertainty
    level = confidence or (spread.confidence if spread else 0.95)
    weighted = bool(spread and spread.weighted)
    return predictions(design, design.origins, predictor, table, level, weighted)[0]


@np.errstate(all="ignore")
def predictions(
    design: Design,
    origins: Integers,
    predictor: prediction.Predictor,
    table: Table,
    confidence: float,
    weighted: bool,
) -> list[Prediction]:
    """One answer per series of the stack."""
    work.current.get().expect(table.length * (200 + 4 * len(design.power) ** 2), 300 * table.length)
    screening.require_complete(table)
    values, errors, estimable = prediction.predict(predictor, design.rows(table, origins))
    if not np.isfinite(values).all():
        row, field = table.row(int(np.isfinite(values).argmin())), table.features[0].field
        detail = (
            f"The prediction for row {row} is beyond float64. Predict nearer to the fitted rows."
        )
        raise InputError("invalid_value", detail, field, row)

    lengths = np.diff(table.offsets)
    critical = np.repeat(
        [critical_t(each, confidence) for each in predictor.freedom.tolist()], lengths
    )
    noise = np.repeat(predictor.noise, lengths)
    noise /= np.sqrt(table.weights.values.astype(float)) if table.weights else 1
    widths = np.where(estimable, critical, np.nan) * [errors, np.hypot(errors, noise)]
    lower, upper = listed(values - widths), listed(values + widths)

    answers, centres, all_estimable = [], values.tolist(), estimable.all()
    kinds = zip(predictor.freedom.tolist(), np.isfinite(predictor.noise).tolist(), strict=True)
    for (start, stop), (freedom, has_noise) in zip(
        pairwise(table.offsets.tolist()), kinds, strict=True
    ):
        answer = Prediction(centres[start:stop], None, None, [])
        if freedom > 0:
            answer.confidence_interval = Interval(lower[0][start:stop], upper[0][start:stop])
            if has_noise and weighted and table.weights is None:
                answer.warnings.append(WEIGHTS_NEEDED)
            elif has_noise:
                answer.prediction_interval = Interval(lower[1][start:stop], upper[1][start:stop])
        if not (all_estimable or estimable[start:stop].all()):
            answer.warnings.append(
                _not_estimable(table.first_row + np.flatnonzero(~estimable[start:stop]))
            )
        answers.append(answer)
    return answers


def _not_estimable(rows: np.ndarray) -> Notice:
    shown = ", ".join(map(str, rows[:10].tolist())) + (
        f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    )
    return Notice(
        "not_estimable",
        f"The fitted columns were collinear, and new row(s) {shown} broke their pattern. "
        "The data cannot determine a prediction there: the one given is arbitrary.",
    )
