"""Compile or load every kernel, by fits that use them all, so that no request has to."""

import numpy as np

from fitline.fitting.single import fit


def warm_up() -> None:
    x = np.arange(1.0, 9.0)
    y = np.sin(x)
    twins = np.column_stack([x, 2 * x, x**2])
    fit(
        np.column_stack([x, x**2]),
        y,
        covariance="HC3",
        include=["diagnostics"],
        predict_at=[[1, 2]],
    )
    fit(twins, y, weights=x - 1, method="gradient_descent")
    fit(x, y, method="gradient_descent", learning_rate=0.01, max_iterations=2, l1=0.1)
    fit(data={"x": x, "y": y}, target="y")
    many = np.arange(100_000.0)
    fit(many, np.sin(many))
