"""Requests as the API reference shows them. The arrays are read by `data`, never by pydantic."""

from typing import Any, Literal

from pydantic import Field

from fitline.schemas.options import (
    Comparison,
    Dataset,
    Intervals,
    Layout,
    Names,
    Notation,
    Options,
    Roles,
    Strict,
)

Cell = float | str | bool | None


class Categories(Strict):
    """A column that holds categories, whatever its values look like."""

    values: list[Cell]
    levels: list[Cell] | None = Field(
        description="Their order, the reference first. Sorted if null."
    )


Named = dict[str, list[Cell] | Categories] | list[dict[str, Cell]]
X = list[Cell] | list[list[Cell]] | Named


class Data(Strict):
    x: X | None = Field(None, description="Values, rows, named columns or records. Also `X`.")
    y: list[Cell] | list[list[Cell]] | None = Field(
        None, description="One number per row. Also `Y`."
    )
    weights: list[Cell] | str | None = Field(
        None, description="Relative precisions, 0 or more. Or a column or an expression."
    )
    sigma: list[Cell] | float | str | None = Field(
        None, description="Known standard deviations of y."
    )
    cluster: list[Cell] | str | None = Field(
        None, description="Each row's cluster, or their column."
    )
    predict_at: X | None = Field(None, description="New rows, shaped like x.")
    predict_weights: list[Cell] | None = Field(None, description="The new rows' weights.")


class Table(Strict):
    data: Named | None = Field(None, description="Named columns or records, in place of x and y.")
    target: str | None = Field(None, description="With `data`: the y column.")
    features: Names = Roles.model_fields["features"]  # type: ignore[assignment]
    exclude: Names = Roles.model_fields["exclude"]  # type: ignore[assignment]
    totals: Literal["skip", "keep"] | None = Layout.model_fields["totals"]  # type: ignore[assignment]


class FitRequest(Data, Table, Options):  # type: ignore[misc]
    pass


class CompareRequest(Data, Table, Comparison):  # type: ignore[misc]
    pass


class Series(Data):
    id: str | float | None = Field(None, description="Comes back as sent. The position, if absent.")


class BatchRequest(Options, Table):
    series: list[Series] | None = None
    group_by: str | None = Field(None, description="With `data`: the column of the series' ids.")


class PredictRequest(Intervals, Notation):
    model: dict[str, Any] = Field(description="The `model` of a fit, unchanged.")
    x: X = Field(description="Shaped as in the fit. Named columns may be in any order.")
    weights: list[Cell] | None = Field(None, description="The rows' weights.")


class TableQuery(Options, Layout, Roles):
    pass


class DatasetRequest(TableQuery, Dataset):
    pass
