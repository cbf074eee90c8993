"""Random kernels give the same results after each change, in the interpreter and in mlir-runner."""

import random
from collections import Counter

import pytest
from random_kernels import RandomKernel, assert_the_machine_agrees, results
from support import seeds

from polyregion import analysis
from polyregion.analysis import IllegalTransformation, check_bounds


def attempt(change, *arguments, sizes=(), **keywords):
    """The change is made just if its `can_` twin allows it, and is otherwise refused for the same reason."""
    answer = getattr(analysis, f"can_{change.__name__}")(*arguments, **keywords)
    try:
        after = change(*arguments, *sizes, **keywords)
    except IllegalTransformation as error:
        assert error.legality == answer
        return None
    assert answer
    return after


def tiled(seed, rng):
    f = RandomKernel(seed).function
    loops = rng.choice((f.loops, f.loops[-2:], f.loops[:1], f.loops[::2]))
    sizes = [rng.randint(1, 4) for _ in loops]
    return f, attempt(analysis.tile, loops, sizes=[sizes], reassociate=rng.random() < 0.5)


def interchanged(seed, rng):
    f = RandomKernel(seed).function
    return f, attempt(analysis.interchange, *rng.sample(f.loops, 2), reassociate=rng.random() < 0.5)


def reversed_(seed, rng):
    f = RandomKernel(seed, is_perfect=False).function
    return f, attempt(analysis.reverse, rng.choice(f.loops), reassociate=rng.random() < 0.5)


def distributed(seed, rng):
    f = RandomKernel(seed, is_perfect=seed % 3 == 0).function
    return f, attempt(analysis.distribute, rng.choice(f.loops), reassociate=rng.random() < 0.5)


def fused(seed, rng):
    f = RandomKernel(seed, nests=2, depth=2, is_perfect=seed % 3 > 0).function
    depth, reassociate = rng.choice((None, 1)), rng.random() < 0.5
    return f, attempt(analysis.fuse, f.loops[0], f.loops[2], depth, reassociate=reassociate)


def overflows(function):
    return {check.location for check in check_bounds(function) if check.verdict != "safe"}


@pytest.mark.parametrize("change", [tiled, interchanged, reversed_, distributed, fused])
def test_the_results_stay_the_same(change, mlir_opt):
    cases, outcomes = [], Counter()
    for seed in seeds(16):
        before, after = change(seed, random.Random(f"change {seed}"))
        outcomes[after is None] += 1
        if after:
            expected = results(before)
            assert results(after) == expected, f"seed {seed}\n{before}\n{after}"
            assert overflows(after) <= overflows(before), f"seed {seed}\n{before}\n{after}"
            cases.append((after, expected))
    assert outcomes[False] >= 4
    assert_the_machine_agrees(mlir_opt, cases)
