"""Each named op of linalg, against what mlir-opt says that it stands for."""

import re
from pathlib import Path

import named_ops
import pytest
from named_ops import INSTANCES
from support import function

from polyregion.affine import parse
from polyregion.affine.algebra.expressions import dim
from polyregion.affine.passes.lowering import lower
from polyregion.affine.tree.structured import Structured
from polyregion.affine.tree.verifier import verify
from polyregion.analysis import check_bounds

DEFINITIONS = Path("/usr/lib/llvm-22/include/mlir/Dialect/Linalg/IR")


def structured_op(function):
    (op,) = [op for op in function.walk() if isinstance(op, Structured)]
    return op


def nest(function):
    """Its maps, reductions and accesses, with the loops numbered in the order in which they get a length."""
    op = structured_op(function)
    order = list(dict.fromkeys(k for map in op.maps for k in map.plain_dims if k is not None))
    renamed = {dim(old): dim(new) for new, old in enumerate(order)}
    written = [access.position for access in op.accesses if access.is_write]
    reads_output = any(not access.is_write and access.position in written for access in op.accesses)
    maps = [map.substitute(renamed) for map in op.maps]
    return maps, {order.index(k) for k in op.reductions}, written, reads_output


@pytest.mark.parametrize("kind", ["memref", "tensor"])
def test_named_ops_are_what_mlir_generalizes_them_to(mlir_opt, kind):
    text = named_ops.module(kind)
    ours, theirs = parse(text), parse(mlir_opt(text, "--linalg-generalize-named-ops"))
    generic_form = parse(mlir_opt(text, "--mlir-print-op-generic"))
    for instance, own, general, generic in zip(INSTANCES, ours, theirs, generic_form, strict=True):
        assert structured_op(general).name in ("linalg.generic", "linalg.map")
        assert nest(own) == nest(general) == nest(generic), instance
    for module in (ours, theirs, generic_form):
        checks = check_bounds(module)
        assert [check.verdict for check in checks] == ["safe"] * len(INSTANCES) and not checks.unchecked


def test_no_named_op_is_missing():
    if not DEFINITIONS.is_dir():
        pytest.skip("libmlir-22-dev is not installed")
    text = "".join(path.read_text() for path in DEFINITIONS.glob("Linalg*StructuredOps*.td"))
    names = set(re.findall(r'LinalgStructuredBase_Op<\s*"(\w+)"', text))
    assert len(names) > 80 and names - {instance.name for instance in INSTANCES} == {"generic"}


@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)])
def test_they_print_as_they_were_written(mlir_opt, flags):
    text = mlir_opt(named_ops.module("tensor"), *flags)
    assert mlir_opt(str(parse(text))) == mlir_opt(text)


def test_the_nest_is_built_on_a_copy():
    for each in parse(named_ops.module("memref", is_dynamic=True)):
        before = str(each)
        lowered = lower(each).function
        verify(lowered)
        assert len(lowered.loops) == structured_op(each).num_loops
        assert (each.loops, each.accesses, str(each)) == ((), [], before) and each.all_accesses


@pytest.mark.parametrize(
    "op",
    [
        "linalg.copy(%A, %B) : memref<?x?xf32>, memref<?x?xf32>",
        "linalg.matmul(%A, %B, %A) : memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>",
        "linalg.matmul_transpose_b ins(%A, %B : memref<?x?xf32>, memref<?x?xf32>) outs(%A : memref<?x?xf32>)",
        "linalg.elemwise_unary {fun = #linalg.unary_fn<abs>} ins(%A : memref<?x?xf32>) outs(%B : memref<?x?xf32>)",
    ],
)
def test_older_spellings(op):
    checks = check_bounds(function(op, "%A: memref<?x?xf32>, %B: memref<?x?xf32>"))
    assert [check.verdict for check in checks] == ["conditional"] and not checks.unchecked


@pytest.mark.parametrize(
    "op",
    [
        "linalg.generic #trait %A, %A : memref<4xf32>, memref<4xf32>",
        "linalg.matmul ins(%A, %A : memref<4xf32>, memref<4xf32>) outs(%A : memref<4xf32>)",
        "linalg.copy ins(%A : memref<4xf32>) outs(%A : memref<4xf32>) with new clause",
        "linalg.transpose ins(%A : memref<4xf32>) outs(%A : memref<4xf32>) permutation = [3]",
        'linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>], iterator_types = ["parallel"]}'
        " outs(%A : memref<4xf32>) { ^bb0(%x: f32): linalg.yield %x : f32 }",
        '"linalg.fill"(%A) : (memref<4xf32>) -> ()',
        "%x = tensor.extract %t[%c0, %c0] : tensor<4xf32>",
        "%x = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<2x2xf32>",
    ],
)
def test_an_op_that_does_not_fit_is_unchecked(op):
    read = function(op, "%A: memref<4xf32>, %t: tensor<4xf32>")
    checks = check_bounds(read)
    assert not checks and len(checks.unchecked) == 1 and op[:40] in str(read)
