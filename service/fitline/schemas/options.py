"""The options of a fit, and the rules on which of them go together."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from fitline.errors import InputError

SHORT_NAMES = {"ols": "least_squares", "gd": "gradient_descent"}
METHODS: Any = ("least_squares", "gradient_descent", "curve_fit")
DESCENT_OPTIONS = (
    "learning_rate",
    "max_iterations",
    "tolerance",
    "initial_coefficients",
    "initial_intercept",
    "momentum",
    "standardize",
    "batch_size",
    "seed",
)


def _canonical(method: Any) -> Any:
    if not isinstance(method, str):
        return method
    name = re.sub(r"[-_ ]", "", method.lower())
    return next((known for known in METHODS if known.replace("_", "") == name), None) or (
        SHORT_NAMES.get(name, method)
    )


def _listed(value: Any) -> Any:
    """One name is a list of one name."""
    return [value] if isinstance(value, str | int | float) else value


def _pairs(value: Any) -> Any:
    """A query or a flag writes each as name=level."""
    listed = [value] if isinstance(value, str) else value
    if isinstance(listed, list | tuple) and all(isinstance(e, str) and "=" in e for e in listed):
        return dict(each.split("=", 1) for each in listed)
    return value


def _spread(value: Any) -> Any:
    """Text that is a number is that number."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return value
    if not 0 < number < math.inf:
        raise ValueError("should be above 0")
    return number


Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Upper = BeforeValidator(
    lambda value: (
        (value.lower() if value[:2].lower() == "cl" else value.upper())
        if isinstance(value, str)
        else value
    )
)
Listed = BeforeValidator(_listed)
Method = Annotated[
    Literal["least_squares", "gradient_descent", "curve_fit"], BeforeValidator(_canonical)
]
Names = Annotated[tuple[str, ...], Listed]
Strength = Annotated[Annotated[float, Field(ge=0)] | Literal["cv"], Lower]
TimeUnit = Literal["second", "minute", "hour", "day", "week", "year"]


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Notation(Strict):
    """How values are written as text. Whatever is absent is worked out from the values."""

    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'", ""] | None = Field(
        None, description="The thousands mark."
    )
    date_format: str | None = Field(
        None, max_length=80, description="Such as `%d/%m/%Y`, or `%s` for epoch seconds."
    )
    time_zone: str | None = Field(
        None, max_length=80, description="The zone of times that have none, such as `Asia/Tokyo`."
    )
    na_values: Names = Field((), description="More spellings of a missing value.")
    not_missing: Names = Field((), description="Spellings to keep as values, such as `NA`.")


