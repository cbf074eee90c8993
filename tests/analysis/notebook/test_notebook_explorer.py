"""The explorer's controls, without a browser."""

import islpy as isl
import pytest
from notebook_support import (
    CALLER,
    RACY,
    ROOT,
    WRAPPING,
    cells,
    example,
    function,
    layout_faults,
    legend,
    shown_html,
    title,
)

from polyregion.affine import parse, parse_file
from polyregion.analysis.notebook import explore, explorer, region_plot


@pytest.fixture
def drawn(monkeypatch):
    """The axes of each picture that an explorer has drawn."""
    found = []
    monkeypatch.setattr(explorer, "draw", lambda *a, **k: found.append(region_plot.draw(*a, **k)))
    return found


def test_sliders_cover_the_iterations_and_move_the_region(drawn):
    widget = explore(example("bugs/tiled")["brighten"])
    before, sliders = bytes(widget.picture.value), widget.sliders
    widget.loop_depth.value = 3
    sliders["ii"].value = 16
    assert [(sliders[n].min, sliders[n].max, sliders[n].step) for n in ("ii", "jj", "i")] == [
        (0, 16, 8),
        (0, 24, 8),
        (16, 19, 1),
    ]
    widget.access.value = 1
    assert cells(drawn[-1])["written"] == {(16, j) for j in range(24, 29)}
    assert len(drawn) == 4
    assert bytes(widget.picture.value) != before
    assert layout_faults(drawn[-1]) == []


def test_the_button_jumps_to_the_witness(drawn):
    widget = explore(
        function("""func.func @f(%A: memref<100xf32>, %n: index) {
      affine.for %i = 0 to %n {
        %v = affine.load %A[0] : memref<100xf32>
        affine.store %v, %A[%i] : memref<100xf32>
      } return }"""),
        n=3,
    )
    assert (widget.access.value, widget.sliders["i"].max) == (1, 2)
    widget.witness.click()
    assert (widget.sliders["n"].value, widget.sliders["i"].value) == (101, 100)
    assert cells(drawn[-1])["out of bounds"] == {(0, 100)}
    assert "witness [100]" in legend(drawn[-1])
    widget.sliders["n"].value = 0
    assert cells(drawn[-1]) == {}
    widget.access.value = 0
    assert widget.witness.disabled


def test_sliders_keep_their_places():
    widget = explore(example("seidel")["seidel"], i=2)
    widget.sliders["steps"].value = 3
    shown = [row.children[0].description for row in widget.children[1].children[1:]]
    assert shown == ["dim(%A, 0)", "%steps", "%t", "%i"]


def test_a_view_can_be_shown_on_its_allocation(drawn):
    widget = explore(example("views")["window"])
    widget.in_allocation.value = True
    assert cells(drawn[-1])["written"] == {(5, 2)}


def test_there_must_be_something_to_explore():
    with pytest.raises(ValueError, match="no load or store"):
        explore(function("func.func @f() { return }"))
    with pytest.raises(TypeError, match=r"expected a function, but .* @gemm, @lower_sum"):
        explore(example("gemm"))


def labels(widget):
    return [label.partition(" | ")[0] for label, _ in widget.access.options]


def test_it_opens_on_an_overflow_in_a_call(drawn):
    widget = explore(parse(CALLER)["caller"])
    assert labels(widget) == ["safe", "conditional", "safe", "out-of-bounds"]
    assert widget.access.label.startswith("out-of-bounds | line 11: func.call @fill")
    assert "store to %B is out of bounds in dimension 0, in @fill" in shown_html(widget.verdict.value)
    assert "@caller stays in bounds only if" in shown_html(widget.summary.value)
    assert "in @fill, for the call at line 11" in title(drawn[-1])
    assert cells(drawn[-1])["out of bounds"] == {(0, 8)}
    widget.sliders["n"].value = 12
    assert cells(drawn[-1])["other iterations, out of bounds"] == {(0, 9), (0, 10), (0, 11)}
    widget.access.index = 2
    assert (widget.picture.layout.display, widget.witness.disabled) == ("none", True)
    assert "safe" in widget._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    ("text", "rule", "words", "cell"), [(RACY, "race", "written", 1), (WRAPPING, "wraps-around", "read", 7)]
)
def test_it_opens_on_a_race_or_a_wrap(text, rule, words, cell, drawn):
    widget = explore(text)
    assert widget.access.label.startswith(f"{rule}, safe | ")
    assert f"[{rule}]" in shown_html(widget.verdict.value)
    assert cells(drawn[-1])[words] == {(0, cell)}
    assert f"{rule} at [{cell}]" in legend(drawn[-1])


