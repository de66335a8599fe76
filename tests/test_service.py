"""The service as an operator meets it: limits, admission, keys, logs, metrics and signals."""

import contextlib
import gzip
import json
import os
import resource
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support import FITLINE, LINE, SAMPLE, close, eventually, noisy, serving

ENDLESS = {
    "x": [[(row * column) % 17 + row % 3 for column in range(150)] for row in range(200)],
    "y": list(range(200)),
    "method": "gd",
    "learning_rate": 1e-9,
    "max_iterations": 1_000_000,
    "batch_size": 1,
}


def problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    answer = response.json()
    assert answer["status"] == response.status_code
    assert len(response.content) < 4000
    return answer["status"], answer["code"]


@contextlib.contextmanager
def raw_request(server, path, body, length=None):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length or len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        yield connection


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"content": b""}, (400, "malformed_body")),
        ({"content": b"[1]"}, (400, "malformed_body")),
        ({"content": b"\xff\xfe\xfd"}, (400, "malformed_body")),
        ({"content": b'{"x":' + b"[" * 900_000}, (400, "malformed_body")),
        ({"content": b'{"x":[1,1e999],"y":[1,2]}'}, (422, "invalid_value")),
        ({"content": b'{"x":{"\\ud800":[1,2]},"y":[1,NaN]}'}, (400, "malformed_body")),
        ({"content": b"x", "headers": {"Content-Encoding": "gzip"}}, (400, "malformed_body")),
        ({"content": b"x", "headers": {"Content-Encoding": "br"}}, (415, "unsupported_format")),
        ({"content": b"x,y", "headers": {"Content-Type": "text/csv"}}, (415, "unsupported_format")),
        ({"json": {**LINE, "\x01" * 90_000: 1}}, (422, "invalid_option")),
        ({"json": {**LINE, "include": [1] * 150_000}}, (422, "invalid_option")),
        ({"json": {**LINE, "z": [[]] * 10**6}}, (422, "invalid_option")),
        ({"json": {**LINE, "x": {"n" * 300_000: list("abca")}}}, (422, "limit_exceeded")),
        ({"json": LINE, "params": {"degre": 2}}, (422, "invalid_option")),
        ({"json": {"y": [1]}}, (422, "invalid_option")),
        ({"json": LINE, "params": {"degree": 2}}, (422, "invalid_option")),
        ({"json": {**LINE, "degree": 21}}, (422, "limit_exceeded")),
        ({"json": {"x": [list(range(2001))], "y": [1]}}, (422, "limit_exceeded")),
        ({"json": {"x": [list(range(2, 203))], "y": [1], "degree": 10}}, (422, "limit_exceeded")),
        ({"json": {**LINE, "method": "gd", "max_iterations": 10**6 + 1}}, (422, "limit_exceeded")),
        (
            {
                "json": {
                    **LINE,
                    "method": "gd",
                    "max_iterations": 10**6,
                    "tolerance": 0,
                    "include": ["path"],
                }
            },
            (422, "limit_exceeded"),
        ),
    ],
)
def test_bad_requests(http, arguments, expected):
    assert problem(http.post("/fit", **arguments)) == expected


