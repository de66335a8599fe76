"""One set of cases, with answers from 120-digit arithmetic, through every route."""

import json
from pathlib import Path

import polars as pl
import pytest

import fitline
from fitline.schemas.answers import Problem

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").splitlines()
]
BODIES = [case for case in CASES if "body" in case]
SERIES = [case for case in BODIES if "x" in case["body"]]
TABULAR = [case for case in SERIES if "status" not in case and "predict_at" not in case["body"]]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


def matches(got, expected, digits):
    if isinstance(expected, dict):
        for key, value in expected.items():
            matches(got[key], value, digits)
    elif isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            matches(*pair, digits)
    elif isinstance(expected, float):
        assert abs(got - expected) <= 10**-digits * (abs(expected) or 1)
    else:
        assert got == expected


def check(case, answer):
    if answer.get("code") == "ambiguous_format" and "or_asks_for" in case:
        assert case["or_asks_for"] in answer["detail"]
        return
    assert answer.get("status", 200) == case.get("status", 200), answer
    matches(answer, case["expect"], case.get("digits", 10))
    assert set(case.get("warnings", [])) <= {each["code"] for each in answer.get("warnings", [])}


@each(CASES)
def test_over_http(http, case):
    content = (
        case["text"].encode(case.get("encoding", "utf-8"))
        if "text" in case
        else json.dumps(case["body"])
    )
    headers = {"Content-Type": case.get("media_type", "application/json")}
    check(
        case,
        http.post(case["path"], content=content, params=case.get("query"), headers=headers).json(),
    )


@each(BODIES)
def test_in_process(case):
    try:
        check(case, fitline.fit(**case["body"]).to_dict())
    except fitline.InputError as error:
        check(case, Problem.of(error).to_dict())


@each(SERIES)
def test_in_a_batch(http, case):
    options = dict(case["body"])
    series = {
        name: options.pop(name) for name in ("x", "y", "weights", "predict_at") if name in options
    }
    answer = http.post("/fit/batch", json={"series": [series] * 3, **options}).json()
    for result in answer.get("results", [answer]):
        check(case, result.get("error", result))


@each(TABULAR)
@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_from_a_file(tmp_path, case, writer):
    options = dict(case["body"])
    x, columns = options.pop("x"), {"y": options.pop("y")}
    if isinstance(x[0], list):
        columns |= {f"x{k}": column for k, column in enumerate(zip(*x, strict=True), 1)}
    else:
        columns["x"] = x
    if "weights" in options:
        columns["w"], options["weights"] = options["weights"], "w"
    getattr(pl.DataFrame(columns, strict=False), writer)(tmp_path / "data")
    check(case, fitline.fit_table(tmp_path / "data", "y", **options).to_dict())
