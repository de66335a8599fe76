"""What every format's reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fitline.data.readings import Raw, Reading, Rules
from fitline.errors import InputError
from fitline.schemas.options import Spelling

SAMPLE_ROWS = 1000
BATCH_CELLS = 1_200_000


class File(NamedTuple):
    path: Path
    label: str = ""  # what messages call it; nothing for an upload
    most_bytes: float = float("inf")  # after decompression

    def enforce_size(self, size: float) -> None:
        if size > self.most_bytes:
            detail = f"Unpacked, the file is over the limit of {self.most_bytes:,} bytes."
            raise InputError("too_large", f"{detail} Send less, or raise FITLINE_MAX_FILE_BYTES.")


class Frame(NamedTuple):
    """Some consecutive rows of the columns asked for."""

    columns: list[Raw]
    first_row: int
    share: float  # of the file, for a progress bar
    notes: tuple[str, ...] = ()


class Reader(ABC):
    """A reader is small and can be pickled: it holds no open file."""

    file: File
    rules: Rules
    names: list[str]
    unnamed: Collection[str] = ()  # an index or an empty column, used only if asked for by name

    def parts(self) -> Sequence[Any]:
        """Pieces of the file that can be read at the same time."""
        return [None]

    @abstractmethod
    def frames(self, part: Any, wanted: Mapping[int, Reading | None]) -> Iterator[Frame]:
        """The columns at these positions. Where a reading is given, a reader may apply it."""

    def sample(self, positions: Sequence[int]) -> list[Raw]:
        """The first cells of some columns."""
        for part in self.parts()[:1]:
            for frame in self.frames(part, dict.fromkeys(positions)):
                return [column[:SAMPLE_ROWS] for column in frame.columns]
        return [np.empty(0)] * len(positions)

    def place(self, row: int) -> str:
        """Where an editor shows this data row, if that is not just its number."""
        return ""


def refuse_options(spelling: Spelling, names: Sequence[str], kind: str) -> None:
    for name in names:
        if getattr(spelling, name) is not None:
            raise InputError(
                "invalid_option", f"{name} has no effect on {kind}. Leave it out.", name
            )


def corrupt(kind: str, error: object) -> InputError:
    cause = (str(error).splitlines() or [""])[0].rpartition("': ")[2][:150]
    cause = "".join(char for char in cause if char.isprintable())
    return InputError(
        "malformed_body", f"This {kind} is damaged or cut short ({cause}). Send it whole."
    )