def test_wrong_paths_and_safe_defaults(http):
    assert problem(http.get("/absent")) == problem(http.get("/assets/absent")) == (404, "not_found")
    assert problem(http.get("/fit")) == (405, "method_not_allowed")
    assert problem(http.post("/fit/dataset", json={"path": "a", "target": "y"})) == (
        404,
        "not_found",
    )
    page = http.get("/", headers={"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in page.headers
    assert "script-src 'self';" in page.headers["content-security-policy"]


def test_an_offer_of_http2_is_ignored(http):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
    }
    close(http.post("/fit", json=LINE, headers=offer).json()["coefficients"], [1.94])


def test_packed_and_chunked_bodies(http, random):
    x, y = noisy(random, 30_000, 2)
    text = json.dumps({"x": x.tolist(), "y": y.tolist()}).encode()
    plain, packed = http.post("/fit", content=text).json(), {"Content-Encoding": "gzip"}
    assert plain["statistics"]["rows"] == 30_000
    assert http.post("/fit", content=iter([text[:99], text[99:]])).json() == plain
    assert http.post("/fit", content=gzip.compress(text), headers=packed).json() == plain
    upload = http.post(
        "/fit/table?target=extension_mm", content=gzip.compress(SAMPLE.read_bytes()), headers=packed
    )
    assert upload.json()["statistics"]["rows"] == 48


class TestTightLimits:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        limits = {
            "max_json_bytes": 10**6,
            "max_file_bytes": 10**6,
            "max_series": 3,
            "memory_bytes": 2**26,
        }
        with serving(
            **limits,
            deadline_seconds=1,
            stall_seconds=0.5,
            spool_dir=tmp_path_factory.mktemp("spool"),
        ) as server:
            yield server

    @pytest.mark.parametrize("path", ["/fit", "/fit/table?target=y"])
    def test_too_large_however_it_comes(self, server, path):
        text = b"x,y\n" + b"1,2\n" * 10**6
        packed = {"content": gzip.compress(text), "headers": {"Content-Encoding": "gzip"}}
        for arguments in ({"content": text}, {"content": iter([text])}, packed):
            assert problem(server.post(path, **arguments)) == (413, "too_large")
        with raw_request(server, path, b"", 10**12) as connection:
            assert connection.recv(99).startswith(b"HTTP/1.1 413")

    def test_a_gzipped_file_counts_unpacked(self, server):
        packed = gzip.compress(b"x,y\n" + b"1,2\n" * 10**6)
        assert problem(server.post("/fit/table?target=y", content=packed)) == (413, "too_large")

    def test_too_many_series_and_too_much_memory(self, server):
        assert problem(server.post("/fit/batch", json={"series": [LINE] * 4})) == (
            422,
            "limit_exceeded",
        )
        wide = server.post("/fit", json={"x": [list(range(1500))] * 2, "y": [1, 2]})
        assert (problem(wide), "FITLINE_MEMORY_BYTES" in wide.text) == (
            (422, "limit_exceeded"),
            True,
        )

    def test_the_deadline_stops_a_small_request_for_great_work(self, server):
        assert problem(server.post("/fit", json=ENDLESS)) == (503, "deadline_exceeded")

    @pytest.mark.parametrize(
        ("path", "length"), [("/fit", 50), ("/fit", 900_000), ("/fit/table?target=y", 900_000)]
    )
    def test_a_stalled_upload_gives_up_its_place(self, server, path, length):
        with raw_request(server, path, b"{", length) as connection:
            assert connection.recv(99).startswith(b"HTTP/1.1 408")

    def test_nothing_is_left_behind(self, server):
        with raw_request(server, "/fit/table?target=y", b"x,y\n1,2\n", 900_000):
            pass  # cut off
        process = psutil.Process(server.process.pid)
        eventually(
            lambda: (
                server.metric("fitline_heavy_requests") + server.metric("fitline_reserved_bytes")
                == 0
            )
        )
        descriptors = Path(f"/proc/{process.pid}/fd")
        eventually(
            lambda: not any("spool" in os.path.realpath(each) for each in descriptors.glob("*"))
        )
        close(server.post("/fit", json=LINE).json()["coefficients"], [1.94])


def test_heavy_requests_queue_up_to_a_bound_and_stop_when_their_callers_go():
    with serving(queue_length=1, threads=2) as server:
        with contextlib.ExitStack() as callers:
            for _ in range(3):
                callers.enter_context(raw_request(server, "/fit", json.dumps(ENDLESS).encode()))
            eventually(lambda: server.metric("fitline_heavy_requests") == 3)
            refused = server.post("/fit", json=ENDLESS)
            assert (problem(refused), refused.headers["retry-after"]) == ((503, "busy"), "1")
            assert server.post("/fit", json=LINE).is_success
        eventually(lambda: server.metric('fitline_requests_total{code="disconnected"') == 3, 20)


def test_an_unread_answer_holds_its_place_until_it_stalls():
    body = json.dumps({**LINE, "predict_at": [0.1] * 300_000}).encode()
    with serving(stall_seconds=1) as server, raw_request(server, "/fit", body) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert server.metric("fitline_reserved_bytes") > 10**7
        eventually(lambda: server.metric("fitline_reserved_bytes") == 0)


def test_a_full_disk_is_a_clear_error():
    with serving(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))) as server:
        full = server.post("/fit/table?target=y", content=b"x,y\n" + b"1,2\n" * 10**6)
        assert (problem(full), "no room to spool" in full.text) == ((503, "busy"), True)
        assert server.post("/fit/table?target=extension_mm", content=SAMPLE.read_bytes()).is_success


