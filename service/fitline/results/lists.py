"""Arrays as the lists of an answer."""

from typing import Any

import numpy as np

from fitline.core.compiled import Floats


def listed(values: Floats) -> Any:
    """Nested lists, with None for what is not finite."""
    finite = np.isfinite(values)
    if 0 not in finite.tobytes():  # quicker than any() on the few numbers of a small fit
        return values.tolist()
    return np.where(finite, values, np.array(None)).tolist()
