"""Files as people save them give the clean file's answer, or a message that names the cause."""

import datetime
import gzip
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import fitline
from fitline.data.files import text
from tests.support import close, codes, parameters, refusal

DAYS = [
    datetime.date(2024, month, day)
    for month, day in ((1, 15), (2, 3), (3, 28), (5, 1), (7, 19), (11, 2), (12, 30))
]
SIZES = [1250.5, 980.25, 2310.0, 15400.75, 3020.5, 45.125, 7777.0]
SITES = ["nord", "süd", "nord", "süd", "süd", "nord", "nord"]
Y = [3.5, -4.25, 7.0, 12.5, -0.5, 2.25, 9.0]
FRAME = pl.DataFrame({"day": DAYS, "size": SIZES, "site": SITES, "y": Y})
DESIGN = [
    [1, (day - datetime.date(1970, 1, 1)).days, size, site == "süd"]
    for day, size, site in FRAME.drop("y").rows()
]
EXPECTED = np.linalg.lstsq(np.array(DESIGN, float), Y)[0]


def table(separator=",", day=str, number=str, size=None, header="day,size,site,y", cell=str):
    rows = [
        header.split(","),
        *([day(d), (size or number)(s), site, number(y)] for d, s, site, y in FRAME.rows()),
    ]
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def dates(pattern):
    return table(";", day=lambda day: day.strftime(pattern))


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def numbered(header, label):
    return header + "".join(
        f"{label(k)},{line}\n" for k, line in enumerate(CLEAN.splitlines()[1:], 1)
    )


