"""One column's cells from an Arrow array."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from fitline.data.cells import EXACT, Cells, Text, Zoned, categories
from fitline.data.table import title
from fitline.errors import InputError

PERIOD = "pandas.period"


def cells_of(values: Any, name: str, field: str) -> Cells | list[Any]:
    """A list of Python objects, where no array holds the values faithfully."""
    array = values
    if not isinstance(array, pa.Array):
        chunks = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [values])
        array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    kind = array.type
    if types.is_floating(kind) or types.is_duration(kind):
        return _numpy(array)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_null(kind):
        return _integers(array)
    if types.is_decimal(kind):  # through text, since a cast to float is not correctly rounded
        text = array.cast(pa.string())
        numbers = _numpy(text.cast(pa.float64()))
        return array.to_pylist() if (np.abs(numbers) >= EXACT).any() else numbers
    if types.is_timestamp(kind) or types.is_date(kind):
        return Zoned(_numpy(array), kind.tz) if getattr(kind, "tz", None) else _numpy(array)
    if types.is_time(kind):
        return _numpy(array.cast(pa.time64("ns")).view(pa.duration("ns")))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return text_of(array.dictionary_encode())
    if types.is_dictionary(kind):
        labels = cells_of(array.dictionary, name, field)
        labels = Text([str(each) for each in labels]) if isinstance(labels, list) else labels
        return categories(labels, _codes(array), kind.ordered)
    if types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return cells_of(pc.run_end_decode(array), name, field)
    if getattr(kind, "extension_name", None) == PERIOD:
        return period_starts(array.storage, kind.__arrow_ext_serialize__(), name)
    if isinstance(kind, pa.BaseExtensionType):
        return cells_of(array.storage, name, field)
    detail = f"{title(name, field)} holds {str(kind)[:60]} values, which a fit cannot use."
    raise InputError("invalid_value", f"{detail} Convert them to numbers, dates or text.", field)


def _numpy(array: Any) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def _codes(array: Any) -> np.ndarray:
    indices = array.indices
    return _numpy(indices.cast(pa.int64()).fill_null(-1) if indices.null_count else indices)


def text_of(array: Any) -> Text:
    """Strings that are in a dictionary only to save room."""
    return Text([*(cell or "" for cell in array.dictionary.to_pylist()), ""], _codes(array))


def _integers(array: Any) -> np.ndarray | list[Any]:
    if array.null_count or types.is_null(array.type):
        numbers = _numpy(array.cast(pa.float64(), safe=False))
        return array.to_pylist() if (np.abs(numbers) >= EXACT).any() else numbers
    numbers = _numpy(array)
    too_long = numbers.dtype == np.uint64 and numbers.max(initial=0) >= 2**63
    return numbers.tolist() if too_long else numbers.astype(np.int64, copy=False)


def period_starts(ordinals: Any, metadata: bytes, name: str) -> np.ndarray:
    """pandas saves a period as its number since 1970, with its frequency beside the type."""
    frequency = json.loads(metadata).get("freq")
    months = {"M": 1, "Q-DEC": 3, "Y-DEC": 12, "A-DEC": 12}.get(frequency)
    unit = "M" if months else {"D": "D", "h": "h", "min": "m", "s": "s"}.get(frequency)
    if unit is None:
        detail = f"{title(name, name)} holds periods of an unusual length."
        raise InputError("invalid_value", f"{detail} Save them with .dt.to_timestamp().", name)
    counts = _numpy(ordinals.fill_null(0)) * (months or 1)
    starts = counts.astype(f"M8[{unit}]").astype("M8[s]")
    return np.where(_numpy(ordinals.is_null()), np.datetime64("NaT", "s"), starts)
