"""The cells in a picture are those that the interpreter touches."""

import itertools
import random

import islpy as isl
import numpy as np
import pytest
from notebook_support import axes, cells, example, function, legend, title

from polyregion.affine import parse, parse_python
from polyregion.affine.runtime import run
from polyregion.analysis import MemRefRegion, check_bounds
from polyregion.analysis.notebook import plot_region, plot_view
from polyregion.analysis.notebook.raster import Axis, rasterize


def traced(kernel, *arguments, prefix=()):
    events = run(kernel, *arguments, trace=True, keep_going=True).trace
    return [event for event in events if event.iteration[: len(prefix)] == prefix]


def expected(events):
    reads, writes, faults = (
        {(0, 0, *event.index)[-2:] for event in events if wanted(event)}
        for wanted in (lambda e: not e.is_write, lambda e: e.is_write, lambda e: e.is_fault)
    )
    found = {"read": reads - writes, "written": writes - reads, "read and written": reads & writes}
    found = {words: each - faults for words, each in found.items()} | {"out of bounds": faults}
    return {words: each for words, each in found.items() if each}


@pytest.mark.parametrize("seed", range(24))
def test_random_accesses_match_the_trace(seed):
    rng = random.Random(seed)

    def subscripts():
        forms = ["%i + {}", "%j * 2 - {}", "(%i + %j) mod 5 + {}", "%j floordiv 2 + %i - {}", "8 - %j + {}"]
        return ", ".join(rng.choice(forms).format(rng.randrange(4)) for _ in range(2))

    kernel = function(f"""func.func @f(%A: memref<?x9xf32>, %n: index) {{
      affine.for %i = 0 to %n step {rng.choice([1, 2])} {{ affine.for %j = 0 to 7 {{
        %v = affine.load %A[{subscripts()}] : memref<?x9xf32>
        affine.store %v, %A[{subscripts()}] : memref<?x9xf32>
      }} }} return }}""")
    prefix = (2, 3)[: seed % 3]
    ax = plot_region(
        kernel.accesses, len(prefix), n=6, A_dim0=7, at=dict(zip("ij", prefix, strict=False)), ax=axes()
    )
    drawn, arguments = cells(ax), (np.zeros((7, 9), np.float32), 6)
    assert set().union(*drawn.values()) == {event.index for event in traced(kernel, *arguments)}
    drawn.pop("other iterations", None)
    failing = drawn.pop("other iterations, out of bounds", set()) | drawn.get("out of bounds", set())
    assert failing == {event.index for event in traced(kernel, *arguments) if event.is_fault}
    assert drawn == expected(traced(kernel, *arguments, prefix=prefix))


@pytest.mark.parametrize("seed", range(12))
def test_a_bin_is_lit_exactly_if_it_holds_a_point(seed):
    rng = random.Random(seed)
    a, b, m, limit = rng.randrange(1, 9), rng.randrange(-5, 6), rng.randrange(20, 90), rng.randrange(100, 900)
    points = isl.Set(f"{{ [y, x] : ({a}y + x) mod {m} = 1 and y mod 7 = 0 and x <= {b}y + {limit} }}")
    rows, columns = Axis.over(-20, 300, 261), Axis.over(-3, 600, 555)
    y, x = np.meshgrid(*(np.arange(axis.edges[0], axis.edges[-1]) for axis in (rows, columns)), indexing="ij")
    inside = ((a * y + x) % m == 1) & (y % 7 == 0) & (x <= b * y + limit)
    counts = np.histogram2d(y[inside], x[inside], (rows.edges, columns.edges))[0]
    assert (rasterize(points, rows, columns) == (counts > 0)).all()


@pytest.mark.parametrize("size", [4096, 4001, 10**12])
def test_one_stray_element_of_a_huge_buffer_shows_outside_its_outline(size):
    memref = f"memref<{size}x{size}xf32>"
    kernel = function(f"""func.func @f(%A: {memref}) {{
      affine.for %i = 0 to {size} {{ affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {{
        %v = affine.load %A[%i, %j + 1] : {memref}
      }} }} return }}""")
    ax = plot_region(kernel.accesses[0], ax=axes())
    ((_, column),) = cells(ax)["out of bounds"]
    assert column == size
    assert len(cells(ax)["read"]) < 130**2
    assert "each square stands for" in title(ax)


def test_a_check_is_drawn_at_its_witness():
    ax = plot_region(check_bounds(example("bugs/tiled"))[0], 2, ax=axes())
    assert cells(ax)["out of bounds"] == set(itertools.product(range(8), range(29, 32)))
    assert title(ax) == "load of %image at line 11 %ii = 0, %jj = 24"
    assert "witness [0, 29]" in legend(ax)
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("dimension 0: %i", "dimension 1: %j")
    elsewhere = plot_region(check_bounds(example("bugs/tiled"))[0], 2, jj=8, ax=axes())
    assert legend(elsewhere) == ["other iterations", "other iterations, out of bounds", "read"]


