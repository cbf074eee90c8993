"""What is a fault, what is not, and what each one says."""

import itertools
import random

import numpy as np
import pytest
from runtime_support import faults, function

from polyregion.affine.runtime import Fault, geometry, run

OUT = "out-of-bounds"
A = "memref<4x6xf32>"
ANY = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
PRELUDE = (
    f"%A = memref.alloc() : {A} %x = arith.constant 1.0 : f32 %tag = memref.alloca() : memref<1xi32> "
    "%B = memref.alloc() : memref<8xf32, 1> %bytes = memref.alloc() : memref<16xi8> "
    "%v = arith.constant dense<1.0> : vector<4xf32>\n"
)
DMA = f": {A}, memref<8xf32, 1>, memref<1xi32>"
MASKED = f": {A}, vector<4xi1>, vector<4xf32>"


def subview(lists, name="%s", base=f"%A: {A}"):
    source, type = base.split(": ", 1)
    return f"{name} = memref.subview {source}{lists} : {type} to {ANY}\n"


def recast(offset, sizes, strides, base=f"%A: {A}"):
    source, type = base.split(": ", 1)
    lists = f"offset: [{offset}], sizes: {sizes}, strides: {strides}"
    return f"%r = memref.reinterpret_cast {source} to {lists} : {type} to {ANY}\n"


