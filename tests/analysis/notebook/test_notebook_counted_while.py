"""A counted `scf.while` is in a witness's iteration, but is no loop that a picture can hold fixed."""

import pytest
from notebook_support import ROOT, axes, cells, legend

from polyregion.affine import parse_file
from polyregion.analysis import check_bounds
from polyregion.analysis.notebook import explore, plot_domain, plot_footprint, plot_region


@pytest.fixture
def rows():
    return parse_file(ROOT / "tests/inputs/counted-while.mlir")["rows"]


def test_a_region_holds_all_of_its_iterations(rows):
    ax = plot_region(check_bounds(rows)[0], 2, ax=axes())
    assert cells(ax) == {
        "read": {(i, 0) for i in range(6)},
        "out of bounds": {(6, 0)},
        "other iterations": {(i, j) for i in range(6) for j in (1, 2, 3)},
        "other iterations, out of bounds": {(6, j) for j in (1, 2, 3)},
    }
    assert "witness [0, 6, 0]" in legend(ax)


def test_the_domain_has_the_written_loops(rows):
    ax = plot_domain(rows, ax=axes())
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("%t", "%j")
    assert {tuple(point) for point in ax.collections[0].get_offsets().tolist()} == {
        (j, t) for t in range(2) for j in range(4)
    }
    assert legend(ax) == ["flow"]


def test_the_footprint_has_a_bar_for_each_written_loop(rows):
    ax = plot_footprint(rows, ax=axes())
    assert [bar.get_height() for bar in ax.patches] == [2 * 7 * 5 * 4, 7 * 5 * 4, 7 * 2 * 4]


def test_the_explorer_goes_to_the_witness(rows):
    explorer = explore(rows, t=1, j=3)
    explorer.witness.click()
    assert {name: slider.value for name, slider in explorer.sliders.items()} == {"t": 0, "j": 0}
    assert "%i = 6" in explorer.verdict.value
