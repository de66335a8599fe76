"""Standing under load, on loopback."""

import collections
import gzip
import io
import os
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import orjson

import fitline
from benchmarks import data, servers, table
from benchmarks.servers import Caller, request

LINE = {"x": [1, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]}
BUDGET = 2**30


def crowd():
    x, y = data.problem(100_000, 20)
    message = request("/fit", orjson.dumps({"x": x.tolist(), "y": y.tolist()}))
    expected, statuses, waits = fitline.fit(x, y).coefficients, collections.Counter(), []
    with (
        servers.fitline(memory_bytes=BUDGET, queue_length=16) as server,
        ThreadPoolExecutor(24) as pool,
    ):
        idle, end = servers.private_mib(server.process), time.monotonic() + 15

        def call():
            with Caller(server) as caller:
                while time.monotonic() < end:
                    status, body = caller.send(message)
                    statuses[status] += 1
                    if status == 200:
                        table.agree(orjson.loads(body)["coefficients"], expected, 1e-12)
                    else:
                        time.sleep(1)

        with servers.watching(server.process) as memory, Caller(server) as probe:
            callers = [pool.submit(call) for _ in range(24)]
            while time.monotonic() < end:
                start = time.perf_counter()
                assert probe.send(request("/health"))[0] == 200
                waits.append(time.perf_counter() - start)
                time.sleep(0.02)
            for caller in callers:
                caller.result()
    work, peak = f"24 callers of {len(message) / 1e6:.0f} MB", max(memory) - idle
    counts = ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items()))
    table.fact(work, "HTTP", counts, "only right 200s, and 503s", set(statuses) <= {200, 503})
    table.fact(
        work, "HTTP", f"/health in {max(waits) * 1e3:.0f} ms at worst", "250 ms", max(waits) < 0.25
    )
    table.fact(work, "HTTP", f"{peak:.0f} MiB above idle", "the budget of 1,024 MiB", peak < 1024)


def endurance():
    def fit(**options):
        return request("/fit", orjson.dumps(LINE | options))

    mixed = [
        fit(),
        fit(method="gd"),
        fit(y=[1, None, 3, 4]),
        fit(alpha=1),
        request("/fit", b'{"x": [1,'),
    ]
    mixed += [
        fit(method="gd", learning_rate=9),
        fit(x=[[1], [2, 3]]),
        request("/absent"),
        fit(predict_at=[5]),
    ]
    uploads = [
        request("/fit/table?target=y", text)
        for text in (b"x,y\n1,2\n2,5\n4,7\n", b"x,y\n1,2\n2\n4,7\n")
    ]
    with (
        tempfile.TemporaryDirectory() as spool,
        servers.fitline(spool_dir=spool) as server,
        Caller(server) as caller,
    ):
        sizes = []
        for count in range(200_000):
            message = uploads[count // 100 % 2] if count % 100 == 0 else mixed[count % len(mixed)]
            assert caller.send(message)[0] < 500
            if count % 20_000 == 19_999:
                sizes.append(servers.private_mib(server.process))
        held = [os.path.realpath(link) for link in Path(f"/proc/{server.process.pid}/fd").glob("*")]
        left = len(list(Path(spool).iterdir())) + sum(path.startswith(spool) for path in held)
    measured = f"{sizes[0]:.0f} MiB after 20,000, {sizes[-1]:.0f} at the end; {left} spool files"
    table.fact(
        "200,000 good and bad requests",
        "HTTP",
        measured,
        "flat, and none",
        sizes[-1] < sizes[0] + 20 and not left,
    )


def replacement():
    with servers.fitline(workers=2) as server:
        before = set(server.process.children())
        next(each for each in before if "spawn_main" in " ".join(each.cmdline())).kill()
        start = time.perf_counter()
        while not set(server.process.children()) - before and time.perf_counter() - start < 30:
            time.sleep(0.05)
        replaced = bool(set(server.process.children()) - before) and servers.is_healthy(server)
    table.fact(
        "a killed worker",
        "HTTP",
        f"replaced in {time.perf_counter() - start:.1f} s",
        "replaced",
        replaced,
    )


def oversized():
    def packed(chunk, copies):
        return gzip.compress(chunk * (2**23 // len(chunk))) * copies

    workbook = io.BytesIO()
    with (
        zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/workbook.xml", "w") as entry,
    ):
        for _ in range(100):
            entry.write(bytes(2**23))
    descent = LINE | {"method": "gd", "tolerance": 0}
    return {
        "chunked JSON": ("/fit", {"content": (b" " * 2**20 for _ in range(257))}),
        "gzipped JSON": (
            "/fit",
            {"content": packed(b"1,", 500), "headers": {"Content-Encoding": "gzip"}},
        ),
        "one endless line": ("/fit/table?target=y", {"content": packed(b"1,", 500)}),
        "xlsx of 800 MB": ("/fit/table?target=y", {"content": workbook.getvalue()}),
        "deep nesting": ("/fit", {"content": b'{"x":' + b"[" * 10**7}),
        "empty lists": ("/fit", {"content": b'{"y":[1],"x":[' + b"[]," * (5 * 10**7) + b"[]]}"}),
        "terms": ("/fit", {"json": {"x": [list(range(2, 2000))], "y": [1], "degree": 20}}),
        "iterations": ("/fit", {"json": descent | {"max_iterations": 10**9}}),
        "path": ("/fit", {"json": descent | {"max_iterations": 10**6, "include": ["path"]}}),
        "series": ("/fit/batch", {"content": orjson.dumps({"series": [LINE] * 100_001})}),
    }


def refusals():
    """The budget is what a container of 2 GiB gets by default."""
    budget, times = int(0.75 * 2**31) - 400 * 2**20, {}
    with servers.fitline(memory_bytes=budget) as server, servers.watching(server.process) as memory:
        for name, (path, arguments) in oversized().items():
            start = time.perf_counter()
            status = httpx.post(server.url + path, timeout=60, **arguments).status_code
            times[name] = time.perf_counter() - start
            assert 400 <= status < 500, name
            assert httpx.post(f"{server.url}/fit", json=LINE).is_success
    slowest = max(times, key=times.get)
    measured = (
        f"slowest {times[slowest]:.2f} s ({slowest}), upload included; peak {max(memory):.0f} MiB"
    )
    met = times[slowest] < 1 and max(memory) < 2048
    table.fact(f"{len(times)} inputs over a limit", "HTTP", measured, "1 s, within 2 GiB", met)


def run():
    for section in (crowd, endurance, replacement, refusals):
        section()
