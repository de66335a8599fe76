import asyncio
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.client import exchange
from tests.support import LINE, SAMPLE, close, errors, free_port, noisy, parameters, refusal


@pytest.fixture
def client(url):
    paths = []
    with fitline.Client(
        url, event_hooks={"request": [lambda request: paths.append(request.url.path)]}
    ) as client:
        client.paths = paths
        yield client


def test_the_clients_and_the_library_return_the_same(client, url):
    async def later():
        async with fitline.AsyncClient(url) as other:
            return await asyncio.gather(
                other.fit(**LINE, predict_at=[5]),
                other.fit_table(SAMPLE, "extension_mm"),
                other.compare(**LINE, learning_rate=9),
            )

    local = [
        fitline.fit(**LINE, predict_at=[5]),
        fitline.fit_table(SAMPLE, "extension_mm"),
        fitline.compare(**LINE, learning_rate=9),
    ]
    assert asyncio.run(later()) == local
    fit = client.fit(**LINE, predict_at=[5])
    assert fit == local[0]
    assert client.predict(fit, [5]) == fit.predict([5]) == fit.prediction
    assert client.fit_batch([LINE, {"x": [], "y": []}]) == fitline.fit_batch(
        [LINE, {"x": [], "y": []}]
    )
    assert client.health().version == fitline.__version__


def frame_of(x):
    days = pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(np.arange(len(x)), "min")
    site = pd.Categorical(np.where(x[:, 1] > x[:, 1].mean(), "high", "low"))
    return pd.DataFrame(
        {
            "row": np.arange(len(x)) % 977,
            "a": np.where(x[:, 0] > 4, np.nan, x[:, 0]),
            "day": days,
            "site": site,
        }
    )


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, lambda x: x[:, 0], frame_of]
)
def test_large_data_goes_as_arrow_with_the_same_answer(client, random, form):
    numbers, y = noisy(random, 50_000, 3)
    x, options = (
        form(numbers),
        {"weights": random.uniform(1, 2, len(y)), "missing": "drop", "covariance": "HC1"},
    )
    new = x[:3].fillna({"a": 0}) if form is frame_of else x[:3]
    remote, local = (fit(x, y, predict_at=new, **options) for fit in (client.fit, fitline.fit))
    assert client.paths == ["/fit/table", "/predict"]
    assert (remote.terms, remote.warnings, remote.columns) == (local.terms, local.warnings, None)
    close(parameters(remote) + errors(remote), parameters(local) + errors(local))
    close(remote.prediction.predictions, local.prediction.predictions)


@pytest.mark.parametrize("rows", [50, 50_000])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_errors_are_the_same_however_the_data_goes(client, random, rows, value):
    x, y = noisy(random, rows, 2)
    x[17, 1] = value
    remote, local = refusal(client.fit, x, y), refusal(fitline.fit, x, y)
    assert (type(remote), vars(remote)) == (fitline.InputError, vars(local))


@pytest.mark.parametrize("rows", [50, 50_000])
@pytest.mark.parametrize("options", [{"l2": np.nan}, {"exclude": ["x2"]}])
def test_bad_options_are_refused_however_the_data_goes(client, random, rows, options):
    error = refusal(client.fit, *noisy(random, rows, 2), **options)
    assert (error.code, error.field in options) == ("invalid_option", True)


def test_saved_models_and_forecasts_from_files(client, tmp_path):
    fit = client.fit_table(SAMPLE, "extension_mm", features={"load_kg"}, predict_at=[1])
    fit.save(tmp_path / "model.json")
    assert client.predict(tmp_path / "model.json", [1]) == fit.prediction == fit.predict([1])


def test_divergence_is_typed(client):
    error = refusal(client.fit, **LINE, method="gd", learning_rate=1)
    assert isinstance(error, fitline.DivergedError)
    assert vars(error) == vars(refusal(fitline.fit, **LINE, method="gd", learning_rate=1))


def test_busy_is_retried_with_the_whole_body(monkeypatch):
    monkeypatch.setattr(exchange, "LONGEST_PAUSE", 0)
    bodies, answer = [], fitline.fit(**LINE)

    def service(request):
        bodies.append(request.read())
        if len(bodies) % 3:
            return httpx.Response(
                503, json={"status": 503, "title": "Busy", "detail": "Later", "code": "busy"}
            )
        return httpx.Response(200, content=answer.to_json())

    assert fitline.Client(transport=httpx.MockTransport(service)).fit_table(SAMPLE, "y") == answer
    assert bodies == [SAMPLE.read_bytes()] * 3
    impatient = fitline.Client(transport=httpx.MockTransport(service), retries=1)
    assert isinstance(refusal(impatient.fit, **LINE), fitline.UnavailableError)


def test_no_service_is_a_clear_error():
    assert refusal(fitline.Client(f"127.0.0.1:{free_port()}").health).code == "unreachable"
    other = fitline.Client(
        transport=httpx.MockTransport(lambda _: httpx.Response(200, text="<html>"))
    )
    assert refusal(other.fit, **LINE).code == "unexpected_answer"


def test_the_client_loads_nothing_heavy(url):
    script = f"""
import sys, fitline
print(fitline.Client({url!r}).fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]))
assert not {{"numba", "scipy", "fastapi", "numpy", "polars"}} & sys.modules.keys()
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.startswith("y = 0.15 + 1.94·x")
    assert "Std. error" in printed
