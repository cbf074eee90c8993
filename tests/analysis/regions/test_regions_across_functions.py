"""Regions of two functions are compared by the positions of their arguments."""

import islpy as isl
import pytest
from support import elements, function

from polyregion.analysis import MemRefRegion


def region(body, arguments, depth=0, before=""):
    return MemRefRegion.compute(function(body, arguments, before).accesses[0], depth)


def row(bound, arguments="%A: memref<?xf32>, %n: index, %m: index", size="?", depth=0):
    return region(
        f"affine.for %i = 0 to {bound} {{ affine.load %A[%i] : memref<{size}xf32> }}", arguments, depth
    )


def test_parameters_are_paired_by_position_and_not_by_name():
    swapped = "%A: memref<?xf32>, %m: index, %n: index"
    first, same, other = row("%n"), row("%m", swapped), row("%n", swapped)
    assert first.contains(same) and same.contains(first)
    assert not first.contains(other)
    assert first.intersection(other).set == isl.Set("[n, m] -> { [i] : 0 <= i < n and i < m }")
    assert elements(other.union(first).at(m=3, n=1).set) == {(0,), (1,), (2,)}


def test_the_result_has_the_loops_of_the_region_that_holds_more_fixed():
    whole, one = row(8), row(9, depth=1)
    assert not whole.contains(one) and row(9).contains(one)
    assert whole.intersection(one).symbols == one.symbols
    assert whole.intersection(one).at(i=8).is_empty
    assert one.contains(row(4, depth=1))


def test_a_size_that_became_static_takes_its_value():
    dynamic = region(
        "%n = memref.dim %B, %c0 : memref<?xf32> affine.for %j = 0 to %n { affine.load %B[%j] : memref<?xf32> }",
        "%B: memref<?xf32>",
    )
    assert row(8, "%A: memref<8xf32>", 8).contains(dynamic)
    assert not row(7, "%A: memref<8xf32>", 8).contains(dynamic)


def test_a_product_becomes_exact_at_the_values_of_either_name():
    def strided(name):
        body = f"""scf.for %i = %c0 to %c3 step %c1 {{
            %k = arith.muli %i, %{name} : index
            memref.load %A[%k] : memref<?xf32> }}"""
        return region(body, f"%A: memref<?xf32>, %{name}: index")

    common = strided("s").intersection(strided("t")).at(s=5)
    assert common.is_exact and elements(common.set) == {(0,), (5,), (10,)}


def test_globals_are_paired_by_name():
    def of(name):
        body = f"%g = memref.get_global @{name} : memref<4xf32> affine.load %g[1] : memref<4xf32>"
        return region(body, "", before=f"memref.global @{name} : memref<4xf32>\n")

    assert of("g").contains(of("g"))
    with pytest.raises(ValueError, match="globals by name"):
        of("g").contains(of("h"))


def test_what_cannot_be_paired_is_said():
    with pytest.raises(ValueError, match="paired by position"):
        row(4).union(row(4, "%n: index, %A: memref<?xf32>"))
    with pytest.raises(ValueError, match="%m of @f has no counterpart"):
        row(4, "%A: memref<?xf32>").union(row("%m"))
    with pytest.raises(ValueError, match="only arguments and globals"):
        row(4).union(region("%A = memref.alloc() : memref<4xf32> affine.load %A[0] : memref<4xf32>", ""))
    with pytest.raises(ValueError, match="ranks differ"):
        row(4).union(region("affine.load %A[] : memref<f32>", "%A: memref<f32>"))
