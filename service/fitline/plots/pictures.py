"""From a request to a picture."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fitline.data.files.reader import File
from fitline.data.source import Source
from fitline.fitting import single, tables
from fitline.fitting.answering import answers
from fitline.fitting.comparing import compare_problem
from fitline.fitting.problem import prepare
from fitline.plots import scenes
from fitline.schemas.answers import Fit
from fitline.schemas.options import Comparison, Options, Picture
from fitline.schemas.parsing import comparison_options, fit_options, take

ONE_PANEL, TWO_PANELS, FOUR_PANELS = (7.6, 4.8), (9.6, 4.4), (9.6, 7.2)


def _options(given: dict[str, Any], picture: Picture, others: Sequence[str]) -> Options:
    """Any kind can be drawn from the body of a fit."""
    if picture.kind == "compare":
        return comparison_options({**given, "method": None}, others)
    if picture.kind == "loss" and given.get("method") is None:
        given = {**given, "method": "gradient_descent"}
    return fit_options(given, others)


def _draw(options: Options, picture: Picture, source: Source) -> bytes:
    from fitline.plots import canvas, panels

    options = options.model_copy(update={"include": ()})
    problem = prepare(source, options)
    if isinstance(options, Comparison):
        results = compare_problem(problem, options).results
        clouds = {
            name: scenes.cloud(problem, each if isinstance(each, Fit) else None)
            for name, each in results.items()
        }
        return canvas.render(
            partial(panels.compare, results=results, clouds=clouds), FOUR_PANELS, picture.format
        )
    if picture.kind == "loss":
        run = scenes.descent(problem, options)
        return canvas.render(
            partial(panels.loss, run=run),
            ONE_PANEL if run.path is None else TWO_PANELS,
            picture.format,
        )
    if picture.kind == "diagnostics":
        return canvas.render(
            partial(panels.diagnostics, found=scenes.checks(problem, options)),
            FOUR_PANELS,
            picture.format,
        )
    (fit,) = answers(problem, options, None, Fit)
    draw = partial(
        panels.fit, cloud=scenes.cloud(problem, fit), answer=fit, confidence=options.confidence
    )
    return canvas.render(draw, ONE_PANEL, picture.format)


def of_request(request: Mapping[str, Any], picture: Picture) -> bytes:
    data, others = single.split(request)
    options = _options(others, picture, single.DATA_FIELDS)
    return _draw(options, picture, single.source_of(data, options))


def of_files(files: Sequence[File], request: Mapping[str, Any], picture: Picture) -> bytes:
    given, others = tables.split(files, request)
    options = _options(others, picture, tables.FILE_FIELDS)
    return given.run(options, partial(_draw, options, picture))


def plot(x: Any, y: Any, **options: Any) -> bytes:
    """Draw a `kind` of picture (fit, loss, compare or diagnostics) in a `format` (svg or png)."""
    picture = take(Picture, options)
    return of_request({"x": x, "y": y, **options}, picture)
