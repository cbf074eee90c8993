"""Domains, dependence graphs and footprints against the interpreter, and the layout of every plot."""

import itertools

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from matplotlib.text import Text
from notebook_support import axes, example, function, layout_faults, legend, title

from polyregion.affine import parse_python
from polyregion.affine.runtime import run
from polyregion.analysis import check_bounds, condense, dependence_graph
from polyregion.analysis.notebook import plot_dependences, plot_domain, plot_footprint, plot_region, plot_view


@pytest.fixture(autouse=True)
def figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def points(ax):
    (dots,) = [each for each in ax.collections if isinstance(each, PathCollection)]
    return {(int(y), int(x)) for x, y in dots.get_offsets()}


def arrows(ax):
    lines = (each for each in ax.collections if isinstance(each, LineCollection))
    return {
        (line.get_label(), *(tuple(np.rint(end[::-1]).astype(int)) for end in (curve[0], curve[-1])))
        for line in lines
        for curve in line.get_segments()
    }


def next_dependents(trace):
    """For each event and later access, the first event of that access in another iteration on its element."""
    found = {}
    for (k, first), (_, second) in itertools.combinations(enumerate(trace), 2):
        kind = {(1, 0): "flow", (0, 1): "anti", (1, 1): "output"}.get((first.is_write, second.is_write))
        if kind and first.index == second.index and first.iteration != second.iteration:
            found.setdefault(
                (k, second.access), (kind, (0, *first.iteration)[-2:], (0, *second.iteration)[-2:])
            )
    return set(found.values())


@pytest.mark.parametrize("name", ["seidel", "skewed"])
def test_points_and_arrows_are_those_of_a_run(name):
    kernel = example("seidel")[name]
    trace = run(kernel, np.zeros(7), 4, trace=True).trace
    ax = plot_domain(kernel, steps=4, A_dim0=7, ax=axes())
    assert points(ax) == {event.iteration for event in trace}
    assert arrows(ax) == next_dependents(trace)
    assert (ax.get_ylabel(), legend(ax)) == ("%t", ["flow", "anti", "output"])


@pytest.mark.parametrize("name", ["seidel", "skewed"])
def test_every_arrow_has_a_head_of_its_own_that_points_at_its_sink(name):
    ax = plot_domain(example("seidel")[name], steps=3, A_dim0=6, ax=axes())
    lines = [each for each in ax.collections if isinstance(each, LineCollection)]
    shafts = [shaft for each in lines for shaft in each.get_segments()]
    heads = [head for each in ax.collections if isinstance(each, PolyCollection) for head in each.get_paths()]
    assert len(heads) == len(shafts) == len(arrows(ax)) > 20
    for first, second in itertools.combinations(heads, 2):
        assert not first.intersects_path(second)
    for (shaft, own), head in itertools.product(zip(shafts, heads, strict=True), heads):
        assert head is own or not head.intersects_path(Path(shaft), filled=False)
    for shaft, head in zip(shafts, heads, strict=True):
        tip, base = head.vertices[0], head.vertices[1:3].mean(axis=0)
        assert np.allclose(base, shaft[-1])
        assert np.dot(tip - base, np.rint(tip) - np.rint(shaft[0])) > 0


def test_an_arrow_that_bends_round_a_point_stays_in_the_picture():
    text = (
        "def f(a):\n  for i in range(2):\n    for j in range(6):\n      a[j] = a[j + 2] + a[j + 3] + a[j - 2]"
    )
    ax = plot_domain(text, a_dim0=20, ax=axes())
    lines = [each for each in ax.collections if isinstance(each, LineCollection)]
    rows = np.concatenate([shaft[:, 1] for each in lines for shaft in each.get_segments()])
    bottom, top = ax.get_ylim()
    assert top < rows.min() < -0.2
    assert 1.2 < rows.max() < bottom


def test_arrows_follow_a_loop_that_counts_down():
    text = "def f(a):\n    for i in range(4, -1, -1):\n        a[0] = i"
    ax = plot_domain(parse_python(text, all_functions=True)["f"], ax=axes())
    assert arrows(ax) == {("output", (0, i), (0, i - 1)) for i in range(1, 5)}


def test_deep_nests_are_sliced_projected_and_cropped():
    gemm = example("gemm")["gemm"]
    sliced = plot_domain(gemm, j=3, kinds=["flow"], ax=axes())
    assert arrows(sliced) == {("flow", (i, k), (i, k + 1)) for i in range(16) for k in range(15)}
    assert "%j = 3; only a corner is shown" in title(sliced)
    projected = plot_domain(gemm, axes=["j", "%i"], ax=axes())
    assert (arrows(projected), projected.get_ylabel(), "%k projected" in title(projected)) == (
        set(),
        "%j",
        True,
    )
    tiles = plot_domain(example("bugs/tiled")["brighten"], ax=axes())
    assert points(tiles) == set(itertools.product(range(0, 20, 8), range(0, 29, 8)))


