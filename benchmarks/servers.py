"""Servers on loopback, a caller that costs next to nothing, and a watch on memory."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from typing import NamedTuple

import psutil


class Server(NamedTuple):
    port: int
    process: psutil.Popen

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def _serving(*arguments, **settings):
    port = free_port()
    environment = os.environ | {
        f"FITLINE_{name.upper()}": str(value) for name, value in settings.items()
    }
    command = [sys.executable, "-m", *arguments, "--port", str(port)]
    server = Server(
        port,
        psutil.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ),
    )
    try:
        while not is_healthy(server):
            assert server.process.poll() is None, "the server did not start"
            time.sleep(0.05)
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


def is_healthy(server):
    with contextlib.suppress(OSError), Caller(server) as caller:
        return caller.send(request("/health"))[0] == 200


def fitline(**settings):
    return _serving("fitline", "serve", **settings)


def rivals():
    return _serving("uvicorn", "benchmarks.rivals:app", "--no-access-log")


def request(path, body=None):
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Caller(contextlib.ExitStack):
    """One kept-alive connection. httpx would cost more than a small fit does."""

    def __init__(self, server):
        super().__init__()
        self.socket = self.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.enter_context(self.socket.makefile("rb"))

    def answer(self):
        status, length = int(self.stream.readline().split()[1]), 0
        while (line := self.stream.readline()) != b"\r\n":
            if line.startswith(b"content-length"):
                length = int(line[15:])
        return status, self.stream.read(length)

    def send(self, message):
        self.socket.sendall(message)
        return self.answer()


def seconds_per_request(server, message, callers=8, duration=2.0):
    """With several connections always waiting, so that the server is never idle."""
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(Caller(server)) for _ in range(callers)]
        for connection in connections:
            connection.socket.sendall(message)
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < duration:
            for connection in connections:
                assert connection.answer()[0] == 200
                connection.socket.sendall(message)
            count += callers
        taken = time.perf_counter() - start
        for connection in connections:
            connection.answer()
    return taken / count


def private_mib(process):
    """Resident memory, less the pages of mapped files."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 2**20


@contextlib.contextmanager
def watching(*processes):
    """Yields a list that fills with the processes' memory, every 10 ms."""
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.01):
            samples.append(max(map(private_mib, processes)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()
