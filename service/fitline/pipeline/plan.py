"""A plan: a request's options, checked, and the estimator and covariance that they choose."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fitline import estimators
from fitline.data.formats import Rules
from fitline.errors import InputError
from fitline.estimators.estimator import Estimator, Needs
from fitline.execution import limits
from fitline.inference import diagnostics, kinds
from fitline.inference.covariance import CovarianceKind
from fitline.language import arithmetic, formula
from fitline.schemas.options import Options
from fitline.schemas.parsing import fit_options

_SIMPLE = {str, int, float, bool, type(None)}
_MOST_KEPT = 512
_kept: dict[str, "Plan"] = {}


class Step(NamedTuple):
    needs: Needs
    name: str  # what a refusal calls it
    field: str  # and the option that it blames


class Plan(NamedTuple):
    """It holds nothing of the data, so requests with the same options share one."""

    options: Options
    rules: Rules
    estimator: Estimator
    covariance: CovarianceKind
    steps: tuple[Step, ...]
    needs: Needs  # of all the steps
    by_name: bool  # whether options refer to columns by their names
    may_absorb: bool  # whether nothing is asked for that needs a column for each level

    @classmethod
    def of(cls, options: Options) -> "Plan":
        estimator, covariance = estimators.choose(options), kinds.choose(options)
        steps = [Step(each.needs, each.name, each.field) for each in (estimator, covariance)]
        if "diagnostics" in options.include:
            steps.append(Step(diagnostics.NEEDS, "Per-row diagnostics", "include"))
        by_name = any(options.changed("formula", "absorb", "cluster", "weights", "sigma"))
        derived = (
            options.formula or options.absorb or arithmetic.is_expression(options.weights or "")
        )
        if derived or "anova" in options.include:
            steps.append(
                Step(
                    Needs.ONE_SERIES | (Needs.MORE_PASSES if options.absorb else Needs.NOTHING),
                    "",
                    "",
                )
            )
        if options.formula:
            formula.sides(options.formula)  # so that a slip is reported before any data is read
        may_absorb = estimator.needs is Needs.NOTHING and covariance.needs is Needs.NOTHING
        may_absorb &= not options.absorb and not {"anova", "diagnostics"} & set(options.include)
        needs = Needs.NOTHING
        for step in steps:
            needs |= step.needs
        return cls(
            options,
            Rules.of(options),
            estimator,
            covariance,
            tuple(steps),
            needs,
            by_name,
            may_absorb,
        )

    def enforce_limits(self) -> None:
        """Each service has limits of its own, so a shared plan cannot vouch for them."""
        if self.options.degree > 1:
            limits.enforce("max_degree", self.options.degree, "degree", "degree")
        if self.options.method == "gradient_descent":
            iterations = self.options.max_iterations
            limits.enforce("max_iterations", iterations, "max_iterations", "max_iterations")

    def refuse_scattered(self) -> None:
        """For a dataset of many files, whose rows are never gathered in one place."""
        for step in self.steps:
            if Needs.ALL_ROWS in step.needs:
                detail = (
                    f"{step.name} would need every row in memory, so a dataset cannot have that."
                )
                raise InputError("invalid_option", f"{detail} Fit one file.", step.field)


def plan_of(given: Mapping[str, Any], others: Sequence[str] = ()) -> Plan:
    """`others` are the request's other fields, to suggest in place of an unknown one."""
    key = _key(given) if given else ""
    if key is None or (plan := _kept.get(key)) is None:
        plan = Plan.of(fit_options(given, others))
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        if key is not None:
            _kept[key] = plan
    plan.enforce_limits()
    return plan


def _key(given: Mapping[str, Any]) -> str | None:
    """None for options that are long, or whose text may not show all that they hold."""
    for value in given.values():
        few = type(value) in (list, tuple) and len(value) < 50
        if type(value) not in _SIMPLE and not (few and _SIMPLE.issuperset(map(type, value))):
            return None
    try:
        return key if len(key := repr(given)) < 2000 else None
    except ValueError:  # an integer too long to print
        return None
