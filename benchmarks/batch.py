"""Ten thousand short series, with full answers."""

import json

import numpy as np
import orjson
import polars as pl
import polars_ds
from scipy import stats

import fitline
from benchmarks import data, servers, table
from benchmarks.data import random


def run():
    series = []
    for index in range(data.about(10_000)):
        x = random.uniform(0, 100, random.integers(30, 70))
        series.append({"id": index, "x": x, "y": random.normal() * x + random.normal(size=len(x))})
    work = f"{len(series):,} series of about 50"
    text = orjson.dumps({"series": series}, option=orjson.OPT_SERIALIZE_NUMPY)
    frame = pl.DataFrame(
        {
            name: np.concatenate([np.broadcast_to(each[name], len(each["x"])) for each in series])
            for name in ("id", "x", "y")
        }
    )

    def loop():
        return [stats.linregress(each["x"], each["y"]).slope for each in json.loads(text)["series"]]

    def grouped():
        report = polars_ds.lin_reg_report("x", target="y", add_bias=True).alias("report")
        reports = frame.group_by("id", maintain_order=True).agg(report)["report"]
        return reports.list.first().struct.field("beta").to_numpy()

    def slopes(batch):
        return [result.coefficients[0] for result in batch.results]

    table.race(
        work, "in process", lambda: slopes(fitline.fit_batch(series)), [(2, {"polars-ds": grouped})]
    )
    mixed = [
        each | {"x": {"size": each["x"], "site": random.choice([*"ab"], len(each["x"])).tolist()}}
        for each in series
    ]
    fitline.fit_batch(mixed)
    times = (table.seconds(lambda some=some: fitline.fit_batch(some)) for some in (mixed, series))
    table.row(
        f"{work}, with a category", "in process", next(times), "numbers alone", next(times), 0.33
    )
    with servers.fitline() as server, servers.Caller(server) as caller:
        message = servers.request("/fit/batch", text)
        answer = orjson.loads(caller.send(message)[1])
        ours = table.seconds(lambda: caller.send(message))
        table.agree([result["coefficients"] for result in answer["results"]], loop())
        theirs = table.seconds(loop)
        table.row(work, "HTTP", ours, "local json.loads, linregress", theirs, 10)
        table.row(work, "HTTP", ours, "polars-ds in process", table.seconds(grouped))
        with fitline.Client(server.url) as client:
            table.row(
                work,
                "client",
                table.seconds(lambda: client.fit_batch(series)),
                "local json.loads, linregress",
                theirs,
            )
