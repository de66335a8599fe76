"""The functions of `import fitline`. Each takes the options of its HTTP route as keywords."""

from pathlib import Path
from typing import Any

from fitline.data.files.paths import find_files, one_file
from fitline.errors import InputError
from fitline.pipeline import comparing, fitting, groups, predicting
from fitline.pipeline.series import fit_series
from fitline.pipeline.sources import Files
from fitline.plots import pictures
from fitline.schemas.answers import Batch, Compared, Fit, Prediction
from fitline.schemas.options import Picture
from fitline.schemas.parsing import take


def fit(x: Any = None, y: Any = None, **options: Any) -> Fit:
    """Fit y to x, given as lists, NumPy arrays or data frames, with the options of POST /fit.

    Or give a whole table as `data`, and name its `target`.
    """
    return fitting.fit({"x": x, "y": y, **options})


def predict(model: Any, x: Any, **options: Any) -> Prediction:
    """Predict at the rows `x` from a fit, its `model`, or the path of a saved one.

    The options are `confidence`, `weights` and those that say how text is written.
    """
    saved = Path(model) if isinstance(model, str) else model
    return predicting.predict({"model": saved, "x": x, **options})


def compare(x: Any = None, y: Any = None, **options: Any) -> Compared:
    """Fit by each of `methods`, all three by default. The options are those of POST /compare."""
    return comparing.compare({"x": x, "y": y, **options})


def plot(x: Any = None, y: Any = None, **options: Any) -> bytes:
    """Draw a `kind` of picture (fit, loss, compare or diagnostics) in a `format` (svg or png)."""
    picture = take(Picture, options)
    return pictures.plot({"x": x, "y": y, **options}, picture)


def fit_table(
    paths: Any, target: str | None = None, *, scheduler: str | None = None, **options: Any
) -> Fit:
    """Fit from a data frame, or from files, folders or globs.

    Files are read on local threads, or on the Dask cluster at `scheduler`.
    """
    listed = [paths] if isinstance(paths, str | Path) else paths
    if isinstance(listed, list | tuple) and all(isinstance(each, str | Path) for each in listed):
        return fitting.fit({"target": target, **options}, Files(find_files(listed), scheduler))
    if scheduler:
        raise InputError("invalid_option", "A scheduler reads files, not a frame.", "scheduler")
    return fitting.fit({"data": paths, "target": target, **options})


def fit_batch(series: Any = None, **options: Any) -> Batch:
    """Fit each of a list of {id, x, y}, or each `group_by` group of a frame or file."""
    if isinstance(series, str | Path):
        one_file((found := find_files([series])).files, "A batch")
        return groups.fit_groups(options, Files(found))
    is_table = series is not None and ("target" in options or "group_by" in options)
    return fit_series({"data" if is_table else "series": series, **options})
