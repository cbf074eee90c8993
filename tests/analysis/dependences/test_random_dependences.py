"""Dependences and loop kinds, against the interpreter's trace."""

import random
from collections import defaultdict

import numpy as np
import pytest
from loop_bodies import counting_while, stencils
from nests import Nest
from support import at, elements, function, seeds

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


def mixed_nest(seed, whiles):
    """Three loops with a load and a store at each depth. Those at the positions in `whiles` are `scf.while`."""
    rng, type, body = random.Random(seed), "memref<6x6xf32>", ""

    def place(depth):
        subscripts = (f"{rng.choice('ijk'[: depth + 1])}{rng.choice(('', 'p'))}" for _ in range(2))
        return f"%A[{', '.join(f'%{name}' for name in subscripts)}] : {type}"

    for depth, iv in reversed(list(enumerate("ijk"))):
        body = f"%{iv}p = arith.addi %{iv}, %c1 : index\n%{iv}v = memref.load {place(depth)}\n{body}"
        body += f"memref.store %{iv}v, {place(depth)}\n"
        body = (
            counting_while(body, 3, iv)
            if depth in whiles
            else f"scf.for %{iv} = %c0 to %c3 step %c1 {{\n{body}}}\n"
        )
    return function(body, f"%A: {type}")


@pytest.mark.parametrize("seed", seeds(28))
def test_a_counting_while_has_the_dependences_of_a_for_loop_with_its_counter_hidden(seed):
    whiles = {depth for depth in range(3) if (seed % 7 + 1) >> depth & 1}
    plain, mixed = mixed_nest(seed, ()), mixed_nest(seed, whiles)
    counterpart = dict(zip(plain.accesses, mixed.accesses, strict=True))

    def shown(iteration):
        return tuple(value for depth, value in enumerate(iteration) if depth not in whiles)

    wanted = defaultdict(set)
    found, _ = observed(run(plain, np.zeros((6, 6), np.float32), trace=True).trace)
    for (source, sink, kind, depth), pairs in found.items():
        outside = common_loops(source, sink) if depth - 1 in whiles else depth - 1
        key = counterpart[source], counterpart[sink], kind, len(shown(range(outside))) + 1
        middle = len(source.loops)
        wanted[key] |= {shown(pair[:middle]) + shown(pair[middle:]) for pair in pairs}
    assert_matches(dependence_graph(mixed, include_input=True), wanted)
