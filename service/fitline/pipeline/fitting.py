"""One fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fitline.data.files.paths import find_files
from fitline.pipeline import driver, sources
from fitline.pipeline.driver import F
from fitline.pipeline.plan import plan_of
from fitline.pipeline.sources import Files
from fitline.schemas.answers import Fit
from fitline.schemas.options import Dataset
from fitline.schemas.parsing import take


def fit(request: Mapping[str, Any], files: Files | None = None, kind: type[F] = Fit) -> F:  # type: ignore[assignment]
    source, new, options = sources.split(request, files)
    plan = plan_of(options, source.fields)
    return source.run(plan, lambda dataset: driver.answer(dataset, plan, new, kind)[0])


def fit_dataset(request: Mapping[str, Any], root: Path, scheduler: str | None) -> Fit:
    """From the files at the request's `path` under `root`."""
    others = dict(request)
    found = find_files([take(Dataset, others).path], root)
    return fit(others, Files(found, scheduler, scattered=True))
