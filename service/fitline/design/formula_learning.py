"""Learn what a formula needs of the data: levels, knots and centres."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from fitline.data import formats
from fitline.data.dataset import Dataset
from fitline.data.table import Table
from fitline.design import coding, domains, origins
from fitline.design.coding import shown, subject_of
from fitline.design.domains import Domain
from fitline.design.formula_terms import FormulaTerms, categories_of
from fitline.design.inputs import Inputs
from fitline.design.quantiles import quantiles
from fitline.errors import InputError
from fitline.execution import limits
from fitline.language import syntax
from fitline.language.formula import Formula, power_of
from fitline.language.syntax import Node
from fitline.schemas.model import Feature, Learned
from fitline.schemas.options import Options


def implied(table: Table, features: Sequence[Feature], intercept: bool) -> Formula:
    """The formula that says what plain features do."""
    assert table.y is not None
    named = [(syntax.name(each.name), each.degree) for each in features]
    factors = [
        n if k == 1 else Node("call", "poly", (n, Node("number", float(k)))) for n, k in named
    ]
    return Formula(syntax.name(table.y.name), tuple((each,) for each in factors), (), intercept)


def _domains(
    factors: list[Node], features: list[Feature], time_unit: str, table: Table
) -> tuple[int, list[Domain]]:
    inputs = Inputs(table, time_unit)
    return table.length, [
        Domain(*domains.of(categories_of(inputs, f, features), 1)) for f in factors
    ]


def _values(node: Node, time_unit: str, table: Table) -> np.ndarray:
    return Inputs(table, time_unit).value(node)


def _knots(dataset: Dataset, factor: Node, time_unit: str) -> tuple[float, ...]:
    """The least and greatest values, and evenly spaced quantiles between."""
    subject, count = factor.parts[0], int(min(factor.parts[1].value, 10**9))
    limits.enforce("max_terms", count, shown(factor), "formula")
    shares = np.linspace(0, 1, count + 1)
    knots = tuple(quantiles(dataset, partial(_values, subject, time_unit), shares).tolist())
    if np.isfinite(knots).all() and len(set(knots)) <= count:
        detail = f"{shown(factor)} has too few different values to place its knots. Ask for fewer."
        raise InputError("invalid_value", detail, "formula")
    return knots


def _centre(values: np.ndarray) -> float:
    """A value among the first rows', if they lie further from 0 than they spread."""
    sample = np.sort(values[:: len(values) // 64 + 1])
    middle = float(sample[len(sample) // 2]) if len(sample) else 0.0
    return middle if len(sample) and sample[-1] - sample[0] < abs(middle) < np.inf else 0.0


def learn_formula(
    dataset: Dataset, formula: Formula, options: Options, every_row: bool, absorbed: tuple[str, ...]
) -> FormulaTerms:
    table, time_unit = dataset.first, options.time_unit or "day"
    inputs = Inputs(table, time_unit)
    columns = [inputs.columns[name] for name in formula.inputs]
    starts = origins.of_table(table._replace(features=columns, y=None))
    features = [
        Feature(
            c.name,
            c.kind,
            origin=0 if starts is None else int(starts[0, k]),
            format=formats.worth_keeping(c.format),
        )
        for k, c in enumerate(columns)
    ]
    categories = [
        factor
        for factor in formula.factors
        if coding.is_calendar(factor)
        or subject_of(factor) != factor
        or (factor.kind == "name" and inputs.columns[factor.value].kind == "category")
    ]
    look = partial(_domains, categories, features, time_unit)
    rows, found = look(table)
    few = rows <= 2 * domains.MOST_LEVELS or any(map(coding.is_calendar, categories))
    if not dataset.whole and (every_row or options.reference or not rows or (categories and few)):
        rows, found = dataset.run(look, domains.merge)
    domains.require_rows(rows, table)

    named = [shown(subject_of(factor)) for factor in categories]
    levels = domains.levels(
        [each._replace(name=n) for each, n in zip(found, named, strict=True)],
        rows,
        options.reference,
    )
    learned = {str(factor): Learned(each) for factor, each in zip(categories, levels, strict=True)}
    for factor in formula.factors:
        if factor.kind == "call" and factor.value == "spline":
            learned[str(factor)] = Learned(knots=_knots(dataset, factor, time_unit))
        elif factor not in categories and not (factor.kind == "call" and factor.value == "fourier"):
            base = (
                factor.parts[0]
                if factor.kind == "call" and factor.value == "poly"
                else power_of(factor)[0]
            )
            if centre := _centre(Inputs(table.head(), time_unit).value(base)):
                learned[f"centre of {base}"] = Learned(centre=centre)
    by_name = dict(zip(named, levels, strict=True))
    features = [
        replace(f, levels=by_name.get(f.name, ("",)), format=None) if f.kind == "category" else f
        for f in features
    ]
    return FormulaTerms(formula, features, learned, time_unit, absorbed)
