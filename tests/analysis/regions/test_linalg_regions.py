"""Regions, footprints and dependences of linalg and tensor ops, against the elements that a run touches."""

from collections import defaultdict

import named_ops
import numpy as np
import pytest
from support import at, elements, function

from polyregion.affine import parse
from polyregion.affine.runtime import run
from polyregion.analysis import MemRefRegion, check_bounds, dependence_graph, footprint

DTYPES = {"f32": np.float32, "f64": np.float64, "i1": bool, "i8": np.int8, "i32": np.int32}
TILE = "memref<2x3xf32, strided<[8, 2], offset: ?>>"


def touched(function, *arguments):
    found = defaultdict(set)
    for event in run(function, *arguments, trace=True).trace:
        found[event.access].add(event.index)
    return found


@pytest.mark.parametrize("kind", ["memref", "tensor"])
def test_each_named_op_with_dynamic_sizes(kind):
    instances = named_ops.INSTANCES[:: 4 if kind == "memref" else 9]
    for instance in instances:
        (read,) = parse(instance.function("f", kind, is_dynamic=True))
        arguments = [
            1 if shape is None else np.ones(shape, DTYPES[type]) for shape, type in instance.operands
        ]
        sizes = {f"a{k}_dim{j}": n for k, each in enumerate(arguments) for j, n in enumerate(np.shape(each))}
        regions = {access: MemRefRegion.compute(access) for access in read.all_accesses}
        assert all(region.is_exact for region in regions.values())
        found = {access: elements(at(region.set, sizes)) for access, region in regions.items()}
        assert found == touched(read, *arguments), instance
        (check,) = check_bounds(read)
        assert check.verdict == "safe" or not at(check.safe_when, sizes).is_empty()


def test_slices_have_regions_on_the_tensor_that_they_index():
    body = """
      %r = affine.for %i = 0 to 3 iter_args(%acc = %t) -> tensor<4x9xf32> {
        %s = tensor.extract_slice %t[%i, 1] [1, 3] [1, 3] : tensor<4x9xf32> to tensor<3xf32>
        %u = tensor.insert_slice %s into %acc[1, %i] [3, 1] [1, 1] : tensor<3xf32> into tensor<4x9xf32>
        affine.yield %u : tensor<4x9xf32>
      }
      %e = tensor.empty(%c2) : tensor<?xf32>
      %p = linalg.unpack %t inner_dims_pos = [0] inner_tiles = [%c9] into %v : tensor<4x9xf32> -> tensor<30xf32>"""
    read = function(body, "%t: tensor<4x9xf32>, %v: tensor<30xf32>")
    found = {access: elements(MemRefRegion.compute(access).set) for access in read.all_accesses}
    assert found == touched(read, np.ones((4, 9), np.float32), np.ones(30, np.float32))
    counts = {name: region.count() for name, region in footprint(read).items()}
    assert counts == {"t": 30, "acc": 9, "v": 30}
    assert read.accesses == [] and not dependence_graph(read)


def test_inputs_are_only_read():
    body = f"""
      affine.for %i = 0 to 4 {{
        %tile = memref.subview %A[%i, 0] [2, 3] [1, 2] : memref<5x8xf32> to {TILE}
        linalg.fill ins(%x : f32) outs(%tile : {TILE})
        linalg.add ins(%B, %B : memref<2x3xf32>, memref<2x3xf32>) outs(%tile : {TILE})
        linalg.copy ins(%tile : {TILE}) outs(%C : memref<2x3xf32>)
      }}"""
    read = function(body, "%A: memref<5x8xf32>, %B: memref<2x3xf32>, %C: memref<2x3xf32>, %x: f32")
    regions = footprint(read)
    assert {name: (r.count(), r.is_write, r.is_exact) for name, r in regions.items()} == {
        "A": (15, True, True),
        "B": (6, False, True),
        "C": (6, True, True),
    }
    edges = dependence_graph(read, value_based=True).edges(data=True)
    flows = [
        (a.name, b.name, edge["distance"], edge["exact"]) for a, b, edge in edges if edge["kind"] == "flow"
    ]
    assert flows == [("linalg.add", "linalg.copy", ((0, 0),), True)]
    assert {edge["memref"] for _, _, edge in edges} == {"A", "C"}
