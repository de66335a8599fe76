"""A file under folders such as region=north, which give it further columns."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from fitline.data import names
from fitline.data.cells import Text
from fitline.data.files.reader import File, Frame, Reader, Wanted


class Partitioned(Reader):
    def __init__(self, inner: Reader, file: File, constant: Collection[str]) -> None:
        """A folder that every file shares is `constant`, and no feature unless it is asked for."""
        super().__init__(file, inner.rules)
        own = set(map(names.folded, inner.names))
        added = {name: value for name, value in file.partition if names.folded(name) not in own}
        self.inner, self.values, self.names = inner, list(added.values()), [*inner.names, *added]
        self.unnamed = {*inner.unnamed, *added.keys() & set(constant)}
        self.headings, self.encoding, self.remark = inner.headings, inner.encoding, inner.remark

    def _completed(self, frame: Frame, own: Collection[int], positions: Collection[int]) -> Frame:
        found, first = dict(zip(own, frame.columns, strict=True)), len(self.inner.names)
        codes = np.zeros(len(frame.columns[0]), np.int8)
        columns = [
            found[k] if k < first else Text([self.values[k - first]], codes) for k in positions
        ]
        return frame._replace(columns=columns)

    def _own(self, wanted: Wanted) -> Wanted:
        return {k: format for k, format in wanted.items() if k < len(self.inner.names)} or {0: None}

    def most_rows(self) -> float:
        return self.inner.most_rows()

    def parts(self) -> Sequence[Any]:
        return self.inner.parts()

    def frames(self, part: Any, wanted: Wanted) -> Iterator[Frame]:
        own = self._own(wanted)
        return (self._completed(frame, own, wanted) for frame in self.inner.frames(part, own))

    def sample(self, positions: Sequence[int]) -> Frame:
        own = list(self._own(dict.fromkeys(positions)))
        return self._completed(self.inner.sample(own), own, positions)

    def place(self, row: int) -> str:
        return self.inner.place(row)
