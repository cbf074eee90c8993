"""The witnesses of linalg and tensor ops replay, however large the op is."""

import pytest
from support import CASES, function

from polyregion.affine import parse, parse_file
from polyregion.affine.runtime import replay
from polyregion.affine.tree import Call
from polyregion.analysis import check_bounds

FILES = [
    path
    for path in sorted((CASES / "pipeline").glob("*"))
    if "linalg." in path.read_text() or "tensor." in path.read_text()
]


def assert_replays(checks):
    failing = [check for check in checks if check.witness and not check.witness.assumes]
    for check in failing:
        fault, witness = replay(check), check.witness
        assert isinstance(check.node, Call) or fault.node is check.node
        assert (list(fault.index), list(fault.shape)) == (witness.index, witness.shape), check
    return len(failing)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_cases(path, mlir_opt):
    module = parse_file(path)
    generic = parse(mlir_opt(path.read_text(), "--mlir-print-op-generic"))
    checks = check_bounds(module)
    assert [(c.op, c.verdict) for c in check_bounds(generic)] == [(c.op, c.verdict) for c in checks]
    assert mlir_opt(str(module)) == mlir_opt(path.read_text()) == mlir_opt(str(generic))
    assert not checks.unchecked
    assert_replays(checks)


def test_large_ops_are_not_run_element_by_element():
    image, out = "tensor<?x?xf32>", "tensor<90000x90000xf32>"
    body = f"""
      %e = tensor.empty(%c90002, %c90001) : {image}
      %big = linalg.matmul ins(%o, %o : {out}, {out}) outs(%o : {out}) -> {out}
      %r = linalg.conv_2d ins(%e, %w : {image}, tensor<3x3xf32>) outs(%big : {out}) -> {out}
      %s = tensor.extract_slice %r[%c1, 0] [90000, 90000] [1, 1] : {out} to {out}
      %g = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}} outs(%o : {out}) {{
      ^bb0(%x: f32):
        %i = linalg.index 0 : index
        %j = affine.apply affine_map<(i) -> (i + 3)>(%i)
        %y = tensor.extract %e[%j, %c0] : {image}
        linalg.yield %y : f32
      }} -> {out}"""
    checks = check_bounds(function(body, f"%w: tensor<3x3xf32>, %o: {out}"))
    assert assert_replays(checks) == 3
    assert checks[-1].witness.iteration == {"i": 89999, "d1": 0}
