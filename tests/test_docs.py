"""The manual is true: it names what is served, and its examples run against a real port."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fitline
from fitline.api.settings import Settings
from fitline.errors import STATUS
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "openapi.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = (ROOT / "openapi.md").read_text(encoding="utf-8")
OPAQUE = {"Model", "Feature", "Format", "Vectors", "Uncertainty", "Learned", "FixedEffects"}


def named(text):
    return set(re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL)))


def test_the_reference_matches_the_served_schema(http):
    schema = http.get("/openapi.json").json()
    operations = {
        f"{method.upper()} {path}": each
        for path, item in schema["paths"].items()
        for method, each in item.items()
    }
    assert {name for name in named(MANUAL) if re.match("(GET|POST) /.", name)} == set(operations)
    fields = {
        name
        for title, each in schema["components"]["schemas"].items()
        if title not in OPAQUE
        for name in each["properties"]
    }
    fields |= {
        parameter["name"]
        for each in operations.values()
        for parameter in each.get("parameters", [])
    }
    assert fields | set(STATUS) <= named(MANUAL)

    warnings = set(
        re.findall(
            r'Notice\(\s*"(\w+)"',
            "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("service/**/*.py")),
        )
    )
    rows = re.findall(r"^\| (`[a-z].*?) \| (.*?) \|", MANUAL, re.MULTILINE)
    assert (
        warnings
        <= {name for names, _ in rows for name in named(names)}
        <= fields | warnings | {"X", "Y"}
    )
    for names, default in rows:
        for name in (
            named(names) & schema["components"]["schemas"]["FitRequest"]["properties"].keys()
        ):
            served = schema["components"]["schemas"]["FitRequest"]["properties"][name].get(
                "default"
            )
            if served and name != "method":
                assert str(served).lower() in default


def test_every_setting_is_documented_with_its_default():
    rows = dict(
        re.findall(
            r"^\| (`FITLINE.*?) \| (.*?) \|",
            (ROOT / "docs/running.md").read_text(encoding="utf-8"),
            re.MULTILINE,
        )
    )
    defaults = {name: default for names, default in rows.items() for name in named(names)}
    for name, field in Settings.model_fields.items():
        shown = defaults[f"FITLINE_{name.upper()}"]
        assert not isinstance(field.default, int) or shown == str(field.default).lower()


def test_the_public_names_exist():
    assert all(getattr(fitline, name) for name in fitline.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def shows(answer, shown):
    if isinstance(shown, dict):
        return all(shows(answer[key], value) for key, value in shown.items())
    if isinstance(shown, list):
        return all(shows(*pair) for pair in zip(answer, shown, strict=True))
    return answer == (pytest.approx(shown, rel=1e-5) if isinstance(shown, float) else shown)


@pytest.fixture
def run(url, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        command = [
            str(word).replace("localhost:8000", url.removeprefix("http://")) for word in command
        ]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "FITLINE_URL": url},
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```sh" in page.read_text(encoding="utf-8")],
    ids=lambda page: page.name,
)
def test_the_manuals_examples(page, run):
    printed = ""
    for language, code in re.findall(
        r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
    ):
        if language == "json":
            assert shows(json.loads(printed), json.loads(code)), printed
        elif language != "text":
            printed = run(*(["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]), code)
            assert printed


def test_the_example_scripts(run):
    line, springs = map(json.loads, run("sh", "examples/curl.sh").splitlines())
    assert (line["equation"], springs["statistics"]["rows"]) == ("y = 0.15 + 1.94·x", 48)
    fitted = re.findall(
        r"slope (\S+) +intercept (\S+)", run(sys.executable, "examples/three_methods.py")
    )
    assert [list(map(float, pair)) for pair in fitted] == [pytest.approx([1.5, 0.1], abs=0.1)] * 3
    assert float(
        re.search(r"at 10.0: +(\S+),", run(sys.executable, "examples/line.py"))[1]
    ) == pytest.approx(15, abs=0.6)
    assert float(run(sys.executable, "examples/plane.py").split()[-1]) == pytest.approx(22, abs=0.6)


def test_the_image_can_compile_its_kernels(run):
    (code,) = re.findall(r'python -c "(.*?)"', (ROOT / "Dockerfile").read_text())
    assert run(sys.executable, "-c", code) == ""
