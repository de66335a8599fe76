"""Fit a line, and predict on a grid with intervals."""

import os

import numpy as np

import fitline

random = np.random.default_rng(1)
x = random.uniform(0, 10, 50)
y = 2 * x - 5 + random.normal(size=50)
grid = np.linspace(0, 10, 5)

with fitline.Client(os.environ.get("FITLINE_URL", "http://127.0.0.1:8000")) as client:
    fit = client.fit(x, y, predict_at=grid)

print(fit, end="\n\n")
band = fit.prediction.prediction_interval
for row in zip(grid, fit.prediction.predictions, band.lower, band.upper, strict=True):
    print("at {:4.1f}: {:7.3f}, 95% within {:7.3f} to {:7.3f}".format(*row))
