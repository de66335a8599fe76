"""Several methods on one reading of the data."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fitline.data.dataset import Dataset
from fitline.errors import InputError
from fitline.pipeline import driver, sources
from fitline.pipeline.driver import NewRows
from fitline.pipeline.plan import Plan
from fitline.pipeline.sources import Files
from fitline.results.answer import answers
from fitline.results.fitted import Fitted
from fitline.results.lists import listed
from fitline.schemas.answers import Compared, Failure, Fit, Problem
from fitline.schemas.options import Comparison
from fitline.schemas.parsing import comparison_options

OWN_FAULTS = ("diverged", "invalid_option", "limit_exceeded")  # the data's faults are everyone's


def baseline(options: Comparison) -> Plan:
    """The plan that the others are compared with, and by which the data is read."""
    plan = Plan.of(options.for_method("least_squares"))._replace(may_absorb=False)
    plan.enforce_limits()
    return plan


@np.errstate(all="ignore")
def compare_on(
    dataset: Dataset, options: Comparison, new: NewRows | None = None
) -> tuple[Compared, dict[str, Fitted]]:
    results: dict[str, Fit | Failure] = {}
    found: dict[str, Fitted] = {}
    driver.design_of(dataset, baseline(options))
    for method in dict.fromkeys([*options.methods, "least_squares"]):
        own = options.for_method(method)
        try:
            own.refuse_ignored()
            (plan := Plan.of(own)).enforce_limits()
            fitted = driver.solve(dataset, plan)
            results[method] = answers(fitted, new and partial(driver.new_table, plan, new), Fit)[0]
            found[method] = fitted
        except InputError as error:
            if error.code not in OWN_FAULTS:
                raise
            results[method] = Failure(Problem.of(error))
    exact = results["least_squares"]
    results = {method: results[method] for method in options.methods}
    return Compared(
        results, {name: _difference(each, exact) for name, each in results.items()}
    ), found


def _difference(one: Fit | Failure, other: Fit | Failure) -> float | None:
    if isinstance(one, Failure) or isinstance(other, Failure):
        return None
    ours, theirs = (np.array([each.intercept, *each.coefficients], float) for each in (one, other))
    return listed(np.fmax.reduce(np.abs(ours - theirs), keepdims=True))[0]


def compare(request: Mapping[str, Any], files: Files | None = None) -> Compared:
    source, new, given = sources.split(request, files)
    options = comparison_options(given, source.fields)
    return source.run(baseline(options), lambda dataset: compare_on(dataset, options, new)[0])
