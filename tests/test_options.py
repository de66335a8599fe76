"""Every combination of options works, or is refused with the reason."""

import itertools

import numpy as np
import pytest

import fitline
from tests.support import LINE, close, noisy, parameters, refusal

METHODS = [
    {},
    {"method": "curve_fit"},
    {"method": "gd"},
    {"method": "gd", "learning_rate": 0.1, "standardize": True, "momentum": 0.8},
    {"method": "gd", "learning_rate": 1e-4, "batch_size": 7, "max_iterations": 5},
]
PENALTIES = [{}, {"l1": 0.05}, {"l2": 0.1}, {"l1": 0.05, "l2": 0.1, "positive": True}]
EXTRAS = [{}, {"covariance": "HC3"}, {"include": ["diagnostics"]}, {"include": ["path"]}]


def is_refused(options):
    method, penalised = options.get("method"), "l1" in options or "l2" in options
    path = options.get("include") == ["path"]
    return (penalised and (method == "curve_fit" or "covariance" in options)) or (
        path and method != "gd"
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_grid(random, method, penalty):
    numbers, y = noisy(random, 45, 1)
    x = {"size": numbers[:, 0], "site": ["a", "b", "c"] * 15}
    choices = EXTRAS, [1, 2], [True, False], [None, random.uniform(1, 2, 45)]
    for extra, degree, intercept, weights in itertools.product(*choices):
        model = {"degree": degree, "fit_intercept": intercept, "weights": weights, **penalty}
        options = {**model, **method, **extra}
        if is_refused(options):
            error = refusal(fitline.fit, x, y, **options)
            assert (error.code, error.field in options) == ("invalid_option", True)
            continue
        fit = fitline.fit(x, y, predict_at=x, **options)
        assert fit.converged != ("batch_size" in method), options
        assert (fit.inference is None) == (bool(penalty) or not fit.converged)
        if fit.converged:
            expected = parameters(fitline.fit(x, y, **model))
            assert parameters(fit) == pytest.approx(expected, abs=1e-7)
        dummies = np.tile(np.eye(3), (15, 1))[:, intercept:]
        design = np.column_stack([numbers ** np.arange(1, degree + 1), dummies])
        close(fit.prediction.predictions, design @ fit.coefficients + fit.intercept, 9)


@pytest.mark.parametrize(
    ("options", "field", "advice"),
    [
        ({"alpha": 1}, "alpha", "learning_rate (the step of gradient descent) or l2"),
        ({"dgree": 2}, "dgree", "Did you mean degree"),
        ({"method": "newton"}, "method", "gradient_descent"),
        ({"degree": 0}, "degree", "greater than or equal to 1"),
        ({"l2": float("nan")}, "l2", "finite"),
        ({"confidence": 95}, "confidence", "less than 1"),
        ({"max_iterations": 5}, "max_iterations", "no effect on least_squares"),
        ({"method": "gd", "momentum": 0.5}, "momentum", "Set learning_rate"),
        ({"method": "gd", "learning_rate": 0.1, "seed": 1}, "seed", "Set batch_size"),
        (
            {"method": "gd", "fit_intercept": False, "initial_intercept": 1},
            "initial_intercept",
            "fit_intercept",
        ),
        ({"predict_weights": [1]}, "predict_weights", "without predict_at"),
        ({"X": [1, 2, 3, 4]}, "x", "not both"),
    ],
)
def test_refusals_give_the_remedy(options, field, advice):
    error = refusal(fitline.fit, **LINE, **options)
    assert (error.code, error.field) == ("invalid_option", field)
    assert advice in error.detail


def test_nulls_and_defaults_are_always_accepted():
    defaults = {
        "max_iterations": 10_000,
        "tolerance": 1e-10,
        "momentum": 0,
        "standardize": False,
        "seed": 0,
    }
    defaults |= {
        "initial_coefficients": [0],
        "initial_intercept": 0,
        "learning_rate": None,
        "l1": 0,
    }
    assert fitline.fit(**LINE, **defaults, weights=None, degree=None) == fitline.fit(**LINE)


@pytest.mark.parametrize("name", ["GD", "Gradient Descent", "gradient-descent", "gradientdescent"])
def test_method_spellings(name):
    assert fitline.fit(**LINE, method=name).method == "gradient_descent"


def test_a_diverging_descent_does_not_hide_the_others():
    compared = fitline.compare(**LINE, learning_rate=5)
    assert compared.results["gradient_descent"].error.code == "diverged"
    close(compared.results["curve_fit"].coefficients, [1.94])
    assert compared.max_difference["gradient_descent"] is None


def test_a_comparison_measures_from_least_squares_even_unasked():
    compared = fitline.compare(**LINE, methods=["gd"], max_iterations=0)
    assert compared.max_difference == {"gradient_descent": pytest.approx(1.94)}
    assert (
        refusal(fitline.compare, **LINE, methods=["ols"], learning_rate=0.1).field
        == "learning_rate"
    )
