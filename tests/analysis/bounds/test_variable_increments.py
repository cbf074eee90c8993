"""Counters that each iteration changes by a formula that is no constant, judged by running the kernel."""

import products
import pytest

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds, dependence_graph

NEST = "for i in range(n):\n  for j in range(m):\n   a[c] = 0\n   c += 1"
EXACT = [
    NEST,
    "for i in range(n):\n  a[c] = 0\n  c += m",
    "for i in range(n):\n  c -= m * s\n a[c] = 0",
    "for i in range(n):\n  a[c] = 0\n  for j in range(m, 0, -2):\n   c += s\n  c += 1",
    "for i in range(n):\n  a[c] = 0\n  if i % 2:\n   c += m\n   continue\n  c = m + c",
]
VARYING = [
    "for i in range(n):\n  if i == 1:\n   continue\n  a[c] = 0\n  c += m",
    "for i in range(n):\n  c += m\n  if i == 2:\n   break\n a[c] = 0",
    "for i in range(n):\n  a[c] = 0\n  for j in range(m):\n   if j == 2:\n    break\n   c += 1",
    "for i in range(n):\n  a[c] = 0\n  for j in range(c + 1):\n   c += 1",
    "for i in range(n):\n  a[c] = 0\n  c += s\n  s += 1",
    "for i in range(n):\n  a[c] = 0\n  c += i * i",
    "for i in range(n):\n  for j in range(i, m):\n   a[c] = 0\n   c += 1",
    "for i in range(n):\n  for j in range(i + 2, n):\n   a[c] = 0\n   c += 1",
]


def source_of(body):
    return f"def f(a, n: int, m: int, s: int):\n c = i = j = 0\n {body}\n"


def read(body):
    return parse_python(f"\n{source_of(body)}", all_functions=True)["f"]


@pytest.mark.parametrize("body", EXACT)
def test_the_condition_is_that_of_running(body):
    [check], run = check_bounds(read(body)), products.compiled(source_of(body))
    first = next(touch for touch in run(check.witness.parameters) if touch.fails)
    assert [first.index] == check.witness.index
    for values in products.grid():
        if touches := run(values):
            is_safe = eval(check.safe_if, {**values, "a": range(values["a_dim0"])})
            assert is_safe != any(touch.fails for touch in touches), values


@pytest.mark.parametrize("body", VARYING)
def test_other_changes_stay_unknown(body):
    assert [check.verdict for check in check_bounds(read(body))] == ["unknown"]


def test_a_counter_of_a_nest_never_repeats():
    assert not dependence_graph(read(NEST)).edges


TRIANGLES = [
    ("range(n)", "range(i + 1, n)"),
    ("range(n - 1)", "range(i + 1, n)"),
    ("range(n)", "range(i, n)"),
    ("range(1, n)", "range(i)"),
    ("range(n)", "range(i, -1, -1)"),
    ("range(n - 1, -1, -1)", "range(i + 1)"),
    ("range(n)", "range(n - i)"),
]


@pytest.mark.parametrize(("outer", "inner"), TRIANGLES)
@pytest.mark.parametrize("size", ["n * (n - 1) // 2", "n * (n + 1) // 2", "n * (n + 1) // 2 - 1"])
def test_a_packed_triangle_is_safe_just_if_it_fits(outer, inner, size):
    nest = f"for i in {outer}:\n  for j in {inner}:\n   out[k] = 0\n   k += 1"
    source = f"import numpy as np\ndef f(x):\n n = len(x)\n out = np.empty(max({size}, 0))\n k = 0\n {nest}\n"
    namespace, failing = {}, []
    exec(source, namespace)
    for n in range(8):
        try:
            namespace["f"]([0] * n)
        except IndexError:
            failing.append(n)
    [check] = check_bounds(parse_python(source, all_functions=True))
    if failing:
        assert check.verdict in ("conditional", "out-of-bounds")
        assert check.witness.parameters["x_dim0"] in failing
    else:
        assert check.verdict == "safe"
