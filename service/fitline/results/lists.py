"""Arrays as the lists of an answer."""

from typing import Any

import numpy as np

from fitline.core.compiled import Floats


def listed(values: Floats) -> Any:
    """Nested lists, with None for what is not finite."""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) == values.size:
        return values.tolist()
    return np.where(finite, values, np.array(None)).tolist()
