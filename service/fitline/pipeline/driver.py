"""The one driver: a plan and a dataset, to a design, a solution and its covariance."""

from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.data import arguments
from fitline.data.dataset import Dataset
from fitline.data.table import Table
from fitline.design.design import Design
from fitline.design.learning import learn
from fitline.errors import InputError
from fitline.estimators.estimator import Needs
from fitline.estimators.regression import EXTENDED, NeedsColumns, NeedsExtended
from fitline.execution import work
from fitline.inference import diagnostics
from fitline.pipeline.plan import Plan
from fitline.results.answer import answers
from fitline.results.fitted import Fitted
from fitline.schemas.answers import Fit

F = TypeVar("F", bound=Fit)
BRIEF = 2e9  # rows × width², which take a fraction of a second
_DESIGN = "design"  # in a dataset's memo


class NewRows(NamedTuple):
    """`predict_at` and `predict_weights`, as sent."""

    x: Any
    weights: Any = None
    offsets: np.ndarray | None = None  # for a stack


def design_of(dataset: Dataset, plan: Plan, every_row: bool = False) -> Design:
    """The plans that are run on one dataset differ only in how they fit its design."""
    if every_row or _DESIGN not in dataset.memo:
        dataset.memo[_DESIGN] = learn(dataset, plan.options, every_row, plan.may_absorb)
    return dataset.memo[_DESIGN]


def solve(dataset: Dataset, plan: Plan) -> Fitted:
    """A late category, too few digits, or levels that need columns can each restart a fit once.

    All show in its first passes, as does anything that changes how the dataset itself is read.
    """
    design, settled = design_of(dataset, plan), dataset.whole
    while True:
        try:
            width = len(design.terms.power)
            long = (dataset.first.length + 100 * width) * width**2 > BRIEF
            if long or (plan.needs is not Needs.NOTHING and Needs.TIME in plan.needs):
                return work.interruptible(partial(_fit, dataset, design, plan))
            return _fit(dataset, design, plan)
        except InputError as error:
            if error.code != "unknown_category" or settled:
                raise
            design, settled = design_of(dataset, plan, every_row=True), True
        except NeedsColumns:
            plan = plan._replace(may_absorb=False)
            design, settled = design_of(dataset, plan, every_row=True), True
        except NeedsExtended:
            dataset.memo.pop(design.terms, None)
            dataset.memo[EXTENDED] = True


def _fit(dataset: Dataset, design: Design, plan: Plan) -> Fitted:
    solution = plan.estimator.fit(dataset, design)
    residuals = diagnostics.residuals(solution) if "diagnostics" in plan.options.include else None
    options = solution.selected[0] if solution.selected else plan.options
    return Fitted(options, solution, plan.covariance.of(solution), residuals)


def new_table(plan: Plan, new: NewRows, expected: arguments.Expected) -> Table:
    fields = "predict_at", "predict_weights"
    table = arguments.new_table(new.x, new.weights, expected, plan.rules, fields)
    return table if new.offsets is None else table._replace(offsets=new.offsets)


@np.errstate(all="ignore")  # whatever overflows is found by its value, and refused or made null
def answer(dataset: Dataset, plan: Plan, new: NewRows | None, kind: type[F]) -> list[F]:
    """One answer per series."""
    fitted = solve(dataset, plan)
    return answers(fitted, new and partial(new_table, plan, new), kind)
