"""What each client method sends, and what it makes of the answer."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from fitline.client import encoding
from fitline.client.exchange import Call, Request
from fitline.errors import InputError, quote
from fitline.execution import work
from fitline.schemas.answers import (
    Batch,
    ColumnReading,
    Compared,
    Failure,
    Fit,
    Health,
    Notice,
    Prediction,
    SeriesFailure,
    SeriesFit,
)

if TYPE_CHECKING:
    from fitline.client.arrow import Stream

ARROW_CELLS = 40_000  # below this, JSON is as quick
JSON = {"Content-Type": "application/json"}
BINARY = {"Content-Type": "application/octet-stream"}
CHUNK = 2**20


def _json(path: str, body: Mapping[str, Any], query: Mapping[str, Any] | None = None) -> Request:
    return Request(path, encoding.to_json(body), query and encoding.to_query(query), JSON)


def _upload(path: str, file: str | Path, options: Mapping[str, Any]) -> Request:
    if not isinstance(file, str | Path) or not Path(file).is_file():
        raise InputError(
            "not_found", f"There is no file {quote(file, 200)}. Give the path of one file.", "path"
        )
    size = Path(file).stat().st_size

    def chunks() -> Iterator[bytes]:
        work.begin_pass(size)
        with Path(file).open("rb") as stream:
            while chunk := stream.read(CHUNK):
                yield chunk
                work.advance(len(chunk))

    return Request(
        path, chunks, encoding.to_query(options), {**BINARY, "Content-Length": str(size)}
    )


def _is_large(x: Any) -> bool:
    columns = x.values() if isinstance(x, Mapping) else [x]
    return sum(math.prod(getattr(each, "shape", (0,))) for each in columns) >= ARROW_CELLS


def _as_arrow(x: Any, y: Any, options: Mapping[str, Any]) -> "Stream | None":
    """For large data whose options mean the same beside a file as beside JSON."""
    if not _is_large(x):
        return None
    from fitline.client.arrow import stream_of
    from fitline.schemas.options import Comparison

    given = {name for name, value in options.items() if value is not None}
    return (
        stream_of(x, y, options.get("weights"))
        if given <= Comparison.model_fields.keys() - {"formula", "sigma", "cluster"}
        and not isinstance(options.get("weights"), str)
        else None
    )


def _as_arrow_table(options: Mapping[str, Any]) -> "Stream | None":
    if not _is_large(options.get("data")) or options.get("predict_at") is not None:
        return None
    from fitline.client.arrow import table_stream

    return table_stream(options["data"])


def _data(
    path: str, table_path: str, x: Any, y: Any, options: dict[str, Any], query: Mapping[str, Any]
) -> Call[bytes]:
    if x is None and y is None and (stream := _as_arrow_table(options)):
        query = encoding.to_query({**options, "data": None, **query})
        return (yield Request(table_path, stream.chunks, query, BINARY))
    if not (stream := _as_arrow(x, y, options)):
        return (yield _json(path, encoding.series({"x": x, "y": y, **options}), query))
    query = encoding.to_query({**options, **stream.roles, **query})
    try:
        return (yield Request(table_path, stream.chunks, query, BINARY))
    except InputError as error:
        if error.field in (*stream.features, "features"):
            error.field = "x"
        raise


def fit(x: Any = None, y: Any = None, **options: Any) -> Call[Fit]:
    """Fit y to x, given as lists, NumPy arrays or data frames, with the options of POST /fit.

    Or give a whole table as `data`, and name its `target`.
    """
    new = _new_rows(options) if _is_large(x) or _is_large(options.get("data")) else {}
    body = yield from _data("fit", "fit/table", x, y, options, {})
    return (yield from _predicting(msgspec.json.decode(body, type=Fit), new))


def _new_rows(options: dict[str, Any]) -> dict[str, Any]:
    """A file has no room for rows to predict at, so they follow in a call of their own."""
    if options.get("predict_at") is None:
        return {}
    spelt = {name: options.get(name) for name in ("decimal", "thousands")}
    return {
        "x": options.pop("predict_at"),
        "weights": options.pop("predict_weights", None),
        **spelt,
    }


def _predicting(answer: Fit, new: dict[str, Any]) -> Call[Fit]:
    try:
        if new:
            answer.prediction = yield from predict(answer, **new)
    except InputError as error:
        fields = {"x": "predict_at", "weights": "predict_weights"}
        error.field = fields.get(error.field or "", error.field)
        raise
    return answer


def predict(model: Any, x: Any, **options: Any) -> Call[Prediction]:
    """Predict at the rows `x` from a fit, its `model`, or the path of a saved one."""
    if isinstance(model, str | Path):
        model = msgspec.json.decode(Path(model).read_bytes())
    body = {"model": model.model if isinstance(model, Fit) else model, "x": x, **options}
    return msgspec.json.decode((yield _json("predict", body)), type=Prediction)


def _either(raw: msgspec.Raw, success: Any, failure: Any) -> Any:
    try:
        return msgspec.json.decode(raw, type=success)
    except msgspec.ValidationError:
        return msgspec.json.decode(raw, type=failure)


class _Compared(msgspec.Struct):
    results: dict[str, msgspec.Raw]
    max_difference: dict[str, float | None]


def compare(x: Any = None, y: Any = None, **options: Any) -> Call[Compared]:
    """Fit by each of `methods`, all three by default."""
    found = msgspec.json.decode(
        (yield from _data("compare", "compare", x, y, options, {})), type=_Compared
    )
    results = {method: _either(raw, Fit, Failure) for method, raw in found.results.items()}
    return Compared(results, found.max_difference)


def plot(x: Any = None, y: Any = None, **options: Any) -> Call[bytes]:
    """Draw a `kind` of picture (fit, loss, compare or diagnostics) in a `format` (svg or png)."""
    picture = {name: options.pop(name, None) for name in ("kind", "format", "narrow")}
    return (yield from _data("plot", "plot", x, y, options, picture))


def _is_table(given: Any) -> bool:
    paths = isinstance(given, list | tuple) and given and isinstance(given[0], str | Path)
    return not (paths or isinstance(given, str | Path))


def fit_table(file: Any, target: str | None = None, **options: Any) -> Call[Fit]:
    """Fit from a data frame, or a file streamed from disk, with the options of POST /fit/table."""
    if _is_table(file):
        return (yield from fit(data=file, target=target, **options))
    new = _new_rows(options)
    body = yield _upload("fit/table", file, {"target": target, **options})
    return (yield from _predicting(msgspec.json.decode(body, type=Fit), new))


def plot_table(file: str | Path, target: str | None = None, **options: Any) -> Call[bytes]:
    """`plot`, from a file."""
    return (yield _upload("plot", file, {"target": target, **options}))


class _Batch(msgspec.Struct):
    results: list[msgspec.Raw]
    warnings: list[Notice] | None = None
    columns: list[ColumnReading] | None = None


def fit_batch(series: Any = None, **options: Any) -> Call[Batch]:
    """Fit each of a list of {id, x, y}, or each `group_by` group of a frame or file."""
    if isinstance(series, str | Path):
        body = yield _upload("fit/batch", series, options)
    elif "target" in options or "group_by" in options:
        body = yield from _data(
            "fit/batch", "fit/batch", None, None, {"data": series} | options, {}
        )
    else:
        each = list(map(encoding.series, series)) if isinstance(series, list | tuple) else series
        body = yield _json("fit/batch", {"series": each, **options})
    found = msgspec.json.decode(body, type=_Batch)
    return Batch(
        [_either(raw, SeriesFit, SeriesFailure) for raw in found.results],
        found.warnings,
        found.columns,
    )


def fit_dataset(path: str, target: str | None = None, **options: Any) -> Call[Fit]:
    """Fit from a file, folder or glob under the service's data root. Mind the timeout."""
    return msgspec.json.decode(
        (yield _json("fit/dataset", {"path": path, "target": target, **options})), type=Fit
    )


def health() -> Call[Health]:
    """Whether the service is up, and its version."""
    return msgspec.json.decode((yield Request("health")), type=Health)
