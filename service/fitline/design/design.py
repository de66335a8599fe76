"""The design: which terms a model has, and how a table's columns become them."""

from typing import NamedTuple

from msgspec.structs import replace

from fitline.core.compiled import Integers
from fitline.core.dd import DoubleDouble
from fitline.core.rows import Rows
from fitline.data.table import Table
from fitline.design.terms import Terms
from fitline.schemas.model import Feature


class Reported(NamedTuple):
    """A category with so many levels that it is fitted as absorbed, though it is reported."""

    name: str
    levels: tuple[str, ...]
    place: int  # where its terms belong among the others


class Design(NamedTuple):
    """Of one series, or of a stack of series that have the same terms."""

    terms: Terms
    intercept: bool
    origins: Integers | None = None  # by series: each feature's and then y's. None if all are 0
    reported: Reported | None = None

    def features(self, series: int = 0) -> list[Feature]:
        if self.origins is None:
            return self.terms.features[:]
        pairs = zip(self.terms.features, self.origins[series].tolist(), strict=False)
        return [replace(feature, origin=origin) for feature, origin in pairs]

    def only(self, series: Integers) -> "Design":
        return self if self.origins is None else self._replace(origins=self.origins[series])

    def shifts(self) -> DoubleDouble:
        return self.terms.shifts(self.origins)

    def rows(self, table: Table) -> Rows:
        return self.terms.rows(table, self.origins)
