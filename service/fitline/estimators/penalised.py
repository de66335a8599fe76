"""Ridge, lasso, elastic net and non-negative least squares."""

from functools import partial

from fitline.core.solvers import penalised
from fitline.core.solvers.objective import Penalty
from fitline.data.dataset import Dataset
from fitline.design.design import Design
from fitline.estimators.estimator import Estimator, Needs, Solution
from fitline.estimators.regression import regress
from fitline.estimators.solvers import solve_each
from fitline.schemas.options import Options


def offer(options: Options) -> Estimator | None:
    penalty = Penalty.of(options)
    return Estimator(partial(fit, penalty), Needs.TIME) if options.penalised else None


def fit(penalty: Penalty, dataset: Dataset, design: Design) -> Solution:
    found = regress(dataset, design)
    return solve_each(found, lambda system, _: penalised.solve(system, penalty), penalised=True)
