"""How far each row's label stands out from the table's others. No label's meaning is known here."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.data.cells import factorise

ABSENT = 0  # the table has only numbers
ORDINARY = 1  # a category that other rows have, a date, or one of a pattern such as S01, S02
NEUTRAL = 2  # a name among names
ODD = 3  # blank, off the pattern, alone among repeated labels or repeated among single ones
WORD = 4  # a word in a column of numbers or dates


def _pattern(label: str) -> str:
    """Codes share a pattern. Names have none, which is the empty string."""
    if any(map(str.isdigit, label)):
        return re.sub(r"\d+", "0", label)
    return "a" * len(label) if len(label) < 3 and label.isascii() else ""


def _shares(items: list[Any]) -> tuple[NDArray[np.int64], list[Any], NDArray[np.int64]]:
    """How many rows share each row's item, the distinct items, and each row's place in them."""
    distinct, codes = factorise(items)
    return np.bincount(codes)[codes], distinct, codes


def _oddness(labels: list[str]) -> NDArray[np.int64]:
    counts, distinct, codes = _shares(labels)
    patterns, kinds = factorise(list(map(_pattern, distinct)))
    kinds, blank = kinds[codes], np.array([not each for each in distinct])[codes]
    if blank.mean() > 0.5:  # a remark, or a group's name on its first row alone
        return np.where(blank, ORDINARY, NEUTRAL)
    usual = int(np.bincount(kinds[~blank]).argmax())
    if patterns[usual] and (kinds == usual).mean() >= 0.5:
        return np.where(blank | (kinds != usual), ODD, ORDINARY)
    if (counts > 1).mean() >= 0.6:
        return np.where(blank | (counts == 1), ODD, ORDINARY)
    return np.where(blank | (counts > 1), ODD, NEUTRAL)


class Labels(NamedTuple):
    columns: list[NDArray[np.object_]]  # of text
    least: NDArray[np.int64]  # what the columns of numbers and dates say of each row

    @classmethod
    def joined(cls, parts: Sequence["Labels"]) -> "Labels":
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(list(map(np.concatenate, columns)), np.concatenate([p.least for p in parts]))

    def taking(self, rows: NDArray[np.int64]) -> "Labels":
        return Labels([column[rows] for column in self.columns], self.least[rows])

    def oddness(self) -> NDArray[np.int64]:
        return np.max([self.least, *(_oddness(column.tolist()) for column in self.columns)], axis=0)

    def crossings(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Codes for each column of labels, and for the others together, where those repeat."""
        codes = [factorise(column.tolist())[1] for column in self.columns if len(self.columns) > 1]
        for k, own in enumerate(codes):
            keys = np.unique(np.delete(codes, k, 0), axis=1, return_inverse=True)[1].ravel()
            if 3 * (keys.max() + 1) <= len(keys) + 2:
                yield own, keys

    def are_apart(self, rows: NDArray[np.int64]) -> bool:
        """Whether these rows share a label that no other row has, as in Men, Women, All."""
        return any(
            len(set(column[rows])) == 1 and (column == column[rows[0]]).sum() <= len(rows) + 1
            for column in self.columns
        )
