"""Correct digits in the worst coefficient, with each tool's defaults.

NIST=folder adds the .dat files of NIST's linear Statistical Reference Datasets.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from tests import exact, test_accuracy

import fitline
from benchmarks import data

KINDS = ["near_collinear", "timestamps", "near_exact", "huge_first_row", "extreme_units"]


def digits(found, true):
    worst = np.abs(np.subtract(found, true) / true).max()
    return f"{min(max(-np.log10(max(worst, 1e-99)), 0), 15) + 0:.1f}"


def row(name, x, y, true, degree=1, intercept=True):
    powers = (x[:, :, None] ** np.arange(1, degree + 1)).reshape(len(y), -1)
    ours = fitline.fit(x, y, degree=degree, fit_intercept=intercept)
    learnt = LinearRegression(fit_intercept=intercept).fit(powers, y)
    found = [
        [each.estimate for each in ours.inference],
        [learnt.intercept_] * intercept + list(learnt.coef_),
        sm.OLS(y, sm.add_constant(powers) if intercept else powers).fit().params,
    ]
    print("| " + " | ".join([name, *(digits(each, true) for each in found)]) + " |")


def nist(path):
    lines = [line.split() for line in path.read_text().splitlines()]
    certified = {
        each[0]: float(each[1])
        for each in lines[:60]
        if each and each[0][0] == "B" and each[0][1:].isdigit()
    }
    values, intercept = np.array([each for each in lines[60:] if each], float), "B0" in certified
    degree = (len(certified) - intercept) // (values.shape[1] - 1)
    row(
        f"NIST {path.stem}",
        values[:, 1:],
        values[:, 0],
        list(certified.values()),
        degree,
        intercept,
    )


def run():
    warnings.simplefilter("ignore")
    print("\n| Problem | Fitline | scikit-learn | statsmodels |\n|---|--:|--:|--:|")
    for path in sorted(Path(os.environ["NIST"]).glob("*.dat")) if "NIST" in os.environ else ():
        nist(path)
    for kind in KINDS:
        x, y = getattr(test_accuracy, kind)(data.random)
        row(f"{kind.replace('_', ' ')}, {len(y):,} rows", x.T, y, exact.least_squares(x, y)[0])
