"""Messages blame the subscript that always fails, and show no empty array that they can do without."""

import pickle
import random
from itertools import product

import pytest
from support import function, seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds
from polyregion.analysis.bounds import blame
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.formats.text import render_findings
from polyregion.analysis.lint.options import Options

SHIFT = """
def shift(A, n):
    for i in range(n):
        for j in range(A.shape[1]):
            A[{}, j + 1] = 0
"""


def module(text):
    return parse_python(text, all_functions=True)


def printed(text):
    return render_findings("k.py", lint(module(text), Options(verbose=True)).findings)


@pytest.mark.parametrize("row", ["i", "i * n", "i + 3", "int(A[0, 0])", ":", "-i - 1"])
def test_the_message_and_the_carets_go_to_the_subscript_that_always_fails(row):
    lines = printed(SHIFT.format(row)).partition("error: ")[2].splitlines()
    assert "out of bounds in dimension 1" in lines[0]
    assert "A.shape[0] = 0" not in lines[3]
    assert row == ":" or lines[1][lines[2].index("^") :].startswith("j + 1]")


def test_the_witness_keeps_its_rule_and_both_survive_a_pickle():
    [check] = check_bounds(SHIFT.format("i"))
    for each in (check, pickle.loads(pickle.dumps(check))):
        assert each.outcome.shown.witness.shape == [1, 1]
        assert each.to_json()["witness"] == {
            "parameters": {"A_dim0": 0, "A_dim1": 1, "n": 1},
            "iteration": {"i": 0, "j": 0},
            "index": [0, 1],
            "shape": [0, 1],
        }


def test_the_lanes_of_a_vector_are_blamed_too():
    body = """affine.for %i = 0 to %n {
      %v = affine.vector_load %A[%i, 6] : memref<?x8xf32>, vector<4xf32>
    }"""
    [check] = check_bounds(function(body, "%A: memref<?x8xf32>, %n: index"))
    witness, detail = check.outcome.shown
    assert (detail.dimension, witness.index, witness.shape) == (1, [0, 8], [1, 8])


@pytest.mark.parametrize("call", ["shift(B, m)", "shift(np.zeros((m, 2)), 1)"])
def test_a_call_passes_no_empty_array(call):
    text = printed(f"import numpy as np{SHIFT.format('i')}def outer(B, m):\n    {call}")
    assert "out of bounds in dimension 1, in shift" in text
    assert "shape [0" not in text


def test_an_empty_array_is_shown_if_nothing_else_fails():
    assert "with len(a) = 0: index [0], shape [0]" in printed("def first(a): return a[0]")
    assert "with len(a) = 1: index [1], shape [1]" in printed("def second(a): return a[1]")


def test_a_race_is_shown_on_no_empty_array():
    text = "from numba import prange\ndef f(b, n):\n    for i in prange(n):\n        b[i - 1] = b[i]"
    assert "with len(b) = 1, n = 2, iterations" in printed(text)


def test_only_what_is_shown_pays_for_it(monkeypatch):
    monkeypatch.delattr(blame, "choices")
    options = Options(listing=True, explained=frozenset())
    assert [found.rule for found in lint(module(SHIFT.format("i")), options).findings] == ["out-of-bounds"]


@pytest.mark.parametrize("seed", seeds(40))
def test_what_is_shown_agrees_with_running_every_iteration(seed):
    rng = random.Random(seed)
    limits = [rng.choice(["n", "A.shape[0]", "A.shape[1]", "2"]) for _ in range(2)]
    index = [rng.choice(["i", "j", "i + 1", "j + 1", "i + j", "n", "-j - 2", "1"]) for _ in range(2)]
    [check] = check_bounds(
        f"def f(A, n: int):\n for i in range({limits[0]}):\n  for j in range({limits[1]}):\n   A[{', '.join(index)}] = 0"
    )
    subscripts = compile(", ".join(index), "<index>", "eval")

    def failures(A_dim0, A_dim1, n):
        """For each iteration in order, its index and the dimensions that it leaves."""
        shape, known = [A_dim0, A_dim1], {"n": n, "A.shape[0]": A_dim0, "A.shape[1]": A_dim1, "2": 2}
        for i, j in product(*(range(known[limit]) for limit in limits)):
            at = list(eval(subscripts, {"i": i, "j": j, "n": n}))
            yield {"i": i, "j": j}, at, {k for k in (0, 1) if not -shape[k] <= at[k] < shape[k]}

    runs = {values: list(failures(*values)) for values in product(range(6), range(6), range(-2, 6))}
    left = {values: set().union(*(out for *_, out in run)) for values, run in runs.items() if run}
    if not any(left.values()):
        assert check.outcome.shown is None
        return
    witness, detail = check.outcome.shown
    always = set.intersection(*left.values())
    first = next(found for found in failures(**witness.parameters) if found[2] & (always or {0, 1}))
    assert first[:2] == (witness.iteration, witness.index)
    assert detail.dimension in first[2] & (always or {0, 1})
    assert (0 not in witness.shape) == any(out and 0 not in values[:2] for values, out in left.items())
