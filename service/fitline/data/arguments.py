"""x and y as callers pass them, as a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.data import arrays, frames, names
from fitline.data.formats import Rules
from fitline.data.notation import patterns
from fitline.data.table import Column, Table, one_series
from fitline.data.type_inference import Wanted, at_a_glance, read_columns
from fitline.errors import InputError
from fitline.schemas.model import Feature, Format
from fitline.schemas.options import Options

_PLAIN = (list, np.ndarray)  # which have no index
CENTURY = 3_155_760_000  # seconds


def same_length(columns: Sequence[Column]) -> np.ndarray:
    """The offsets of the table that these columns make."""
    first, length = columns[0], len(columns[0].values)
    for column in columns:
        if len(column.values) != length:
            name = first.field if column.field != first.field else first.title
            detail = f"{name} has {length} rows, but {column.title} has {len(column.values)}."
            width = sum(each.field == "x" for each in columns)
            transposed = column.field == "y" and len(column.values) == width > 1
            remedy = (
                "Send one list per row, not one per column" if transposed else "Make them equal"
            )
            raise InputError("shape_mismatch", f"{detail} {remedy}.", column.field)
    return one_series(length)


def training_table(x: Any, y: Any, weights: Any, options: Options, rules: Rules) -> Table:
    if x is None or y is None:
        field = "x" if x is None else "y"
        raise InputError("invalid_option", f"{field} is required: one entry per row.", field)
    if type(x) not in _PLAIN:
        frames.refuse_misaligned(x=x, y=y, weights=weights)
    labels, values, _ = frames.columns_of(x, "x")
    declared = options.categorical or options.numeric
    kinds = names.declared_kinds(options.categorical, options.numeric, labels) if declared else {}
    given = [(name, "x", kinds.get(name), values[k]) for k, name in enumerate(labels)]
    given.append(("y", "y", "number", frames.vector(y, "y")))
    if weights is not None:
        given.append(("weights", "weights", "number", frames.vector(weights, "weights")))
    columns = _read(given, rules, lambda k: Wanted(*given[k][:3], alone=len(labels) == 1))
    features, matrix = columns[: len(labels)], None
    if (
        type(values) is np.ndarray
        and values.dtype.kind in "fi"
        and not any(each.format for each in features)
    ):
        matrix = values
    weighting = None if weights is None else columns[-1]
    return Table(features, columns[len(labels)], weighting, same_length(columns), matrix=matrix)


def _read(
    given: list[tuple[str, str, str | None, Any]], rules: Rules, wanted: Callable[[int], Wanted]
) -> list[Column]:
    """Each column is given as its name, its field, any kind that it must be, and its values."""
    columns: list[Any] = []
    harder = {}
    for name, field, kind, values in given:
        cells = arrays.cells_of(values, name, field)
        column = at_a_glance(name, field, cells, rules)
        if column is None or (kind and (kind != "number" or column.format)):
            harder[len(columns)] = cells
        columns.append(column)
    if harder:
        read = read_columns(list(map(wanted, harder)), list(harder.values()), rules)
        for k, column in zip(harder, read, strict=True):
            columns[k] = column
    return columns


def as_columns(x: Any, others: dict[str, Any]) -> dict[str, Any]:
    """x's columns and some other lists, by name."""
    for field, value in {"x": x, **others}.items():
        if value is None:
            raise InputError("invalid_option", f"{field} is required: one entry per row.", field)
    frames.refuse_misaligned(x=x, **others)
    labels, values, _ = frames.columns_of(x, "x")
    names.refuse_repeats([*labels, *others], "x")
    vectors = {field: frames.vector(value, field) for field, value in others.items()}
    return dict(zip(labels, values, strict=True)) | vectors


def wanted_by(feature: Feature, field: str) -> Wanted:
    """A model's column, to be read as its fit read it."""
    known = feature.format or Format(feature.kind)
    if feature.kind == "time" and known.first_year is None:
        first_year = 1970 + 100 * feature.origin // CENTURY - 50
        known = Format("time", known.style, zone=known.zone, first_year=max(first_year, 1))
    return Wanted(feature.name, field, feature.kind, known)


def rules_for(features: Sequence[Feature], rules: Rules) -> Rules:
    """What the caller says of new rows, and where they say nothing, what the fit was told."""
    known = [feature.format for feature in features if feature.format]
    custom = (each.style for each in known if "%" in each.style)
    local = (each.zone for each in known if each.local)
    levels = rules.missing.intersection(level for each in features for level in each.levels)
    return rules._replace(
        date_format=rules.date_format or next(custom, None),
        tabular=rules.tabular or any(each.style == patterns.DIGITS for each in known),
        time_zone=rules.time_zone or next(local, None),
        not_missing=(*rules.not_missing, *sorted(levels)),
    )


class Expected(NamedTuple):
    """The columns that a model reads from new rows."""

    features: Sequence[Feature]
    order: Sequence[str] = ()  # of rows that have no names, unless those are just the features
    optional: Sequence[str] = ()  # numbers that give the rows their weights

    def among(self, known: Sequence[str]) -> list[str]:
        """The optional columns, if they are all there."""
        return list(self.optional) if set(self.optional) <= set(known) else []


def _places(
    named: frames.Named, features: Sequence[Feature], order: Sequence[str], field: str
) -> list[int]:
    count = len(named.names)
    if not named.positional:
        return [named.names.index(names.find(each.name, named.names, field)) for each in features]
    if count == len(order):
        return [order.index(each.name) for each in features]
    if (count == len(features) and (count == 1 or not order)) or len(named.values[0]) == 0:
        return [k % count for k in range(len(features))]
    detail = f"The model has {len(order or features)} features, but rows of {field} have {count}."
    raise InputError("shape_mismatch", f"{detail} Send one list per row, as in the fit.", field)


def new_table(
    x: Any, weights: Any, expected: Expected, rules: Rules, fields: tuple[str, str]
) -> Table:
    """Rows to predict at. `fields` are what the request calls x and the weights."""
    (field, weights_field), (features, order, optional) = fields, expected
    if x is None:
        raise InputError("invalid_option", f"{field} is required: the rows to predict at.", field)
    if type(x) not in _PLAIN:
        frames.refuse_misaligned(**{field: x, weights_field: weights})
    named, count = frames.columns_of(x, field), len(features)
    if optional:
        known = order if named.positional and len(order) == len(named.names) else named.names
        features = [*features, *(Feature(name, "number") for name in expected.among(known))]
    chosen = _places(named, features, order, field)
    given: list[Any] = [
        (f.name, field, f.kind, named.values[k]) for k, f in zip(chosen, features, strict=True)
    ]
    if weights is not None:
        given.append(
            (weights_field, weights_field, "number", frames.vector(weights, weights_field))
        )

    def wanted(k: int) -> Wanted:
        return wanted_by(features[k], field) if k < len(features) else Wanted(*given[k][:3])

    plain = all(feature.kind == "number" and not feature.format for feature in features)
    columns = _read(given, rules if plain else rules_for(features, rules), wanted)
    weighting = None if weights is None else columns[-1]
    others = tuple(columns[count : len(features)])
    return Table(columns[:count], None, weighting, same_length(columns), others=others)
