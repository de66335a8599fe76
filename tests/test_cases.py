"""One set of cases, with answers from 120-digit arithmetic, through every route."""

import json
from pathlib import Path

import polars as pl
import pytest

import fitline
from fitline.data.tables import source
from fitline.plots.pictures import plot_and_fit
from fitline.schemas.answers import Problem
from fitline.schemas.options import Picture

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").splitlines()
]
BODIES = [case for case in CASES if "body" in case]
SERIES = [case for case in BODIES if "x" in case["body"]]
# The faults of x and y as such, like unequal lengths, have no counterpart in a table.
TABULAR = [
    case for case in SERIES if case["expect"].get("code") not in ("shape_mismatch", "no_rows")
]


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
    by_term = {row["term"]: row for row in answer.get("inference") or ()}
    matches(answer | {"by_term": by_term}, case["expect"], case.get("digits", 10))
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


def outcome(function, *arguments, **options):
    try:
        answer = function(*arguments, **options).to_dict()
    except fitline.InputError as error:
        return Problem.of(error).to_dict()
    result = answer.get("results", [answer])
    result = next(iter(result.values())) if isinstance(result, dict) else result[0]
    return result.get("error", result)


@each(BODIES)
def test_in_process(case):
    check(case, outcome(fitline.fit, **case["body"]))


@each(BODIES)
def test_through_the_client(url, case):
    with fitline.Client(url) as client:
        check(case, outcome(client.fit, **case["body"]))


@each([case for case in BODIES if case["expect"].get("field") != "method"])
def test_in_a_comparison(case):
    options = dict(case["body"])
    check(case, outcome(fitline.compare, methods=options.pop("method", "ols"), **options))


@each([case for case in BODIES if "predict_at" not in case["body"]])
def test_beside_a_picture(monkeypatch, case):
    monkeypatch.setattr("fitline.plots.canvas.render", lambda *_: b"")
    check(case, outcome(lambda: plot_and_fit(case["body"], Picture())[1]))


@each(SERIES)
def test_in_a_batch(http, case):
    options = dict(case["body"])
    series = {
        name: options.pop(name) for name in ("x", "y", "weights", "predict_at") if name in options
    }
    answer = http.post("/fit/batch", json={"series": [series] * 3, **options}).json()
    for result in answer.get("results", [answer]):
        check(case, result.get("error", result))


def as_table(case):
    """A case's columns, and its other fields."""
    options = dict(case["body"])
    x, y = options.pop("x"), options.pop("y")
    if isinstance(x[0] if isinstance(x, list) else None, list):
        x = {f"x{k}": list(column) for k, column in enumerate(zip(*x, strict=True), 1)}
    columns = (x if isinstance(x, dict) else {"x": x}) | {"y": y}
    if "weights" in options:
        columns["weights"], options["weights"] = options["weights"], "weights"
    return columns, options


def check_of_table(case, answer):
    if answer.get("field", "").rstrip("0123456789") == "x":  # a table's fault names its column
        answer["field"] = "x"
    check(case, answer)


@each(TABULAR)
@pytest.mark.parametrize("writer", [None, "write_csv", "write_parquet", "write_ndjson"])
def test_from_a_table(tmp_path, case, writer):
    table, options = as_table(case)
    if writer:
        getattr(pl.DataFrame(table, strict=False), writer)(table := tmp_path / "data")
    check_of_table(case, outcome(fitline.fit_table, table, "y", **options))


@each([case for case in TABULAR if "predict_at" not in case["body"]])
def test_as_a_group(case):
    table, options = as_table(case)
    table["group"] = ["only"] * len(table["y"])
    check_of_table(case, outcome(fitline.fit_batch, table, target="y", group_by="group", **options))


@each(TABULAR)
def test_on_a_cluster(tmp_path, cluster, monkeypatch, case):
    monkeypatch.setattr(source, "SMALL_FILE", 0)  # or it would be read here, whole
    table, options = as_table(case)
    pl.DataFrame(table, strict=False).write_parquet(tmp_path / "data")
    answer = outcome(
        fitline.fit_table, tmp_path / "data", "y", scheduler=cluster.scheduler.address, **options
    )
    if "every row in memory" not in answer.get("detail", ""):
        check_of_table(case, answer)
