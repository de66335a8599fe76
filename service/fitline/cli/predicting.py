"""fitline predict"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fitline
from fitline.cli import terminal
from fitline.data.cells import Zoned
from fitline.data.files.paths import one_file
from fitline.data.table import Table
from fitline.pipeline.predicting import at_table, predict_file
from fitline.results import models
from fitline.schemas.answers import Interval, Prediction
from fitline.schemas.model import Model
from fitline.schemas.options import Intervals
from fitline.schemas.parsing import take


def _remote(url: str, model: Model, table: Table, confidence: float | None) -> Prediction:
    x = {
        column.name: (Zoned(column.values, "UTC") if column.kind == "time" else column.values)
        if column.labels is None
        else np.array([*column.labels, None], object)[column.values]
        for column in (*table.features, *table.others)
    }
    with fitline.Client(url) as client:
        return client.predict(
            model, x, confidence=confidence, weights=table.weights and table.weights.values
        )


def _joined(parts: list[Prediction]) -> Prediction:
    def interval(name: str) -> Interval | None:
        pieces = [getattr(part, name) for part in parts]
        return pieces[0] and Interval(
            [v for p in pieces for v in p.lower], [v for p in pieces for v in p.upper]
        )

    values = [value for part in parts for value in part.predictions]
    notices = {notice.message: notice for part in parts for notice in part.warnings}
    return Prediction(
        values,
        interval("confidence_interval"),
        interval("prediction_interval"),
        list(notices.values()),
        [value for part in parts for value in part.linear_predictions or ()] or None,
    )


def _as_frame(prediction: Prediction) -> pl.DataFrame:
    columns: dict[str, Any] = {"prediction": prediction.predictions}
    for name, band in (
        ("confidence", prediction.confidence_interval),
        ("prediction", prediction.prediction_interval),
    ):
        if band:
            columns |= {f"{name}_lower": band.lower, f"{name}_upper": band.upper}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))


def predict(
    path: Path,
    name: str,
    weights: str | None,
    url: str | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    model, confidence = models.load(path), take(Intervals, options).confidence
    at = partial(partial(_remote, url) if url else at_table, model, confidence=confidence)
    with terminal.files_named([name]) as found, terminal.progress():
        prediction = _joined(
            predict_file(model, one_file(found.files, "predict"), options, weights, at)
        )
    if as_json:
        terminal.print_json(prediction)
    else:
        sys.stdout.write(_as_frame(prediction).write_csv())
        terminal.warn(prediction.warnings)