def test_points_share_a_patch_exactly_if_they_share_a_tile():
    ax = plot_domain(example("seidel")["skewed"], steps=5, A_dim0=8, tile=(2, 3), ax=axes())
    patch = {(y, x): next(p for p in ax.patches if p.get_bbox().contains(x, y)) for y, x in points(ax)}
    for a, b in itertools.combinations(patch, 2):
        apart = max(abs(a[0] // 2 - b[0] // 2), abs(a[1] // 3 - b[1] // 3))
        assert (patch[a] is patch[b]) == (apart == 0)
        assert apart != 1 or patch[a].get_facecolor() != patch[b].get_facecolor()


def test_one_tile_size_serves_both_axes():
    ax = plot_domain(example("seidel")["skewed"], steps=2, tile=4, kinds="flow", ax=axes())
    assert legend(ax) == ["flow", "tiles of 4 x 4"]


def test_degenerate_domains():
    idle = plot_domain(example("seidel")["seidel"], steps=0, ax=axes())
    assert (points(idle), idle.texts[0].get_text()) == (set(), "no iteration runs")
    assert points(plot_domain(example("views")["copy_scalar"], ax=axes())) == {(0, 0)}
    bare = function("func.func @f() { affine.for %i = 2 to 4 { } return }")
    assert points(plot_domain(bare, ax=axes())) == {(0, 2), (0, 3)}
    far = function(f"func.func @f() {{ affine.for %i = {2**62} to {2**62 + 4} {{ }} return }}")
    with pytest.raises(ValueError, match="too far from 0"):
        plot_domain(far)


@pytest.mark.parametrize("options", [{"axes": ["q"]}, {"tile": (4,)}, {"tile": (0, 4)}, {"kinds": ["raw"]}])
def test_mistakes_name_the_argument(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        plot_domain(example("seidel")["seidel"], **options)


def test_the_graph_labels_each_dependence_and_no_line_meets_a_label():
    ax = plot_dependences(example("seidel")["seidel"])
    labels = sorted(text.get_text() for text in ax.texts if " A (" in text.get_text())
    distances = ["(0, 1)", "(1..inf, -1)", "(1..inf, 1)"]
    assert labels == [
        *(f"{kind} A {d}" for kind in ("anti", "flow") for d in distances),
        "output A (1..inf, 0)",
    ]
    assert layout_faults(ax) == []
    for line, text in itertools.product(ax.lines, ax.texts):
        path = line.get_path().transformed(line.get_transform())
        assert not path.intersects_bbox(text.get_window_extent(), filled=False)


def test_each_arrow_of_the_graph_runs_from_its_source_to_its_sink():
    graph = dependence_graph(example("seidel")["seidel"])
    ax = plot_dependences(graph, ax=axes())
    boxes = [patch.get_bbox() for patch in ax.patches[: len(graph)]]
    ends = [
        [next(n for n, b in zip(graph, boxes, strict=True) if b.containsy(y)) for y in line.get_ydata()[::3]]
        for line in ax.lines
    ]
    assert set(map(tuple, ends)) == set(graph.edges())


def test_bars_are_the_bytes_that_a_run_touches():
    kernel = example("gemm")["lower_sum"]
    trace = run(kernel, np.zeros((12, 12), np.float32), np.zeros((), np.float32), trace=True).trace
    touched = [{(e.access.memref, e.index) for e in trace if e.iteration[:d] == (7, 2)[:d]} for d in range(3)]
    ax = plot_footprint(kernel, i=7, j=2, caches={"tiny": 64}, ax=axes())
    assert [bar.get_height() for bar in ax.patches] == [4 * len(each) for each in touched]
    assert [line.get_ydata()[0] for line in ax.lines] == [64]
    assert "tiny, 64 B" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(
    ("size", "label"),
    [
        (1 << 20, "1 MiB\nfits L2"),
        ((1 << 20) + 4096, "1.004 MiB\nover L2"),
        ((1 << 20) + 1, "1.000001 MiB\nover L2"),
        ((1 << 20) - 1, "1023.999 KiB\nfits L2"),
    ],
)
def test_a_near_miss_of_a_cache_does_not_read_as_a_fit(size, label):
    text = "def f(a, n):\n    for i in range(n):\n        a[i] = 0"
    ax = plot_footprint(text, n=size, element_bytes=1, caches={"L2": 1 << 20}, ax=axes())
    assert label in [text.get_text() for text in ax.texts]


def test_a_footprint_says_what_it_guesses_or_lacks():
    text = "def f(a, k):\n    for i in range(10):\n        a[i] = 0"
    ax = plot_footprint(parse_python(text, all_functions=True)["f"], element_bytes=2, ax=axes())
    assert ([bar.get_height() for bar in ax.patches], "2 bytes an element" in title(ax)) == ([20, 2], True)
    loaded = function("""func.func @f(%A: memref<8xf32>, %I: memref<index>) {
      %k = memref.load %I[] : memref<index>
      %v = memref.load %A[%k] : memref<8xf32>
      return }""")
    assert "not known" in [text.get_text() for text in plot_footprint(loaded, ax=axes()).texts]


PICTURES = {
    "witness": lambda: plot_region(check_bounds(example("bugs/tiled"))[0], 2),
    "large": lambda: plot_region(example("gemm")["gemm"].accesses[2:], 2),
    "line": lambda: plot_region(example("seidel")["seidel"].accesses, 2, A_dim0=10**6),
    "rank 0": lambda: plot_region(example("gemm")["lower_sum"].accesses[1:], 2),
    "empty": lambda: plot_region(example("views")["copy_empty"].accesses[0]),
    "view": lambda: plot_view(example("views")["window"].accesses[0].memref),
    "tiles": lambda: plot_domain(example("seidel")["skewed"], steps=6, tile=(3, 4)),
    "corner": lambda: plot_domain(example("gemm")["gemm"], i=0),
    "no iteration": lambda: plot_domain(example("seidel")["seidel"], steps=0),
    "graph": lambda: plot_dependences(example("gemm")["lower_sum"]),
    "condensed": lambda: plot_dependences(condense(dependence_graph(example("gemm")["gemm"]))),
    "no edge": lambda: plot_dependences(example("views")["window"]),
    "caches": lambda: plot_footprint(example("gemm")["gemm"], caches={"a": 1000, "b": 1100, "c": 1 << 30}),
}


@pytest.mark.parametrize("name", PICTURES)
def test_no_text_overlaps_or_is_cut_off(name):
    assert layout_faults(PICTURES[name]()) == []


def luminance(colour):
    return np.dot(np.array(to_rgb(colour)) ** 2.2, [0.2126, 0.7152, 0.0722])


def contrast(first, second):
    """Nearly the ratio of the Web Content Accessibility Guidelines, which ask for 4.5 in text and 3 in lines."""
    low, high = sorted(map(luminance, (first, second)))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize("name", ["witness", "tiles", "no iteration", "graph", "caches"])
def test_text_and_lines_read_on_a_dark_background(name):
    with pyplot.style.context("dark_background"):
        ax = PICTURES[name]()
    # A notebook draws the figure after the context has ended.
    ax.figure.draw_without_rendering()
    backgrounds = ["black", *(patch.get_facecolor() for patch in ax.patches if name in ("tiles", "graph"))]
    backgrounds = backgrounds[:4] if name == "graph" else backgrounds
    texts = [text for text in ax.findobj(Text) if text.get_text()]
    assert min(contrast(text.get_color(), each) for text in texts for each in backgrounds) > 4.5
    outlines = [patch.get_edgecolor() for patch in ax.patches if not patch.get_fill()]
    dots = [each.get_facecolor()[0] for each in ax.collections if isinstance(each, PathCollection)]
    for colour in (*outlines, *dots, *(line.get_color() for line in ax.lines)):
        assert contrast(colour, "black") > 3


ROWS = """
def f(a, n: int, m: int, s: int):
    for i in range(n):
        for j in range(m):
            a[i * s + j] = 0
"""


def test_the_footprint_of_a_flat_subscript_is_exact():
    ax = plot_footprint(parse_python(ROWS, all_functions=True)["f"], n=3, m=4, s=2, ax=axes())
    touched = {i * 2 + j for i in range(3) for j in range(4)}
    assert [bar.get_height() for bar in ax.patches] == [8 * len(touched), 8 * 4, 8]
    assert ax.get_legend() is None


def test_a_variable_step_and_a_flat_subscript_have_the_points_and_arrows_of_a_run():
    kernel = function("""
func.func @f(%A: memref<64xf32>, %n: index, %s: index) {
  %c0 = arith.constant 0 : index
  %f = arith.constant 0.0 : f32
  scf.for %i = %c0 to %n step %s {
    affine.for %j = 0 to 8 {
      %k = affine.apply affine_map<(i, j)[s] -> (i * s + j)>(%i, %j)[%s]
      memref.store %f, %A[%k] : memref<64xf32>
    }
  }
  return
}""")
    trace = run(kernel, np.zeros(64, np.float32), 7, 2, trace=True).trace
    ax = plot_domain(kernel, n=7, s=2, ax=axes())
    assert points(ax) == {event.iteration for event in trace}
    drawn = {(label, start) for label, start, _ in arrows(ax)}
    assert drawn == {(kind, start) for kind, start, _ in next_dependents(trace)}


def test_a_footprint_may_pass_64_bits():
    text = "def f(a, n):\n for i in range(n):\n  for j in range(n):\n   a[i, j] = 0"
    ax = plot_footprint(text, n=2**40, ax=axes())
    ax.figure.draw_without_rendering()
    assert [bar.get_height() for bar in ax.patches] == [2**83, 2**43, 8]
