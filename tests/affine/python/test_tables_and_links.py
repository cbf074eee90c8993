"""Random kernels on tables, permutations, tuples and lists. Nothing that raises IndexError may be `safe`."""

import heapq
import random
import traceback

import numpy as np
import pytest
from python_marks import worst_by_line
from support import seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds

HELPERS = """
@njit
def same(a):
    return a

@njit
def shorter(a):
    return a[1:]

@njit
def rows(n):
    return np.zeros(int(n))
"""
#: For each subject: how a kernel starts, the statements that may follow, and the accesses that are judged.
SUBJECTS = {
    "links": (
        [
            "p = np.arange(n)",
            "p = np.argsort(x)",
            "p = np.arange(1, n + 1)",
            "p = np.argsort(x).astype(np.int32)",
            "p = np.random.permutation(n)",
        ],
        [
            "np.random.shuffle(p)",
            "p[1:] = p[:-1]",
            "p[0], p[-1] = p[-1], p[0]",
            "p[0] = n",
            "p[-1] = n - 1",
            "p[0] = p[-1] + 1",
            "p[:] = np.arange(n) * 2",
            "p += 1",
        ],
        ["x[p[0]] = 0", "x[p[-1] + 1] = 0", "x[p[p[0]]] = 0", "x[p[0] - n] = 0"],
    ),
    "tables": (
        ["t = [0, -1, 1]", "t = np.array([1, 0, 2])", "t = np.array([[0, 1], [2, -3], [1, 1]])[:, 1]"],
        ["t[0] = 3", "t = t[::-1]", "u = t; u[1] = 9", "pass", "pass", "pass"],
        ["x[t[0]] = 0", "x[t[-1] + 1] = 0", "x[t[n % 3]] = 0", "a, b, c = t; x[b - c] = 0"],
    ),
    "tuples": (
        ["at = (0, n - 1)", "at = (n - 1, 1)"],
        [
            "at = (at[1], at[0])",
            "at = (at[0] + 1, at[1])",
            "at = (min(at[0] + 1, n - 1), max(at[1] - 1, 0))",
            "at = (at[0], at[1], n)[1:]",
        ],
        ["x[at[0]] = 0", "x[at[1]] = 0", "x[at[0] - at[1]] = 0"],
    ),
    "lists": (
        ["s = [0]", "s = []", "s = [0] * n", "s = [k for k in range(n)]"],
        [
            *("s.append(1)", "s.append(2)", "s.insert(0, 1)", "heapq.heappush(s, 1)", "s.extend(x[1:])"),
            *("s.pop()", "top = heapq.heappop(s)", "s.clear()", "s.reverse()", "s = [1, 2]"),
            *("u = s; u.clear()", "x[0] = s.pop() + 1", "if s: s.pop()"),
        ],
        [
            *("s[-1] = 0", "s[1] = 0", "if s: s[0] = 0", "if len(s) > 1: s[-2] = 0", "x[len(s)] = 0"),
            *("for k in range(len(s)): s[k] = 0", "for k in range(len(s)): s.pop(); s[k] = 0"),
        ],
    ),
    "results": (
        ["r = np.zeros(n)", "r = rows(n)"],
        ["r = same(r)", "r = same(r) + 1", "r = shorter(r)", "r = rows(len(r))", "r = rows(n - 1)"],
        ["r[n - 1] = 0", "r[0] = 0"],
    ),
}


def indented(lines):
    return [f"    {line}" for line in lines]


def kernel(rng, subject):
    starts, changes, accesses = SUBJECTS[subject]

    def block(depth):
        lines = []
        for _ in range(rng.randint(1, 3)):
            roll = rng.random()
            if roll < 0.35 or (depth > 1 and roll < 0.7):
                lines.append(rng.choice(accesses))
            elif roll < 0.7 or depth > 1:
                lines.append(rng.choice(changes))
            else:
                header = rng.choice(["for i in range(n):", "if coin():", "while coin():"])
                lines += [header, *indented(block(depth + 1))]
        return lines

    body = ["n = len(x)", "if n < 3: return", rng.choice(starts), *block(0), *block(0), rng.choice(accesses)]
    return "\n".join([HELPERS, "@njit", "def f(x):", *indented(body), ""])


def failing_lines(source, rng):
    namespace = {"np": np, "heapq": heapq, "njit": lambda f: f, "coin": lambda: rng.random() < 0.6}
    exec(source, namespace)
    failing = set()
    for _ in range(60):
        try:
            namespace["f"](np.array([rng.random() for _ in range(rng.randint(3, 5))]))
        except IndexError as error:
            if "pop from" not in str(error) and str(error) != "index out of range":  # These do raise.
                failing.add(traceback.extract_tb(error.__traceback__)[1].lineno)
        except ValueError:
            continue
    return failing


@pytest.mark.parametrize("batch", seeds(1))
@pytest.mark.parametrize("subject", SUBJECTS)
def test_what_is_safe_never_fails(subject, batch):
    proved = failed = 0
    for seed in range(25 * batch, 25 * batch + 25):
        rng = random.Random(f"{subject} {seed}")
        np.random.seed(seed)
        source = kernel(rng, subject)
        worst, failing = worst_by_line(check_bounds(parse_python(source)["f"])), failing_lines(source, rng)
        assert all(worst[line] != "safe" for line in failing), source
        judged = [k for k, line in enumerate(source.split("\n"), 1) if line.strip() in SUBJECTS[subject][2]]
        proved += sum(worst.get(line) == "safe" for line in judged)
        failed += len(failing)
    assert proved >= 5 and failed
