"""`check --format html`, as headless Chromium shows it from a local file."""

import base64
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, overflow

from polyregion.analysis.cli import shards
from polyregion.analysis.cli.commands import check
from polyregion.analysis.lint import findings
from polyregion.analysis.lint.formats import page as page_format

OFFLINE = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
MARKUP = "<img src=x onerror=document.title=1>é&amp;"
UNREAD = (
    "func.func @g(%A: memref<4xf32>) {\n  my.fill %A : memref<4xf32>\n  return\n}\nfunc.func @b() {\n ]\n}\n"
)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(cli, browser, tmp_path):
    """Runs `check`, and opens its page in a narrow window. The page may load nothing but itself."""
    page, requests = browser.new_page(viewport={"width": 420, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))

    def run(*arguments):
        result = cli("check", *arguments, "--format", "html")
        (tmp_path / "report.html").write_text(result.out, encoding="ascii")
        page.goto((tmp_path / "report.html").as_uri())
        return result.status, page

    yield run
    assert {url for url in requests if not url.startswith("data:")} == {(tmp_path / "report.html").as_uri()}
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    targets = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length"
    assert page.evaluate(targets) == 0
    page.close()


def test_the_page_has_every_finding_with_its_source_and_picture(cli, opened, tmp_path):
    from matplotlib.image import imread

    (tmp_path / "unread.mlir").write_text(UNREAD)
    paths = ROOT / "examples/bugs/blur.mlir", ROOT / "examples/bugs/stencil.py", "unread.mlir"
    files = json.loads(cli("check", *paths, "--format", "json").out)["files"]
    expected = sorted((found for file in files for found in file["findings"]), key=lambda f: f["severity"])
    status, page = opened(*paths)
    assert (status, page.inner_text("h1")) == (2, "polyregion: some input could not be read")
    assert page.locator("#findings h3 b").all_inner_texts() == [found["message"] for found in expected]
    for card, found in zip(page.locator("#findings article").all(), expected, strict=True):
        assert card.locator("img").count() == (found["rule"] == "out-of-bounds")
    for image in page.locator("img").all():
        assert image.evaluate("image => image.naturalWidth") > 400
        pixels = imread(io.BytesIO(base64.b64decode(image.get_attribute("src").partition(",")[2])))
        assert ((pixels[..., 0] > 0.5) & (pixels[..., 1] < 0.2)).sum() > 1000, "no cell is red"
    assert page.locator("#unchecked h3 b").all_inner_texts() == [
        "expected an operation",
        "my.fill takes a memref and is not checked",
    ]
    page.locator("#findings h3 a").first.click()
    assert page.inner_text(":target").endswith(paths[0].read_text().split("\n")[expected[0]["line"] - 1])
    assert expected[0]["message"] in page.inner_text(":target + .said")


def test_users_text_stays_text(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_can_draw", lambda: False)
    text = overflow(comment=f"// {MARKUP}") + overflow(f'"{MARKUP}"', "%n")
    (tmp_path / f"{MARKUP}.mlir").write_text(text, encoding="utf-8")
    status, page = opened(".")
    assert (status, page.title(), page.locator("img").count()) == (1, "polyregion: failed", 0)
    for part in ("#findings h3 a", "#findings pre", "#findings .warning b", "td", ".source"):
        assert MARKUP in page.locator(part).first.inner_text()
    assert "With the notebook extra" in page.inner_text("#findings")


def test_a_notebook_and_a_long_file(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_can_draw", lambda: False)
    cells = ["from numba import njit", "@njit\ndef f(a, b):\n    return a[b[0] * b[1]]"]
    (tmp_path / "a.ipynb").write_text(
        json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells]})
    )
    (tmp_path / "b.mlir").write_text("// far away\n" * 400 + overflow(limit="%n"))
    status, page = opened(".")
    assert (status, page.title()) == (0, "polyregion: passed")
    page.locator("#unchecked h3 a").first.click()
    assert page.inner_text(":target") == "3    return a[b[0] * b[1]]"
    assert 0 < page.inner_text("#source").count("far away") < 10


def test_the_page_does_not_depend_on_the_processes(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "MIN_BYTES", 100)
    monkeypatch.setattr(findings, "MAX_PICTURES", 1)
    monkeypatch.setattr(page_format, "MAX_PICTURES", 1)
    (tmp_path / "a.mlir").write_text(overflow() + "\n" * 400 + overflow("g"))
    alone, shared = (cli("check", "a.mlir", "--format", "html", "--jobs", jobs).out for jobs in (1, 2))
    assert alone == shared and alone.count("<img") == 1 and "Only the first 1 overflows" in alone


def test_the_table_of_files_counts_a_race_and_reads_in_a_narrow_window(opened):
    _, page = opened(ROOT / "examples/bugs/matmul.py")
    row = dict(zip(page.locator("th").all_inner_texts(), page.locator("td").all_inner_texts(), strict=True))
    assert (row["Errors"], row["Out of bounds"], row["Unreadable"]) == ("2", "0", "0")
    assert page.locator("td").first.bounding_box()["width"] > 150


def test_sizes_that_disagree_get_no_picture_of_valid_cells(cli):
    copy = """func.func @f(%A: memref<6xf32>, %B: memref<7xf32>) {
      %C = memref.cast %B : memref<7xf32> to memref<?xf32>
      memref.copy %A, %C : memref<6xf32> to memref<?xf32>
      return
    }"""
    result = cli("check", "-", "--format", "html", stdin=copy)
    assert result.status == 1 and "shapes that differ" in result.out and "<img" not in result.out


def test_the_backend_of_another_environment_costs_no_picture():
    command = [sys.executable, "-m", "polyregion.analysis.lint", "check", "-", "--format", "html"]
    environment = os.environ | {"MPLBACKEND": "missing"}
    done = subprocess.run(
        command, input=overflow(), env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout.count("<img")) == (1, 1)


def test_no_page_says_passed_of_a_run_that_ends_in_an_error(cli):
    result = cli("check", "-", "--format", "html", "--assume", "%typo > 0", stdin=overflow(limit=4))
    assert (result.status, result.out) == (2, "") and "%typo" in result.err
