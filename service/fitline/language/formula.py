"""A formula's terms, by the algebra of Wilkinson and Rogers as R has it."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from fitline.errors import InputError, quote
from fitline.execution import limits
from fitline.language import arithmetic, syntax
from fitline.language.syntax import Node

CALENDAR = ("month", "weekday", "hour")
# The functions that make terms and not numbers, with an example of each one's arguments.
SPECIALS = {"C": "x", "offset": "x", "poly": "x, 3", "spline": "x, 4", "fourier": "t, 365.25, 2"}
SPECIALS |= dict.fromkeys(CALENDAR, "t")
Term = tuple[Node, ...]  # the factors that are multiplied, in the order written
_ZERO, _ONE = Node("number", 0.0), Node("number", 1.0)


class Formula(NamedTuple):
    target: Node
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...] = ()
    intercept: bool = True

    def __str__(self) -> str:
        written = [":".join(map(str, term)) for term in self.terms]
        written += [f"offset({each})" for each in self.offsets]
        return f"{self.target} ~ {' + '.join([str(int(self.intercept)), *written])}"

    @property
    def factors(self) -> list[Node]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs."""
        return Node("sum", parts=(*self.factors, *self.offsets)).names()


def _invalid(problem: str) -> InputError:
    return InputError("invalid_option", f"formula {problem}.", "formula")


def sides(text: str, saved: bool = False) -> tuple[Node, Node]:
    found = syntax.parse(text, "formula", limited=not saved)
    if len(found) != 2:
        raise _invalid("needs a target, a ~ and terms, as in y ~ x + z")
    return arithmetic.check(found[0], "formula", SPECIALS), found[1]


def parse(
    text: str,
    rename: Callable[[str], Node] = syntax.name,
    dot: Sequence[str] = (),
    saved: bool = False,
) -> Formula:
    """`rename` says what each name stands for, and `dot` are the columns that `.` stands for.

    A `saved` formula has every term written out, so it may be longer than a typed one.
    """
    target, right = (side.renamed(rename) for side in sides(text, saved))
    terms = _expand(right, [(syntax.name(each),) for each in dot])
    switches = [term for term in terms if term in ((_ZERO,), (_ONE,))]
    offsets = tuple(
        term[0].parts[0] for term in terms if _is_call(term[0], "offset") and len(term) == 1
    )
    terms = [
        t for t in terms if t not in switches and not (len(t) == 1 and _is_call(t[0], "offset"))
    ]
    if any(f.kind == "number" or _is_call(f, "offset") for term in terms for f in term):
        raise _invalid("multiplies a term by 0, 1 or an offset. Put arithmetic inside I()")
    if not target.names() or not (terms or saved):  # a saved one may have only its effects
        raise _invalid("needs a column before its ~, and after it a term besides 1 or an offset")
    return Formula(target, _in_order(terms), offsets, switches[-1:] != [(_ZERO,)])


def _is_call(node: Node, *functions: str) -> bool:
    return node.kind == "call" and node.value in functions


def power_of(factor: Node) -> tuple[Node, int]:
    """A numeric factor as a base and a whole power."""
    if factor.kind == "power" and factor.parts[1].kind == "number":
        base, (_, power, _) = factor.parts
        if power >= 1 and power.is_integer():
            return base, int(power)
    return factor, 1


def _in_order(terms: list[Term]) -> tuple[Term, ...]:
    """Main effects first, then pairs and so on. The powers of one variable rise."""
    terms = sorted(terms, key=len)
    places: dict[Node, list[int]] = {}
    for place, term in enumerate(terms):
        if len(term) == 1:
            places.setdefault(power_of(term[0])[0], []).append(place)
    for same in places.values():
        rising = sorted((terms[place] for place in same), key=lambda term: power_of(term[0])[1])
        for place, term in zip(same, rising, strict=True):
            terms[place] = term
    return tuple(terms)


def _union(*lists: Sequence[Term]) -> list[Term]:
    found: dict[frozenset[Node], Term] = {}
    for term in (term for each in lists for term in each):
        found.setdefault(frozenset(term), term)
    limits.enforce("max_terms", len(found), "The number of terms", "formula", "Cross fewer")
    return list(found.values())


def _interact(left: Sequence[Term], right: Sequence[Term]) -> list[Term]:
    limits.enforce(
        "max_terms", len(left) * len(right) // 50, "The number of terms", "formula", "Cross fewer"
    )
    return _union([tuple(dict.fromkeys(a + b)) for a in left for b in right])


def _cross(left: Sequence[Term], right: Sequence[Term]) -> list[Term]:
    return _union(left, right, _interact(left, right))


def _expand(node: Node, dot: list[Term]) -> list[Term]:
    kind, value, parts = node
    if kind == "dot":
        return dot
    if kind == "group":
        return _expand(parts[0], dot)
    if kind in ("sum", "signed"):
        return _added(value if kind == "sum" else (value,), parts, dot)
    if kind == "colon":
        return reduce(_interact, (_expand(part, dot) for part in parts))
    if kind == "product":
        terms = _expand(parts[0], dot)
        for operator, part in zip(value[1:], parts[1:], strict=True):
            if operator == "/":
                raise _invalid("has a / outside I(). Write I(a/b) to divide, or a + a:b to nest")
            terms = _cross(terms, _expand(part, dot))
        return terms
    if kind == "power" and parts[0].kind in ("group", "dot"):
        terms, (base, power) = _expand(parts[0], dot), power_of(node)
        if len(terms) == len(terms[0] if terms else "") == 1:
            return [(_factor(node._replace(parts=(terms[0][0], parts[1]))),)]
        if base is node:
            raise _invalid(f"raises several terms to {parts[1]}. Only a whole number crosses them")
        return reduce(_cross, [terms] * min(power, len(terms)), [])
    return [(_factor(node),)]


def _added(signs: Sequence[str], parts: Sequence[Node], dot: list[Term]) -> list[Term]:
    terms: list[Term] = []
    for sign, part in zip(signs, parts, strict=True):
        more = _expand(part, dot)
        if part in (_ZERO, _ONE):  # the last word on the intercept counts
            terms = [term for term in terms if term not in ((_ZERO,), (_ONE,))]
            terms.append((_ONE if (part == _ONE) != (sign == "-") else _ZERO,))
        elif sign == "-":
            removed = set(map(frozenset, more))
            terms = [term for term in terms if frozenset(term) not in removed]
        else:
            terms += more
            terms = _union(terms) if len(terms) > 5000 else terms
    return _union(terms)


def _factor(node: Node) -> Node:
    if node in (_ZERO, _ONE):
        return node
    if not node.names():
        raise _invalid(f"has {quote(node)} as a term. Put arithmetic inside I(), with a column")
    if _is_call(node, *SPECIALS):
        subject, *numbers = node.parts
        counts = all(each.kind == "number" and each.value > 0 for each in numbers)
        whole = counts and all(each.value.is_integer() for each in numbers[-1:])
        named = subject.kind == "name" or node.value not in ("C", *CALENDAR)
        if len(numbers) != SPECIALS[node.value].count(",") or not (whole and named):
            raise _invalid(f"has {quote(node)}. Write it like {node.value}({SPECIALS[node.value]})")
        arithmetic.check(subject, "formula", SPECIALS)
        return node
    arithmetic.check(node, "formula", SPECIALS)
    if _is_call(node, "I") and (inside := node.parts[0]).kind in ("power", "name", "call"):
        return inside if inside.kind != "power" or inside.parts[0].kind != "group" else node
    return node
