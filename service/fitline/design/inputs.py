"""A table's columns as expressions use them."""

from typing import Any

import numpy as np

from fitline.core.compiled import Floats
from fitline.data import formats
from fitline.data.cells import as_text
from fitline.data.formats import SECONDS
from fitline.data.notation import zones
from fitline.data.table import Column, Table
from fitline.design import origins
from fitline.errors import InputError, quote
from fitline.language import arithmetic
from fitline.language.syntax import Node

# For each calendar term: its levels, and each local time's place among them.
CALENDAR: dict[str, tuple[list[str], Any]] = {
    "month": (
        "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(),  # noqa: SIM905
        lambda times: times.astype("M8[M]").view(np.int64) % 12,
    ),
    "weekday": (
        "Mon Tue Wed Thu Fri Sat Sun".split(),  # noqa: SIM905
        lambda times: (times.astype("M8[D]").view(np.int64) + 3) % 7,  # day 0 was a Thursday
    ),
    "hour": (list(map(str, range(24))), lambda times: times.astype("M8[h]").view(np.int64) % 24),
}


class Inputs:
    def __init__(self, table: Table, time_unit: str, field: str = "formula") -> None:
        """`field` is the option that the expressions came from."""
        self.table, self.seconds, self.field = table, SECONDS[time_unit], field
        self.columns = {column.name: column for column in reversed(table.columns)}

    def numbers(self, name: str) -> Floats:
        """A time is counted from 1970."""
        column = self.columns[name]
        if column.kind == "category":
            detail = f"{self.field} does arithmetic on {column.title}, which holds categories."
            raise InputError("invalid_value", detail, self.field)
        if column.kind == "time":
            return origins.seconds_since(column.values, 0) / self.seconds
        return column.values.astype(float, copy=False)

    def value(self, node: Node) -> Floats:
        if node.kind == "name":
            return self.numbers(node.value)
        with np.errstate(all="ignore"):
            values = np.broadcast_to(arithmetic.evaluate(node, self.numbers), self.table.length)
            if np.isfinite(values.sum()) or np.isfinite(values).all():
                return values
        index = int(np.isfinite(values).argmin())
        given = {name: self.numbers(name)[index] for name in node.names()}
        if np.isnan(list(given.values())).any():  # which screening is there to report
            return values
        where = ", ".join(f"{quote(name)} is {value:g}" for name, value in given.items())
        row = self.table.row(index)
        detail = f"In row {row}, {quote(node, 80)} has no finite value, because {where}."
        raise InputError(
            "invalid_value", f"{detail} Correct the row, or leave it out.", self.field, row
        )

    def categories(self, name: str) -> Column:
        """The column as categories, even if it was read as numbers or times for some other use."""
        column = self.columns[name]
        if column.labels is not None:
            return column
        text = as_text(column.values)
        assert text.codes is not None
        return Column(name, column.field, text.codes, text.cells, formats.NAMED)

    def calendar(self, node: Node, zone: str) -> Column:
        column, (levels, place) = self.columns[node.parts[0].value], CALENDAR[node.value]
        if column.kind != "time":
            detail = f"{node} needs dates or times, and {column.title} holds none."
            raise InputError("invalid_value", detail, self.field)
        codes = place(zones.local(column.values, zone))
        return Column(str(node), column.field, codes, levels, formats.NAMED, ordered=True)
