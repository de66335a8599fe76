"""A value means the same in every format and interface, or the refusal says how to settle it."""

import datetime
import decimal
import io
import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline.data import json_body
from tests.support import close, codes, parameters, refusal

Y = [3.1, 4.4, 6.2, 7.1, 10.4, 12.2]
X = [12, 18, 25, 31, 44, 52]


def days(*dates):
    return np.array(dates, "M8[s]").astype(float) / 86_400


def line(x):
    return np.polynomial.Polynomial.fit(x, Y[: len(x)], 1).convert().coef


SPELLINGS = [
    (["12%", "18.5%", "25%"], [0.12, 0.185, 0.25]),
    (["$5", "$1,200", "($30)"], [5, 1200, -30]),
    (["950", "95.18K", "1.2M"], [950, 95_180, 1.2e6]),
    (["5k", "12k", "40k"], [5e3, 12e3, 4e4]),
    (["$1.5B", "$2B", "$4B"], [1.5e9, 2e9, 4e9]),
    (["5,-", "12,–", "7,50"], [5, 12, 7.5]),
    (["$5/hr", "$7/hr", "$12/hr"], [5, 7, 12]),
    (["1 year", "2 years", "5 years"], [1, 2, 5]),
    (["5 sq ft", "7 sq ft", "12 sq ft"], [5, 7, 12]),
    (["4:35.2", "5:02.1", "4:30"], [275.2, 302.1, 270]),
    (["2024 Jan", "2024 Feb", "2024 Nov"], days("2024-01", "2024-02", "2024-11")),
    (["20241229.0", "20241230.0", "20250105.0"], days("2024-12-29", "2024-12-30", "2025-01-05")),
    (["13/01/24", "14/01/24", "28/02/24"], days("2024-01-13", "2024-01-14", "2024-02-28")),
    (["5kg", "7kg", "12kg"], [5, 7, 12]),
    (["1 250,5", "7", "12,25"], [1250.5, 7, 12.25]),
    (["10s", "20s", "45s"], [10, 20, 45]),
    (["30s", "2min", "1h30m"], [30, 120, 5400]),
    (["9:00", "12:30", "26:15:30"], [32_400, 45_000, 94_530]),
    (["9:00 AM", "12:30 PM", "2pm"], [32_400, 45_000, 50_400]),
    (["0 days 12:00:00", "1 day, 2:00:00", "-1 days +23:00:00"], [43_200, 93_600, -3600]),
    (["PT90S", "P1DT1H", "PT0.5S"], [90, 90_000, 0.5]),
    (["1/15/2024", "2/3/2024", "3/1/2024"], days("2024-01-15", "2024-02-03", "2024-03-01")),
    (["Nov-23", "Dec-23", "Feb-24"], days("2023-11", "2023-12", "2024-02")),
    (["2025Q4", "2026Q1", "2026-Q3"], days("2025-10", "2026-01", "2026-07")),
    (["Q4 2025", "Q1 2026", "Q3 2026"], days("2025-10", "2026-01", "2026-07")),
    (["2020-W53", "2021-W01", "2026-W01"], days("2020-12-28", "2021-01-04", "2025-12-29")),
    (["11/2023", "12/2023", "2/2024"], days("2023-11", "2023-12", "2024-02")),
    (["2024M01", "2024M02", "2024M06"], days("2024-01", "2024-02", "2024-06")),
    (
        ["2024年1月5日", "2024年2月15日", "2024年12月1日"],
        days("2024-01-05", "2024-02-15", "2024-12-01"),
    ),
    (["20241230", "20241231", "20250104"], days("2024-12-30", "2024-12-31", "2025-01-04")),
    (["20241230", "20241231", "20241232"], [20241230, 20241231, 20241232]),
    (["3/15/55", "3/15/68", "3/15/90"], days("1955-03-15", "1968-03-15", "1990-03-15")),
    (["3/15/98", "3/15/01", "3/15/10"], days("1998-03-15", "2001-03-15", "2010-03-15")),
    (["3/15/50", "3/15/55", "3/15/62"], days("2050-03-15", "2055-03-15", "2062-03-15")),
    (["2007-08", "2007-09", "2008-09"], days("2007-08", "2007-09", "2008-09")),
]