def test_a_failing_call_is_drawn_in_its_callee():
    module = parse("""func.func private @get(%A: memref<4xf32>, %k: index) {
      %v = memref.load %A[%k] : memref<4xf32>
      return }
    func.func @f(%A: memref<4xf32>) {
      %c6 = arith.constant 6 : index
      call @get(%A, %c6) : (memref<4xf32>, index) -> ()
      return }""")
    assert cells(plot_region(check_bounds(module["f"])[0], ax=axes())) == {"out of bounds": {(0, 6)}}


def test_views_lie_where_numpy_puts_them():
    numbers, module = np.arange(160).reshape(10, 16), example("views")
    window, store = numbers[1:9:2, 2:17:3], module["window"].accesses[0]
    everything, row = ({divmod(int(k), 16) for k in part.flat} for part in (window, window[2]))
    assert cells(plot_view(store.memref, ax=axes())) == {"view %window": everything}
    drawn = cells(plot_region(store, in_allocation=True, ax=axes()))
    assert drawn == {"view %window": everything - row, "written": row}
    diagonal = cells(plot_view(module["diagonal"].accesses[0].memref, ax=axes()))
    assert diagonal == {"view %diagonal": {(k, k) for k in range(8)}}


VIEWED = """func.func @f(%A: memref<8xf32>) {{
  %v = memref.subview %A[{}] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
  affine.for %i = 0 to {} {{ %x = affine.load %v[%i] : memref<4xf32, strided<[1], offset: ?>> }}
  return }}"""


def test_leaving_a_view_is_marked_inside_the_allocation():
    drawn = cells(plot_region(function(VIEWED.format(1, 5)).accesses, in_allocation=True, ax=axes()))
    assert drawn["out of bounds"] == {(0, 5)}


def test_leaving_the_allocation_is_marked_inside_the_view():
    kernel = function(VIEWED.format(5, 4))
    assert cells(plot_region(kernel.accesses, ax=axes()))["out of bounds"] == {(0, 3)}
    assert cells(plot_region(check_bounds(kernel)[0], ax=axes()))["out of bounds"] == {(0, 8)}


def test_higher_ranks_are_sliced_or_projected():
    kernel = function("""func.func @f(%A: memref<3x4x6xf32>) {
      affine.for %i = 0 to 3 { affine.for %j = 0 to 4 {
        %v = affine.load %A[%i, %j, %i + %j] : memref<3x4x6xf32>
      } } return }""")
    touched = [event.index for event in traced(kernel, np.zeros((3, 4, 6), np.float32))]
    projected = plot_region(kernel.accesses, axes=(2, 0), ax=axes())
    assert cells(projected) == {"read": {(k, i) for i, _, k in touched}}
    assert "dimension 1 projected" in title(projected)
    sliced = plot_region(kernel.accesses, slices={1: 2}, ax=axes())
    assert cells(sliced) == {"read": {(i, k) for i, j, k in touched if j == 2}}
    assert "dimension 1 at 2" in title(sliced)


def test_rank_0_and_empty_regions():
    region = MemRefRegion.compute(example("gemm")["lower_sum"].accesses[-1], 2)
    assert cells(plot_region(region, i=7, j=3, ax=axes())) == {"written": {(0, 0)}}
    idle = plot_region(region, i=3, j=7, ax=axes())
    assert (cells(idle), "no element is touched" in title(idle)) == ({}, True)
    assert "%to is empty" in title(plot_region(example("views")["copy_empty"].accesses[1], ax=axes()))


def test_what_is_not_known_is_not_drawn_as_certain():
    kernel = function("""func.func @f(%A: memref<8xf32>, %I: memref<index>) {
      %k = memref.load %I[] : memref<index>
      %v = memref.load %A[%k] : memref<8xf32>
      return }""")
    assert legend(plot_region(kernel.accesses[1], ax=axes())) == ["may be read", "may be out of bounds"]


def test_an_overflow_too_far_away_to_draw_is_still_named():
    kernel = function(
        "func.func @f(%A: memref<8xf32>) { %v = affine.load %A[1000000] : memref<8xf32> return }"
    )
    assert legend(plot_region(kernel.accesses, ax=axes())) == ["out of bounds, beyond the picture"]


def test_negative_python_subscripts_count_from_the_end():
    kernel = parse_python("def f(a):\n    for i in range(3):\n        a[i - 1] = 0", all_functions=True)["f"]
    assert cells(plot_region(kernel.accesses, at={"len(a)": 6}, ax=axes())) == {
        "written": {(0, 5), (0, 0), (0, 1)}
    }


