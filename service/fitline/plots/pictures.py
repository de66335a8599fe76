"""From a request to a picture, and to the fit that it shows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.data.dataset import Dataset
from fitline.errors import DivergedError
from fitline.estimators.estimator import Needs
from fitline.estimators.regression import regress
from fitline.pipeline import comparing, driver, sources
from fitline.pipeline.plan import Plan, plan_of
from fitline.pipeline.sources import Files
from fitline.plots import scenes
from fitline.results.answer import answers
from fitline.schemas.answers import Fit
from fitline.schemas.options import Options, Picture
from fitline.schemas.parsing import comparison_options

LONGEST_PATH = 300_000


class Drawn(NamedTuple):
    draw: Callable[..., None]
    fit: Fit | DivergedError | None  # the answer to the request's own options, if they were fitted


def _including(plan: Plan, extra: str) -> Plan:
    return Plan.of(plan.options.model_copy(update={"include": (*plan.options.include, extra)}))


def _fit(dataset: Dataset, plan: Plan) -> Drawn:
    from fitline.plots import panels

    fitted = driver.solve(dataset, plan)
    (fit,), confidence = answers(fitted, None, Fit), plan.options.confidence
    return Drawn(
        partial(panels.fit, cloud=scenes.cloud(fitted), answer=fit, confidence=confidence), fit
    )


def _effects(dataset: Dataset, plan: Plan) -> Drawn:
    from fitline.plots import panels

    fitted = driver.solve(dataset, plan)
    (fit,), confidence = answers(fitted, None, Fit), plan.options.confidence
    return Drawn(partial(panels.effects, scene=scenes.effects(fitted), confidence=confidence), fit)


def _diagnostics(dataset: Dataset, plan: Plan) -> Drawn:
    from fitline.plots import panels

    fitted = driver.solve(dataset, _including(plan, "diagnostics"))
    assert fitted.residuals is not None
    asked = fitted if "diagnostics" in plan.options.include else fitted._replace(residuals=None)
    return Drawn(partial(panels.diagnostics, found=fitted.residuals), answers(asked, None, Fit)[0])


def _loss(dataset: Dataset, plan: Plan) -> Drawn:
    from fitline.plots import panels

    options, design = plan.options, driver.design_of(dataset, plan)
    is_line = len(design.terms.names) == 1 and design.intercept
    traced = (
        is_line and options.method == "gradient_descent" and options.max_iterations <= LONGEST_PATH
    )
    result: Fit | DivergedError
    try:
        (result,) = driver.answer(dataset, _including(plan, "path") if traced else plan, None, Fit)
    except DivergedError as error:
        result = error
    bowl = (
        scenes.Bowl.of(regress(dataset, driver.design_of(dataset, plan)), options)
        if traced
        else None
    )
    run = scenes.descent(result, bowl)
    if "path" not in options.include:
        result.path = None
    return Drawn(partial(panels.loss, run=run), result)


def _compare(dataset: Dataset, options: Any) -> Drawn:
    from fitline.plots import panels

    compared, found = comparing.compare_on(dataset, options)
    clouds = {name: scenes.cloud(fitted) for name, fitted in found.items()}
    return Drawn(partial(panels.compare, compared=compared, clouds=clouds), None)


@np.errstate(all="ignore")
def plot_and_fit(
    request: Mapping[str, Any], picture: Picture, files: Files | None = None, fit: bool = True
) -> tuple[bytes, Fit | DivergedError | None]:
    """With `fit`, also the answer to the request, from the same reading of the data.

    Any kind of picture can be drawn from the body of a fit.
    """
    from fitline.plots import canvas

    source, _, given = sources.split(request, files)
    own = plan_of(given, source.fields) if fit else None
    shown: Options | Plan
    if picture.kind == "compare":
        shown = comparison_options({**given, "method": None}, source.fields)
        shown = shown.model_copy(update={"include": ()})
        plan = comparing.baseline(shown)
    else:
        descends = (
            picture.kind == "loss"
            and given.get("method") is None
            and given.get("loss") in (None, "squared")
        )
        shown = plan = plan_of(
            given | {"method": "gradient_descent"} if descends else given, source.fields
        )

    def run(dataset: Dataset) -> tuple[bytes, Fit | DivergedError | None]:
        kinds: Any = {
            "fit": _fit,
            "loss": _loss,
            "diagnostics": _diagnostics,
            "compare": _compare,
            "effects": _effects,
        }
        draw, result = kinds[picture.kind](dataset, shown)
        if own and (result is None or own.options != plan.options):
            try:
                (result,) = driver.answer(dataset, own, None, Fit)
            except DivergedError as error:
                result = error
        return canvas.render(draw, picture), result

    return source.run(plan._replace(steps=(), needs=plan.needs | Needs.MORE_PASSES), run)


def plot(request: Mapping[str, Any], picture: Picture, files: Files | None = None) -> bytes:
    return plot_and_fit(request, picture, files, fit=False)[0]
