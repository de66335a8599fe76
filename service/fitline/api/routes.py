"""The routes that do work. Each reads its own body: FastAPI would box every number."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from fitline.api import reference, serving
from fitline.api.reference import described
from fitline.data.files.paths import Found
from fitline.data.files.reader import File
from fitline.errors import InputError
from fitline.pipeline import comparing, fitting, groups, predicting, series
from fitline.pipeline.sources import Files
from fitline.plots import pictures
from fitline.results.columns import list_columns
from fitline.schemas import answers, requests
from fitline.schemas.options import Grouping, Layout, Notation, Picture
from fitline.schemas.parsing import take

LOOPBACK = ("localhost", "127.0.0.1", "::1")
PICTURE_TYPES = {"svg": "image/svg+xml", "png": "image/png"}

PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

router = APIRouter()


def _on_file(job: Callable[[dict[str, Any], Files], answers.Answer]) -> serving.FileJob:
    return lambda file, options: job(options, Files(Found([file])))


@router.post("/fit", **described(answers.Fit, json=requests.FitRequest))
async def fit(request: Request) -> Response:
    """Fit one model from JSON."""
    return await serving.from_json(request, fitting.fit)


@router.post("/predict", **described(answers.Prediction, json=requests.PredictRequest))
async def predict(request: Request) -> Response:
    """Predict from the `model` of a fit."""
    return await serving.from_json(request, predicting.predict)


@router.post(
    "/compare", **described(answers.Compared, json=requests.CompareRequest, file=reference.TABLE)
)
async def compare(request: Request) -> Response:
    """Run several methods on the same data: JSON, or a file with `target` in the query."""
    if serving.has_file(request):
        return await serving.from_file(request, _on_file(comparing.compare))
    return await serving.from_json(request, comparing.compare)


@router.post(
    "/plot",
    **described(PICTURE_TYPES, json=requests.FitRequest, file=reference.TABLE, query=Picture),
)
async def plot(request: Request) -> Response:
    """Draw a fit, its loss, a comparison or diagnostics, from JSON or from a file."""

    def shown(draw: Callable[..., bytes], options: dict[str, Any], picture: Picture) -> Response:
        policy = {"Content-Security-Policy": PICTURE_POLICY}
        return Response(draw(options, picture), 200, policy, PICTURE_TYPES[picture.format])

    def of_file(file: File, options: dict[str, Any]) -> Response:
        return shown(
            partial(pictures.plot, files=Files(Found([file]))), options, take(Picture, options)
        )

    if serving.has_file(request):
        return await serving.from_file(request, of_file)
    of_json = partial(shown, pictures.plot, picture=take(Picture, dict(request.query_params)))
    return await serving.from_json(request, of_json, light=False, query=Picture.model_fields)


@router.post("/fit/table", **described(answers.Fit, file=reference.TABLE))
async def fit_table(request: Request) -> Response:
    """Fit from a file: delimited text, JSON, Parquet, Arrow IPC or a workbook."""
    return await serving.from_file(request, _on_file(fitting.fit))


@router.post(
    "/fit/batch",
    **described(answers.Batch, json=requests.BatchRequest, file=(*reference.TABLE, Grouping)),
)
async def fit_batch(request: Request) -> Response:
    """Fit many series: from JSON, or from a file with `target` and `group_by` in the query."""
    if serving.has_file(request):
        return await serving.from_file(request, _on_file(groups.fit_groups))
    return await serving.from_json(request, series.fit_series)


@router.post("/fit/dataset", **described(answers.Fit, json=requests.DatasetRequest))
async def fit_dataset(request: Request) -> Response:
    """Fit from files under the operator's FITLINE_DATA_ROOT."""
    settings = request.app.admission.settings
    if settings.data_root is None:
        raise InputError("not_found", "Datasets are off. The operator can set FITLINE_DATA_ROOT.")
    # Any web page can point a name of its own at loopback, and so read answers from there.
    if settings.api_key is None and request.url.hostname not in LOOPBACK:
        raise InputError(
            "not_found", "Without FITLINE_API_KEY, datasets are served only as localhost."
        )
    job = partial(fitting.fit_dataset, root=settings.data_root, scheduler=settings.scheduler)
    return await serving.from_json(request, job, light=False, timed=False)


@router.post("/columns", **described(answers.Columns, file=(Layout, Notation)))
async def columns(request: Request) -> Response:
    """List a file's columns, with the type that each one's first rows suggest."""
    return await serving.from_file(request, list_columns)
