"""Every shape of data, and every way that it goes wrong."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fitline
from fitline.data import json_arrays, json_body
from fitline.pipeline import fitting
from tests.support import LINE, close, codes, noisy, parameters, refusal

X, Y = LINE["x"], LINE["y"]
SHAPES = [
    (X, "x"),
    (range(1, 5), "x"),
    (["1", " 2.0", "3e0", 4], "x"),
    ([decimal.Decimal(value) for value in X], "x"),
    ([[value] for value in X], "x1"),
    ([(value,) for value in X], "x1"),
    ({"t": X}, "t"),
    ([{"t": value} for value in X], "t"),
    (np.array(X, np.uint8), "x"),
    (np.array(X, ">f8")[:, None], "x1"),
    (np.array(X[::-1])[::-1], "x"),
    (np.array(X, object), "x"),
    (np.array(X, [("t", "f4")]), "t"),
    (pd.Series(X, dtype="Int64"), "x"),
    (pd.DataFrame({"t": X}, index=[9, 3, 5, 1]), "t"),
    (pl.DataFrame({"t": X}), "t"),
    (pa.table({"t": X}), "t"),
]


@pytest.mark.parametrize(("x", "term"), SHAPES)
def test_shapes_in_process_and_through_the_client(url, x, term):
    fit = fitline.fit(x, Y)
    close(parameters(fit), [0.15, 1.94], 13)
    assert fit.terms == [term]
    with fitline.Client(url) as client:
        assert client.fit(x, Y) == fit


@pytest.mark.parametrize(
    "y", [[[value] for value in Y], np.array(Y)[:, None], pd.DataFrame({"v": Y}), list(map(str, Y))]
)
def test_shapes_of_y(y):
    close(fitline.fit(X, y).coefficients, [1.94])


@pytest.mark.parametrize(
    ("x", "y", "code", "field", "row"),
    [
        ([1, None, 3, 4], Y, "missing_value", "x", 1),
        ([1, 2, "N/A", 4], Y, "missing_value", "x", 2),
        (["a", "b", "", "a"], Y, "missing_value", "x", 2),
        ([{"a": 1}, {"a": 2}, {}, {"a": 4}], Y, "missing_value", "x", 2),
        (np.ma.masked_equal(X, 4), Y, "missing_value", "x", 3),
        ([1, 2, 3, None], [1, None, 3, 4], "missing_value", "y", 1),
        ([1, 2, float("inf"), 4], Y, "invalid_value", "x", 2),
        ([1, 2, 10**400, 4], Y, "invalid_value", "x", 2),
        ([1, 2, "three", 4], Y, "invalid_value", "x", 2),
        (["a", "b", 3, "a"], Y, "invalid_value", "x", 2),
        (["2026-01-01", "2026-02-30", "2026-03-01", "2026-04-01"], Y, "invalid_value", "x", 1),
        (X, ["2026-01-01"] * 4, "invalid_value", "y", 0),
        ([1, 2, 3, 4j], Y, "invalid_value", "x", 3),
        ([1, [2], 3, 4], Y, "shape_mismatch", "x", 1),
        ([[1], 2, [3], [4]], Y, "shape_mismatch", "x", 1),
        ([{"a": 1}, [2], {"a": 3}, {"a": 4}], Y, "shape_mismatch", "x", 1),
        (np.ones((4, 2, 2)), Y, "shape_mismatch", "x", 0),
        ({"a": X, "b": X[:3]}, Y, "shape_mismatch", "x", None),
        ([[]] * 4, Y, "shape_mismatch", "x", None),
        (X, [[1, 2]] * 4, "shape_mismatch", "y", None),
        ("1,2,3,4", Y, "invalid_value", "x", None),
        ([f"id-{k}" for k in range(12)], range(12), "invalid_value", "x", None),
        (
            [1e-300, 2e-300, 4e-300, 5e-300],
            [1e300, 3e300, 4e300, 9e300],
            "invalid_value",
            "x",
            None,
        ),
    ],
)
def test_bad_data_is_named(x, y, code, field, row):
    error = refusal(fitline.fit, x, y)
    assert (error.code, error.field, error.row) == (code, field, row)


def test_dropped_and_weightless_rows_count_nowhere():
    x = {"t": [1, 2, None, 3, 9, 4, None], "s": ["a", "a", "b", "a", "c", "a", "d"]}
    y, weights = [2.1, 3.9, 5, 6.2, 99, 7.8, None], [1, 1, 1, 1, 0, 1, 0]
    fit = fitline.fit(x, y, weights=weights, missing="drop", include="diagnostics")
    close(parameters(fit), [0.15, 1.94])
    assert (fit.statistics.rows, fit.statistics.rows_dropped) == (4, 1)
    assert fit.diagnostics.row == [0, 1, 3, 5]
    assert codes(fit) == ["rows_dropped", "constant_column"]
    assert refusal(fitline.fit, [None, None], [1, 2], missing="drop").code == "no_rows"


def test_categories_and_powers(random):
    x = {
        "size": random.normal(size=60),
        "on": [True, False] * 30,
        "code": [10, 9, 2] * 20,
        "site": list("bca" * 20)[::-1],
    }
    x["site"] = random.permutation(x["site"])
    fit = fitline.fit(x, random.normal(size=60), degree=2, categorical=["CODE"])
    assert fit.terms == ["size", "size^2", "on", "code=9", "code=10", "site=b", "site=c"]
    assert fitline.fit({"a": list("uvuv"), "b": list("ppqq")}, Y, fit_intercept=False).terms == [
        "a=u",
        "a=v",
        "b=q",
    ]


@pytest.mark.parametrize(
    "x",
    [
        [f"1970-01-0{day + 1}" for day in X],
        [f"1970-01-0{day + 1}T02:30+02:30" for day in X],
        [f"1970010{day + 1}T000000Z" for day in X],
        [datetime.date(1970, 1, day + 1) for day in X],
        np.array(X, "M8[D]"),
        pd.Series(pd.to_datetime(X, unit="D", utc=True).tz_convert("Asia/Tokyo")),
    ],
)
def test_times_count_days_since_1970(x):
    fit = fitline.fit(x, Y)
    close(parameters(fit), [0.15, 1.94], 12)
    assert fit.equation == "y = 0.15 + 1.94·x, with x in days since 1970-01-01 UTC"
    close(fitline.fit(x, Y, time_unit="year").coefficients, [1.94 * 365.25])


def test_the_equation_keeps_the_digits_that_cancel():
    equation = fitline.fit([1e9 + value for value in X], Y).equation
    assert equation == "y = -1939999999.85 + 1.94·x"


def outcome(request):
    try:
        return fitting.fit(request).to_dict()
    except fitline.InputError as error:
        return error.code, error.field, error.row


ODD_CELLS = [
    1,
    None,
    True,
    "2.5",
    "word",
    [1],
    {"a": 1},
    float("nan"),
    float("inf"),
    10**30,
    "a],[b",
]


@pytest.mark.parametrize("shape", ["values", "column", "rows", "named", "records"])
def test_json_in_pieces_is_json_read_whole(random, monkeypatch, shape):
    monkeypatch.setattr(json_body, "LARGE", 0)
    monkeypatch.setattr(json_arrays, "PIECE", 3000)
    numbers, y = noisy(random, 600, 2)
    for odd, whole_row, indent in [
        (odd, row, None) for odd in ODD_CELLS for row in (False, True)
    ] + [(1, False, 1)]:
        a, b = numbers.T.tolist()
        a[500] = odd
        x = {
            "values": a,
            "column": [[value] for value in a],
            "rows": list(map(list, zip(a, b, strict=True))),
            "named": {"a": a, "s": ["u", "v"] * 300},
            "records": [{"a": p, "b": q} for p, q in zip(a, b, strict=True)],
        }[shape]
        if whole_row and shape != "named":
            x[500] = odd
        body = {"x": x, "y": y.tolist(), "missing": "drop"}
        assert outcome(json_body.load(json.dumps(body, indent=indent).encode())) == outcome(body)


def test_large_json_makes_no_object_per_number(random):
    x, y = noisy(random, 30_000, 3)
    request = json_body.load(json.dumps({"x": x.tolist(), "y": y.tolist()}).encode())
    assert np.array_equal(request["x"].values, x.T)
    assert np.array_equal(request["y"].values[0], y)
