"""Random loops that move cursors: what their invariants prove must hold when Python runs them."""

import random

import pytest
from support import function, seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds

MOVES = [
    "{a} += 1",
    "{a} += 1",
    "{a} -= 1",
    "{a} = {b}",
    "{a} = ({a} + {b}) // 2",
    "{a} = {b} + 1",
    "{a} += 2",
]
TESTS = ["{a} < len(x)", "{a} < {b}", "{a} > 0", "{a} <= {b}", "{a} + 1 < len(x)"]


def kernel(rng):
    def filled(choices):
        a, b = rng.sample("pqr", 2)
        return rng.choice(choices).format(a=a, b=b)

    def block(depth):
        lines = []
        for _ in range(rng.randint(2, 3)):
            roll = rng.random()
            if roll < 0.3:
                lines.append(filled(["x[{a}] = 0", "x[{a}] = 0", "x[{a} - 1] = 0", "x[{a} - {b}] = 0"]))
            elif roll < 0.55 or depth > 2:
                lines.append(filled(MOVES))
            elif roll < 0.65:
                lines += [f"if {filled([*TESTS, 'coin()'])}:", f"    {rng.choice(['break', 'continue'])}"]
            elif roll < 0.85:
                lines += ["if coin():", *indented(block(depth + 1)), "else:", *indented(block(depth + 1))]
            else:
                lines += loop(depth + 1)
        return lines

    def loop(depth):
        header = f"while {filled(TESTS)} and {filled(TESTS)} and more():"
        if rng.random() < 0.3:
            header = rng.choice(["for i in range(len(x)):", "for i in range(len(x) - 1, 0, -2):"])
        return [header, *indented(block(depth)), filled(["x[{a}] = 0", "x[{a} - 1] = 0"])]

    starts = [f"{name} = {rng.choice(['0', '0', '1', 'len(x) - 1', 'len(x)'])}" for name in "pqr"]
    return "\n".join(["def f(x):", *indented([*starts, *loop(1)])]) + "\n"


def indented(lines):
    return [f"    {line}" for line in lines]


def failing_lines(source, rng):
    import sys

    failing = set()

    class Array(list):
        def __setitem__(self, index, value):
            if not -len(self) <= index < len(self):
                failing.add(sys._getframe(1).f_lineno)

    namespace = {"coin": lambda: rng.random() < 0.5, "more": lambda: rng.random() < 0.9}
    exec(source, namespace)
    for _ in range(200):
        namespace["f"](Array([0] * rng.randint(0, 6)))
    return failing


@pytest.mark.parametrize("seed", seeds(8))
def test_nothing_safe_fails(seed):
    rng, proved = random.Random(seed), 0
    for _ in range(5):
        source = kernel(rng)
        # A call could resize the array, so the checker sees tests of data in their place.
        read = source.replace("f(x)", "f(x, d)").replace("coin()", "d[0] > 0").replace("more()", "d[1] > 0")
        checks = check_bounds(parse_python(f"from numba import njit; import numpy\n@njit\n{read}")["f"])
        safe = {check.line - 2 for check in checks if check.verdict == "safe" and check.memref == "x"}
        assert not safe & failing_lines(source, rng), source
        proved += len(safe)
    assert proved


def test_bisection_in_mlir():
    search = function(
        """%n = memref.dim %A, %c0 : memref<?xindex>
        %r:2 = scf.while (%low = %c0, %high = %n) : (index, index) -> (index, index) {
          %more = arith.cmpi slt, %low, %high : index
          scf.condition(%more) %low, %high : index, index
        } do {
        ^bb0(%l: index, %h: index):
          %sum = arith.addi %l, %h : index
          %middle = arith.divsi %sum, %c2 : index
          %v = memref.load %A[%middle] : memref<?xindex>
          %w = memref.load %A[%h] : memref<?xindex>
          %below = arith.cmpi slt, %v, %x : index
          %next = arith.addi %middle, %c1 : index
          %low2 = arith.select %below, %next, %l : index
          %high2 = arith.select %below, %h, %middle : index
          scf.yield %low2, %high2 : index, index
        }
        scf.for %i = %c0 to %r#0 step %c1 { memref.load %A[%i] : memref<?xindex> }""",
        "%A: memref<?xindex>, %x: index",
    )
    assert [check.verdict for check in check_bounds(search)] == ["safe", "unknown", "safe"]


def test_thirty_ifs_that_may_each_move_an_index():
    moves = "".join(f"        if d[{k}] > 0:\n            k += 1\n" for k in range(30))
    source = f"def f(x, d):\n    k = 0\n    while k + 30 < len(x):\n{moves}        x[k] = 0\n"
    assert check_bounds(parse_python(source, all_functions=True)["f"])[-1].verdict == "safe"


@pytest.mark.parametrize(("step", "verdict"), [("%c1", "safe"), ("%cm1", "unknown")])
def test_a_counter_that_breaks_its_nuw_is_meaningless(step, verdict):
    counted = function(
        f"""%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%k = %c4) -> index {{
          %next = arith.addi %k, {step} overflow<nuw> : index
          scf.yield %next : index
        }}
        memref.load %A[%r] : memref<8xf32>""",
        "%A: memref<8xf32>",
    )
    assert check_bounds(counted)[-1].verdict == verdict
