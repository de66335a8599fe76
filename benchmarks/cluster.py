"""Fifty million rows of Parquet on Dask workers of one thread each."""

import logging
import os
import shutil
import tempfile
import time
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import distributed
import psutil
from dask_ml.linear_model import LinearRegression

import fitline
from benchmarks import data, large, servers, table

FILES = 50


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def arrays(folder, rows):
    frame = dd.read_parquet(folder, split_row_groups=False)
    values = frame.to_dask_array(lengths=[rows] * frame.npartitions)
    return values[:, :-1], values[:, -1]


def with_lstsq(folder, rows):
    x, y = arrays(folder, rows)
    design = da.concatenate([x, da.ones((len(x), 1), chunks=(rows, 1))], axis=1).rechunk({1: -1})
    return da.linalg.lstsq(design, y)[0].compute()[:-1]


def with_dask_ml(folder, rows):
    return LinearRegression(solver="newton", penalty=None).fit(*arrays(folder, rows)).coef_


def run():
    frame = data.frame(*data.problem(1_000_000, 20))
    expected = fitline.fit(frame.drop("y"), frame["y"]).coefficients
    with tempfile.TemporaryDirectory() as folder:
        count = min(FILES, shutil.disk_usage(folder).free // (2 * frame.estimated_size()))
        for k in range(count):
            large.write_parquet(Path(folder, f"{k:02}.parquet"), frame, 1)
        os.sync()
        work, times = f"Parquet, {count * len(frame):,} × 20", {}
        for workers in (1, 2):
            settings = {
                "host": "127.0.0.1",
                "dashboard_address": None,
                "silence_logs": logging.CRITICAL,
            }
            with (
                distributed.LocalCluster(
                    n_workers=workers, threads_per_worker=1, **settings
                ) as cluster,
                distributed.Client(cluster) as client,
            ):

                def fit(files):
                    return fitline.fit_table(files, "y", scheduler=cluster.scheduler_address)

                fit(f"{folder}/0[0-3].parquet")
                processes = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
                with servers.watching(*processes) as memory:
                    runs = [timed(lambda: fit(folder)) for _ in range(3)]
                table.agree(runs[0][0].coefficients, expected, 1e-10)
                times[workers] = sorted(taken for _, taken in runs)[1]
                if workers == 2:
                    compare(work, times, memory, folder, len(frame), expected)


def compare(work, times, memory, folder, rows, expected):
    early, late = max(memory[: len(memory) // 10]), max(memory)
    measured = f"{early:.0f} MiB a worker early on, {late:.0f} at most"
    table.fact(work, "Dask", measured, "flat", late < early + 100)
    table.row(work, "Dask, 2 workers", times[2], "Fitline, 1 worker", times[1], 1.7)
    found, theirs = timed(lambda: with_lstsq(folder, rows))
    table.agree(found, expected)
    # dask-ml reads the files again at every iteration, so it runs on a tenth of them.
    some = sorted(map(str, Path(folder).iterdir()))[::10]
    found, other = timed(lambda: with_dask_ml(some, rows))
    table.agree(found, expected, 1e-3)
    peers = {"dask.array lstsq": theirs, "dask-ml (a tenth × 10)": 10 * other}
    fastest = min(peers, key=peers.get)
    table.row(work, "Dask, 2 workers", times[2], fastest, peers[fastest], 5)
