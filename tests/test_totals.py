"""Totals are found by their arithmetic wherever they stand, and ordinary rows are left alone."""

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.data.files import text
from tests.support import close, codes, parameters, refusal

NAMES = [
    "Arden",
    "Brill",
    "Colne",
    "Derry",
    "Esher",
    "Frome",
    "Goole",
    "Hythe",
    "Ifield",
    "Jarrow",
    "Kendal",
    "Leek",
    "Marlow",
]
X, Y = [12, 18, 25, 31, 44, 52], [3.1, 4.4, 6.2, 7.1, 10.4, 12.2]
ROWS = [f"{name},{x},{y}" for name, x, y in zip(NAMES, X, Y, strict=False)]
LINE = np.polyfit(X, Y, 1)[::-1]
EAST, WEST = ROWS[:3], ROWS[3:]
TABLES = {
    "at the foot": [*ROWS, "Итого,182,43.4"],
    "sorted into the middle": [*EAST, "World,182,43.4", *WEST],
    "with no label": [*ROWS, ",182,43.4"],
    "of one column": [*ROWS, "Summe,,43.4"],
    "above their groups": ["East,55,13.7", *EAST, "West,127,29.7", *WEST],
    "on two levels": [
        *(*ROWS[:2], "Sub,30,7.5", *ROWS[2:4], "Sub,56,13.3", "North,86,20.8"),
        *(*ROWS[4:], "Sub,96,22.6", "South,96,22.6", "All,182,43.4"),
    ],
    "with a group of one": [*ROWS[:3], "A,55,13.7", ROWS[3], "B,31,7.1", *ROWS[4:], "C,96,22.6"],
    "means of groups": [*EAST, "Moyenne,18.33,4.57", *WEST, "Moyenne,42.33,9.90"],
    "a block of statistics": [
        *ROWS,
        *("Count,6,6", "Min,12,3.1", "Mean,30.33,7.233", "SD,15.32,3.488", "Max,52,12.2"),
    ],
    "a rounded mean": [*ROWS, "Average,30.3,7.2"],
    "sum and mean": [*ROWS, "", "Total,182,43.4", "Average,30.3,7.2"],
}


@pytest.mark.parametrize("name", TABLES)
def test_totals_are_skipped(fit, name):
    answer = fit("\n".join(["shop,x,y", *TABLES[name]]), features="x")
    close(parameters(answer), LINE)
    assert (answer.statistics.rows, codes(answer)) == (6, ["lines_skipped"])


def test_a_label_in_a_column_of_numbers(fit):
    rows = [f"{year},{y}" for year, y in zip(range(2019, 2025), Y, strict=True)]
    answer = fit("\n".join(["year,y", *rows, "合計,43.4"]))
    assert (answer.statistics.rows, "'合計'" in answer.warnings[0].message) == (6, True)


@pytest.mark.parametrize("label", ["All", None])
def test_a_shuffled_cube(random, label):
    frame = pd.DataFrame({"site": list("aaabbb"), "kind": list("pqrpqr"), "x": X, "y": Y})
    margins = [frame.groupby(key, as_index=False)[["x", "y"]].sum() for key in ("site", "kind")]
    cube = pd.concat([frame, *margins, frame[["x", "y"]].sum().to_frame().T])
    cube = (cube.fillna(label) if label else cube).sample(frac=1, random_state=3)
    close(parameters(fitline.fit_table(cube, "y", features="x")), LINE)


def test_what_pandas_describes(fit):
    frame = pd.DataFrame({"x": X, "y": Y})
    close(parameters(fit(pd.concat([frame, frame.describe()]).to_csv())), LINE)


