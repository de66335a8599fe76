"""A forecaster to the portable `Model`, and back."""

import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fitline.core.dd import DoubleDouble
from fitline.core.prediction import Predictor
from fitline.data import json_text
from fitline.data.arguments import Expected
from fitline.data.formats import SECONDS
from fitline.design import restoring
from fitline.design.effects import Levels
from fitline.errors import InputError, invalid_model, no_model
from fitline.execution import work
from fitline.results.predicting import Forecaster, SavedEffects
from fitline.schemas.answers import Fit
from fitline.schemas.migration import migrated
from fitline.schemas.model import FORMAT, Feature, FixedEffects, Format, Model, Uncertainty, Vectors
from fitline.schemas.options import Options

NORMAL = 2**53  # degrees of freedom that stand for infinity
_latest: list[tuple[Model, Forecaster]] = []  # a program often predicts from one model many times


def _vectors(matrix: DoubleDouble, triangular: bool = False) -> Vectors:
    high, low = matrix.real.tolist(), matrix.imag.tolist()
    low = low if any(map(any, low)) else []
    if triangular:
        high = [row[:k] for k, row in enumerate(high, 1)]
        low = low and [row[:k] for k, row in enumerate(low, 1)]
    return Vectors(high, low)


def model_of(forecaster: Forecaster, series: int, options: Options) -> Model:
    design, predictor = forecaster.design, forecaster.predictor
    uncertainty, spread = None, forecaster.residual_std[series]
    if (freedom := forecaster.freedom[series]) > 0:
        uncertainty = Uncertainty(
            _vectors(predictor.directions[series], options.covariance_used == "classical"),
            predictor.scales[series].tolist(),
            int(min(freedom, NORMAL)),
            forecaster.confidence,
            forecaster.weighted,
            spread if spread < math.inf else None,
        )
    unknowns, effects = predictor.unknowns.get(series), forecaster.effects
    return Model(
        FORMAT,
        forecaster.features(series),
        design.terms.time_unit,  # type: ignore[arg-type]
        predictor.centre[series].tolist(),
        predictor.exponent[series].tolist(),
        _vectors(predictor.solution[series : series + 1]),
        uncertainty,
        None if unknowns is None else _vectors(unknowns),
        options.na_values,
        options.not_missing,
        design.terms.formula and str(design.terms.formula),
        design.terms.learned,
        forecaster.weights and str(forecaster.weights),
        effects
        and FixedEffects(
            len(effects.levels.names),
            effects.centre.tolist(),
            effects.values.tolist(),
            effects.weights.tolist(),
            effects.collinear,
        ),
        forecaster.order,
    )


def load(given: Any) -> Model:
    """From a model or a whole answer: as an object, as parsed JSON, or as a `Path` to JSON."""
    if type(given) is Fit and given.model:
        return given.model
    if isinstance(given, Path):
        try:
            given = json_text.loads(given.read_bytes())
        except InputError:
            raise invalid_model("its file is not JSON") from None
    if isinstance(given, dict) and "format" not in given and "model" in given:
        given = given["model"]
    given = given.model if isinstance(given, Fit) else given
    if given is None:
        raise no_model()
    if isinstance(given, Model):
        return given
    if (
        isinstance(given, dict)
        and isinstance(given.get("format"), int)
        and given["format"] > FORMAT
    ):
        raise invalid_model(
            f"it was saved in a newer format than this release knows, which is {FORMAT}"
        )
    try:
        model = msgspec.convert(migrated(given), Model)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise invalid_model(str(error)[:200]) from None
    if not (model.features and all(map(_is_sound, model.features))):
        raise invalid_model("its features are incomplete")
    if model.columns and not {each.name for each in model.features} <= set(model.columns):
        raise invalid_model("its columns do not match its features")
    return model


def expected(model: Model) -> Expected:
    if not (model.columns or model.weights):
        return Expected(model.features)
    return forecaster_of(model).expected()


def _is_sound(feature: Feature) -> bool:
    read = feature.format or Format(feature.kind)
    return (
        (feature.kind == "category") == bool(feature.levels)
        and len(set(feature.levels)) == len(feature.levels)
        and feature.kind == ("number" if read.kind == "duration" else read.kind)
        and (read.kind != "duration" or read.unit in SECONDS)
        and (feature.kind != "time" or abs(feature.origin) <= 10**13)
    )


def _matrix(vectors: Vectors, width: int, triangular: bool = False) -> DoubleDouble:
    sizes, count = list(map(len, vectors.high)), len(vectors.high)
    shapes = [[width] * count] + [list(range(1, width))] * triangular
    if count > width or sizes not in shapes or list(map(len, vectors.low)) not in ([], sizes):
        raise invalid_model("its numbers do not match its features")
    matrix = np.zeros((len(vectors.high), width), np.complex128)
    for part, rows in (matrix.real, vectors.high), (matrix.imag, vectors.low):
        for index, row in enumerate(rows):
            part[index, : len(row)] = row
    return matrix


def forecaster_of(model: Model) -> Forecaster:
    for known, forecaster in _latest:
        if known is model:
            return forecaster
    forecaster = _unpacked(model)
    _latest[:] = [(model, forecaster)] * (len(model.centres) < 100)
    return forecaster


def _unpacked(model: Model) -> Forecaster:
    design, weights = restoring.design_of(model), restoring.weights_of(model)
    width, spread = len(design.terms.power), model.uncertainty
    work.expect(10 * width * width, 100 * width * width)
    solution = _matrix(model.coefficients, width)
    directions = _matrix(spread.directions if spread else Vectors([], []), width, triangular=True)
    scales = np.array([spread.scales if spread else []], float)
    unknowns = {0: _matrix(model.unknowns, width)} if model.unknowns else {}
    sizes = (len(model.centres), len(model.exponents), len(solution), scales.size)
    if sizes != (width, width, 1, len(directions)):
        raise invalid_model("its numbers do not match its features")
    centre = np.array([model.centres], float)
    if not all(np.isfinite(part).all() for part in (centre, solution, directions, scales)):
        raise invalid_model("some of its numbers are not finite")
    frame = design.terms.power, centre, np.array([model.exponents])
    predictor = Predictor(*frame, solution, directions[None], scales, unknowns)
    effects = _effects(model.effects, model.features, width) if model.effects else None
    derived = weights, effects, model.columns
    if not spread:
        return Forecaster(design, predictor, [0], [math.nan], False, 0.95, *derived)
    residual_std = math.nan if spread.noise is None else spread.noise
    freedom = math.inf if spread.degrees_of_freedom == NORMAL else spread.degrees_of_freedom
    return Forecaster(
        design, predictor, [freedom], [residual_std], spread.weighted, spread.confidence, *derived
    )


def _effects(saved: FixedEffects, features: list[Feature], width: int) -> SavedEffects:
    own = features[-saved.count :]
    levels = Levels([each.name for each in own], [each.levels for each in own])
    count, whole = levels.starts[-1], bool(saved.weights)
    sizes = (
        len(own),
        len(saved.centres),
        len(saved.values),
        len(saved.weights),
        set(map(len, saved.values)),
    )
    if sizes != (saved.count, width, count, count * whole, {width if whole else 1}):
        raise invalid_model("its effects do not match its features")
    centre, values, weights = map(np.array, (saved.centres, saved.values, saved.weights))
    return SavedEffects(levels, centre, values, weights, saved.collinear)
