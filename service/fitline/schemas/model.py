"""The portable model, format 1: all that a prediction needs, as plain JSON.

A row becomes z = [1, term 1, ..., term p, 1], where a term is ((x - centre) / 2^exponent)^power.
Saved models must open in every later release: add a format, never change this one.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Exponent = Annotated[int, Meta(ge=-1100, le=1100)]


class Feature(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    kind: Literal["number", "time", "category"]
    degree: Annotated[int, Meta(ge=1, le=1000)] = 1
    levels: tuple[str, ...] = ()
    reference: Annotated[bool, Meta(description="Whether the first level has no term.")] = True
    origin: Annotated[
        int,
        Meta(ge=-(10**13), le=10**13, description="Seconds since 1970 that a time counts from."),
    ] = 0
    unit: Annotated[str, Meta(description="What a file wrote beside the numbers.")] = ""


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


class Model(Struct, gc=False):
    """Treat it as opaque: keep it whole, and send it to /predict."""

    format: Literal[1]
    features: list[Feature]
    time_unit: Literal["second", "minute", "hour", "day", "week", "year"]
    centres: list[float]  # the last centre and exponent are y's
    exponents: list[Exponent]
    coefficients: Vectors
    uncertainty: Uncertainty | None = None
    unknowns: Vectors | None = None  # directions that collinear data did not determine
