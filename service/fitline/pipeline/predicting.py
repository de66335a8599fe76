"""Predictions from a saved model, at a request's rows or a file's."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fitline.data import arguments
from fitline.data.files.opening import open_files
from fitline.data.files.reader import File
from fitline.data.formats import Rules
from fitline.data.table import Table
from fitline.data.tables.roles import Cast
from fitline.data.tables.settling import Settling
from fitline.data.tables.source import Conversion, Tables
from fitline.data.type_inference import Wanted
from fitline.execution import parallel
from fitline.results import models
from fitline.results.predicting import each_once
from fitline.schemas.answers import Prediction
from fitline.schemas.model import Format, Model
from fitline.schemas.options import Intervals, Layout, Notation
from fitline.schemas.parsing import parse, take

FIELDS = ("model", "x", "confidence", "weights")
_PLAIN = Rules()


def _rules(model: Model, given: Rules) -> Rules:
    if not (model.na_values or model.not_missing):
        return given
    return given._replace(
        na_values=given.na_values + model.na_values,
        not_missing=given.not_missing + model.not_missing,
    )


def predict(request: Mapping[str, Any]) -> Prediction:
    fields = {name: value for name, value in request.items() if value is not None}
    saved, weights = fields.pop("model", None), fields.pop("weights", None)
    x = fields.pop("x" if "x" in fields else "X", None)
    confidence = take(Intervals, fields).confidence if fields else None
    rules = Rules.of(parse(Notation, fields, FIELDS)) if fields else _PLAIN
    model = models.load(saved)
    table = arguments.new_table(
        x, weights, models.expected(model), _rules(model, rules), ("x", "weights")
    )
    return at_table(model, table, confidence)


@np.errstate(all="ignore")
def at_table(model: Model, table: Table, confidence: float | None) -> Prediction:
    return models.forecaster_of(model).predict(table, confidence)[0]


def predict_file(
    model: Model,
    file: File,
    options: dict[str, Any],
    weights: str | None,
    at: Callable[[Table], Prediction],
) -> list[Prediction]:
    """What `at` predicts for each batch of the file's rows."""
    wanted = [arguments.wanted_by(feature, feature.name) for feature in each_once(model.features)]
    cast = Cast(wanted, ["feature"] * len(wanted))
    if weights is not None:
        cast = Cast([*wanted, Wanted(weights, weights, "number")], [*cast.roles, "weights"])
    rules = arguments.rules_for(model.features, _rules(model, Rules.of(take(Notation, options))))
    layout, hints = take(Layout, options), [column.name for column in wanted[:20]]
    readers = open_files([file], rules._replace(tabular=True), layout, hints)
    cast = cast.also(models.expected(model).among(readers[0].names), "number")
    settling = Settling(readers, cast, layout.totals_policy or "clear", parallel.fold)

    def noted(table: Table) -> list[Prediction]:
        prediction = at(table)
        prediction.warnings += table.notes
        return [prediction]

    def predict_all(chosen: list[Format]) -> list[Prediction]:
        conversion = Conversion(cast, chosen, lambda table: table)
        rows = Tables(settling.parts, settling.first_rows, conversion, parallel.fold, audited=False)
        return rows.run(noted, lambda found: [each for some in found for each in some])

    return settling.run(predict_all)
