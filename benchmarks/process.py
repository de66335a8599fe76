"""fitline.fit, on arrays."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy import optimize
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge

import fitline
from benchmarks import data, peers, table
from benchmarks.data import random, shape


def race(work, x, y, groups, floor=None, tolerance=1e-6, **options):
    def ours():
        return fitline.fit(x, y, **options).coefficients

    table.race(work, "in process", ours, groups, floor, tolerance)


def plain(work, x, y, best=None, stock=None):
    groups = [(best, peers.fastest(x, y))]
    groups += [(stock, {"scikit-learn": lambda: peers.scikit_learn(x, y)})] * bool(stock)
    floor = (lambda: x.T @ x) if x.dtype == float else None
    race(f"{work}{shape(x)}", x, y, groups, floor)


def tiny():
    x, y = data.problem(100, 1)
    line, fit = x[:, 0].copy(), fitline.fit(x, y)
    race(shape(x), line, y, [(1, {"numpy.polyfit": lambda: np.polyfit(line, y, 1)[:1]})])
    predicting, fitting = (
        table.seconds(each) for each in (lambda: fit.predict([1.5]), lambda: fitline.fit(line, y))
    )
    table.row("predict one row", "in process", predicting, f"our fit of {shape(x)}", fitting, 1)


def sizes():
    plain("", *data.problem(100, 1))
    plain("", *data.problem(1000, 10))
    plain("", *data.problem(30_000, 5))
    for columns in (1, 2, 3):
        plain("", *data.problem(1_000_000, columns), best=2)
    plain("", *data.problem(1_000_000, 20), best=1.5, stock=20)
    plain("", *data.problem(100_000, 200), best=1, stock=10)


def awkward(x, y):
    plain("column-major, ", np.asfortranarray(x), y)
    plain("integers, ", (x * 100).astype(np.int64), y)
    plain("correlated 0.9, ", x + 3 * random.normal(size=(len(x), 1)) * x.std(axis=0), y)
    shifted = x + 1e6
    race(
        f"offsets of 1e6, {shape(x)}",
        shifted,
        y,
        [(None, {"scikit-learn": lambda: peers.scikit_learn(shifted, y)})],
    )
    weights = random.uniform(0.5, 2, len(y))
    race(
        f"weights, {shape(x)}",
        x,
        y,
        [(None, {"scikit-learn": lambda: peers.scikit_learn(x, y, weights)})],
        weights=weights,
    )

    twins = x.copy()
    twins[:, 1] = twins[:, 0] + 1e-4 * random.normal(size=len(x))
    race(
        f"ill-conditioned, {shape(x)}",
        twins,
        y,
        [(3, {"scikit-learn": lambda: peers.scikit_learn(twins, y)})],
    )

    named = data.frame(x, y).drop("y").to_pandas()
    race(f"data frame, {shape(x)}", named, y, [(None, peers.fastest(named, y))])
    gappy = x.copy()
    gappy[random.integers(len(x), size=len(x) // 100), 0] = np.nan

    def complete(peer):
        kept = ~np.isnan(gappy).any(axis=1)
        return peers.fastest(gappy[kept], y[kept])[peer]()

    group = {peer: lambda peer=peer: complete(peer) for peer in peers.fastest(x, y)}
    race(f"1% nulls dropped, {shape(x)}", gappy, y, [(None, group)], missing="drop")


def penalties(x, y):
    settings = {"alpha": 0.1, "l1_ratio": 0.5}
    group = {
        "scikit-learn": lambda: ElasticNet(**settings, precompute=True).fit(x, y).coef_,
        "glum": lambda: GeneralizedLinearRegressor(**settings).fit(x, y).coef_,
    }
    race(f"elastic net, {shape(x)}", x, y, [(5, group)], tolerance=1e-3, l1=0.05, l2=0.05)
    ridge = {"scikit-learn": lambda: Ridge(0.1 * len(y)).fit(x, y).coef_}
    race(f"ridge, {shape(x)}", x, y, [(None, ridge)], l2=0.1)
    bounded = {"scikit-learn": lambda: LinearRegression(positive=True).fit(x, y).coef_}
    race(f"non-negative, {shape(x)}", x, y, [(None, bounded)], positive=True)


def methods(x, y):
    race(f"automatic descent, {shape(x)}", x, y, [(None, peers.fastest(x, y))], method="gd")

    def loop(steps):
        slopes, intercept = np.zeros(x.shape[1]), 0.0
        for _ in range(steps):
            errors = x @ slopes + (intercept - y)
            slopes, intercept = (
                slopes - 1e-4 * (errors @ x) / len(y),
                intercept - 1e-4 * errors.mean(),
            )
        return slopes

    def descend(steps):
        return fitline.fit(x, y, method="gd", learning_rate=1e-4, max_iterations=steps, tolerance=0)

    table.agree(descend(20).coefficients, loop(20))
    ours, theirs = table.seconds(lambda: descend(1000)), 50 * table.seconds(lambda: loop(20))
    table.row(
        f"1,000 textbook steps, {shape(x)}",
        "in process",
        ours,
        "NumPy loop (20 steps × 50)",
        theirs,
        300,
    )

    x, y = data.problem(100_000, 5)

    def curve_fit():
        return optimize.curve_fit(lambda x, *b: x @ b[1:] + b[0], x, y, np.zeros(6))[0][1:]

    race(f"curve_fit, {shape(x)}", x, y, [(None, {"SciPy": curve_fit})], method="curve_fit")


def inference(x, y):
    def robust():
        return [row.std_error for row in fitline.fit(x, y, covariance="HC3").inference]

    peer = {"statsmodels": lambda: sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC3").bse}
    table.race(f"HC3, {shape(x)}", "in process", robust, [(15, peer)])

    x, y = data.problem(200_000, 10)
    fit, other = fitline.fit(x, y), sm.OLS(y, sm.add_constant(x)).fit()
    peer = {
        "statsmodels": lambda: other.get_prediction(sm.add_constant(x)).summary_frame()[
            "obs_ci_upper"
        ]
    }
    table.race(
        f"predict with intervals, {shape(x)}",
        "in process",
        lambda: fit.predict(x).prediction_interval.upper,
        [(None, peer)],
    )
    peer = {
        "statsmodels": lambda: sm.OLS(y, sm.add_constant(x)).fit().get_influence().cooks_distance[0]
    }
    table.race(
        f"diagnostics, {shape(x)}",
        "in process",
        lambda: fitline.fit(x, y, include="diagnostics").diagnostics.cooks_distance,
        [(None, peer)],
    )


def terms():
    x, y = data.problem(1_000_000, 1)
    peer = {"numpy.polyfit": lambda: np.polyfit(x[:, 0], y, 5)[-2::-1]}
    race(f"degree 5, {shape(x)}", x, y, [(None, peer)], degree=5)

    x, y = data.problem(1_000_000, 3)
    frame = data.frame(x, y).drop("y").to_pandas()
    frame["site"] = random.choice([f"site {k}" for k in range(10)], len(y))

    def dummies(peer):
        return peers.fastest(pd.get_dummies(frame, drop_first=True).to_numpy(float), y)[peer]()

    group = {
        f"get_dummies, {peer}": lambda peer=peer: dummies(peer) for peer in peers.fastest(x, y)
    }
    race(f"10 categories, {shape(x)}", frame, y, [(None, group)])


def run():
    tiny()
    sizes()
    x, y = data.problem(1_000_000, 20)
    for section in (awkward, penalties, methods, inference):
        section(x, y)
    terms()