class Options(Notation):
    method: Method = Field("least_squares", description="Also `ols` and `gd`.")
    loss: Annotated[Literal["squared", "huber"], Lower] = Field(
        "squared", description="What to minimise. `huber` resists outliers."
    )
    formula: str | None = Field(
        None, description="Such as `log(y) ~ x*site`, in place of target and features."
    )
    fit_intercept: bool = Field(True, description="When false, the intercept is 0.")
    degree: int = Field(1, ge=1, description="Fit powers 1 to this of each numeric feature.")
    missing: Annotated[Literal["error", "drop"], Lower] = Field(
        "error", description="Stop at a missing value, or leave its row out."
    )
    categorical: Names = Field(
        (), description="Columns to treat as categories, whatever they look like."
    )
    numeric: Names = Field((), description="Columns to read as numbers, whatever they look like.")
    time_unit: Annotated[TimeUnit, Lower] | None = Field(
        None, description="What times (by default days) and durations (seconds) are counted in."
    )
    reference: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(
        {}, description="The reference level of a category, such as `site=west`."
    )
    absorb: Names = Field((), description="Columns to fit as fixed effects, and not to report.")
    weights: str | None = Field(None, description="A column, or an expression such as `1/x^2`.")
    sigma: Annotated[float | str, BeforeValidator(_spread)] | None = Field(
        None, description="Known standard deviations of y: a column, or one number."
    )
    l1: Strength = Field(0.0, description="Lasso penalty: adds l1·Σ|β| to the loss. Or `cv`.")
    l2: Strength = Field(0.0, description="Ridge penalty: adds l2/2·Σβ² to the loss. Or `cv`.")
    folds: int = Field(10, ge=2, le=100, description="For a penalty of `cv`: how many.")
    standardize_penalty: bool | None = Field(
        None, description="Penalise standardised columns. By default, only under `cv`."
    )
    positive: bool = Field(False, description="Keep every coefficient at 0 or more.")
    confidence: float = Field(0.95, gt=0, lt=1, description="The level of every interval.")
    covariance: Annotated[
        Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"], Upper
    ] = Field("classical", description="HC0 to HC3 allow for unequal variance, HAC for lags.")
    cluster: str | None = Field(None, description="The column of clusters, for clustered errors.")
    lags: int | None = Field(None, ge=0, le=100_000, description="For HAC errors: how many.")
    include: Annotated[tuple[Literal["diagnostics", "path", "model", "anova"], ...], Listed] = (
        Field((), description="Extras for the answer. Only a batch leaves `model` out by default.")
    )
    learning_rate: float | None = Field(
        None, gt=0, description="Descent: take textbook steps of this size. Automatic if absent."
    )
    max_iterations: int = Field(10_000, ge=0, description="Descent: stop after this many steps.")
    tolerance: float = Field(
        1e-10, ge=0, lt=1, description="Descent: relative distance to stop at; 0 never stops early."
    )
    initial_coefficients: Annotated[tuple[float, ...], Listed] = Field(
        (), description="Descent: where to start, one number per term. 0 if absent."
    )
    initial_intercept: float = Field(0.0, description="Descent: where the intercept starts.")
    momentum: float = Field(0.0, ge=0, lt=1, description="Textbook descent: heavy-ball momentum.")
    standardize: bool = Field(False, description="Textbook descent: step on standardised columns.")
    batch_size: int | None = Field(
        None, ge=1, description="Textbook descent: rows per step. All of them if absent."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the mini-batches and the folds.")

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2 or self.positive)

    @property
    def cross_validated(self) -> str | None:
        """The penalty that is to be chosen."""
        return "l1" if self.l1 == "cv" else "l2" if self.l2 == "cv" else None

    @property
    def standardizes(self) -> bool:
        chosen = self.standardize_penalty
        return bool(self.cross_validated) if chosen is None else chosen

    @property
    def covariance_used(self) -> str:
        return "cluster" if self.cluster else self.covariance

    def changed(self, *names: str) -> list[str]:
        """Those of these options that are not at their defaults."""
        fields = type(self).model_fields
        return [
            name
            for name in names
            if name in self.model_fields_set
            and getattr(self, name) != fields[name].default
            and (name != "initial_coefficients" or any(self.initial_coefficients))
        ]

    def refuse_ignored(self) -> None:
        for name, reason in self._ignored():
            raise InputError("invalid_option", f"{name} {reason}", name)

    def _ignored(self) -> Iterator[tuple[str, str]]:
        rules: list[tuple[tuple[str, ...], str]] = []
        if self.method != "gradient_descent":
            remedy = 'Set method to "gradient_descent", or leave it out.'
            own = tuple(name for name in DESCENT_OPTIONS if name != "seed")
            rules.append((own, f"has no effect on {self.method}. {remedy}"))
            if "path" in self.include:
                yield "include", f'names "path", which {self.method} does not have. {remedy}'
        if self.learning_rate is None:
            reason = "belongs to textbook descent. Set learning_rate too, or leave it out."
            rules.append((("momentum", "standardize", "batch_size"), reason))
        if not self.cross_validated:
            rules.append((("folds",), 'has no effect unless l1 or l2 is "cv".'))
            if self.batch_size is None:
                reason = "only shuffles mini-batches and folds. Set batch_size, or leave it out."
                rules.append((("seed",), reason))
        if not (self.l1 or self.l2):
            rules.append((("standardize_penalty",), "has no effect without l1 or l2."))
        if not self.fit_intercept:
            rules.append((("initial_intercept",), "needs fit_intercept to be true."))
        if self.method == "curve_fit":
            reason = "does not apply to curve_fit. Use least_squares or gradient_descent."
            rules.append((("l1", "l2", "positive"), reason))
        if self.penalised:
            reason = "has no effect with l1, l2 or positive: such a fit has no standard errors."
            rules.append((("covariance", "confidence", "cluster", "sigma"), reason))
            if "anova" in self.include:
                yield "include", f'names "anova", which {reason}'
        yield from self._clashes()
        for names, reason in rules:
            for name in self.changed(*names):
                yield name, reason

    def _clashes(self) -> Iterator[tuple[str, str]]:
        if self.l1 == self.l2 == "cv":
            yield "l2", 'cannot be "cv" as well as l1. Give one of them a number.'
        if self.covariance == "cluster" and not self.cluster:
            yield "cluster", "is needed for clustered errors. Name the column of clusters."
        if self.cluster and self.covariance not in ("classical", "cluster"):
            yield "covariance", "does not go with cluster. Leave one out."
        if self.lags is not None and self.covariance != "HAC":
            yield "lags", 'has no effect unless covariance is "HAC".'
        if self.formula and self.degree > 1:
            yield "degree", "has no effect on a formula. Write poly(x, 3) in it."
        for name in self.changed("weights", "cluster", "covariance") if self.sigma else ():
            yield name, "does not go with sigma, which sets the weights and the errors."
        if self.absorb and (self.covariance in ("HC2", "HC3") or "diagnostics" in self.include):
            yield "absorb", "leaves leverage unknown, which HC2, HC3 and diagnostics need."
        if self.absorb and (self.cross_validated or not self.fit_intercept):
            yield "absorb", 'does not go with a penalty of "cv", or with fit_intercept false.'


