import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import fitline
from tests.support import LINE, close, codes, noisy, refusal

SAVED = Path(__file__).with_name("saved_models")
PEOPLE = {"age": [30, 41, 52, 28, 60, 35], "site": list("ababba")}
PAY = [3.1, 4.9, 5.2, 3.8, 7.0, 3.3]


def test_a_model_is_all_that_predict_needs(http, tmp_path):
    new = {"site": ["b", "a"], "age": [33, 70], "unused": [0, 0]}
    fit = fitline.fit(PEOPLE, PAY, degree=2, confidence=0.8, predict_at=new)
    fit.save(tmp_path / "model.json")
    assert fit.predict(new) == fitline.predict(tmp_path / "model.json", new) == fit.prediction
    assert fit.predict([[33, "b"], [70, "a"]]) == fit.prediction
    answer = http.post("/predict", json={"model": fit.to_dict()["model"], "x": new}).json()
    assert answer == fit.prediction.to_dict()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_saved_models_still_open(path):
    """Never regenerate these files. Their expected values are statsmodels'."""
    saved = json.loads(path.read_text())
    prediction = fitline.predict(saved["model"], saved["x"], weights=saved.get("weights"))
    close(prediction.predictions, saved["predictions"], 8)
    close(prediction.confidence_interval.upper, saved["upper"], 8)


def test_predictions_are_right_where_the_coefficients_cancel():
    x = 1e6 + np.arange(12.0)

    def truth(value):
        return float((Fraction(value) - 10**6) ** 5 - 7 * (Fraction(value) - 10**6) ** 2)

    fit = fitline.fit(x, [truth(value) for value in x], degree=5)
    close(fit.predict([1e6 + 3.25]).predictions, [truth(1e6 + 3.25)], 13)


def test_a_weighted_fit_needs_new_weights():
    fit = fitline.fit(**LINE, weights=[1, 2, 3, 4])
    assert (fit.predict([5]).prediction_interval, codes(fit.predict([5]))) == (
        None,
        ["weights_needed"],
    )
    light, heavy = fit.predict([5, 5], weights=[1, 9]).prediction_interval.upper
    assert light > heavy
    assert refusal(fit.predict, [5], weights=[0]).code == "invalid_value"


def test_a_collinear_fit_determines_only_some_rows(random):
    x, y = noisy(random, 30, 1)
    fit = fitline.fit(np.column_stack([x, 3 * x + 0.1]), y)
    inside, both = fit.predict([[100, 300.1]]), fit.predict([[100, 300.1], [1, 3.1001]])
    assert inside.warnings == []
    close(
        inside.confidence_interval.upper, fitline.fit(x, y).predict([100]).confidence_interval.upper
    )
    assert codes(both) == ["not_estimable"]
    assert both.confidence_interval.upper[1] is None


def test_no_inference_means_no_intervals():
    for fit in (fitline.fit(**LINE, l2=1), fitline.fit([1, 2], [1, 3])):
        assert fit.predict([3]).confidence_interval is None


def test_no_rows_give_no_predictions():
    assert fitline.fit(PEOPLE, PAY).predict([]).predictions == []


@pytest.mark.parametrize(
    ("x", "code", "advice"),
    [
        ({"age": [1], "site": ["c"]}, "unknown_category", "'a', 'b'"),
        ({"age": [1], "stie": ["a"]}, "unknown_column", "'stie'"),
        ({"age": [None], "site": ["a"]}, "missing_value", "Row 0"),
        ({"age": ["old"], "site": ["a"]}, "invalid_value", "'old'"),
        ([1, 2], "shape_mismatch", "2 features"),
    ],
)
def test_bad_new_rows(x, code, advice):
    error = refusal(fitline.fit(PEOPLE, PAY).predict, x)
    assert (error.code, advice in error.detail) == (code, True)


@pytest.mark.parametrize(
    "change",
    [
        {"format": 3},
        {"centres": [0]},
        {"features": []},
        {"exponents": [0, 9999, 0]},
        {"coefficients": {"high": [[1] * 9], "low": []}},
    ],
)
def test_damaged_models(change):
    model = fitline.fit(**LINE).to_dict()["model"] | change
    assert refusal(fitline.predict, model, [1]).code == "invalid_model"
