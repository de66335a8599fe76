"""Penalties, descent and influence on data at the edge of what arithmetic can tell."""

import numpy as np
import pytest
from scipy import optimize

import fitline
from tests import exact
from tests.support import close, codes, errors, parameters, refusal

WAVE = np.sin(np.arange(40) / 4)


@pytest.mark.parametrize("method", ["ols", "gd"])
def test_shares_that_sum_to_one_stay_modest_when_kept_positive(random, method):
    for _ in range(40):
        x = random.dirichlet([1, 1, 1], 30)
        y = x @ [1, 2, 3] + 0.1 * random.normal(size=30)
        fit = fitline.fit(x, y, positive=True, method=method)
        _, distance = optimize.nnls(x[:, 1:] - x[:, 1:].mean(axis=0), y - y.mean())
        close(fit.statistics.rmse, distance / 30**0.5)
        assert (fit.converged, max(fit.coefficients) < 10) == (True, True)
    assert fitline.fit(
        [0.1 + 0.2, 0.3] * 2, [2, 1, 3, 1], positive=True, method=method
    ).coefficients == [0]


@pytest.mark.parametrize(("offset", "degree"), [(1.7e9, 2), (19_723, 5), (1e6, 4), (0, 2)])
@pytest.mark.parametrize("method", ["ols", "gd"])
def test_a_collinear_polynomial_predicts_as_well_as_it_claims(random, offset, degree, method):
    a, b = random.normal(size=(2, 40))
    x, y = np.column_stack([a, b, a + b + offset]), a + b + random.normal(size=40)
    fit = fitline.fit(x, y, degree=degree, predict_at=x, method=method)
    assert codes(fit) + codes(fit.prediction) == ["collinear"]
    close(np.sqrt(np.mean((fit.prediction.predictions - y) ** 2)), fit.statistics.rmse, 5)


@pytest.mark.parametrize(
    ("start", "degree", "l2"),
    [(1990, 10, 1e-6), (1990, 10, 1), (19_723, 6, 1e-6), (1.7e9, 3, 1e-6)],
)
def test_ridge_on_powers_of_offset_columns(start, degree, l2):
    x = start + np.arange(40.0)
    fit = fitline.fit(x, WAVE, degree=degree, l2=l2)
    assert fit.converged
    close(parameters(fit), exact.least_squares([x], WAVE, degree, l2=l2)[0])


def test_a_vanishing_lasso_is_least_squares_or_says_that_it_failed():
    x = 1.7e9 + 3600 * np.arange(40.0)
    close(
        parameters(fitline.fit(x, WAVE, degree=4, l1=1e-60)), exact.least_squares([x], WAVE, 4)[0]
    )
    assert (
        codes(fitline.fit(1.7e9 + np.arange(40.0), WAVE, degree=8, l2=1e-200))[0] == "not_converged"
    )


@pytest.mark.parametrize("gap", [1e-9, 1e-10, 1e-11])
def test_descent_on_nearly_dependent_columns(random, gap):
    for _ in range(10):
        a, b, y = random.normal(size=(3, 30))
        x = np.array([a, a + gap * b])
        fit = fitline.fit(x.T, y, method="gd", tolerance=1e-8)
        assert fit.converged
        close(fit.coefficients, exact.least_squares(x, y)[0][1:], 7)


def test_the_rank_never_exceeds_the_rows(random):
    for _ in range(20):
        x = np.round(random.normal(size=(3, 6)), 1) + 1e4
        compared = fitline.compare(x, [0, 1, 4], degree=2, fit_intercept=False)
        assert {result.statistics.rank for result in compared.results.values()} == {3}


@pytest.mark.parametrize("rows", [5, 200_000])
@pytest.mark.parametrize("sentinel", [1e5, 9_999_999])
def test_a_gross_outlier_is_studentized_by_the_other_rows(random, rows, sentinel):
    x = np.arange(rows + 1.0)
    y = np.append(x[:-1] / rows + random.normal(size=rows), sentinel)
    # The t statistic of an indicator of that one row.
    values, spreads = exact.least_squares([x, 1.0 * (x == rows)], y)
    studentized = fitline.fit(x, y, include="diagnostics").diagnostics.studentized_residuals
    close(studentized[-1], values[-1] / spreads[-1])


def test_a_row_that_fits_itself_adds_no_robust_error():
    fit = fitline.fit({"g": list("aaaab")}, [1, 3, 2, 5, 9], covariance="HC0", fit_intercept=False)
    assert (errors(fit)[1], fit.inference[1].p_value) == (0, None)


@pytest.mark.parametrize("method", ["gd", "curve_fit"])
@pytest.mark.parametrize("y", [[0.7] * 4, [0.1 + 0.2, 0.3] * 2])
def test_a_constant_target_has_coefficients_of_exactly_zero(method, y):
    fit = fitline.fit([[1, 2, 7], [2, 4, 7], [3, 6, 7], [5, 10, 7]], y, method=method)
    assert (fit.converged, fit.coefficients) == (True, [0, 0, 0])


def test_weights_too_far_apart_give_no_broken_model():
    x, weights = {"a": [0, 0], "b": [0, 0], "c": [-1, 0]}, [6.953683014158766e-276, 2.0**107]
    assert refusal(fitline.fit, x, [0, 0], weights=weights, degree=2).code == "invalid_value"


def test_intervals_far_from_the_data():
    fit = fitline.fit([1, 2, 3, 5], [1, 3, 2, 6])
    close(fit.predict([1e160]).confidence_interval.upper, [1e160 * fit.inference[1].upper])