@pytest.fixture
def routes(tmp_path, url):
    """The ways to fit one column of x against y."""

    def saved(writer):
        def fit(x, y, **options):
            getattr(pl.DataFrame({"x": x, "y": y}), writer)(tmp_path / "t.xlsx")
            return fitline.fit_table(tmp_path / "t.xlsx", "y", **options)

        return fit

    with fitline.Client(url) as client:
        yield [
            fitline.fit,
            client.fit,
            lambda x, y, **options: fitline.fit(pd.Series(x), y, **options),
            lambda x, y, **options: fitline.fit(data={"x": x, "y": y}, target="y", **options),
            *map(
                saved, ["write_csv", "write_parquet", "write_ndjson", "write_json", "write_excel"]
            ),
        ]


@pytest.mark.parametrize(("cells", "values"), SPELLINGS, ids=lambda each: str(each[0]))
def test_text_means_the_same_everywhere(routes, cells, values):
    for route in routes:
        answer = route(cells, Y[:3])
        close(parameters(answer), line(values), 7)
        close(answer.predict(cells).predictions, np.polyval(line(values)[::-1], values), 6)


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34", "65+"],
        ["3A", "3B", "4C"],
        ["1st", "2nd", "4th"],
        ["2WD", "AWD", "FWD"],
        ["2011-12", "2012-13", "2013-14"],
        ["2019-2020", "2020-2021", "2021-2022"],
        ["9:00-10:00", "10:00-11:00", "11:00-12:00"],
        ["1 Poor", "2 Fair", "3 Good"],
        ["7 Up", "Coke", "Pepsi"],
        ["2019/20", "2020/21", "2021/22"],
        ["Q1", "Q2", "Q3"],
        ["May", "June", "July"],
    ],
    ids=lambda cells: cells[0],
)
def test_labels_stay_labels(routes, cells):
    for route in routes:
        assert len(route(cells * 2, Y).terms) == 2


@pytest.mark.parametrize(
    ("cells", "option", "value", "values"),
    [
        (["850", "980", "1.130"], "decimal", ",", [850, 980, 1130]),
        (["1,200", "2,500", "4,100"], "thousands", ",", [1200, 2500, 4100]),
        (["1:10", "1:20", "1:40"], "numeric", "x", [4200, 4800, 6000]),
        (
            ["24/01/15", "24/01/16", "24/01/19"],
            "date_format",
            "%y/%m/%d",
            days("2024-01-15", "2024-01-16", "2024-01-19"),
        ),
        (
            ["2007/08", "2008/09", "2009/10"],
            "date_format",
            "%Y/%m",
            days("2007-08", "2008-09", "2009-10"),
        ),
        (["2.5K", "3K", "7K"], "numeric", "x", [2500, 3000, 7000]),
        (
            ["202311", "202312", "202402"],
            "date_format",
            "%Y%m",
            days("2023-11", "2023-12", "2024-02"),
        ),
        (["Jan-15", "Jan-16", "Jan-19"], "date_format", "%b-%d", [14, 15, 18]),
        (
            ["2007-08", "2008-09", "2009-10"],
            "date_format",
            "%Y-%m",
            days("2007-08", "2008-09", "2009-10"),
        ),
        (
            ["2024-01-01T09:00+09:00", "2024-01-02 09:00", "2024-01-04 09:00"],
            "time_zone",
            "Asia/Tokyo",
            days("2024-01-01", "2024-01-02", "2024-01-04"),
        ),
    ],
)
def test_two_readings_name_the_option(routes, cells, option, value, values):
    for route in routes:
        error = refusal(route, cells, [3, 4, 6])
        assert (error.code, option in error.detail) == ("ambiguous_format", True)
        expected = np.polynomial.Polynomial.fit(values, [3, 4, 6], 1).convert().coef
        close(parameters(route(cells, [3, 4, 6], **{option: value})), expected, 7)


