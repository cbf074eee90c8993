"""What the interpreter prints is what mlir-runner prints."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from runtime_support import printed, printed_by_mlir

from polyregion.affine.tree.arithmetic import BINARY, FLOAT_PREDICATES, INTEGER_PREDICATES, UNARY

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.mlir"))
ENTRY_POINTS = [
    *((name, "main") for name in ("copy", "global-memref", "memref-reinterpret-cast", "memref-reshape")),
    ("unranked-memref", "main"),
    *(("utils", entry) for entry in ("print_0d", "print_1d", "print_3d", "vector_splat_2d")),
]
INTEGER_OPS = {op for op in UNARY | BINARY if op.endswith("i") or op.startswith("math.ct")}
FLOAT_OPS = (UNARY | BINARY) - INTEGER_OPS
FLOATS = (0.0, -0.0, 0.3, -0.75, 2.5, -3.5, 1e30, math.inf, math.nan)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_prints_what_was_recorded(path):
    assert printed(path.read_text()) == path.with_suffix(".txt").read_text()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_recorded_output_is_the_runners(path, mlir_opt):
    assert printed_by_mlir(mlir_opt, path.read_text()) == path.with_suffix(".txt").read_text()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_generic_form_prints_the_same(path, mlir_opt):
    generic = mlir_opt(path.read_text(), "--mlir-print-op-generic")
    assert printed(generic) == path.with_suffix(".txt").read_text()


@pytest.mark.parametrize(("name", "entry"), ENTRY_POINTS)
def test_llvm_entry_point(corpus, mlir_opt, name, entry):
    text = (corpus / "llvm+llvm-project" / f"runner-{name}.mlir").read_text()
    expected = printed_by_mlir(mlir_opt, text, entry)
    assert "data =" in expected
    assert printed(text, entry) == expected


def tabulate(rows):
    """A program that prints each `(op, operands, type, result type)` on vectors that it loads."""
    tables, body = [], []
    for k, (op, operands, type, result) in enumerate(rows):
        size = len(operands[0])
        vector, memref, made = f"vector<{size}x{type}>", f"memref<{size}x{type}>", f"vector<{size}x{result}>"
        for j, lanes in enumerate(operands):
            tables.append(f"memref.global @g{k}_{j} : {memref} = dense<[{', '.join(map(str, lanes))}]>")
            body.append(f"%m{k}_{j} = memref.get_global @g{k}_{j} : {memref}")
            body.append(f"%v{k}_{j} = affine.vector_load %m{k}_{j}[0] : {memref}, {vector}")
        names = ", ".join(f"%v{k}_{j}" for j in range(len(operands)))
        cast = f" to {made}" if result != type and "cmp" not in op else ""
        body.append(f'%r{k} = {op} {names} : {vector}{cast}\nvector.print str "{op} {type} {result} "')
        body.append(f"vector.print %r{k} : {made}")
    return "\n".join([*tables, "func.func @main() {", *body, "return }"])


def assert_same_tables(mlir_opt, rows):
    text = tabulate(rows)
    # The sign of a NaN is not defined.
    ours, theirs = (out.replace("-nan", "nan") for out in (printed(text), printed_by_mlir(mlir_opt, text)))
    assert ours.splitlines() == theirs.splitlines()


def is_defined(op, a, b, bits):
    if "div" in op or "rem" in op:
        return b != 0 and (a, b) != (-(2 ** (bits - 1)), -1)
    return 0 <= b < bits if ".sh" in op else True


@pytest.mark.parametrize("bits", [8, 64])
def test_integer_arithmetic_wraps(mlir_opt, bits):
    type, edge = f"i{bits}", 2 ** (bits - 1)
    numbers = (0, 1, -1, 7, -edge, edge - 1, -45)
    comparisons = [f"arith.cmpi {predicate}," for predicate in INTEGER_PREDICATES]
    rows = [(op, [numbers], type, type) for op in sorted(INTEGER_OPS & UNARY)]
    for op in [*sorted(INTEGER_OPS & BINARY - {"math.ipowi"}), *comparisons]:
        pairs = [pair for pair in itertools.product(numbers, repeat=2) if is_defined(op, *pair, bits)]
        rows.append((op, list(zip(*pairs, strict=True)), type, "i1" if "cmp" in op else type))
    rows += [(f"arith.{op}", [numbers], type, "f32") for op in ("sitofp", "uitofp")]
    rows += [(f"arith.{op}", [numbers], type, "index") for op in ("index_cast", "index_castui")]
    rows += [(f"arith.{op}", [numbers], type, "i32") for op in (("extsi", "extui"), ("trunci",))[bits > 32]]
    assert_same_tables(mlir_opt, rows)


@pytest.mark.parametrize("bits", [32, 64])
def test_float_arithmetic(mlir_opt, bits):
    type, patterns = f"f{bits}", np.array(FLOATS, f"f{bits // 8}").view(f"u{bits // 8}")
    numbers = [hex(pattern) for pattern in patterns]
    pairs = list(zip(*itertools.product(numbers, repeat=2), strict=True))
    # Which zero these two give for 0.0 and -0.0 is not defined.
    loose = {"arith.minnumf", "arith.maxnumf"}
    # MLIR lowers these to exp(x) - 1 and log(1 + x), which lose -0.0.
    lossy = {"math.expm1", "math.log1p"}
    rows = [(op, [numbers] if op in UNARY else pairs, type, type) for op in sorted(FLOAT_OPS - loose - lossy)]
    rows += [(op, [numbers[2:]], type, type) for op in sorted(lossy)]
    rows += [(op, [numbers[1:], numbers[:0:-1]], type, type) for op in sorted(loose)]
    rows += [(f"arith.cmpf {predicate},", pairs, type, "i1") for predicate in FLOAT_PREDICATES]
    rows += [("arith.bitcast", [numbers], type, f"i{bits}"), ("arith.fptosi", [numbers[:6]], type, "i16")]
    rows += [("arith.truncf", [numbers], type, narrow) for narrow in ("f16", "bf16")]
    assert_same_tables(mlir_opt, rows)
