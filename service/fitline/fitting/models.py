"""A predictor to the portable `Model`, and back."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fitline import work
from fitline.core.compiled import Floats
from fitline.core.dd import Wide
from fitline.core.prediction import Predictor
from fitline.data import json_text
from fitline.data.design import Design, design_of
from fitline.data.formats import SECONDS
from fitline.errors import InputError, no_model
from fitline.fitting.problem import Problem
from fitline.schemas.answers import Fit
from fitline.schemas.migration import migrated
from fitline.schemas.model import FORMAT, Feature, Format, Model, Uncertainty, Vectors
from fitline.schemas.options import Options


def _listed(matrix: Floats, triangular: bool) -> list[list[float]]:
    if not triangular:
        return matrix.tolist()
    return [matrix[k, : k + 1].tolist() for k in range(len(matrix))]


def _vectors(matrix: Wide, triangular: bool = False) -> Vectors:
    low = _listed(matrix.imag, triangular) if np.count_nonzero(matrix.imag) else []
    return Vectors(_listed(matrix.real, triangular), low)


def model_of(problem: Problem, predictor: Predictor, series: int, options: Options) -> Model:
    features = problem.design.features
    if series or problem.origins.any():
        origins = zip(features, problem.origins[series, :-1].tolist(), strict=True)
        features = [msgspec.structs.replace(feature, origin=origin) for feature, origin in origins]
    uncertainty, noise = None, float(predictor.noise[series])
    if (freedom := int(predictor.freedom[series])) > 0:
        directions, scales = (
            _vectors(predictor.directions[series], options.covariance == "classical"),
            predictor.scales[series].tolist(),
        )
        weighted = problem.source.first.weights is not None
        known = noise if noise < np.inf else None
        uncertainty = Uncertainty(directions, scales, freedom, options.confidence, weighted, known)
    unknowns = predictor.unknowns.get(series)
    return Model(
        FORMAT,
        list(features),
        problem.design.time_unit,  # type: ignore[arg-type]
        predictor.centre[series].tolist(),
        predictor.exponent[series].tolist(),
        _vectors(predictor.solution[series, None]),
        uncertainty,
        None if unknowns is None else _vectors(unknowns),
        options.na_values,
        options.not_missing,
    )


def _invalid(reason: str) -> InputError:
    detail = f"The model cannot be used: {reason}. Send the `model` of a fit's answer, unchanged."
    return InputError("invalid_model", detail, "model")


def load(given: Any) -> Model:
    """From a model or a whole answer: as an object, as parsed JSON, or as a `Path` to JSON."""
    if isinstance(given, Path):
        try:
            given = json_text.loads(given.read_bytes())
        except InputError:
            raise _invalid("its file is not JSON") from None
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
        raise _invalid(f"it was saved in a newer format than this release knows, which is {FORMAT}")
    try:
        model = msgspec.convert(migrated(given), Model)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _invalid(str(error)[:200]) from None
    if not (model.features and all(map(_is_sound, model.features))):
        raise _invalid("its features are incomplete")
    return model


def _is_sound(feature: Feature) -> bool:
    read = feature.format or Format(feature.kind)
    return (
        (feature.kind == "category") == bool(feature.levels)
        and len(set(feature.levels)) == len(feature.levels)
        and feature.kind == ("number" if read.kind == "duration" else read.kind)
        and (read.kind != "duration" or read.unit in SECONDS)
        and (feature.kind != "time" or abs(feature.origin) <= 10**13)
    )


def _matrix(vectors: Vectors, width: int, triangular: bool = False) -> Wide:
    sizes, count = list(map(len, vectors.high)), len(vectors.high)
    shapes = [[width] * count] + [list(range(1, width))] * triangular
    if count > width or sizes not in shapes or list(map(len, vectors.low)) not in ([], sizes):
        raise _invalid("its numbers do not match its features")
    matrix = np.zeros((len(vectors.high), width), np.complex128)
    for part, rows in (matrix.real, vectors.high), (matrix.imag, vectors.low):
        for index, row in enumerate(rows):
            part[index, : len(row)] = row
    return matrix


def unpack(model: Model) -> tuple[Design, Predictor]:
    design = design_of(model.features, model.time_unit, "model")
    width, spread = len(design.power), model.uncertainty
    work.current.get().expect(10 * width * width, 100 * width * width)
    solution = _matrix(model.coefficients, width)
    directions = _matrix(spread.directions if spread else Vectors([], []), width, triangular=True)
    scales = np.array([spread.scales if spread else []], float)
    unknowns = {0: _matrix(model.unknowns, width)} if model.unknowns else {}
    sizes = (len(model.centres), len(model.exponents), len(solution), scales.size)
    if sizes != (width, width, 1, len(directions)):
        raise _invalid("its numbers do not match its features")
    centre = np.array([model.centres], float)
    if not all(np.isfinite(part).all() for part in (centre, solution, directions, scales)):
        raise _invalid("some of its numbers are not finite")
    noise = np.array([spread and spread.noise], float)
    freedom = np.array([spread.degrees_of_freedom if spread else 0], float)
    frame = (design.power, centre, np.array([model.exponents]))
    return design, Predictor(*frame, solution, directions[None], scales, noise, freedom, unknowns)
