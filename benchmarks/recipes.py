"""Each feature's options, and the same work by hand. Run as a script, it takes NAME and FILE.

Each imports only what it needs, so that a whole process is timed fairly.
"""

import sys

import numpy as np


def lstsq(frame, y):
    return np.linalg.lstsq(np.c_[frame, np.ones(len(y))], y)[0][:-1]


def curve_fit(frame, y):
    from scipy import optimize

    start = np.zeros(frame.shape[1] + 1)
    return optimize.curve_fit(lambda x, *b: x @ b[1:] + b[0], np.asarray(frame), y, start)[0][1:]


def elastic_net(frame, y):
    from sklearn.linear_model import ElasticNet

    return ElasticNet(alpha=0.1, precompute=True, tol=1e-8).fit(frame, y).coef_


def robust(frame, y):
    import statsmodels.api as sm

    return sm.OLS(y, sm.add_constant(np.asarray(frame))).fit(cov_type="HC3").params[1:]


def polynomial(frame, y):
    return lstsq((np.asarray(frame)[:, :, None] ** np.arange(1, 3)).reshape(len(y), -1), y)


def categories(frame, y):
    import pandas as pd

    return lstsq(pd.get_dummies(frame, drop_first=True).to_numpy(float), y)


RECIPES = {
    "descent": ({"method": "gd"}, lstsq, "NumPy lstsq"),
    "curve_fit": ({"method": "curve_fit"}, curve_fit, "SciPy"),
    "elastic net": ({"l1": 0.05, "l2": 0.05}, elastic_net, "scikit-learn"),
    "HC3": ({"covariance": "HC3"}, robust, "statsmodels"),
    "degree 2": ({"degree": 2}, polynomial, "NumPy lstsq"),
    "categories": ({}, categories, "get_dummies, lstsq"),
}

if __name__ == "__main__":
    import pandas as pd

    table = pd.read_csv(sys.argv[2])
    print(RECIPES[sys.argv[1]][1](table.drop(columns="y"), table["y"].to_numpy()).tolist())
