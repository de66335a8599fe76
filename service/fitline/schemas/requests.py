"""Requests as the API reference shows them. The arrays are read by `data`, never by pydantic."""

from typing import Any

from pydantic import Field

from fitline.schemas.options import Comparison, Dataset, Intervals, Options, Roles, Spelling, Strict

Cell = float | str | bool | None
X = list[Cell] | list[list[Cell]] | dict[str, list[Cell]] | list[dict[str, Cell]]


class Data(Strict):
    x: X = Field(description="Values, rows, named columns or records. Also `X`.")
    y: list[Cell] | list[list[Cell]] = Field(description="One number per row. Also `Y`.")
    weights: list[Cell] | None = Field(None, description="Relative precisions, 0 or more.")
    predict_at: X | None = Field(None, description="New rows, shaped like x.")
    predict_weights: list[Cell] | None = Field(None, description="The new rows' weights.")


class FitRequest(Options, Data):
    pass


class CompareRequest(Comparison, Data):
    pass


class Series(Data):
    id: str | float | None = Field(None, description="Comes back as sent. The position, if absent.")


class BatchRequest(Options):
    series: list[Series]


class PredictRequest(Intervals):
    model: dict[str, Any] = Field(description="The `model` of a fit, unchanged.")
    x: X = Field(description="Shaped as in the fit. Named columns may be in any order.")
    weights: list[Cell] | None = Field(None, description="The rows' weights.")


class TableQuery(Options, Spelling, Roles):
    pass


class DatasetRequest(TableQuery, Dataset):
    pass
