"""JSON over HTTP, and the client, with one worker each."""

import httpx
import numpy as np
import orjson

import fitline
from benchmarks import data, peers, servers, table
from benchmarks.data import shape
from benchmarks.servers import Caller, request


def race(ours, rivals, work, body, targets):
    """Returns our time for a request."""
    text = orjson.dumps(body)
    routes = {"fit": ours, "empty": rivals} | dict.fromkeys(targets, rivals)
    answers, times = {}, {}
    for route, server in routes.items():
        message = request(f"/{route}", text)
        with Caller(server) as caller:
            answers[route] = orjson.loads(caller.send(message)[1])
            if len(text) > 2**20:
                times[route] = table.seconds(lambda: caller.send(message), 1.5)  # noqa: B023
            else:
                times[route] = servers.seconds_per_request(server, message)
    for route, target in targets.items():
        table.agree(answers["fit"]["coefficients"], answers[route]["coefficients"])
        table.row(work, "HTTP", times["fit"], route, times[route], target, times["empty"])
    return times["fit"]


def variations(ours, rows):
    """A small request with what trend requests often have, against the same with numbers alone."""
    x, y = data.problem(rows, 1)
    plain = {"x": x[:, 0].tolist(), "y": y.tolist()}
    hours = np.datetime64("2026-01-01T00:00:00") + 3600 * np.arange(len(y))
    sites = data.random.choice(["north", "south", "east"], len(y)).tolist()
    for name, change in (
        ("ISO times", {"x": [f"{hour}Z" for hour in hours]}),
        ("a category", {"x": {"size": plain["x"], "site": sites}}),
        ("predict_at", {"predict_at": [1.5]}),
    ):
        numeric, varied = (
            servers.seconds_per_request(ours, request("/fit", orjson.dumps(body)))
            for body in (plain, plain | change)
        )
        table.row(f"JSON, {len(y)} rows with {name}", "HTTP", varied, "numbers alone", numeric, 0.6)


def requests(ours, rivals):
    for rows, columns, stock, tuned in (100, 1, 10, 1.5), (1000, 10, 8, 2.5), (100_000, 20, 7, 2.5):
        x, y = data.problem(rows, columns)
        body = {"x": x.tolist(), "y": y.tolist()}
        race(ours, rivals, f"JSON rows, {shape(x)}", body, {"stock": stock, "tuned": tuned})
    frame = data.frame(x, y).drop("y")
    for form, value in (
        ("named columns", frame.to_dict(as_series=False)),
        ("records", frame.to_dicts()),
    ):
        race(
            ours, rivals, f"JSON {form}, {shape(x)}", {"x": value, "y": y.tolist()}, {"tuned": None}
        )


def client(ours, rivals):
    with fitline.Client(ours.url) as service, httpx.Client(base_url=rivals.url) as other:
        x, y = data.problem(100, 1)

        def by_hand():
            return other.post("/tuned", json={"x": x.tolist(), "y": y.tolist()}).json()[
                "coefficients"
            ]

        table.race(
            shape(x),
            "client",
            lambda: service.fit(x, y).coefficients,
            [(None, {"httpx to tuned": by_hand})],
        )
        x, y = data.problem(1_000_000, 20)
        local = {"scikit-learn in process": lambda: peers.scikit_learn(x, y)}
        message = request("/empty", x.tobytes() + y.tobytes())

        def floor():
            with Caller(rivals) as caller:
                caller.send(message)

        table.race(shape(x), "client", lambda: service.fit(x, y).coefficients, [(3, local)], floor)


def run():
    with servers.fitline() as ours, servers.rivals() as rivals:
        requests(ours, rivals)
        variations(ours, 100)
        client(ours, rivals)
