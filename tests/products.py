"""Random kernels with products and quotients of variables, and what they do when Python runs them."""

import random
import sys
from itertools import product
from types import SimpleNamespace
from typing import NamedTuple

PARAMETERS = ("n", "m", "s")
SIZES = ["n", "m", "s", "n * m", "n + 1", "m - 1", "n // s", "(n + s - 1) // s", "min(n, s)", "3", "n * s"]


def kernel(seed):
    """The source of `f(a, n, m, s)`, with one nest and two accesses of `a` or of an array of its own."""
    rng = random.Random(seed)
    lines = ["def f(a, n: int, m: int, s: int):", "    assert s >= 1"]
    if rng.random() < 0.5:
        lines.append("    assert n >= 0 and m >= 0")
    loops, extents = [], []
    for name in "ijk"[: rng.randint(1, 3)]:
        bounds, extent = _range(rng, [known for known, _ in loops])
        loops.append((name, bounds))
        extents.append(extent)
    names = [name for name, _ in loops]
    array = rng.choice("ab")
    if array == "b":
        size = " * ".join(f"({extent})" for extent in extents) if rng.random() < 0.7 else rng.choice(SIZES)
        lines.append(f"    b = np.empty({size}{rng.choice(['', '', ' + 1', ' + n'])})")
    lines += [
        f"{'    ' * depth}for {name} in range({bounds}):" for depth, (name, bounds) in enumerate(loops, 1)
    ]
    indent = "    " * (len(loops) + 1)
    if rng.random() < 0.25:
        lines.append(
            f"{indent}if {_index(rng, names, extents)} {rng.choice(['<', '<=', '!=', '>='])} {rng.choice(SIZES)}:"
        )
        indent += "    "
    lines.append(f"{indent}x = {array}[{_index(rng, names, extents)}]")
    lines.append(f"{indent}{array}[{_index(rng, names, extents)}] = x")
    return "\n".join(lines) + "\n"


def _range(rng, outer):
    size, roll = rng.choice(SIZES), rng.random()
    if roll < 0.15:
        return f"0, {size}, {rng.choice(['s', 's', '2 * s', '2'])}", size
    if roll < 0.2:
        return f"{size} - 1, -1, -s", size
    if roll < 0.35 and outer:
        last = outer[-1]
        return rng.choice([f"{last} + 1", f"{last}, {size}", f"{last}, min({last} + s, {size})"]), size
    return f"{rng.choice(['', '', '', '1, '])}{size}", size


def _index(rng, names, extents):
    index = names[0]
    for name, extent in zip(names[1:], extents[1:], strict=True):
        index = f"({index}) * ({extent if rng.random() < 0.8 else rng.choice(SIZES)}) + {name}"
    last, other = names[-1], rng.choice(names)
    twists = [
        f"({index}) // s",
        f"({index}) % s",
        f"{index} + 1",
        f"{index} - 1",
        f"{index} + m",
        f"{index} - s",
    ]
    twists += [f"{last} * {other}", f"{other} * ({other} + 1) // 2 + {last}", f"{last} % s * n + {last} // s"]
    return rng.choice(twists) if rng.random() < 0.5 else index


def grid():
    """Arguments by their names in the model."""
    for length, n, m, s in product((0, 1, 3, 8, 30), (-1, 0, 1, 2, 3, 5), (-1, 0, 1, 2, 4), (1, 2, 3)):
        yield {"a_dim0": length, "n": n, "m": m, "s": s}


class Touch(NamedTuple):
    line: int
    iteration: tuple
    index: int
    size: int

    @property
    def fails(self):
        return not -self.size <= self.index < self.size


def compiled(source):
    """The function from arguments to all that the kernel touches. A bad index does not stop it."""
    touches = []

    class Array:
        def __init__(self, size):
            if size < 0:
                raise ValueError
            self.size = size

        def __len__(self):
            return self.size

        def __getitem__(self, index, value=None):
            frame = sys._getframe(1)
            iteration = tuple(frame.f_locals[name] for name in "ijk" if name in frame.f_code.co_varnames)
            touches.append(Touch(frame.f_lineno, iteration, index, self.size))

        __setitem__ = __getitem__

    namespace = {"np": SimpleNamespace(empty=Array)}
    exec(f"\n{source}", namespace)

    def run(values):
        touches.clear()
        try:
            namespace["f"](Array(values.get("a_dim0", 0)), *(values[name] for name in PARAMETERS))
        except (AssertionError, ValueError):
            assert not touches
        return list(touches)

    return run