def test_margins_of_a_frame():
    frame = pd.DataFrame({"site": list("aabbcc"), "sex": ["men", "women"] * 3, "x": X, "y": Y})
    sums = frame.groupby("site", as_index=False)[["x", "y"]].sum().assign(sex="both")
    table = pd.concat([frame, sums]).sort_values("site", kind="stable")
    close(parameters(fitline.fit_table(table, "y", features="x")), LINE)
    batch = fitline.fit_batch(table, target="y", features="x", group_by="sex")
    assert [result.id for result in batch.results] == ["men", "women"]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, "Total,60,14.1"],  # a company
        ["a,1,2", "b,1,2", "c,2,4", "d,4,8", "e,8,16", "f,16,32"],
        [
            f"{name},{x},{2 * x}"
            for name, x in zip(NAMES, [1, 2, 3, 5, 8, 13, 21, 34], strict=False)
        ],
        [f"{name},{x},{3 * x}" for name, x in zip(NAMES, [-2, -1, 0, 1, 2], strict=False)],
        [f"2024-01-0{day},{x},{2 * x}" for day, x in enumerate([1, 2, 3, 4, 10], 1)],
        [f"{name},{x},{x / 2}" for name, x in zip(NAMES, [5, 5, 7, 7, 9, 9, 11, 11], strict=False)],
    ],
)
def test_ordinary_rows_are_data(fit, rows):
    assert fit("\n".join(["label,x,y", *rows]), features="x").statistics.rows == len(rows)


def test_a_doubtful_total_is_settled_by_an_option(fit):
    bare = [row.partition(",")[2] for row in TABLES["above their groups"]]
    content = "\n".join(["x,y", *bare])
    error = refusal(fit, content)
    assert (error.code, error.field) == ("ambiguous_format", "totals")
    close(parameters(fit(content, totals="skip")), LINE)
    assert fit(content, totals="keep").statistics.rows == 8
    stale = "\n".join(["shop,x,y", *ROWS, "Total,170,40.3"])
    assert refusal(fit, stale, features="x").field == "skip_footer"


@pytest.mark.parametrize("group", [10, 20_000, 60_000])
@pytest.mark.parametrize("where", ["shop", "x"])
def test_totals_of_a_large_file(fit, monkeypatch, random, group, where):
    monkeypatch.setattr(text, "BLOCK", 2**17)
    x = random.uniform(1, 50, 60_000).round(2)
    frame = pd.DataFrame({"shop": "north", "x": x, "z": x[::-1], "y": (2 * x + x % 3).round(2)})
    parts = [
        each
        for start in range(0, len(frame), group)
        for part in [frame[start : start + group]]
        for each in (
            part.to_csv(header=False, index=False),
            f"{'all' * (where == 'shop')},{round(part.x.sum(), 2) if where == 'shop' else 'all'},"
            f"{part.z.sum():.2f},{part.y.sum():.2f}\n",
        )
        if group > 10 or start < 6000
    ]
    options = {"totals": "skip"} if (group, where) == (20_000, "x") else {}
    answer = fit("shop,x,z,y\n" + "".join(parts), features=["x", "z"], **options)
    kept = frame if group > 10 else frame[:6000]
    assert (answer.statistics.rows, codes(answer)) == (len(kept), ["lines_skipped"])
    expected = np.linalg.lstsq(np.c_[np.ones(len(kept)), kept.x, kept.z], kept.y)[0]
    close(parameters(answer), expected, 8)


def clean_table(random):
    rows, columns = int(random.choice([5, 6, 8, 12, 30, 100])), int(random.integers(1, 5))
    draw = [
        lambda: random.normal(0, 10, rows),
        lambda: random.uniform(0, 100, rows),
        lambda: random.lognormal(3, 1, rows),
        lambda: random.integers(1, 10, rows),
        lambda: np.arange(rows) + 1.0,
    ]
    digits = int(random.integers(0, 4))
    table = {f"x{k}": draw[random.integers(5)]().round(digits) for k in range(columns)}
    table["y"] = (2 * table["x0"] + random.normal(0, 3, rows)).round(max(digits, 1))
    labels = [
        None,
        ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(rows)],
        random.choice(["north", "south", "east", "west"], rows),
        [f"S{k}" for k in range(rows)],
    ][random.integers(4)]
    if random.random() < 0.3:
        table["kind"] = list(random.choice(["new", "old", "used"], rows))
    return table if labels is None else {"label": list(labels), **table}


def test_clean_tables_are_never_refused_and_lose_no_row(random):
    for _ in range(600):
        table = clean_table(random)
        answer = fitline.fit(data=table, target="y", features="x0")
        assert answer.statistics.rows == len(table["y"]), table
