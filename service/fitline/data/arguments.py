"""x and y as callers pass them, as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.data import arrays, frames, names
from fitline.data.formats import Rules
from fitline.data.table import Column, Table, one_series
from fitline.data.type_inference import Wanted, read_columns
from fitline.errors import InputError
from fitline.schemas.model import Feature, Format
from fitline.schemas.options import Options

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
    frames.refuse_misaligned(x=x, y=y, weights=weights)
    labels, values, _ = frames.columns_of(x, "x")
    kinds = names.declared_kinds(options.categorical, options.numeric, labels)
    wanted = [Wanted(name, "x", kinds.get(name), alone=len(labels) == 1) for name in labels]
    cells = [arrays.cells_of(each, name, "x") for name, each in zip(labels, values, strict=True)]
    for field, vector in ("y", y), ("weights", weights):
        if vector is not None:
            wanted.append(Wanted(field, field, "number"))
            cells.append(frames.vector(vector, field))
    columns = read_columns(wanted, cells, rules)
    features, target = columns[: len(labels)], columns[len(labels)]
    whole = type(values) is np.ndarray and values.dtype.kind in "fi"
    matrix = values if whole and not any(each.format for each in features) else None
    weighting = None if weights is None else columns[-1]
    return Table(features, target, weighting, same_length(columns), matrix=matrix)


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
        time_zone=rules.time_zone or next(local, None),
        not_missing=(*rules.not_missing, *sorted(levels)),
    )


def new_table(
    x: Any, weights: Any, features: Sequence[Feature], rules: Rules, fields: tuple[str, str]
) -> Table:
    """Rows to predict at. `fields` are what the request calls x and the weights."""
    field, weights_field = fields
    if x is None:
        raise InputError("invalid_option", f"{field} is required: the rows to predict at.", field)
    frames.refuse_misaligned(**{field: x, weights_field: weights})
    named = frames.columns_of(x, field)
    if not named.positional:
        chosen = [named.names.index(names.find(each.name, named.names, field)) for each in features]
    elif len(named.names) == len(features) or len(named.values[0]) == 0:
        chosen = [k % len(named.names) for k in range(len(features))]
    else:
        detail = (
            f"The model has {len(features)} features, but rows of {field} have {len(named.names)}."
        )
        raise InputError("shape_mismatch", f"{detail} Send one list per row, as in the fit.", field)
    wanted = [wanted_by(feature, field) for feature in features]
    cells = [
        arrays.cells_of(named.values[k], each.name, field)
        for k, each in zip(chosen, features, strict=True)
    ]
    if weights is not None:
        wanted.append(Wanted(weights_field, weights_field, "number"))
        cells.append(frames.vector(weights, weights_field))
    columns = read_columns(wanted, cells, rules_for(features, rules))
    weighting = None if weights is None else columns[-1]
    return Table(columns[: len(features)], None, weighting, same_length(columns))
