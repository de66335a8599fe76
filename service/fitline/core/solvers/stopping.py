"""When a descent has converged: its coefficients are near the optimum. A flat loss is not enough.

The optimum comes from the direct solver. It judges the descent and never steers it.
"""

from typing import NamedTuple

import numpy as np

from fitline.core import bases, collinear, dd
from fitline.core.compiled import Floats, inner, kernel
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.solvers.objective import Objective, evaluate


class StoppingRule(NamedTuple):
    optimum: DoubleDouble
    gauge: Floats  # each row turns a gap from the optimum into one coefficient's relative error
    most_loss: float


def until_stationary(width: int) -> StoppingRule:
    return StoppingRule(np.zeros(width, np.complex128), np.zeros((0, width)), -1.0)


def stopping_rule(
    system: Factorization, loss: Objective, solution: DoubleDouble, tolerance: float
) -> StoppingRule:
    optimum = bases.coordinates(solution[None], loss.basis)[0]
    vectors = np.vstack([loss.basis, solution])
    flat = len(system.dependent) > 0 and not loss.l2.any()
    if flat:  # many points are optimal, so a gap along the null space is no error
        vectors = collinear.shortest(system, vectors)
    plain = system.to_plain(vectors).real

    # A coefficient near 0 is judged against a thousandth of its natural size.
    kind = bases.CENTRED if system.intercept else bases.PLAIN
    variances = (
        dd.congruence(system.basis(kind), system.gram).diagonal().real / system.gram[0, 0].real
    )
    spread = np.sqrt(np.abs(variances))
    with np.errstate(all="ignore"):
        natural = (spread[-1] or 1.0) * spread / (variances + loss.l2)
        sizes = np.maximum(np.abs(plain[-1]), 1e-3 * np.where(natural > 0, natural, np.inf))
        gauge = np.nan_to_num(plain[:-1].T / sizes[:, None] / tolerance)[1 - system.intercept : -1]
    # Along the null space the fitted values stay put, but an l1 penalty does not.
    best = _loss(loss.matrix, loss.l1, optimum)
    most_loss = best * (1 + max(tolerance, 1e-15)) if flat and loss.l1.any() else np.inf
    return StoppingRule(optimum, np.ascontiguousarray(gauge), most_loss)


@kernel
def _loss(matrix: DoubleDouble, l1: Floats, point: DoubleDouble) -> float:
    return evaluate(matrix, l1, point, np.zeros(len(point), np.complex128))


@inner
def reached(
    optimum: DoubleDouble, gauge: Floats, most_loss: float, point: DoubleDouble, loss: float
) -> bool:
    if not loss <= most_loss:
        return False
    for row in gauge:
        error = 0.0
        for k in range(len(point) - 1):
            error += row[k] * (
                (point[k].real - optimum[k].real) + (point[k].imag - optimum[k].imag)
            )
        if not abs(error) <= 1:
            return False
    return True
