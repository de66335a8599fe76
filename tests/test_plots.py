import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

import fitline
from tests.support import LINE, SAMPLE, noisy

KINDS = ["fit", "loss", "compare", "diagnostics"]


def words(svg):
    return [
        node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("fit", {"y = 0.15 + 1.94·x", "95% confidence band", "95% prediction band"}),
        ("loss", {"iteration", "The path over the loss contours"}),
        (
            "compare",
            {"Least squares", "Gradient descent", "curve_fit", "slope 1.94, intercept 0.15"},
        ),
        ("diagnostics", {"Residuals against fitted", "Normal Q-Q", "Scale-location", "leverage"}),
    ],
)
def test_each_kind(http, kind, expected):
    svg = http.post("/plot", params={"kind": kind}, json=LINE)
    assert svg.headers["content-type"] == "image/svg+xml"
    assert expected <= set(words(svg.content))
    png = http.post(
        "/plot",
        params={"kind": kind, "format": "png", "target": "extension_mm"},
        content=SAMPLE.read_bytes(),
    )
    assert png.content.startswith(b"\x89PNG")


def test_divergence_is_drawn():
    assert any(
        text.startswith("Diverged")
        for text in words(fitline.plot(**LINE, kind="loss", learning_rate=1))
    )
    assert "slope 1.94, intercept 0.15" in words(
        fitline.plot(**LINE, kind="compare", learning_rate=1)
    )


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "$a_{$ & b", "温度 Температура"])
def test_names_stay_text(name):
    assert name in words(fitline.plot({name: LINE["x"]}, LINE["y"]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "data",
    [
        {"x": [1], "y": [1]},
        {"x": [2, 2, 2, 2]},
        {"y": [0, 0, 0, 0]},
        {"x": list("abab")},
        {"x": [1e160, 2e160, 3e160, 5e160]},
        {"x": {"\x00": np.arange(4).astype("M8[D]")}, "l2": 1},
    ],
)
def test_degenerate_data_is_drawn(kind, data):
    assert words(fitline.plot(**LINE | data, kind=kind, narrow=True))


@pytest.mark.parametrize("kind", KINDS)
def test_a_million_rows_make_a_small_file(random, kind):
    assert len(fitline.plot(*noisy(random, 1_000_000, 1), kind=kind)) < 1e6


def test_concurrent_requests_get_their_own_pictures(url):
    with fitline.Client(url) as client, ThreadPoolExecutor(6) as pool:
        pictures = list(
            pool.map(lambda k: client.plot({f"name{k}": LINE["x"]}, LINE["y"]), range(6))
        )
    for k, picture in enumerate(pictures):
        assert [text for text in words(picture) if text.startswith("name")] == [f"name{k}"]


def test_start_up_loads_every_kernel_and_no_matplotlib():
    script = """
import sys
from fitline.api.app import warm_up
from fitline.core.compiled import KERNELS
warm_up()
assert [kernel for kernel in KERNELS if len(kernel.signatures) != 1] == []
assert "matplotlib" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
