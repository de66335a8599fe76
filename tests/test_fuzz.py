"""Any request or file gives an answer on the schema, or one of our own errors."""

import contextlib
import csv
import io
import json

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitline
from fitline.data import json_arrays, json_body
from fitline.data.files.reader import File
from fitline.pipeline import fitting, predicting, sources
from fitline.pipeline.series import fit_series
from fitline.results import columns
from fitline.schemas.answers import Problem
from tests import test_files
from tests.support import LINE

numbers = st.one_of(
    st.integers(-3, 3), st.floats(-10, 10), st.floats(allow_nan=False, allow_infinity=False)
)
texts = st.one_of(
    st.sampled_from(
        ["a", "b", "", "NA", "1", "2026-01-02", "0001-01-01T00:00:00.123456789+23:59", "9999-12-31"]
    ),
    st.text(max_size=4),
)
cells = st.one_of(numbers, st.none(), st.booleans(), texts, st.floats(), st.integers())
anything = st.recursive(
    cells,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=12,
)
sizes = st.one_of(st.floats(0, 2), st.floats(0, allow_infinity=False))
models = st.fixed_dictionaries(
    {},
    optional={
        "degree": st.integers(1, 4),
        "fit_intercept": st.booleans(),
        "missing": st.just("drop"),
        "include": st.just(["diagnostics"]),
    },
)
solvers = st.one_of(
    st.fixed_dictionaries(
        {},
        optional={
            "covariance": st.sampled_from(["HC0", "HC1", "HC3"]),
            "method": st.sampled_from(["gd", "curve_fit"]),
        },
    ),
    st.fixed_dictionaries(
        {}, optional={"l1": sizes, "l2": sizes, "positive": st.booleans(), "method": st.just("gd")}
    ),
    st.fixed_dictionaries(
        {"method": st.just("gd"), "learning_rate": sizes, "max_iterations": st.integers(0, 30)},
        optional={
            "momentum": st.floats(0, 0.99),
            "standardize": st.booleans(),
            "batch_size": st.integers(1, 3),
            "include": st.just(["path"]),
            "l1": sizes,
            "initial_coefficients": st.lists(numbers, max_size=2),
        },
    ),
)


@st.composite
def series(draw):
    rows = draw(st.integers(1, 7))
    column = st.sampled_from([numbers, numbers, numbers, st.integers(0, 2), texts, cells]).flatmap(
        lambda cell: st.lists(cell, min_size=rows, max_size=rows)
    )
    x = draw(st.dictionaries(st.sampled_from("abc"), column, min_size=1))
    extras = {"weights": st.lists(sizes, min_size=rows, max_size=rows), "predict_at": st.just(x)}
    return {"x": x, "y": draw(st.lists(numbers, min_size=rows, max_size=rows))} | draw(
        st.fixed_dictionaries({}, optional=extras)
    )


def survives(job, *arguments):
    try:
        answer = job(*arguments)
    except fitline.InputError as error:
        assert error.status < 500  # noqa: PT017
        assert error.code == "diverged" or len(Problem.of(error).to_json()) < 4000  # noqa: PT017
        return
    # NaN would be written as null, and so not come back as it went.
    for each in getattr(answer, "results", [answer]):
        assert msgspec.json.decode(each.to_json(), type=type(each)) == each


def parsed(request):
    return json_body.load(json.dumps(request).encode())


@given(series(), models, solvers)
def test_extreme_fits(data, model, solver):
    survives(lambda: fitting.fit(parsed(data | model | solver)))


@given(st.lists(series(), max_size=3), models, solvers)
def test_extreme_batches(entries, model, solver):
    survives(lambda: fit_series(parsed({"series": entries * 2} | model | solver)))


@given(
    st.dictionaries(
        st.sampled_from(
            [*sources.DATA_FIELDS, "id", "method", "degree", "categorical", "include", "l1"]
        ),
        anything,
    )
)
def test_any_json(fields):
    survives(lambda: fitting.fit(parsed(LINE | fields)))
    survives(lambda: fit_series(parsed({"series": [LINE | fields] * 2})))


@given(st.data(), anything)
def test_any_model(data, value):
    node = model = json.loads(fitline.fit(**LINE, degree=2).to_json())["model"]
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = value
    survives(lambda: predicting.predict(parsed({"model": model, "x": [1, 2]})))


def mangled(original, scraps):
    def apply(content, edits):
        for place, removed, inserted in edits:
            at = int(place * len(content))
            content = content[:at] + inserted + content[at + removed :]
        return content

    edit = st.tuples(st.floats(0, 1), st.sampled_from([0, 0, 1, 1, 4, 40, 999]), scraps)
    return st.builds(apply, original, st.lists(edit, max_size=4))


scraps = st.sampled_from(
    [b"", *(each.encode() for each in '",;\t\n\r #0.-[]{}:%é\0'), b"\xff", b"\n\n", b"Total", b"NA"]
)
spellings = st.fixed_dictionaries(
    {},
    optional={
        "skip_rows": st.integers(0, 9),
        "skip_footer": st.integers(0, 9),
        "header": st.booleans(),
        "missing": st.just("drop"),
    },
) | st.dictionaries(
    st.sampled_from(
        ["delimiter", "decimal", "thousands", "encoding", "date_format", "na_values", "categorical"]
    ),
    st.text("%dmYzf,. ;y+", max_size=4),
    max_size=1,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "data"


@given(mangled(st.sampled_from(list(test_files.SAME.values())).map(str.encode), scraps), spellings)
def test_mangled_text(path, content, spelling):
    path.write_bytes(content)
    survives(lambda: fitline.fit_table(path, "y", **spelling))
    survives(lambda: fitline.fit_batch(path, target="y", group_by="site", **spelling))
    survives(columns.list_columns, File(path), {})


def written(writer):
    getattr(test_files.FRAME, writer)(out := io.BytesIO())
    return out.getvalue()


@given(
    mangled(
        st.sampled_from(
            [
                written(each)
                for each in (
                    "write_parquet",
                    "write_ipc",
                    "write_ipc_stream",
                    "write_ndjson",
                    "write_excel",
                )
            ]
        ),
        scraps,
    )
)
def test_mangled_formats(path, content):
    path.write_bytes(content)
    survives(lambda: fitline.fit_table(path, "y"))


@given(
    mangled(
        st.sampled_from([[1.5, 2], [[1, 2], [3, 5]], [{"a": 1}, {"a": 2}]]).map(
            lambda x: json.dumps({"x": x * 900}).encode()
        ),
        scraps,
    )
)
def test_mangled_json_in_pieces(content):
    def read(large):
        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(fitline.InputError):
            patch.setattr(json_body, "LARGE", large)
            patch.setattr(json_arrays, "PIECE", 2000)
            return fitting.fit(json_body.load(content) | {"y": np.arange(1800)})

    assert read(0) == read(10**9)


@given(
    st.lists(
        st.text(",;\"\n\t ab'#é", min_size=1, max_size=5).filter(str.strip),
        min_size=2,
        max_size=3,
        unique_by=str.strip,
    ),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(path, labels, delimiter):
    rows = [[labels[k % len(labels)], k * k / 4, k % 5 + 0.5] for k in range(12)]
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out, delimiter=delimiter).writerows([["s", "x", "y"], *rows])
    frame = pl.DataFrame(rows, ["s", "x", "y"], orient="row")
    expected = fitline.fit(frame["s", "x"], frame["y"])
    got = fitline.fit_table(path, "y", categorical="s")
    assert (got.terms, got.coefficients) == (expected.terms, expected.coefficients)
