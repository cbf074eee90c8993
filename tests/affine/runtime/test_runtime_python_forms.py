"""The forms of the tree that only Python source has, against what NumPy does with the same loops."""

import numpy as np
import pytest
from runtime_support import function

from polyregion.affine.runtime import Fault, run
from polyregion.affine.tree import Exit, If, Lanes, Subview

ROW, GRID = "memref<5xindex>", "memref<3x4xindex>"


def visited(main, *arguments):
    return [event.index for event in run(main, *arguments, trace=True).trace]


@pytest.mark.parametrize(
    ("kind", "expected"), [("break", [0, 1, 4]), ("continue", [0, 1, 3, 4]), ("return", [0, 1])]
)
def test_exits(kind, expected):
    body = f"""affine.for %i = 0 to 4 {{
      affine.if affine_set<(i) : (i == 2)>(%i) {{}}
      affine.load %m[%i] : {ROW} }}
    affine.load %m[4] : {ROW}"""
    main = function(body, f"%m: {ROW}")
    branch = next(op for op in main.walk() if isinstance(op, If))
    branch.regions[0].entry.ops.append(Exit(kind, None if kind == "return" else branch.parent))
    branch.adopt(*branch.regions)
    assert visited(main, np.zeros(5, np.int64)) == [(k,) for k in expected]


def test_descending_loop_and_subscripts_from_the_end():
    main = function(f"affine.for %i = 1 to %n {{ affine.load %m[%i] : {ROW} }}", f"%m: {ROW}, %n: index")
    (loop,), (load,) = main.loops, main.accesses
    loop.descending, loop._step, load.wraps = True, -2, True
    assert visited(main, np.zeros(5, np.int64), -6) == [(range(5)[i],) for i in range(1, -6, -2)]
    with pytest.raises(Fault) as raised:
        run(main, np.zeros(5, np.int64), -8)
    assert raised.value.index == (-7,)


@pytest.mark.parametrize("count", [0, 2])
def test_slice_store_checks_its_other_subscripts_even_when_empty(count):
    main = function(f"affine.store %c7, %m[2, %j] : {GRID}", f"%m: {GRID}, %j: index, %n: index")
    (store,) = main.accesses
    store.wraps, store.lanes = True, (Lanes(0, main.arguments[2], -1),)
    array, expected = np.zeros((2, 3, 4), np.int64)
    expected[2 : 2 - count : -1, -3] = 7
    run(main, array, -3, count)
    assert np.array_equal(array, expected)
    with pytest.raises(Fault, match="dimension 1"):
        run(main, array, 4, count)


@pytest.mark.parametrize("count", [0, 2])
def test_row_view_counts_from_the_end_and_is_checked_even_when_empty(count):
    type = "memref<?xindex, strided<[1], offset: ?>>"
    body = f"%v = memref.subview %m[%i, 0] [1, %n] [1, 1] : {GRID} to {type}\nreturn %v : {type}"
    main, array = function(body, f"%m: {GRID}, %i: index, %n: index", type), np.arange(12).reshape(3, 4)
    next(op for op in main.walk() if isinstance(op, Subview)).wraps = True
    assert np.array_equal(run(main, array, -2, count).results[0], array[-2, :count])
    with pytest.raises(Fault, match="dimension 0"):
        run(main, array, -4, count)
