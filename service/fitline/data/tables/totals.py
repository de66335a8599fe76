"""Find the rows that are the sum or the mean of others.

A claim says that a row totals a run of rows. Its odds are how much likelier the row's numbers are
if it does than if it is an ordinary row. How high they must be depends on how odd its label is.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.data.tables.row_labels import ABSENT, NEUTRAL, ODD, WORD, Labels
from fitline.execution import work

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# The odds that a sum needs, by its label from ABSENT to WORD. tests/test_totals.py measures how
# seldom clean tables reach them. An ordinary or absent label can only make a row doubtful.
NEEDED = np.array([20, 1e6, 10, 3, 3])
SMALL_PENALTY = np.array([np.inf, np.inf, 150, 300, 4])  # for a row no larger than the others
UNMATCHED_PENALTY = 30
# Of a total's columns, the share that match to the last digit, within rounding, and not at all.
EXACT, ROUNDED, UNMATCHED = 0.4, 0.2, 0.5
BLOCK = 10  # the most rows in a block of statistics at the table's foot or head
LEVELS = 6  # of subtotals, and blocks of statistics


class Claims(NamedTuple):
    """Each row totals the rows from `start` to before `stop`, itself aside."""

    row: Integers
    start: Integers
    stop: Integers


class Verdicts(NamedTuple):
    odds: Floats  # 0 where too few columns match
    large: NDArray[np.bool_]  # whether in some column it is a sum, with little cancelled in it
    complete: NDArray[np.bool_]  # whether every column matches


class Totals(NamedTuple):
    rows: Integers
    doubtful: bool = False  # whether they may be data after all


def _resolution(values: Floats) -> Floats:
    """The unit of each value's last printed digit, taken to be 1 at most."""
    steps = 10.0 ** np.arange(8)
    scaled = values[..., None] * steps
    whole = np.abs(scaled - np.rint(scaled)) <= 1e-13 * np.abs(scaled)
    return np.where(whole.any(axis=-1), 1 / steps[whole.argmax(axis=-1)], 0)


def _novelty(sample: Floats) -> Floats:
    """How much of each column the earlier ones leave open, by rank correlation: √(1 - r²).

    Where y follows x, a row that matches in x by chance is likely to match in y too.
    """
    ranks = sample.argsort(axis=0).argsort(axis=0) - (len(sample) - 1) / 2
    closest = np.abs(np.tril(ranks.T @ ranks, -1)).max(axis=1) / np.square(ranks[:, 0]).sum()
    return np.sqrt(1 - closest**2).clip(0.1, 1)


