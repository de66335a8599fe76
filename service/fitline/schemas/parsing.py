"""Turn what a caller sent into options, or into an error that says how to put it right."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from fitline.errors import InputError, quote
from fitline.schemas.options import Comparison, Options, Strict

S = TypeVar("S", bound=Strict)
LONGEST_LIST = 20_000
DEFAULTS = Options.model_construct()

# What other tools call our options.
MEANT = {
    "alpha": "learning_rate (the step of gradient descent) or l2 (the ridge penalty; l1 for lasso)",
    "lambda": "l2 (ridge) or l1 (lasso)",
    "l1_ratio": "l1 and l2",
    "penalty": "l1 or l2",
    "lr": "learning_rate",
    "eta": "learning_rate",
    "step_size": "learning_rate",
    "epochs": "max_iterations",
    "iterations": "max_iterations",
    "n_iter": "max_iterations",
    "tol": "tolerance",
    "intercept": "fit_intercept",
    "sample_weight": "weights",
    "random_state": "seed",
    "cov_type": "covariance",
    "order": "degree",
    "solver": "method",
    "sep": "delimiter",
}


def unknown_field(name: str, known: Iterable[str]) -> InputError:
    known = list(known)
    meant = MEANT.get(name.lower()) or " or ".join(
        difflib.get_close_matches(name.lower()[:40], known)
    )
    advice = f"Did you mean {meant}?" if meant else f"The fields are {', '.join(known)}."
    return InputError("invalid_option", f"{quote(name)} is not a field here. {advice}", name[:100])


def parse(kind: type[S], given: Mapping[str, Any], others: Iterable[str] = ()) -> S:
    """A null is the default. `others` are the request's other fields, to suggest."""
    # pydantic would make an error of every unknown field, and of every item of a long list.
    fields = kind.model_fields
    for name, value in given.items():
        if name not in fields and value is not None:
            raise unknown_field(str(name), [*others, *fields])
        if isinstance(value, list) and len(value) > LONGEST_LIST:
            raise InputError("invalid_option", f"{name} has over {LONGEST_LIST:,} items.", name)
    try:
        return kind.model_validate(
            {
                name: value.tolist() if hasattr(value, "tolist") else value
                for name, value in given.items()
                if value is not None
            }
        )
    except ValidationError as error:
        fault = error.errors(include_input=False, include_url=False)[0]
    name = str(fault["loc"][0]) if fault["loc"] else next(iter(fields))
    meaning = fields[name].description or ""
    problem = "is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Input ")
    problem = problem.removeprefix("Value error, ")
    raise InputError("invalid_option", f"{name} {problem}. {meaning}".strip(), name)


def take(kind: type[S], given: dict[str, Any]) -> S:
    """Parse the fields of `kind`, and remove them from `given`."""
    return parse(kind, {name: given.pop(name) for name in kind.model_fields if name in given})


def fit_options(given: Mapping[str, Any], others: Iterable[str] = ()) -> Options:
    if not given:
        return DEFAULTS
    options = parse(Options, given, others)
    if options.model_fields_set - {"method"}:
        options.refuse_ignored()
    return options


def comparison_options(given: Mapping[str, Any], others: Iterable[str] = ()) -> Comparison:
    if given.get("method") is not None:
        raise InputError(
            "invalid_option", "A comparison takes methods, a list, not method.", "method"
        )
    options = parse(Comparison, given, others)
    # curve_fit alone refuses a penalty, and that is its own result. Other faults are everyone's.
    for method in set(options.methods) - {"curve_fit"} or options.methods:
        options.for_method(method).refuse_ignored()
    return options
