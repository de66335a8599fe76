"""Prometheus metrics. Labels come from fixed sets, never from a request."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300)

REQUESTS = Counter("fitline_requests", "Requests answered.", ["route", "status", "code"])
SECONDS = Histogram(
    "fitline_request_seconds", "Time from first byte to answer.", ["route"], buckets=BUCKETS
)
HEAVY = Gauge(
    "fitline_heavy_requests", "Heavy requests running or queued.", multiprocess_mode="livesum"
)
RESERVED = Gauge(
    "fitline_reserved_bytes", "Memory promised to heavy requests.", multiprocess_mode="livesum"
)


@cache
def _series(route: str, status: int, code: str) -> tuple[Any, Any]:
    return REQUESTS.labels(route, status, code), SECONDS.labels(route)


def record(route: str, status: int, code: str, seconds: float) -> None:
    count, duration = _series(route, status, code)
    count.inc()
    duration.observe(seconds)


def exposition() -> bytes:
    if not (folder := os.environ.get(SHARED_FOLDER)):
        return generate_latest(REGISTRY)
    for file in Path(folder).glob("gauge_live*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    return generate_latest(registry)
