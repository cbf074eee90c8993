"""Loops that halve or double a value. Python and the interpreter judge the pass and the verdicts."""

import itertools
import random

import pytest
from support import at, seeds
from test_loop_recovery import compare, counting, recovered_loops
from test_python_whiles import SIZE, by_interpreter, by_python

from polyregion.affine import parse
from polyregion.affine.passes.lowering import lower
from polyregion.affine.python import parse_python
from polyregion.affine.tree.verifier import verify
from polyregion.analysis import check_bounds

NUMBERS = list(itertools.product((-3, 0, 1, 2, 5, 8, 13, 40), repeat=2))
SHRINKING = ["s //= 2", "s >>= 1", "s = s // 3", "s >>= 2"]
GROWING = ["s *= 2", "s <<= 1", "s = 3 * s", "s += s"]
SUBSCRIPTS = ["s", "s - 1", "2 * s - 1", "t + s", "2 * s * t + s - 1", "t - s", "t % (2 * s)", "t // s"]
GUARDS = ["t < s", "t >= s", "t % (2 * s) == 0", "2 * s * t < 8", "s < 8", "t + s < 8"]


def read(*body):
    lines = ['def f(a: "i8[:]", p: int, n: int):', f"# polyregion: assume len(a) == {SIZE}", *body]
    text = "\n    ".join(lines)
    return text, *parse_python(text, all_functions=True).functions


def random_loop(rng):
    size = rng.choice(["4", "7", "8", "9", "16", "min(max(n, 0), 12)", "max(n, 0)"])
    first, test, step = rng.choice(
        [
            (size, rng.choice(["s > 0", "s >= 1", "s > 2", "s != 0", "s"]), rng.choice(SHRINKING)),
            (size, "s > 1", "s = (s + 1) // 2"),
            (rng.choice("123"), rng.choice([f"s < {size}", f"2 * s <= {size}"]), rng.choice(GROWING)),
        ]
    )
    body = ["for t in range(4):", f" if {rng.choice(GUARDS)}:", f"  a[{rng.choice(SUBSCRIPTS)}] = 0"]
    body += rng.choice([[], [], [], ["if s == p:", " break"]])
    return [f"s = {first}", f"while {test}:", *(f" {line}" for line in [*body, step]), "return s"]


@pytest.mark.parametrize("seed", seeds(30))
def test_random_loops(seed):
    text, function = read(*random_loop(random.Random(seed)))
    lowered, (check,) = lower(function).function, check_bounds(function)
    verify(lowered)
    for p, n in random.Random(seed).sample(NUMBERS, 12):
        result, writes = by_python(text, p, n)
        assert by_interpreter(lowered, p, n) == ((result,), writes), (text, p, n)
        fails = any(not 0 <= index < SIZE for index in writes)
        if check.verdict == "safe":
            assert not fails, (text, p, n)
        elif check.verdict == "out-of-bounds":
            assert fails or not writes, (text, p, n)
        elif check.verdict == "conditional":
            is_safe = not at(check.safe_when, {"p": p, "n": n, "a_dim0": SIZE}).is_empty()
            assert not (fails and is_safe), (text, p, n)
    if check.witness and not check.witness.assumes:
        _, writes = by_python(text, *(check.witness.parameters.get(name, 0) for name in "pn"))
        assert any(not 0 <= index < SIZE for index in writes), text


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("s = 4\nwhile s > 0:\n a[2 * s - 1] = 0\n s //= 2", "safe"),
        ("s = 8\nwhile s > 0:\n a[s] = 0\n s >>= 1", "out-of-bounds"),
        ("s = len(a) // 2\nwhile s > 0:\n for t in range(s):\n  a[t + s] = 0\n s //= 2", "safe"),
        ("s = 1\nwhile s < len(a):\n a[s - 1] = 0\n s *= 2", "safe"),
        ("s = 1\nwhile s < 8:\n for t in range(0, 8, 2 * s):\n  a[t + s] = 0\n s *= 2", "safe"),
        ("for d in range(3):\n for t in range(8 >> d + 1):\n  a[(2 * t + 1) << d] = 0", "safe"),
        ("for d in range(4):\n a[2**d] = 0", "out-of-bounds"),
    ],
)
def test_verdicts(body, verdict):
    text, _ = read(*body.split("\n"))
    compiled = parse_python(f"import numba\n@numba.njit\n{text}")
    assert [check.verdict for check in check_bounds(compiled)] == [verdict]


@pytest.mark.parametrize(
    ("first", "predicate", "bound", "step"),
    [
        ("%c8", "sgt", "%c0", "divsi %i, %c2"),
        ("%c8", "ne", "%c0", "shrui %i, %c1"),
        ("%c8", "uge", "%c2", "divui %i, %c3"),
        ("%c1", "slt", "%c8", "muli %i, %c2"),
        ("%c1", "ule", "%c8", "shli %i, %c1"),
    ],
)
def test_in_mlir(first, predicate, bound, step):
    body = "%first = arith.addi %c1, %c8 : index"
    text = str(counting(compare(predicate, right=bound), f"arith.{step} : index", body))
    assert recovered_loops(parse(text.replace("%h = %p", f"%h = {first}"))["main"], numbers=(0,)) == 1
