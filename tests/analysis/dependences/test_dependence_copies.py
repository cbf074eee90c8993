"""Graphs, dependences, loop kinds and legalities survive `pickle` and `deepcopy`."""

import copy
import multiprocessing
import pickle

import pytest
from loop_bodies import load, loop, stencils, store
from nests import Nest
from support import ROOT

from polyregion.affine import parse, parse_file
from polyregion.analysis import can_reverse, condense, dependence_graph, loop_kind

copies = pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))], ids=["deepcopy", "pickle"]
)


def functions():
    examples = sorted(path for path in (ROOT / "examples").rglob("*") if path.suffix in (".mlir", ".py"))
    found = [function for path in examples for function in parse_file(path).functions]
    return [*found, *(parse(Nest(seed, dynamic=True).text)["f"] for seed in range(4)), stencils(0)[0]]


def contents(graph):
    """All that is in a graph, without the identity of its ops."""
    nodes = [(repr(node), fields) for node, fields in graph.nodes(data=True)]
    edges = [
        (repr(source), repr(sink), fields | {"dependence": str(fields["dependence"])})
        for source, sink, fields in graph.edges(data=True)
    ]
    return nodes, edges, graph.graph["schedule"]


@copies
@pytest.mark.parametrize("value_based", [False, True])
def test_a_graph(copied, value_based):
    for function in functions():
        graph = dependence_graph(function, value_based=value_based)
        other = copied(graph)
        assert contents(other) == contents(graph)
        assert other._repr_html_() == graph._repr_html_()
        assert list(other) == list(dependence_graph(other.graph["function"]))
        for source, sink, fields in other.edges(data=True):
            dependence = fields["dependence"]
            assert (dependence.source, dependence.sink, dependence.relation) == (
                source,
                sink,
                fields["relation"],
            )
        assert repr(copied(condense(other)).graph["components"]) == repr(condense(graph).graph["components"])


@copies
@pytest.mark.parametrize("question", [loop_kind, can_reverse])
def test_an_answer_about_a_loop(copied, question):
    answer = question(loop(load("v", "A[%i]") + store("v", "A[%i + 1]")).loops[0])
    other = copied(answer)
    assert str(other) == str(answer)
    assert other.dependence.kind is answer.dependence.kind
    assert other.dependence.relation == answer.dependence.relation
    assert str(question(other.dependence.loop)) == str(answer)


def test_answers_come_back_from_another_process():
    given = functions()
    loops = [each for function in given for each in function.loops]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        graphs = pool.map(dependence_graph, given)
        answers = pool.map(loop_kind, loops) + pool.map(can_reverse, loops)
    assert list(map(contents, graphs)) == [contents(dependence_graph(function)) for function in given]
    assert list(map(str, answers)) == [str(ask(each)) for ask in (loop_kind, can_reverse) for each in loops]
