"""Fits, comparisons, batches and predictions from files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fitline import parallel
from fitline.data.evidence import Wanted
from fitline.data.files import formats, source
from fitline.data.files.paths import find_files, one_file
from fitline.data.files.reader import File
from fitline.data.files.roles import Cast
from fitline.data.files.source import Files, Fold, Plan
from fitline.data.table import Table
from fitline.errors import InputError, quote
from fitline.fitting import columns, groups, tables
from fitline.fitting.answering import NewRows, fit_source
from fitline.fitting.batch import fit_batch_request
from fitline.fitting.comparing import compare_problem
from fitline.fitting.problem import prepare
from fitline.schemas.answers import Batch, Compared, Fit, Prediction
from fitline.schemas.model import Model
from fitline.schemas.options import Dataset, Grouping, Options, Spelling
from fitline.schemas.parsing import comparison_options, fit_options, take

Paths = str | Path | Sequence[str | Path]


def _completed(fit: Fit, files: Files) -> Fit:
    if fit.model:
        units = zip(fit.model.features, files.plan.readings, strict=False)
        fit.model.features = [replace(feature, unit=reading.unit) for feature, reading in units]
    fit.columns = columns.described(files.plan)
    fit.warnings += columns.possible_ids(files)
    return fit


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
    files: Sequence[File],
    request: Mapping[str, Any],
    *,
    dataset: bool = False,
    scheduler: str | None = None,
    new: NewRows | None = None,
) -> Fit:
    given, others = tables.split(files, request)
    options = fit_options(others, tables.FILE_FIELDS)
    if dataset or scheduler or len(files) > 1:
        refuse_row_work(options)
    with _folding(scheduler) as fold:
        return given._replace(fold=fold).run(
            options, lambda rows: _completed(fit_source(rows, options, new), rows)
        )


def fit_dataset(request: Mapping[str, Any], root: Path, scheduler: str | None) -> Fit:
    others = dict(request)
    files = find_files([take(Dataset, others).path], root)
    return fit_files(files, others, dataset=True, scheduler=scheduler)


def compare_files(files: Sequence[File], request: Mapping[str, Any]) -> Compared:
    given, others = tables.split(files, request)
    options = comparison_options(others, tables.FILE_FIELDS)

    def compare(rows: Files) -> Compared:
        compared = compare_problem(prepare(rows, options), options)
        for result in compared.results.values():
            if isinstance(result, Fit):
                _completed(result, rows)
        return compared

    return given.run(options, compare)


def batch_file(file: File, request: Mapping[str, Any]) -> Batch:
    given, others = tables.split([file], request)
    group_by = take(Grouping, others).group_by
    return groups.fit_groups(given, group_by, fit_options(others, tables.FILE_FIELDS))


def predict_file(
    model: Model,
    file: File,
    spelling: Spelling,
    weights: str | None,
    at: Callable[[Table], Prediction],
) -> list[Prediction]:
    """What `at` predicts for each batch of the file's rows."""
    wanted = [Wanted(feature.name, feature.name, feature.kind) for feature in model.features]
    cast = Cast(wanted, ["feature"] * len(wanted))
    if weights is not None:
        cast = Cast([*wanted, Wanted(weights, weights, "number")], [*cast.roles, "weights"])
    readers = formats.open_files([file], spelling, [column.name for column in wanted[:20]])
    parts = source.parts_of(readers, cast)

    def predict(chosen: list[Any]) -> list[Prediction]:
        for feature, reading in zip(model.features, chosen, strict=False):
            if feature.unit and reading.unit not in ("", feature.unit):
                units = f"in {feature.unit}, not in {reading.unit}"
                detail = f"The fit had {quote(feature.name)} {units}. Convert it."
                raise InputError("invalid_value", detail, feature.name)
        return Files(parts, Plan(cast, chosen, lambda table: table), parallel.fold).reduce(
            lambda table: [at(table)],
            lambda found: [each for some in found for each in some],
        )

    return source.with_readings(parts, cast, parallel.fold, predict)


def files_at(paths: Paths) -> list[File]:
    return find_files([paths] if isinstance(paths, str | Path) else paths)


def fit_table(paths: Paths, target: str, *, scheduler: str | None = None, **options: Any) -> Fit:
    """Fit from files, folders or globs: on local threads, or on the Dask cluster at `scheduler`."""
    at, weights = options.pop("predict_at", None), options.pop("predict_weights", None)
    new = None if at is None else NewRows(at, weights)
    return fit_files(files_at(paths), {"target": target, **options}, scheduler=scheduler, new=new)


def fit_batch(series: Sequence[Mapping[str, Any]] | str | Path, **options: Any) -> Batch:
    """Fit each of a list of {id, x, y}, or each group of a file that `group_by` divides."""
    if isinstance(series, str | Path):
        return batch_file(one_file(files_at(series), "A batch"), options)
    return fit_batch_request({"series": series, **options})
