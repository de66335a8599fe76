"""What every solver returns."""

from typing import NamedTuple

from fitline.core.compiled import Floats
from fitline.core.dd import Wide


class Trace(NamedTuple):
    coefficients: Floats  # a row per iterate, the intercept first
    mean_errors: Floats  # the weighted mean of fitted - y


class Outcome(NamedTuple):
    solution: Wide
    coefficients: Floats  # in the user's units, the intercept first
    losses: Floats | None  # in the user's units; None from a solver that has no loss of its own
    converged: bool
    trace: Trace | None = None
