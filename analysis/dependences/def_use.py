"""Dependences through SSA values, which reordering must respect just as it does those through memory."""

from __future__ import annotations

from polyregion.affine.tree import Alloc, LoopOp, Node, Value

from .analysis import Analysis


def feeders(analysis: Analysis) -> dict[Node, frozenset[Node]]:
    """For each op, the effects and allocations whose results its operands or its guards are made from."""
    sources: dict[Value, frozenset[Node]] = {}
    found: dict[Node, frozenset[Node]] = {}
    for op in analysis.model.scopes:
        inherited = found.get(op.parent, frozenset()) if op.parent else frozenset()
        found[op] = inherited.union(*(sources.get(operand, ()) for operand in op.operands))
        own = frozenset([op]) if op in analysis.names or isinstance(op, Alloc) else found[op]
        sources.update(dict.fromkeys(op.results, own))
        if isinstance(op, LoopOp):
            sources.update(dict.fromkeys(op.carried, own))
        if op.parent and op.operands and not op.results and op not in analysis.names:
            # A terminator hands its operands to the results of the op around it.
            for result in op.parent.results:
                sources[result] = sources.get(result, frozenset()) | found[op]
    return found
