import numpy as np
import polars as pl
import pytest
from scipy import stats

import fitline
from tests.support import LINE, close, noisy, refusal


def ragged(random, count=40):
    series = []
    for index in range(count):
        x, y = noisy(random, int(random.integers(6, 30)), 1)
        series.append({"id": f"s{index}", "x": x[:, 0].tolist(), "y": y.tolist()})
    return series


def alone(series, options):
    data = {name: value for name, value in series.items() if name != "id"}
    try:
        return {**fitline.fit(**data, **options).to_dict(), "id": series["id"]}
    except fitline.InputError as error:
        return error.detail


def test_against_scipy(random):
    series = ragged(random)
    for each, result in zip(series, fitline.fit_batch(series).results, strict=True):
        theirs = stats.linregress(each["x"], each["y"])
        assert (result.id, result.model) == (each["id"], None)
        close(
            [result.intercept, *result.coefficients, result.inference[1].p_value],
            [theirs.intercept, theirs.slope, theirs.pvalue],
            9,
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 2},
        {"missing": "drop"},
        {"l1": 0.1},
        {"method": "gd"},
        {"covariance": "HC1"},
        {"fit_intercept": False},
        {"method": "gd", "learning_rate": 0.2, "max_iterations": 9},
    ],
)
def test_a_series_is_the_same_alone_or_in_a_batch(random, options):
    series = ragged(random, 60)
    odd = [
        {"x": [0, 1, 1, 0]},
        {"x": [7, 7, 7, 7]},
        {"y": [3, 3, 3, 3]},
        {"y": [2, 4, 6, 8]},
        {"y": [1, None, 3, 5]},
        {"y": [None] * 4},
        {"y": [1, 2, "x", 4]},
        {"y": [1, 2, 3]},
        {"y": [1, 2, 3, 4, 5]},
        {"x": [], "y": []},
        {"x": [1], "y": [1]},
        {"x": None},
        {"x": list("abab")},
        {"x": list("ccdd")},
        {"x": [[1, 2], [2, 4], [3, 6], [5, 10]], "predict_at": [[1, 1]]},
        {"x": [[1, 2], [2, 1], [3, 7], [5, 0]], "predict_at": [[1, 1], [2, 2]]},
        {"x": [f"2026-01-0{day}" for day in (1, 2, 4, 8)], "predict_at": ["2026-02-01"]},
        {"x": [f"1999-05-0{day}" for day in (1, 3, 4, 9)], "predict_at": ["2000-01-01"]},
        {"weights": [1, 0, 2, 3]},
        {"weights": [1, 1, -2, 3]},
    ]
    for index, change in enumerate(odd):
        series.insert(3 * index, {"id": index, **LINE, **change})
    for each in series[-15:]:
        each["predict_at"] = [0.5] * (len(each["x"]) % 3)
    results = fitline.fit_batch(series, include="model", **options).results
    together = [
        result.error.detail if hasattr(result, "error") else result.to_dict() for result in results
    ]
    assert together == [alone(each, options) for each in series]


def test_times_stack_with_their_own_origins(random):
    starts = np.array(["1990-01-01", "2026-06-01", "2200-01-01"], "M8[ms]")
    series = [
        {
            "id": k,
            "x": start + np.arange(9),
            "y": random.normal(size=9),
            "predict_at": start + np.arange(9, 11),
        }
        for k, start in enumerate(starts)
    ]
    results = fitline.fit_batch(series, include="model").results
    assert [result.to_dict() for result in results] == [alone(each, {}) for each in series]


def test_faults_of_one_series_and_of_the_request():
    results = fitline.fit_batch([5, {**LINE, "degree": 2}, LINE]).results
    assert [result.error.code for result in results[:2]] == ["invalid_value", "invalid_option"]
    assert results[2].id == 2
    assert refusal(fitline.fit_batch, [LINE], degree=99).code == "limit_exceeded"
    assert fitline.fit_batch([]).results == []


def test_groups_of_a_file(random, tmp_path, url):
    series = ragged(random)
    frame = (
        pl.DataFrame(series)
        .explode("x", "y")
        .sample(fraction=1, shuffle=True, seed=1)
        .cast(pl.String)
    )
    frame[100, "y"], frame[200, "x"] = None, "oops"
    frame.write_csv(tmp_path / "t.csv")
    with fitline.Client(url) as client:
        batch = client.fit_batch(tmp_path / "t.csv", target="y", group_by="ID")
    assert batch == fitline.fit_batch(tmp_path / "t.csv", target="y", group_by="ID")
    assert [result.id for result in batch.results] == frame["id"].unique(
        maintain_order=True
    ).to_list()
    results = {result.id: result for result in batch.results}
    for row, code in (100, "missing_value"), (200, "invalid_value"):
        error = results.pop(frame["id"][row]).error
        assert (error.code, error.row, f"line {row + 2}" in error.detail) == (code, row, True)
    for each in series:
        if each["id"] in results:
            close(results[each["id"]].coefficients, [stats.linregress(each["x"], each["y"]).slope])
