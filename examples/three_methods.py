"""Fit 100 noisy points about y = 1.5x + 0.1 in three ways, with nothing but httpx."""

import os
import random

import httpx

random.seed(0)
x = [random.random() for _ in range(100)]
y = [1.5 * value + 0.1 + random.gauss(0, 0.1) for value in x]

descent = {
    "learning_rate": 0.1,
    "max_iterations": 1000,
    "initial_coefficients": [100],
    "initial_intercept": 100,
}
with httpx.Client(base_url=os.environ.get("FITLINE_URL", "http://127.0.0.1:8000")) as client:
    for method, options in ("least_squares", {}), ("gradient_descent", descent), ("curve_fit", {}):
        response = client.post("/fit", json={"x": x, "y": y, "method": method, **options})
        fit = response.raise_for_status().json()
        print(f"{method:17} slope {fit['coefficients'][0]:.6f}  intercept {fit['intercept']:.6f}")
