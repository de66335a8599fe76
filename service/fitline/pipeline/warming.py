"""Compile or load every kernel, by fits that use them all, so that no request has to."""

from typing import Any

import numpy as np

from fitline.pipeline import fitting


def _fit(x: Any = None, y: Any = None, **options: Any) -> None:
    fitting.fit({"x": x, "y": y, **options})


def warm_up() -> None:
    x = np.arange(1.0, 9.0)
    y = np.sin(x)
    twins = np.column_stack([x, 2 * x, x**2])
    _fit(
        np.column_stack([x, x**2]),
        y,
        covariance="HC3",
        include=["diagnostics"],
        predict_at=[[1, 2]],
    )
    _fit(twins, y, weights=x - 1, method="gradient_descent")
    _fit(x, y, method="gradient_descent", learning_rate=0.01, max_iterations=2, l1=0.1)
    _fit(data={"x": x, "y": y}, target="y")
    _fit(x.astype("M8[D]").astype(str).tolist(), y, loss="huber")
    _fit(data={"x": x, "g": x % 2, "y": y}, formula="y ~ x", absorb="g", cluster="g")
    _fit(np.arange(20).astype("M8[D]"), np.resize(y, 20))
    many = np.arange(100_000.0)
    _fit(many, np.sin(many))
