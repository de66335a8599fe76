"""Find a column by the name that a person typed."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from fitline.errors import InputError, listing, quote

MOST_COLUMNS = 20_000


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_index(name: str) -> bool:
    """Whether this is what pandas calls a column that is only its index."""
    return re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name) is not None


def find(name: str, known: Sequence[str], field: str) -> str:
    """Letter case and outer spaces matter only where they tell two columns apart."""
    matches = [name] * known.count(name) or [each for each in known if folded(each) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        detail = (
            f"{quote(name)} could be any of the columns {listing(matches)}. Give each its own name."
        )
        raise InputError("ambiguous_format", detail, field)
    raise unknown(name, known, field)


def unknown(name: str, known: Sequence[str], field: str) -> InputError:
    spellings = {folded(each)[:80]: each for each in known}
    near = difflib.get_close_matches(folded(name)[:80], spellings)
    near += [each for each in spellings if folded(name) in each and each not in near][:3]
    advice = f"Did you mean {listing(spellings[each] for each in near)}? " if near else ""
    detail = f"There is no column {quote(name)}. {advice}The columns are {listing(known)}."
    return InputError("unknown_column", detail, field)


def each_of(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """People also write a list as "a,b". A column whose own name has a comma comes first."""
    spellings = set(map(folded, known)) if asked else ()
    return [
        part
        for name in asked
        for part in ([name] if folded(name) in spellings else name.split(","))
    ]


def declared_kinds(
    categorical: Sequence[str], numeric: Sequence[str], known: Sequence[str]
) -> dict[str, str]:
    """The kind of each column that one of these options names."""
    kinds = {find(name, known, "categorical"): "category" for name in each_of(categorical, known)}
    for name in each_of(numeric, known):
        if kinds.setdefault(find(name, known, "numeric"), "number") != "number":
            detail = f"{quote(name)} is in both categorical and numeric. Leave it out of one."
            raise InputError("invalid_option", detail, "numeric")
    return kinds


def refuse_repeats(used: Sequence[str], field: str) -> None:
    if repeated := [name for name, count in Counter(used).items() if count > 1]:
        detail = f"More than one column is named {listing(repeated)}. Give each its own name."
        raise InputError("ambiguous_format", detail, field)


def enforce_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(
            "limit_exceeded", f"The table has {width:,} columns, and the limit is {MOST_COLUMNS:,}."
        )
