"""Predictions and their intervals."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.core import prediction
from fitline.core.compiled import Floats
from fitline.core.prediction import Predictor
from fitline.core.significance import critical_value
from fitline.data import screening
from fitline.data.table import Table
from fitline.design.design import Design
from fitline.errors import InputError
from fitline.execution import work
from fitline.results.lists import listed
from fitline.schemas.answers import Interval, Notice, Prediction

_WEIGHTS_NEEDED = (
    "The fit was weighted, so a new row's spread depends on its weight. Send the new rows' weights "
    "to get a prediction interval."
)


class Forecaster(NamedTuple):
    """All that predicting needs of a fit or a saved model, for each series of a stack."""

    design: Design
    predictor: Predictor
    freedom: list[float]  # 0 where the fit has no inference
    residual_std: list[float]  # of a new row of weight 1, or NaN
    weighted: bool
    confidence: float

    def fitted_values(self, table: Table) -> Floats:
        rows = self.design.rows(table).without_y()
        return prediction.bands(self.predictor.without_errors(), rows, np.zeros((1, 2)))[0]

    def predict(self, table: Table, confidence: float | None = None) -> list[Prediction]:
        """One answer per series."""
        predictor, level, length = self.predictor, confidence or self.confidence, table.length
        work.expect(length * (200 + 4 * len(predictor.power) ** 2), 300 * length)
        if screening.may_be_incomplete(table):
            screening.require_complete(table)
        rows = self.design.rows(table)
        references = [
            (critical_value(freedom, level), spread)
            for freedom, spread in zip(self.freedom, self.residual_std, strict=True)
        ]
        bands = prediction.bands(predictor, rows, np.array(references))
        estimable = prediction.estimable(predictor, rows) if predictor.unknowns else None
        if estimable is not None:
            bands[1:, ~estimable] = np.nan
        values, *edges = listed(bands)
        if None in values:
            raise _not_finite(table, values.index(None))

        answers = []
        spans = pairwise(table.offsets.tolist())
        for (start, stop), freedom, spread in zip(
            spans, self.freedom, self.residual_std, strict=True
        ):
            answer = Prediction(values[start:stop], None, None, [])
            if freedom > 0:
                answer.confidence_interval = Interval(edges[0][start:stop], edges[1][start:stop])
            if freedom > 0 and math.isfinite(spread):
                if self.weighted and table.weights is None:
                    answer.warnings.append(Notice("weights_needed", _WEIGHTS_NEEDED))
                else:
                    answer.prediction_interval = Interval(
                        edges[2][start:stop], edges[3][start:stop]
                    )
            if estimable is not None and len(broken := np.flatnonzero(~estimable[start:stop])):
                answer.warnings.append(_not_estimable(table.first_row + broken))
            answers.append(answer)
        return answers


def _not_finite(table: Table, index: int) -> InputError:
    screening.require_complete(table)
    detail = f"The prediction for row {table.row(index)} is beyond float64."
    remedy = "Predict nearer to the fitted rows."
    return InputError(
        "invalid_value", f"{detail} {remedy}", table.features[0].field, table.row(index)
    )


def _not_estimable(rows: np.ndarray) -> Notice:
    shown = ", ".join(map(str, rows[:10].tolist())) + (
        f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    )
    return Notice(
        "not_estimable",
        f"The fitted columns were collinear, and new row(s) {shown} broke their pattern. "
        "The data cannot determine a prediction there: the one given is arbitrary.",
    )
