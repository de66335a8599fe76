"""From a formula's terms to the columns of its design, coded as R codes them."""

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

from fitline.execution import limits
from fitline.language.formula import CALENDAR, Formula, Term, power_of
from fitline.language.syntax import Node
from fitline.schemas.model import Learned


class Piece(NamedTuple):
    """One column that one factor makes."""

    source: Node  # a number's expression, or else the factor
    power: int  # of that number, or 0
    place: int  # otherwise: the level, or the column of a spline or of a Fourier series
    name: str


Entry = tuple[Piece, ...]  # a column of the design, which is the product of these
Key = frozenset[tuple[Node, int, int]]


def subject_of(factor: Node) -> Node:
    """C(x) is named as x is."""
    return factor.parts[0] if factor.kind == "call" and factor.value == "C" else factor


def shown(node: Node) -> str:
    """A term's name needs no backticks."""
    return str(node).replace("`", "")


def is_calendar(factor: Node) -> bool:
    return factor.kind == "call" and factor.value in CALENDAR


def _pieces(factor: Node, learned: Learned | None, full: bool) -> list[Piece]:
    if learned and learned.levels:
        name = shown(subject_of(factor))
        return [Piece(factor, 0, k, f"{name}={level}") for k, level in enumerate(learned.levels)][
            not full :
        ]
    special = factor.value if factor.kind == "call" else None
    if special in ("poly", "spline", "fourier"):
        count = int(min(factor.parts[-1].value, 10**9))
        limits.enforce(
            "max_degree" if special == "poly" else "max_terms", count, shown(factor), "formula"
        )
        base = factor.parts[0]
        if special == "poly":
            name = shown(base) if base.kind in ("name", "call") else f"({shown(base)})"
            return [
                Piece(base, k, 0, f"{name}^{k}".removesuffix("^1")) for k in range(1, count + 1)
            ]
        waves = [f"{wave}{k}" for k in range(1, count + 1) for wave in ("sin", "cos")]
        labels = waves if special == "fourier" else list(map(str, range(1, count + 1)))
        return [Piece(factor, 0, k, f"{shown(factor)}[{label}]") for k, label in enumerate(labels)]
    base, power = power_of(factor)
    limits.enforce("max_degree", power, f"The power in {shown(factor)}", "formula")
    return [Piece(base, power, 0, shown(factor))]


def entries_of(
    formula: Formula, learned: Mapping[str, Learned], intercept: bool
) -> list[list[Entry]]:
    """For each term, its columns.

    A category leaves out its first level if the term without it is in the model already. That is
    so if an earlier term has the same numbers and at least the same other categories.
    """

    def is_category(factor: Node) -> bool:
        return bool((known := learned.get(str(factor))) and known.levels)

    def numbers(term: Term) -> frozenset[Node]:
        return frozenset(factor for factor in term if not is_category(factor))

    earlier: dict[frozenset[Node], list[set[Node]]] = {frozenset(): [set()] * intercept}
    found, count = [], 0
    for term in formula.terms:
        alike = earlier.setdefault(numbers(term), [])
        choices = [
            _pieces(f, learned.get(str(f)), not any(set(term) - {f} <= each for each in alike))
            for f in term
        ]
        alike.append(set(term))
        count += math.prod(map(len, choices))
        remedy = "Use fewer terms, or absorb a category"
        limits.enforce("max_terms", count, "The number of terms", "formula", remedy)
        found.append([entry[::-1] for entry in product(*choices[::-1])])  # the first varies fastest
    return found


def key_of(entry: Entry) -> Key:
    """What an entry is, whatever the order and the names of its pieces."""
    powers: Counter[Node] = Counter()
    for piece in entry:
        powers[piece.source] += piece.power
    return frozenset((piece.source, powers[piece.source], piece.place) for piece in entry)


def expansion(key: Key, centres: Mapping[Node, Fraction]) -> dict[Key, Fraction]:
    """The entry with these numbers centred, as a sum of plain entries, by the binomial theorem."""
    options = [
        [
            ((source, k, 0), math.comb(power, k) * (-centres[source]) ** (power - k))
            for k in range(power + 1)
        ]
        if source in centres
        else [((source, power, place), Fraction(1))]
        for source, power, place in key
    ]
    return {
        frozenset(part for part, _ in choice if part[1] or part[0] not in centres): math.prod(
            (factor for _, factor in choice), start=Fraction(1)
        )
        for choice in product(*options)
    }


def centring(
    key: Key, centres: Mapping[Node, Fraction], earlier: Mapping[Key, int], exact: bool
) -> dict[Node, Fraction]:
    """The numbers of an entry that can be centred without changing what the model spans.

    A product of numbers with large offsets would lose its digits to rounding. Centring a number
    adds lower entries to the product, so those must be in the model already. An entry with only
    one number loses nothing, unless that is `exact` only about its centre, as a time is.
    """
    offset = [source for source, power, _ in sorted(key, key=str) if power and centres.get(source)]
    if sum(power for _, power, _ in key) < 2 and not exact:
        return {}
    for count in range(min(len(offset), 6), 0, -1):
        for sources in combinations(offset[:6], count):
            chosen = {source: centres[source] for source in sources}
            if math.prod(p + 1 for s, p, _ in key if s in chosen) > len(earlier) + 2:
                continue
            if all(each in earlier for each in expansion(key, chosen) if each and each != key):
                return chosen
    return {}
