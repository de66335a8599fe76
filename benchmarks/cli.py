"""Whole processes."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data, servers, table

FITLINE = Path(sys.executable).with_name("fitline")
SCRIPT = """
import sys, pandas, statsmodels.api as sm
frame = pandas.read_csv(sys.argv[1])
fit = sm.OLS(frame["y"], sm.add_constant(frame.drop(columns="y"))).fit()
fit.summary()
print(fit.params.tolist()[1:])
"""


def output(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


def run():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns, target in (200, 3, 1), (500_000, 20, None):
            x, y = data.problem(rows, columns)
            data.frame(x, y).write_csv(path)
            table.race(
                f"CSV, {data.shape(x)}",
                "CLI",
                lambda: json.loads(output(FITLINE, "fit", path, "--target", "y", "--json"))[
                    "coefficients"
                ],
                [
                    (
                        target,
                        {
                            "pandas, statsmodels": lambda: json.loads(
                                output(sys.executable, "-c", SCRIPT, path)
                            )
                        },
                    )
                ],
                lambda: output(sys.executable, "-c", "import numba"),
            )
    taken = table.seconds(lambda: output(FITLINE, "fit", "--help"))
    table.fact("--help", "CLI", f"{taken:.2f} s", "at once", taken < 0.5)
    start = time.perf_counter()
    with servers.fitline():
        taken = time.perf_counter() - start
    table.fact("start to healthy, warm cache", "CLI", f"{taken:.2f} s", "3 s", taken < 3)
