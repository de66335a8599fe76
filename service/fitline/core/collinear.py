"""Dependent columns: which terms are involved, and the shortest of the equally good solutions."""

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Halt, kernel, stopped, watched
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.execution import work


def null_vectors(system: Factorization) -> DoubleDouble:
    """One row v per dependent term, with z · v = 0 on the data."""
    vectors, working = system.inverse_factor[system.dependent], system.basis(bases.WORKING)
    entries = bases.coordinates(vectors, working)
    # A rounding-sized entry on a column of tiny units would decide the shortest solution.
    norms = np.sqrt(np.abs(dd.congruence(working, system.gram).diagonal().real))
    negligible = np.abs(entries.real) * norms <= system.tolerances(vectors)[:, None]
    negligible[np.arange(len(vectors)), system.dependent] = negligible[:, 0] = False
    entries[negligible] = 0
    return bases.expand(entries, working)


def constant_terms(system: Factorization) -> np.ndarray:
    """Which terms are constant beside an intercept."""
    gram = system.gram.real
    spread = gram.diagonal() - gram[0] * (gram[0] / gram[0, 0])
    first = np.arange(len(spread)) - np.maximum(system.power, 1) + 1
    return (spread <= system.rounding**2)[first][:-1] & ~system.kept & system.intercept


def undetermined(system: Factorization) -> np.ndarray:
    """Which coefficients, the intercept first, the data cannot pin down."""
    constant = constant_terms(system)
    vectors = null_vectors(system)[~constant[system.dependent]]
    spread = np.linalg.norm(system.to_plain(system.orthonormal()).real, axis=0)
    moves = np.abs(system.to_plain(vectors).real) > np.outer(system.tolerances(vectors), spread)
    return moves[:, :-1].any(axis=0) | ~system.kept


def shortest(system: Factorization, solutions: DoubleDouble) -> DoubleDouble:
    """Move each row along the null space to the smallest Σβ² in the user's units.

    Null vectors are null only to within rounding. With powers of offset columns the move can be so
    long that it spoils the fit, and then it is not made.
    """
    if not system.dependent.size:
        return solutions
    moved = _shortened(system, np.vstack([solutions, system.solution]))
    harmless = 1e-8 * system.gram[-1, -1].real + system.rounding[-1] ** 2
    return (
        moved[:-1] if system.power.max() == 1 or system.excess(moved[-1]) <= harmless else solutions
    )


def _shortened(system: Factorization, solutions: DoubleDouble) -> DoubleDouble:
    nullity, rank = len(system.dependent), int(system.kept[1:].sum())
    nulls, width = null_vectors(system), len(system.power)
    units = system.units[1:-1]
    scale = np.ldexp(1.0, np.clip(units - (units.max() + units.min()) // 2, -450, 450))

    # The shortest solution lies in the row space, which is much the smaller when rows are few.
    if rank < nullity and system.power.max() == 1:
        work.expect(3 * rank * (rank + len(solutions)) * width)
        fold = np.eye(width, dtype=np.complex128)
        fold[system.dependent] = dd.total([fold[system.dependent], -nulls])
        span = dd.array(fold[1:-1, 1:-1][:, system.kept[1:]].T / scale)
        lengths = watched(orthogonalise, span, width - 2)
        shares = dd.divide_rows(dd.matmul(span, (solutions[:, 1:-1] * scale).T), lengths)
        moved = solutions.copy()
        moved[:, 1:-1] = dd.matmul(shares.T, span) / scale
        change = dd.total([solutions, -moved])
        moved[:, :1] = dd.matmul(change, fold[:, :1], plus=solutions[:, :1])
        return moved

    work.expect(3 * nullity * (nullity + len(solutions)) * width)
    # Each row carries its z form along, so that no cancelling conversion back is needed.
    both = dd.array(np.hstack([system.to_plain(nulls)[:, 1:-1] * scale, nulls]))
    lengths = watched(orthogonalise, both, width - 2)
    for _ in range(2):  # the second round removes what cancellation left of a huge coefficient
        plain = system.to_plain(solutions)[:, 1:-1] * scale
        shares = dd.divide_rows(dd.matmul(both[:, : width - 2], plain.T), lengths)
        solutions = dd.matmul(-shares.T, both[:, width - 2 :], plus=solutions)
    return solutions


@kernel
def orthogonalise(rows: DoubleDouble, judged: int, halt: Halt) -> DoubleDouble:
    """Modified Gram-Schmidt, done twice, by each row's first `judged` entries.

    Returns their squared lengths.
    """
    lengths = np.ones(len(rows), np.complex128)
    for i in range(len(rows)):
        for _ in range(2):
            if stopped(halt):
                return lengths
            for j in range(i):
                overlap = dd.dot(rows[i, :judged], rows[j, :judged])
                dd.add_multiple(rows[i], -dd.div(overlap, lengths[j]), rows[j])
            largest = 1e-300
            for k in range(judged):
                largest = max(largest, abs(rows[i, k].real))
            for k in range(rows.shape[1]):
                rows[i, k] = dd.mul(rows[i, k], complex(1 / largest))
        lengths[i] = dd.add(dd.dot(rows[i, :judged], rows[i, :judged]), 1e-300 + 0j)
    return lengths


def denoised(system: Factorization, basis: DoubleDouble) -> DoubleDouble:
    """The basis with each dependent term replaced by its fit on the others, so that no solver can
    fit the rounding that tells them apart."""
    if not system.dependent.size:
        return basis
    working = system.basis(bases.WORKING)
    shares = bases.coordinates(basis, working)[:, system.dependent]
    return dd.matmul(-shares, system.inverse_factor[system.dependent], plus=basis)


def estimability_checks(system: Factorization) -> DoubleDouble:
    """Null vectors over one row's rounding: a determined row has |z · v| near 1 or less."""
    vectors = system.inverse_factor[system.dependent]
    per_row = system.tolerances(vectors) / np.sqrt(system.gram[0, 0].real)
    return dd.divide_rows(vectors, np.maximum(per_row, 1e-15))