class _Numbers:
    """A table's numeric columns, with running sums, so that any run's sum is one subtraction."""

    def __init__(self, values: Floats) -> None:
        self.values, present = values, np.isfinite(values)
        start = np.zeros((1, values.shape[1]))
        self.sums = np.vstack([start, np.where(present, values, 0).cumsum(axis=0)])
        self.sizes = np.vstack([start, np.where(present, np.abs(values), 0).cumsum(axis=0)])
        self.counts = np.vstack([start, present.cumsum(axis=0)])
        sample = values[:: len(values) // 200 + 1]
        self.sample, self.novelty = np.sort(sample, axis=0), _novelty(sample)
        self.sampled = np.isfinite(self.sample).sum(axis=0)
        quartiles = (np.outer([1, 2, 3], self.sampled - 1) + np.c_[[0, 0, 3]]) // 4
        low, self.middle, high = np.take_along_axis(self.sample, quartiles, 0)
        # A mean has more digits than the rows, so the rows' unit is the one that most reach.
        units = np.sort(np.where(np.isfinite(self.sample), _resolution(self.sample), 1), axis=0)
        self.unit = units[len(units) // 3]
        self.scale = np.fmax(0.75 * (high - low), self.unit)

    def _chance(self, expected: Floats, slack: Floats) -> Floats:
        """That an ordinary value lies this near: by a Cauchy law, or as often as the others do."""
        distance = (expected - self.middle) / self.scale
        chance = 2 * slack / (np.pi * self.scale * (1 + distance**2))
        near = np.abs(self.sample - expected[:, None]) <= slack[:, None]
        return np.fmax(chance, (near.sum(axis=1) - 1) / self.sampled).clip(1e-30, 1)

    def expected(self, claims: Claims) -> tuple[Floats, Floats]:
        """The sum and the count of each claim's run."""
        own = self.values[claims.row]
        inside = ((claims.start <= claims.row) & (claims.row < claims.stop))[:, None]
        inside = inside & np.isfinite(own)
        sums = self.sums[claims.stop] - self.sums[claims.start] - np.where(inside, own, 0)
        return sums, self.counts[claims.stop] - self.counts[claims.start] - inside

    def rounding(self, sums: Floats, counts: Floats) -> Floats:
        """How far a true sum may lie from that of the printed rows: 3.5 standard deviations."""
        return np.fmin(self.unit * np.fmin(counts / 2, np.sqrt(counts)), 0.03 * np.abs(sums))

    def judge(self, claims: Claims, least: Integers) -> Verdicts:
        """`least` is how many columns each claim must match, if the row fills as many."""
        own, (sums, counts) = self.values[claims.row], self.expected(claims)
        rounding, printed = self.rounding(sums, counts), _resolution(own)
        exact = np.fmin(printed, self.unit) / 2 + 1e-7 * np.abs(own)
        by_sum, by_mean = np.zeros((2, *own.shape))
        for odds, expected, spread in (
            (by_sum, np.where(sums != 0, sums, np.nan), rounding),
            (by_mean, sums / counts, rounding / counts / 2),
        ):
            for share, slack in (EXACT, exact), (ROUNDED, np.fmax(exact, printed / 2) + spread):
                matched = np.abs(own - expected) <= slack
                if len(rows := np.flatnonzero(matched.any(axis=1))):
                    gain = matched[rows] * share / self._chance(expected[rows], slack[rows])
                    odds[rows] = np.fmax(odds[rows], gain)
        by_mean *= np.where(printed < self.unit, 20, 1)  # an ordinary value has no more digits
        best, filled = np.fmax(by_sum, by_mean), np.isfinite(own) & (counts > 0)
        telling = (best > 1).sum(axis=1)
        enough = telling >= np.minimum(least, filled.sum(axis=1)).clip(1)
        gains = np.where(best > 1, np.fmax(best * self.novelty, 1), np.fmax(best, UNMATCHED))
        complete = ((best > 0) | ~filled).all(axis=1)
        odds = np.where(filled, gains, 1).prod(axis=1) / np.where(complete, 1, UNMATCHED_PENALTY)
        large = (by_sum > 1) & (
            np.abs(own) > 0.45 * (self.sizes[claims.stop] - self.sizes[claims.start])
        )
        return Verdicts(odds * enough, large.any(axis=1), complete)

    def runs(self) -> Iterator[Claims]:
        """Rows that are the sum of a run that ends just above them, or starts just under them."""
        length, rows = len(self.values), np.arange(len(self.values))
        variety = (np.diff(self.sample, axis=0) > 0).sum(axis=0)
        for k in np.argsort(-variety, kind="stable")[:3].tolist():
            own, sums = self.values[:, k], self.sums[:, k]
            order = np.argsort(sums, kind="stable")
            midpoints = (sums[order][1:] + sums[order][:-1]) / 2
            ends = order[midpoints.searchsorted([sums[:-1] - own, sums[1:] + own])]
            for start, stop in (ends[0], rows), (rows + 1, ends[1]):
                slack = self.unit[k] * (1 + np.sqrt(np.abs(stop - start))) + 1e-7 * np.abs(own)
                near = np.abs(sums[stop] - sums[start] - own) <= slack
                near &= (start < stop) & (stop <= length)
                yield Claims(rows[near], start[near], stop[near])

    def dwarfs(self, row: int, start: int, stop: int) -> bool:
        """Whether a row is over twice each of its run's, in some column. 1, 1, 2, 4, 8 is data."""
        others = np.abs(
            np.delete(self.values[start:stop], [row - start] * (start <= row < stop), 0)
        )
        return bool((np.abs(self.values[row]) > 2.01 * np.fmax.reduce(others, 0, initial=0)).any())


def _claims(numbers: _Numbers, oddness: Integers) -> tuple[Claims, NDArray[np.bool_]]:
    """The claims worth judging, and which of them are to the whole table."""
    length = len(oddness)
    odd = np.flatnonzero(oddness >= ODD)
    # A grand total, anywhere, is half of its column's sum.
    halves = np.nan_to_num(np.abs(2 * numbers.values - numbers.sums[-1]), nan=np.inf).argmin(axis=0)
    anywhere = np.union1d(halves, odd[:1000])
    whole: list[tuple[Any, Any, Any]] = [(anywhere, 0, length)]
    cuts, depths = np.tril_indices(min(BLOCK, length - 2))
    whole += [(length - 1 - depths, 0, length - 1 - cuts), (depths, cuts + 1, length)]
    # An odd row may be the mean of the ordinary rows next to it.
    plain = np.concatenate([[-1], np.flatnonzero(oddness < ODD), [length]])
    bounds = np.concatenate([[-1], odd, [length]])
    above, below = plain[plain.searchsorted(odd) - 1], plain[plain.searchsorted(odd)]
    parts = [
        (odd, bounds[bounds.searchsorted(above, "right") - 1] + 1, above + 1),
        (odd, below, bounds[bounds.searchsorted(below)]),
        *numbers.runs(),
    ]
    columns = [np.broadcast_arrays(*each) for each in whole + parts]
    claims = np.hstack([np.array(each, np.int64).reshape(3, -1) for each in columns])
    is_whole = np.arange(claims.shape[1]) < sum(len(each[0]) for each in whole)
    is_whole |= claims[2] - claims[1] >= length - 1
    return Claims(*claims), is_whole


def _chain(claims: Claims, odds: Floats, length: int) -> Integers:
    """The claims that tile the table from its foot, as subtotals under their groups do."""
    best: dict[int, int] = {}
    for index in np.argsort(odds).tolist():
        best[int(claims.row[index])] = index
    chain, row, sizes = [], length, claims.stop - claims.start
    for candidate in sorted(best, reverse=True) if len(best) < 0.6 * length else ():
        # The same figures twice are a subtotal and then its own total, for the next level to find.
        doubled = candidate - 1 in best and sizes[best[candidate]] == 1 < sizes[best[candidate - 1]]
        if candidate < row and not doubled:
            chain.append(best[candidate])
            row = int(claims.start[chain[-1]])
    sizes = sizes[chain]
    tiles = len(chain) > 1 and (sizes > 1).mean() >= 0.5 and (sizes + 1).sum() >= 0.7 * length
    return np.array(chain if tiles else [], np.int64)


def _subtotals(
    numbers: _Numbers, labels: Labels, oddness: Integers, claims: Claims, found: Verdicts
) -> Totals | None:
    length = len(oddness)
    upside_down = Claims(length - 1 - claims.row, length - claims.stop, length - claims.start)
    for turned in claims, upside_down:
        chosen = np.flatnonzero((turned.stop <= turned.row) & (found.odds > 0))
        chosen = chosen[
            _chain(Claims(*(each[chosen] for each in turned)), found.odds[chosen], length)
        ]
        if not len(chosen):
            continue
        rows = claims.row[chosen]
        label = max(int(np.median(oddness[rows])), ODD * labels.are_apart(rows))
        needed = 100 * NEEDED[label] * (1 if found.large[chosen].all() else SMALL_PENALTY[label])
        # A group of one row proves nothing, and the others might have begun anywhere.
        odds = found.odds[chosen][(claims.stop - claims.start)[chosen] > 1] / 2
        if np.log(odds).sum() >= np.log(needed) and (
            label >= NEUTRAL or numbers.dwarfs(*(int(each[chosen[0]]) for each in claims))
        ):
            return Totals(rows, doubtful=label < NEUTRAL)
    return None


def _margins(values: Floats, labels: Labels) -> Totals | None:
    """Rows that share a label, and each total the rows with their other labels, as in ROLLUP."""
    for own, keys in labels.crossings():
        order = np.argsort(keys, kind="stable")
        keys, own = keys[order], own[order]
        claims = Claims(
            np.arange(len(keys)), keys.searchsorted(keys), keys.searchsorted(keys, "right")
        )
        found = _judged(_Numbers(values[order]), claims, np.full(len(keys), 2))
        sizes = claims.stop - claims.start - 1
        for label in np.unique(own[(found.odds > 1) & (sizes > 1)])[:20].tolist():
            rows = np.flatnonzero((own == label) & (sizes > 0) & (found.odds > 0))
            telling = rows[sizes[rows] > 1]
            needed = (
                100
                * NEEDED[NEUTRAL]
                * (1 if found.large[telling].all() else SMALL_PENALTY[NEUTRAL])
            )
            every = len(telling) > 1 and len(rows) >= 0.8 * ((own == label) & (sizes > 0)).sum()
            if every and np.log(found.odds[telling] / 2).sum() >= np.log(needed):
                return Totals(np.sort(order[rows]))
    return None


def _statistics(values: Floats) -> Floats:
    """What a block under a table may hold beside its sum and mean."""
    count, spread = np.isfinite(values).sum(axis=0), np.nanstd(values, axis=0)
    sample, mean = spread * np.sqrt(count / (count - 1)), np.nanmean(values, axis=0)
    low, *middles, high = np.nanpercentile(values, [0, 25, 50, 75, 100], axis=0)
    spreads = [
        spread,
        sample,
        sample**2,
        sample / np.sqrt(count),
        sample / mean,
        100 * sample / mean,
    ]
    return np.array([count, mean * count, mean, low, *middles, high, high - low, *spreads])


def _block(numbers: _Numbers, oddness: Integers, row: int, start: int, stop: int) -> Integers:
    """A total's row, and the other statistics that stand with it outside its run."""
    others = np.setdiff1d([*range(start), *range(stop, len(oddness))], [row]).astype(np.int64)
    if len(others):
        own = numbers.values[others]
        gaps = np.abs(_statistics(numbers.values[start:stop])[:, None] - own)
        matched = (gaps <= _resolution(own) / 2 + 0.001 * np.abs(own)).sum(axis=2).max(axis=0)
        explained = 2 * matched > np.isfinite(own).sum(axis=1)
        others = others[explained | (oddness[others] == WORD)]
    return np.append(others, row)


def _single(
    numbers: _Numbers, oddness: Integers, claims: Claims, is_whole: np.ndarray, found: Verdicts
) -> Totals | None:
    length, label = len(oddness), oddness[claims.row]
    outside = (claims.row < claims.start) | (claims.row >= claims.stop)
    size = claims.stop - claims.start - ~outside
    at_edge = is_whole & (outside | (claims.row % (length - 1) == 0))
    # The more places a claim could have been made in, the likelier is a match by chance.
    places = np.where(
        at_edge, 1 + 3 * (length - 1 - size), np.where(is_whole, 10 * length, 1e4 * length)
    )
    needed = NEEDED[label] * np.where(label == WORD, 1, places)
    needed = needed * np.where(found.large, 1, SMALL_PENALTY[label])
    possible = (size >= np.array([4, 4, 3, 2, 1])[label]) & (found.complete | (label != ABSENT))
    possible &= (at_edge | found.large | (label >= ODD)) & (is_whole | (label >= NEUTRAL))
    margins = np.where(possible, found.odds / needed, 0)
    for index in np.argsort(-margins)[:5].tolist():
        row, start, stop = (int(each[index]) for each in claims)
        if margins[index] >= 1 and (label[index] >= NEUTRAL or numbers.dwarfs(row, start, stop)):
            rows = _block(numbers, oddness, row, start, stop) if at_edge[index] else np.array([row])
            # Rows that the run leaves out and that are no statistics make it one run of many.
            if (
                margins[index] > 3000
                or label[index] == WORD
                or len(rows) + size[index] == length
                or not at_edge[index]
            ):
                return Totals(rows, doubtful=bool(label[index] < NEUTRAL))
    return _stale(numbers, oddness)


def _stale(numbers: _Numbers, oddness: Integers) -> Totals | None:
    """A last row that is near the sum in every column may be a total from before some edit."""
    last = len(oddness) - 1
    own = numbers.values[last]
    ratios = (own / (numbers.sums[last]))[np.isfinite(own)]
    largest = np.fmax.reduce(np.abs(numbers.values[:last]), 0)[np.isfinite(own)]
    if last < 5 or len(ratios) < 2 or oddness[last] < NEUTRAL or oddness[last] == WORD:
        return None
    near = (np.abs(ratios - 1) < 0.2) & (np.abs(own[np.isfinite(own)]) > 2.5 * largest)
    positive = not (numbers.values < 0).any()
    return Totals(np.array([last]), doubtful=True) if near.all() and positive else None


def _judged(numbers: _Numbers, claims: Claims, least: Integers) -> Verdicts:
    pieces = []
    for start in range(0, len(least), 2000):
        work.check()
        piece = slice(start, start + 2000)
        pieces.append(numbers.judge(Claims(*(each[piece] for each in claims)), least[piece]))
    return Verdicts(*map(np.concatenate, zip(*pieces, strict=True)))


def _level(values: Floats, labels: Labels) -> Totals | None:
    numbers, oddness = _Numbers(values), labels.oddness()
    claims, is_whole = _claims(numbers, oddness)
    found = _judged(numbers, claims, np.where(oddness[claims.row] == WORD, 1, 2))
    if not found.odds.any():
        return _margins(values, labels) or _stale(numbers, oddness)
    return (
        _subtotals(numbers, labels, oddness, claims, found)
        or _margins(values, labels)
        or _single(numbers, oddness, claims, is_whole, found)
    )


@np.errstate(all="ignore")
def find(values: Floats, labels: Labels) -> Totals:
    """`values` has a column for each numeric one of the table, with NaN where it has no number."""
    live, doubtful = np.arange(len(values)), False
    for _ in range(LEVELS if values.shape[1] else 0):
        if len(live) < 3 or not (level := _level(values[live], labels.taking(live))):
            break
        live, doubtful = np.delete(live, level.rows), doubtful or level.doubtful
    return Totals(np.setdiff1d(np.arange(len(values)), live, assume_unique=True), doubtful)
