"""A Python `while` does what Python does, both as it is translated and once its loop is recovered."""

import itertools
import random

import numpy as np
import pytest
from support import seeds

from polyregion.affine.passes.lowering import lower
from polyregion.affine.python import functions, parse_python
from polyregion.affine.runtime import run
from polyregion.affine.tree.verifier import verify

SIZE = 8


class Recorder:
    """Stands for an array under Python itself, and takes any index."""

    def __init__(self):
        self.writes = []

    def __len__(self):
        return SIZE

    def __setitem__(self, index, value):
        self.writes.append(index % SIZE if -SIZE <= index < SIZE else index)


def by_python(text, *numbers):
    namespace, array = {}, Recorder()
    exec(text, namespace)
    return namespace["f"](array, *numbers), array.writes


def by_interpreter(function, *numbers):
    done = run(function, np.zeros(SIZE, np.int64), *numbers, trace=True, keep_going=True)
    indices = [event.index[0] for event in done.trace]
    return done.results, [index % SIZE if -SIZE <= index < SIZE else index for index in indices]


@pytest.fixture
def count_loops(monkeypatch):
    """The number of loops in a body, once each form of it has been seen to agree with Python."""

    def count(body):
        lines = ['def f(a: "i8[:]", p: int, n: int):', "i = p", "k = 0", *body, "a[k] = 0", "return i"]
        text = "\n    ".join(lines)
        (recovered,) = parse_python(text, all_functions=True).functions
        with monkeypatch.context() as patch:
            patch.setattr(functions, "recover_loops", lambda function: {})
            (plain,) = parse_python(text, all_functions=True).functions
        for function in (plain, lower(plain).function, recovered):
            verify(function)
            for numbers in itertools.product((-2, 0, 3, 7), repeat=2):
                result, writes = by_python(text, *numbers)
                assert by_interpreter(function, *numbers) == ((result,), writes), (text, numbers)
        assert len(lower(plain).function.loops) == len(recovered.loops)
        return len(recovered.loops)

    return count


@pytest.mark.parametrize(
    "body",
    [
        "while i < n:\n a[i] = 0\n i += 1",
        "while n >= i + 1:\n i = i + 3\n a[i] = 0",
        "while not i <= n // 2:\n a[i] = 0\n i -= 2",
        "while i < len(a) and k < n:\n a[i] = 0\n k += i\n i += 1\nelse:\n a[1] = 0",
        "while i < n:\n i += 1\n if i == 2:\n  continue\n k += 1",
        "while i < n:\n k += 2\n if i > 4:\n  i = 0\n  break\n i += 1",
        "while i < n:\n if i > 1:\n  i += 2\n  continue\n a[i] = 0\n i += 2",
        "while i < n:\n a[i] = 0\n i += 2\n break",
        "while i > n:\n i -= 2\n a[i] = 0\n return p",
    ],
)
def test_loops_that_count(count_loops, body):
    assert count_loops(body.split("\n")) == 1


@pytest.mark.parametrize(
    "body",
    [
        "while i < n:\n a[i] = 0\n i += 1\n n -= 1",
        "while i < n:\n k += 1\n if k == 2:\n  continue\n i += 1",
        "while i < n or k < 2:\n i += 1\n k += 1",
        "while (k := k + 1) < 3:\n i += k",
        "while True:\n i += 1\n if i > n:\n  break\n a[i] = 0",
    ],
)
def test_loops_that_do_not(count_loops, body):
    assert count_loops(body.split("\n")) == 0


def random_while(rng, name, depth):
    relation, sign = rng.choice([("<", "+"), ("<=", "+"), (">", "-"), (">=", "-")])
    test = f"{name} {relation} {rng.choice(['n', 'p + 4', 'len(a)', '1'])}{rng.choice(['', ' and k < 5'])}"
    steps = [[f"a[{name}] = 0"], ["k += 1"], [f"k = {name}"], [f"if {name} + k == 4:", " break"]]
    if depth == 0:
        steps.append([f"j = {name}", *random_while(rng, "j", 1), "k += j"])
    before = rng.sample(steps, rng.randint(0, 2))
    after = rng.sample([*steps, [f"if {name} % 2:", " continue"]], rng.randint(0, 3))
    body = itertools.chain(*before, [f"{name} {sign}= {rng.randint(1, 3)}"], *after)
    return [f"while {test}:", *(f" {line}" for line in body)]


@pytest.mark.parametrize("seed", seeds(30))
def test_random_nests(count_loops, seed):
    body = random_while(random.Random(seed), "i", 0)
    assert count_loops(body) == sum("while" in line for line in body)