CASES = {
    "bounds are per dimension": (f"affine.load %A[0, 6] : {A}", [(2, OUT, (0, 6), (4, 6))]),
    "negative subscript": (f"affine.store %x, %A[1, -1] : {A}", [(2, OUT, (1, -1), (4, 6))]),
    "past the view but in the allocation": (
        subview("[0, 0] [2, 2] [1, 1]") + f"affine.load %s[0, 2] : {ANY}",
        [(3, OUT, (0, 2), (2, 2))],
    ),
    "subview overruns a row": (
        subview("[0, 4] [2, 3] [1, 1]") + f"affine.load %s[1, 1] : {ANY}\naffine.load %s[1, 2] : {ANY}",
        [(2, OUT, (0, 6), (4, 6)), (4, OUT, (1, 6), (4, 6))],
    ),
    "subview runs backwards past the start": (subview("[3, 0] [3, 1] [-2, 1]"), [(2, OUT, (-1, 0), (4, 6))]),
    "views in between do not count": (
        subview("[0, 0] [2, 2] [1, 1]")
        + subview("[1, 1] [2, 2] [1, 1]", "%t", f"%s: {ANY}")
        + f"affine.load %t[1, 1] : {ANY}",
        [(3, OUT, (1, 2), (2, 2))],
    ),
    "empty views": (subview("[9, 9] [0, 9] [1, 1]") + recast(99, [3, 0], [9, 9]), []),
    "reinterpret_cast fits exactly": (recast(0, [2, 12], [12, 1]) + f"affine.load %r[1, 11] : {ANY}", []),
    "reinterpret_cast overruns": (
        recast(1, [2, 12], [12, 1]) + f"affine.load %r[1, 10] : {ANY}\naffine.load %r[1, 11] : {ANY}",
        [(2, OUT, (4, 0), (4, 6)), (4, OUT, (4, 0), (4, 6))],
    ),
    "reinterpret_cast of an empty allocation": (
        "%E = memref.alloc() : memref<0xf32> " + recast(0, [1, 1], [1, 1], "%E: memref<0xf32>"),
        [(2, OUT, (0,), (0,))],
    ),
    "reinterpret_cast counts from the allocation": (
        subview("[3, 5] [1, 1] [1, 1]") + recast(0, [4, 6], [6, 1], f"%s: {ANY}"),
        [],
    ),
    "byte view is cut off in an element": (
        "%w = memref.view %bytes[%c5][] : memref<16xi8> to memref<3xf32>\n"
        "affine.load %w[1] : memref<3xf32>\naffine.load %w[2] : memref<3xf32>",
        [(2, OUT, (16,), (16,)), (4, OUT, (16,), (16,))],
    ),
    "reinterpret_cast counts from a byte view's pointer": (
        "%w = memref.view %bytes[%c8][] : memref<16xi8> to memref<1xf32>\n"
        + recast(0, [1, 3], [1, 1], "%w: memref<1xf32>"),
        [(3, OUT, (16,), (16,))],
    ),
    "cast to a larger shape": (
        f"%d = memref.cast %A : {A} to memref<?x?xf32>\n"
        "%e = memref.cast %d : memref<?x?xf32> to memref<2x7xf32>",
        [(3, OUT, (0, 6), (4, 6))],
    ),
    "cast to another rank": (
        f"%d = memref.cast %A : {A} to memref<*xf32>\n%e = memref.cast %d : memref<*xf32> to memref<24xf32>",
        [(3, "invalid", None, (4, 6))],
    ),
    "expand_shape is too large": (
        f"%e = memref.expand_shape %A [[0], [1, 2]] output_shape [4, %c4, 2] : {A} into memref<4x?x2xf32>\n"
        "affine.load %e[0, 3, 1] : memref<4x?x2xf32>",
        [(2, OUT, (0, 6), (4, 6)), (3, OUT, (0, 7), (4, 6))],
    ),
    "reshape is too large": (
        "%n = memref.alloca() : memref<1xindex> %m = arith.muli %c5, %c5 : index\n"
        "affine.store %m, %n[0] : memref<1xindex>\n"
        f"%e = memref.reshape %A(%n) : ({A}, memref<1xindex>) -> memref<?xf32>",
        [(4, OUT, (4, 0), (4, 6))],
    ),
    "copy of other shapes": (
        subview("[0, 0] [4, 5] [1, 1]") + f"memref.copy %A, %s : {A} to {ANY}",
        [(3, OUT, (0, 5), (4, 5))],
    ),
    "fill through a view that overruns": (
        subview("[3, 0] [2, 1] [1, 1]") + f"linalg.fill ins(%x : f32) outs(%s : {ANY})",
        [(2, OUT, (4, 0), (4, 6)), (3, OUT, (4, 0), (4, 6))],
    ),
    "vector past the row": (f"vector.load %A[%c0, %c4] : {A}, vector<4xf32>", [(2, OUT, (0, 6), (4, 6))]),
    "clipped at the end": (f"vector.transfer_read %A[%c0, %c1], %x : {A}, vector<8xf32>", []),
    "not clipped at the start": (
        f"vector.transfer_read %A[%c0, %minus1], %x : {A}, vector<8xf32>",
        [(2, OUT, (0, -1), (4, 6))],
    ),
    "claimed in bounds": (
        f"vector.transfer_write %v, %A[%c0, %c3] {{in_bounds = [true]}} : vector<4xf32>, {A}",
        [(2, OUT, (0, 6), (4, 6))],
    ),
    "dimension without lanes": (
        f"vector.transfer_read %A[%c4, %c3], %x : {A}, vector<4xf32>",
        [(2, OUT, (4, 3), (4, 6))],
    ),
    "no lane runs": (f"vector.transfer_read %A[%c4, %c9], %x : {A}, vector<4xf32>", []),
    "collapse_shape is typed too large": (
        f"%e = memref.collapse_shape %A [[0, 1]] : {A} into memref<25xf32>",
        [(2, OUT, (4, 0), (4, 6))],
    ),
    "masked tail": (
        f"%m = vector.create_mask %c2 : vector<4xi1> vector.maskedstore %A[%c0, %c4], %m, %v {MASKED}",
        [],
    ),
    "mask too long": (
        f"%m = vector.create_mask %c3 : vector<4xi1>\nvector.maskedstore %A[%c0, %c4], %m, %v {MASKED}",
        [(3, OUT, (0, 6), (4, 6))],
    ),
    "DMA crosses rows": (f"memref.dma_start %A[%c2, %c4], %B[%c0], %c8, %tag[%c0] {DMA}", []),
    "DMA leaves the end": (
        f"memref.dma_start %A[%c3, %c4], %B[%c0], %c3, %tag[%c0] {DMA}",
        [(2, OUT, (4, 0), (4, 6))],
    ),
    "DMA starts outside a row": (
        f"memref.dma_start %A[%c0, %c6], %B[%c0], %c1, %tag[%c0] {DMA}",
        [(2, OUT, (0, 6), (4, 6))],
    ),
    "DMA of nothing": (f"memref.dma_start %A[%c9, %c9], %B[%c9], %minus1, %tag[%c0] {DMA}", []),
    "DMA tag": ("memref.dma_wait %tag[%c1], %c1 : memref<1xi32>", [(2, OUT, (1,), (1,))]),
    "use after free through a view": (
        subview("[0, 0] [2, 2] [1, 1]") + f"memref.dealloc %A : {A}\naffine.load %s[1, 1] : {ANY}",
        [(4, "use-after-free", (1, 1), (2, 2))],
    ),
    "copy after free": (
        f"%C = memref.alloc() : {A} memref.dealloc %A : {A}\nmemref.copy %A, %C : {A} to {A}",
        [(3, "use-after-free", (0, 0), (4, 6))],
    ),
    "double free": (f"memref.dealloc %A : {A}\nmemref.dealloc %A : {A}", [(3, "double-free", None, None)]),
    "use after realloc": (
        "%C = memref.realloc %bytes : memref<16xi8> to memref<32xi8>\naffine.load %bytes[0] : memref<16xi8>",
        [(3, "use-after-free", (0,), (16,))],
    ),
    "use after an alloca's scope": (
        "%C = memref.alloca_scope -> memref<f32> { %D = memref.alloca() : memref<f32>\n"
        "memref.alloca_scope.return %D : memref<f32> }\naffine.load %C[] : memref<f32>",
        [(4, "use-after-free", (), ())],
    ),
    "free of the stack": ("memref.dealloc %tag : memref<1xi32>", [(2, "invalid", None, None)]),
    "negative size": ("%C = memref.alloc(%minus1) : memref<?xf32>", [(2, "invalid", None, (-1,))]),
    "no such dimension": (f"memref.dim %A, %c2 : {A}", [(2, "invalid", None, (4, 6))]),
    "step of 0": ("scf.for %i = %c0 to %c1 step %c0 {}", [(2, "invalid", None, None)]),
    "division by zero": (
        "%q = arith.remsi %c1, %c0 : index\n%p = affine.apply affine_map<(i)[s] -> (i floordiv s)>(%c1)[%q]",
        [(2, "division-by-zero", None, None), (3, "division-by-zero", None, None)],
    ),
    "a failed assertion ends the run": (
        f'%no = arith.constant false cf.assert %no, "no"\naffine.load %A[9, 9] : {A}',
        [(2, "assertion", None, None)],
    ),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_faults(body, expected):
    assert faults(PRELUDE + body) == expected
    traced = run(function(PRELUDE + body), keep_going=True, trace=True).faults
    assert [(fault.kind, fault.index) for fault in traced] == [
        (kind, index) for _, kind, index, _ in expected
    ]


def test_constant_global_cannot_be_written():
    body = "%g = memref.get_global @g : memref<index>\naffine.store %c1, %g[] : memref<index>"
    assert faults(body, before="memref.global constant @g : memref<index> = dense<3>") == [
        (2, "read-only", (), ())
    ]


def test_fault_shows_position_iteration_index_and_calls():
    callee = """func.func @clear(%m: memref<3xindex>, %n: index) {
  affine.for %j = 0 to %n {
    affine.store %n, %m[%j] : memref<3xindex>
  }
  return
}"""
    body = """%m = memref.alloc() : memref<3xindex>
affine.for %i = 0 to 9 { func.call @clear(%m, %i) : (memref<3xindex>, index) -> () }"""
    with pytest.raises(Fault) as raised:
        run(function(body, before=callee))
    assert str(raised.value).splitlines() == [
        "<string>:8:5: error: store to %m is out of bounds in dimension 0 [out-of-bounds]",
        "    8 |     affine.store %n, %m[%j] : memref<3xindex>",
        "      |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^",
        "  at %j = 3: index [3], shape [3]",
        "  called from <string>:3:26 at %i = 4",
    ]


def test_going_on_reads_zero_and_writes_nothing():
    storage = np.arange(1, 7)
    body = """affine.for %i = 0 to 4 {
      %v = affine.load %m[%i + 1] : memref<3xi64>
      affine.store %v, %m[%i] : memref<3xi64> }"""
    execution = run(function(body, "%m: memref<3xi64>"), storage[:3], keep_going=True, trace=True)
    assert storage.tolist() == [2, 3, 0, 4, 5, 6]
    assert [fault.iteration for fault in execution.faults] == [(2,), (3,), (3,)]
    assert [event.index for event in execution.trace if event.is_fault] == [(3,), (4,), (3,)]


def test_first_element_outside_equals_a_search():
    rng = random.Random(5)
    for _ in range(2000):
        rank = rng.randint(0, 3)
        starts, steps, lengths, limits = (
            tuple(rng.randint(*bounds) for _ in range(rank)) for bounds in ((-1, 5), (-3, 3), (1, 4), (0, 9))
        )
        indices = list(itertools.product(*map(range, lengths)))
        box = (tuple((np.multiply(index, steps) + starts).tolist()) for index in indices)
        outside = (index for index in box if not all(0 <= i < n for i, n in zip(index, limits, strict=True)))
        assert geometry.first_outside_box(starts, steps, lengths, limits) == next(outside, None)
        start, limit = rng.randint(-1, 12), rng.randint(0, 20)
        flat = (start + int(np.dot(index, steps)) for index in indices)
        expected = next((position for position in flat if not 0 <= position < limit), None)
        assert geometry.first_position_outside(start, lengths, steps, limit) == expected
