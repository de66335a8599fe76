"""What every estimator is, and what it returns."""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble
from fitline.core.estimates import Estimates
from fitline.core.solvers.outcome import Outcome
from fitline.data.dataset import Dataset
from fitline.design.design import Design
from fitline.estimators.regression import Regression
from fitline.schemas.answers import Selection
from fitline.schemas.options import Options


class Needs(Flag):
    """What a step of a fit asks of its dataset, beyond one pass."""

    NOTHING = 0
    MORE_PASSES = auto()
    ONE_SERIES = auto()  # it cannot work on a stack
    ALL_ROWS = auto()  # it holds something of every row in one place
    TIME = auto()  # it may run for long, however few the rows are


class Robustness(NamedTuple):
    """What a robust loss adds to a solution, for each series."""

    scale: Floats  # of the residuals times the roots of their weights, in the user's units
    dispersion: Floats  # stands in for the residuals' standard deviation in the errors
    weight_of: Callable[[Floats], Floats]  # a row's weight, from its residual over the scale


class Solution(NamedTuple):
    """Of each series of a stack. Nothing changes it once it is made."""

    regression: Regression  # the least-squares fit whose cross-products and frame it shares
    vector: DoubleDouble  # by series, the coefficients on z
    estimates: Estimates
    outcomes: list[Outcome] | None = None  # by series, where a solver ran
    penalised: bool = False  # or constrained, so that it has no degrees of freedom or errors
    robustness: Robustness | None = None
    selected: tuple[Options, Selection] | None = None  # the options that cross-validation chose

    def inferable(self, series: int) -> bool:
        return not self.penalised and (not self.outcomes or self.outcomes[series].converged)


class Estimator(NamedTuple):
    fit: Callable[[Dataset, Design], Solution]
    needs: Needs = Needs.NOTHING
    name: str = ""  # what a refusal calls it
    field: str = "method"  # and the option that it blames
