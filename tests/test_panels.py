"""Fixed effects, many levels, and the errors that hold for panels and time series."""

import json
import subprocess

import numpy as np
import pandas as pd
import pyfixest
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import anova_lm

import fitline
from tests.support import FITLINE, close, codes, errors, parameters, refusal


@pytest.fixture
def panel(random):
    rows = 2400
    firm, year = np.sort(random.integers(0, 120, rows)), random.integers(0, 9, rows)
    a = random.normal(size=rows) + firm / 50
    b, w = random.normal(1e4, 1, rows), random.uniform(0.5, 2, rows)
    y = 2 * a - b + np.sin(firm) + year / 3 + random.normal(size=rows) * (1 + firm % 3)
    labels = {"firm": [f"f{k:03}" for k in firm], "year": [f"y{k}" for k in year]}
    return pd.DataFrame({"a": a, "b": b, "w": w, "y": y, "size": firm * 0.1, **labels})


@pytest.fixture(params=["memory", "blocks", "dask"])
def fit(request, tmp_path, small_blocks):
    def fit(data, formula, **options):
        if request.param == "memory":
            return fitline.fit(data=data, formula=formula, **options)
        for k, start in enumerate(range(0, len(data), 700)):
            data[start : start + 700].to_csv(tmp_path / f"{k}.csv", index=False)
        if request.param == "dask":
            options["scheduler"] = request.getfixturevalue("cluster").scheduler.address
        return fitline.fit_table(tmp_path, formula=formula, **options)

    return fit


def saved(fit):
    return json.loads(fit.to_json())["model"]


@pytest.mark.parametrize("weights", [None, "w"])
def test_clustered_errors_match_statsmodels(fit, panel, weights):
    groups = {"groups": panel.firm.factorize()[0]}
    model = smf.wls("y ~ a + I(b - 1e4)", panel, weights=panel.w if weights else 1.0)
    truth = model.fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    got = fit(panel, "y ~ a + I(b - 1e4)", cluster="firm", weights=weights)
    close(errors(got), truth.bse)
    close([row.p_value for row in got.inference[1:]], truth.pvalues[1:], 7)
    assert (got.settings.covariance, got.settings.clusters) == ("cluster", 120)


def test_clusters_and_sigma_may_be_lists_beside_x(panel):
    named = fitline.fit(data=panel, formula="y ~ a", cluster="firm")
    close(errors(fitline.fit(panel.a, panel.y, cluster=panel.firm.tolist())), errors(named))
    named = fitline.fit(data=panel, formula="y ~ a", sigma="w")
    close(errors(fitline.fit(panel.a, panel.y, sigma=panel.w.to_numpy())), errors(named))


@pytest.mark.parametrize("lags", [None, 0, 30, 900])
def test_hac_errors_match_statsmodels(fit, panel, lags):
    used = int(4 * 24 ** (2 / 9)) if lags is None else lags
    settings = {"maxlags": used, "use_correction": True}
    truth = smf.ols("y ~ a + w", panel).fit(cov_type="HAC", cov_kwds=settings)
    got = fit(panel, "y ~ a + w", covariance="HAC", lags=lags)
    close(errors(got), truth.bse)
    assert got.settings.lags == used


def test_a_wandering_series_is_warned_of_and_hac_needs_its_order(random):
    times, y = pd.date_range("2024-01-01", periods=80), random.normal(size=80)
    assert codes(fitline.fit(times, y.cumsum())) == ["autocorrelated"]
    assert (
        codes(fitline.fit(times, y))
        == codes(fitline.fit(times, y.cumsum(), covariance="HAC"))
        == []
    )
    assert (
        "order" in refusal(fitline.fit, times[random.permutation(80)], y, covariance="HAC").detail
    )


