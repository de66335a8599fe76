"""Text to a tree, and a tree back to text. The operators bind as they do in R."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from fitline.errors import InputError, quote
from fitline.execution import work

LONGEST = 10_000  # characters
DEEPEST = 60  # levels of the tree
GRAMMAR = r"""
    start: sum (TILDE sum)?
    ?sum: product ((PLUS | MINUS) product)*
    ?product: colon ((STAR | SLASH) colon)*
    ?colon: signed (COLON signed)*
    ?signed: power | (PLUS | MINUS) signed
    ?power: atom (("^" | "**") signed)?
    ?atom: NUMBER -> number | NAME -> name | QUOTED -> name | "." -> dot
         | NAME "(" argument ("," argument)* ")" -> call | "(" sum ")" -> group
    ?argument: sum | NAME "=" sum -> keyword
    TILDE: "~"
    PLUS: "+"
    MINUS: "-"
    STAR: "*"
    SLASH: "/"
    COLON: ":"
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    NAME: /[^\W\d][\w.]*/
    QUOTED: /`[^`]+`/
    %ignore /\s+/
"""
_BARE = re.compile(r"[^\W\d][\w.]*")


class Node(NamedTuple):
    """`kind` is number, name, dot, call, group, signed, power, sum, product or colon."""

    kind: str
    value: Any = None  # a number, a name, a sign, or the operator before each part of a chain
    parts: tuple["Node", ...] = ()

    def __str__(self) -> str:
        kind, value, parts = self
        if kind == "name":
            return value if _BARE.fullmatch(value) else f"`{value}`"
        if kind == "number":
            return repr(value).removesuffix(".0")
        if kind in ("call", "group"):
            return f"{value or ''}({', '.join(map(str, parts))})"
        if kind in ("dot", "signed", "power"):
            return (value or "") + "^".join(map(str, parts))
        gap = " " * (kind == "sum")
        return str(parts[0]) + "".join(
            f"{gap}{o}{gap}{p}" for o, p in zip(value[1:], parts[1:], strict=True)
        )

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def names(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def renamed(self, rename: Callable[[str], "Node"]) -> "Node":
        if self.kind == "name":
            return rename(self.value)
        return self._replace(parts=tuple(part.renamed(rename) for part in self.parts))


def name(text: str) -> Node:
    return Node("name", text)


@cache
def _parser() -> Any:
    from lark import Lark  # slow to import

    return Lark(GRAMMAR, parser="lalr")


def _node(tree: Any, field: str, depth: int = 0) -> Node:
    if depth > DEEPEST:
        raise InputError("limit_exceeded", f"{field} is nested too deeply. Simplify it.", field)
    kind, tokens = str(tree.data), [str(each) for each in tree.children if isinstance(each, str)]
    parts = tuple(
        _node(each, field, depth + 1) for each in tree.children if not isinstance(each, str)
    )
    if kind == "keyword":  # as in spline(x, df=4). Arguments go by their order all the same
        if tokens[0] not in ("df", "degree", "period", "k"):
            raise InputError("invalid_option", f"{field} has no use for {tokens[0]}=.", field)
        return parts[0]
    if kind in ("sum", "product", "colon"):
        return Node(kind, ("", *tokens), parts)
    values = {"dot": ".", "number": kind == "number" and float(tokens[0])}
    return Node(kind, values.get(kind, tokens[0].strip("`") if tokens else None), parts)


@lru_cache(maxsize=64)
def parse(text: str, field: str, limited: bool = True) -> tuple[Node, ...]:
    """The expression, or a formula's two sides."""
    from lark import UnexpectedInput

    work.expect(2e4 * len(text))
    if len(text) > LONGEST and limited:
        raise InputError("limit_exceeded", f"{field} is over {LONGEST:,} characters.", field)
    try:
        return _node(_parser().parse(text), field).parts
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            problem = f"ends too soon, after {quote(text[-30:])}"
        else:
            problem = f"cannot be read at character {at + 1}, where it has {quote(text[at:], 20)}"
    remedy = "Put a name with spaces or signs in backticks."
    raise InputError("invalid_option", f"{field} {problem}. {remedy}", field)
