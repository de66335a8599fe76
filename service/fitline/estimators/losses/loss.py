"""What the reweighting loop needs to know of a robust loss."""

from collections.abc import Callable
from typing import NamedTuple

from fitline.core.compiled import Floats


class Loss(NamedTuple):
    """Each function takes u, the size of each residual over the scale of them all."""

    name: str  # what messages call it
    value: Callable[[Floats], Floats]  # ρ(u), which is u²/2 near 0
    weight: Callable[[Floats], Floats]  # ρ'(u)/u
    curvature: Callable[[Floats], Floats]  # ρ''(u)
