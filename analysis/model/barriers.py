"""Ops at which the iterations of a parallel loop wait for each other, or may."""

from __future__ import annotations

from polyregion.affine.tree import Call, Function, Node
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.semantics import Barrier, semantics


def may_be_barrier(op: Node) -> bool:
    """A call is none if the body of its callee shows that."""
    if isinstance(op, Call) and op.callee and op.callee.regions:
        return _holds_barrier(op.callee)
    return semantics(op).barrier is not Barrier.NEVER


@per_function
def _holds_barrier(function: Function) -> bool:
    reached = [function]
    for current in reached:
        for op in current.walk():
            if isinstance(op, Call) and op.callee and op.callee.regions:
                reached += {op.callee}.difference(reached)
            elif semantics(op).barrier is not Barrier.NEVER:
                return True
    return False
