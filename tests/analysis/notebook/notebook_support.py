"""Reads pictures back, as a person would: by their colours, legends and text."""

import json
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from polyregion.affine import parse, parse_file

ROOT = Path(__file__).resolve().parents[3]


def example(name):
    return parse_file(ROOT / "examples" / f"{name}.mlir")


def function(text):
    return parse(text).functions[0]


def axes():
    return Figure().add_subplot()


def cells(ax):
    """For each entry of the legend, the first row and column of each square of its colour."""
    (mesh,) = [each for each in ax.collections if isinstance(each, QuadMesh)]
    handles = ax.get_legend().legend_handles if ax.get_legend() else []
    words = {to_hex(h.get_facecolor()): h.get_label() for h in handles if isinstance(h, Patch)}
    corners, numbers, found = mesh.get_coordinates() + 0.5, mesh.get_array(), {}
    colours = mesh.to_rgba(numbers)
    for y, x in zip(*np.nonzero(~np.ma.getmaskarray(numbers)), strict=True):
        found.setdefault(words[to_hex(colours[y, x])], set()).add(tuple(map(int, corners[y, x][::-1])))
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


def title(ax):
    return " ".join(ax.get_title().split())


def layout_faults(ax):
    """Texts that overlap one another, or stick out of the figure."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    texts = [ax.title, *ax.texts, *(ax.get_legend().get_texts() if ax.get_legend() else ())]
    for side in (ax.xaxis, ax.yaxis) if ax.axison else ():
        low, high = sorted(side.get_view_interval())
        texts += [side.label, *(t.label1 for t in side.get_major_ticks() if low <= t.get_loc() <= high)]
    boxes = [
        (t.get_text(), t.get_window_extent(canvas.get_renderer()).padded(-0.5)) for t in texts if t.get_text()
    ]
    faults = [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)]
    return faults + [text for text, box in boxes if ax.figure.bbox.count_contains(box.corners()) < 4]


def own_kernel(folder):
    """Environment variables under which Jupyter's `python3` is this interpreter, with no user's settings."""
    spec = folder / "data/kernels/python3"
    spec.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (spec / "kernel.json").write_text(
        json.dumps({"argv": argv, "display_name": "Python 3", "language": "python"})
    )
    names = (
        "JUPYTER_CONFIG_DIR JUPYTER_RUNTIME_DIR JUPYTERLAB_SETTINGS_DIR JUPYTERLAB_WORKSPACES_DIR IPYTHONDIR"
    )
    own = {name: str(folder / name.lower()) for name in names.split()}
    return own | {
        "JUPYTER_PATH": str(folder / "data"),
        "JUPYTER_DATA_DIR": str(folder / "data"),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }
