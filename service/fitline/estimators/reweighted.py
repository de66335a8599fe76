"""Robust fits by iteratively reweighted least squares, with the scale estimated afresh each step.

Each step is an ordinary `Regression` with new weights, so units and offsets matter no more than
they do there. Its solution is then moved to the first regression's centres and exponents.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.core import bases, dd
from fitline.core.compiled import Floats, Integers
from fitline.core.dd import DoubleDouble
from fitline.core.factorization import Factorization
from fitline.core.medians import medians
from fitline.core.projection import residuals_of
from fitline.core.rows import Rows
from fitline.core.solvers.outcome import Outcome, Status
from fitline.data.dataset import Dataset, InMemory, joined
from fitline.data.table import Table
from fitline.design.design import Design
from fitline.errors import InputError
from fitline.estimators import least_squares
from fitline.estimators.estimator import Estimator, Needs, Robustness, Solution
from fitline.estimators.losses import LOSSES
from fitline.estimators.losses.loss import Loss
from fitline.estimators.regression import Regression, estimates_at, regress, regress_rows
from fitline.execution import work
from fitline.schemas.options import Options

NORMAL_MEDIAN = 0.6744897501960817  # of |z|, so that the scale is σ where errors are normal
MOST_STEPS = 1000
# A step shrinks by a steady factor, seldom above 0.9. So once it moves the fitted values by this
# share of the scale, the steps to come add up to under 1e-10 of it.
TOLERANCE = 1e-11


def offer(options: Options) -> Estimator | None:
    if not (loss := LOSSES.get(options.loss)):
        return None
    for field in options.changed(
        "method", "l1", "l2", "positive", "covariance", "cluster", "sigma", "absorb"
    ):
        detail = f"{loss.name} is fitted by reweighting, with no penalty and errors of its own."
        raise InputError("invalid_option", f"{detail} Leave {field} out.", field)
    needs = Needs.MORE_PASSES | Needs.ALL_ROWS | Needs.TIME
    return Estimator(partial(fit, loss), needs, loss.name, "loss")


class _State(NamedTuple):
    """Of the series that are still moving."""

    dataset: Dataset
    design: Design
    system: Factorization  # of least squares, in whose frame the rest is
    vector: DoubleDouble
    fast: bool

    def sizes(self, table: Table, rows: Rows) -> Floats:
        """|residual| · √weight on z's scale, with each series' largest weight near 1."""
        sizes = np.abs(residuals_of(rows, self.system, self.vector, self.fast))
        if table.weights:
            exponents = _by_row(self.system.exponent[:, 0], table)
            sizes *= np.sqrt(np.ldexp(table.weights.values, -exponents))
        return sizes

    def all_sizes(self) -> Floats:
        width = len(self.system.power)
        return self.dataset.run(lambda t: self.sizes(t, self.design.rows(t)), joined, 10 * width)

    def only(self, series: Integers) -> "_State":
        assert isinstance(self.dataset, InMemory)  # since it is a stack
        stack = self.dataset.only(series), self.design.only(series), self.system.at(series)
        return _State(*stack, self.vector[series], self.fast)


def _by_row(values: np.ndarray, table: Table) -> np.ndarray:
    return values if len(values) == 1 else np.repeat(values, np.diff(table.offsets))


def _reweighted(
    loss: Loss, state: _State, scale: Floats, sizes: Floats | None, table: Table
) -> Rows:
    """`sizes` are given where the table is the whole dataset."""
    rows = state.design.rows(table)
    weights = loss.weight(
        (state.sizes(table, rows) if sizes is None else sizes) / _by_row(scale, table)
    )
    return rows.weighted(weights * table.weights.values if table.weights else weights)


def _scale(state: _State, sizes: Floats, counts: Integers) -> tuple[Floats, Floats]:
    """The median absolute residual as a standard deviation, and the least that is no rounding."""
    offsets, system = np.concatenate([[0], counts.cumsum()]), state.system
    least = (np.abs(state.vector.real) * system.rounding).sum(axis=1) / np.sqrt(counts)
    return medians(sizes.copy(), offsets) / NORMAL_MEDIAN, least + 1e-300


def _means(values: Floats, counts: Integers) -> Floats:
    return np.add.reduceat(values, counts.cumsum() - counts) / counts


def _minimise(loss: Loss, found: Regression) -> tuple[DoubleDouble, list[list[float]], np.ndarray]:
    """By series: the solution, the loss at each step on z's scale, and whether it converged."""
    vector, counts = least_squares.solution_of(found).vector.copy(), found.summary.rows
    state = _State(found.dataset, found.design, found.system, vector.copy(), found.summary.rounded)
    members, converged = np.arange(len(vector)), np.zeros(len(vector), bool)
    losses: list[list[float]] = [[] for _ in members]
    moved = np.full(len(vector), np.inf)
    for steps in range(MOST_STEPS + 1):
        sizes, own = state.all_sizes(), counts[members]
        scale, least = _scale(state, sizes, own)
        floored = np.maximum(scale, least)
        values = _means(loss.value(sizes / np.repeat(floored, own)), own) * floored**2
        moving = ~converged[members]
        for s, value in zip(members[moving].tolist(), values[moving].tolist(), strict=True):
            losses[s].append(value)
        converged[members] |= (moved <= TOLERANCE * scale + least / 8) | (scale <= least)
        if not (moving := ~converged[members]).any() or steps == MOST_STEPS:
            break
        if moving.mean() < 0.75:
            sizes = sizes[np.repeat(moving, own)]
            state, members, floored = (
                state.only(moving.nonzero()[0]),
                members[moving],
                floored[moving],
            )
        given = sizes if state.dataset.whole else None
        rows_of = partial(_reweighted, loss, state, floored, given)
        step = least_squares.solution_of(
            regress_rows(state.dataset, state.design, rows_of, state.fast)
        )
        source, target = (
            (each.centre, each.exponent) for each in (step.regression.system, state.system)
        )
        new = bases.rebased(step.vector, state.system.power, source, target)
        moved = np.sqrt(dd.distances(new, state.vector, state.system.gram) / counts[members])
        state, moving = state._replace(vector=new), ~converged[members]
        vector[members[moving]] = new[moving]
    return vector, losses, converged


