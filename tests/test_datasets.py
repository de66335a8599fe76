"""Many files: on threads, on a real Dask cluster, and behind /fit/dataset."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import fitline
from tests.support import close, errors, eventually, free_port, noisy, parameters, refusal, serving

ROWS = 260_000
OPTIONS = [
    {},
    {"covariance": "HC3", "weights": "w"},
    {"l1": 0.05, "l2": 0.1},
    {"method": "gd", "degree": 3},
]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(7)
    x, y = noisy(random, ROWS, 2)
    site = random.choice(["north", "south"], ROWS)
    site[-50:] = "east"  # in one file only
    columns = {
        "a": x[:, 0],
        "b": x[:, 1] + 1e6,
        "site": site,
        "w": random.uniform(1, 2, ROWS),
        "y": y,
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def root(frame, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    (folder := root / "sales" / "2026").mkdir(parents=True)
    frame[:220_000].write_parquet(folder / "0.parquet", row_group_size=50_000)
    for k, part in enumerate(frame[220_000:].iter_slices(2000), 10):
        part.select(reversed(part.columns)).write_csv(folder / f"{k}.csv")
    frame[:0].write_parquet(folder / "00-empty.parquet")
    frame[:0].write_csv(folder / "empty.csv")
    (root / "sales" / "_temporary").mkdir()
    frame[:9].write_parquet(root / "sales" / "_temporary" / "0.parquet")
    for name in ("_SUCCESS", "nothing.csv"):
        (folder / name).touch()
    return root


def test_against_statsmodels(root, frame):
    design = np.column_stack(
        [
            np.ones(ROWS),
            frame["a"],
            frame["b"] - 1e6,
            frame["site"] == "north",
            frame["site"] == "south",
        ]
    )
    theirs = sm.WLS(frame["y"].to_numpy(), design, frame["w"].to_numpy()).fit(cov_type="HC3")
    fit = fitline.fit_table(root / "sales", "y", weights="w", covariance="HC3")
    close(fit.coefficients, theirs.params[1:], 8)
    close(errors(fit)[1:], theirs.bse[1:], 8)
    assert fit == fitline.fit_table(
        [f"{root}/**/*.parquet", root / "sales"][::-1], "y", weights="w", covariance="HC3"
    )


@pytest.mark.parametrize("options", OPTIONS)
def test_a_cluster_gives_the_single_machines_answer(root, frame, cluster, options):
    arguments = {"target": "y", "features": ["a", "b", "site"], **options}
    fit = fitline.fit_table(root, scheduler=cluster.scheduler.address, **arguments)
    assert fit == fitline.fit_table(root, **arguments)
    weights = frame["w"] if "weights" in options else None
    whole = fitline.fit(frame["a", "b", "site"], frame["y"], **options | {"weights": weights})
    close(parameters(fit), parameters(whole), 8 if "method" in options else 10)


def test_a_killed_worker_changes_nothing(root, cluster):
    # One worker dies at its second partition, having finished another that must be done again.
    def sabotage():
        from fitline.data.tables import source

        original, seen = source.frames_of, []

        def frames_of(*arguments):
            seen.append(1)
            if len(seen) == 2:
                os._exit(1)
            return original(*arguments)

        source.frames_of = frames_of

    before = set(cluster.nthreads())
    cluster.run(sabotage, workers=[min(before)])
    with ThreadPoolExecutor() as pool:
        fit = pool.submit(fitline.fit_table, root, "y", scheduler=cluster.scheduler.address).result(
            120
        )
    eventually(lambda: min(before) not in cluster.nthreads())
    assert fit.statistics.rows == ROWS
    assert fit == fitline.fit_table(root, "y")


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"x,z\n1,2\n", "unknown_column"),
        (b"PAR1 and no more", "malformed_body"),
        (b"x,y\n1,2\n2,\n", "missing_value"),
        (b"x,y\n1,2\n2,two\n", "invalid_value"),
    ],
)
def test_a_bad_file_is_named(tmp_path, cluster, content, code):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    (tmp_path / "b.csv").write_bytes(content)
    for scheduler in (None, cluster.scheduler.address):
        error = refusal(fitline.fit_table, tmp_path, "y", features="x", scheduler=scheduler)
        assert (error.code, "b.csv" in error.detail) == (code, True)


def test_an_unreachable_scheduler(root):
    error = refusal(fitline.fit_table, root, "y", scheduler=f"tcp://127.0.0.1:{free_port()}")
    assert isinstance(error, fitline.UnavailableError)
    assert "cannot be reached" in error.detail


def test_the_endpoint_stays_inside_its_root(root, cluster, tmp_path):
    (tmp_path / "private.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    inside = root / "sales"
    (inside / "_links").mkdir()
    (inside / "_links" / "file.csv").symlink_to(tmp_path / "private.csv")
    (inside / "_links" / "folder").symlink_to(tmp_path)
    with (
        serving(data_root=inside, scheduler=cluster.scheduler.address) as server,
        fitline.Client(server.url) as client,
    ):
        assert client.fit_dataset("20*", "y") == fitline.fit_table(inside / "2026", "y")
        escapes = [f"../../{tmp_path.name}", str(tmp_path), "2026/../..", "s3://bucket/a", "a\0"]
        for path in [
            *escapes,
            "_links",
            "_links/file.csv",
            "_links/folder/private.csv",
            "_links/*/*.csv",
            "_links/**/fol*/p*",
        ]:
            error = refusal(client.fit_dataset, path, "y")
            assert (error.code, error.field, "private" in error.detail) == (
                "invalid_option",
                "path",
                False,
            )
        assert refusal(client.fit_dataset, "absent", "y").code == "not_found"
        for options in (
            {"method": "curve_fit"},
            {"include": ["diagnostics"]},
            {"scheduler": "tcp://a:1"},
        ):
            assert refusal(client.fit_dataset, "2026", "y", **options).field in options
        assert (
            server.post("/fit/dataset", json={}, headers={"Host": "rebound.example"}).status_code
            == 404
        )
