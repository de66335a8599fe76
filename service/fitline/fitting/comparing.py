"""Several methods on one reading of the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitline.data.tables.source import Tables
from fitline.errors import InputError
from fitline.fitting import single, tables
from fitline.fitting.answering import NewRows, answers
from fitline.fitting.figures import listed
from fitline.fitting.problem import Problem, prepare
from fitline.schemas import answers as schemas
from fitline.schemas.answers import Compared, Failure, Fit
from fitline.schemas.options import Comparison
from fitline.schemas.parsing import comparison_options

OWN_FAULTS = ("diverged", "invalid_option", "limit_exceeded")  # the data's faults are everyone's


def compare_problem(problem: Problem, options: Comparison, new: NewRows | None = None) -> Compared:
    results: dict[str, Fit | Failure] = {}
    for method in dict.fromkeys([*options.methods, "least_squares"]):
        own = options.for_method(method)
        try:
            own.refuse_ignored()
            results[method] = answers(problem, own, new, Fit)[0]
        except InputError as error:
            if error.code not in OWN_FAULTS:
                raise
            results[method] = Failure(schemas.Problem.of(error))
    exact = results["least_squares"]
    results = {method: results[method] for method in options.methods}
    return Compared(
        results, {method: _difference(result, exact) for method, result in results.items()}
    )


def _difference(one: Fit | Failure, other: Fit | Failure) -> float | None:
    if isinstance(one, Failure) or isinstance(other, Failure):
        return None
    with np.errstate(over="ignore"):
        gaps = np.subtract(
            [one.intercept, *one.coefficients], [other.intercept, *other.coefficients]
        )
    return listed(np.abs(gaps).max(keepdims=True))[0]


def compare_tables(
    given: tables.Given, request: Mapping[str, Any], new: NewRows | None = None
) -> Compared:
    options = comparison_options(request, tables.FIELDS)

    def compare(rows: Tables) -> Compared:
        compared = compare_problem(prepare(rows, options), options, new)
        for result in compared.results.values():
            if isinstance(result, Fit):
                given.complete(result, rows)
        return compared

    return given.run(options, compare)


def compare_request(request: Mapping[str, Any]) -> Compared:
    if tables.has_data(request):
        new = single.take_new_rows(others := dict(request))
        return compare_tables(*tables.of_data(others), new)
    data, others = single.split(request)
    options = comparison_options(others, single.DATA_FIELDS)
    problem = prepare(single.source_of(data, options), options)
    return compare_problem(problem, options, single.new_rows(data))


def compare(x: Any = None, y: Any = None, **options: Any) -> Compared:
    """Fit by each of `methods`, all three by default. The options are those of POST /compare."""
    return compare_request({"x": x, "y": y, **options})
