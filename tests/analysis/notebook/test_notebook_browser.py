"""The explorer in real JupyterLab, in headless Chromium. Nothing here leaves 127.0.0.1."""

import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from notebook_support import ROOT, own_kernel

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

#: Each wait ends as soon as its condition holds. This is only when to give up.
PATIENCE_SECONDS = 180
CELL = """\
from polyregion.affine import parse_file
from polyregion.analysis.notebook import explore

explore(parse_file("tiled.mlir")["brighten"])"""
QUIET_LAB = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.terminals_enabled=False",
    "--LanguageServerManager.autodetect=False",
]
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook with one cell, in a JupyterLab of this test's own."""
    environment, served, token = own_kernel(tmp_path), tmp_path / "served", secrets.token_hex()
    for plugin, settings in SETTINGS.items():
        path = Path(environment["JUPYTERLAB_SETTINGS_DIR"], f"@jupyterlab/{plugin}.jupyterlab-settings")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    served.mkdir()
    shutil.copy(ROOT / "examples/bugs/tiled.mlir", served)
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=metadata)
    nbformat.write(notebook, served / "explore.ipynb")
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    with open(tmp_path / "lab.log", "w") as log:
        server = subprocess.Popen(
            command + QUIET_LAB,
            cwd=served,
            env=os.environ | environment | {"JUPYTER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        port = wait_for_port(server, Path(environment["JUPYTER_RUNTIME_DIR"]))
        yield f"http://127.0.0.1:{port}/lab/tree/explore.ipynb?token={token}"
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()
        print((tmp_path / "lab.log").read_text())


def wait_for_port(server, runtime):
    """The server writes a file with its port once it is listening."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for path in runtime.glob("jpserver-*.json"):
            if (text := path.read_text()).endswith("}"):
                return json.loads(text)["port"]
        time.sleep(0.1)
    pytest.fail("JupyterLab did not start")


def test_moving_a_slider_changes_the_picture(lab, tmp_path):
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 1200, "height": 1100})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(lab)
        # JupyterLab ignores a cell that is run before its kernel has answered.
        page.locator("#jp-main-statusbar").get_by_text("Python 3 | Idle").wait_for()
        page.locator(".jp-NotebookPanel-toolbar [data-command='notebook:run-cell-and-select-next']").click()
        picture = page.locator("img.widget-image")

        def slider(name):
            return page.locator(".widget-slider", has=page.get_by_text(name, exact=True))

        def wait_for_value(name, value):
            readout = slider(name).locator(".widget-readout")
            api.expect(readout).to_have_text(str(value), timeout=PATIENCE_SECONDS * 1000)

        def after(action):
            """A digest of the picture that an action brings."""
            before = picture.get_attribute("src")
            action()
            is_new = "([image, old]) => image.src !== old && image.complete && image.naturalWidth > 0"
            page.wait_for_function(is_new, arg=[picture.element_handle(), before])
            pixels = picture.evaluate(
                "async i => [...new Uint8Array(await (await fetch(i.src)).arrayBuffer())]"
            )
            return hashlib.sha256(bytes(pixels)).hexdigest()

        handle = slider("%ii").locator(".noUi-handle")
        moved = after(lambda: handle.press("ArrowRight"))
        wait_for_value("%ii", 8)
        start = after(lambda: handle.press("ArrowLeft"))
        assert start != moved
        assert after(lambda: handle.press("ArrowRight")) == moved

        assert after(page.get_by_role("button", name="Go to the witness").click) not in (start, moved)
        for name, value in {"loop_depth": 4, "%ii": 0, "%jj": 24, "%i": 0, "%j": 29}.items():
            wait_for_value(name, value)
        page.screenshot(path=tmp_path / "explorer.png")
        browser.close()
