"""What must not change an answer, and what must agree with statsmodels and scikit-learn."""

import numpy as np
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fitline
from fitline.core import summary
from fitline.core.factorization import factor
from fitline.core.rows import Term, rows_of
from tests.support import close, codes, errors, noisy, parameters


@st.composite
def problems(draw, most_rows=60):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    x, y = noisy(random, draw(st.integers(20, most_rows)), draw(st.integers(1, 5)))
    return x, y, random.uniform(0.2, 3, len(y)) if draw(st.booleans()) else None, random


def near(got, expected, tolerance):
    np.testing.assert_allclose(np.array(got, float), expected, rtol=tolerance, atol=tolerance)


def reference(x, y, weights, intercept=True):
    return sm.WLS(y, sm.add_constant(x) if intercept else x, 1.0 if weights is None else weights)


@given(problems(), st.integers(1, 3))
def test_row_order(problem, degree):
    x, y, weights, random = problem
    order = random.permutation(len(y))
    one = fitline.fit(x, y, weights=weights, degree=degree)
    other = fitline.fit(
        x[order], y[order], weights=None if weights is None else weights[order], degree=degree
    )
    close(parameters(other) + errors(other), parameters(one) + errors(one), 13)


@given(problems(), st.lists(st.integers(0, 20), max_size=6), st.sampled_from([0, 1e9]))
def test_splitting_and_merging(problem, cuts, jump):
    x, y, weights, _ = problem
    x[:7] += jump
    terms = [Term(0), Term(0, 2), *(Term(k) for k in range(1, x.shape[1]))]
    power = np.array([0, *(term.power for term in terms), 1])

    def solved(bounds):
        parts = [
            summary.summarise(rows_of(x.T, terms, y, weights, np.array(pair)), power)
            for pair in zip(bounds, bounds[1:], strict=False)  # noqa: RUF007
        ]
        system = factor(summary.merge(parts), np.zeros((1, len(power)), complex), True).at(0)
        return np.ldexp(system.to_plain(system.solution[None]).real[0], system.units)

    close(solved([0, *sorted(cuts), len(y)]), solved([0, len(y)]), 10 if jump else 13)


@given(problems(), st.integers(-400, 400), st.integers(-400, 400), st.integers(-200, 200))
def test_units(problem, x_power, y_power, weight_power):
    x, y, weights, _ = problem
    one = fitline.fit(x, y, weights=weights)
    scaled = None if weights is None else weights * 2.0**weight_power
    other = fitline.fit(x * 2.0**x_power, y * 2.0**y_power, weights=scaled)
    units = 2.0 ** np.array([y_power, *[y_power - x_power] * x.shape[1]])
    close([parameters(other), errors(other)], [parameters(one), errors(one)] * units, 13)
    close(other.statistics.r_squared, one.statistics.r_squared, 13)


@given(problems(), st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_offsets(problem, x_offset, y_offset):
    x, y = (np.round(values * 100) for values in problem[:2])  # whole numbers shift exactly
    one, other = fitline.fit(x, y), fitline.fit(x + x_offset, y + y_offset)
    close(other.coefficients + errors(other)[1:], one.coefficients + errors(one)[1:], 13)


@given(problems(), st.booleans(), st.integers(1, 2))
def test_the_three_methods_agree(problem, intercept, degree):
    x, y, weights, _ = problem
    compared = fitline.compare(x, y, weights=weights, fit_intercept=intercept, degree=degree)
    assert all(result.converged for result in compared.results.values())
    assert max(compared.max_difference.values()) < 1e-8
    losses = compared.results["gradient_descent"].loss_history
    assert len(losses) > 10
    assert losses == sorted(losses, reverse=True)


@given(problems(), st.booleans(), st.sampled_from(["classical", "HC0", "HC1", "HC2", "HC3"]))
def test_inference_against_statsmodels(problem, intercept, covariance):
    x, y, weights, _ = problem
    kind = "nonrobust" if covariance == "classical" else covariance
    theirs = reference(x, y, weights, intercept).fit(cov_type=kind, use_t=True)
    options = {"weights": weights, "fit_intercept": intercept, "covariance": covariance}
    fit = fitline.fit(
        x, y, confidence=0.9, predict_at=x[:4] + 1, predict_weights=[1, 2, 3, 4], **options
    )
    table = [
        [row.estimate, row.std_error, row.t, row.p_value, row.lower, row.upper]
        for row in fit.inference
    ]
    close(
        table,
        np.column_stack(
            [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)]
        ),
        7,
    )
    ours = fit.statistics
    close(
        [
            ours.r_squared,
            ours.adjusted_r_squared,
            ours.f_statistic,
            ours.f_p_value,
            ours.aic,
            ours.bic,
            ours.residual_std,
        ],
        [
            theirs.rsquared,
            theirs.rsquared_adj,
            theirs.fvalue,
            theirs.f_pvalue,
            theirs.aic,
            theirs.bic,
            theirs.scale**0.5,
        ],
        7,
    )
    new = np.column_stack([np.ones(4), x[:4] + 1])[:, not intercept :]
    frame = theirs.get_prediction(new).summary_frame(0.1)
    spread = np.sqrt(frame["mean_se"] ** 2 + theirs.scale / np.arange(1, 5))
    near(fit.prediction.confidence_interval.upper, frame["mean_ci_upper"], 1e-9)
    if covariance == "classical":
        lower = frame["mean"] - stats.t.ppf(0.95, theirs.df_resid) * spread
        near(fit.prediction.prediction_interval.lower, lower, 1e-9)
    else:
        assert fit.prediction.prediction_interval is None


