"""Tile sizes, against trying every tile on the interpreter's trace."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from support import function

from polyregion.affine.runtime import run
from polyregion.analysis import choose_tile_sizes

WIDE, NARROW = "memref<40x40xf64>", "memref<40x40xf32>"
#: The iterations of each loop that is tiled, the other loops, and the subscripts of %A, %B and %C.
KERNELS = {
    "matmul": ((7, 5, 6), "", ["A[%i, %k]", "B[%k, %j]", "C[%i, %j]"]),
    "stencil": ((11, 9), "", ["A[%i, %j + 1]", "A[%i + 2, %j + 1]", "A[%i + 1, %j]", "A[%i + 1, %j + 2]", "C[%i, %j]"]),
    "convolution": ((8, 9), "affine.for %k = 0 to 3 {", ["A[%i * 2 + %k, %j]", "B[%k, %j]", "C[%i, 0]"]),
    "far apart": ((10, 7), "", ["A[%i, %j]", "A[%i + 5, %j]", "B[0, %j]"]),
}  # fmt: skip


def nest(lengths, inner, places):
    loops = "".join(
        f"affine.for %{iv} = 0 to {length} {{\n" for iv, length in zip("ijk", lengths, strict=False)
    )
    loads = "".join(f"affine.load %{place} : {WIDE if place[0] == 'A' else NARROW}\n" for place in places)
    closing = "}" * (len(lengths) + bool(inner))
    return function(loops + inner + loads + closing, f"%A: {WIDE}, %B: {NARROW}, %C: {NARROW}, %n: index")


def costs(f, lengths):
    """For each choice of sizes, the bytes of the largest tile and those of all tiles."""
    arrays = [np.zeros((40, 40), type) for type in (np.float64, np.float32, np.float32)]
    trace, found = run(f, *arrays, 0, trace=True).trace, {}
    for sizes in product(*(range(1, length + 1) for length in lengths)):
        tiles = defaultdict(dict)
        for event in trace:
            tile = tuple(k // size for k, size in zip(event.iteration, sizes, strict=False))
            tiles[tile][event.allocation, event.address] = event.size
        footprints = [sum(elements.values()) for elements in tiles.values()]
        found[sizes] = max(footprints), sum(footprints)
    return found


@pytest.mark.parametrize("name", KERNELS)
def test_no_tile_that_fits_has_less_traffic(name):
    f, lengths = nest(*KERNELS[name]), KERNELS[name][0]
    table = costs(f, lengths)
    for capacity in (48, 100, 230, 500, 10**6):
        largest, traffic = table[choose_tile_sizes(f.loops[: len(lengths)], capacity)]
        assert largest <= capacity
        assert traffic == min(total for most, total in table.values() if most <= capacity)


@pytest.mark.parametrize(
    "places", [["A[%i, %j]", "A[%j, %i]"], ["A[%i floordiv 2, %j mod 3]", "B[%i + %j, 0]"]]
)
def test_an_irregular_tile_still_fits(places):
    f = nest((9, 8), "", places)
    table = costs(f, (9, 8))
    for capacity in (40, 150, 400):
        assert capacity / 4 < table[choose_tile_sizes(f.loops, capacity)][0] <= capacity


def test_dynamic_sizes_are_long_unless_they_are_given():
    places = ["B[%i, %k]", "B[%k + 1, %j]", "C[%i, %j]"]
    f = nest(("%n", "%n", "%n"), "", places)
    assert choose_tile_sizes(f.loops, 3 * 4 * 16 * 16) == (16, 16, 16)
    assert choose_tile_sizes(f.loops, 10**6, n=10) == (10, 10, 10)
    with pytest.raises(ValueError, match=r"give values .* n"):
        choose_tile_sizes(f.loops[:2], 1000)
    with pytest.raises(ValueError, match="one iteration touches 12"):
        choose_tile_sizes(f.loops, 11)
