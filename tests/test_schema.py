"""Generated requests against the served schema: no 5xx but the contract's, and no answer off it."""

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from fitline.api import reference, routes

CONFORMANCE = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def schema(url):
    return schemathesis.openapi.from_url(f"{url}/openapi.json")


def send(case):
    response = case.call()
    assert response.status_code < 500 or response.status_code == 503
    case.validate_response(response, checks=CONFORMANCE)
    return response.status_code


@pytest.mark.parametrize("path", [route.path for route in routes.router.routes])
@settings(max_examples=25)
@given(st.data())
def test_generated_requests(schema, path, data):
    send(data.draw(schema[path]["POST"].as_strategy()))


def test_the_examples_run_and_their_answers_fit_the_schema(schema):
    for path in ("/fit", "/predict", "/compare", "/fit/batch"):
        content = schema.raw_schema["paths"][path]["post"]["requestBody"]["content"]
        for example in content["application/json"]["examples"].values():
            assert (
                send(
                    schema[path]["POST"].Case(body=example["value"], media_type="application/json")
                )
                == 200
            )
    extras = {"target": "y", "method": "gd", "include": ["path", "diagnostics"]}
    for path, query in (
        ("/fit/table", extras),
        ("/fit/batch", {**extras, "group_by": "site"}),
        ("/columns", {}),
    ):
        assert (
            send(schema[path]["POST"].Case(body=reference.CSV, query=query, media_type="text/csv"))
            == 200
        )
    assert send(schema["/health"]["GET"].Case()) == 200
