"""What a fit needs of named columns, and the target and weights that it derives from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.data import names, screening
from fitline.data.files.reader import Reader
from fitline.data.table import Column, Table
from fitline.data.tables import roles
from fitline.data.tables.roles import Cast
from fitline.design.inputs import Inputs
from fitline.errors import InputError, quote
from fitline.language import arithmetic, formula, syntax
from fitline.language.formula import Formula
from fitline.language.syntax import Node
from fitline.schemas.options import Options, Roles

FITTED = "fitted"  # in an expression of weights, the fit's own values


class Derivation(NamedTuple):
    """How a table's columns become a fit's target and weights. Each name is a column's own."""

    formula: Formula | None
    weights: Node | None  # where they are more than a column
    cluster: str | None
    absorb: tuple[str, ...]
    time_unit: str
    drop_missing: bool
    order: tuple[str, ...]  # of the columns of new rows that have no names, if not the features

    def used_rows(self, table: Table) -> Table:
        target = self.formula and self.formula.target
        if not (self.weights or (target and target.kind != "name")):
            return screening.used_rows(table._replace(derivation=self), self.drop_missing)
        table = screening.screen(table._replace(derivation=self), self.drop_missing)
        if self.weights and FITTED not in self.weights.names():
            values = Inputs(table, self.time_unit, "weights").value(self.weights)
            table = screening.used_rows(
                table._replace(weights=Column("weights", "weights", values)), False
            )
        if target and table.y:
            table = table._replace(
                y=Column(str(target), table.y.field, Inputs(table, self.time_unit).value(target))
            )
        return table


def _column(known: Sequence[str], field: str, name: str) -> Node:
    if name == "pi" and name not in known:
        return Node("number", np.pi)
    return syntax.name(names.find(name, known, field))


def weights_expression(text: str) -> Node:
    found = syntax.parse(text, "weights")
    if len(found) > 1:
        raise InputError("invalid_option", "weights has a ~, which is no arithmetic.", "weights")
    return arithmetic.check(found[0], "weights")


def _weights(options: Options, known: Sequence[str]) -> tuple[str | None, Node | None]:
    """A column, or else an expression."""
    if options.sigma is not None:
        sigma = options.sigma
        spread = _column(known, "sigma", sigma) if isinstance(sigma, str) else Node("number", sigma)
        # The square of its root is undefined for a negative σ, as a weight should be.
        return None, weights_expression("1/sqrt(s)^4").renamed(lambda _: spread)
    text = options.weights
    if (
        text is None
        or names.folded(text) in map(names.folded, known)
        or not arithmetic.is_expression(text)
    ):
        return text, None
    node = weights_expression(text)
    if FITTED in node.names() and FITTED in known:
        detail = f"In weights, {FITTED} could be the fit's own values or the column. Rename that."
        raise InputError("invalid_option", detail, "weights")
    return None, node.renamed(
        lambda n: syntax.name(n) if n == FITTED else _column(known, "weights", n)
    )


def plan_columns(
    readers: Sequence[Reader], given: Roles, options: Options, group_by: str | None
) -> tuple[Cast, Derivation]:
    known = roles.all_names(readers)
    weights, weighting = _weights(options, known)
    cluster = options.cluster and names.find(options.cluster, known, "cluster")
    absorb = [names.find(name, known, "absorb") for name in names.each_of(options.absorb, known)]
    keys = list(dict.fromkeys([*absorb, *filter(None, [cluster])]))
    numbers = [name for name in (weighting.names() if weighting else ()) if name != FITTED]
    # A column that only gives weights is no feature, but 1/x^2 does not take x away.
    aside = [*keys, *(numbers if options.sigma is not None else ())]
    special = {"target": given.target, "weights": weights, "group_by": group_by}
    parsed, features, forced = None, None, []
    if options.formula:
        left, _ = formula.sides(options.formula)
        targets = [names.find(name, known, "formula") for name in left.names()]
        taken = [names.find(name, known, field) for field, name in special.items() if name]
        dot = roles.others(readers, given, [*aside, *targets, *taken])
        parsed = formula.parse(options.formula, lambda name: _column(known, "formula", name), dot)
        features, forced = parsed.inputs, _only_categories(parsed, numbers)
        special["target"] = next((name for name in targets if name not in features), targets[0])
        numbers += targets
    cast = roles.cast(readers, given, options, special, features, aside)
    _refuse_second_roles(cast, keys, weighting.names() if weighting else ())
    cast = cast.also(numbers, None).also(keys, "category").forcing(forced)
    unit, drop = options.time_unit or "day", options.missing == "drop"
    inputs = {*(features or (c.name for c in cast.columns[: cast.roles.count("feature")])), *absorb}
    order = tuple(name for name in known if name in inputs) if parsed or absorb else ()
    return cast, Derivation(parsed, weighting, cluster or None, tuple(absorb), unit, drop, order)


def _refuse_second_roles(cast: Cast, keys: Sequence[str], in_weights: Sequence[str]) -> None:
    for (name, *_), role in zip(cast.columns, cast.roles, strict=True):
        if (role in ("target", "group") and name in keys) or (
            role == "group" and name in in_weights
        ):
            detail = f"Column {quote(name)} is used twice. Give it one role."
            raise InputError("invalid_option", detail, "group_by" if role == "group" else "target")


def _only_categories(parsed: Formula, numbers: Sequence[str]) -> list[str]:
    """The columns that are used only as C(x), and so may hold any labels."""
    called = [each for each in parsed.factors if each.kind == "call" and each.value == "C"]
    rest = (
        *(each for each in parsed.factors if each not in called),
        *parsed.offsets,
        parsed.target,
    )
    used = {*Node("sum", parts=rest).names(), *numbers}
    return [each.parts[0].value for each in called if each.parts[0].value not in used]
