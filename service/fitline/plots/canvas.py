"""A figure of its own for each picture, in one style, and the marks that all pictures share."""

import io
import logging
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import colors, dates, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.errors import InputError
from fitline.schemas.options import Picture
from fitline.schemas.report import printable

INK, MUTED, BLUE, ORANGE, GREEN, RED = (
    "#1f2937",
    "#6b7280",
    "#2563eb",
    "#d97706",
    "#059669",
    "#dc2626",
)
NARROW = 4.4  # inches
MOST_DOTS = 1200  # in a panel. More are drawn as a density, which hides no outlier
WIDE_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
)
STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts cover every script
    "svg.hashsalt": "fitline",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9ca3af",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#eceef1",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "legend.fontsize": 9,
    "date.converter": "concise",
    "timezone": "UTC",
}
_DENSITY = colors.LinearSegmentedColormap.from_list("density", ["#aab4c2", "#566276"])
_drawing = threading.Lock()  # matplotlib's settings and font caches belong to the whole process


@cache
def _families() -> list[str]:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed), "sans-serif"]


def grid(figure: Figure, count: int) -> list[Axes]:
    """Size the figure for its panels, and make them."""
    if figure.get_figwidth() == NARROW:
        figure.set_figheight(3.6 * count)
        return list(figure.subplots(count, squeeze=False).flat)
    across = min(count, 2 if count <= 4 else 3)
    down = -(-count // across)
    height = 4.8 if count == 1 else 1.6 + 2.8 * down
    figure.set_size_inches(7.6 if count == 1 else 9.6, height)
    return [figure.add_subplot(down, across, k + 1) for k in range(count)]


def render(draw: Callable[[Figure], None], picture: Picture) -> bytes:
    out, file_format = io.BytesIO(), picture.format
    # A warning of a missing glyph would put users' text in the log.
    with (
        _drawing,
        mpl.rc_context({**STYLE, "font.family": _families()}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure = Figure((NARROW if picture.narrow else 8, 4), dpi=120, layout="constrained")
        try:
            draw(figure)
            figure.savefig(
                out, format=file_format, metadata={"Date": None} if file_format == "svg" else None
            )
        except (OverflowError, ValueError, IndexError, np.linalg.LinAlgError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                "invalid_value", "These values are too extreme to draw. Rescale them.", "x"
            ) from None
        finally:
            figure.clear()
    return out.getvalue()


def label(text: str, width: int = 60) -> str:
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str = "#475569") -> None:
    if x.dtype.kind == "M":
        axes.xaxis_date()
        x = dates.date2num(x)
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[finite], y[finite]
    if len(x) <= MOST_DOTS:
        axes.plot(
            x,
            y,
            "o",
            color=colour,
            alpha=0.6,
            markersize=4.5 if len(x) < 300 else 3,
            markeredgewidth=0,
        )
        return
    shape, cells = (110, 170), 0
    extent: Any = ()
    for values, count in zip((y, x), shape, strict=True):
        low, high = float(values.min()), float(values.max())
        margin = (high - low) / count or abs(low) / 10 or 1
        low, high = low - margin, high + margin
        cells = cells * count + ((values - low) * (count / (high - low))).astype(np.int32).clip(
            0, count - 1
        )
        extent = (low, high, *extent)
    counts = np.ma.masked_equal(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape), 0)
    scale = colors.LogNorm(1, max(int(counts.max()), 10))
    image = axes.imshow(
        counts,
        _DENSITY,
        scale,
        aspect="auto",
        interpolation="none",
        origin="lower",
        extent=extent,
        zorder=1,
    )
    image.sticky_edges.x.clear()
    image.sticky_edges.y.clear()
    axes.autoscale()


def remark(axes: Axes, text: str, colour: str = MUTED) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    axes.text(
        0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=colour, bbox=box
    )
