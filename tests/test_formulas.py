"""Formulas, against statsmodels and exact arithmetic."""

import json
import re
import subprocess
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import fitline
from tests.support import FITLINE, LINE, close, codes, errors, parameters, refusal

FACTORS = {"a": "a", "b": "b", "log(c)": "np.log(c)", "c^2": "I(c ** 2)", "g": "g", "h": "h"}


def frame(random, rows=300):
    data = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.normal(8, 1, rows),
            "c": random.uniform(1, 5, rows),
            "g": random.choice(["p", "q", "r"], rows),
            "h": random.choice(["u", "v"], rows),
        }
    )
    signal = data.a * (data.g == "q") + data.b / 4 + np.log(data.c)
    return data.assign(y=3 + signal + random.normal(0, 0.4, rows))


def by_factors(names, values):
    """statsmodels names and orders a term's factors in its own way."""
    ours = {theirs: name for name, theirs in FACTORS.items()} | {"Intercept": "intercept"}
    return {
        frozenset(re.sub(r"\[(T\.)?(.*)\]", r"=\2", ours.get(f, f)) for f in name.split(":")): value
        for name, value in zip(names, values, strict=True)
    }


def random_formula(random):
    """Each interaction comes with its margins, where R's coding and statsmodels' are the same."""
    terms = [random.choice(list(FACTORS), random.integers(1, 4), replace=False) for _ in range(3)]
    ending = random.choice(["", " - 1"])
    ours = " + ".join("*".join(term) for term in terms)
    theirs = " + ".join("*".join(FACTORS[f] for f in term) for term in terms)
    return f"y ~ {ours}{ending}", f"y ~ {theirs}{ending}"


