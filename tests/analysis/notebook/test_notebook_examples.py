"""Every notebook runs, from examples/ and the installed package alone, and says what is stored in it."""

import re
import runpy
import shutil

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from notebook_support import ROOT, own_kernel
from PIL import Image

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    """For each cell, the text and HTML that it shows, and the number of its pictures."""
    found = []
    for cell in notebook.cells:
        shown = (output for output in cell.get("outputs", ()) if output.get("name") != "stderr")
        bundles = [output.get("data") or {"text/plain": output.text} for output in shown]
        words = (b.get("text/html", b["text/plain"]) for b in bundles if "image/png" not in b)
        found.append(("".join(words), sum("image/png" in bundle for bundle in bundles)))
    return found


@each_notebook
def test_it_runs_and_its_stored_outputs_are_current(path, tmp_path, monkeypatch):
    for name, value in own_kernel(tmp_path).items():
        monkeypatch.setenv(name, value)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(path, 4)
    stored = outputs(notebook)
    NotebookClient(notebook, timeout=300, startup_timeout=180).execute(cwd=str(tmp_path / "notebooks"))
    assert outputs(notebook) == stored, "run `python notebooks/refresh.py`"


@each_notebook
def test_it_is_stored_small_with_a_picture_and_no_local_path_or_noqa(path):
    text = path.read_text()
    assert any(pictures for _, pictures in outputs(nbformat.reads(text, 4)))
    assert len(text) < 200_000
    assert "noqa" not in text
    assert not re.search(
        r"(?<![\w.])/(tmp|home|Users|work|var)/|ipykernel_", re.sub('"image/png".*', "", text)
    )


def test_the_readme_picture_is_made_by_its_script(tmp_path):
    runpy.run_path(ROOT / "docs/images/make_picture.py")["main"](tmp_path / "made.png")
    # Small copies, since fonts and spacing differ a little between versions of matplotlib.
    made, stored = (
        np.asarray(Image.open(path).convert("RGB").resize((24, 12), Image.Resampling.BOX), float)
        for path in (tmp_path / "made.png", ROOT / "docs/images/overflow.png")
    )
    assert np.abs(made - stored).mean() < 6
