"""Which of a table's columns are read, and what for."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fitline.data import names
from fitline.data.files.reader import Reader
from fitline.data.type_inference import Wanted
from fitline.errors import InputError, quote
from fitline.execution import limits
from fitline.schemas.options import Options, Roles

_KINDS = {"features": None, "target": "number", "weights": "number", "group_by": "ids"}
_ROLES = {"features": "feature", "group_by": "group"}


class Cast(NamedTuple):
    """The features come first, and then the target, the weights, the group and others, if any."""

    columns: list[Wanted]
    roles: list[str]
    by_default: bool = False  # whether the features are simply all the other columns

    def also(self, names: Sequence[str], kind: str | None) -> "Cast":
        """With these columns too, unless they are read already."""
        new = [name for name in dict.fromkeys(names) if name not in [c.name for c in self.columns]]
        columns = [*self.columns, *(Wanted(name, name, kind) for name in new)]
        return Cast(columns, self.roles + ["other"] * len(new), self.by_default)

    def forcing(self, categories: Collection[str]) -> "Cast":
        columns = [c._replace(kind="category") if c.name in categories else c for c in self.columns]
        return self._replace(columns=columns)


def all_names(readers: Sequence[Reader]) -> list[str]:
    known = list(readers[0].names)
    for reader in readers[1:]:
        seen = set(map(names.folded, known))
        known += [name for name in reader.names if names.folded(name) not in seen]
    return known


def others(readers: Sequence[Reader], roles: Roles, taken: Collection[str]) -> list[str]:
    """The features asked for, or else every named column that has no other role."""
    known = all_names(readers)
    spellings, excluded = set(map(names.folded, known)), set()
    for name in names.each_of(roles.exclude, known):
        if names.folded(name) not in spellings:
            raise names.unknown(name, known, "exclude")
        excluded.add(names.folded(name))
    passed_over = {*taken, *(name for reader in readers for name in reader.unnamed)}
    asked = [names.find(name, known, "features") for name in names.each_of(roles.features, known)]
    features = asked or [name for name in known if name not in passed_over]
    return [name for name in features if names.folded(name) not in excluded]


@contextmanager
def explained(reader: Reader) -> Iterator[None]:
    """Say what else may have hidden a column that is not found."""
    try:
        yield
    except InputError as error:
        if error.code == "unknown_column":
            error.detail += reader.remark
            if reader.encoding and not "".join(reader.names).isascii():
                error.detail += (
                    f" The file was read as {reader.encoding}."
                    " If those names are garbled, set encoding to the one it was saved in."
                )
        raise


def cast(
    readers: Sequence[Reader],
    roles: Roles,
    options: Options,
    special: Mapping[str, str | None],
    named: list[str] | None,
    aside: Collection[str],
) -> Cast:
    """`special` has the column of each other role. A formula has `named` the features.

    Columns that are set `aside` are no features by default.
    """
    known = all_names(readers)
    taken = [
        (field, names.find(name, known, field))
        for field, name in special.items()
        if name is not None
    ]
    features = named or others(readers, roles, {*aside, *(name for _, name in taken)})
    if not features:
        detail = "No column is left to be a feature. Check the delimiter, features and exclude."
        raise InputError("invalid_option", detail, "features")
    if not roles.features:
        names.refuse_repeats(features, "features")
    limits.enforce("max_terms", len(features), "The number of features", "features", "Name fewer")
    used = [*(("features", name) for name in features), *taken]
    counts = Counter(name for _, name in used)
    for field, name in used:
        if counts[name] > 1:
            detail = f"Column {quote(name)} is used twice. Give it one role."
            raise InputError("invalid_option", detail, field)
    kinds = names.declared_kinds(options.categorical, options.numeric, known)
    for name, kind in kinds.items():
        if kind == "category":
            names.find(name, [*features, *aside], "categorical")
    columns = [
        Wanted(name, name, _KINDS[field] or kinds.get(name), alone=len(features) == 1)
        for field, name in used
    ]
    return Cast(
        columns, [_ROLES.get(field, field) for field, _ in used], not (roles.features or named)
    )
