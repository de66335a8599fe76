import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import fitline
from fitline.data.files import text
from tests.support import LINE, close, codes, errors, noisy, parameters, refusal


def spiked(random, rows, columns):
    x, y = noisy(random, rows, columns)
    return x, y + 30 * (random.random(rows) < 0.1)


def theirs(x, y):
    return sm.RLM(y, sm.add_constant(x)).fit(conv="coefs", tol=1e-13, maxiter=1000)


@pytest.mark.parametrize(("rows", "columns"), [(15, 1), (200, 3), (30_000, 6)])
def test_against_statsmodels(random, rows, columns):
    x, y = spiked(random, rows, columns)
    fit, expected = fitline.fit(x, y, loss="huber", include="diagnostics"), theirs(x, y)
    close(parameters(fit) + errors(fit), [*expected.params, *expected.bse], 8)
    close(fit.statistics.scale, expected.scale, 8)
    close(fit.diagnostics.robust_weights, expected.weights, 7)
    close(fit.predict(x[:3]).predictions, expected.fittedvalues[:3], 8)
    close(fit.loss_history[-1], expected.scale**2 * expected.model.M.rho(expected.sresid).mean(), 8)
    assert (fit.converged, fit.settings.loss, len(fit.loss_history)) == (
        True,
        "huber",
        fit.iterations + 1,
    )


def test_weights_are_precisions(random):
    (x, y), weights = spiked(random, 80, 2), random.uniform(0.2, 5, 80)
    roots = np.sqrt(weights)
    expected = sm.RLM(y * roots, sm.add_constant(x) * roots[:, None]).fit(conv="coefs", tol=1e-13)
    fit = fitline.fit(x, y, weights=weights, loss="huber")
    close(
        [*parameters(fit), *errors(fit), fit.statistics.scale],
        [*expected.params, *expected.bse, expected.scale],
        8,
    )


def test_units_and_offsets_do_not_matter(random):
    x, y = spiked(random, 60, 1)
    x = x.round(2) * 100
    moved = fitline.fit(x.round() + 1e9, y * 1e-80, loss="huber", degree=2)
    close(moved.coefficients[1], 1e-80 * theirs(np.c_[x.round(), x.round() ** 2], y).params[2], 8)


def test_most_rows_on_the_line():
    y = 5.0 + 2 * np.arange(12)
    y[[3, 8]] = 90, -40
    fit = fitline.fit(range(12), y, loss="huber")
    close(parameters(fit), [5, 2])
    assert (fit.converged, fit.statistics.scale, codes(fit)) == (True, 0, ["exact_fit"])


@pytest.mark.parametrize("room", [True, False])
def test_from_a_file_in_many_blocks(random, tmp_path, monkeypatch, room):
    monkeypatch.setattr(text, "BLOCK", 2**16)
    monkeypatch.setattr("fitline.execution.work.spare", lambda _: room)
    x, y = spiked(random, 8000, 2)
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}).write_csv(tmp_path / "t.csv")
    fit = fitline.fit_table(tmp_path / "t.csv", "y", loss="huber")
    close(parameters(fit), theirs(x, y).params, 8)


def test_a_batch_gives_each_series_its_own_answer(random):
    series = [dict(zip("xy", spiked(random, 10 + k, 1), strict=True)) for k in range(30)]
    for each, result in zip(series, fitline.fit_batch(series, loss="huber").results, strict=True):
        alone = fitline.fit(**each, loss="huber")
        assert (result.inference, result.loss_history) == (alone.inference, alone.loss_history)
        close(parameters(result), theirs(each["x"], each["y"]).params, 7)


@pytest.mark.parametrize("options", [{"l2": 1}, {"covariance": "HC1"}, {"method": "curve_fit"}])
def test_what_it_cannot_do_is_refused(options):
    assert refusal(fitline.fit, **LINE, loss="huber", **options).field in options