class Comparison(Options):
    methods: Annotated[tuple[Method, ...], Listed] = Field(
        METHODS,
        min_length=1,
        description="The methods to run.",
    )

    def for_method(self, method: str) -> Options:
        """The descent options go to descent alone, unless there is none to take them."""
        given = {name: getattr(self, name) for name in self.model_fields_set - {"methods"}}
        if method != "gradient_descent" and "gradient_descent" in self.methods:
            given = {
                name: value
                for name, value in given.items()
                if name not in DESCENT_OPTIONS or (name == "seed" and self.cross_validated)
            }
            given["include"] = [extra for extra in self.include if extra != "path"]
        return Options(**{**given, "method": method})


class Layout(Strict):
    """Where a table lies in its file. Whatever is absent is worked out from the file."""

    delimiter: str | None = Field(
        default=None, description="One character, or `tab` or `whitespace`."
    )
    encoding: str | None = Field(
        default=None, max_length=40, description="Such as `utf-8` or `cp1251`."
    )
    skip_rows: int | None = Field(
        default=None, ge=0, le=100_000, description="Lines above the table."
    )
    skip_footer: int | None = Field(
        default=None, ge=0, le=1000, description="Rows to omit at the end."
    )
    header: bool | None = Field(
        default=None, description="Whether the table's first row holds names."
    )
    sheet: str | None = Field(
        default=None, description="A workbook's sheet: its name, or its number from 1."
    )
    totals: Annotated[Literal["skip", "keep"], Lower] | None = Field(
        default=None, description="What to do with rows that are the sum or the mean of others."
    )

    @property
    def totals_policy(self) -> str | None:
        return self.totals or ("keep" if self.skip_footer == 0 else None)


class Roles(Strict):
    """Which of a table's columns does what."""

    target: str | None = Field(default=None, description="The y column, unless there is a formula.")
    features: Names = Field(
        default=(), description="The x columns. If absent, every column without another role."
    )
    exclude: Names = Field(default=(), description="Columns to leave out.")


class Grouping(Strict):
    group_by: str = Field(description="The column that says which series a row belongs to.")


class Dataset(Strict):
    path: str = Field(max_length=1000, description="A file, folder or glob under the data root.")


class Intervals(Strict):
    confidence: float | None = Field(
        None, gt=0, lt=1, description="The level of the intervals. The fit's, if absent."
    )


class Picture(Strict):
    kind: Annotated[Literal["fit", "loss", "compare", "diagnostics", "effects"], Lower] = "fit"
    format: Annotated[Literal["svg", "png"], Lower] = "svg"
    narrow: bool = Field(False, description="Stack the panels, for a phone.")
