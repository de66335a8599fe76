"""The last resort for accuracy: sum the residual columns themselves, and factor those.

Cross-products square the condition number, and past about 10⁹ even double-double feels it. The
residuals of a first factoring are nearly orthogonal, so their cross-products lose nothing.
"""

import numpy as np

from fitline import parallel
from fitline.core import dd
from fitline.core.dd import Wide
from fitline.core.projection import cross_products, piece_size, project, weights_of
from fitline.core.rows import Rows
from fitline.core.system import System, eliminate


def residual_products(rows: Rows, system: System) -> Wide:
    """`system` is a stack of one. Results for different rows add up."""

    def of_piece(piece: Rows) -> Wide:
        vectors, _ = project(piece, system.power, system.centre, system.exponent, system.residuals)
        return cross_products(vectors, np.sqrt(weights_of(piece, system.exponent[0, 0])), False)

    width = len(system.power)
    return parallel.fold(of_piece, rows.pieces(piece_size(width)), dd.total)


def refine(system: System, products: Wide) -> int | None:
    """Correct `system` in place, or return a term that has turned out to be dependent."""
    skip = (system.squares[0].real == 0).astype(np.int64)
    residuals = system.residuals[0].copy()
    squares = eliminate(products, system.noise[0], skip, residuals)
    lost = np.flatnonzero(system.kept[0] & (squares[:-1].real == 0))
    if len(lost):
        return int(lost[0])
    system.residuals[0], system.squares[0] = residuals, squares
    return None
