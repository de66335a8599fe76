"""Files of 2 GB: memory stays flat, and time grows with the rows."""

import os
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

import fitline
from benchmarks import data, servers, table

FORMULA = "y ~ . + (x1 + x2 + x3)^2 + x4^2 + spline(x5, 4) - x5"


def write_csv(path, frame, copies):
    text = frame.write_csv(include_header=False).encode()
    with path.open("wb") as out:
        out.write(",".join(frame.columns).encode() + b"\n")
        out.writelines([text] * copies)


def write_parquet(path, frame, copies):
    rows = frame.to_arrow()
    with pq.ParquetWriter(path, rows.schema, use_dictionary=False) as out:
        for _ in range(copies):
            out.write_table(rows)


def run():
    for name, write, rows in ("CSV", write_csv, 530_000), ("Parquet", write_parquet, 1_250_000):
        frame = data.frame(*data.problem(rows, 20))
        expected = fitline.fit(frame.drop("y"), frame["y"]).coefficients
        with (
            tempfile.TemporaryDirectory() as folder,
            servers.fitline() as server,
            fitline.Client(server.url) as client,
        ):
            path, idle, times = Path(folder, "table"), servers.private_mib(server.process), []
            for copies in (1, 10):
                write(path, frame, copies)
                os.sync()  # or writing this file out would be timed too
                with servers.watching(server.process) as memory:
                    start = time.perf_counter()
                    fit = client.fit_table(path, "y")
                    times.append(time.perf_counter() - start)
                table.agree(fit.coefficients, expected, 1e-10)
                assert fit.statistics.rows == copies * len(frame)
            work, growth = f"{name}, {path.stat().st_size / 1e9:.1f} GB", times[1] / times[0]
            with servers.watching(server.process) as with_formula:
                assert client.fit_table(path, formula=FORMULA).statistics.rows == 10 * len(frame)
        peak = max(with_formula) - idle
        table.fact(
            f"{work}, a formula with a spline",
            "client",
            f"{peak:.0f} MiB above idle",
            "512 MiB",
            peak < 512,
        )
        peak = max(memory) - idle
        table.fact(work, "client", f"{peak:.0f} MiB above idle", "512 MiB", peak < 512)
        measured = f"{times[1]:.1f} s, {growth:.1f}x a tenth of the rows"
        table.fact(work, "client", measured, "about 10x", growth < 13)
