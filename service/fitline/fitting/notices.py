"""The warnings of a fit, in words."""

import numpy as np

from fitline.core import bases, collinear, dd, inference
from fitline.core.solvers.outcome import Outcome
from fitline.errors import listing, quote
from fitline.fitting.problem import Problem
from fitline.schemas.answers import Notice
from fitline.schemas.model import Feature
from fitline.schemas.options import Options

_FLAGGED = {
    inference.CONSTANT_TARGET: Notice(
        "constant_target",
        "y is constant, so there is nothing to explain: the best coefficients are 0.",
    ),
    inference.NO_FREEDOM: Notice(
        "no_degrees_of_freedom",
        "There are as many parameters as rows, so the fit passes through every row and its errors "
        "cannot be estimated. Send more rows or fit fewer terms.",
    ),
    inference.EXACT: Notice(
        "exact_fit", "The model fits every row to within rounding, so t and p-values are undefined."
    ),
    inference.UNDERFLOW: Notice(
        "coefficient_underflow",
        "Some coefficients are too small for float64 and show as 0 or with few digits. Predictions "
        "from the model are not affected. Rescale x or y to see them.",
    ),
}


def flagged(flags: int, options: Options) -> list[Notice]:
    if options.penalised:
        flags &= ~inference.NO_FREEDOM
    return [notice for bit, notice in _FLAGGED.items() if flags & bit]


def not_converged(options: Options, outcome: Outcome) -> Notice:
    if outcome.losses is None or len(outcome.losses) <= options.max_iterations:
        message = (
            f"{options.method} could not reach the optimum: the terms are too nearly dependent. "
            "Subtract an offset from the columns, or use fewer terms."
        )
        return Notice("not_converged", message)
    remedy = "Raise max_iterations"
    if options.learning_rate is not None:
        remedy += ", or leave learning_rate out to have the steps chosen for you"
    stopped = (
        f"After {len(outcome.losses) - 1:,} iterations the coefficients are not at the optimum."
    )
    return Notice("not_converged", f"{stopped} {remedy}.")


def leverage_one(covariance: str, row: int) -> Notice:
    return Notice(
        "leverage_one",
        f"Row {row} alone decides a coefficient (its leverage is 1), so {covariance} errors are "
        "undefined. Use HC0 or HC1, or leave the row out.",
    )


def dependent(problem: Problem, series: int, unknown: np.ndarray, options: Options) -> list[Notice]:
    names = np.array(["intercept", *problem.design.names], object)
    constant = collinear.constant_terms(problem.system.at(series))
    involved = names[1:][(unknown & ~constant)[1:]]
    found = [_constant(names[constant])] if constant.any() else []
    rows = int(problem.summary.rows[series])
    too_few = rows < len(names) - 1 + options.fit_intercept
    if (len(involved) or too_few) and not options.l2:
        cause = f"Terms outnumber the {rows} row(s)" if too_few else "Some terms depend on others"
        terms = listing(involved if len(involved) else names[1:])
        smallest = not (options.penalised or options.learning_rate) and options.degree == 1
        choice = "the smallest" if smallest else "one"
        message = (
            f"{cause}, so the data cannot tell the effects of {terms} apart. "
            f"These coefficients are {choice} of many sets that fit equally well."
        )
        found.append(Notice("collinear", message))
    return found


def _constant(names: np.ndarray | list[str]) -> Notice:
    message = f"{listing(names)} never varies, so its effect cannot be told from the intercept."
    return Notice("constant_column", message)


def add_data_notices(problem: Problem, options: Options, found: dict[int, list[Notice]]) -> None:
    design, series = problem.design, range(len(problem.origins))
    if options.missing == "drop":
        for s, count in enumerate(np.broadcast_to(problem.left_out.dropped, len(series)).tolist()):
            if count:
                remarks = (n.message for n in problem.left_out.notes if n.code == "rows_dropped")
                found[s].append(Notice("rows_dropped", " ".join([_dropped(count), *remarks])))
    found[0] += [note for note in problem.left_out.notes if note.code != "rows_dropped"]
    if not design.numeric and (lone := _single_levels(design.features)):
        found[0].append(_constant(lone))
    if (options.l1 or options.l2) and len(design.names) > 1:
        for s in series:
            found[s] += _penalty_scale(problem, s)


def _single_levels(features: list[Feature]) -> list[str]:
    return [each.name for each in features if len(each.levels) == 1 and each.reference]


def _dropped(count: int) -> str:
    what = "1 row has" if count == 1 else f"{count:,} rows have"
    return f"{what} a missing value, and took no part in the fit."


def _penalty_scale(problem: Problem, series: int) -> list[Notice]:
    system = problem.system.at(series)
    variances = dd.sandwich(system.basis(bases.CENTRED), system.gram).diagonal().real[1:-1]
    varying = np.flatnonzero(variances > system.noise[1:-1] ** 2)
    sizes = np.log2(variances[varying]) / 2 + (system.power * system.exponent)[varying + 1]
    if len(sizes) < 2 or not np.ptp(sizes) > np.log2(100):
        return []
    least, most = (
        quote(problem.design.names[varying[k]]) for k in (sizes.argmin(), sizes.argmax())
    )
    message = (
        f"{most} spreads over 100 times as widely as {least}, so the penalty hardly touches "
        "the first and bears hard on the second. Standardise them if that is not what you meant."
    )
    return [Notice("penalty_scale", message)]