@pytest.mark.parametrize("sigma", ["w", 1.5])
def test_known_sigma_is_not_rescaled(fit, panel, sigma):
    spread = panel.w if sigma == "w" else np.full(len(panel), sigma)
    truth = smf.wls("y ~ a", panel, weights=spread**-2.0).fit(cov_type="fixed scale")
    got = fit(panel, "y ~ a", sigma=sigma)
    close([*errors(got), got.statistics.chi_squared], [*truth.bse, truth.ssr])
    assert got.statistics.chi_squared_p_value == pytest.approx(stats.chi2.sf(truth.ssr, 2398))
    band = fitline.predict(saved(got), panel[["a"]]).confidence_interval
    close(band.upper, truth.get_prediction(panel).conf_int()[:, 1])
    assert refusal(fitline.fit, [1, 2, 3], [1, 2, 4], sigma=[1, -1, 1]).row == 1


@pytest.mark.parametrize("covariance", ["classical", "HC3"])
@pytest.mark.filterwarnings("ignore")
def test_anova_is_of_type_two(panel, covariance):
    formula, robust = "y ~ a*year + w", "hc3" if covariance == "HC3" else None
    truth = anova_lm(smf.ols(formula, panel).fit(), typ=2, robust=robust)
    got = fitline.fit(data=panel, formula=formula, covariance=covariance, include=["anova"]).anova
    assert [row.term for row in got] == ["a", "year", "w", "a:year"]
    for row in got:
        expected = truth.loc[row.term, ["df", "F", "PR(>F)"]]
        close([row.degrees_of_freedom, row.f, row.p_value], expected, 7)


@pytest.mark.parametrize("absorb", [["firm"], ["firm", "year"]])
@pytest.mark.parametrize(
    "options", [{}, {"cluster": "firm"}, {"weights": "w"}, {"cluster": "year"}]
)
def test_absorbed_effects_match_pyfixest(fit, panel, absorb, options):
    vcov = {"CRV1": options["cluster"]} if "cluster" in options else "iid"
    formula, weights = f"y ~ a + b | {' + '.join(absorb)}", options.get("weights")
    dummies = smf.wls(
        formula.replace("b |", "I(b - 1e4) +"), panel, weights=panel.w if weights else 1.0
    )
    truth, whole = pyfixest.feols(formula, panel, vcov=vcov, weights=weights), dummies.fit()
    got = fit(panel, "y ~ a + b", absorb=absorb, **options)
    close(got.coefficients, whole.params[-2:])
    close(errors(got)[-2:], truth.se(), 6)
    close(
        [got.statistics.within_r_squared, got.statistics.r_squared],
        [truth._r2_within, truth._r2],
        6,
    )
    close(fitline.predict(saved(got), panel).predictions, whole.fittedvalues)


def test_a_term_that_the_effects_absorb_has_no_estimate(panel):
    got = fitline.fit(data=panel, formula="y ~ a + size", absorb="firm")
    assert "absorbed" in codes(got)
    assert got.inference[-1].std_error is None
    close(got.coefficients[0], smf.ols("y ~ a + firm", panel).fit().params["a"])


def test_predictions_that_the_effects_leave_open_are_flagged(panel):
    apart = panel.assign(year=panel.year + (panel.firm < "f060").astype(str))
    for data, formula, expected in (
        (panel, "y ~ a*year", []),
        (panel, "y ~ a + size", ["not_estimable"]),
        (apart, "y ~ a", ["not_estimable"]),
    ):
        got = fitline.fit(data=data, formula=formula, absorb=["firm", "year"])
        assert codes(fitline.predict(saved(got), data)) == expected


@pytest.mark.parametrize("formula", ["y ~ a*C(k)", "y ~ a + k"])
def test_an_absorbed_column_may_be_in_the_formula_too(panel, formula, tmp_path):
    data = panel.assign(k=np.arange(len(panel)) % 4)
    options = {"data": data, "formula": formula, "absorb": "k"}
    fitline.fit(**options).save(tmp_path / "model.json")
    data.to_csv(tmp_path / "new.csv", index=False)
    command = [*FITLINE, "predict", tmp_path / "model.json", tmp_path / "new.csv", "--json"]
    answer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    close(answer["predictions"], smf.ols(formula.replace("+ k", "+ C(k)"), data).fit().fittedvalues)
    for kind in ("fit", "effects", "compare"):
        assert b"<svg" in fitline.plot(kind=kind, **options)


