"""The web page and /docs, in real Chromium."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import fitline
from tests.support import SAMPLE, serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
SPRING = fitline.fit_table(SAMPLE, "extension_mm", features="load_kg")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def blank(browser):
    page, faults, origins = browser.new_page(), [], set()
    # Chromium itself logs each 4xx answer. Those are the API's refusals, which the page shows.
    page.on(
        "console",
        lambda note: (
            faults.append(note.text)
            if note.type == "error" and "status of 4" not in note.text
            else None
        ),
    )
    page.on(
        "response", lambda response: faults.append(response.url) if response.status == 404 else None
    )
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request",
        lambda request: (
            origins.add(request.url.split("/")[2]) if request.url.startswith("http") else None
        ),
    )
    yield page
    assert faults == []
    assert origins == {page.url.split("/")[2]}
    page.close()


@pytest.fixture
def page(blank, url):
    blank.goto(url)
    settled(blank)
    return blank


def settled(page):
    page.wait_for_selector("#results[aria-busy=false]")


def drawn(page, kind):
    expect(page.locator("#plot")).to_have_attribute("data-kind", kind)
    return page.locator("#plot").evaluate(
        "image => image.decode().then(() => image.naturalWidth > 0)"
    )


def test_it_opens_fitted_and_hands_over_working_calls(page, tmp_path):
    expect(page.locator("#equation")).to_have_text(SPRING.equation)
    expect(page.locator("#coefficients tbody tr")).to_have_count(2)
    assert drawn(page, "fit")
    for link, name in ("#model", "model.json"), ("#data-link", "data.csv"):
        with page.expect_download() as download:
            page.click(link)
        download.value.save_as(tmp_path / name)
    assert fitline.predict(tmp_path / "model.json", [1]) == SPRING.predict([1])
    curl = subprocess.check_output(page.inner_text("#curl"), shell=True, cwd=tmp_path)
    assert json.loads(curl)["equation"] == SPRING.equation
    python = subprocess.check_output(
        [sys.executable, "-c", page.inner_text("#python")], cwd=tmp_path
    )
    assert python.decode().startswith(SPRING.equation)


def test_pasted_cells_with_markup(page):
    name = "<img src=x onerror=alert(1)>'"
    page.fill("#data", f"{name}\tout\n1\t2,1\n2\t3,9\n3\t6,2\n4\t7,8")
    expect(page.locator("#equation")).to_have_text(f"out = 0.15 + 1.94·{name}")
    expect(page.locator("main img")).to_have_count(1)


def test_an_uploaded_file(page):
    page.set_input_files(
        "#file",
        {
            "name": "t.csv",
            "mimeType": "text/csv",
            "buffer": "a;b\n1;3\n2;5\n4;9\n".encode("utf-16"),
        },
    )
    expect(page.locator("#equation")).to_have_text("b = 1 + 2·a")
    expect(page.locator("#warnings")).to_contain_text("fits every row")


def test_errors_stand_beside_the_control_at_fault(page):
    page.fill("#data", "a,b\n1,3\n2,\n4,9\n5,11.5")
    expect(page.locator(".field:has(#missing) .error")).to_contain_text("line 3")
    expect(page.locator("#coefficients tr")).to_have_count(0)
    page.select_option("#missing", "drop")
    page.fill("#degree", "0")
    expect(page.locator(".field:has(#degree) .error")).to_be_visible()
    page.fill("#degree", "")
    expect(page.locator("#warnings")).to_contain_text("1 row has a missing value")
    page.fill("#data", "a,b\n1,3\n2,x\n4,9")
    expect(page.locator(".field:has(#data) .error")).to_contain_text("'x'")


def test_descent_by_keyboard_until_it_diverges(page):
    page.focus("[name=method]:checked")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#figures")).to_contain_text("Iterations")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(page.locator(".field:has(#rate) .error")).to_contain_text("diverges")
    settled(page)
    assert drawn(page, "loss")


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.check("[value=diagnostics]")
    settled(page)
    assert drawn(page, "diagnostics")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_asks_for_the_key_behind_a_prefix(blank):
    with serving(api_key="sesame", root_path="/tools/fitline") as server:
        blank.goto(f"{server.url}/tools/fitline/")
        blank.fill("#key", "wrong")
        expect(blank.locator(".field:has(#key) .error")).to_contain_text("needs its API key")
        blank.fill("#key", "sesame")
        expect(blank.locator("#equation")).to_have_text(SPRING.equation)
        settled(blank)


def test_the_reference_runs_its_example(blank, url):
    blank.goto(f"{url}/docs")
    blank.click("#operations-default-fit .opblock-summary-control")
    blank.click("button.execute")
    expect(blank.locator(".live-responses-table")).to_contain_text("y = 0.15 + 1.94·x")