CLEAN = table()
LINES = CLEAN.splitlines(keepends=True)
SAME = {
    "clean": CLEAN,
    "tabs": table("\t"),
    "pipes": table("|"),
    "spaces": table(" "),
    "aligned": table("", cell=lambda cell: cell.rjust(14)),
    "markdown": "| "
    + table(" | ").replace("\n", " |\n| ")[:-2].replace("|\n", "|\n|---|---|---|---|\n", 1),
    "space after comma": table(", "),
    "quoted": table(cell=lambda cell: f'"{cell}"'),
    "quoted after a space": table(", ", cell=lambda cell: f'"{cell}"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.strip(),
    "header case": table(header=" Day,SIZE ,Site, Y"),
    "decimal comma": table(";", number=lambda value: str(value).replace(".", ",")),
    "thousands points": table(";", number=german),
    "thousands spaces": table(";", number=lambda value: german(value).replace(".", "\u00a0")),
    "quoted decimal comma": table(number=lambda value: f'"{german(value)}"'),
    "dollars": table(size=lambda value: f'"${value:,}"'),
    "euros": table(";", number=german, size=lambda value: german(value) + " €"),
    "swiss": table(";", size=lambda value: "CHF " + f"{value:,}".replace(",", "'")),
    "percent": table(number=lambda value: f"{100 * value}%"),
    "unit": table(size=lambda value: f"{value} kg"),
    "brackets": table(number=lambda value: f"({-value})" if value < 0 else str(value)),
    "minus sign": table(number=lambda value: str(value).replace("-", "\u2212")),
    "exponents": table(number=lambda value: f"{value:.8E}"),
    **{
        pattern: dates(pattern)
        for pattern in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%m/%d/%Y 12:00 AM",
            "%Y-%m-%d 00:00:00+00",
        )
    },
    "title": "Results, by site\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN,
    "metadata": "Operator;A\nRows;7\nDate;2024-01-01\n\n" + table(";"),
    "comments": "# made by a logger, v2\n# y in mm\n" + CLEAN,
    "header as comment": "# " + table(" "),
    "sep line": "sep=;\n" + table(";"),
    "units row": LINES[0] + ",[m²],,[kg]\n" + "".join(LINES[1:]),
    "empty rows": "".join(LINES[:3]) + "\n,,,\n  \n" + "".join(LINES[3:]) + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "pandas index": numbered("," + LINES[0], lambda k: k - 1),
    "R row names": numbered(LINES[0], lambda k: f'"{k}"'),
    "totals": CLEAN + "Total,30784.125,,29.5\n",
    "statistics": CLEAN + "Mean,4397.7,,4.2\nSD,5300,,5.6\n",
    "padded comment header": "#" + table("", cell=lambda cell: cell.rjust(14)),
    "aligned with units": table(
        "", size=lambda value: f"{value} kg", cell=lambda cell: cell.rjust(16)
    ),
    "two index levels": numbered(",," + LINES[0], lambda k: f"a,{k}"),
    "a name in the metadata": "Y axis,y,,\n" + CLEAN,
    "note": CLEAN + "\nSource: our own measurements\n",
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table(fit, name):
    answer = fit(SAME[name])
    close(parameters(answer), EXPECTED, 8)
    assert answer.statistics.rows == 7
    assert codes(answer) == ["lines_skipped"] * (
        name in ("totals", "statistics", "note", "units row")
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(fit, encoding, pack):
    answer = fit(pack(CLEAN.encode(encoding)))
    close(parameters(answer), EXPECTED, 8)
    assert answer.terms == ["day", "size", "site=süd"]


@pytest.mark.parametrize(
    "writer", ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_excel"]
)
def test_formats_raw_and_multipart(tmp_path, http, writer):
    getattr(FRAME, writer)(path := tmp_path / "data.xlsx")
    raw = http.post("/fit/table?target=y", content=path.read_bytes()).json()
    close([raw["intercept"], *raw["coefficients"]], EXPECTED, 8)
    assert [column["type"] for column in raw["columns"]] == ["time", "number", "category", "number"]
    assert (
        http.post("/fit/table", data={"target": "y"}, files={"file": path.read_bytes()}).json()
        == raw
    )
    cut = http.post("/fit/table?target=y", content=path.read_bytes()[:-9])
    assert cut.json()["code"] == "malformed_body"


def test_strings_in_json_lines_are_read_like_cells(fit):
    written = FRAME.with_columns(pl.col("day").dt.strftime("%d %b %Y")).write_ndjson()
    close(parameters(fit(written)), EXPECTED, 8)
    assert refusal(fit, written.replace("nord", "NORD", 1)).code == "ambiguous_format"
    assert "first line is not a JSON object" in refusal(fit, "```json\n" + written).detail


def test_an_untidy_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "See the next sheet")
        sheet = book.add_worksheet("Data")
        sheet.write("B1", "A title")
        rows = [
            ["x", "y"],
            [1e-12, 2.1],
            [2e-12, "3.9"],
            [],
            [3e-12, 6.2],
            [5e-12, "n/a"],
            [4e-12, 7.8],
            ["Total", 20],
        ]
        for index, row in enumerate(rows):
            sheet.write_row(2 + index, 1, row)
    close(fitline.fit_table(tmp_path / "t.xlsx", "y", missing="drop").coefficients, [1.94e12])
    assert (
        "line 8 of sheet 'Data'"
        in refusal(fitline.fit_table, tmp_path / "t.xlsx", "y", sheet=2).detail
    )
    assert (
        "'Notes', 'Data'"
        in refusal(fitline.fit_table, tmp_path / "t.xlsx", "y", sheet="Date").detail
    )


@pytest.mark.parametrize("x", [[1.125, 2.25, "3,375", 4.5], ["1.125", "2.250", 3375, "4.500"]])
def test_a_workbooks_true_numbers_have_no_decimal_mark(tmp_path, x):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", *x])
        sheet.write_column("B1", ["y", "2,1", 3.9, "6,2", "7,8"])
    close(
        fitline.fit_table(tmp_path / "t.xlsx", "y").coefficients,
        [1.94 / (1.125 if x[0] == 1.125 else 1125)],
    )


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n(1),(2)\n2,4\n3,6\n",
        "x,y,remark\n1,2,good\n2,4,poor\n3,6,average\n",
        "remark,x,y\nnone,1 m,2 kg\nnone,2 m,4 kg\nexported,3 m,6 kg\n",
        "remark,x,y\nmean,1,2\nkind,2,4\nmean,3,6\n",
        "remark,x,y\nTX,1,2\nCA,2,4\nSD,3,6\n",
        "x,y\n$ -,0\n$2,4\n$3,6\n",
    ],
)
def test_rows_that_only_look_like_decoration_are_kept(fit, content):
    answer = fit(content, features="x")
    assert (answer.statistics.rows, answer.coefficients) == (3, [2])


def test_a_number_in_the_data_is_no_header(fit):
    assert refusal(fit, "1,5\n4,7\n2,12\n5,13\n6,15\n", "2").code == "unknown_column"


def test_files_saved_in_different_ways_do_not_share_a_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1.125,2\n3.250,6\n")
    (tmp_path / "b.csv").write_text("x;y\n5,5;11\n7,25;14\n")
    assert refusal(fitline.fit_table, tmp_path, "y").code == "ambiguous_format"


def test_unusual_arrow_types(tmp_path):
    days = pa.array(np.array([1, 2, 3, 4, 5], "M8[D]").astype("M8[s]"), pa.timestamp("s", "+05:30"))
    y = pa.array([2.1, 3.9, 6.2, 7.8, 0]).cast(pa.decimal256(40, 1))
    columns = pa.table({"x": days, "y": y, "w": np.array([1, 1, 1, 1, -999.9], "f4")})
    with pa.ipc.new_file(tmp_path / "t", columns.schema) as out:
        out.write(columns)
    answer = fitline.fit_table(tmp_path / "t", "y", weights="w", na_values="-999.9", missing="drop")
    close(parameters(answer), [0.15, 1.94])


def test_far_flung_cells_are_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    assert refusal(fitline.fit_table, tmp_path / "t.xlsx", "y").code == "limit_exceeded"


@pytest.mark.parametrize(
    ("content", "field", "settled", "slope"),
    [
        ('x,y\n"1,000",1\n"2,000",2\n"4,000",4\n', "decimal", {"thousands": ","}, 0.001),
        ("x;y\n1,000;1\n2,000;2\n4,000;4\n", "decimal", {"decimal": ","}, 1),
        ("x;y\n1.000;1\n2.000;2\n4.000;4\n", "decimal", {"decimal": ","}, 0.001),
        (
            "x,y\n01/02/2024,1\n02/02/2024,2\n04/02/2024,4\n",
            "date_format",
            {"date_format": "%d/%m/%Y"},
            1,
        ),
        ("x,y\n1,2\n3,6\n2,4\n4,8\n5,10\n15,30\n", "skip_footer", {"skip_footer": 1}, 2),
    ],
)
def test_ambiguity_names_the_parameter_that_settles_it(fit, content, field, settled, slope):
    error = refusal(fit, content)
    assert (error.code, error.field, field in error.detail) == ("ambiguous_format", field, True)
    close(fit(content, **settled).coefficients, [slope])


def test_other_columns_settle_a_mark(fit):
    close(fit("x;y\n1.000;0,5\n2.000;1,0\n4.000;2,0\n").coefficients, [0.0005])
    close(fit('x,y\n"1,000",0.5\n"2,000",1.0\n"4,000",2.0\n').coefficients, [0.0005])


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("", "no_rows", "empty"),
        ("x,y\n", "no_rows", "no rows"),
        ("x,y\n1,2\n\n2\n3,4\n", "shape_mismatch", "line 4"),
        ("x,y\n1,2\n2,3,4\n3,4\n5,6\n", "shape_mismatch", "line 3"),
        ("x,y\n1.5,2.1,0.3\n2.5,3.9,0.1\n3.5,6.2,0.7\n", "shape_mismatch", "name every column"),
        ("x,y\n1,2,1\n2,3,9\n3,6,2\n", "shape_mismatch", "line 2"),
        ("s,x,y\n#1,1,2\n#2,2\n#3,3,5\n#4,4,9\n", "shape_mismatch", "line 3"),
        ("x,y\n1,2\n2,4\n3,5\n\nx,y,z\n1,2,3\n4,5,6\n7,8,8\n2,2,2\n", "shape_mismatch", "cell(s)"),
        ("x,z,y\n1,2,3\n-,-,-\n2,1,5\n", "invalid_value", "na_values"),
        ("x,y\n24-01-15,1\n24-01-16,2\n24-01-18,4\n", "ambiguous_format", "date_format"),
        ("x,y\n1,2\n2,3\n3", "shape_mismatch", "cut short"),
        ('x,y\n1,2\n2,3\n3,"4', "malformed_body", "line 4"),
        ("Title\nx,y\n1,2\n2,\n3,4\n", "missing_value", "line 4"),
        ("x,y\n1,2\nNA,NA\n3,4\n", "missing_value", "line 3"),
        ('s,y\n"two\nlines",2\nb,?\n', "invalid_value", "line 4"),
        ("x,y\n1,2\n2,#DIV/0!\n3,4\n", "missing_value", "line 3"),
        ('x,y\n1.5,2\n"2,5",3\n3.5,4\n', "invalid_value", "'2,5'"),
        ("x,y\n1 kg,2\n2 g,3\n3 kg,4\n", "invalid_value", "different units"),
        ("x,y\n5%,2\n0.06,3\n7%,4\n", "invalid_value", "different units"),
        ("x,x,y\n1,2,3\n2,1,5\n", "ambiguous_format", "More than one column"),
        ("x,y,y\n1,2,3\n2,1,5\n", "ambiguous_format", "own name"),
        ("s,y\nnorth,1\nNorth,2\nsouth,3\n", "ambiguous_format", "typed in different ways"),
        ("x,yy\n1,2\n", "unknown_column", "Did you mean 'yy'"),
        ('{"x":1,"y":2}\n\n{"x":2,"y":\n', "malformed_body", "line 3"),
        ("[[1,2],[3,4]]", "unsupported_format", "POST /fit"),
        (b"%PDF-1.7", "unsupported_format", "a PDF"),
        (CLEAN.encode("utf-16-le"), "unsupported_format", "set encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "malformed_body", "cut short"),
    ],
)
def test_faults_are_named(fit, content, code, words):
    error = refusal(fit, content)
    assert (error.code, words in error.detail) == (code, True), error.detail


def test_a_zip_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("t.csv", "__MACOSX/._t.csv", "README.md"):
            archive.writestr(name, CLEAN)
    close(parameters(fitline.fit_table(tmp_path / "t.zip", "y")), EXPECTED, 8)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.csv", CLEAN)
    assert "'t.csv', 'u.csv'" in refusal(fitline.fit_table, tmp_path / "t.zip", "y").detail


def test_overrides_and_roles(fit):
    body = "1:2.1:1\n2:3.9:1\n9:-999:1\n3:6.2:1\n4:7.8:1\n7:0:0\n"
    options = {
        "delimiter": ":",
        "skip_rows": 1,
        "na_values": "-999",
        "missing": "drop",
        "weights": "column_3",
    }
    close(parameters(fit("0:0:0\n" + body, "column_2", **options)), [0.15, 1.94])
    close(fit("x,у\n1,2\n2,4\n5,10\n".encode("cp1251"), "У", encoding="cp1251").coefficients, [2])
    assert (
        fit(CLEAN, exclude=["DAY"]).terms
        == fit(CLEAN, features="size,site").terms
        == ["size", "site=süd"]
    )
    assert refusal(fit, CLEAN, features=["y"]).code == "invalid_option"
    assert codes(fit(numbered("id," + LINES[0], str))) == ["possible_id"]


class TestLateSurprises:
    """Blocks are small, so that the last rows are far beyond the sample and the first block."""

    ROWS = 70_000

    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(text, "BLOCK", 2**16)

    def content(self, early, late, separator=","):
        rows = [f"{early(k)}{separator}{k % 7}{separator}padding\n" for k in range(self.ROWS)]
        return f"x{separator}y{separator}z\n" + "".join(rows) + late + "\n" + "".join(rows[:50])

    def test_a_decimal(self, fit):
        x, y = (
            np.r_[np.arange(self.ROWS) % 5, 1234.5, np.arange(50) % 5],
            np.r_[np.arange(self.ROWS) % 7, 3, np.arange(50) % 7],
        )
        for late, separator in ("1234.5,3,", ","), ("1.234,5;3;", ";"):
            answer = fit(self.content(lambda k: k % 5, late, separator), features="x")
            close(parameters(answer), np.polyfit(x, y, 1)[::-1], 8)

    def test_a_mark_that_could_be_either(self, fit):
        assert (
            refusal(fit, self.content(lambda k: k % 5, "1.234;3;", ";"), features="x").code
            == "ambiguous_format"
        )

    @pytest.mark.parametrize(
        ("early", "late"),
        [
            (lambda k: k % 5, "five,1,"),
            (lambda k: "ab"[k % 2], "5,1,"),
            (lambda k: k, "1,2"),
            (lambda k: k, "1,2,3,4"),
        ],
    )
    def test_an_odd_row(self, fit, early, late):
        error = refusal(fit, self.content(early, late), features="x")
        assert (error.row, f"line {self.ROWS + 2}" in error.detail) == (self.ROWS, True)

    @pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
    def test_a_category(self, fit, encoding):
        answer = fit(
            self.content(lambda k: '"b\nb"' if k % 2 else "c", "añ,50,").encode(encoding),
            features="x",
        )
        assert (answer.terms, answer.statistics.rows) == (["x=b\nb", "x=c"], self.ROWS + 51)
        close(answer.intercept, 50)

    def test_a_day_above_twelve(self, fit):
        answer = fit(self.content(lambda k: f"{k % 9 + 1}/3/2024", "3/14/2024,1,"), features="x")
        assert answer.columns[0].format == "month/day/year"

    def test_a_two_in_a_column_of_flags(self, fit):
        assert fit(self.content(lambda k: k % 2, "2,1,"), features="x", degree=2).terms == [
            "x",
            "x^2",
        ]

    def test_a_first_value(self, fit):
        answer = fit(
            self.content(lambda k: "", "2024-01-01,1,\n2024-01-03,5,"), features="x", missing="drop"
        )
        close(answer.coefficients, [2])


def test_packed_arrow_is_measured_before_it_is_unpacked(tmp_path):
    from fitline.data.files.paths import Found
    from fitline.data.files.reader import File
    from fitline.pipeline import fitting
    from fitline.pipeline.sources import Files

    zeros = pa.table({"x": np.zeros(10**6), "y": np.zeros(10**6)})
    with pa.ipc.new_file(
        tmp_path / "t", zeros.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as out:
        out.write(zeros)
    assert (
        refusal(fitting.fit, {"target": "y"}, Files(Found([File(tmp_path / "t", "", 10**6)]))).code
        == "too_large"
    )
