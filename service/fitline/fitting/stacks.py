"""Fit many series together where they are alike, and apart where they are not."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from fitline import limits, work
from fitline.core.summary import is_small
from fitline.data.source import InMemory
from fitline.data.survey import is_binary
from fitline.errors import InputError
from fitline.fitting.answering import NewRows, answers
from fitline.fitting.problem import NotStackable, prepare
from fitline.schemas.answers import Identifier, Problem, SeriesFailure, SeriesFit
from fitline.schemas.options import Options

Result = SeriesFit | SeriesFailure
Build = Callable[[Sequence[int]], tuple[InMemory, NewRows | None]]
BRANCHES = 16


def enforce_limits(count: int, options: Options) -> None:
    """These are the whole request's faults, not each series'."""
    limits.enforce_series(count)
    limits.enforce("max_degree", options.degree, "degree", "degree")
    limits.enforce("max_iterations", options.max_iterations, "max_iterations", "max_iterations")


@contextmanager
def uncollected() -> Iterator[None]:
    """Answers hold no cycles, and searching them for some would take longer than making them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def fit_alike(
    lengths: Mapping[int, int],
    columns: int,
    build: Build,
    options: Options,
    ids: Sequence[Identifier],
) -> dict[int, Result]:
    """`lengths` are those of series with the same columns. `build` lays any end to end."""
    width = columns * options.degree + 2
    needs_rows = options.covariance != "classical" or "diagnostics" in options.include
    needs_rows = needs_rows or options.mini_batches or options.method == "curve_fit"
    stackable = [] if needs_rows else [k for k, rows in lengths.items() if is_small(rows, width)]
    size = max(1, min(2000, 2**19 // width**2))
    waiting = [[k] for k in sorted(lengths.keys() - stackable)]
    waiting += [stackable[start : start + size] for start in range(0, len(stackable), size)]
    results: dict[int, Result] = {}
    job = work.current.get()
    while waiting:
        job.check()
        job.expect(5e5)
        stack = waiting.pop()
        try:
            fits = _fit(*build(stack), options)
        except (InputError, NotStackable) as error:
            if len(stack) == 1 and isinstance(error, InputError):
                results[stack[0]] = SeriesFailure(Problem.of(error), ids[stack[0]])
            else:  # find the odd ones out
                step = -(-len(stack) // BRANCHES)
                waiting += [stack[start : start + step] for start in range(0, len(stack), step)]
            continue
        for k, fit in zip(stack, fits, strict=True):
            fit.id, results[k] = ids[k], fit
        job.keep(len(stack) * _size(fits[0]))
    return results


def _size(fit: SeriesFit) -> int:
    """Roughly how many bytes an answer takes, as objects and then as JSON."""
    terms, rows = len(fit.terms) + 2, fit.statistics.rows if fit.diagnostics else 0
    numbers = 20 + 8 * terms + len(fit.loss_history) * (1 + terms * bool(fit.path)) + 6 * rows
    return 60 * (numbers + terms * terms * bool(fit.model))


def _fit(source: InMemory, new: NewRows | None, options: Options) -> list[SeriesFit]:
    table = source.first
    if len(table.offsets) > 2:
        if (np.diff(table.offsets) == 0).any() or any(c.labels is not None for c in table.features):
            raise NotStackable
        for column in table.features if options.degree > 1 else ():
            if column.kind == "number":  # a 0/1 column gets no powers
                binary = np.logical_and.reduceat(is_binary(column.values), table.offsets[:-1])
                if binary.any() != binary.all():
                    raise NotStackable
    return answers(prepare(source, options), options, new, SeriesFit)
