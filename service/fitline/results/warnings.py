"""The warnings of a fit, in words."""

from collections.abc import Sequence

import numpy as np

from fitline.core import bases, collinear, dd, estimates
from fitline.core.solvers.outcome import Outcome, Status
from fitline.errors import listing, quote
from fitline.estimators.regression import Regression
from fitline.inference.autocorrelated import durbin_watson_in_time
from fitline.results.fitted import Fitted
from fitline.schemas.answers import Fit, Notice
from fitline.schemas.options import Options

_OF_CONDITIONS = {
    estimates.CONSTANT_TARGET: Notice(
        "constant_target",
        "y is constant, so there is nothing to explain: the best coefficients are 0.",
    ),
    estimates.NO_FREEDOM: Notice(
        "no_degrees_of_freedom",
        "There are as many parameters as rows, so the fit passes through every row and its errors "
        "cannot be estimated. Send more rows or fit fewer terms.",
    ),
    estimates.EXACT: Notice(
        "exact_fit", "The model fits every row to within rounding, so t and p-values are undefined."
    ),
    estimates.UNDERFLOW: Notice(
        "coefficient_underflow",
        "Some coefficients are too small for float64 and show as 0 or with few digits. Predictions "
        "from the model are not affected. Rescale x or y to see them.",
    ),
}

_MOSTLY_EXACT = Notice(
    "exact_fit",
    "Over half the rows lie on the fit to within rounding, so its scale and errors are 0, and t "
    "and p-values are undefined.",
)


def may_apply(fitted: Fitted) -> bool:
    """Whether a series with no unusual conditions could have any warning."""
    found = fitted.solution.regression
    dropped = found.left_out.dropped
    left_out = found.left_out.notes or not isinstance(dropped, int) or dropped
    return bool(
        fitted.solution.outcomes or fitted.covariance.notices or left_out or found.design.terms.lone
    )


def of(
    fitted: Fitted, series: int, conditions: int, dropped: int, unknown: np.ndarray | None
) -> list[Notice]:
    """`unknown` marks the coefficients that a collinear fit leaves undetermined."""
    options, solution, covariance, _ = fitted
    found, notices = solution.regression, []
    if solution.outcomes and not solution.outcomes[series].converged:
        notices.append(_not_converged(options, solution.outcomes[series]))
    notices += covariance.notices
    if unknown is not None:
        notices += _dependent(found, series, unknown, options)
    if conditions:
        conditions &= ~estimates.NO_FREEDOM if solution.penalised else ~0
        notices += [notice for bit, notice in _OF_CONDITIONS.items() if conditions & bit]
    if solution.robustness and solution.robustness.scale[series] == 0 and not conditions:
        notices.append(_MOSTLY_EXACT)
    if dropped or found.left_out.notes:
        notices += _left_out(found, series, dropped)
    terms = found.design.terms
    if terms.lone:
        notices.append(_constant(terms.lone))
    if (options.l1 or options.l2) and len(terms.names) > 1 and not options.standardize_penalty:
        notices += _penalty_scale(found, series)
    return notices


def absorbed(terms: list[str], effects: Sequence[str]) -> Notice:
    cause = f"The effects of {listing(effects)}, with any earlier terms, explain all"
    return Notice("absorbed", f"{cause} of {listing(terms)}, which therefore has no estimate.")


def add_autocorrelated(fits: Sequence[Fit], fitted: Fitted) -> None:
    options = fitted.options
    if options.covariance_used != "classical" or options.loss != "squared":
        return
    for fit, serial in zip(fits, durbin_watson_in_time(fitted.solution) or (), strict=False):
        if serial < 1 and fit.inference and fit.inference[0].std_error:
            message = (
                f"Neighbouring residuals are alike (Durbin-Watson is {serial:.2f}), so the errors "
                'are likely too small. Set covariance to "HAC", or model the pattern.'
            )
            fit.warnings.append(Notice("autocorrelated", message))


def _left_out(found: Regression, series: int, dropped: int) -> list[Notice]:
    notes = found.left_out.notes
    notices = [note for note in notes if note.code != "rows_dropped" and series == 0]
    if dropped:
        what = "1 row has" if dropped == 1 else f"{dropped:,} rows have"
        remarks = (note.message for note in notes if note.code == "rows_dropped")
        message = " ".join([f"{what} a missing value, and took no part in the fit.", *remarks])
        notices.insert(0, Notice("rows_dropped", message))
    return notices


def _not_converged(options: Options, outcome: Outcome) -> Notice:
    if outcome.status is Status.ILL_CONDITIONED or outcome.losses is None:
        message = (
            f"{options.method} could not reach the optimum: the terms are too nearly dependent. "
            "Subtract an offset from the columns, or use fewer terms."
        )
        return Notice("not_converged", message)
    descended = options.method == "gradient_descent"
    remedy = "Raise max_iterations" if descended else "Use fewer terms, or another loss"
    if options.learning_rate is not None:
        remedy += ", or leave learning_rate out to have the steps chosen for you"
    stopped = (
        f"After {len(outcome.losses) - 1:,} iterations the coefficients are not at the optimum."
    )
    return Notice("not_converged", f"{stopped} {remedy}.")


def _dependent(
    regression: Regression, series: int, unknown: np.ndarray, options: Options
) -> list[Notice]:
    names = np.array(["intercept", *regression.design.terms.names], object)
    constant = collinear.constant_terms(regression.system.at(series))
    involved = names[1:][(unknown & ~constant)[1:]]
    found = [_constant(names[constant])] if constant.any() else []
    rows = int(regression.summary.rows[series])
    too_few = rows < len(names) - 1 + regression.design.intercept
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


def _penalty_scale(regression: Regression, series: int) -> list[Notice]:
    system = regression.system.at(series)
    variances = dd.congruence(system.basis(bases.CENTRED), system.gram).diagonal().real[1:-1]
    varying = np.flatnonzero(variances > system.rounding[1:-1] ** 2)
    sizes = np.log2(variances[varying]) / 2 + (system.power * system.exponent)[varying + 1]
    if len(sizes) < 2 or not np.ptp(sizes) > np.log2(100):
        return []
    least, most = (
        quote(regression.design.terms.names[varying[k]]) for k in (sizes.argmin(), sizes.argmax())
    )
    message = (
        f"{most} spreads over 100 times as widely as {least}, so the penalty hardly touches "
        "the first and bears hard on the second. Standardise them if that is not what you meant."
    )
    return [Notice("penalty_scale", message)]
