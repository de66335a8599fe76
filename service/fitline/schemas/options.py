"""The options of a fit, and the rules on which of them go together."""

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


Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Upper = BeforeValidator(
    lambda value: (
        value.upper().replace("CLASSICAL", "classical") if isinstance(value, str) else value
    )
)
Listed = BeforeValidator(_listed)
Method = Annotated[
    Literal["least_squares", "gradient_descent", "curve_fit"], BeforeValidator(_canonical)
]
Names = Annotated[tuple[str, ...], Listed]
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
    l1: float = Field(0.0, ge=0, description="Lasso penalty: adds l1·Σ|β| to the loss.")
    l2: float = Field(0.0, ge=0, description="Ridge penalty: adds l2/2·Σβ² to the loss.")
    positive: bool = Field(False, description="Keep every coefficient at 0 or more.")
    confidence: float = Field(0.95, gt=0, lt=1, description="The level of every interval.")
    covariance: Annotated[Literal["classical", "HC0", "HC1", "HC2", "HC3"], Upper] = Field(
        "classical", description="HC0 to HC3 are robust to unequal variance."
    )
    include: Annotated[tuple[Literal["diagnostics", "path", "model"], ...], Listed] = Field(
        (), description="Extras for the answer. Only a batch leaves `model` out by default."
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
    seed: int = Field(0, ge=0, lt=2**32, description="Mini-batches: seeds the shuffle.")

    @property
    def penalised(self) -> bool:
        return self.l1 > 0 or self.l2 > 0 or self.positive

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
            rules.append((DESCENT_OPTIONS, f"has no effect on {self.method}. {remedy}"))
            if "path" in self.include:
                yield "include", f'names "path", which {self.method} does not have. {remedy}'
        if self.learning_rate is None:
            reason = "belongs to textbook descent. Set learning_rate too, or leave it out."
            rules.append((("momentum", "standardize", "batch_size"), reason))
        if self.batch_size is None:
            rules.append(
                (("seed",), "only shuffles mini-batches. Set batch_size, or leave it out.")
            )
        if not self.fit_intercept:
            rules.append((("initial_intercept",), "needs fit_intercept to be true."))
        if self.method == "curve_fit":
            reason = "does not apply to curve_fit. Use least_squares or gradient_descent."
            rules.append((("l1", "l2", "positive"), reason))
        if self.penalised:
            reason = "has no effect with l1, l2 or positive: such a fit has no standard errors."
            rules.append((("covariance", "confidence"), reason))
        for names, reason in rules:
            for name in self.changed(*names):
                yield name, reason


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
            given = {name: value for name, value in given.items() if name not in DESCENT_OPTIONS}
            given["include"] = [extra for extra in self.include if extra != "path"]
        return Options(**{**given, "method": method})


class Layout(Strict):
    """Where a table lies in its file. Whatever is absent is worked out from the file."""

    delimiter: str | None = Field(None, description="One character, or `tab` or `whitespace`.")
    encoding: str | None = Field(None, max_length=40, description="Such as `utf-8` or `cp1251`.")
    skip_rows: int | None = Field(None, ge=0, le=100_000, description="Lines above the table.")
    skip_footer: int | None = Field(None, ge=0, le=1000, description="Rows to omit at the end.")
    header: bool | None = Field(None, description="Whether the table's first row holds names.")
    sheet: str | None = Field(
        None, description="A workbook's sheet: its name, or its number from 1."
    )
    totals: Annotated[Literal["skip", "keep"], Lower] | None = Field(
        None, description="What to do with rows that are the sum or the mean of others."
    )

    @property
    def totals_policy(self) -> str | None:
        return self.totals or ("keep" if self.skip_footer == 0 else None)


class Roles(Strict):
    """Which of a table's columns does what."""

    target: str = Field(description="The y column.")
    features: Names = Field(
        (), description="The x columns. If absent, every column without another role."
    )
    exclude: Names = Field((), description="Columns to leave out.")
    weights: str | None = Field(None, description="The column of weights.")


class Grouping(Strict):
    group_by: str = Field(description="The column that says which series a row belongs to.")


class Dataset(Strict):
    path: str = Field(max_length=1000, description="A file, folder or glob under the data root.")


class Intervals(Strict):
    confidence: float | None = Field(
        None, gt=0, lt=1, description="The level of the intervals. The fit's, if absent."
    )


class Picture(Strict):
    kind: Annotated[Literal["fit", "loss", "compare", "diagnostics"], Lower] = "fit"
    format: Annotated[Literal["svg", "png"], Lower] = "svg"
    narrow: bool = Field(False, description="Stack the panels, for a phone.")
