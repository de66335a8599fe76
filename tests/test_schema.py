"""Generated requests against the served schema: no 5xx but the contract's, and no answer off it."""

import pytest
import schemathesis
from hypothesis import settings
from schemathesis.specs.openapi import checks


@pytest.fixture(scope="module")
def served(url):
    return schemathesis.openapi.from_url(f"{url}/openapi.json")


schema = schemathesis.pytest.from_fixture("served")


@schema.parametrize()
@settings(max_examples=20)
def test_generated_requests(case):
    response = case.call()
    assert response.status_code < 500 or response.status_code == 503
    conformance = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    case.validate_response(response, checks=conformance)
