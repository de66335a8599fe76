"""Fit a plane to two named features, and predict from the result."""

import os

import numpy as np

import fitline

random = np.random.default_rng(2)
width, height = random.uniform(0, 10, (2, 50))
cost = 4 * width + 5 * height - 10 + random.normal(size=50)

with fitline.Client(os.environ.get("FITLINE_URL", "http://127.0.0.1:8000")) as client:
    fit = client.fit({"width": width, "height": height}, cost)
    prediction = client.predict(fit, [{"width": 3, "height": 4}])

print(fit, end="\n\n")
print(f"3 by 4: {prediction.predictions[0]:.3f}")
