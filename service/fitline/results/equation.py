"""Models as a person would write them."""

import math
from collections.abc import Sequence

from fitline.design.terms import Terms


def _ending(terms: Terms) -> str:
    """Any offsets, and what the time terms count."""
    text = "".join(f" + {each}" for each in terms.formula.offsets) if terms.formula else ""
    times = [feature.name for feature in terms.features if feature.kind == "time"]
    legend = f", with {', '.join(times)} in {terms.time_unit}s since 1970-01-01 UTC"
    return text + legend * bool(times)


def write(
    target: str,
    terms: Terms,
    factors: Sequence[str],
    intercept: float | None,
    slopes: Sequence[float],
    spread: float,
) -> str:
    """`spread` is y's. Where the terms cancel down to it, six digits would lose the model."""
    style = "%.6g"
    if intercept and 0 < 100 * spread < abs(intercept):
        style = f"%.{min(17, 5 + int(math.log10(abs(intercept)) - math.log10(spread)))}g"
    text = "" if intercept is None else style % intercept
    for value, name in zip(slopes, factors):  # noqa: B905 (checking costs a tenth)
        sign = (" - " if value < 0 else " + ") if text else "-" * (value < 0)
        text += f"{sign}{style % abs(value)}·{name}"
    return f"{target} = {text}" if terms.numeric else f"{target} = {text}{_ending(terms)}"
