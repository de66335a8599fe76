"""From a request to a picture."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fitline.data.files.paths import Found
from fitline.data.source import Source
from fitline.fitting import single, tables
from fitline.fitting.answering import answers
from fitline.fitting.comparing import compare_problem
from fitline.fitting.problem import prepare
from fitline.plots import scenes
from fitline.schemas.answers import Fit
from fitline.schemas.options import Comparison, Options, Picture
from fitline.schemas.parsing import comparison_options, fit_options, take


def _options(given: dict[str, Any], picture: Picture, others: Sequence[str]) -> Options:
    """Any kind can be drawn from the body of a fit."""
    if picture.kind == "compare":
        return comparison_options({**given, "method": None}, others)
    if picture.kind == "loss" and given.get("method") is None:
        given = {**given, "method": "gradient_descent"}
    return fit_options(given, others)


@np.errstate(all="ignore")
def _draw(options: Options, picture: Picture, source: Source) -> bytes:
    from fitline.plots import canvas, panels

    options = options.model_copy(update={"include": ()})
    problem = prepare(source, options)
    if isinstance(options, Comparison):
        compared = compare_problem(problem, options)
        fits = {name: fit for name, fit in compared.results.items() if isinstance(fit, Fit)}
        clouds = {name: scenes.cloud(problem, fit) for name, fit in fits.items()}
        draw = partial(panels.compare, compared=compared, clouds=clouds)
    elif picture.kind == "loss":
        draw = partial(panels.loss, run=scenes.descent(problem, options))
    elif picture.kind == "diagnostics":
        draw = partial(panels.diagnostics, found=scenes.checks(problem, options))
    else:
        (fit,) = answers(problem, options, None, Fit)
        cloud = scenes.cloud(problem, fit)
        draw = partial(panels.fit, cloud=cloud, answer=fit, confidence=options.confidence)
    return canvas.render(draw, picture)


def of_request(request: Mapping[str, Any], picture: Picture) -> bytes:
    if tables.has_data(request):
        single.take_new_rows(others := dict(request))
        return _of_tables(*tables.of_data(others), picture)
    data, others = single.split(request)
    options = _options(others, picture, single.DATA_FIELDS)
    return _draw(options, picture, single.source_of(data, options))


def _of_tables(given: tables.Given, request: dict[str, Any], picture: Picture) -> bytes:
    options = _options(request, picture, tables.FIELDS)
    return given.run(options, partial(_draw, options, picture))


def of_files(found: Found, request: Mapping[str, Any], picture: Picture) -> bytes:
    return _of_tables(*tables.of_files(found, request), picture)


def plot(x: Any = None, y: Any = None, **options: Any) -> bytes:
    """Draw a `kind` of picture (fit, loss, compare or diagnostics) in a `format` (svg or png)."""
    picture = take(Picture, options)
    return of_request({"x": x, "y": y, **options}, picture)
