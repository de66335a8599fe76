import os

import distributed
import httpx
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fitline
from fitline.core.compiled import KERNELS
from fitline.data.files import text
from fitline.data.tables import source
from fitline.pipeline.warming import warm_up
from tests.support import serving

# FUZZ=50000 pytest tests/test_fuzz.py searches longer, and from a new seed.
settings.register_profile(
    "fitline",
    max_examples=int(os.environ.get("FUZZ", 60)),
    derandomize="FUZZ" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fitline")


@pytest.fixture(scope="session", autouse=True)
def compiled():
    warm_up()


@pytest.fixture(scope="session")
def url(compiled):
    with serving() as server:
        yield server.url


@pytest.fixture(scope="session")
def http(url):
    with httpx.Client(base_url=url, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def fit(tmp_path):
    """Fit a file with this content."""

    def fit(content, target="y", **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return fitline.fit_table(tmp_path / "data", target, **options)

    return fit


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small text file takes the way of a large one."""
    monkeypatch.setattr(text, "BLOCK", 2**15)
    monkeypatch.setattr(source, "SMALL_FILE", 0)


@pytest.fixture
def random():
    return np.random.default_rng(2027)


@pytest.fixture(scope="session", autouse=True)
def no_late_compiling():
    """A second signature would be compiled in the middle of some user's request."""
    yield
    assert [kernel.signatures for kernel in KERNELS if len(kernel.signatures) > 1] == []