@pytest.mark.parametrize(
    "cells",
    [
        ["5 März 2024", "7 Mai 2024", "9 Okt 2024"],
        ["2024-01-15 10:00 EST", "2024-01-16 10:00 EST", "2024-01-18 10:00 EST"],
        ["1 1/2", "2 1/4", "3/4"],
        ["5'11", "6'1", "5'4"],
        [
            "Mon Jan 15 10:00:00 UTC 2024",
            "Tue Jan 16 10:00:00 UTC 2024",
            "Wed Jan 17 10:00:00 UTC 2024",
        ],
        ["2.1", "3.9", "0.l"],
        ["Jan 5", "Jan 7", "Feb 2"],
        ["1.5K", "2M", "n.a."],
        ["512MB", "2GB", "4GB"],
    ],
)
def test_values_that_cannot_be_read_are_no_categories(routes, cells):
    for route in routes:
        assert "categorical" in refusal(route, cells * 2, Y).detail


HOURS = np.array(X, "m8[h]")
NANOS = np.array(X, "M8[D]").astype("M8[ns]")
TYPED = [
    (list(NANOS), X),
    ([[each] for each in NANOS], X),
    (np.ma.array(NANOS), X),
    (pd.Series(NANOS).dt.to_period("D"), X),
    (pd.Series(NANOS).dt.tz_localize("UTC").dt.tz_convert("America/Denver"), X),
    (list(HOURS), np.multiply(X, 3600)),
    (HOURS.astype(object).tolist(), np.multiply(X, 3600)),
    (pl.Series(HOURS.astype("m8[ms]")), np.multiply(X, 3600)),
    ([datetime.time(0, minute) for minute in X], np.multiply(X, 60)),
    (pl.Series([datetime.time(0, minute) for minute in X]), np.multiply(X, 60)),
    (pd.Series(pd.arrays.SparseArray(X)), X),
    (pl.LazyFrame({"x": X}), X),
    (pl.Series(X, dtype=pl.Int128), X),
    (pa.array(map(decimal.Decimal, X), pa.decimal256(40, 1)), X),
    (pa.RunEndEncodedArray.from_arrays(range(1, 7), X), X),
]


@pytest.mark.parametrize(("x", "values"), TYPED)
def test_typed_values(url, x, values):
    answer = fitline.fit(x, Y)
    close(parameters(answer), line(values), 9)
    with fitline.Client(url) as client:
        remote = client.fit(x, Y)
        close(parameters(remote), line(values), 9)
        close(client.predict(remote, x).predictions, answer.predict(x).predictions)


@pytest.mark.parametrize(
    ("x", "terms"),
    [
        (pd.Categorical([4, 6, 8] * 2), ["x=6", "x=8"]),
        (pd.Categorical(["a", 1, "NA"] * 2, ["NA", 1, "a"]), ["x=1", "x=a"]),
        (pd.cut(X, [0, 20, 40, 60]), ["x=(20, 40]", "x=(40, 60]"]),
        (pl.Series(["lo", "hi", "mid"] * 2, dtype=pl.Enum(["lo", "mid", "hi"])), ["x=mid", "x=hi"]),
        (pl.Series(["10", "9", "2"] * 2, dtype=pl.Categorical), ["x=9", "x=10"]),
        (pa.array([8, 4, 6] * 2).dictionary_encode(), ["x=6", "x=8"]),
    ],
)
def test_declared_categories(url, x, terms):
    with fitline.Client(url) as client:
        for fit in (fitline.fit, client.fit):
            answer = fit(x, Y)
            assert answer.terms == terms
            close(
                answer.predict(x).predictions,
                [5.1, 7.4, 9.2] * 2 if "(" not in terms[0] else np.repeat([3.75, 6.65, 11.3], 2),
            )


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_types_that_pandas_saved(tmp_path, writer):
    frame = pd.DataFrame(
        {
            "code": pd.Categorical([8, 4, 6] * 2),
            "size": pd.Categorical(["s", "l"] * 3, ["s", "l"]),
            "month": pd.period_range("2023-11", periods=6, freq="M"),
            "y": Y,
        },
        pd.Index([7, 3, 19, 4, 28, 11], name="customer"),
    )
    getattr(frame, writer)(tmp_path / "t")
    answer = fitline.fit_table(tmp_path / "t", "y")
    assert answer.terms == ["code=6", "code=8", "size=l", "month"]
    assert answer.settings.reference == {"code": "4", "size": "s"}
    close(parameters(answer), parameters(fitline.fit_table(frame, "y")))


@pytest.mark.parametrize("first", [2**53, 2**63 + 1, 10**25])
def test_long_ids_stay_apart(tmp_path, url, monkeypatch, first):
    ids = [first, first + 1, first + 2] * 2
    records = [{"id": each, "x": x, "y": y} for each, x, y in zip(ids, X, Y, strict=True)]
    (tmp_path / "a").write_text("\n".join(map(json.dumps, records)))
    pd.DataFrame(records).to_csv(tmp_path / "b", index=False)
    pl.DataFrame(
        records, {"id": pl.UInt64 if first < 2**64 else pl.Int128, "x": int, "y": float}
    ).write_parquet(tmp_path / "c")
    with fitline.Client(url) as client:
        for table in [records, *tmp_path.iterdir()]:
            batch = client.fit_batch(table, target="y", group_by="id")
            assert [result.id for result in batch.results] == ids[:3]
            answer = client.fit_table(table, "y", features="id", categorical="id")
            close(answer.predict(ids[:3]).predictions, [5.1, 7.4, 9.2])
            assert refusal(client.predict, answer, [first + 3]).code == "unknown_category"


@pytest.mark.parametrize("start", [1_700_000_000_000_000, 1_700_000_000_000_000_001])
def test_large_whole_numbers_are_exact(fit, start):
    big = [start + each for each in X]
    for answer in fitline.fit(big, Y), fit("x,y\n" + "".join(map("{},{}\n".format, big, Y))):
        close(answer.coefficients, line(X)[1:])
        close(answer.predict([start + 60]).predictions, [line(X) @ [1, 60]])
        assert answer.warnings == []
    backwards = fitline.fit(Y, big)
    close(backwards.coefficients, np.polyfit(Y, X, 1)[:1])
    close(backwards.predict([5]).predictions, [start + np.polyval(np.polyfit(Y, X, 1), 5)], 15)


def test_pandas_names_and_indexes(url):
    frame = pd.DataFrame({"dose": X, "y": Y})
    with fitline.Client(url) as client:
        for fit in (fitline.fit, client.fit):
            answer = fit(frame["dose"], frame["y"])
            assert answer.predict(frame[["dose"]]) == answer.predict(pd.Series(X, name="other"))
            table = {"dose": frame["dose"], "y": frame["y"][::-1]}
            assert refusal(fit, data=table, target="y").code == "shape_mismatch"
            assert refusal(fit, frame[["dose"]], frame["y"][::-1]).code == "shape_mismatch"


def test_a_model_remembers_how_its_columns_were_read(fit):
    german = fit("x;y\n1.200;4,4\n2.400;8,8\n900;3,3\n")
    close(german.predict(["1.500"]).predictions, [5.5])
    close(german.predict([1.5]).predictions, [0.0055])
    dated = fit("x,y\n13/01/55,1\n14/01/55,2\n16/01/55,4\n")
    close(dated.predict(["01/02/55"]).predictions, [20])
    timed = fitline.fit(["1:00", "2:00", "4:00"], [1, 2, 4], time_unit="hour")
    close(timed.coefficients + timed.predict(["30 min"]).predictions, [1, 0.5])
    keys = pd.DataFrame({"x": [20241230, 20241231, 20250102], "y": [1, 2, 4]})
    close(fitline.fit_table(keys, "y").predict(keys).predictions, keys["y"])
    coded = fitline.fit([1, 2, -999, 4], [1, 2, 3, 4], na_values="-999", missing="drop")
    assert refusal(coded.predict, [-999]).code == "missing_value"
    (group,) = fitline.fit_batch(
        {"g": [1] * 3, "x": ["1 kg", "2 kg", "4 kg"], "y": Y[:3]},
        target="y",
        group_by="g",
        include="model",
    ).results
    assert "in kg, not in g" in refusal(group.predict, ["500 g"]).detail


def test_a_format_1_model_keeps_its_percents():
    model = fitline.fit(X, Y).to_dict()["model"]
    model |= {"format": 1, "features": [{"name": "x", "kind": "number", "unit": "%"}]}
    close(fitline.predict(model, ["12%"]).predictions, [line(X) @ [1, 12]])