def _dispersion(loss: Loss, u: Floats, counts: Integers, ranks: Integers) -> Floats:
    """Huber's H1 estimate over the scale: what stands in for σ in σ²·(XᵀX)⁻¹."""
    curvature = loss.curvature(u)
    mean = _means(curvature, counts)
    correction = 1 + ranks / counts * (_means(curvature**2, counts) - mean**2) / mean**2
    scores = _means((u * loss.weight(u)) ** 2, counts) * counts / (counts - ranks)
    return correction * np.sqrt(scores) / mean


def fit(loss: Loss, dataset: Dataset, design: Design) -> Solution:
    found = regress(dataset, design)
    system, counts = found.system, found.summary.rows
    work.keep(40 * counts.sum())
    vector, losses, converged = _minimise(loss, found)

    state = _State(dataset, design, system, vector, found.summary.rounded)
    sizes = state.all_sizes()
    scale, least = _scale(state, sizes, counts)
    u = sizes / np.repeat(np.maximum(scale, least), counts)
    scale[scale <= 100 * least] = 0  # over half the rows are on the fit, but for rounding
    excess = dd.distances(vector, system.solution, system.gram) * (system.pivots[:, -1].real > 0)
    estimates = estimates_at(found, vector, excess)
    for name in ("f", "aic", "bic"):  # these belong to least squares
        estimates.statistics[name] = np.nan

    in_units = np.ldexp(np.sqrt(np.ldexp(1.0, system.exponent[:, 0])), system.exponent[:, -1])
    loss_units = np.ldexp(counts / system.gram[:, 0, 0].real, 2 * system.exponent[:, -1])
    outcomes = [
        Outcome(vector[s], estimates.coefficients[s], np.array(losses[s]) * loss_units[s], status)
        for s, done in enumerate(converged.tolist())
        for status in [Status.CONVERGED if done else Status.OUT_OF_ITERATIONS]
    ]
    dispersion = scale * _dispersion(loss, u, counts, estimates.statistics["rank"])
    robustness = Robustness(scale * in_units, dispersion * in_units, loss.weight)
    return Solution(found, vector, estimates, outcomes, robustness=robustness)
