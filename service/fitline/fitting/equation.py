"""Models as a person would write them."""

import math
from collections.abc import Sequence

from fitline.data.design import Design


def _legend(design: Design) -> str:
    """What the time terms count."""
    times = [feature.name for feature in design.features if feature.kind == "time"]
    return f", with {', '.join(times)} in {design.time_unit}s since 1970-01-01 UTC" if times else ""


def _style(intercept: float, spread: float) -> str:
    """Where the terms cancel down to y's spread, six digits would lose the model."""
    if 0 < 100 * spread < abs(intercept):
        return f".{min(17, 5 + int(math.log10(abs(intercept)) - math.log10(spread)))}g"
    return ".6g"


def write(
    target: str,
    design: Design,
    intercepts: Sequence[float] | None,
    slopes: Sequence[Sequence[float]],
    spreads: Sequence[float],
) -> list[str]:
    """One equation per series."""
    legend, equations = "" if design.numeric else _legend(design), []
    for s, values in enumerate(slopes):
        style = _style(intercepts[s], spreads[s]) if intercepts else ".6g"
        text = format(intercepts[s], style) if intercepts else ""
        for value, name in zip(values, design.factors):  # noqa: B905 (checking costs a tenth)
            sign = (" - " if value < 0 else " + ") if text else "-" * (value < 0)
            text += f"{sign}{abs(value):{style}}·{name}"
        equations.append(f"{target} = {text}{legend}")
    return equations
