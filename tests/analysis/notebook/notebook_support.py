"""Reads pictures back, as a person would: by their colours, legends and text."""

import json
import re
import sys
from html.parser import HTMLParser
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
CALLER = """func.func private @fill(%B: memref<8xindex>, %n: index) {
  affine.for %i = 0 to %n { affine.store %i, %B[%i] : memref<8xindex> }
  return
}
func.func @caller(%A: memref<8xindex>, %k: index) {
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %first = affine.load %A[0] : memref<8xindex>
  %any = memref.load %A[%k] : memref<8xindex>
  func.call @fill(%A, %c8) : (memref<8xindex>, index) -> ()
  func.call @fill(%A, %c9) : (memref<8xindex>, index) -> ()
  return
}"""
RACY = """func.func @f(%A: memref<9xf32>) {
  affine.parallel (%i) = (0) to (8) {
    %v = affine.load %A[%i] : memref<9xf32>
    affine.store %v, %A[%i + 1] : memref<9xf32>
  }
  return
}"""
WRAPPING = """import numpy as np
def f():
    a = np.zeros(8)
    for i in range(8):
        a[i] = a[i - 1]
"""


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


class Page(HTMLParser):
    """The text that a browser would show. Every tag must be a plain one, and be closed."""

    def __init__(self, html):
        super().__init__()
        self.text, self.open = "", []
        self.feed(html)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        assert re.fullmatch("div|p|pre|code|b|i|span|br|table|thead|tbody|tr|th|td", tag)
        assert {name for name, _ in attributes} <= {"style"}
        self.open += [tag] * (tag != "br")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.text += {"td": " | ", "p": "\n"}.get(tag, "")

    def handle_data(self, data):
        assert "$" not in data or "code" in self.open, "Jupyter would typeset it"
        self.text += data


def shown_html(html):
    return Page(html).text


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
