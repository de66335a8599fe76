"""Predictions and their intervals."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.core import prediction
from fitline.core.compiled import Floats
from fitline.core.prediction import Predictor
from fitline.core.rows import Rows
from fitline.core.significance import critical_value
from fitline.data import screening
from fitline.data.arguments import Expected
from fitline.data.table import Column, Table
from fitline.design.derivation import FITTED
from fitline.design.design import Design
from fitline.design.effects import Levels, within
from fitline.design.inputs import Inputs
from fitline.errors import InputError
from fitline.execution import work
from fitline.language import arithmetic
from fitline.language.syntax import Node
from fitline.results.lists import listed
from fitline.schemas.answers import Interval, Notice, Prediction
from fitline.schemas.model import Feature

_WEIGHTS_NEEDED = (
    "The fit was weighted, so a new row's spread depends on its weight. Send the new rows' weights "
    "to get a prediction interval."
)
_NEGATIVE_ROOT = (
    "For some rows the fitted square root is below 0, which no value of the target has. They are "
    "predicted as if it were 0, and linear_predictions shows which they are."
)
_UNDETERMINED = (
    "The absorbed effects were collinear with each other or with a term. A prediction is arbitrary "
    "for any row that combines them in a way that the fitted rows did not."
)


class SavedEffects(NamedTuple):
    """See `schemas.model.FixedEffects`."""

    levels: Levels
    centre: Floats
    values: Floats
    weights: Floats
    collinear: bool = False


class Forecaster(NamedTuple):
    """All that predicting needs of a fit or a saved model, for each series of a stack."""

    design: Design
    predictor: Predictor
    freedom: list[float]  # 0 where the fit has no inference
    residual_std: list[float]  # of a new row of weight 1, or NaN
    weighted: bool
    confidence: float
    weights: Node | None = None  # gives new rows their weights
    effects: SavedEffects | None = None
    order: tuple[str, ...] = ()  # see `Expected`

    def features(self, series: int = 0) -> list[Feature]:
        """The columns that new rows must have."""
        features = self.design.features(series)
        if self.effects:
            pairs = zip(self.effects.levels.names, self.effects.levels.levels, strict=True)
            features += [Feature(name, "category", levels=tuple(levels)) for name, levels in pairs]
        return features

    def expected(self) -> Expected:
        features = self.features()
        if not self.weights:
            return Expected(features, self.order)
        known = {FITTED, *(each.name for each in features)}
        return Expected(features, self.order, [n for n in self.weights.names() if n not in known])

    def fitted_values(self, table: Table) -> Floats:
        """On the scale that was fitted."""
        bare = self._replace(predictor=self.predictor.without_errors(), weights=None)
        table = table._replace(y=None, weights=None)
        return bare._derived_bands(table, np.zeros((1, 2)))[0][0]

    def _derived_bands(self, table: Table, references: Floats) -> tuple[Floats, Rows]:
        """`prediction.bands` of one series, with any offsets, effects and derived weights."""
        terms, rows, effects = self.design.terms, self.design.rows(table), self.effects
        offset, share = terms.offset(table), 0.0
        added = np.zeros(table.length) if offset is None else offset
        if effects:
            keys, whole = effects.levels.keys(table), len(effects.weights) > 0
            taken = effects.values if whole else np.zeros((1, len(effects.centre)))
            rows = within(rows, table, effects.centre, keys * whole, taken, np.zeros(0, np.int64))
            added = added + effects.centre[-1] + effects.values[keys, -1].sum(axis=0)
            share = 1 / effects.weights[keys[0]] if whole else 0.0
        values, *_, errors = prediction.bands(self.predictor, rows, references)
        (critical, spread), values = references[0], values + added
        # A level's mean has an error too.
        errors = np.hypot(errors, np.nan_to_num(spread) * np.sqrt(share))
        weights = table.weights.values if table.weights else 1.0
        if self.weights and not table.weights and self._can_weigh(table):
            fitted = Column(FITTED, "weights", values)
            inputs = Inputs(
                table._replace(others=(*table.others, fitted)), terms.time_unit, "weights"
            )
            weights = arithmetic.evaluate(self.weights, inputs.numbers)
            weights = np.where((weights > 0) & (weights < np.inf), weights, np.nan)
        near, far = critical * errors, critical * np.hypot(errors, spread / np.sqrt(weights))
        return np.array([values, values - near, values + near, values - far, values + far]), rows

    def _can_weigh(self, table: Table) -> bool:
        if not self.weights:
            return False
        return {FITTED, *(column.name for column in table.columns)} >= set(self.weights.names())

    def predict(self, table: Table, confidence: float | None = None) -> list[Prediction]:
        """One answer per series."""
        predictor, level, length = self.predictor, confidence or self.confidence, table.length
        work.expect(length * (200 + 4 * len(predictor.power) ** 2), 300 * length)
        formula, linear = self.design.terms.formula, None
        if formula or screening.may_be_incomplete(table):
            screening.require_complete(table)
        pairs = zip(self.freedom, self.residual_std, strict=True)
        references = np.array(
            [(critical_value(freedom, level), spread) for freedom, spread in pairs]
        )
        if formula or self.weights:
            work.expect(0, 24 * length * len(predictor.power))
            try:
                bands, rows = self._derived_bands(table, references)
            except InputError as error:
                # The formula was sound for the fit, so the new rows are at fault.
                error.field = table.features[0].field if error.field == "formula" else error.field
                raise
        else:
            bands = prediction.bands(predictor, rows := self.design.rows(table), references)[:5]
        if undone := formula and arithmetic.undoing(formula.target):
            linear, bands = bands[0].tolist(), undone[1](bands)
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
            answer = Prediction(values[start:stop], None, None, [], linear)
            if freedom > 0:
                answer.confidence_interval = Interval(edges[0][start:stop], edges[1][start:stop])
            if freedom > 0 and math.isfinite(spread):
                if self.weighted and not (table.weights or self._can_weigh(table)):
                    answer.warnings.append(Notice("weights_needed", _WEIGHTS_NEEDED))
                else:
                    answer.prediction_interval = Interval(
                        edges[2][start:stop], edges[3][start:stop]
                    )
            if estimable is not None and len(broken := np.flatnonzero(~estimable[start:stop])):
                answer.warnings.append(_not_estimable(table.first_row + broken))
            if self.effects and self.effects.collinear:
                answer.warnings.append(Notice("not_estimable", _UNDETERMINED))
            if linear and min(linear) < 0 and arithmetic.is_root(formula.target):
                answer.warnings.append(Notice("negative_root", _NEGATIVE_ROOT))
            answers.append(answer)
        return answers


def each_once(features: list[Feature]) -> list[Feature]:
    """An absorbed column may be in the formula too. It is then read as the formula reads it."""
    first: dict[str, Feature] = {}
    return [each for each in features if first.setdefault(each.name, each) is each]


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
