"""What every solver returns."""

from enum import Enum, auto
from typing import NamedTuple

from fitline.core.compiled import Floats
from fitline.core.dd import DoubleDouble


class Status(Enum):
    CONVERGED = auto()
    OUT_OF_ITERATIONS = auto()
    ILL_CONDITIONED = auto()  # rounding hides the way to the optimum


class Trace(NamedTuple):
    coefficients: Floats  # a row per iterate, the intercept first
    mean_errors: Floats  # the weighted mean of fitted - y


class Outcome(NamedTuple):
    solution: DoubleDouble
    coefficients: Floats  # in the user's units, the intercept first
    losses: Floats | None  # in the user's units; None from a solver that has no loss of its own
    status: Status
    trace: Trace | None = None

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED
