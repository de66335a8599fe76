"""Which of the files' columns are read, and what for."""

from collections.abc import Sequence
from typing import NamedTuple

from fitline import limits
from fitline.data import names
from fitline.data.evidence import Wanted
from fitline.data.files.reader import Reader
from fitline.errors import InputError, quote
from fitline.schemas.options import Roles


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


def cast(
    readers: Sequence[Reader], roles: Roles, categorical: Sequence[str], group_by: str | None
) -> Cast:
    known = list(readers[0].names)
    for reader in readers[1:]:
        seen = set(map(names.folded, known))
        known += [name for name in reader.names if names.folded(name) not in seen]

    special = {"target": roles.target, "weights": roles.weights, "group_by": group_by}
    taken = {
        field: names.find(name, known, field) for field, name in special.items() if name is not None
    }
    excluded = {names.folded(name) for name in _each(roles.exclude, known)}
    for name in _each(roles.exclude, known):
        if names.folded(name) not in map(names.folded, known):
            names.find(name, known, "exclude")
    if roles.features:
        features = [names.find(name, known, "features") for name in _each(roles.features, known)]
    else:
        unnamed = {name for reader in readers for name in reader.unnamed}
        features = [name for name in known if name not in unnamed and name not in taken.values()]
    features = [name for name in features if names.folded(name) not in excluded]
    if not roles.features:
        names.refuse_repeats(features, "features")

    given = [*features, *taken.values()]
    for field, name in [
        *(("features", name) for name in roles.features and features),
        *taken.items(),
    ]:
        if given.count(name) > 1:
            raise InputError(
                "invalid_option", f"Column {quote(name)} is used twice. Give it one role.", field
            )
    if not features:
        detail = "No column is left to be a feature. Check the delimiter, features and exclude."
        raise InputError("invalid_option", detail, "features")
    limits.enforce("max_terms", len(features), "The number of features", "features", "Name fewer")
    forced = {names.find(name, features, "categorical") for name in _each(categorical, known)}
    columns = [Wanted(name, name, "category" if name in forced else None) for name in features]
    columns += [
        Wanted(name, name, "category" if field == "group_by" else "number")
        for field, name in taken.items()
    ]
    labels = ["feature"] * len(features) + [field.removesuffix("_by") for field in taken]
    return Cast(columns, labels, not roles.features)
