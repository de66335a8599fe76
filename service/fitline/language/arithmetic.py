"""Evaluate an expression on columns of numbers."""

import difflib
from collections.abc import Callable, Collection
from functools import partial, reduce
from typing import Any

import numpy as np

from fitline.errors import InputError, quote
from fitline.language.syntax import Node

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh")
} | {"atan": np.arctan, "I": np.positive}
# A model of one of these functions of y predicts y itself.
INVERSES: dict[str, Callable[[Any], Any]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda value: 10.0**value,
    "log1p": np.expm1,
    "sqrt": lambda value: np.maximum(value, 0) ** 2,
}
_OPERATORS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def is_expression(text: str) -> bool:
    """Whether text that might be a column's name has any arithmetic in it."""
    return bool(set(text) & set("/*^(+"))


def check(node: Node, field: str, others: Collection[str] = ()) -> Node:
    """Refuse what is not arithmetic. `others` are functions that mean something elsewhere."""
    for each in node.walk():
        if each.kind in ("dot", "colon"):
            problem = f"has {quote(each)} where arithmetic belongs"
        elif each.kind == "call" and each.value in others:
            problem = f"has {each.value}() inside arithmetic, where it cannot stand"
        elif each.kind == "call" and each.value not in FUNCTIONS:
            known = [*FUNCTIONS, *others]
            near = {"ln": ["log"], "ns": ["spline"], "bs": ["spline"], "factor": ["C"]}.get(
                each.value
            )
            near = near or difflib.get_close_matches(each.value.removeprefix("np."), known, 1)
            advice = f"Did you mean {near[0]}" if near else f"The functions are {', '.join(known)}"
            detail = f"{field} has no function {quote(each.value)}. {advice}{'?' if near else '.'}"
            raise InputError("invalid_option", detail, field)
        elif each.kind == "call" and len(each.parts) != 1:
            problem = f"gives {each.value}() {len(each.parts)} arguments, and it takes one"
        else:
            continue
        raise InputError("invalid_option", f"{field} {problem}.", field)
    return node


def evaluate(node: Node, column: Callable[[str], Any]) -> Any:
    """An array, or a number if no column is named. Outside its domain, it is not finite."""
    kind, value, parts = node
    if kind == "name":
        return column(value)
    if kind == "number":
        return np.float64(value)
    result = evaluate(parts[0], column)
    if kind == "call":
        return FUNCTIONS[value](result)
    if kind == "power":
        return result ** evaluate(parts[1], column)
    if kind in ("group", "signed"):
        return -result if value == "-" else result
    for operator, part in zip(value[1:], parts[1:], strict=True):
        result = _OPERATORS[operator](result, evaluate(part, column))
    return result


def is_root(node: Node) -> bool:
    while node.kind == "group" or node[:2] == ("call", "I"):
        (node,) = node.parts
    return node[:2] == ("call", "sqrt")


def undoing(node: Node) -> tuple[Node, Callable[[Any], Any]] | None:
    """For a log or a root: what it is of, less any shift or scale, and the way back to that."""
    steps: list[Callable[[Any], Any]] = []
    while node.kind != "name":
        kind, value, parts = node
        named = [k for k, part in enumerate(parts) if part.names()]
        if kind == "call" and value in INVERSES:
            steps.append(INVERSES[value])
        elif steps and kind in ("sum", "product") and len(named) == 1:
            # With 0 or 1 for its one variable, the expression gives the shift or the scale.
            neutral = Node("number", float(kind == "product"))
            rest = node._replace(parts=tuple(neutral if part.names() else part for part in parts))
            constant = evaluate(rest, float)
            if value[named[0]] in ("-", "/") or (kind == "product" and not constant > 0):
                break
            steps.append(partial(_undo, "/" if kind == "product" else "-", constant))
        elif kind != "group" and (kind, value) != ("call", "I"):
            break
        node = parts[named[0]]
    return (node, partial(reduce, lambda values, step: step(values), steps)) if steps else None


def _undo(operator: str, constant: float, values: Any) -> Any:
    return _OPERATORS[operator](values, constant)
