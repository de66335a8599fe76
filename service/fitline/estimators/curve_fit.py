"""SciPy's `curve_fit`, as a second opinion on least squares."""

from functools import partial

from fitline.core.factorization import Factorization
from fitline.core.solvers import curve_fit
from fitline.core.solvers.outcome import Outcome
from fitline.data.dataset import Dataset
from fitline.design.design import Design
from fitline.estimators.estimator import Estimator, Needs, Solution
from fitline.estimators.regression import regress
from fitline.estimators.solvers import read_rows, solve_each
from fitline.execution import work
from fitline.schemas.options import Options


def offer(options: Options) -> Estimator | None:
    needs = Needs.MORE_PASSES | Needs.ONE_SERIES | Needs.ALL_ROWS
    return Estimator(fit, needs, "curve_fit") if options.method == "curve_fit" else None


def fit(dataset: Dataset, design: Design) -> Solution:
    found, width = regress(dataset, design), len(design.terms.power)

    def solve(system: Factorization, rows: int) -> Outcome:
        work.expect(1e7 + 50 * rows * width * width, 40 * rows * width)
        return curve_fit.solve(system, partial(read_rows, found))

    return solve_each(found, solve)