def test_names_are_not_typeset_and_may_clash_with_options():
    kernel = function("""func.func @f(%$a_$: memref<8xf32>, %ax: index) {
      %v = memref.load %$a_$[%ax] : memref<8xf32>
      return }""")
    ax = plot_region(kernel.accesses[0], at={"ax": 2}, ax=axes())
    ax.figure.draw_without_rendering()
    assert cells(ax) == {"read": {(0, 2)}}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"loop_depth": 2, "k": 1}, ValueError, "k is no parameter"),
        ({"loop_depth": 1, "i": 1.5}, TypeError, "must be an integer"),
        ({"loop_depth": 4}, ValueError, "3 loops enclose"),
        ({"axes": (0, 2)}, ValueError, "below the rank"),
        ({"axes": (0, 1), "slices": {1: 0}}, ValueError, "different dimensions"),
    ],
)
def test_mistakes_are_explained(options, error, words):
    with pytest.raises(error, match=words):
        plot_region(example("gemm")["gemm"].accesses[0], ax=axes(), **options)


def test_wrong_targets_are_explained():
    gemm = example("gemm")["gemm"]
    with pytest.raises(ValueError, match="%A and %B"):
        plot_region(gemm.accesses)
    with pytest.raises(TypeError, match="expected an access"):
        plot_region(gemm.loops[0].op)
    with pytest.raises(TypeError, match="expected a view"):
        plot_view(gemm.arguments[0])


def test_the_whole_overflow_shows_beside_one_tile():
    found = cells(plot_region(check_bounds(example("bugs/tiled"))[0], 2, ax=axes()))
    assert found["out of bounds"] == {(i, j) for i in range(8) for j in range(29, 32)}
    assert found["other iterations, out of bounds"] == {(i, j) for i in range(8, 20) for j in range(29, 32)}
    assert all(j < 29 for _, j in found["other iterations"])


@pytest.mark.parametrize(
    ("given", "drawn"),
    [
        ({"ii": 8}, ("out of bounds", (8, 29))),
        ({"i": 19}, ("out of bounds", (19, 29))),
        ({"jj": 8}, ("read", (0, 15))),
    ],
)
def test_values_that_are_left_out_follow_those_that_are_given(given, drawn):
    words, cell = drawn
    ax = plot_region(check_bounds(example("bugs/tiled"))[0], loop_depth=4, ax=axes(), **given)
    assert cells(ax)[words] == {cell}


def test_a_loop_that_is_given_a_value_is_held_fixed():
    tiled = example("bugs/tiled")["brighten"]
    for target in (tiled, tiled.accesses[0]):
        found = cells(plot_region(target, ii=8, at={"%jj": 24}, ax=axes()))
        assert found["out of bounds"] == {(i, j) for i in range(8, 16) for j in range(29, 32)}


def test_a_loop_that_changes_the_shape_is_held_fixed():
    """No one outline fits all iterations, and the red cell would lie inside that of another."""
    text = "import numpy as np\ndef f():\n for i in range(3, 6):\n  row = np.zeros(i)\n  row[3] = 1"
    ax = plot_region(text, ax=axes())
    assert title(ax).endswith("i = 3")
    assert ax.patches[0].get_width() == 3
    assert cells(ax) == {"out of bounds": {(0, 3)}}


def test_of_checks_on_several_memrefs_the_worst_is_drawn():
    checks = check_bounds("def f(a, b):\n for i in range(len(a)):\n  x = b[i]\n  a[i + 1] = x")
    assert title(plot_region(checks, ax=axes())).startswith("store to a at line 4")


def test_a_failure_that_no_cell_shows_is_named_in_the_title():
    text = "import numpy as np\ndef f():\n a = np.zeros(3)\n a[0] = 1\n b = a + np.zeros(4)"
    assert "line 5 has a finding with no picture: out-of-bounds" in title(plot_region(text, ax=axes()))
    copy = """func.func @f(%A: memref<6xf32>, %B: memref<7xf32>) {
      %C = memref.cast %B : memref<7xf32> to memref<?xf32>
      memref.copy %A, %C : memref<6xf32> to memref<?xf32>
      return }"""
    assert "has shapes that differ" in title(plot_region(copy, ax=axes()))


def test_a_race_is_ringed_inside_a_buffer_whose_size_it_leaves_open():
    text = """from numba import njit, prange
@njit(parallel=True)
def f(a, n: int, m: int):
    for i in prange(n):
        for j in range(m + 1):
            a[i * m + j + 20] += 1.0
"""
    ax = plot_region(text, 2, ax=axes())
    ((_, column),) = cells(ax)["written"]
    assert column > 20 and legend(ax)[-1] == f"race at [{column}]"
    assert "out of bounds" not in cells(ax)


def test_no_ring_stands_on_a_cell_that_is_not_touched():
    text = """func.func @f(%A: memref<4x4xf32>, %B: memref<4x4xf32, 1>, %tag: memref<1xi32>) {
      %n = arith.constant 2 : index
      affine.dma_start %A[0, 0], %B[0, -1], %tag[0], %n : memref<4x4xf32>, memref<4x4xf32, 1>, memref<1xi32>
      return }"""
    ax = plot_region(text, ax=axes())
    assert cells(ax) == {"out of bounds": {(-1, 3)}, "written": {(0, 0)}}
    assert legend(ax) == ["written", "out of bounds"]
