"""Long work ends when it is stopped. Each job would run for minutes, so a hang is the failure."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import fitline
from fitline.execution import work
from tests.support import refusal

ENDLESS = """
import numpy as np, fitline
x = np.random.default_rng(0).normal(size=(2000, 300))
fitline.fit(x[:, :3], x[:, 4], method="gd", learning_rate=1e-9, max_iterations=2)
print("starting", flush=True)
fitline.fit(x[:, 1:], x[:, 0], method="gd", learning_rate=1e-9, max_iterations=10**6, batch_size=9)
"""


def test_a_wide_fit_stops(random):
    x, job = random.normal(size=(20_000, 100)), work.Work()
    threading.Timer(0.5, job.stop).start()
    error = refusal(job.run, lambda: fitline.fit(x, x[:, 0], degree=19, covariance="HC3"))
    assert error.code == "deadline_exceeded"


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_ends_a_long_descent():
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_no_request_touches_the_garbage_collector(monkeypatch):
    monkeypatch.delattr("gc.disable")
    assert len(fitline.fit_batch([{"x": np.arange(3), "y": [1, 3, 4]}] * 2).results) == 2
