"""Against exact arithmetic, on data that costs other tools their digits."""

import numpy as np
import polars as pl
import pytest

import fitline
from tests import exact
from tests.support import close, codes, errors, parameters

ROWS = 300_000


def well_behaved(random):
    x = random.normal(size=(3, ROWS))
    return x, x.sum(axis=0) + random.normal(size=ROWS)


def near_collinear(random, gap=1e-7):
    base = random.normal(size=ROWS)
    x = np.array([base, base + gap * random.normal(size=ROWS), random.normal(size=ROWS)])
    return x, x.sum(axis=0) + random.normal(size=ROWS)


def just_inside_float64(random):
    return near_collinear(random, 2e-2)


def barely_independent(random):
    return near_collinear(random, 1e-12)


def timestamps(random):
    x = 1.79e12 + np.arange(ROWS, dtype=float)[None] * 250
    return x, 1e-6 * (x[0] - x[0, 0]) + random.normal(size=ROWS)


def near_exact(random):
    x = random.normal(size=(2, ROWS))
    return x, 3 * x[0] - 2 * x[1] + 5 + 1e-11 * random.normal(size=ROWS)


def huge_first_row(random):
    x, y = well_behaved(random)
    x[:, 0], y[0] = [1e12, -3e11, 7e11], 2e12
    return x, y


def sorted_with_a_jump(random):
    x, y = well_behaved(random)
    x[0, ROWS // 2 :] += 1e9
    return x, y


def extreme_units(random):
    x, y = well_behaved(random)
    return x * [[1e-18], [1e60], [1]], y * 1e30


def assert_ten_digits(fit, expected):
    values, spreads = expected
    got = [row.estimate for row in fit.inference]
    assert (np.abs(np.subtract(got, values)) <= 1e-10 * np.maximum(np.abs(values), spreads)).all()
    close(errors(fit), spreads)


@pytest.mark.parametrize(
    "make",
    [
        well_behaved,
        just_inside_float64,
        near_collinear,
        barely_independent,
        timestamps,
        near_exact,
        huge_first_row,
        sorted_with_a_jump,
        extreme_units,
    ],
)
def test_ten_digits_at_size(random, make, tmp_path):
    x, y = make(random)
    expected = exact.least_squares(x, y)
    fit = fitline.fit(x.T, y)
    assert fit.warnings == []
    assert_ten_digits(fit, expected)
    pl.DataFrame(x.T).with_columns(y=y).write_parquet(tmp_path / "t", row_group_size=50_000)
    assert_ten_digits(fitline.fit_table(tmp_path / "t", "y"), expected)


@pytest.mark.parametrize("intercept", [True, False])
def test_ten_digits_with_wild_weights(random, intercept):
    x, y = well_behaved(random)
    x, weights = x + 1000, np.exp(4 * random.normal(size=ROWS))
    fit = fitline.fit(x.T, y, weights=weights, fit_intercept=intercept)
    assert_ten_digits(fit, exact.least_squares(x, y, intercept=intercept, weights=weights))


def test_a_full_set_of_dummies_is_collinear(random):
    group = random.integers(5, size=1_000_000)
    y = group + random.normal(size=len(group))
    fit = fitline.fit(np.eye(5)[group], y)
    means = np.array([y[group == k].mean() for k in range(5)])
    assert codes(fit) == ["collinear"]
    assert fit.statistics.rank == 5
    close(parameters(fit), [means.mean(), *(means - means.mean())], 9)
    assert errors(fit) == [None] * 6


@pytest.mark.parametrize(
    ("low", "high", "degree"), [(-9, -3, 10), (0, 20, 5), (1550, 1551, 3), (-1, 1, 20)]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_thirteen_digits_on_polynomials(random, low, high, degree, intercept):
    x = random.uniform(low, high, 80)
    y = np.sin(x) + 0.01 * random.normal(size=80)
    values, spreads = exact.least_squares([x], y, degree, intercept)
    fit = fitline.fit(x, y, degree=degree, fit_intercept=intercept)
    close(parameters(fit)[not intercept :], values, 13)
    close(errors(fit), spreads, 13)
    descent = fitline.fit(x, y, degree=degree, fit_intercept=intercept, method="gd")
    assert descent.converged
    close(parameters(descent)[not intercept :], values, 8)


def test_times_keep_their_nanoseconds(random):
    ticks = np.cumsum(random.integers(1, 500, 200))
    y = 1e-3 * ticks + random.normal(size=200)
    (_, slope), (_, error) = exact.least_squares([ticks], y)
    times = np.datetime64("2026-03-01T00:00:00", "ns") + ticks
    for x in (times, [str(time) for time in times]):
        fit = fitline.fit(x, y, time_unit="second")
        close([fit.coefficients[0], errors(fit)[1]], [slope * 1e9, error * 1e9], 12)


def test_float32_and_integers_are_taken_as_they_are(random):
    x, y = random.normal(size=(2, 500)).astype(np.float32), random.integers(-99, 99, 500, np.int8)
    close(parameters(fitline.fit(x.T, y)), exact.least_squares(x, y)[0], 14)
