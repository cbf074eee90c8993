"""Random chains of views, against the interpreter and against NumPy."""

import random
from math import prod

import numpy as np
import pytest
from support import elements, function, seeds
from test_random_dependences import assert_matches, observed

from polyregion.affine.runtime import replay, run
from polyregion.analysis import MemRefRegion, check_bounds, dependence_graph


def type_of(shape):
    strides = ", ".join("?" * len(shape))
    return f"memref<{''.join(f'{size}x' for size in shape)}f32, strided<[{strides}], offset: ?>>"


def listed(items):
    return ", ".join(map(str, items))


def random_view(rng, shape, is_contiguous, reach):
    """The op's text with `{}` for its base, its shape, and whether it is still contiguous."""
    kind = rng.choice(
        ["subview"] * 3 + ["transpose", "reinterpret", "expand"] + ["collapse"] * 2 * is_contiguous
    )
    rank = len(shape)
    if kind == "transpose":
        order = rng.sample(range(rank), rank)
        dims = [f"d{k}" for k in range(rank)]
        return (
            f"transpose {{}} ({listed(dims)}) -> ({listed(dims[k] for k in order)})",
            [shape[k] for k in order],
            False,
        )
    if kind == "reinterpret":
        sizes = [rng.randint(1, 3) for _ in range(rng.randint(0, 2))]
        strides = [rng.randint(-reach, 5) for _ in sizes]
        lists = (
            f"offset: [{rng.choice(('%t', 0, 3))}], sizes: [{listed(sizes)}], strides: [{listed(strides)}]"
        )
        return f"reinterpret_cast {{}} to {lists}", sizes, False
    if kind == "collapse" and rank > 1:
        groups = [[0, 1], *([k] for k in range(2, rank))]
        return f"collapse_shape {{}} {groups}", [prod(shape[:2]), *shape[2:]], True
    if kind == "expand" and 0 < rank < 4:
        inner = rng.choice([k for k in (1, 2, 3) if shape[0] % k == 0])
        sizes, groups = [shape[0] // inner, inner, *shape[1:]], [[0, 1], *([k] for k in range(2, rank + 1))]
        return f"expand_shape {{}} {groups} output_shape [{listed(sizes)}]", sizes, is_contiguous
    sizes = [rng.randint(min(size, 1 - reach), max(size - 1, min(size, 1))) for size in shape]
    steps = [rng.choice((1, 1, 1, 2, -1)) if reach else 1 for _ in shape]
    offsets = [
        rng.choice(("%t", 0, 1)) if reach or new < old else 0 for new, old in zip(sizes, shape, strict=True)
    ]
    kept = [size for size in sizes if size != 1] if rng.random() < 0.5 else sizes
    return f"subview {{}}[{listed(offsets)}] [{listed(sizes)}] [{listed(steps)}]", kept, False


def random_program(seed, reach):
    """Views of one allocation in a loop over %t, each with an access to all of it, give or take `reach`."""
    rng = random.Random(seed)
    shape = [rng.choice((2, 3, 4, 6)) for _ in range(rng.randint(1, 3))]
    views = [("%all", shape, f"memref<{''.join(f'{size}x' for size in shape)}f32>", True)]
    lines = [f"%all = memref.alloc() : {views[0][2]}", "affine.for %t = 0 to 2 {"]
    for k in range(rng.randint(1, 4)):
        base, shape, type, is_contiguous = rng.choice(views[-2:])
        text, shape, is_contiguous = random_view(rng, shape, is_contiguous, reach)
        word = "into" if "_shape" in text else "to"
        lines.append(f"%v{k} = memref.{text.format(base)} : {type} {word} {type_of(shape)}")
        views.append((f"%v{k}", shape, type_of(shape), is_contiguous))
    for name, shape, type, _ in rng.sample(views, min(3, len(views))):
        lanes = rng.choice((0, 0, 2)) if shape and shape[-1] > 1 else 0
        limits = [size + (rng.random() < 0.1 * reach) for size in shape]
        limits[-1:] = [limit - bool(lanes) for limit in limits[-1:]]
        lines += [f"affine.for %i{d} = 0 to {limit} {{" for d, limit in enumerate(limits)]
        place = f"{name}[{listed(f'%i{d}' for d in range(len(shape)))}] : {type}" + ", vector<2xf32>" * bool(
            lanes
        )
        op, value = ("affine.vector_", "%xs") if lanes else ("affine.", "%x")
        lines.append(f"{op}store {value}, {place}" if rng.random() < 0.6 else f"{op}load {place}")
        lines += "}" * len(shape)
    constants = "%x = arith.constant 1.0 : f32\n%xs = arith.constant dense<1.0> : vector<2xf32>\n"
    return function(constants + "\n".join(lines) + "\n}")


@pytest.mark.parametrize("seed", seeds(200))
def test_verdicts_and_witnesses_agree_with_the_interpreter(seed):
    f = random_program(seed, reach=1)
    faults = {}
    for fault in run(f, keep_going=True).faults:
        faults.setdefault(fault.node, fault)
    for check in check_bounds(f):
        assert check.verdict == ("out-of-bounds" if check.node in faults else "safe"), f"{check}\n{f}"
        if check.witness:
            for fault in (faults[check.node], replay(check)):
                shown = [*check.witness.iteration.values()], check.witness.index, check.witness.shape
                assert shown == (list(fault.iteration), list(fault.index), list(fault.shape)), f"{check}\n{f}"


@pytest.mark.parametrize("seed", seeds(80))
def test_regions_and_dependences_are_found_on_the_allocation(seed):
    f = next(
        g for k in range(99) if not run(g := random_program(f"{seed}/{k}", reach=0), keep_going=True).faults
    )
    events, shape = run(f, trace=True).trace, f.body.ops[2].results[0].type.shape
    for access in f.accesses:
        region = MemRefRegion.compute(access, in_allocation=True)
        cells = {np.unravel_index(event.address // 4, shape) for event in events if event.access is access}
        assert (region.memref.name, region.is_exact, elements(region.set)) == ("all", True, cells)
    assert_matches(dependence_graph(f, include_input=True), observed(events)[0])
