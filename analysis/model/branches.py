"""Blocks that branches join: their order, their arguments, and the conditions on the edges between them."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from polyregion.affine.passes.counters import change
from polyregion.affine.tree import Block, Node, Region, Value
from polyregion.affine.tree.flow import incoming
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.table import OpTable

from ..presburger.conditions import TRUE, Condition, equal, negation, truth
from .builder import ModelBuilder, width
from .counters import bind_monotone
from .scopes import Scope

#: The condition under which a branch takes the successor at a position.
_TAKEN = OpTable[Callable[[ModelBuilder, Node, int], Condition]]()


class Edge(NamedTuple):
    source: Block
    branch: Node
    position: int

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.branch.successors[self.position].arguments


class ControlFlowGraph:
    def __init__(self, region: Region) -> None:
        import networkx as nx  # Few files have branches, and the lint starts faster without it.

        self._region = region
        self.edges_to: dict[Block, list[Edge]] = {block: [] for block in region.blocks}
        for block in region.blocks:
            for branch in block.ops:
                for position, successor in enumerate(branch.successors):
                    self.edges_to[successor.block].append(Edge(block, branch, position))
        graph = nx.DiGraph((edge.source, block) for block, edges in self.edges_to.items() for edge in edges)
        graph.add_node(region.entry)
        self._postorder: list[Block] = list(nx.dfs_postorder_nodes(graph, region.entry))
        self._dominator: dict[Block, Block] = nx.immediate_dominators(graph, region.entry)
        self._children: dict[Block, list[Block]] = {}
        for block in self._postorder[:-1]:
            self._children.setdefault(self._dominator[block], []).append(block)

    def blocks_after_entry(self) -> list[tuple[Block, Block | None]]:
        """In reverse postorder, each with its immediate dominator. Those that nothing reaches have none."""
        reached = self._postorder[-2::-1]
        unreached = [block for block in self._region.blocks[1:] if block not in self._dominator]
        return [(block, self._dominator.get(block)) for block in reached + unreached]

    def defined_after(self, header: Block) -> set[Value]:
        """The values that the blocks which `header` dominates define, apart from its own arguments."""
        blocks = [header]
        for block in blocks:
            blocks += self._children.get(block, ())
        ops = (inner for block in blocks for op in block.ops for inner in (op, *op.walk()))
        values = {value for op in ops for value in defined_by(op)}
        return values.union(*(block.arguments for block in blocks[1:]))


def enter_block(
    builder: ModelBuilder, graph: ControlFlowGraph, block: Block, walked: Container[Block]
) -> Scope:
    """Bind the arguments of `block` as far as its incoming edges allow, and return its scope."""
    edges = graph.edges_to[block]
    entering = [edge for edge in edges if edge.source in walked]
    back = [edge for edge in edges if edge.source not in walked]
    phis = incoming(builder.function)
    if len(entering) == 1 and block.arguments and all(value in phis for value in block.arguments):
        inside = graph.defined_after(block) if back else set()
        for k, (argument, init) in enumerate(zip(block.arguments, entering[0].arguments, strict=True)):
            step = change(argument, [edge.arguments[k] for edge in back], phis, inside)
            bind_monotone(builder, argument, init, step, "counts in a loop of branches")
    taken = _TAKEN.get(edges[0].branch) if len(edges) == 1 else None
    condition = taken(builder, edges[0].branch, edges[0].position) if taken else TRUE
    return builder.scope if condition is TRUE else builder.scope.where(condition)


@_TAKEN.register("cf.cond_br")
def _conditional(builder: ModelBuilder, branch: Node, position: int) -> Condition:
    holds = truth(builder.term(branch.operands[0]))
    return holds if position == 0 else negation(holds)


@_TAKEN.register("cf.switch")
def _switch(builder: ModelBuilder, branch: Node, position: int) -> Condition:
    """The default comes first. A case is only known where its sign and width cannot matter."""
    tested = branch.operands[0]
    if position == 0 or width(tested) not in (32, 64):
        return TRUE
    case = branch.attributes["case_values"][position - 1]
    return equal(builder.term(tested), case) if 0 <= case < 2**31 else TRUE
