"""Transformations, against the interpreter's trace in the new order."""

from collections import defaultdict
from itertools import combinations

import pytest
from loop_bodies import stencils
from support import seeds

from polyregion import analysis


def outcome(events):
    """Run the copies in this order on symbolic values: what each load sees, and what each cell ends with."""
    memory, seen, last = {}, {}, None
    for event in events:
        cell, instance = (event.allocation, event.address), (event.access, event.iteration)
        if event.is_write:
            memory[cell] = instance, last
        else:
            last = seen[instance] = memory.get(cell, cell)
    return memory, seen


def keeps_every_conflict(events, reordered):
    time = {id(event): position for position, event in enumerate(reordered)}
    cells = defaultdict(list)
    for event in events:
        cells[event.allocation, event.address].append(event)
    pairs = (pair for group in cells.values() for pair in combinations(group, 2))
    return all(time[id(a)] < time[id(b)] for a, b in pairs if a.is_write or b.is_write)


def assert_judged_rightly(answer, events, time, is_tight=True):
    reordered = sorted(events, key=time)
    if answer:
        assert outcome(reordered) == outcome(events)
    elif answer.dependence:
        assert not (is_tight and keeps_every_conflict(events, reordered))


@pytest.mark.parametrize("seed", seeds(60))
def test_a_legal_reordering_of_a_nest_keeps_the_results(seed):
    f, events = stencils(seed)
    i, j, k = f.loops
    number = {access: position for position, access in enumerate(f.accesses)}
    for first, second, order in ((i, j, (1, 0, 2)), (j, k, (0, 2, 1)), (i, k, (2, 1, 0))):
        answer = analysis.can_interchange(first, second)
        assert_judged_rightly(answer, events, lambda e, order=order: [e.iteration[d] for d in order])
        times = ", ".join("ijk"[d] for d in order)
        schedule = "{" + "; ".join(f"S{n}[i, j, k] -> [{times}]" for n in number.values()) + "}"
        assert bool(analysis.respects_dependences(f, schedule)) == bool(answer)
    for d, loop in enumerate(f.loops):
        assert_judged_rightly(
            analysis.can_reverse(loop), events, lambda e, d=d: (*e.iteration[:d], -e.iteration[d])
        )
        answer = analysis.can_distribute(loop)
        assert_judged_rightly(answer, events, lambda e, d=d: (*e.iteration[:d], number[e.access] // 2))
    for shift in (0, 1):
        answer = analysis.can_tile(f.loops)
        assert_judged_rightly(
            answer, events, lambda e, s=shift: [(v + s) // 2 for v in e.iteration], is_tight=False
        )


@pytest.mark.parametrize("seed", seeds(60))
def test_a_legal_fusion_keeps_the_results(seed):
    f, events = stencils(seed, nests=2)
    for depth in (1, 2, 3):
        answer = analysis.can_fuse(f.loops[0], f.loops[3], depth)
        assert answer or answer.dependence
        assert_judged_rightly(answer, events, lambda event, depth=depth: event.iteration[:depth])


def test_the_random_nests_are_both_legal_and_illegal():
    nests = [stencils(seed)[0].loops for seed in range(30)]
    assert {bool(analysis.can_tile(loops)) for loops in nests} == {True, False}
    assert {bool(analysis.can_distribute(loops[0])) for loops in nests} == {True, False}
