"""Each file format, in process and uploaded."""

import gzip
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl

import fitline
from benchmarks import data, peers, servers, table


def _gzipped(frame, path):
    path.write_bytes(gzip.compress(frame.write_csv().encode(), 1))


FORMATS = {
    "CSV": (500_000, pl.DataFrame.write_csv, pl.read_csv),
    "small CSV": (200, pl.DataFrame.write_csv, pl.read_csv),
    "gzipped CSV": (100_000, _gzipped, pl.read_csv),
    "JSON Lines": (200_000, pl.DataFrame.write_ndjson, pl.read_ndjson),
    "Parquet": (1_000_000, pl.DataFrame.write_parquet, pl.read_parquet),
    "Arrow": (1_000_000, pl.DataFrame.write_ipc, pl.read_ipc),
    "xlsx": (20_000, pl.DataFrame.write_excel, pl.read_excel),
}


def race(client, path, name, rows, write, read):
    x, y = data.problem(rows, 20)
    write(data.frame(x, y), path)
    work = f"{name}, {data.shape(x)}, {path.stat().st_size / 1e6:.3g} MB"

    def local(peer):
        frame = read(path)
        return peers.fastest(frame.drop("y").to_numpy(), frame["y"].to_numpy())[peer]()

    def with_pandas():
        frame = pd.read_csv(path)
        return peers.scikit_learn(frame.drop(columns="y"), frame["y"])

    best = {f"polars, {peer}": lambda peer=peer: local(peer) for peer in peers.fastest(x, y)}
    table.race(
        work,
        "in process",
        lambda: fitline.fit_table(path, "y").coefficients,
        [(None, best)],
        path.read_bytes,
    )
    group = (2, {"local pandas, scikit-learn": with_pandas}) if name == "CSV" else (None, best)
    table.race(work, "client", lambda: client.fit_table(path, "y").coefficients, [group])


def run():
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.fitline() as server,
        fitline.Client(server.url) as client,
    ):
        for name, how in FORMATS.items():
            race(client, Path(folder, "table.xlsx" if name == "xlsx" else "table"), name, *how)
