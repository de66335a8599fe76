"""Pictures of few rows and of many."""

import io

import numpy as np
from matplotlib.figure import Figure

import fitline
from benchmarks import data, table


def by_hand(x, y):
    figure = Figure((7.6, 4.8), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot(x, y, ".")
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, np.polyval(np.polyfit(x[:, 0], y, 1), ends))
    figure.savefig(io.BytesIO(), format="png")


def run():
    for rows in (100, 1_000_000):
        x, y = data.problem(rows, 1)
        fitline.plot(x, y)
        ours = table.seconds(lambda: fitline.plot(x, y, format="png"))  # noqa: B023
        theirs = table.seconds(lambda: by_hand(x, y))  # noqa: B023
        table.row(f"fit plot, {data.shape(x)}", "in process", ours, "matplotlib, polyfit", theirs)
    for kind in ("loss", "compare", "diagnostics"):
        size = len(fitline.plot(x, y, kind=kind))
        taken = table.seconds(lambda: fitline.plot(x, y, kind=kind))  # noqa: B023
        work, measured = f"{kind} plot, {data.shape(x)}", f"{taken:.2f} s, {size / 1e3:.0f} kB"
        table.fact(
            work, "in process", measured, "about 1 s, under 1 MB", taken < 1.5 and size < 1e6
        )
