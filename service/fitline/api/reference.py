"""The OpenAPI schema, from the same classes that read requests and write answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from fitline.errors import STATUS
from fitline.schemas import answers, requests

REFERENCE = "#/components/schemas/{}"
TABLE = (requests.TableQuery,)
ANSWERS = (
    answers.Fit,
    answers.Prediction,
    answers.SeriesFit,
    answers.Failure,
    answers.SeriesFailure,
    answers.Columns,
    answers.Health,
    answers.Problem,
)
REQUESTS = (
    requests.FitRequest,
    requests.PredictRequest,
    requests.CompareRequest,
    requests.BatchRequest,
    requests.DatasetRequest,
)

LINE = {"x": [1, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]}
SAVED_LINE = {
    "format": 2,
    "features": [{"name": "x", "kind": "number"}],
    "time_unit": "day",
    "centres": [0, 2.5, 5],
    "exponents": [0, 0, 0],
    "coefficients": {"high": [[0, 1.94, -1]], "low": []},
}
EXAMPLES: dict[type, dict[str, Any]] = {
    requests.FitRequest: {
        "A line": LINE,
        "Gradient descent": {**LINE, "method": "gradient_descent", "learning_rate": 0.1},
        "Named columns and a forecast": {
            "x": {
                "size": [48, 62, 75, 91, 103],
                "site": ["north", "south", "north", "south", "north"],
            },
            "y": [910, 1240, 1330, 1690, 1770],
            "predict_at": {"size": [80], "site": ["south"]},
        },
    },
    requests.PredictRequest: {"Two new rows": {"model": SAVED_LINE, "x": [5, 6]}},
    requests.CompareRequest: {"All three methods": LINE},
    requests.BatchRequest: {
        "Two series": {
            "series": [
                {"id": "a", **LINE, "predict_at": [5]},
                {"id": "b", "x": [0, 1, 2], "y": [5, 3.1, 0.9]},
            ]
        }
    },
    requests.DatasetRequest: {"A folder": {"path": "sales", "target": "revenue"}},
}
CSV = "site,x,y\na,1,2.1\na,2,3.9\na,3,6.2\nb,4,7.8\nb,5,10.3\nb,6,11.9\n"
_FILE = {"type": "string", "format": "binary"}
FILE_CONTENT = {
    "text/csv": {"schema": {"type": "string"}, "example": CSV},
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    },
}


def _named(kind: type) -> dict[str, Any]:
    return {"schema": {"$ref": REFERENCE.format(kind.__name__)}}


def _parameters(kind: type[BaseModel], may_require: bool) -> list[dict[str, Any]]:
    schema, found = kind.model_json_schema(), []
    for name, field in schema["properties"].items():
        text = field.pop("description", "")
        if "default" in field and (default := field.pop("default")) not in (None, [], {}):
            text += f" Default: `{default}`."
        required = may_require and name in schema.get("required", ())
        kinds = [each for each in field.get("anyOf", [field]) if each.get("type") != "null"]
        shape = kinds[0] if len(kinds) == 1 else {"type": "string"}  # a query has no null
        if shape.get("type") == "object":
            shape = {"type": "array", "items": {"type": "string"}}
        found.append(
            {
                "name": name,
                "in": "query",
                "required": required,
                "description": text.strip(),
                "schema": shape,
            }
        )
        if required or name == "target":
            found[-1]["example"] = "y"
    return found


def described(
    answer: type | Mapping[str, str],
    *,
    json: type | None = None,
    file: Sequence[type[BaseModel]] = (),
    query: type[BaseModel] | None = None,
) -> dict[str, Any]:
    """A route's entry. It takes `json`, or a file with the fields of `file` in the query."""
    content: dict[str, Any] = {}
    if json:
        examples = {title: {"value": body} for title, body in EXAMPLES[json].items()}
        content["application/json"] = {**_named(json), "examples": examples}
    parameters = _parameters(query, False) if query else []
    parameters += [parameter for kind in file for parameter in _parameters(kind, json is None)]
    given = (
        {"application/json": _named(answer)}
        if isinstance(answer, type)
        else {each: {"schema": _FILE} for each in answer.values()}
    )
    responses = {"200": {"description": "The answer.", "content": given}}
    for status in sorted(set(STATUS.values()) - {405, 499, 500}):
        codes = ", ".join(f"`{code}`" for code in STATUS if STATUS[code] == status)
        responses[str(status)] = {
            "description": codes,
            "content": {"application/problem+json": _named(answers.Problem)},
        }
    extra = {
        "parameters": parameters,
        "requestBody": {"required": True, "content": content | (FILE_CONTENT if file else {})},
        "responses": responses,
        "security": [{}, {"apiKey": []}],
    }
    return {"openapi_extra": extra, "response_class": Response}


def _mixed_answers() -> dict[str, Any]:
    """msgspec has no schema for "an answer or an error"."""

    def one_of(*kinds: type) -> dict[str, Any]:
        return {"anyOf": [_named(kind)["schema"] for kind in kinds]}

    batch = {
        "results": {"type": "array", "items": one_of(answers.SeriesFit, answers.SeriesFailure)},
        "warnings": {"type": "array", "items": _named(answers.Notice)["schema"]},
        "columns": {"type": "array", "items": _named(answers.ColumnReading)["schema"]},
    }
    compared = {
        "results": {"type": "object", "additionalProperties": one_of(answers.Fit, answers.Failure)},
        "max_difference": {"type": "object", "additionalProperties": {"type": ["number", "null"]}},
    }
    return {
        "Batch": {"type": "object", "properties": batch, "required": ["results"]},
        "Compared": {"type": "object", "properties": compared, "required": list(compared)},
    }


def schema_of(app: FastAPI) -> dict[str, Any]:
    schema = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    _, asked = models_json_schema(
        [(kind, "validation") for kind in REQUESTS], ref_template=REFERENCE.format("{model}")
    )
    _, answered = msgspec.json.schema_components(ANSWERS, ref_template=REFERENCE.format("{name}"))
    key = {
        "type": "http",
        "scheme": "bearer",
        "description": "Needed only where FITLINE_API_KEY is set.",
    }
    schema["components"] = {
        "schemas": asked["$defs"] | answered | _mixed_answers(),
        "securitySchemes": {"apiKey": key},
    }
    return schema
