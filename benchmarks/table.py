"""Time things, check that they agree, and print the table a row at a time."""

import platform
import time
from pathlib import Path

import numpy as np

from fitline.execution import machine


def begin(seed):
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    print(f"{cpu}, {machine.cores()} cores, Python {platform.python_version()}, seed {seed}\n")
    print("| Work | Through | Fitline | Floor | Peer | Its time | Ratio | Target |")
    print("|---|---|--:|--:|---|--:|--:|---|")


def seconds(function, budget=0.7):
    """The median of as many calls as fit the budget, and at least three. Warm it up first."""
    time.sleep(0.15)  # the last library's idle threads may still be spinning
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def _shown(taken):
    if taken is None:
        return ""
    if taken >= 1:
        return f"{taken:.2f} s"
    return f"{taken * 1e3:.3g} ms" if taken >= 1e-3 else f"{taken * 1e6:.3g} µs"


def _verdict(target, met):
    return f"{target}, {'met' if met else '**missed**'}"


def row(work, through, ours, peer, theirs, target=None, floor=None):
    verdict = _verdict(f"{target:g}x", theirs / ours >= target) if target else ""
    cells = [work, through, _shown(ours), _shown(floor), peer, _shown(theirs)]
    print("| " + " | ".join([*cells, f"{theirs / ours:.3g}x", verdict]) + " |", flush=True)


def fact(work, through, measured, target, met):
    print(f"| {work} | {through} | {measured} | | | | | {_verdict(target, met)} |", flush=True)


def agree(ours, theirs, tolerance=1e-6):
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def race(work, through, ours, groups, floor=None, tolerance=1e-6):
    """Each group is a target and some peers by name, and gets a row for its fastest peer.

    Every function returns the numbers to compare.
    """
    answer = ours()
    taken, least = seconds(ours), floor and seconds(floor, 0.2)
    for target, peers in groups:
        times = {}
        for name, peer in peers.items():
            if (theirs := peer()) is not None:
                agree(answer, theirs, tolerance)
            times[name] = seconds(peer)
        fastest = min(times, key=times.get)
        row(work, through, taken, fastest, times[fastest], target, least)