@pytest.mark.parametrize("part", ["high", "low"])
def test_a_model_with_a_short_part_is_refused(part):
    model = fitline.fit(X, Y).to_dict()["model"]
    model["coefficients"][part][0].pop()
    assert refusal(fitline.predict, model, [1]).code == "invalid_model"


def test_a_missing_spelling_is_quoted():
    regions = ["EU", "NA", "APAC"] * 2
    dropped = fitline.fit(regions, Y, missing="drop").warnings[0].message
    for message in refusal(fitline.fit, regions, Y).detail, dropped:
        assert "'NA'" in message
        assert "not_missing" in message
    close(fitline.fit(regions, Y, not_missing="NA").predict(["NA"]).predictions, [7.4])


@pytest.mark.parametrize("code", ["-999", "9999", "-99.99", "-9999.0", "1e20", "-3.4028235e+38"])
def test_sentinels(fit, code):
    content = "x,y\n" + "".join(map("{},{}\n".format, [*X, code, code], [*Y, 8, 9]))
    error = refusal(fit, content)
    assert (error.code, "na_values" in error.detail) == ("ambiguous_format", True)
    close(parameters(fit(content, na_values=code, missing="drop")), line(X))
    assert fit(content, not_missing=code).statistics.rows == 8


def test_folders(tmp_path):
    x = np.array([1, 2, 4, 7, 8, 9])
    frame = pd.DataFrame({"region": list("nnnsss"), "x": x, "y": 2 * x - 30 * (x > 5)})
    frame.to_parquet(tmp_path / "run=1", partition_cols=["region"])
    (tmp_path / "run=1" / "notes.pdf").touch()
    answer = fitline.fit_table(tmp_path / "run=1", "y")
    close(answer.coefficients, [2, -30])
    assert answer.terms == ["x", "region=s"]
    assert "'notes.pdf'" in answer.warnings[-1].message
    (tmp_path / "run=1" / "_delta_log").mkdir()
    for path in tmp_path, f"{tmp_path}/**/*.parquet":
        assert "Delta" in refusal(fitline.fit_table, path, "y").detail