def test_robust_errors_and_diagnostics_at_size(random):
    x, y = noisy(random, 150_000, 4)
    y += x[:, 0] * random.normal(size=len(y))
    theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC3")
    fit = fitline.fit(x, y, covariance="HC3", include="diagnostics", predict_at=x)
    close(errors(fit), theirs.bse)
    close(fit.diagnostics.leverage, theirs.get_influence().hat_matrix_diag, 9)
    near(fit.prediction.confidence_interval.lower, theirs.get_prediction().conf_int()[:, 0], 1e-6)


@given(problems(30))
def test_diagnostics_against_statsmodels(problem):
    x, y, weights, _ = problem
    design, root = sm.add_constant(x), np.sqrt(np.ones(len(y)) if weights is None else weights)
    whitened = sm.OLS(y * root, design * root[:, None]).fit()
    influence = whitened.get_influence()
    fit = fitline.fit(x, y, weights=weights, include=["diagnostics"])
    ours = fit.diagnostics
    near(ours.residuals, whitened.resid / root, 1e-9)
    near(ours.fitted, whitened.fittedvalues / root, 1e-9)
    near(ours.leverage, influence.hat_matrix_diag, 1e-9)
    near(ours.studentized_residuals, influence.resid_studentized_external, 1e-9)
    near(ours.cooks_distance, influence.cooks_distance[0], 1e-9)
    near(ours.durbin_watson, sm.stats.durbin_watson(whitened.resid), 1e-9)
    near(ours.breusch_pagan_p_value, het_breuschpagan(whitened.resid, design)[1], 1e-8)
    if weights is None:
        near(ours.vif, [variance_inflation_factor(design, k + 1) for k in range(x.shape[1])], 1e-9)
        centred = x - x.mean(axis=0)
        near(
            fit.statistics.condition_number,
            np.linalg.cond(centred / np.linalg.norm(centred, axis=0)),
            1e-9,
        )


@given(
    problems(),
    st.sampled_from([0, 0.02, 0.7]),
    st.sampled_from([0, 0.3]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["ols", "gd"]),
)
def test_penalties_against_scikit_learn(problem, l1, l2, positive, intercept, method):
    x, y, weights, _ = problem
    shared = {"fit_intercept": intercept, "positive": positive}
    if l1 or (l2 and positive):
        theirs = ElasticNet(
            l1 + l2, l1_ratio=max(l1 / (l1 + l2), 1e-12), tol=1e-14, max_iter=100_000, **shared
        )
    elif l2:
        theirs = Ridge(l2 * (len(y) if weights is None else weights.sum()), **shared)
    else:
        theirs = LinearRegression(**shared)
    theirs.fit(x, y, sample_weight=weights)
    fit = fitline.fit(x, y, weights=weights, l1=l1, l2=l2, method=method, **shared)
    assert fit.converged
    near(parameters(fit), [theirs.intercept_, *theirs.coef_], 1e-6)
    assert (np.array(fit.coefficients) == 0).tolist() == (theirs.coef_ == 0).tolist()


@given(problems(), st.integers(3, 25), st.sampled_from(["ols", "gd", "curve_fit"]))
def test_dependent_columns_give_the_pseudo_inverse(problem, rows, method):
    x, y, _, random = problem
    x = np.round(x * 8)
    x, y = np.column_stack([x, x @ random.integers(1, 4, (x.shape[1], 3))])[:rows], y[:rows]
    expected = np.linalg.pinv(x - x.mean(axis=0), 1e-10) @ (y - y.mean())
    fit = fitline.fit(x, y, method=method)
    assert "collinear" in codes(fit)
    near(fit.coefficients, expected, 1e-7)
