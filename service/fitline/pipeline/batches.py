"""Fit many series as stacks where they are alike, and apart where they are not.

A stack is some series laid end to end, which the driver fits in one go. If it fails, it is split
until the series at fault stands alone, so each series gets the answer that it would get alone.
"""

from collections.abc import Callable, Mapping, Sequence

from fitline.core.summary import is_small
from fitline.data.dataset import InMemory, NotStackable
from fitline.data.table import Table
from fitline.design.learning import MANY_LEVELS
from fitline.errors import InputError
from fitline.estimators.estimator import Needs
from fitline.execution import work
from fitline.pipeline import driver
from fitline.pipeline.driver import NewRows
from fitline.pipeline.plan import Plan
from fitline.schemas.answers import Identifier, Problem, SeriesFailure, SeriesFit

Result = SeriesFit | SeriesFailure
Stack = Callable[[Sequence[int]], tuple[Table, NewRows | None]]
BRANCHES = 16
STACK_NUMBERS = 2**19  # in the cross-products of all the series of a stack


def fit_alike(
    lengths: Mapping[int, int], columns: int, stack: Stack, plan: Plan, ids: Sequence[Identifier]
) -> dict[int, Result]:
    """`lengths` are those of series with the same columns. `stack` gives any of them, screened."""
    width = columns * plan.options.degree + 2
    alone = Needs.ONE_SERIES in plan.needs
    short = [] if alone else [k for k, rows in lengths.items() if is_small(rows, width)]
    waiting = [[k] for k in sorted(lengths.keys() - short)]
    waiting += _runs(short, max(1, min(2000, STACK_NUMBERS // width**2)))
    results: dict[int, Result] = {}
    while waiting:
        work.check()
        work.expect(5e5)
        members = waiting.pop()
        try:
            table, new = stack(members)
            dataset = InMemory(table)
            if len(members) > 1:
                _require_short(dataset, plan)
            fits = driver.answer(dataset, plan, new, SeriesFit)
        except (InputError, NotStackable) as error:
            if len(members) == 1 and isinstance(error, InputError):
                results[members[0]] = SeriesFailure(Problem.of(error), ids[members[0]])
            else:
                waiting += _split(members, getattr(error, "keys", None))
            continue
        for k, fit in zip(members, fits, strict=True):
            fit.id, results[k] = ids[k], fit
        work.keep(len(members) * _size(fits[0]))
    return results


def _require_short(dataset: InMemory, plan: Plan) -> None:
    """Categories can make a design much wider than its columns suggested."""
    width, offsets = len(driver.design_of(dataset, plan).terms.power), dataset.first.offsets
    longest = int((offsets[1:] - offsets[:-1]).max())
    if (
        width > MANY_LEVELS
        or not is_small(longest, width)
        or len(offsets) * width**2 > 4 * STACK_NUMBERS
    ):
        raise NotStackable


def _runs(members: list[int], size: int) -> list[list[int]]:
    return [members[start : start + size] for start in range(0, len(members), size)]


def _split(members: list[int], keys: Sequence[object] | None) -> list[list[int]]:
    if keys is None:
        return _runs(members, -(-len(members) // BRANCHES))
    alike: dict[object, list[int]] = {}
    for member, key in zip(members, keys, strict=True):
        alike.setdefault(key, []).append(member)
    return list(alike.values())


def _size(fit: SeriesFit) -> int:
    """Roughly how many bytes an answer takes, as objects and then as JSON."""
    terms, rows = len(fit.terms) + 2, fit.statistics.rows if fit.diagnostics else 0
    numbers = 20 + 8 * terms + len(fit.loss_history) * (1 + terms * bool(fit.path)) + 6 * rows
    return 60 * (numbers + terms * terms * bool(fit.model))
