"""A model as a person would write it."""

import math
from collections.abc import Sequence

from fitline.data.design import Design


def legend(design: Design) -> str:
    """What the time terms count."""
    times = [feature.name for feature in design.features if feature.kind == "time"]
    return f", with {', '.join(times)} in {design.time_unit}s since 1970-01-01 UTC" if times else ""


def write(
    intercept: float | None, coefficients: Sequence[float], names: Sequence[str], spread: float
) -> str:
    """The right-hand side. Where the terms cancel down to y's `spread`, it takes more digits."""
    style = ".6g"
    if intercept and 0 < 100 * spread < abs(intercept):
        style = f".{min(17, 5 + int(math.log10(abs(intercept)) - math.log10(spread)))}g"
    text = "" if intercept is None else format(intercept, style)
    for value, name in zip(coefficients, names, strict=True):
        if text:
            text += f" - {-value:{style}}·{name}" if value < 0 else f" + {value:{style}}·{name}"
        else:
            text = f"{value:{style}}·{name}"
    return text