def test_descent_reaches_the_same_absorbed_fit(panel):
    options = {"data": panel, "formula": "y ~ a + b", "absorb": ["firm", "year"]}
    close(fitline.fit(**options, method="gd").coefficients, fitline.fit(**options).coefficients, 5)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("right", ["firm + a + year", "firm", "0 + firm + a"])
def test_many_reported_levels_match_dummies(fit, panel, right, weights):
    panel = panel.assign(y=panel.y + panel.b)  # statsmodels would lose digits to b's offset
    truth = smf.wls(f"y ~ {right}", panel, weights=panel.w if weights else 1.0).fit()
    got = fit(panel, f"y ~ {right}", weights=weights, categorical="firm")
    names = truth.params.index.str.replace(r"\[(T\.)?(.*)\]", r"=\2", regex=True).str.lower()
    rows = {row.term: row for row in got.inference}
    assert sorted(rows) == sorted(names)
    close([rows[name].estimate for name in names], truth.params, 9)
    close([rows[name].std_error for name in names], truth.bse)
    found = got.statistics
    total = truth.uncentered_tss if right.startswith("0") else truth.centered_tss
    close([found.r_squared, found.degrees_of_freedom], [1 - truth.ssr / total, truth.df_resid])
    if not right.startswith("0"):
        close(found.f_statistic, truth.fvalue, 8)
    band = fitline.predict(saved(got), panel).confidence_interval
    close(band.lower, truth.get_prediction(panel).conf_int()[:, 0])


@pytest.mark.parametrize(
    ("formula", "warning"),
    [("y ~ size + C(firm)", "collinear"), ("I(size + a/8) ~ a + C(firm)", "exact_fit")],
)
def test_many_levels_keep_the_answers_of_few_in_degenerate_fits(panel, formula, warning):
    got = fitline.fit(data=panel, formula=formula)
    assert codes(got) == [warning]
    assert None not in got.coefficients


def test_a_model_grows_with_its_levels_and_not_with_their_square(random):
    x, y = random.normal(size=(2, 20_000))
    levels = [f"s{k}" for k in random.integers(0, 1500, 20_000)]
    got = fitline.fit({"x": x, "site": levels}, y, categorical="site")
    assert len(got.terms) == 1500
    assert len(json.dumps(saved(got))) < 200 * 1500


def test_weights_may_be_an_expression_and_the_model_keeps_it(fit, panel):
    truth = smf.wls("y ~ w", panel, weights=panel.w**-2).fit()
    got = fit(panel, "y ~ w", weights="1/w^2")
    band = fitline.predict(saved(got), panel[["w"]]).prediction_interval
    close(band.upper, truth.get_prediction(panel, weights=panel.w**-2).conf_int(obs=True)[:, 1])


def test_new_rows_get_weights_where_they_have_the_columns_and_a_value(panel):
    truth = smf.wls("y ~ a", panel, weights=panel.w**-2).fit()
    model = saved(fitline.fit(data=panel, formula="y ~ a", weights="1/w^2"))
    band = fitline.predict(model, {"a": [1, 1], "w": [2, 0]}).prediction_interval
    expected = truth.get_prediction({"a": [1]}, weights=0.25).conf_int(obs=True)[0, 1]
    assert band.upper == [pytest.approx(expected, rel=1e-10), None]
    assert codes(fitline.predict(model, {"a": [1]})) == ["weights_needed"]


def test_weights_from_fitted_values_are_their_own_fixed_point(fit, random):
    x = random.uniform(1, 50, 900)
    data = pd.DataFrame({"x": x, "y": (2 + 3 * x) * random.normal(1, 0.1, 900)})
    got = fit(data, "y ~ x", weights="1/fitted^2")
    weights = (got.intercept + got.coefficients[0] * x) ** -2
    truth = smf.wls("y ~ x", data, weights=weights).fit()
    close([*parameters(got), *errors(got)], [*truth.params, *truth.bse], 8)
