"""Arrays as the lists of an answer."""

from typing import Any

import numpy as np

from fitline.core.compiled import Floats


def listed(values: Floats) -> Any:
    """Nested lists, with None for what is not finite."""
    finite = np.isfinite(values)
    return (
        values if np.count_nonzero(finite) == values.size else np.where(finite, values, None)
    ).tolist()  # type: ignore[call-overload]
