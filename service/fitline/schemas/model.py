"""The portable model, format 2: all that a prediction needs, as plain JSON.

A row becomes z = [1, term 1, ..., term p, 1], where a term is ((x - centre) / 2^exponent)^power.
Saved models must open in every later release. Once a format is released, a change to it is a new
format, and a step in `migration`.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FORMAT: Literal[2] = 2
Exponent = Annotated[int, Meta(ge=-1100, le=1100)]
Origin = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Short = Annotated[str, Meta(max_length=80)]


class Format(Struct, frozen=True, omit_defaults=True, gc=False):
    """How a column's cells are read."""

    kind: Literal["number", "duration", "time", "category"]
    style: Short = ""  # for a time, the name of its pattern or a strftime format
    decimal: Literal["", ".", ","] = ""
    unit: Short = ""  # what is written beside a number, or what a duration is counted in
    percents: bool = True  # whether 12% is 0.12
    zone: Short = ""  # of the times, where they have one
    local: bool = False  # whether times that are written with no zone are in that one
    first_year: Annotated[int, Meta(ge=0, le=9999)] | None = None  # for two-digit years


class Feature(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    kind: Literal["number", "time", "category"]
    degree: Annotated[int, Meta(ge=1, le=1000)] = 1
    levels: tuple[str, ...] = ()
    reference: Annotated[bool, Meta(description="Whether the first level has no term.")] = True
    origin: Origin = 0  # taken off exactly: a time's seconds since 1970, or a large whole number
    format: Format | None = None


class Vectors(Struct, gc=False):
    """Rows of coefficients on z, each the sum of two floats. What is left out is 0."""

    high: list[list[float]]
    low: list[list[float]]


class Uncertainty(Struct, gc=False):
    """A fitted value's standard error is the length of scales · (directions · z)."""

    directions: Vectors
    scales: list[float]
    degrees_of_freedom: Annotated[int, Meta(ge=1, le=2**53)]
    confidence: Annotated[float, Meta(gt=0, lt=1)]
    weighted: bool
    noise: Annotated[float, Meta(ge=0)] | None = None  # of a row of weight 1; null under HC errors


class Learned(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one part of a formula has learned from the data."""

    levels: tuple[str, ...] = ()
    knots: tuple[float, ...] = ()
    centre: float = 0.0


class FixedEffects(Struct, gc=False):
    """The effects of the last features' levels on each entry of z, which are taken off a row."""

    count: Annotated[int, Meta(ge=1)]  # of those features
    centres: list[float]
    values: list[list[float]]  # a row for each level. If it has one number, that is the effect on y
    weights: list[float]  # of each level's rows, where intervals are known
    collinear: bool = False  # whether some combinations of levels and terms are undetermined


class Model(Struct, frozen=True, omit_defaults=True, gc=False):
    """Treat it as opaque: keep it whole, and send it to /predict."""

    format: Literal[2]
    features: list[Feature]
    time_unit: Literal["second", "minute", "hour", "day", "week", "year"]
    centres: list[float]  # the last centre and exponent are y's
    exponents: list[Exponent]
    coefficients: Vectors
    uncertainty: Uncertainty | None = None
    unknowns: Vectors | None = None  # directions that collinear data did not determine
    na_values: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    formula: Annotated[str, Meta(max_length=10**6)] | None = None
    learned: dict[str, Learned] | None = None
    weights: str | None = None  # an expression that gives new rows their weights
    effects: FixedEffects | None = None
    columns: tuple[str, ...] = ()  # of rows that have no names, unless those are the features
