"""Which of the files' columns are read, and what for."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fitline import limits
from fitline.data import names
from fitline.data.evidence import Wanted
from fitline.data.files.reader import Reader
from fitline.errors import InputError, quote
from fitline.schemas.options import Roles

_KINDS = {"features": None, "target": "number", "weights": "number", "group_by": "category"}
_ROLES = {"features": "feature", "group_by": "group"}


class Cast(NamedTuple):
    """The features come first, and then the target, the weights and the group if any."""

    columns: list[Wanted]
    roles: list[str]
    by_default: bool = False  # whether the features are simply all the other columns


def _each(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """People also write a list as "a,b". A column whose own name has a comma comes first."""
    spellings = set(map(names.folded, known))
    return [
        part
        for name in asked
        for part in ([name] if names.folded(name) in spellings else name.split(","))
    ]


def _all_names(readers: Sequence[Reader]) -> list[str]:
    known = list(readers[0].names)
    for reader in readers[1:]:
        seen = set(map(names.folded, known))
        known += [name for name in reader.names if names.folded(name) not in seen]
    return known


def _features(roles: Roles, known: Sequence[str], passed_over: Collection[str]) -> list[str]:
    """Those asked for, or else every column but those to be `passed_over`."""
    spellings, excluded = set(map(names.folded, known)), set()
    for name in _each(roles.exclude, known):
        if names.folded(name) not in spellings:
            raise names.unknown(name, known, "exclude")
        excluded.add(names.folded(name))
    asked = [names.find(name, known, "features") for name in _each(roles.features, known)]
    features = asked or [name for name in known if name not in passed_over]
    features = [name for name in features if names.folded(name) not in excluded]
    if not features:
        detail = "No column is left to be a feature. Check the delimiter, features and exclude."
        raise InputError("invalid_option", detail, "features")
    if not asked:
        names.refuse_repeats(features, "features")
    limits.enforce("max_terms", len(features), "The number of features", "features", "Name fewer")
    return features


def cast(
    readers: Sequence[Reader], roles: Roles, categorical: Sequence[str], group_by: str | None
) -> Cast:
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
    forced = {names.find(name, features, "categorical") for name in _each(categorical, known)}
    columns = [
        Wanted(name, name, "category" if name in forced else _KINDS[field]) for field, name in used
    ]
    return Cast(columns, [_ROLES.get(field, field) for field, _ in used], not roles.features)
