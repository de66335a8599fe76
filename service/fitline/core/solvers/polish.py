"""Finish a penalised polynomial fit from the columns themselves, not from their cross-products.

A penalty acts on plain powers. Those of years or timestamps are so nearly dependent that their
cross-products, which square the trouble, defeat even double-double.
"""

import numpy as np

from fitline.core import collinear, dd
from fitline.core.compiled import Floats, watched
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.solvers.objective import Objective
from fitline.execution import work

MOST_CANCELLATION = 1e21  # of double-double's 32 digits, this leaves 11


def _columns(system: Factorization, loss: Objective) -> DoubleDouble:
    """A row per coordinate, whose cross-products are the objective's matrix, less a constant."""
    basis = collinear.denoised(system, loss.basis)
    along = dd.matmul(basis, dd.matmul(system.orthonormal(), system.gram).T)
    along = dd.divide_rows(along, np.full(len(along), system.gram[0, 0]), root=True)
    return np.hstack([along, np.diag(np.sqrt(loss.l2))])


def _on_face(
    columns: DoubleDouble, free: np.ndarray, pull: Floats
) -> tuple[DoubleDouble, DoubleDouble, float]:
    """Minimise over the free coordinates, with `pull` the l1 penalty's slope on each.

    Returns the point, its residual, and how much cancellation it took.
    """
    width, length = columns.shape
    rows = dd.array(np.hstack([columns, np.eye(width)])[free])
    lengths = watched(collinear.orthogonalise, rows, length)
    shares = dd.divide_rows(dd.matmul(rows, np.append(columns[-1], -pull)[:, None]), lengths)
    start = np.append(-columns[-1], -np.eye(width)[-1])
    (found,) = dd.matmul(shares.T, rows, plus=start[None])
    sizes = np.abs(rows[:, length:].real) @ np.linalg.norm(columns.real, axis=1)
    return found[length:], found[:length], (sizes / np.sqrt(lengths.real)).max(initial=0)


def polish(system: Factorization, loss: Objective, point: DoubleDouble) -> bool:
    """Move `point` to the optimum, by active sets. Returns whether it is surely there."""
    columns = _columns(system, loss)
    norms = np.linalg.norm(columns.real, axis=1)
    smooth = (loss.movable > 0) & (loss.l1 == 0) & (loss.bounded == 0)
    signs = np.sign(point.real) * (loss.movable > 0) * ~smooth
    for _ in range(20 * len(point)):
        work.check()
        best, residual, cancellation = _on_face(columns, smooth | (signs != 0), loss.l1 * signs)
        if not cancellation < MOST_CANCELLATION:
            return False
        if (crossed := np.flatnonzero(best.real * signs < 0)).size:  # go as far as the first edge
            shares = point.real[crossed] / (point.real - best.real)[crossed]
            point[:] = dd.matmul([[1 - shares.min(), shares.min()]], np.array([point, best]))[0]
            point[-1], point[crossed[shares.argmin()]], signs[crossed[shares.argmin()]] = -1, 0, 0
            continue
        point[:] = best
        slopes = dd.matmul(columns, residual[:, None]).real[:, 0]
        gains = (np.where(loss.bounded, -slopes, np.abs(slopes)) - loss.l1 * (1 + 1e-12)) / norms
        gains[smooth | (signs != 0) | (loss.movable == 0) | (norms == 0)] = 0
        if gains.max() <= 1e-29 * norms[-1]:
            return True
        signs[gains.argmax()] = -np.sign(slopes[gains.argmax()])
    return False
