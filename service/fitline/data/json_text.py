"""JSON text as Python objects, with integers of any size exact."""

import json
import re
from collections import Counter
from typing import Any

import msgspec

from fitline.errors import InputError, quote
from fitline.execution import work

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_KEY_END = re.compile(rb'"\s*:')


def keep_objects(text: bytes) -> bytes:
    """Announce the memory that this text will take as objects. Lists and dicts take the most."""
    work.keep(10 * len(text) + 100 * text.count(b"[") + 200 * text.count(b"{"))
    return text


def _count_keys(value: Any) -> int:
    """It looks inside a list only if that starts with an object, so it may count too few."""
    if type(value) is dict:
        return len(value) + sum(_count_keys(v) for v in value.values() if type(v) in (dict, list))
    return (
        sum(map(_count_keys, value))
        if type(value) is list and value and type(value[0]) is dict
        else 0
    )


def has_no_other_keys(text: bytes, count: int) -> bool:
    """Whether the text is sure to hold only `count` keys, so that a parser has dropped none."""
    return text.count(b":") == count or len(_KEY_END.findall(text)) == count


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        detail = f"A JSON object has the key {quote(key)} twice. Give it once."
        raise InputError("malformed_body", detail, key)
    return found


def loads(text: bytes) -> Any:
    try:
        value = msgspec.json.decode(text)
        if has_no_other_keys(text, _count_keys(value)):
            return value
    except (ValueError, RecursionError):
        pass
    try:  # Python's own parser shows repeated keys, and takes NaN, as Python's own writer sends it
        decoded = text.decode(json.detect_encoding(text))
        value = json.loads(decoded, object_pairs_hook=_without_repeats)
        if _SURROGATE.search(decoded):  # half a character could be read, but never answered
            json.dumps(value, ensure_ascii=False).encode()
        return value
    except InputError:
        raise
    except RecursionError:
        cause = "it is nested too deeply"
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except ValueError as error:
        cause = str(error)[:100]
    raise InputError(
        "malformed_body", f"The text is not usable JSON: {cause}. Check that it is whole."
    )
