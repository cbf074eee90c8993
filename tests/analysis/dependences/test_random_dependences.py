"""Dependences, loop kinds and transformations, against the interpreter's trace."""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from nests import Nest
from support import at, elements, function, seeds

from polyregion import analysis
from polyregion.affine import parse
from polyregion.affine.runtime import run
from polyregion.analysis import dependence_graph, loop_kind
from polyregion.analysis.dependences.conflicts import Conflicts

KINDS = {(True, False): "flow", (False, True): "anti", (True, True): "output", (False, False): "input"}


def common_loops(first, second):
    return sum(a is b for a, b in zip(first.loops, second.loops, strict=False))


def observed(events, value_based=False):
    """For each source, sink, kind and depth, the pairs of iterations. An event's `address` names its cell."""
    history, found, unwritten = defaultdict(list), defaultdict(set), defaultdict(set)
    for sink in events:
        earlier = history[sink.allocation, sink.address]
        last_write = next((event for event in reversed(earlier) if event.is_write), None)
        if not (last_write or sink.is_write):
            unwritten[sink.access].add(sink.iteration + sink.index)
        for source in earlier:
            kind, count = KINDS[source.is_write, sink.is_write], common_loops(source.access, sink.access)
            is_itself = (source.access, source.iteration) == (sink.access, sink.iteration)
            if not is_itself and not (value_based and kind == "flow" and source is not last_write):
                depth = next(
                    (k + 1 for k in range(count) if source.iteration[k] != sink.iteration[k]), count + 1
                )
                found[source.access, sink.access, kind, depth].add(source.iteration + sink.iteration)
        earlier.append(sink)
    return found, unwritten


def traced(nest, f, n=0):
    """The interpreter's events, with cells named by their subscripts so that those outside count too."""
    arrays = [np.zeros([size or 5 for size in shape], np.float32) for shape in nest.shapes.values()]
    events = run(f, n, *arrays, 1.0, trace=True, keep_going=True).trace
    return [event._replace(allocation=event.access.memref, address=event.index) for event in events]


def assert_matches(graph, found, values=None):
    edges = {(a, b, edge["kind"], edge["depth"]): edge for a, b, edge in graph.edges(data=True)}
    assert len(edges) == graph.number_of_edges() and found.keys() <= edges.keys()
    for key, edge in edges.items():
        assert edge["exact"] and elements(at(edge["relation"], values or {})) == found.get(key, set())
        if values is None:
            offset = len(key[0].loops)
            deltas = [
                [pair[offset + k] - pair[k] for pair in found[key]] for k in range(common_loops(*key[:2]))
            ]
            assert edge["distance"] == tuple((min(column), max(column)) for column in deltas)


@pytest.mark.parametrize("seed", seeds(100))
def test_every_edge_distance_and_loop_kind(seed):
    nest = Nest(seed)
    f = parse(nest.text)["f"]
    found, _ = observed(traced(nest, f))
    assert_matches(dependence_graph(f, include_input=True), found)
    carrying = {
        a.loops[depth - 1] for a, b, kind, depth in found if kind != "input" and depth <= common_loops(a, b)
    }
    for loop in f.loops:
        assert loop_kind(loop).kind == ("sequential" if loop in carrying else "parallel")


@pytest.mark.parametrize("seed", seeds(30))
def test_relations_with_parameters(seed):
    nest = Nest(seed, dynamic=True)
    f = parse(nest.text)["f"]
    graph = dependence_graph(f, include_input=True)
    for n in (-2, 1, 4):
        assert_matches(graph, observed(traced(nest, f, n))[0], {"n": n})


@pytest.mark.parametrize("seed", seeds(50))
def test_value_based_flow_and_live_in(seed):
    nest = Nest(seed)
    f = parse(nest.text)["f"]
    found, unwritten = observed(traced(nest, f), value_based=True)
    graph = dependence_graph(f, value_based=True, include_input=True)
    assert_matches(graph, found)
    for access in f.accesses:
        if not access.is_write:
            assert elements(graph.nodes[access]["live_in"]) == unwritten[access]


@pytest.mark.parametrize("seed", seeds(30))
def test_sharing_and_ruling_out_pairs_changes_no_edge(seed, monkeypatch):
    def outline(text):
        edges = dependence_graph(parse(text)["f"]).edges(data=True)
        return [(str(edge["dependence"]), edge["relation"]) for *_, edge in edges]

    texts = [Nest(seed).text, str(stencils(seed)[0])]
    fast = list(map(outline, texts))
    monkeypatch.setattr(Conflicts, "between", Conflicts.solve)
    assert list(map(outline, texts)) == fast


def stencils(seed, nests=1):
    """Perfect nests of three loops around statements `X[...] = Y[...]`, and the events of running them."""
    rng, body = random.Random(seed), ""

    def place():
        ivs = rng.choice(("ijk", "ijk", "ijk", "ikj", "iij"))
        offsets = (rng.choice((1, 1, 1, 0, 2)) for _ in ivs)
        subscripts = ", ".join(f"%{iv} + {offset}" for iv, offset in zip(ivs, offsets, strict=True))
        return f"%{rng.choice('AB')}[{subscripts}] : {type}"

    type = "memref<5x5x5xf32>"
    for _ in range(nests):
        body += "".join(f"affine.for %{iv} = 0 to 3 {{\n" for iv in "ijk")
        for k in range(rng.randint(1, 2)):
            body += f"%v{k} = affine.load {place()}\naffine.store %v{k}, {place()}\n"
        body += "}}}\n"
    f = function(body, f"%A: {type}, %B: {type}")
    return f, run(f, np.zeros((5, 5, 5), np.float32), np.zeros((5, 5, 5), np.float32), trace=True).trace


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
