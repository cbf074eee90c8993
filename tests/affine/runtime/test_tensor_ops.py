"""The ops that `mlir-runner` cannot be asked about directly, against NumPy."""

import numpy as np
import pytest
from runtime_support import faults, function

from polyregion.affine.runtime import run

GRID = np.arange(35, dtype=np.float32).reshape(5, 7)
T = "tensor<5x7xf32>"


def result(body, type, *given, arguments=""):
    read = function(f"{body}\nreturn %r : {type}", f"%t: {T}{arguments}", type)
    return run(read, GRID, *given).results[0]


@pytest.mark.parametrize("tile", ["3", "%c3"])
def test_pack_and_unpack(tile):
    type = f"tensor<3x3x{tile if tile == '3' else '?'}x2xf32>"
    tiling = f"outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [{tile}, 2]"
    pack = f"""%x = arith.constant -1.0 : f32
      %e = tensor.empty({"" if tile == "3" else tile}) : {type}
      %r = linalg.pack %t padding_value(%x : f32) {tiling} into %e : {T} -> {type}"""
    padded = np.pad(GRID, ((0, 1), (0, 2)), constant_values=-1)
    assert np.array_equal(result(pack, type), padded.reshape(3, 2, 3, 3).transpose(2, 0, 3, 1))
    unpack = f"%o = tensor.empty() : {T}\n%r = linalg.unpack %p {tiling} into %o : {type} -> {T}"
    assert np.array_equal(result(f"{pack.replace('%r', '%p')}\n{unpack}", T), GRID)


@pytest.mark.parametrize("axis", [0, 1])
def test_softmax(axis):
    powers = np.exp(GRID - GRID.max(axis, keepdims=True))
    found = result(f"%r = linalg.softmax dimension({axis}) ins(%t : {T}) outs(%t : {T}) -> {T}", T)
    assert np.allclose(found, powers / powers.sum(axis, keepdims=True))


def test_gather_and_scatter():
    rows, types = "%i = arith.constant dense<[[4], [1]]> : tensor<2x1xindex>\n", "tensor<2x1xindex>"
    gather = f"tensor.gather %t[%i] gather_dims([0]) : ({T}, {types}) -> tensor<2x7xf32>"
    assert np.array_equal(result(f"{rows}%r = {gather}", "tensor<2x7xf32>"), GRID[[4, 1]])
    scatter = (
        f"tensor.scatter %n into %t[%i] scatter_dims([0]) unique : (tensor<2x7xf32>, {T}, {types}) -> {T}"
    )
    wanted = GRID * np.array([1, -1, 1, 1, -1])[:, None]
    body = f"{rows}%g = {gather}\n%n = arith.negf %g : tensor<2x7xf32>\n%r = {scatter}"
    assert np.array_equal(result(body, T), wanted)


def test_a_write_leaves_the_old_tensor_as_it_was():
    body = f"""%x = arith.constant 9.0 : f32
      %a = tensor.insert %x into %t[%c1, %c1] : {T}
      %b = linalg.fill ins(%x : f32) outs(%a : {T}) -> {T}
      %r = linalg.sub ins(%a, %t : {T}, {T}) outs(%b : {T}) -> {T}"""
    assert np.argwhere(result(body, T)).tolist() == [[1, 1]] and GRID[1, 1] == 8


def test_masks():
    body = f"""%x = ub.poison : f32
      %m = vector.create_mask %c2, %c3 : vector<4x4xi1>
      %v = vector.mask %m {{ vector.transfer_read %t[%c3, %c4], %x {{in_bounds = [true, true]}} : {T}, vector<4x4xf32> }} : vector<4x4xi1> -> vector<4x4xf32>
      %one = arith.constant dense<1.0> : vector<4xf32>
      %r = vector.mask %m {{ vector.multi_reduction <mul>, %v, %one [1] : vector<4x4xf32> to vector<4xf32> }} : vector<4x4xi1> -> vector<4xf32>"""
    assert result(body, "vector<4xf32>").tolist() == [*GRID[3:, 4:].prod(1), 1, 1]
    wider = body.replace("%c2, %c3", "%c2, %c4")
    assert faults(wider, GRID, arguments=f"%t: {T}") == [(3, "out-of-bounds", (3, 7), (5, 7))]
