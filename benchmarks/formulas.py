"""Formulas, fixed effects, clustered errors and cross-validation, in process."""

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from sklearn.linear_model import LassoCV

import fitline
from benchmarks import data, table
from benchmarks.data import random, shape


def frame(columns, **levels):
    """Some numbers, and categories with these counts of levels."""
    x, y = data.problem(1_000_000, columns)
    made = pd.DataFrame(x, columns=[f"x{k}" for k in range(columns)])
    for name, count in levels.items():
        codes = random.integers(0, count, len(y))
        made[name] = pd.Categorical.from_codes(codes, [f"{name}{k}" for k in range(count)])
        y = y + random.normal(size=count)[codes]
    return made.assign(y=y)


def against_pyfixest(work, rows, theirs, target, vcov="iid", **options):
    def ours():
        first = next(r for r in fitline.fit(data=rows, **options).inference if r.term == "x0")
        return first.estimate, first.std_error

    def peer():
        fit = pyfixest.feols(theirs, rows, vcov=vcov, lean=True, copy_data=False, store_data=False)
        return fit.coef()["x0"], fit.se()["x0"]

    table.race(f"{work}, {len(rows):,} rows", "in process", ours, [(target, {"pyfixest": peer})])


def formulas():
    rows = frame(8, g=5).assign(size=lambda made: np.exp(made.x7 / 10))
    formula = "y ~ x0*x1 + x2*g + x3*g + x4*x5 + x6 + I(x6**2) + log(size) + x1:x2"
    against_pyfixest("a formula of 24 terms", rows, formula, 5, formula=formula.replace("**", "^"))

    rows, formula = frame(5, firm=50_000, year=30), "y ~ x0 + x1 + x2 + x3 + x4"
    work, options = "50,000 and 30 effects, clustered", {"absorb": ["firm", "year"]}
    theirs, vcov = f"{formula} | firm + year", {"CRV1": "firm"}
    against_pyfixest(work, rows, theirs, 3, vcov, formula=formula, cluster="firm", **options)

    rows = frame(1, site=1500)
    against_pyfixest("1,500 reported levels", rows, "y ~ x0 | site", 1, formula="y ~ x0 + C(site)")


def run():
    formulas()
    x, y = data.problem(1_000_000, 20)
    groups, padded = random.integers(0, 1000, len(y)), sm.add_constant(x)

    def clustered():
        return [row.std_error for row in fitline.fit(x, y, cluster=groups).inference]

    def statsmodels():
        return sm.OLS(y, padded).fit(cov_type="cluster", cov_kwds={"groups": groups}).bse

    work, peers = f"clustered errors, {shape(x)}", {"statsmodels": statsmodels}
    table.race(work, "in process", clustered, [(12, peers)])

    # The two split the rows differently, so they may choose neighbouring penalties.
    table.race(
        f"10-fold lasso, {shape(x)}",
        "in process",
        lambda: fitline.fit(x, y, l1="cv").coefficients,
        [(20, {"LassoCV": lambda: LassoCV(cv=10).fit(x, y).coef_})],
        tolerance=0.02,
    )
