import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

import fitline
from fitline.pipeline import driver, sources
from fitline.pipeline.plan import plan_of
from fitline.plots import scenes
from tests.support import LINE, SAMPLE, close, noisy

KINDS = ["fit", "loss", "compare", "diagnostics", "effects"]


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


def test_a_number_and_a_category_get_a_curve_for_each_level():
    x = {"dose": [1, 2, 3, 4] * 2, "_site": [*"aaaabbbb"]}
    shown = words(fitline.plot(x, [2, 4, 7, 8, 3, 9, 20, 50], formula="log(y) ~ dose*_site"))
    assert {"dose", "y", "_site=a", "_site=b"} <= set(shown)


@pytest.mark.parametrize("options", [{}, {"formula": "y ~ spline(a, 2) + b*g + month(t)"}])
def test_effects_are_the_predictions_with_the_others_held_typical(random, options):
    times = np.arange("2024-01-01", "2024-04-11", dtype="M8[D]")
    x = {
        "a": random.normal(size=101),
        "b": random.normal(size=101),
        "g": [*"pq" * 50, "q"],
        "t": times,
    }
    y = random.normal(size=101)
    assert {*"abgt", "in other panels, this is q"} <= set(
        words(fitline.plot(x, y, kind="effects", **options))
    )
    source, _, given = sources.split({"x": x, "y": y, **options}, None)
    plan = plan_of(given, source.fields)
    curve = source.run(plan, lambda data: scenes.effects(driver.solve(data, plan))).curves[0]
    held = {"b": [np.median(x["b"])] * 200, "g": ["q"] * 200, "t": times[[50] * 200]}
    expected = fitline.fit(x, y, **options).predict({"a": curve.x, **held})
    close(curve.prediction.confidence_interval.upper, expected.confidence_interval.upper)