@pytest.mark.parametrize("seed", range(60))
def test_random_formulas_agree_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    (ours, theirs), data, new = random_formula(random), frame(random), frame(random, 9)
    fit, truth = fitline.fit(data=data, formula=ours), smf.ols(theirs, data).fit(method="qr")
    names = [row.term for row in fit.inference]
    got = by_factors(names, [(row.estimate, row.std_error) for row in fit.inference])
    expected = by_factors(truth.params.index, zip(truth.params, truth.bse, strict=True))
    assert got.keys() == expected.keys()
    for term, (estimate, error) in expected.items():
        assert got[term] == pytest.approx((estimate, error), abs=1e-7 * error)
    answer = fitline.predict(json.loads(fit.to_json())["model"], new)
    bands = truth.get_prediction(new).summary_frame()
    close(answer.predictions, bands["mean"], 8)
    close(answer.prediction_interval.upper, bands.obs_ci_upper, 8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("right", ["g*h", "g:h", "0 + g:h", "a*g*h", "g + g:h", "0 + a:g + h"])
def test_an_empty_cell_leaves_the_same_fit_as_in_statsmodels(random, right):
    data = frame(random).query("not (g == 'r' and h == 'v')")
    fit, truth = fitline.fit(data=data, formula=f"y ~ {right}"), smf.ols(f"y ~ {right}", data).fit()
    close(fit.predict(data).predictions, truth.fittedvalues, 9)
    assert fit.statistics.degrees_of_freedom == truth.df_resid
    empty = fit.predict([{"a": 1, "g": "r", "h": "v"}])
    assert ("not_estimable" in codes(empty)) == ("a:g +" not in right)


def exact_solution(columns, y):
    rows = [[sum(map(Fraction.__mul__, u, v)) for v in (*columns, y)] for u in columns]
    for k, pivot in enumerate(rows):
        pivot[:] = [value / pivot[k] for value in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [value - row[k] * p for value, p in zip(row, pivot, strict=True)]
    return [float(row[-1]) for row in rows]


@pytest.mark.parametrize("offset", [1e3, 1e6, 1.7e9])
@pytest.mark.parametrize("rows", [60, 3000])
def test_interactions_of_offset_columns_keep_ten_digits(random, offset, rows):
    u, v, noise = random.normal(size=(3, rows))
    data = {"a": offset + u, "b": 3 * offset + v, "g": random.choice(["p", "q"], rows)}
    data["y"] = u * v + u * u + (data["g"] == "q") * v + noise / 10
    a, b, y = (np.array(list(map(Fraction, data[name]))) for name in "aby")
    one, q = a * 0 + 1, a * 0 + (data["g"] == "q").astype(int).tolist()
    fit = fitline.fit(data=data, formula="y ~ a*b + a^2 + b*g")
    assert fit.terms == ["a", "b", "a^2", "g=q", "a:b", "b:g=q"]
    close(parameters(fit), exact_solution([one, a, b, a * a, q, a * b, b * q], y))


def test_a_spline_spans_the_natural_cubic_splines_at_the_quantiles(random):
    data, new = frame(random), pd.DataFrame({"c": [1.5, 3, 4.2]})
    knots = np.quantile(data.c, [0.25, 0.5, 0.75]).tolist()
    theirs = f"y ~ 0 + cr(c, knots={knots}, lower_bound={data.c.min()}, upper_bound={data.c.max()})"
    fit = fitline.fit(data=data, formula="y ~ spline(c, 4)")
    close(fit.predict(new).predictions, smf.ols(theirs, data).fit().predict(new), 9)
    beyond = fit.predict({"c": [6, 7, 8]}).predictions
    assert np.diff(beyond, 2) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("digits", [1, 9])
def test_knots_are_exact_however_long_the_files(random, tmp_path, digits):
    x = np.sort(random.lognormal(size=300_001).round(digits))
    for k, part in enumerate(np.array_split(x, 5)):
        pd.DataFrame({"x": part, "y": np.sin(part)}).to_parquet(tmp_path / f"{k}.parquet")
    learned = fitline.fit_table(tmp_path, formula="y ~ spline(x, 7)").model.learned
    close(learned["spline(x, 7)"].knots, np.quantile(x, np.linspace(0, 1, 8)), 14)


def test_a_log_target_is_predicted_in_its_own_units_with_its_offset(random):
    data = frame(random)
    fit = fitline.fit(data=data, formula="log(y) ~ a + offset(log(c))")
    truth = smf.ols("I(np.log(y / c)) ~ a", data).fit()
    close(parameters(fit), truth.params)
    answer, bands = fit.predict(data), truth.get_prediction(data).summary_frame()
    close(answer.linear_predictions, truth.fittedvalues + np.log(data.c), 8)
    close(answer.prediction_interval.lower, np.exp(bands.obs_ci_lower) * data.c)


def test_calendar_terms_follow_the_data_s_own_zone(random):
    times = pd.date_range("2024-01-01", periods=2000, freq="5h", tz="Asia/Tokyo")
    data = pd.DataFrame({"t": times, "y": random.normal(size=2000)})
    for name, key in {"month": times.month, "weekday": times.weekday, "hour": times.hour}.items():
        means = data.y.groupby(key).mean()
        for t in (times, [each.isoformat() for each in times]):
            fit = fitline.fit(data=data.assign(t=t), formula=f"y ~ 0 + {name}(t)")
            close(fit.coefficients, means)
            close(fit.predict({"t": t}).predictions, means[key])


def test_fourier_pairs_have_their_period_in_the_time_unit(random):
    times = pd.date_range("2024-01-01", periods=200, freq="7h")
    turn = 2 * np.pi * ((times - pd.Timestamp(0)) / pd.Timedelta("1h") % 24) / 24
    y = 2 + 3 * np.sin(turn) - np.cos(2 * turn) + random.normal(size=200)
    fit = fitline.fit({"t": times}, y, formula="y ~ fourier(t, 24, 2)", time_unit="hour")
    waves = [f(k * turn) for k in (1, 2) for f in (np.sin, np.cos)]
    close(parameters(fit), np.linalg.lstsq(np.c_[np.ones(200), *waves], y)[0], 8)


def test_a_reference_moves_the_baseline(random):
    data = frame(random)
    truth = smf.ols("y ~ C(g, Treatment('r')) + a", data).fit()
    for how in ({"formula": "y ~ g + a"}, {"target": "y", "features": ["g", "a"]}):
        fit = fitline.fit(data=data, reference={"g": "r"}, **how)
        assert fit.terms == ["g=p", "g=q", "a"]
        close(parameters(fit), truth.params)


def test_every_route_gives_the_same_fit(random, tmp_path, url, cluster, small_blocks):
    data, formula = frame(random, 3000).sort_values("g"), "log(y) ~ a*g + spline(c, 3) + b^2"
    data.to_csv(path := tmp_path / "a.csv", index=False)
    expected = fitline.fit(data=data, formula=formula)
    x, y = data.drop(columns="y"), data.y
    command = [*FITLINE, "fit", path, "--formula", formula, "--save", tmp_path / "model.json"]
    subprocess.run(command, check=True, capture_output=True)
    with fitline.Client(url) as client:
        fits = [
            fitline.fit(x, y, formula=formula),
            fitline.fit_table(path, formula=formula),
            fitline.fit_table(path, formula=formula, scheduler=cluster.scheduler.address),
            *fitline.fit_batch([{"x": x, "y": y}] * 2, formula=formula).results,
            *fitline.fit_batch(data.assign(k=1), formula=formula, group_by="k").results,
            client.fit(x, y, formula=formula),
            client.fit(data=data, formula=formula),
            client.fit_table(path, formula=formula),
            *client.fit_batch([{"x": x, "y": y}], formula=formula).results,
        ]
        predicted = [fitline.predict(tmp_path / "model.json", x), client.predict(expected, x)]
    for fit in fits:
        assert fit.terms == expected.terms
        close([*parameters(fit), *errors(fit)], [*parameters(expected), *errors(expected)], 9)
    for answer in predicted:
        close(answer.predictions, expected.predict(x).predictions)
    descent = fitline.fit(data=data, formula=formula, method="gradient_descent")
    close(parameters(descent), parameters(expected), 4)


@pytest.mark.parametrize(
    "options",
    [{"formula": "y ~ x3 + x2"}, {"absorb": "x1"}, {"cluster": "x1"}, {"categorical": "x1"}],
)
def test_rows_without_names_are_read_as_the_fit_s_were(random, options):
    x, y = np.c_[np.arange(400) % 70, random.normal(size=(400, 2))], random.normal(size=400)
    fit = fitline.fit(x, y, predict_at=x, **options)
    named = fit.predict({f"x{k + 1}": x[:, k] for k in range(3)}).predictions
    assert fit.prediction.predictions == named
    assert fitline.predict(json.loads(fit.to_json()), x.tolist()).predictions == named


@pytest.mark.parametrize("target", ["log(y + 1)", "I(log(1 + y))", "log10((y + 1)/2)"])
def test_a_shifted_log_is_undone_whole(random, target):
    data = frame(random)
    expected = np.expm1(smf.ols("np.log1p(y) ~ a", data).fit().fittedvalues)
    close(fitline.fit(data=data, formula=f"{target} ~ a").predict(data).predictions, expected)


def test_a_root_that_is_fitted_below_zero_is_warned_of():
    fit = fitline.fit(**LINE, formula="sqrt(y) ~ x")
    assert codes(fit.predict([2])) == []
    assert codes(fit.predict([2, -40])) == ["negative_root"]


def test_a_series_keeps_its_id():
    (fit,) = fitline.fit_batch([{"id": "a", **LINE}], formula="y ~ x").results
    assert (fit.id, fit.coefficients) == ("a", pytest.approx([1.94]))


@pytest.mark.parametrize("role", [{"cluster": "k"}, {"absorb": "k"}, {"weights": "1/k"}])
def test_the_column_of_series_has_no_second_role(random, role):
    data = frame(random).assign(k=1)
    assert "twice" in refusal(fitline.fit_batch, data, formula="y ~ a", group_by="k", **role).detail


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ a + + * b", "character 11"),
        ("y ~ a + lgo(c)", "log"),
        ("y ~ a + `cc`", "'c'"),
        ("y ~ log(a)", "In row"),
        ("y ~ log(g)", "categories"),
        ("y ~ month(a)", "dates"),
        ("y ~ __import__('os')", "character"),
        ("a + b", "~"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "deep"),
        ("y ~ " + "a + " * 50_000 + "a", "characters"),
        ("y ~ poly(a, 1000000000)", "max_degree"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(random, formula, words):
    assert words.lower() in refusal(fitline.fit, data=frame(random), formula=formula).detail.lower()


def expressions(inner):
    calls = ["log", "sqrt", "I", "C", "offset", "month", "exp", "", "-"]
    return st.one_of(
        st.builds("{}{}{}".format, inner, st.sampled_from("+-*:/^"), inner),
        st.builds("{}({})".format, st.sampled_from(calls), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["poly", "spline"]), inner, inner),
        st.builds("fourier({}, {}, {})".format, inner, inner, inner),
    )


EXPRESSIONS = st.recursive(st.sampled_from([*"abcgyt.0123", "1e308"]), expressions, max_leaves=6)
EXTRAS = [{}, {"absorb": "h"}, {"cluster": "h"}, {"include": ["anova"]}, {"weights": "1/fitted^2"}]


@given(st.one_of(st.just("y"), EXPRESSIONS), EXPRESSIONS, st.sampled_from(EXTRAS))
def test_any_formula_is_refused_or_predicts_from_its_saved_model(left, right, extras):
    data = frame(np.random.default_rng(1), 40).assign(t=pd.date_range("2024-01-20", periods=40))
    try:
        fit = fitline.fit(data=data, formula=f"{left} ~ {right}", **extras)
    except fitline.InputError:
        return
    saved = fitline.predict(json.loads(fit.to_json())["model"], data)
    assert saved.predictions == fit.predict(data).predictions
    assert len(saved.predictions) == 40
