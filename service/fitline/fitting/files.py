"""Fits, comparisons, batches and predictions from files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fitline import parallel
from fitline.data import arguments
from fitline.data.files.opening import open_files
from fitline.data.files.paths import Found, find_files, one_file
from fitline.data.files.reader import File
from fitline.data.table import Table
from fitline.data.tables.parts import Fold
from fitline.data.tables.roles import Cast
from fitline.data.tables.settling import Settling
from fitline.data.tables.source import Reading, Tables
from fitline.data.type_inference import Wanted
from fitline.errors import InputError
from fitline.fitting import groups, predicting, single, tables
from fitline.fitting.answering import NewRows
from fitline.fitting.batch import fit_batch_request
from fitline.fitting.comparing import compare_tables
from fitline.schemas.answers import Batch, Compared, Fit, Prediction
from fitline.schemas.model import Format, Model
from fitline.schemas.options import Dataset, Layout, Notation, Options
from fitline.schemas.parsing import fit_options, take

Paths = str | Path | Sequence[str | Path]


def refuse_row_work(options: Options) -> None:
    """A dataset's rows are never gathered in one place."""
    for field, wanted, what in (
        ("method", options.method == "curve_fit", "curve_fit"),
        ("batch_size", options.mini_batches, "Mini-batch descent"),
        ("include", "diagnostics" in options.include, "Per-row diagnostics"),
    ):
        if wanted:
            detail = (
                f"{what} would need every row in memory, so a dataset cannot have that. "
                "Fit one file."
            )
            raise InputError("invalid_option", detail, field)


@contextmanager
def _folding(scheduler: str | None) -> Iterator[Fold]:
    if scheduler is None:
        yield parallel.fold
        return
    try:
        from fitline.fitting import cluster
    except ImportError:
        detail = "A scheduler needs Dask. Install Fitline with its dask extra."
        raise InputError("invalid_option", detail, "scheduler") from None
    with cluster.connect(scheduler) as fold:
        yield fold


def fit_files(
    found: Found,
    request: Mapping[str, Any],
    *,
    dataset: bool = False,
    scheduler: str | None = None,
    new: NewRows | None = None,
) -> Fit:
    given, others = tables.of_files(found, request)
    if dataset or scheduler or len(found.files) > 1:
        refuse_row_work(fit_options(others, tables.FIELDS))
    with _folding(scheduler) as fold:
        return tables.fit(given._replace(fold=fold), others, new)


def fit_dataset(request: Mapping[str, Any], root: Path, scheduler: str | None) -> Fit:
    others = dict(request)
    found = find_files([take(Dataset, others).path], root)
    return fit_files(found, others, dataset=True, scheduler=scheduler)


def compare_file(file: File, request: Mapping[str, Any]) -> Compared:
    return compare_tables(*tables.of_files(Found([file]), request))


def batch_file(file: File, request: Mapping[str, Any]) -> Batch:
    return groups.fit_groups(*tables.of_files(Found([file]), request))


def predict_file(
    model: Model,
    file: File,
    options: dict[str, Any],
    weights: str | None,
    at: Callable[[Table], Prediction],
) -> list[Prediction]:
    """What `at` predicts for each batch of the file's rows."""
    wanted = [arguments.wanted_by(feature, feature.name) for feature in model.features]
    cast = Cast(wanted, ["feature"] * len(wanted))
    if weights is not None:
        cast = Cast([*wanted, Wanted(weights, weights, "number")], [*cast.roles, "weights"])
    rules = arguments.rules_for(model.features, predicting.rules_of(model, take(Notation, options)))
    layout, hints = take(Layout, options), [column.name for column in wanted[:20]]
    readers = open_files([file], rules._replace(tabular=True), layout, hints)
    settling = Settling(readers, cast, tables.totals_policy(layout) or "clear", parallel.fold)

    def noted(table: Table) -> list[Prediction]:
        prediction = at(table)
        prediction.warnings += table.notes
        return [prediction]

    def predict(chosen: list[Format]) -> list[Prediction]:
        reading = Reading(cast, chosen, lambda table: table)
        rows = Tables(settling.parts, settling.first_rows, reading, parallel.fold, audited=False)
        return rows.reduce(noted, lambda found: [each for some in found for each in some])

    return settling.run(predict)


def _is_paths(given: Any) -> bool:
    listed = isinstance(given, list | tuple) and all(isinstance(p, str | Path) for p in given)
    return isinstance(given, str | Path) or listed


def files_at(paths: Paths) -> Found:
    return find_files([paths] if isinstance(paths, str | Path) else paths)


def fit_table(paths: Any, target: str, *, scheduler: str | None = None, **options: Any) -> Fit:
    """Fit from a data frame, or from files, folders or globs.

    Files are read on local threads, or on the Dask cluster at `scheduler`.
    """
    if _is_paths(paths):
        new = single.take_new_rows(options)
        return fit_files(
            files_at(paths), {"target": target, **options}, scheduler=scheduler, new=new
        )
    if scheduler:
        raise InputError("invalid_option", "A scheduler reads files, not a frame.", "scheduler")
    return single.fit_request({"data": paths, "target": target, **options})


def fit_batch(series: Any = None, **options: Any) -> Batch:
    """Fit each of a list of {id, x, y}, or each `group_by` group of a frame or file."""
    if isinstance(series, str | Path):
        return batch_file(one_file(files_at(series).files, "A batch"), options)
    is_table = series is not None and ("target" in options or "group_by" in options)
    return fit_batch_request({"data" if is_table else "series": series, **options})
