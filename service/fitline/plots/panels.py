"""Each kind of picture, drawn from its scene."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from fitline.inference.diagnostics import Residuals
from fitline.plots.canvas import (
    BLUE,
    GREEN,
    INK,
    MOST_DOTS,
    MUTED,
    ORANGE,
    RED,
    dots,
    grid,
    label,
    remark,
)
from fitline.plots.scenes import Bowl, Cloud, Curve, Descent, Effects
from fitline.schemas.answers import Compared, Fit, Interval

LOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "least_squares": ("Least squares", {"color": BLUE, "linewidth": 3}),
    "gradient_descent": (
        "Gradient descent",
        {"color": ORANGE, "linewidth": 2.2, "linestyle": "--"},
    ),
    "curve_fit": ("curve_fit", {"color": GREEN, "linewidth": 2.2, "linestyle": ":"}),
}
GUIDE: dict[str, Any] = {"color": BLUE, "linewidth": 1.2}


def _colour(cloud: Cloud, k: int) -> str:
    return BLUE if cloud.codes is None else f"C{k}"


def _points(axes: Axes, cloud: Cloud) -> None:
    if cloud.codes is None or len(cloud.x) > MOST_DOTS:
        dots(axes, cloud.x, cloud.y)
    else:
        for k in range(len(cloud.curves)):
            dots(axes, cloud.x[cloud.codes == k], cloud.y[cloud.codes == k], _colour(cloud, k))
    name = label(cloud.y_name, 40)
    across = label(cloud.curves[0].name) if cloud.curves else f"predicted {name}"
    axes.set(xlabel=across, ylabel=name)


def _line(axes: Axes, cloud: Cloud, **look: Any) -> None:
    if not cloud.curves:
        ends = [cloud.x.min(), cloud.x.max()]
        axes.plot(ends, ends, **look)
    for curve in cloud.curves:
        if curve.prediction:
            axes.plot(curve.x, curve.prediction.predictions, **look)
            look.pop("label", None)


def _legend(axes: Axes, cloud: Cloud) -> None:
    rise = sum(np.diff(c.prediction.predictions).sum() for c in cloud.curves if c.prediction)
    # Handles are named outright, since matplotlib hides a label that starts with an underscore.
    marks = [each for each in (*axes.lines, *axes.collections) if each.get_label()[:6] != "_child"]  # type: ignore[index]
    names = [str(each.get_label()) for each in marks]
    axes.legend(marks, names, loc="upper right" if rise < 0 else "upper left")


def _band(axes: Axes, x: np.ndarray, band: Interval | None, colour: str, alpha: float) -> Any:
    edges = np.array([band.lower, band.upper], float) if band else None
    look: Any = {"facecolor": (colour, alpha), "edgecolor": (colour, 0.35), "linewidth": 0.6}
    return None if edges is None else axes.fill_between(x, *edges, **look)


def fit(figure: Figure, cloud: Cloud, answer: Fit, confidence: float) -> None:
    (axes,) = grid(figure, 1)
    _points(axes, cloud)
    if not cloud.curves:
        _line(axes, cloud, color=BLUE, linewidth=2, label="actual = predicted")
    for k, (_, x, prediction, level) in enumerate(cloud.curves):
        if not prediction:
            continue
        colour = _colour(cloud, k)
        axes.plot(x, prediction.predictions, color=colour, linewidth=2, label=label(level or "fit"))
        near = _band(axes, x, prediction.confidence_interval, colour, 0.15 if level else 0.25)
        if near and k == len(cloud.curves) - 1:
            near.set_label(f"{confidence * 100:g}% confidence band")
        if not level and (far := _band(axes, x, prediction.prediction_interval, colour, 0.09)):
            far.set_label(f"{confidence * 100:g}% prediction band")
    quality = (
        "" if answer.statistics.r_squared is None else f"R² = {answer.statistics.r_squared:.4f}, "
    )
    equation = textwrap.fill(
        label(answer.equation, 300), int(9.5 * figure.get_figwidth()), max_lines=2, placeholder=" …"
    )
    axes.set_title(f"{equation}\n{quality}{answer.statistics.rows:,} rows")
    _legend(axes, cloud)


def _effect(axes: Axes, curve: Curve) -> None:
    prediction = curve.prediction
    if not prediction:
        remark(axes, "The formula has no value here")
    elif curve.x.dtype.kind != "U":
        axes.plot(curve.x, prediction.predictions, color=BLUE, linewidth=2)
        _band(axes, curve.x, prediction.confidence_interval, BLUE, 0.2)
        if curve.x.dtype.kind == "M":
            axes.xaxis.set_major_locator(few := dates.AutoDateLocator(minticks=2, maxticks=5))
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(few))
    else:
        places, names = np.arange(len(curve.x)), [label(level, 14) for level in curve.x]
        axes.plot(places, prediction.predictions, "o", color=BLUE)
        if band := prediction.confidence_interval:
            axes.vlines(places, *np.array([band.lower, band.upper], float), color=BLUE)
        axes.set_xticks(places, names, rotation=90 * (len("  ".join(names)) > 36))
        axes.set_xlim(-0.5, len(places) - 0.5)


def effects(figure: Figure, scene: Effects, confidence: float) -> None:
    count = len(scene.curves)
    panels = grid(figure, count)
    for axes, curve, held in zip(panels, scene.curves, scene.held, strict=True):
        _effect(axes, curve)
        axes.set(xlabel=label(curve.name, 44), ylabel=label(scene.y_name, 24))
        if count > 1:
            axes.set_title(f"in other panels, this is {label(held, 16)}", color=MUTED, fontsize=9)
            axes.sharey(panels[0])  # so that the effects' sizes can be compared
    if count > 1:
        panels[0].autoscale(axis="y")
    which = "each feature" if count == scene.features else f"the first {count} features"
    banded = any(each.prediction and each.prediction.confidence_interval for each in scene.curves)
    bands = f", with {confidence * 100:g}% confidence bands" * banded
    figure.suptitle(textwrap.fill(f"The fit along {which}{bands}", int(9 * figure.get_figwidth())))


def _parameters(answer: Fit) -> str:
    slopes = ", ".join(
        "none" if value is None else f"{value:.4g}" for value in answer.coefficients[:2]
    ) + ", …" * (len(answer.terms) > 2)
    return f"slope{'s' * (len(answer.terms) > 1)} {slopes or 0}, intercept {answer.intercept:.4g}"


def compare(figure: Figure, compared: Compared, clouds: Mapping[str, Cloud]) -> None:
    *panels, together = grid(figure, 4)
    for axes, (method, (name, look)) in zip(panels, LOOKS.items(), strict=True):
        result = compared.results.get(method)
        if not isinstance(result, Fit):
            axes.set_title(f"{name}\n")
            axes.set_axis_off()
            why = label(result.error.detail, 200) if result else "Not asked for"
            remark(axes, textwrap.fill(why, 40), RED if result else MUTED)
            continue
        _points(axes, clouds[method])
        _line(axes, clouds[method], **look)
        verdict = "" if result.converged else " (not converged)"
        axes.set_title(f"{name}{verdict}\n{_parameters(result)}")
        if not together.lines:
            _points(together, clouds[method])
            together.set_title(f"All together\n{_parameters(result)}")
        _line(together, clouds[method], label=name, **look)
        _legend(together, clouds[method])
    gaps = [gap for gap in compared.max_difference.values() if gap is not None]
    if len(gaps) > 1:
        shown = together.get_title("left").partition("\n")[2]
        together.set_title(f"All together, at most {max(gaps):.2g} apart\n{shown}")


def loss(figure: Figure, run: Descent) -> None:
    curve, *rest = grid(figure, 1 if run.path is None else 2)
    colour, losses = RED if run.diverged else BLUE, run.losses
    steps = _thinned(len(losses))
    positive = losses[losses > 0]
    if len(positive) and positive.max() / 30 > positive.min():
        # A diverging loss reaches 1e308, where a log axis overflows.
        losses = np.log10(np.maximum(losses, positive.min()))
        curve.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        curve.yaxis.set_major_formatter(
            lambda power, _: f"{10**power:g}" if abs(power) < 5 else f"1e{power:.0f}"
        )
    curve.plot(
        steps,
        losses[steps],
        color=colour,
        linewidth=2,
        marker="o" if len(losses) < 60 else "",
        markersize=4,
    )
    curve.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1))
    curve.set(
        xlabel="iteration",
        ylabel="loss" if losses is run.losses else "loss (log scale)",
        title=run.verdict,
    )
    if run.bowl and run.path is not None and len(run.path):
        _contours(rest[0], run, run.path, run.bowl, colour)


def _thinned(count: int) -> np.ndarray:
    """Every early step, where the action is, and fewer of the later ones."""
    later = np.geomspace(300, count, 300).round().astype(int) - 1 if count > 300 else []
    return np.unique([*range(min(count, 300)), *later]).astype(int)


def _contours(axes: Axes, run: Descent, path: np.ndarray, bowl: Bowl, colour: str) -> None:
    if run.diverged:  # follow it only until it has plainly left
        path = path[: max(3, int(np.argmax(np.append(run.losses > 200 * run.losses[0], True))))]
    path = path[_thinned(len(path))]
    corners = np.vstack([path, [bowl.intercept, bowl.slope]])
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = 0.2 * np.where(high > low, high - low, np.abs(high) + 1)
    intercepts, slopes = np.meshgrid(*np.linspace(low - margin, high + margin, 150).T)
    heights = bowl.height(intercepts, slopes)
    depth = np.sqrt(heights - heights.min())
    axes.contour(
        intercepts,
        slopes,
        depth,
        np.linspace(0, 1, 14)[1:] ** 1.6 * depth.max(),
        colors="#c3cad4",
        linewidths=0.8,
    )
    axes.plot(*path.T, "-o", color=colour, linewidth=1.3, markersize=3, label="descent")
    axes.plot(*path[0], "s", color=INK, markersize=6, label="start")
    axes.plot(bowl.intercept, bowl.slope, "*", color=ORANGE, markersize=13, label="least squares")
    axes.set(xlabel="intercept", ylabel="slope", title="The path over the loss contours")
    axes.grid(False)
    axes.legend(loc="best")


def diagnostics(figure: Figure, found: Residuals) -> None:
    first, quantiles, spread, reach = grid(figure, 4)
    fitted = found.fitted
    scaled, name = found.influence.studentized, "studentized residual"
    if not np.isfinite(scaled).any():
        scaled, name = (
            found.whitened / (np.sqrt(np.mean(found.whitened**2)) or 1),
            "scaled residual",
        )

    dots(first, fitted, found.residuals)
    first.axhline(0, **GUIDE)
    first.set(title="Residuals against fitted", xlabel="fitted", ylabel="residual")

    ordered = np.sort(scaled[np.isfinite(scaled)])
    count = len(ordered)
    tail = _thinned(count // 2)
    ranks = np.arange(count) if count <= 1200 else np.unique([*tail, *(count - 1 - tail)])
    normal = special.ndtri((ranks + 0.5) / count)
    dots(quantiles, normal, ordered[ranks])
    quantiles.plot(normal[[0, -1]], normal[[0, -1]], **GUIDE)
    quantiles.set(title="Normal Q-Q", xlabel="normal quantile", ylabel=name)

    dots(spread, fitted, np.sqrt(np.abs(scaled)))
    spread.axhline(0.822, **GUIDE)  # the mean of √|z| for a normal z
    spread.set(title="Scale-location", xlabel="fitted", ylabel=f"√|{name}|")

    leverage, _, cooks = found.influence
    reach.set(title="Residuals against leverage", xlabel="leverage", ylabel=name)
    if not np.isfinite(cooks).any():
        remark(reach, "Undefined for this fit")
        return
    dots(reach, leverage, scaled)
    reach.axhline(0, **GUIDE)
    reach.margins(0.1)
    reach.xaxis.set_major_locator(ticker.MaxNLocator(5))
    for index in np.argpartition(-np.nan_to_num(cooks), min(3, len(cooks) - 1))[
        :3
    ]:  # the most influential
        place: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
        reach.annotate(
            f"row {found.row[index]}",
            (leverage[index], scaled[index]),
            color=RED,
            fontsize=8,
            **place,
        )
