"""Choose a penalty by K-fold cross-validation. It takes one pass: a summary for each fold."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.core import bases, dd, summary
from fitline.core.compiled import Floats, Integers
from fitline.core.factorization import factor
from fitline.core.solvers import penalised
from fitline.core.solvers.objective import Penalty
from fitline.core.summary import Summary
from fitline.data.dataset import Dataset
from fitline.data.table import Table, one_series
from fitline.design.design import Design
from fitline.errors import InputError
from fitline.estimators import descent
from fitline.estimators import penalised as direct
from fitline.estimators.estimator import Estimator, Needs, Solution
from fitline.estimators.regression import regress
from fitline.execution import work
from fitline.schemas.answers import Selection
from fitline.schemas.options import Options

CANDIDATES = 50


def offer(options: Options) -> Estimator | None:
    if not (field := options.cross_validated):
        return None
    needs = _final(options.model_copy(update={field: 1.0})).needs
    needs |= Needs.MORE_PASSES | Needs.ONE_SERIES
    return Estimator(partial(fit, options, field), needs, "Mini-batch descent", "batch_size")


def _final(options: Options) -> Estimator:
    found = descent.offer(options) or direct.offer(options)
    assert found is not None
    return found


def folds_of(rows: Integers, folds: int, seed: int) -> Integers:
    """Each run of `folds` rows has one row in each fold, starting from a fold that a hash picks.

    It depends on a row's place among the fit's rows alone, so no way of reading can change it.
    """
    mixed = (rows // folds + (seed << 32) % 2**63).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    return (rows + (mixed >> np.uint64(33)).astype(np.int64)) % folds


def _summaries(design: Design, folds: int, seed: int, fast: bool, table: Table) -> list[Summary]:
    chosen = folds_of(table.preceding + np.arange(table.length), folds, seed).astype(np.int16)
    rows = design.rows(table.taking(np.argsort(chosen, kind="stable"), one_series(table.length)))
    ends = np.cumsum([0, *np.bincount(chosen, minlength=folds)])
    parts = (rows._replace(offsets=ends[k : k + 2]) for k in range(folds))
    return [summary.summarise(part, design.terms.power, fast, threads=False) for part in parts]


def _merge(parts: list[list[Summary]]) -> list[Summary]:
    return [summary.merge(same) for same in zip(*parts, strict=True)]


def _scores(
    design: Design, held: Summary, others: list[Summary], penalties: list[Penalty]
) -> Floats:
    """Each penalty's mean squared error on the held fold, when it is fitted on the others."""
    system = factor(summary.merge(others), design.shifts(), design.intercept, design.terms.mixing)
    vectors = penalised.path(system.at(0), penalties)
    each: Callable[[np.ndarray], np.ndarray] = partial(np.repeat, repeats=len(vectors), axis=0)
    frames = ((each(one.centre), each(one.exponent)) for one in (system, held))
    moved = bases.rebased(vectors, system.power, *frames)
    squares = [dd.distances(v[None], np.zeros_like(v)[None], held.gram).item() for v in moved]
    return np.ldexp(np.array(squares) / held.gram[0, 0, 0].real, 2 * held.exponent[0, -1])


def fit(options: Options, field: str, dataset: Dataset, design: Design) -> Solution:
    found, width = regress(dataset, design), len(design.terms.power)
    if (rows := found.summary.rows.item()) < options.folds:
        detail = f"There are {rows} rows for {options.folds} folds. Lower folds, or send more rows."
        raise InputError("invalid_option", detail, "folds")
    work.expect(1e7 + 100 * options.folds * CANDIDATES * width**2, 300 * options.folds * width**2)
    task = partial(_summaries, design, options.folds, options.seed, found.summary.rounded)
    parts = [part for part in dataset.run(task, _merge, width**2, width) if part.rows.item()]

    fixed = options.model_copy(update={field: 0.0, "standardize_penalty": options.standardizes})
    base = Penalty.of(fixed)
    candidates = penalised.candidates(found.system.at(0), base, field, CANDIDATES)
    penalties = [base._replace(**{field: value}) for value in candidates.tolist()]
    scores = np.array(
        [
            _scores(design, held, parts[:k] + parts[k + 1 :], penalties)
            for k, held in enumerate(parts)
        ]
    )
    means, errors = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(parts))
    chosen = fixed.model_copy(
        update={field: float(candidates[np.nan_to_num(means, nan=np.inf).argmin()])}
    )
    selection = Selection(candidates.tolist(), means.tolist(), errors.tolist())
    return _final(chosen).fit(dataset, design)._replace(selected=(chosen, selection))
