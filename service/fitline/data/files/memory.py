"""A table that is already in memory: a data frame, named columns or records."""

from collections.abc import Iterator
from typing import Any

from fitline.data import arguments, arrays, frames, names
from fitline.data.cells import Cells
from fitline.data.files.reader import Frame, Reader, Wanted, refuse_layout
from fitline.data.formats import Rules
from fitline.data.table import Column
from fitline.schemas.answers import Notice
from fitline.schemas.options import Layout


class Memory(Reader):
    notes: tuple[Notice, ...] = ()

    def __init__(self, data: Any, rules: Rules, layout: Layout, kind: str = "data") -> None:
        refuse_layout(layout, kind, *["encoding"] * (kind != "data"))
        frames.refuse_misaligned(data=data)
        labels, self.values, _ = frames.columns_of(data, "data")
        self.rules, self.names = rules, list(labels)
        self.unnamed = set(filter(names.is_index, self.names)) if rules.tabular else ()
        self.converted: dict[int, Cells] = {}

    def _cells(self, position: int) -> Cells:
        if position not in self.converted:
            name = self.names[position]
            self.converted[position] = arrays.cells_of(self.values[position], name, name)
        return self.converted[position]

    def most_rows(self) -> float:
        return 0  # its columns are kept already

    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]:
        columns = list(map(self._cells, wanted))
        named = zip(wanted, columns, strict=True)
        arguments.same_length([Column(self.names[k], "data", cells) for k, cells in named])  # type: ignore[arg-type]
        yield Frame(columns, 0, 1.0, self.notes, last=True)