def test_it_opens_on_a_view_that_overruns(drawn):
    widget = explore(parse_file(ROOT / "tests/cases/last-tile-subview-overruns.mlir")["fixed_tiles"])
    assert widget.access.label.startswith("out-of-bounds")
    assert "memref.subview" in widget.access.label
    assert cells(drawn[-1])["out of bounds"]


def test_it_takes_a_loop_depth():
    tiled = ROOT / "examples/bugs/tiled.mlir"
    widget = explore(tiled, loop_depth=4, ii=8)
    assert [widget.sliders[name].value for name in ("ii", "jj", "i", "j")] == [8, 24, 8, 29]
    with pytest.raises(ValueError, match="loop_depth is 5, but the loops here are 4 deep"):
        explore(tiled, 5)
    with pytest.raises(TypeError, match="loop_depth must be an integer"):
        explore(tiled, "2")


def test_a_value_typed_past_the_end_widens_the_slider(drawn):
    widget = explore(example("seidel")["seidel"], 2)
    size, i = widget.sliders["A_dim0"], widget.sliders["i"]
    size.box.value = 100
    assert (size.value, size.max, i.max) == (100, 200, 98)
    # An induction variable takes the parameters along.
    i.box.value = 300
    assert (size.box.value, i.value) == (302, 300)
    assert "dim(%A, 0) = 302" in title(drawn[-1])
    # No size is negative, and no iteration comes before the first.
    i.box.value = -5
    assert (i.box.value, i.value, i.min) == (1, 1, 1)
    size.box.value = -3
    assert (size.box.value, size.value, size.min) == (0, 0, 0)


def test_it_opens_on_the_race_of_threads_and_not_on_a_lesser_finding(drawn):
    widget = explore(ROOT / "examples/bugs/matmul.py")
    said = shown_html(widget.verdict.value)
    assert "1 block of 4x4 threads" in said and "writes left[0, 0] at start = 4" in said
    assert "blockDim.x = 4, blockDim.y = 4, start = 4" in title(drawn[-1])
    assert legend(drawn[-1])[-1] == "race at [0, 0]"
    assert "out of bounds" not in cells(drawn[-1])


def test_the_carets_of_a_second_finding_stand_under_their_own_line():
    lines = shown_html(explore(ROOT / "examples/bugs/matmul.py").verdict.value).splitlines()
    at = next(k for k, line in enumerate(lines) if "can be out of bounds" in line)
    assert lines[at - 2][lines[at - 1].index("^") :].startswith("y, x] = a[")


@pytest.mark.parametrize("is_launched", [False, True])
def test_a_race_in_a_launch_is_drawn_at_its_thread(is_launched, drawn):
    inline = """func.func @f(%m: memref<9xindex>) {
      %1 = arith.constant 1 : index
      %4 = arith.constant 4 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %1, %gy = %1, %gz = %1)
                 threads(%tx, %ty, %tz) in (%sx = %4, %sy = %1, %sz = %1) {
        %v = memref.load %m[%4] : memref<9xindex>
        %k = arith.addi %tx, %1 : index
        memref.store %v, %m[%k] : memref<9xindex>
        gpu.terminator
      }
      return
    }"""
    launched = """from numba import cuda
import numpy as np
@cuda.jit
def f():
    m = cuda.shared.array(9, np.float32)
    m[cuda.threadIdx.x + 1] = m[4]
f[1, 4]()
"""
    explore(launched if is_launched else inline, loop_depth=0 if is_launched else 6)
    assert legend(drawn[-1])[-1] == "race at [4]"
    written = range(1, 5) if is_launched else [4]
    assert cells(drawn[-1])["written"] == {(0, k) for k in written}


def test_its_controls_work_under_the_callers_limit_on_isl(drawn):
    widget = explore(ROOT / "examples/bugs/tiled.mlir", 2)
    isl.DEFAULT_CONTEXT.set_max_operations(1)
    try:
        widget.access.value = 1
        widget.witness.click()
        widget.sliders["i"].value = 3
    finally:
        isl.DEFAULT_CONTEXT.set_max_operations(0)
    assert cells(drawn[-1])["out of bounds"] == {(3, 29)}
