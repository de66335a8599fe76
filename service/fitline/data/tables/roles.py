"""Which of a table's columns are read, and what for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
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
    """The features come first, and then the target, the weights and the group if any."""

    columns: list[Wanted]
    roles: list[str]
    by_default: bool = False  # whether the features are simply all the other columns


def _all_names(readers: Sequence[Reader]) -> list[str]:
    known = list(readers[0].names)
    for reader in readers[1:]:
        seen = set(map(names.folded, known))
        known += [name for name in reader.names if names.folded(name) not in seen]
    return known


def _features(roles: Roles, known: Sequence[str], passed_over: Collection[str]) -> list[str]:
    """Those asked for, or else every column but those to be `passed_over`."""
    spellings, excluded = set(map(names.folded, known)), set()
    for name in names.each_of(roles.exclude, known):
        if names.folded(name) not in spellings:
            raise names.unknown(name, known, "exclude")
        excluded.add(names.folded(name))
    asked = [names.find(name, known, "features") for name in names.each_of(roles.features, known)]
    features = asked or [name for name in known if name not in passed_over]
    features = [name for name in features if names.folded(name) not in excluded]
    if not features:
        detail = "No column is left to be a feature. Check the delimiter, features and exclude."
        raise InputError("invalid_option", detail, "features")
    if not asked:
        names.refuse_repeats(features, "features")
    limits.enforce("max_terms", len(features), "The number of features", "features", "Name fewer")
    return features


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


def cast(readers: Sequence[Reader], roles: Roles, options: Options, group_by: str | None) -> Cast:
    known = _all_names(readers)
    special = {"target": roles.target, "weights": roles.weights, "group_by": group_by}
    taken = [
        (field, names.find(name, known, field))
        for field, name in special.items()
        if name is not None
    ]
    unnamed = {name for reader in readers for name in reader.unnamed}
    features = _features(roles, known, unnamed | {name for _, name in taken})

    used = [*(("features", name) for name in features), *taken]
    counts = Counter(name for _, name in used)
    for field, name in used:
        if counts[name] > 1:
            detail = f"Column {quote(name)} is used twice. Give it one role."
            raise InputError("invalid_option", detail, field)
    kinds = names.declared_kinds(options.categorical, options.numeric, known)
    for name, kind in kinds.items():
        if kind == "category":
            names.find(name, features, "categorical")
    columns = [
        Wanted(name, name, _KINDS[field] or kinds.get(name), alone=len(features) == 1)
        for field, name in used
    ]
    return Cast(columns, [_ROLES.get(field, field) for field, _ in used], not roles.features)
