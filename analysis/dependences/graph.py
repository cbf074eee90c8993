"""Dependences as a networkx graph, and its condensed views."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import islpy as isl
import networkx as nx

from polyregion.affine import Node
from polyregion.affine.targets import Target, as_function
from polyregion.affine.text.source import printable
from polyregion.affine.tree import Access, LoopOp, accesses_of
from polyregion.affine.tree.types import MemRefType

from ..displayed import Displayed
from .analysis import Analysis, analysis_of
from .dataflow import select
from .def_use import def_use_sources

_FIELDS = ("kind", "memref", "depth", "distance", "direction", "relation", "exact")


class DependenceGraph(Displayed, nx.MultiDiGraph):  # type: ignore[misc]
    """A MultiDiGraph that a notebook shows as a table."""

    def __repr__(self) -> str:
        function = self.graph.get("function")
        where = f" of {printable(function.label)}" if function else ""
        return f"<dependence graph{where}: nodes {self.number_of_nodes()}, edges {self.number_of_edges()}>"


def dependence_graph(
    function: Target,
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
    function = as_function(function)
    analysis = analysis_of(function, may_alias, assume)
    dependences, flow = select(analysis, value_based, include_input)
    graph = DependenceGraph(function=function, schedule=isl.UnionMap("{ }"))
    for node, name in analysis.names.items():
        domain = analysis.domain(node)
        graph.add_node(node, name=name, domain=domain)
        graph.graph["schedule"] = graph.graph["schedule"].union(analysis.times[node].intersect_domain(domain))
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
    if not isinstance(graph, nx.MultiDiGraph):
        graph = dependence_graph(graph)
    if by not in ("statement", "nest"):
        raise ValueError(f"by must be 'statement' or 'nest', not {by!r}")
    analysis = analysis_of(graph.graph["function"])
    group = _statements(graph, analysis) if by == "statement" else {node: _nest(node) for node in graph}
    condensed = DependenceGraph(function=graph.graph["function"])
    for node, leader in group.items():
        condensed.add_node(leader)
        condensed.nodes[leader].setdefault("members", []).append(node)
    condensed.add_edges_from((group[a], group[b], fields) for a, b, fields in graph.edges(data=True))
    order, rank = nx.condensation(condensed), analysis.model.schedule.rank
    members = {k: sorted(order.nodes[k]["members"], key=rank) for k in order}
    ranked = nx.lexicographical_topological_sort(order, key=lambda k: rank(members[k][0]))
    condensed.graph["components"] = [members[k] for k in ranked]
    for number, component in enumerate(condensed.graph["components"]):
        nx.set_node_attributes(condensed, dict.fromkeys(component, number), "component")
    return condensed


def _nest(node: Node) -> Node:
    loops = [op for op in node.ancestors() if isinstance(op, LoopOp)]
    return loops[-1] if loops else node


def _statements(graph: nx.MultiDiGraph, analysis: Analysis) -> dict[Node, Node]:
    """The last node of each node's statement."""
    sources, statements = def_use_sources(analysis), nx.utils.UnionFind(graph)
    for node in graph:
        parts = [source for source in sources[node] if not _only_makes_memory(source)]
        if isinstance(node, Access):
            parts += accesses_of(node.op)
        statements.union(node, *(part for part in parts if part in graph and part.loops == node.loops))
    position = {node: k for k, node in enumerate(graph)}
    last: dict[Node, Node] = {}
    for statement in statements.to_sets():
        last |= dict.fromkeys(statement, max(statement, key=position.__getitem__))
    return {node: last[node] for node in graph}


def _only_makes_memory(op: Node) -> bool:
    """Such an op is no part of the statements that use its buffer."""
    if isinstance(op, Access) or not op.results:
        return False
    return all(isinstance(result.type, MemRefType) for result in op.results)
