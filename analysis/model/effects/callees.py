"""What the body of a callee shows about a call at a glance: whether it does anything unknown, or may wait."""

from __future__ import annotations

from polyregion.affine.tree import Access, Function, GetGlobal, Node, Value, View
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.calls import body_of, followed_callee, reached_from
from polyregion.affine.tree.semantics import Barrier, Effects, Results, semantics
from polyregion.affine.tree.types import MemRefType, OpaqueType, ScalarType, VectorType


def has_unknown_effects(op: Node) -> bool:
    """Whether it may touch memory that it does not name, or do anything else."""
    if callee := followed_callee(op):
        return _holds_unknown_effects(callee)
    if callee := body_of(op):
        return not _is_self_contained(callee)
    return semantics(op).effects in (Effects.UNKNOWN, Effects.CALL)


def summarized_callee(op: Node) -> Function | None:
    """The callee of a call, if a summary of it holds all that the call does to memory."""
    callee = followed_callee(op)
    return None if callee is None or _holds_unknown_effects(callee) else callee


def may_be_barrier(op: Node) -> bool:
    """Whether the iterations of a parallel loop around it may wait for each other there."""
    if callee := body_of(op):
        return _holds_barrier(callee)
    return semantics(op).barrier is not Barrier.NEVER


def freeing_op(region_op: Node) -> Node | None:
    """An op in a loop or a function that may free a memref from outside of it."""
    for op in region_op.walk():
        callee = followed_callee(op)
        frees = _frees_from_outside(callee) if callee else semantics(op).frees
        if frees and any(_is_from_outside(value, region_op) for value in op.operands):
            return op
    return None


@per_function
def _frees_from_outside(function: Function) -> bool:
    return freeing_op(function) is not None


def _is_from_outside(value: Value, region_op: Node) -> bool:
    if not isinstance(value.type, MemRefType):
        return False
    while isinstance(value.owner, View):
        value = value.owner.base
    return value.owner is None or region_op not in value.owner.ancestors()


def may_hold_memory(value: Value) -> bool:
    is_token = isinstance(value.type, OpaqueType) and value.type.text.endswith(".token")
    return not (is_token or isinstance(value.type, ScalarType | VectorType))


@per_function
def _holds_unknown_effects(function: Function) -> bool:
    return any(map(has_unknown_effects, function.walk()))


@per_function
def _holds_barrier(function: Function) -> bool:
    return any(semantics(op).barrier is not Barrier.NEVER for op in _leaf_ops(function))


@per_function
def _is_self_contained(function: Function) -> bool:
    """Whether it provably touches only its arguments and its own allocations, and keeps none of them."""
    return all(map(_is_local, _leaf_ops(function)))


def _leaf_ops(function: Function) -> list[Node]:
    """The ops that it may run, with the bodies of callees in place of their calls."""
    return [op for reached in reached_from(function) for op in reached.walk() if body_of(op) is None]


def _is_local(op: Node) -> bool:
    if isinstance(op, Access):
        moved = (*op.results, op.stored) if op.stored else op.results
        return not any(map(may_hold_memory, moved))
    declared = semantics(op)
    if declared.effects in (Effects.UNKNOWN, Effects.CALL) or declared.results is Results.ADDRESS:
        return False
    if declared.captures and any(isinstance(value.type, MemRefType) for value in (*op.operands, *op.results)):
        return False
    return not isinstance(op, GetGlobal)
