"""Real servers on loopback, and small helpers."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pytest

import fitline

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "examples" / "springs.csv"
FITLINE = [sys.executable, "-m", "fitline"]
LINE = {"x": [1, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]}  # y = 0.15 + 1.94x


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The limit only ends a hung test: it is far above any time that is expected."""
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.03)
    return result


class Server(NamedTuple):
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health").is_success

    def metric(self, name):
        lines = httpx.get(f"{self.url}/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def post(self, path, **arguments):
        return httpx.post(self.url + path, timeout=120, **arguments)


@contextlib.contextmanager
def serving(before_start=None, **settings):
    port = free_port()
    variables = {f"FITLINE_{name.upper()}": str(value) for name, value in settings.items()}
    with tempfile.NamedTemporaryFile() as log:
        command = [*FITLINE, "serve", "--port", str(port)]
        process = subprocess.Popen(
            command, env=os.environ | variables, stderr=log, preexec_fn=before_start
        )
        server = Server(port, process, Path(log.name))
        try:
            eventually(server.healthy, 300)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


def close(got, expected, digits=10):
    np.testing.assert_allclose(np.array(got, float), expected, rtol=10.0**-digits, atol=0)


def parameters(fit):
    return [fit.intercept, *fit.coefficients]


def errors(fit):
    return [row.std_error for row in fit.inference]


def codes(answer):
    return [notice.code for notice in answer.warnings]


def refusal(function, *args, **kwargs):
    with pytest.raises(fitline.FitlineError) as caught:
        function(*args, **kwargs)
    return caught.value


def noisy(random, rows, columns):
    x = random.normal(size=(rows, columns)) * random.uniform(0.5, 3, columns)
    x += random.uniform(-2, 2, columns)
    return x, x @ random.uniform(-2, 2, columns) + 1 + random.normal(size=rows)
