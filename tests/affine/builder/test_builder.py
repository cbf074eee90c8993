"""The builder: what it makes is valid MLIR, computes what was asked for, and points at the user's lines."""

import inspect
import itertools
import random

import numpy as np
import pytest
import sympy

from polyregion.affine import ParseError, parse
from polyregion.affine.builder import Builder
from polyregion.affine.runtime import run
from polyregion.affine.tree.verifier import verify
from polyregion.analysis import check_bounds

MATRIX, VECTOR = "memref<?x?xf32>", "memref<8xf32>"


@pytest.fixture(autouse=True)
def verified_trees(monkeypatch):
    """Whatever a test builds must be well formed, even after a misuse."""
    builders, initialize = [], Builder.__init__
    monkeypatch.setattr(Builder, "__init__", lambda self: builders.append(self) or initialize(self))
    yield
    assert builders
    for builder in builders:
        for function in builder.module:
            verify(function)


def this_line():
    return inspect.currentframe().f_back.f_lineno


def verdicts(module):
    return [str(check.verdict) for check in check_bounds(module)]


def gemm():
    b = Builder()
    with b.function("gemm", A=MATRIX, B=MATRIX, C=MATRIX) as (A, B, C):
        (rows, inner), columns = A.shape, B.shape[1]
        with b.loops(rows, columns, inner) as (row, column, k):
            C[row, column] += A[row, k] * B[k, column]
    return b.module


def test_gemm_multiplies_matrices():
    A, B = np.arange(6, dtype="f").reshape(2, 3), np.arange(12, dtype="f").reshape(3, 4)
    C = np.zeros((2, 4), dtype="f")
    run(gemm()["gemm"], A, B, C)
    assert (C == A @ B).all()


def test_gemm_is_affine_and_keeps_its_names(mlir_opt):
    assert mlir_opt(str(gemm())).count("affine.for") == 3
    assert [loop.iv.name for loop in gemm()["gemm"].loops] == ["row", "column", "k"]
    assert sorted(verdicts(gemm())) == ["conditional"] * 3 + ["safe"]


def test_a_finding_points_at_the_subscript():
    b = Builder()
    with b.function("shift", A=VECTOR) as A, b.loop(8) as i:
        A[i], line = A[i + 1], this_line()
    (check,) = [check for check in check_bounds(b.module) if check.verdict == "out-of-bounds"]
    assert (check.location.path, check.location.line) == (__file__, line)
    assert check.node.source.text[check.node.start : check.node.end] == "A[i + 1]"
    assert check.witness.iteration == {"i": 7}


def test_code_without_source_still_has_lines():
    b = Builder()
    exec("with b.function('f', A=T) as A:\n  with b.loop(9) as x:\n    A[x] = 0", {"b": b, "T": VECTOR})
    assert [(check.location.line, check.verdict) for check in check_bounds(b.module)] == [
        (3, "out-of-bounds")
    ]


def everything():
    b, n = Builder(), sympy.Symbol("n")
    with b.function("clear", row="memref<?xf32, strided<[?], offset: ?>>", count=int) as (row, count):
        b.require(count <= row.shape[0])
        with b.loop(count, parallel=True) as i:
            row[i] = 0
    with b.function("f", A="memref<8x8xf32>", keys="memref<8xi32>", n=int, x=float) as (A, keys, _, x):
        b.require(n >= 1, n <= 8)
        total, scratch = b.alloc((), "f64"), b.alloc((n, 4))
        with b.loop(0, n, 4) as t, b.loop(sympy.Max(t, 1), sympy.Min(t + 4, n)) as i:
            with b.when(i >= 2, sympy.Eq(i % 2, 0)):
                scratch[i, i % 4] = -A[i, sympy.Min(i + 1, 7)] / 2
            with b.otherwise(), b.when((i < 2) | sympy.Ne(i, t), A[i, i] > 0):
                total[()] += b.cast(A[i, keys[i] % 8], "f64") * x + i
            with b.loop(0, 8, n, parallel=True) as j:
                A[j, (i * j) % n] = 1
            b.call("clear", A.transpose()[i, 1::2], 4)
        A[0, :4] = scratch[0]
    return b.module


def test_every_construct_is_valid_mlir_and_safe(mlir_opt):
    assert set(verdicts(everything())) == {"safe"}
    assert set(verdicts(parse(mlir_opt(str(everything()))))) == {"safe"}


@pytest.mark.parametrize("shape", ["4x6", "?x6", "4x?"])
def test_views_have_the_types_that_mlir_infers(mlir_opt, shape):
    b = Builder()
    with b.function("f", A=f"memref<{shape}xf32>", n=int) as (A, n):
        keys = [
            0,
            3,
            9,
            -1,
            n,
            slice(None),
            slice(1, 4, 2),
            slice(n, n + 1),
            slice(4, 4),
            slice(2, 9),
            slice(n, None),
        ]
        for key in itertools.product(keys, repeat=2):
            if any(isinstance(part, slice) for part in key):
                A[key].transpose()[0:1]
    assert mlir_opt(str(b)).count("memref.subview") == 2 * (11 * 11 - 5 * 5)


