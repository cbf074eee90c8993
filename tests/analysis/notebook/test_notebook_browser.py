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
from notebook_support import CALLER, RACY, ROOT, own_kernel

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

#: Each wait ends as soon as its condition holds. This is only when to give up.
PATIENCE_SECONDS = 180
CELLS = [
    'from polyregion.analysis.notebook import explore\n\nexplore("tiled.mlir", jj=0)',
    f'from polyregion.affine import parse\n\nexplore(parse({CALLER!r})["caller"])',
    f"\n\n%%mlir racy\n{RACY}",
]
WIDE, NARROW = {"width": 1200, "height": 1400}, {"width": 640, "height": 1400}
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
def address(tmp_path):
    """The address of a notebook with these cells, in a JupyterLab of this test's own."""
    environment, served, token = own_kernel(tmp_path), tmp_path / "served", secrets.token_hex()
    for plugin, settings in SETTINGS.items():
        path = Path(environment["JUPYTERLAB_SETTINGS_DIR"], f"@jupyterlab/{plugin}.jupyterlab-settings")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    served.mkdir()
    shutil.copy(ROOT / "examples/bugs/tiled.mlir", served)
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)), metadata=metadata)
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


class Lab:
    """A notebook in the browser, whose cells are run one after another."""

    def __init__(self, page, expect):
        self.page, self.expect = page, expect
        self.num_run = 0
        # JupyterLab ignores a cell that is run before its kernel has answered.
        page.locator("#jp-main-statusbar").get_by_text("Python 3 | Idle").wait_for()
        page.locator(".jp-SideBar [data-id='filebrowser']").click()

    def run_next(self):
        self.output = self.page.locator(".jp-Cell").nth(self.num_run).locator(".jp-OutputArea")
        self.num_run += 1
        self.page.locator(".jp-Cell").nth(self.num_run - 1).locator(".jp-InputPrompt").click()
        self.page.locator(
            ".jp-NotebookPanel-toolbar [data-command='notebook:run-cell-and-select-next']"
        ).click()

    def row(self, name):
        return self.output.locator(".widget-hbox", has=self.page.get_by_text(name, exact=True))

    def wait_for_value(self, name, value):
        self.expect(self.row(name).locator("input")).to_have_value(
            str(value), timeout=PATIENCE_SECONDS * 1000
        )

    def after(self, action):
        """A digest of the picture that an action brings."""
        picture = self.output.locator("img.widget-image")
        before = picture.get_attribute("src")
        action()
        is_new = "([image, old]) => image.src !== old && image.complete && image.naturalWidth > 0"
        self.page.wait_for_function(is_new, arg=[picture.element_handle(), before])
        pixels = picture.evaluate("async i => [...new Uint8Array(await (await fetch(i.src)).arrayBuffer())]")
        return hashlib.sha256(bytes(pixels)).hexdigest()

    def assert_wraps(self, words):
        """In a narrow window, the line that starts so grows higher, and none of it is cut off."""
        line = self.output.get_by_text(words)
        wide = line.bounding_box()
        self.page.set_viewport_size(NARROW)
        has_wrapped = """([line, height]) => {
            const box = line.getBoundingClientRect();
            return box.height > 1.5 * height && box.right <= window.innerWidth;
        }"""
        self.page.wait_for_function(has_wrapped, arg=[line.element_handle(), wide["height"]])


def moving_a_slider_changes_the_picture(lab):
    handle = lab.row("%ii").locator(".noUi-handle")
    moved = lab.after(lambda: handle.press("ArrowRight"))
    lab.wait_for_value("%ii", 8)
    start = lab.after(lambda: handle.press("ArrowLeft"))
    assert start != moved
    assert lab.after(lambda: handle.press("ArrowRight")) == moved
    assert lab.after(lab.output.get_by_role("button", name="Go to the witness").click) not in (start, moved)
    for name, value in {"%ii": 0, "%jj": 24, "%i": 0, "%j": 29}.items():
        lab.wait_for_value(name, value)


def it_opens_on_the_worst_finding(lab):
    lab.wait_for_value("%i", 8)
    options = lab.output.locator("option").all_text_contents()
    assert [text.split()[0] for text in options] == ["safe", "conditional", "safe", "out-of-bounds"]
    assert lab.output.locator("select").evaluate("menu => menu.selectedIndex") == 3
    lab.output.get_by_text("call of @fill is out of bounds").wait_for()


def a_typed_value_widens_its_slider(lab):
    box = lab.row("%n").locator("input")
    box.fill("500")
    lab.after(lambda: box.press("Enter"))
    handle = lab.row("%n").locator(".noUi-handle")
    for name, value in {"aria-valuenow": "500.0", "aria-valuemax": "1000.0"}.items():
        lab.expect(handle).to_have_attribute(name, value, timeout=PATIENCE_SECONDS * 1000)


def test_the_explorer_and_the_magic(address, tmp_path):
    """It is one test, since JupyterLab and its kernel take long to start."""
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport=WIDE)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(address)
        lab = Lab(page, api.expect)
        lab.run_next()
        moving_a_slider_changes_the_picture(lab)
        page.screenshot(path=tmp_path / "sliders.png")
        lab.assert_wraps("first at %ii = 0")
        page.screenshot(path=tmp_path / "narrow.png")
        page.set_viewport_size(WIDE)

        lab.run_next()
        it_opens_on_the_worst_finding(lab)
        a_typed_value_widens_its_slider(lab)

        lab.run_next()
        lab.output.get_by_text("racy:7:5:").wait_for()
        page.screenshot(path=tmp_path / "call.png")
        lab.assert_wraps("racy:7:5:")
        browser.close()
