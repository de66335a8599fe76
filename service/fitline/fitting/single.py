"""One fit, or one comparison, of data in memory."""

from collections.abc import Mapping
from typing import Any

from fitline.data import arguments
from fitline.data.formats import Rules
from fitline.data.source import InMemory
from fitline.errors import InputError
from fitline.fitting import tables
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
    x, y, weights = map(data.get, ("x", "y", "weights"))
    return InMemory(arguments.training_table(x, y, weights, options, Rules.of(options)), options)


def new_rows(data: Mapping[str, Any]) -> NewRows | None:
    return (
        NewRows(data["predict_at"], data.get("predict_weights")) if "predict_at" in data else None
    )


def take_new_rows(request: dict[str, Any]) -> NewRows | None:
    fields = ("predict_at", "predict_weights")
    return new_rows(split({name: request.pop(name, None) for name in fields})[0])


def fit_request(request: Mapping[str, Any]) -> Fit:
    if tables.has_data(request):
        new = take_new_rows(others := dict(request))
        return tables.fit(*tables.of_data(others), new)
    data, others = split(request)
    options = fit_options(others, (*DATA_FIELDS, "data"))
    return fit_source(source_of(data, options), options, new_rows(data))


def fit(x: Any = None, y: Any = None, **options: Any) -> Fit:
    """Fit y to x, given as lists, NumPy arrays or data frames, with the options of POST /fit.

    Or give a whole table as `data`, and name its `target`.
    """
    return fit_request({"x": x, "y": y, **options})
