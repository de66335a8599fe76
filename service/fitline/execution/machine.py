"""The cores and memory that this process may use, container quotas included."""

import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def _numbers(*files: str) -> list[int]:
    """The positive integers in these cgroup files. "max", -1 and no file all mean no limit."""
    paths = [CGROUP / file for file in files]
    words = [word for path in paths if path.exists() for word in path.read_text().split()]
    return [int(word) for word in words if word.isdigit()]


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    granted = math.ceil(quota[0] / quota[1]) if len(quota) == 2 else math.inf
    return int(min(allowed or 1, granted))


def memory() -> int:
    limits = _numbers("memory.max", "memory/memory.limit_in_bytes")
    return int(min([psutil.virtual_memory().total, *limits]))