def test_old_and_open_workbooks(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for row, cells in enumerate([("x", "y"), *zip(X, Y, strict=True)]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "t.xls")
    pd.DataFrame({"x": X, "y": Y}).to_excel(tmp_path / "t.ods", index=False)
    for path in tmp_path.iterdir():
        close(parameters(fitline.fit_table(path, "y")), line(X))


@pytest.mark.parametrize("row", range(6))
def test_a_very_long_cell(fit, row):
    notes = ["a" * 200_000 * (k == row) for k in range(6)]
    content = "x,note,y\n" + "".join(map("{},{},{}\n".format, X, notes, Y))
    close(parameters(fit(content, features="x")), line(X))


@pytest.mark.parametrize("title", ["A title\n", "A title, with a comma\n", "Run 7\n"])
def test_titles_above_a_short_table(fit, http, title):
    content = title * 5 + "x,z,y\n1,5,2\n2,3,4\n4,4,8\n"
    close(fit(content, features="x").coefficients, [2])
    names = [each["name"] for each in http.post("/columns", content=content).json()["columns"]]
    assert names == ["x", "z", "y"]


def test_an_arrow_stream_cut_between_batches(fit):
    batch = pa.record_batch({"x": [1.0, 2, 3], "y": [4, 2, 0]})
    with pa.ipc.new_stream(out := io.BytesIO(), batch.schema) as writer:
        writer.write(batch)
    assert refusal(fit, out.getvalue()[:-8]).code == "malformed_body"


@pytest.mark.parametrize("large", [0, 10**9])
@pytest.mark.parametrize(
    "body",
    [
        '{"x": [1, 2], "y": [1, 2], "x": [2, 1]}',
        '{"x": {"a": [1, 2], "a" : [2, 1]}, "y": [1, 2]}',
        '{"x": [%s{"a": 1, "a": 2}], "y": [1, 2]}' % ('{"a": 1},' * 900),
    ],
    ids=["fields", "columns", "records"],
)
def test_repeated_keys_are_refused(fit, monkeypatch, large, body):
    monkeypatch.setattr(json_body, "LARGE", large)
    assert "twice" in refusal(json_body.load, body.encode()).detail
    lines = '{"x": 1, "y": 2}\n' * 1500 + '{"x": 2, "y": 1, "y": 3}'
    assert "line 1501" in refusal(fit, lines).detail


def test_refusals_name_the_true_cause(fit):
    assert "encoding" in refusal(fit, "温度,y\n1,2\n2,5\n".encode("gbk"), features="温度").detail
    assert "header has 3 names" in refusal(fit, "x,z,y\n1,2\n2,5\n3,4\n").detail
    many = refusal(fitline.fit, np.arange(9000), np.arange(9000), categorical="x")
    assert "over 2,000 categories" in many.detail
    assert refusal(fit, "x,y\n1,2\n2,5\n", predict_weights=[1]).field == "predict_weights"
    assert codes(fit("customer_id,x,y\n17,1,2\n4,2,5\n90,3,4\n8,5,9\n")) == ["possible_id"]
    assert refusal(fitline.fit, [1.7e12, 1.8e12], [1, 2], date_format="%s").field == "date_format"
    both = fitline.fit({"a": [1, 2] * 3, "b": [1, 2, 3] * 2}, Y, categorical="a,b")
    assert both.terms == ["a=2", "b=2", "b=3"]


LOCALES = {
    "plain": (",", "{}".format, "%Y-%m-%d"),
    "american": (",", "${:,.2f}".format, "%m/%d/%Y"),
    "german": (";", lambda v: f"{v:,}".translate(str.maketrans(",.", ".,")), "%d.%m.%Y"),
    "french": ("\t", lambda v: f"{v:,}".replace(",", "\u202f").replace(".", ","), "%d/%m/%y"),
}


@pytest.fixture(scope="module")
def client(url):
    with fitline.Client(url) as client:
        yield client


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from(list(LOCALES)),
    st.sampled_from([None, 0, -1]),
    st.booleans(),
)
def test_one_table_in_every_format(tmp_path_factory, client, seed, locale, total, titled):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("formats")
    rows, (separator, number, date) = int(random.integers(7, 30)), LOCALES[locale]
    when = pd.Timestamp("2023-11-20") + pd.to_timedelta(random.integers(0, 200, rows), "D")
    x, y = (random.uniform(1, 5000, rows).round(2) for _ in "xy")
    site = np.resize(["Köln", "Lyon", "Oslo"], rows)
    design = np.c_[np.ones(rows), site == "Lyon", site == "Oslo", days(*when.to_numpy()), x]
    expected = np.linalg.lstsq(design, y)[0]

    cells = [list(each) for each in zip(site.tolist(), when.strftime(date), x, y, strict=True)]
    if total is not None:
        cells.insert(total % (rows + 1), ["Σ", "", x.sum().round(2), y.sum().round(2)])
    frame = pd.DataFrame(cells, columns=["site", "when", "x", "y"])
    frame[["x", "y"]] = frame[["x", "y"]].map(number)
    text = "Quarterly report\n\n" * titled + frame.to_csv(index=False, sep=separator)
    (folder / "csv").write_text(text, encoding="utf-16" if seed % 2 else "utf-8")
    with zipfile.ZipFile(folder / "zip", "w") as archive:
        archive.writestr("t.csv", text)
    frame.to_excel(folder / "t.xlsx", index=False, startrow=2 * titled)
    frame.to_parquet(folder / "parquet")
    frame.to_feather(folder / "arrow")
    frame.to_json(folder / "lines", orient="records", lines=True)
    frame.to_json(folder / "json", orient="records")

    for table in [*folder.iterdir(), frame, pl.from_pandas(frame), frame.to_dict("records")]:
        for fit in (fitline.fit_table, client.fit_table):
            try:
                answer = fit(table, "y")
            except fitline.InputError as error:
                assert (error.code, error.field) == ("ambiguous_format", "date_format")  # noqa: PT017
                answer = fit(table, "y", date_format=date)
            close(parameters(answer), expected, 7)
            assert codes(answer) == ["lines_skipped"] * (total is not None)
