"""JSON text as Python objects."""

import json
import re
from typing import Any

import orjson

from fitline import work
from fitline.errors import InputError

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def keep_objects(text: bytes) -> bytes:
    """Announce the memory that this text will take as objects. Lists and dicts take the most."""
    work.current.get().keep(10 * len(text) + 100 * text.count(b"[") + 200 * text.count(b"{"))
    return text


def loads(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    try:  # Python's own parser also takes NaN, as Python's own writer sends it
        decoded = text.decode(json.detect_encoding(text))
        value = json.loads(decoded)
        if _SURROGATE.search(decoded):  # half a character could be read, but never answered
            json.dumps(value, ensure_ascii=False).encode()
        return value
    except RecursionError:
        cause = "it is nested too deeply"
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except ValueError as error:
        cause = str(error)[:100]
    raise InputError(
        "malformed_body", f"The text is not usable JSON: {cause}. Check that it is whole."
    )
