"""The plot of threads and elements, and the display of hazards."""

from itertools import product

import pytest
from matplotlib.figure import Figure
from support import ROOT

from polyregion.affine import parse_python
from polyregion.analysis import find_hazards
from polyregion.analysis.notebook import plot_threads

FAULTY = (ROOT / "examples/bugs/matmul.py").read_text()
MENDED = FAULTY.replace("    c[row,", "        cuda.syncthreads()\n    c[row,")
#: Thread x + 4 y writes that element of `left`, and reads its row.
OWN = {(t, t) for t in range(16)}
ROWS = {(element, t) for element, t in product(range(16), repeat=2) if element // 4 == t // 4}


def drawn(text, *arguments, **options):
    """The centres of the boxes of each kind, as element and thread."""
    ax = plot_threads(parse_python(text), *arguments, ax=Figure().add_subplot(), **options)
    return ax, {
        boxes.get_label(): {tuple(path.vertices[:4].mean(axis=0)) for path in boxes.get_paths()}
        for boxes in ax.collections
    }


def test_a_race_is_drawn_in_its_interval_with_its_witness():
    ax, cells = drawn(FAULTY)
    assert (cells["read and written"], cells["read"], len(cells["races"])) == (OWN, ROWS - OWN, 16)
    assert sorted(map(tuple, ax.lines[0].get_xydata())) == [(0, 0), (0, 1)]


def test_each_interval_of_the_mended_kernel_only_reads_or_only_writes():
    assert drawn(MENDED)[1] == drawn(MENDED, barriers=2)[1] == {"written": OWN}
    assert drawn(MENDED, "left", barriers=1)[1] == {"read": ROWS}
    assert drawn(MENDED, block=(4, 1))[1] == {"written": {(t, t) for t in range(4)}}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"memref": "tile"}, "choose among a, left"),
        ({"barriers": 999}, "choose among 0, 1"),
        ({"block": (0, 4)}, "positive integers"),
        ({"n": 3}, "no parameter"),
    ],
)
def test_bad_options_say_what_would_do(options, words):
    with pytest.raises(ValueError, match=words):
        drawn(MENDED, **options)


def test_the_display_keeps_the_source_as_text():
    html = find_hazards(FAULTY.replace("start + x]", "start + x]  # <script>"))._repr_html_()
    assert "thread (1, 0) reads left[0, 0]" in html and "&lt;script&gt;" in html and "<script>" not in html


def test_a_function_with_no_threads_is_refused_before_it_is_run(monkeypatch):
    monkeypatch.delattr("polyregion.analysis.notebook.intervals.Recorder")
    with pytest.raises(ValueError, match="no GPU thread"):
        plot_threads("def f(a):\n a[0] = 1")