def test_a_view_is_not_clipped():
    b = Builder()
    with b.function("f", A=VECTOR) as A:
        A[4:8]
        A[4:9]
    assert verdicts(b.module) == ["safe", "out-of-bounds"]


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["i", "j", "n", "d", "i + 2"])
    left, right, c = random_formula(rng, depth - 1), random_formula(rng, 0), rng.choice([2, 3, -3])
    forms = [f"({left}) {sign} ({right})" for sign in "+-*"] + [
        f"({left}) // {c}",
        f"({left}) % {c}",
        f"({left}) % n",
    ]
    return rng.choice([*forms, f"2 * ({left}) % 3", f"5 - ({left})"])


def test_random_expressions_have_their_python_values(mlir_opt):
    rng, b = random.Random(1), Builder()
    formulas = [random_formula(rng, 3) for _ in range(60)]
    with b.function("f", out="memref<60x3x3xi64>", data="memref<1xi64>", n=int) as (out, data, n):
        loaded = n * 0 + data[0]
        with b.loop(3) as i, b.loop(0, 3, n - 3) as j:
            names = {"i": i, "j": j, "n": n, "d": loaded}
            for k, formula in enumerate(formulas):
                out[k, i, j] = eval(formula, names)
    out = np.zeros((60, 3, 3), dtype=np.int64)
    run(parse(mlir_opt(str(b)))["f"], out, np.array([-7]), 4)
    for (k, i, j), value in np.ndenumerate(out):
        assert value == eval(formulas[k], {"i": i, "j": j, "n": 4, "d": -7}), formulas[k]


def test_every_cast_is_valid(mlir_opt):
    b, types = Builder(), ["i1", "i8", "i64", "index", "f16", "bf16", "f64"]
    with b.function("f"):
        results = [b.cast(b.cast(1, old), new).value.type for old, new in itertools.product(types, repeat=2)]
    assert list(map(str, results)) == types * len(types)
    assert "arith.sitofp" in mlir_opt(str(b))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, A, i, v: A[i], "the induction variable i is used outside its loop"),
        (lambda b, A, i, v: v + 1, "v .* is used outside the loop or condition"),
        (lambda b, A, i, v: A[0, 0], "A has rank 1, but 2 subscripts"),
        (lambda b, A, i, v: A[0.5], "not an integer expression"),
        (lambda b, A, i, v: A["x"], "expected an integer"),
        (lambda b, A, i, v: A[A[0]], "an index must be an integer, not f32"),
        (lambda b, A, i, v: A[sympy.Symbol("q")], "the symbol q names no index argument"),
        (lambda b, A, i, v: A[1:-1], "nothing counts from the end"),
        (lambda b, A, i, v: A[0] + b.cast(1, "f64"), "expected f32, not f64"),
        (lambda b, A, i, v: A[0] // 2, "does not apply to f32"),
        (lambda b, A, i, v: b.cast(300, "i8"), "300 is not a value of type i8"),
        (lambda b, A, i, v: bool(A[0] > 0), "no truth value"),
        (lambda b, A, i, v: list(A), "A is one buffer"),
        (lambda b, A, i, v: b.loop(8, 0, -1).__enter__(), "the step must be positive"),
        (lambda b, A, i, v: b.when(i == 1).__enter__(), "use sympy.Eq"),
        (lambda b, A, i, v: b.otherwise(), "right after"),
        (lambda b, A, i, v: b.function("g").__enter__(), "inside another"),
        (lambda b, A, i, v: b.function("g", A="memref<4>"), "in the type"),
        (lambda b, A, i, v: b.alloc(-1), "cannot be negative"),
        (lambda b, A, i, v: b.call("f", A), "no function named 'f'"),
        (lambda b, A, i, v: Builder().alloc(1), "inside `with builder.function"),
    ],
)
def test_misuse_is_an_error_at_its_line(misuse, message):
    b = Builder()
    with b.function("f", A=VECTOR) as A:
        with b.loop(8) as i:
            v = A[i]
        with pytest.raises(ParseError, match=message) as caught:
            misuse(b, A, i, v)
    assert caught.value.location[:2] == (__file__, misuse.__code__.co_firstlineno)


def test_a_function_that_fails_is_left_out():
    b = Builder()
    with b.function("first", A=VECTOR) as A:
        pass
    with pytest.raises(ParseError, match="outside the function"), b.function("second"), b.loop(2):
        A[0] = 1
    assert [function.name for function in b.module] == ["first"]
