"""One fit, or one comparison, of data in memory."""

from collections.abc import Mapping
from typing import Any

from fitline.data import shapes
from fitline.data.source import InMemory
from fitline.errors import InputError
from fitline.fitting.answering import NewRows, fit_source
from fitline.schemas.answers import Fit
from fitline.schemas.options import Options
from fitline.schemas.parsing import fit_options

DATA_FIELDS = ("x", "y", "weights", "predict_at", "predict_weights")
CAPITALS = {"X": "x", "Y": "y"}


def split(request: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A request's data, and its other fields."""
    data: dict[str, Any] = {}
    others = {}
    for name, value in request.items():
        field = CAPITALS.get(name, name)
        if field not in DATA_FIELDS:
            others[name] = value
        elif value is not None:
            if field in data:
                raise InputError(
                    "invalid_option", f"Send {field} or {field.upper()}, not both.", field
                )
            data[field] = value
    if "predict_weights" in data and "predict_at" not in data:
        detail = "predict_weights has no effect without predict_at. Send the new rows too."
        raise InputError("invalid_option", detail, "predict_weights")
    return data, others


def source_of(data: Mapping[str, Any], options: Options) -> InMemory:
    table, named = shapes.training_table(
        data.get("x"), data.get("y"), data.get("weights"), options.categorical
    )
    return InMemory(table, options, named)


def new_rows(data: Mapping[str, Any]) -> NewRows | None:
    return (
        NewRows(data["predict_at"], data.get("predict_weights")) if "predict_at" in data else None
    )


def fit_request(request: Mapping[str, Any]) -> Fit:
    data, others = split(request)
    options = fit_options(others, DATA_FIELDS)
    return fit_source(source_of(data, options), options, new_rows(data))


def fit(x: Any, y: Any, **options: Any) -> Fit:
    """Fit y to x, given as lists, NumPy arrays or data frames, with the options of POST /fit."""
    return fit_request({"x": x, "y": y, **options})
