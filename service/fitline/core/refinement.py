"""The last resort for accuracy: sum the residual columns themselves, and factor those.

Cross-products square the condition number, and past about 10⁹ even double-double feels it. The
residuals of a first factoring are nearly orthogonal, so their cross-products lose nothing. This is
the second round of CholeskyQR2.
"""

import numpy as np

from fitline.core import dd
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization, eliminate
from fitline.core.projection import cross_products, piece_size, project, weights_of
from fitline.core.rows import Rows
from fitline.execution import parallel


def residual_products(rows: Rows, system: Factorization) -> DoubleDouble:
    """`system` is a stack of one. Results for different rows add up."""

    def of_piece(piece: Rows) -> DoubleDouble:
        vectors, _ = project(
            piece, system.power, system.centre, system.exponent, system.inverse_factor
        )
        return cross_products(vectors, np.sqrt(weights_of(piece, system.exponent[0, 0])), False)

    width = len(system.power)
    return parallel.fold(of_piece, rows.pieces(piece_size(width)), dd.total)


def refined(system: Factorization, products: DoubleDouble) -> Factorization | int:
    """The corrected factorization, or else a term that has turned out to be dependent."""
    skip = (system.pivots[0].real == 0).astype(np.int64)
    inverse = system.inverse_factor.copy()
    pivots = eliminate(products, system.rounding[0], skip, inverse[0])
    lost = np.flatnonzero(system.kept[0] & (pivots[:-1].real == 0))
    if len(lost):
        return int(lost[0])
    return system._replace(inverse_factor=inverse, pivots=pivots[None], solution=-inverse[:, -1])
