"""Problems drawn afresh from the run's seed, so that nothing can be tuned to them."""

import numpy as np
import polars as pl

random = np.random.default_rng(0)


def reseed(seed):
    random.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def about(size):
    return int(size * random.uniform(0.95, 1.05))


def problem(rows, columns):
    """Columns of different scales and offsets, and a noisy target."""
    x = random.normal(size=(about(rows), columns))
    y = x @ random.normal(size=columns) + random.normal(size=len(x)) + 3
    x *= random.uniform(0.5, 5, columns)
    x += random.uniform(-10, 10, columns)
    return x, y


def frame(x, y):
    return pl.DataFrame({f"x{k + 1}": x[:, k] for k in range(x.shape[1])} | {"y": y})


def shape(x):
    return f"{len(x):,} × {x.shape[1]}"
