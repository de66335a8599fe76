"""Each feature over HTTP, through the client and from the command line.

Over HTTP and the client, the peer parses the same JSON but pays for no connection.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import statsmodels.api as sm

import fitline
from benchmarks import cli, data, servers, table
from benchmarks.recipes import RECIPES


def feature(name, rows, caller, client, path):
    options, recipe, peer = RECIPES[name]
    x, y = data.problem(rows, 5)
    frame, work = data.frame(x, y).drop("y").to_pandas(), f"{name}, {data.shape(x)}"
    if name == "categories":
        frame["site"] = data.random.choice(list("abcdef"), len(y))
    text = orjson.dumps({"x": frame.to_dict("list"), "y": y.tolist(), **options})
    message = servers.request("/fit", text)

    def local():
        body = orjson.loads(text)
        return recipe(pd.DataFrame(body["x"]), np.array(body["y"]))

    def race(through, ours, label, theirs):
        table.race(work, through, ours, [(None, {label: theirs})], tolerance=1e-4)

    race(
        "HTTP",
        lambda: orjson.loads(caller.send(message)[1])["coefficients"],
        f"orjson, {peer}",
        local,
    )
    if rows > 1000:
        race(
            "client", lambda: client.fit(frame, y, **options).coefficients, f"orjson, {peer}", local
        )
        frame.assign(y=y).to_csv(path, index=False)
        flags = [f"--{option}={value}" for option, value in options.items()]
        race(
            "CLI",
            lambda: json.loads(
                cli.output(cli.FITLINE, "fit", path, "--target=y", "--json", *flags)
            )["coefficients"],
            f"pandas, {peer}",
            lambda: json.loads(cli.output(sys.executable, "-m", "benchmarks.recipes", name, path)),
        )


def prediction(rows, caller):
    x, y = data.problem(rows, 5)
    text = orjson.dumps({"model": fitline.fit(x, y).to_dict()["model"], "x": x.tolist()})
    message, other = servers.request("/predict", text), sm.OLS(y, sm.add_constant(x)).fit()

    def local():
        found = other.get_prediction(
            sm.add_constant(np.array(orjson.loads(text)["x"]))
        ).summary_frame()
        return orjson.dumps(found.drop(columns="mean_se").to_dict("list"))

    table.agree(orjson.loads(caller.send(message)[1])["predictions"], orjson.loads(local())["mean"])
    ours = table.seconds(lambda: caller.send(message))
    table.row(
        f"predict, {data.shape(x)}", "HTTP", ours, "orjson, statsmodels", table.seconds(local)
    )


def run():
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.fitline() as server,
        fitline.Client(server.url) as client,
    ):
        for rows in (200, 100_000):
            for name in RECIPES:
                with servers.Caller(server) as caller:
                    feature(name, rows, caller, client, Path(folder, "table.csv"))
            with servers.Caller(server) as caller:
                prediction(rows, caller)
