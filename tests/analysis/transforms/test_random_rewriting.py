"""Random kernels give the same results after each change, in the interpreter and in mlir-runner."""

import random
from collections import Counter

import islpy as isl
import pytest
from random_nests import RandomKernel, arguments_touched, assert_the_machine_agrees, results
from support import seeds

from polyregion import analysis
from polyregion.analysis import IllegalTransformation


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


def rescheduled(seed, rng):
    f = RandomKernel(seed, nests=rng.choice((1, 2)), depth=2, is_perfect=False).function
    try:
        return f, analysis.reschedule(f, tile=rng.choice((None, 2, (3, 2))), reassociate=rng.random() < 0.5)
    except IllegalTransformation as error:
        assert "no two loops can be tiled" in str(error)
        return f, None


def scheduled_by_hand(seed, rng):
    f = RandomKernel(seed, nests=rng.choice((1, 2)), depth=2).function
    times = ("i, j", "j, i", "i + j, i", "i, -j", "i, 2i + j", "floor(i / 2), j, i", "i + n, j")
    first, second = rng.choice(times), rng.choice(times)
    second, is_fused, maps = rng.choice((first, second)), rng.random() < 0.5, []
    for number, access in enumerate(f.accesses):
        nest = f.loops.index(access.loops[0])
        time = second if nest else first
        order = f"0, {time}, {nest}" if is_fused else f"{nest}, {time}"
        # A store may run long after its loads.
        delay = ", 1" if access.is_write and seed % 2 else ", 0"
        order = f"{order[0]}{delay}{order[1:]}" if seed % 4 == 1 else order + delay
        maps.append(f"S{number}[i, j] -> [{order}]")
    schedule = f"[n] -> {{ {'; '.join(maps)} }}"
    if not analysis.respects_dependences(f, schedule):
        with pytest.raises(IllegalTransformation):
            analysis.reschedule(f, schedule)
        return f, None
    return f, analysis.reschedule(f, schedule)


def promoted(seed, rng):
    f = RandomKernel(seed, is_perfect=False).function
    loop = rng.choice(f.loops)
    names = [access.memref.name for access in f.accesses if loop in access.loops]
    after = analysis.promote(loop, rng.choice(names))
    assert arguments_touched(after) == arguments_touched(f)
    return f, after


def assert_parallel_loops_are(function):
    marked = [loop for loop in function.loops if loop.op.is_parallel]
    assert [loop for loop in marked if analysis.loop_kind(loop).kind != "parallel"] == [], function


def safe_sizes(function):
    return analysis.precondition(function).set & isl.Set(
        "[D_dim0, B_dim0, B_dim1] -> { : D_dim0, B_dim0, B_dim1 >= 0 }"
    )


@pytest.mark.parametrize(
    "change", [tiled, interchanged, reversed_, distributed, fused, rescheduled, scheduled_by_hand, promoted]
)
def test_the_results_stay_the_same(change, mlir_opt):
    cases, outcomes = [], Counter()
    for seed in seeds(16):
        before, after = change(seed, random.Random(f"change {seed}"))
        outcomes[after is None] += 1
        if after:
            expected = results(before)
            assert results(after) == expected, f"seed {seed}\n{before}\n{after}"
            assert safe_sizes(before) <= safe_sizes(after), f"seed {seed}\n{before}\n{after}"
            assert_parallel_loops_are(after)
            cases.append((after, expected))
    assert outcomes[False] >= 4
    assert_the_machine_agrees(mlir_opt, cases)
