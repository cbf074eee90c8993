"""Regions beyond the random nests, and their measures, against enumeration."""

import random
from itertools import product

import islpy as isl
import pytest
import sympy
from nests import Nest
from support import at, elements, function, seeds

from polyregion.affine import AffineMap, parse
from polyregion.analysis import CountError, MemRefRegion, footprint
from polyregion.analysis.presburger import counting

M = "memref<64x64xf32>"
TILED = f"""affine.for %t = 0 to 30 step 8 {{
  affine.for %i = affine_map<(t) -> (t)>(%t) to min affine_map<(t) -> (t + 8, 30)>(%t) {{
    affine.for %j = 0 to %n {{
      affine.load %A[%i, %j * 2] : {M}
      affine.store %x, %A[%i + 1, %j * 2] : {M}
      affine.load %C[] : memref<f64>
}} }} }}"""


@pytest.fixture
def tiled():
    return function(TILED, f"%A: {M}, %C: memref<f64>, %n: index, %unused: index, %x: f32")


def test_a_rank_0_region_has_exactly_the_first_variables_as_symbols(tiled):
    for depth in range(4):
        region = MemRefRegion.compute(tiled.accesses[2], depth)
        assert (region.rank, [symbol.name for symbol in region.symbols]) == (0, ["t", "i", "j"][:depth])
        assert region.set.get_var_names(isl.dim_type.param) == [*region.symbol_names, "n"]
    assert [region.count(t=8, i=i, j=0, n=1) for i in (7, 8)] == [0, 1]
    for depth in (-1, 4):
        with pytest.raises(ValueError, match="loop_depth"):
            MemRefRegion.compute(tiled.accesses[2], depth)


def test_measures(tiled):
    read, written = (MemRefRegion.compute(access, 1) for access in tiled.accesses[:2])
    assert [parameter.name for parameter in read.parameters] == ["n"]
    assert read.bounds(0) == (AffineMap.parse("(t)[n] -> (t)"), read.bounds(0)[1])
    assert [min(read.bounds(0)[1].evaluate([t], [1])) for t in (0, 24)] == [8, 30]
    assert (read.bounding_shape(), read.bounding_byte_size()) == ((8, None), None)
    assert (read.at(n=3).bounding_shape(), read.at(n=3).bounding_byte_size()) == ((8, 5), 160)
    union, box = read.union(written), read.bounding_union(written)
    assert [each.count(t=0, n=3) for each in (read, union, read.intersection(written), box)] == [
        24,
        27,
        21,
        45,
    ]
    assert union.contains(read) and not read.contains(union) and union.is_exact and not box.is_exact
    with pytest.raises(ValueError, match="regions are of"):
        read.union(MemRefRegion.compute(tiled.accesses[2]))


def test_footprints(tiled):
    assert footprint(tiled).byte_size().subs("n", 3) == 31 * 3 * 4 + 8
    assert footprint(tiled.loops[1]).byte_size(t=24, n=3) == 7 * 3 * 4 + 8
    assert footprint(tiled, 3)["A"].bounding_shape() == (2, 1)
    touched = footprint(function(f"acme.use %A : {M}", f"%A: {M}"))["A"]
    assert (touched.is_exact, touched.count()) == (False, 4096)


def test_a_loaded_subscript_gives_an_inexact_region_with_no_count():
    f = function(
        "%k = memref.load %K[] : memref<index> memref.load %A[%k, %c1] : " + M, f"%A: {M}, %K: memref<index>"
    )
    region = MemRefRegion.compute(f.accesses[1])
    assert not region.is_exact and MemRefRegion.compute(f.accesses[1], clip=True).count() == 64
    with pytest.raises(CountError, match="unbounded"):
        region.count()


@pytest.mark.parametrize("seed", seeds(40))
def test_counts_and_boxes_of_random_regions(seed):
    for access in parse(Nest(seed, dynamic=True).text)["f"].accesses[:3]:
        region = MemRefRegion.compute(access)
        count = region.count()
        for n in (-3, 0, 2, 7):
            points = elements(at(region.set, {"n": n}))
            assert count.subs("n", n) == region.count(n=n) == len(points)
            columns = list(zip(*points, strict=True))
            assert not points or region.at(n=n).bounding_shape() == tuple(
                max(c) - min(c) + 1 for c in columns
            )
            for k, column in enumerate(columns):
                lower, upper = (side.evaluate([], [n] * side.num_symbols) for side in region.bounds(k))
                assert max(lower, default=min(column)) <= min(column) and all(
                    max(column) < end for end in upper
                )


@pytest.mark.parametrize("seed", seeds(25))
def test_counts_of_strided_triangles(seed):
    rng = random.Random(seed)
    a, b, c, d = (rng.randint(1, 3) for _ in range(4))
    points = isl.Set(
        f"[n, m] -> {{ [i, j, k] : 0 <= i < n and 0 <= {a}j <= {b}i and j <= k < m and i mod {c} = 0 and k mod {d} = 0 }}"
    )
    count = counting.count_points(points)
    for n, m in product((-1, 1, 6, 11), repeat=2):
        assert count.subs({"n": n, "m": m}) == len(elements(at(points, {"n": n, "m": m})))


def test_a_triangle_has_its_textbook_formula():
    n = sympy.Symbol("n")
    count = counting.count_points(isl.Set("[n] -> { [i, j, k] : 0 <= k <= j <= i < n }"))
    assert count == sympy.Piecewise((n * (n + 1) * (n + 2) / 6, n >= 1), (0, True))


def test_without_a_closed_form_it_enumerates_or_says_so(monkeypatch):
    monkeypatch.setattr(counting, "_MAX_CASES", 1)
    assert counting.count_points(isl.Set("{ [i, j] : 0 <= j <= i < 10 }")) == 55
    with pytest.raises(CountError, match="no closed form"):
        counting.count_points(isl.Set("[n] -> { [i, j] : 0 <= j <= i < n }"))
