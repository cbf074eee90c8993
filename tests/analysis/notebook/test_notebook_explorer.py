"""The explorer's controls, without a browser."""

import pytest
from notebook_support import cells, example, function, layout_faults, legend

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
    assert cells(drawn[-1])["written"] == {(16, j) for j in range(8)}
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
    shown = [slider.description for slider in widget.children[1].children]
    assert shown == ["loop_depth", "dim(%A, 0)", "%steps", "%t", "%i"]


def test_a_view_can_be_shown_on_its_allocation(drawn):
    widget = explore(example("views")["window"])
    widget.in_allocation.value = True
    assert cells(drawn[-1])["written"] == {(5, 2)}


def test_there_must_be_something_to_explore():
    with pytest.raises(ValueError, match="no load or store"):
        explore(function("func.func @f() { return }"))
    with pytest.raises(TypeError, match="expected a function"):
        explore(example("gemm"))