def test_keys_origins_ids_and_logs():
    with serving(api_key="sesame", cors_origins="https://a.example", log_format="json") as server:
        key = {"Authorization": "Bearer sesame"}
        for wrong in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": b"Bearer \xff"}):
            assert problem(server.post("/fit", json=LINE, headers=wrong)) == (401, "unauthorized")
        with raw_request(server, "/fit/table", b"", 10**6) as connection:  # before any of the body
            assert connection.recv(99).startswith(b"HTTP/1.1 401")
        answer = server.post(
            "/fit",
            json=LINE,
            headers={**key, "Origin": "https://a.example", "X-Request-ID": "mine-1"},
        )
        assert answer.headers["access-control-allow-origin"] == "https://a.example"
        assert answer.headers["x-request-id"] == "mine-1"
        server.post(
            "/fit/table?target=secret",
            content=b"secret,b\nsecret,1",
            headers={**key, "X-Request-ID": 'a "secret"'},
        )
        server.post("/secret", headers=key)
        eventually(lambda: "404" in server.log.read_text())
        assert "secret" not in server.log.read_text() + httpx.get(f"{server.url}/metrics").text
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        assert [line["status"] for line in lines if line.get("request_id") == "mine-1"] == [200]


def test_workers_share_metrics_and_a_killed_one_is_replaced():
    with serving(workers=2) as server:

        def started():
            return server.log.read_text().count("startup complete")

        eventually(lambda: started() == 2)
        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(lambda _: server.post("/fit", json=LINE).is_success, range(30)))
        workers = [
            each
            for each in psutil.Process(server.process.pid).children()
            if "spawn_main" in " ".join(each.cmdline())
        ]
        workers[0].kill()
        eventually(lambda: started() == 3)
        assert server.metric('fitline_requests_total{code="",route="/fit"') == 30


def test_sigterm_finishes_what_is_in_flight():
    with serving() as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.post, "/fit", json={**ENDLESS, "max_iterations": 8000})
        eventually(lambda: server.metric("fitline_heavy_requests") or answer.done())
        server.process.send_signal(signal.SIGTERM)
        assert answer.result().json()["iterations"] == 8000
        server.process.wait(60)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"FITLINE_DATA_ROOT": "."}, "Set FITLINE_API_KEY"),
        ({"FITLINE_MAX_TERMS": "many"}, "FITLINE_MAX_TERMS"),
    ],
)
def test_it_refuses_to_start_unsafely(settings, words):
    done = subprocess.run(
        [*FITLINE, "serve", "--host", "0.0.0.0"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert (done.returncode, words in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "100000 100000", "memory.max": str(2**30)}, 1),
        (
            {
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": str(2**30),
            },
            1,
        ),
    ],
)
def test_the_containers_quota_is_followed(monkeypatch, tmp_path, files, cores):
    from fitline.api.settings import Settings
    from fitline.execution import machine

    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    assert Settings().worker_threads == cores
    assert Settings().worker_memory < 2**29
