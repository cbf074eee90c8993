"""Dependences as a networkx graph, and its condensed views."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import islpy as isl
import networkx as nx

from polyregion.affine import Function, Node
from polyregion.affine.tree import LoopOp

from .analysis import analysis_of
from .dataflow import select
from .def_use import feeders
from .schedule import domain, original_schedule

_FIELDS = ("kind", "memref", "depth", "distance", "direction", "relation", "exact")


class DependenceGraph(nx.MultiDiGraph):  # type: ignore[misc]
    """A MultiDiGraph that a notebook shows as a table."""

    def _repr_html_(self) -> str | None:
        from ..notebook.display import graph_html  # It is built on this module.

        return graph_html(self)


def dependence_graph(
    function: Function,
    *,
    value_based: bool = False,
    include_input: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> nx.MultiDiGraph:
    """A node for each access, and for each call or unknown op that may touch memory, and an edge for each
    dependence. No dependence is missing, and an edge with `exact` true holds no pair too many.

    Edges have `kind`, `memref`, `depth`, `distance`, `direction`, `relation`, `exact` and `dependence`.
    Nodes have their isl `name` and `domain`. The graph has its `function` and original `schedule`.
    `value_based` keeps only the last writer of each read, and gives reads `live_in`: a map from their
    iterations to the elements that may still hold what they did on entry. `include_input` adds read after
    read. `may_alias` drops the premise that distinct memref arguments and globals do not overlap.
    """
    if not isinstance(function, Function):
        raise TypeError(f"expected a function, such as module['name'], not {function!r}")
    analysis = analysis_of(function, may_alias, assume)
    dependences, flow = select(analysis, value_based, include_input)
    graph = DependenceGraph(function=function, schedule=isl.UnionMap("{ }"))
    effects, times = {effect.node: effect for effect in analysis.effects}, original_schedule(analysis)
    for node, name in analysis.names.items():
        runs = domain(analysis, effects[node])
        graph.add_node(node, name=name, domain=runs)
        graph.graph["schedule"] = graph.graph["schedule"].union(times[name].intersect_domain(runs))
        if flow and node in flow.live_in:
            graph.nodes[node]["live_in"] = flow.live_in[node]
    for dependence in dependences:
        fields = {field: getattr(dependence, field) for field in _FIELDS}
        graph.add_edge(dependence.source, dependence.sink, dependence=dependence, **fields)
    return graph


def condense(graph: nx.MultiDiGraph, by: Literal["statement", "nest"] = "statement") -> nx.MultiDiGraph:
    """The same edges between groups of nodes, so it is as exact as `graph`.

    A statement is a store with the loads that feed it, and goes by its last node. A nest goes by its
    outermost loop op. Each node has its `members` and the number of its strongly connected `component`.
    `graph["components"]` lists those, each before all that depend on it.
    """
    if by not in ("statement", "nest"):
        raise ValueError(f"by must be 'statement' or 'nest', not {by!r}")
    group = _statements(graph) if by == "statement" else {node: _nest(node) for node in graph}
    condensed = DependenceGraph(function=graph.graph["function"])
    for node, leader in group.items():
        condensed.add_node(leader)
        condensed.nodes[leader].setdefault("members", []).append(node)
    condensed.add_edges_from((group[a], group[b], fields) for a, b, fields in graph.edges(data=True))
    order = nx.condensation(condensed)
    members = {k: sorted(order.nodes[k]["members"], key=lambda node: node.start) for k in order}
    ranked = nx.lexicographical_topological_sort(order, key=lambda k: members[k][0].start)
    condensed.graph["components"] = [members[k] for k in ranked]
    for number, component in enumerate(condensed.graph["components"]):
        nx.set_node_attributes(condensed, dict.fromkeys(component, number), "component")
    return condensed


def _nest(node: Node) -> Node:
    return [node, *(op for op in node.ancestors() if isinstance(op, LoopOp))][-1]


def _statements(graph: nx.MultiDiGraph) -> dict[Node, Node]:
    fed, joined = feeders(analysis_of(graph.graph["function"])), nx.utils.UnionFind(graph)
    for node in graph:
        parts = getattr(node.parent, "accesses", ()) if node not in fed else fed[node]
        joined.union(node, *(other for other in parts if other in graph and other.loops == node.loops))
    position = {node: k for k, node in enumerate(graph)}
    last = {node: max(group, key=position.__getitem__) for group in joined.to_sets() for node in group}
    return {node: last[node] for node in graph}
