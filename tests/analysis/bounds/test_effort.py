"""What keeps hard functions quick: slices of scopes, and a budget for each function."""

import random

import pytest
from support import seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds
from polyregion.analysis.bounds import solver
from polyregion.analysis.presburger import allowance

TESTS = [
    "p[0] != 3",
    "p[1] < i or p[2] > 0",
    "i < n",
    "k < len(a)",
    "k >= 0",
    "i + 1 < len(a) or p[0] > 1",
    "p[3] != k",
]
SUBSCRIPTS = ["i", "k", "i + 1", "n - i", "2 * i"]


def checks_of(text):
    return check_bounds(parse_python(text, all_functions=True))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_slice_never_contradicts_the_whole_scope(seed, monkeypatch):
    rng = random.Random(seed)
    lines = ["def f(a, p, n: int):", " for i in range(len(a)):", "  k = p[4]"]
    for test in rng.sample(TESTS, 4):
        lines += [f"  if not ({test}): continue", f"  a[{rng.choice(SUBSCRIPTS)}] = 0"]
    sliced = checks_of("\n".join(lines))
    monkeypatch.setattr(solver, "slice_of", lambda *_: None)
    for quick, whole in zip(sliced, checks_of("\n".join(lines)), strict=True):
        assert quick.verdict in (whole.verdict, "unknown")
        assert (quick.verdict == "safe") == (whole.verdict == "safe")


@pytest.mark.parametrize(
    ("test", "count", "verdict"),
    [
        ("m > 0", 9, "out-of-bounds"),  # At i = 8 it fails whatever k is.
        ("m > 0", 8, "unknown"),  # It fails only if k is 1.
        ("p[1] > 0", 9, "unknown"),  # Data may keep it from running.
        ("m > 0 and m < 0", 9, "safe"),  # The slice fails, but the op never runs.
    ],
)
def test_a_slice_that_drops_no_data_loses_no_error(test, count, verdict):
    lines = [
        "import numpy as np",
        "def f(p, m: int):",
        " a = np.zeros(8)",
        " k = 1 if p[0] > 0 else 0",
        f" if {test}:",
        f"  for i in range({count}):",
        "   a[i + k] = 0",
    ]
    assert checks_of("\n".join(lines))[-1].verdict == verdict


def test_a_function_that_has_spent_its_budget_says_so(monkeypatch):
    text = "def f(a):\n for i in range(len(a) // 3):\n  a[3 * i + 2] = a[3 * i + 3]\n  a[i] = 0\n"
    assert [check.verdict for check in checks_of(text)] == ["safe", "conditional", "safe"]
    monkeypatch.setattr(allowance, "FREE_OPERATIONS", 10)
    monkeypatch.setattr(allowance, "RESERVE", 10)
    starved = checks_of(text)[1]
    assert (starved.verdict, starved.reason) == (
        "unknown",
        "the function has used up its budget of operations",
    )
