import io
import json
import subprocess
import sys

import pandas as pd
import pytest
import statsmodels.formula.api as smf

from fitline.cli import main, terminal
from tests.support import FITLINE, SAMPLE, close

THEIRS = smf.ols("extension_mm ~ load_kg + temperature_c + metal", pd.read_csv(SAMPLE)).fit()
SLOPES = THEIRS.params[["load_kg", "temperature_c", "metal[T.steel]"]]
FIT = ("fit", SAMPLE, "--target", "extension_mm")


@pytest.fixture
def run(monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fitline", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main.run()
        return stopped.value.code, *capfd.readouterr()

    return run


def test_standard_input_in_a_real_process():
    done = subprocess.run(
        [*FITLINE, "fit", "-", "--target", "extension_mm"],
        input=SAMPLE.read_bytes(),
        capture_output=True,
        check=True,
    )
    assert f"{SLOPES['load_kg']:.6g}" in done.stdout.decode()
    assert f"R-squared {THEIRS.rsquared:.6g}" in done.stdout.decode()
    assert done.stderr == b""


@pytest.mark.parametrize("remote", [False, True])
def test_fit_save_plot_and_predict(run, tmp_path, url, remote):
    where = ["--url", url] * remote
    _, out, _ = run(*FIT, "--json", "--save", tmp_path / "m", "--plot", tmp_path / "p.png", *where)
    close(json.loads(out)["coefficients"], SLOPES)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    _, out, _ = run("predict", tmp_path / "m", SAMPLE, "--confidence", 0.9, *where)
    expected = THEIRS.get_prediction().summary_frame(0.1).drop(columns="mean_se")
    close(pd.read_csv(io.StringIO(out)), expected, 9)


def test_new_rows_must_be_complete_and_in_the_fits_units(run, tmp_path):
    (tmp_path / "fit.csv").write_text("x,y\n1 kg,2\n3 kg,6.1\n4 kg,8\n")
    run("fit", tmp_path / "fit.csv", "--target", "y", "--save", tmp_path / "m")
    for content, words in ("x\n500 g\n", "in kg, not in g"), ("x\n1\n\n3\n", "line 3"):
        (tmp_path / "new.csv").write_text(content)
        assert words in run("predict", tmp_path / "m", tmp_path / "new.csv")[0]


def test_flags_reach_the_fit(run):
    _, out, _ = run(
        *FIT,
        "--features",
        "load_kg",
        "--no-fit-intercept",
        "--degree",
        2,
        "--method",
        "GD",
        "--json",
    )
    answer = json.loads(out)
    assert (answer["terms"], answer["intercept"], answer["method"]) == (
        ["load_kg", "load_kg^2"],
        0,
        "gradient_descent",
    )
    assert [line.split()[0] for line in run(*FIT, "--group-by", "metal")[1].splitlines()] == [
        "Series",
        "steel",
        "brass",
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("fit", "absent.csv", "--target", "y"), "No file matches"),
        (("fit", SAMPLE, "--target", "extension"), "Did you mean 'extension_mm'"),
        (("fit", SAMPLE), "target is required"),
        ((*FIT, "--degree", "two"), "degree should be"),
        ((*FIT, "--target", "load_kg"), "--target is given twice"),
        ((*FIT, "--alpha", "1"), "No such option"),
        ((*FIT, "--plot", "p.gif"), ".svg or .png"),
        ((*FIT, "--save", "/absent/m.json"), "No such file"),
        (("predict", SAMPLE, SAMPLE), "not JSON"),
    ],
)
def test_errors_are_one_line(run, arguments, words):
    status, out, err = run(*arguments)
    message = status if isinstance(status, str) else err
    assert (bool(status), out, len(message.splitlines())) == (True, "", 1)
    assert words in message


def test_names_cannot_drive_the_terminal(run, tmp_path):
    (tmp_path / "t.csv").write_text("\x1b[2Ja[bold],y\n1,2\n3,5\n4,4\n")
    out = run("fit", tmp_path / "t.csv", "--target", "y")[1]
    assert "\x1b" not in out
    assert "\\x1b[2Ja[bold]" in out


def test_progress_shows_on_a_terminal(run, monkeypatch, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_bytes(SAMPLE.read_bytes())
    monkeypatch.setattr(terminal, "PATIENCE", 0)
    assert run("fit", tmp_path, "--target", "extension_mm")[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Reading" in run("fit", tmp_path, "--target", "extension_mm")[2]


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *FITLINE[1:], "fit", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--learning-rate" in done.stdout
    assert not {"numba", "numpy", "polars", "fastapi", "httpx"} & set(done.stderr.split())
