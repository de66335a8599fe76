"""The terms of a formula, evaluated on rows.

The core sees each entry as a plain column. Where that column is a product of centred numbers,
`mixing` and `constants` say exactly how it is made of the user's own terms.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from fitline.core import dd
from fitline.core.compiled import Floats, Integers
from fitline.core.rows import Rows, Term, rows_of
from fitline.data.formats import SECONDS
from fitline.data.table import Column, Table
from fitline.design import bases, coding, origins
from fitline.design.coding import Entry, Piece, shown, subject_of
from fitline.design.inputs import Inputs
from fitline.design.terms import Terms, level_codes, refuse_long_names
from fitline.language.formula import Formula
from fitline.language.syntax import Node
from fitline.schemas.model import Feature, Learned


def categories_of(inputs: Inputs, factor: Node, features: Sequence[Feature]) -> Column:
    if not coding.is_calendar(factor):
        return inputs.categories(subject_of(factor).value)
    format = next(each.format for each in features if each.name == factor.parts[0].value)
    return inputs.calendar(factor, format.zone if format else "")


def _exactly(number: Fraction) -> complex:
    high = float(number) if abs(number) < 1e308 else np.inf
    return complex(high, float(number - Fraction(high)) if high < np.inf else 0)


class FormulaTerms(Terms):
    def __init__(
        self,
        formula: Formula,
        features: Sequence[Feature],
        learned: Mapping[str, Learned],
        time_unit: str,
        absorbed: tuple[str, ...] = (),
    ) -> None:
        """The `absorbed` columns have effects of their own, and so stand in for the intercept."""
        self.formula, self.learned, self.absorbed = formula, dict(learned), absorbed
        self.features, self.time_unit, self.numeric = list(features), time_unit, False
        by_term = coding.entries_of(formula, learned, formula.intercept or bool(absorbed))
        self.products = [entry for entries in by_term for entry in entries]
        self.names = [":".join(piece.name for piece in entry) for entry in self.products]
        refuse_long_names(sum(map(len, self.names)))
        self.factors = ["·".join(map(self._in_equation, entry)) for entry in self.products]
        self.power = np.array([0, *[1] * len(self.products), 1])
        ends = np.cumsum([0, *map(len, by_term)]).tolist()
        self.groups = [
            (":".join(shown(subject_of(f)) for f in term), frozenset(term), range(start, stop))
            for term, start, stop in zip(formula.terms, ends, ends[1:], strict=False)
        ]
        self.reference = {
            shown(subject_of(factor)): known.levels[0]
            for factor in formula.factors
            if (known := learned.get(str(factor))) and known.levels
            if sum(len(e) == 1 and e[0].source == factor for e in self.products) < len(known.levels)
        }
        self.lone = [
            shown(subject_of(t[0])) for t, e in zip(formula.terms, by_term, strict=True) if not e
        ]
        self._centre()

    def _in_equation(self, piece: Piece) -> str:
        return f"[{piece.name}]" if self.levels_of(piece) else piece.name

    def levels_of(self, piece: Piece) -> tuple[str, ...]:
        return () if piece.power else self.learned.get(str(piece.source), Learned()).levels

    def _centre(self) -> None:
        self.starts = {Node("name", f.name): f.origin for f in self.features if f.origin}
        units = {
            Node("name", f.name): SECONDS[self.time_unit] for f in self.features if f.kind == "time"
        }
        self.centres = {
            node: Fraction(start, units.get(node, 1)) for node, start in self.starts.items()
        }
        for piece in (piece for entry in self.products for piece in entry if piece.power):
            if known := self.learned.get(f"centre of {piece.source}"):
                self.centres.setdefault(piece.source, Fraction(known.centre))
        width = len(self.power)
        places: dict[Any, int] = {}
        self.centred: list[Any] = []
        self.constants = np.zeros((1, width), np.complex128)
        mixing = {}
        for j, entry in enumerate(self.products, 1):
            key = coding.key_of(entry)
            exact = any(piece.source in self.starts for piece in entry)
            self.centred.append(chosen := coding.centring(key, self.centres, places, exact))
            for other, factor in coding.expansion(key, chosen).items() if chosen else ():
                if not other:
                    self.constants[0, j] = -_exactly(factor)
                elif other != key:
                    mixing[j, places[other]] = _exactly(factor)
            places.setdefault(key, j)
        self.mixing = np.eye(width, dtype=np.complex128) if mixing else dd.NOTHING
        for place, value in mixing.items():
            self.mixing[place] = value

    def shifts(self, starts: Integers | None) -> dd.DoubleDouble:
        return self.constants

    def offset(self, table: Table) -> Floats | None:
        values = list(map(Inputs(table, self.time_unit).value, self.formula.offsets))
        return reduce(np.add, values) if values else None

    def rows(self, table: Table, starts: Integers | None) -> Rows:
        pieces = _Pieces(self, Inputs(table, self.time_unit))
        columns: list[np.ndarray] = []
        entries = []
        for entry, centred in zip(self.products, self.centred, strict=True):
            alone = len(entry) == 1 and self.levels_of(entry[0])
            entries.append(Term(len(columns), 1, entry[0].place if alone else -1))
            columns.append(
                pieces.codes(entry[0].source) if alone else pieces.product(entry, centred)
            )
        y = table.y and table.y.values
        if y is not None and (offset := self.offset(table)) is not None:
            y = y - offset
        return rows_of(columns, entries, y, table.weights and table.weights.values, table.offsets)


class _Pieces:
    """The columns that the factors make on one table, each worked out once."""

    def __init__(self, terms: FormulaTerms, inputs: Inputs) -> None:
        self.terms, self.inputs = terms, inputs
        self.known: dict[Any, Any] = {}

    def _once(self, key: Any, make: Any) -> Any:
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]

    def codes(self, factor: Node) -> Integers:
        def make() -> Integers:
            column = categories_of(self.inputs, factor, self.terms.features)
            return level_codes(self.inputs.table, column, self.terms.learned[str(factor)].levels)

        return self._once(("codes", factor), make)

    def number(self, node: Node, centred: bool) -> Floats:
        def make() -> Floats:
            if not centred:
                return self.inputs.value(node)
            if (start := self.terms.starts.get(node)) is None:
                return self.number(node, False) - float(self.terms.centres[node])
            values = self.inputs.columns[node.value].values
            if values.dtype.kind == "M":
                return origins.seconds_since(values, start) / self.inputs.seconds
            return origins.less(values, start)

        return self._once((node, centred), make)

    def _smooth(self, factor: Node) -> list[Floats]:
        subject, *numbers = factor.parts
        if factor.value == "spline":
            return bases.natural_spline(
                self.number(subject, False), self.terms.learned[str(factor)].knots
            )
        period, has_origin = numbers[0].value, subject in self.terms.starts
        phase = float(self.terms.centres[subject] / Fraction(period) % 1) if has_origin else 0
        return bases.fourier(
            self.number(subject, has_origin) / period + phase, int(numbers[1].value)
        )

    def _piece(self, piece: Piece, centred: bool) -> Any:
        if piece.power:
            return reduce(np.multiply, [self.number(piece.source, centred)] * piece.power)
        if self.terms.levels_of(piece):
            return self.codes(piece.source) == piece.place
        return self._once(("smooth", piece.source), lambda: self._smooth(piece.source))[piece.place]

    def product(self, entry: Entry, centred: Mapping[Node, Fraction]) -> Floats:
        with np.errstate(all="ignore"):
            parts = (self._piece(piece, piece.source in centred) for piece in entry)
            return reduce(np.multiply, parts).astype(float, copy=False)
