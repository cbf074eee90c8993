"""Branches that no pass has structured: the arguments of their blocks, and the conditions on their edges."""

from __future__ import annotations

from collections.abc import Callable, Container

from polyregion.affine.passes.cfg import ControlFlowGraph
from polyregion.affine.passes.counters import change
from polyregion.affine.tree import Block, Node, Value
from polyregion.affine.tree.flow import incoming
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.table import OpTable

from ..presburger.conditions import TRUE, Condition, equal, negation, truth
from .builder import ModelBuilder, width
from .scopes import Scope
from .values.counters import bind_monotone

#: The condition under which a branch takes the successor at a position.
_TAKEN = OpTable[Callable[[ModelBuilder, Node, int], Condition]]()


def _defined_after(graph: ControlFlowGraph, header: Block) -> set[Value]:
    """The values that the blocks which `header` dominates define, apart from its own arguments."""
    blocks = graph.dominated_by(header)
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
        inside = _defined_after(graph, block) if back else set()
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
