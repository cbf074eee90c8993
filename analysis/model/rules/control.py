"""Conditions, early exits and asserts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from polyregion.affine.tree import Block, Constant, Exit, Function, Global, If, Node, Value
from polyregion.affine.tree.flow import yielded
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import FALSE, TRUE, Condition, all_of, at_least, equal, negation, select, truth
from ..model import Leave, Model, rule, width
from ..walk import forward, unmodelled, walk_region


@rule(Function, Global, "func.return", "gpu.return", "affine.yield", "scf.yield", "scf.condition")
@rule("cf.br", "cf.cond_br", "cf.switch", "memref.dealloc", "memref.prefetch", "affine.prefetch")
def _nothing(model: Model, op: Node) -> None:
    """Ops that neither compute a value nor touch an element."""


def merge(model: Model, result: Value, condition: Condition, then: Value, otherwise: Value) -> None:
    """Make `result` one of two values. A memref is then of unknown origin, but its sizes are known."""
    if width(result):
        model.assign(result, select(condition, model.term(then), model.term(otherwise)))
    elif isinstance(result.type, MemRefType) and result.type.shape is not None:
        first, second = model.buffer(then).shape, model.buffer(otherwise).shape
        if first is not None and second is not None and len(first) == len(second) == result.type.rank:
            pairs = zip(first, second, strict=True)
            sizes = [model.tame(f"a size of {result}", select(condition, *pair)) for pair in pairs]
            model.buffers[result] = model.trusted(result, sizes)


@rule("arith.select")
def _select(model: Model, op: Node) -> None:
    if width(op.operands[0]) or op.operands[0].type is None:
        merge(model, op.results[0], truth(model.term(op.operands[0])), *op.operands[1:])


@rule(If)
def _if(model: Model, op: If) -> Sequence[Leave]:
    if op.condition is None:
        holds = truth(model.term(op.operands[0]))
    else:
        sides = zip(model.apply(op.condition, op.operands, op), op.condition.constraints, strict=True)
        holds = all_of((equal if constraint.is_equality else at_least)(side, 0) for side, constraint in sides)
    outside, leaves = model.scope, []
    for region, condition in zip(op.regions, (holds, negation(holds)), strict=True):
        inner = walk_region(model, op, region, outside.where(condition))
        leaves += [leave._replace(condition=all_of((condition, leave.condition))) for leave in inner]
    if op.results:
        then, otherwise = (region.entry for region in op.regions)
        # A branch that always leaves has nothing to yield.
        yields = [
            yielded(other if _always_leaves(own) else own)
            for own, other in ((then, otherwise), (otherwise, then))
        ]
        if len(yields[0]) == len(yields[1]) == len(op.results):
            for result, first, second in zip(op.results, *yields, strict=True):
                merge(model, result, holds, first, second)
    return [leave for leave in leaves if leave.condition is not FALSE]


def _always_leaves(block: Block) -> bool:
    return any(isinstance(op, Exit) for op in block.ops)


@rule(Exit)
def _exit(model: Model, op: Exit) -> Sequence[Leave]:
    return [Leave(op.kind, op.target, TRUE)]


@rule("cf.assert")
def _assert(model: Model, op: Node) -> Sequence[Leave]:
    condition = truth(model.term(op.operands[0]))
    if condition is FALSE and isinstance(op.operands[0].owner, Constant):
        # A deliberate stop assumes nothing, and must prove nothing about what follows it.
        model.scope = model.scope.where(TRUE)
        model.scope.doubt = f"control passes the assertion at line {op.location.line}"
        return ()
    if op.parent is model.function and not model.scope.levels:
        model.claims.append((model.scope, condition, partial(op.source.error, op.start)))
    if any(leaf.is_unknown for leaf in condition.leaves):
        words = f"the assertion at line {op.location.line} holds"
        model.scope = model.scope.granting(condition, words)
        model.hidden_asserts += [words] * (op.parent is not model.function)
        return ()
    return () if condition is TRUE else [Leave("assert", None, negation(condition))]


@rule("builtin.module", "gpu.module", "scf.execute_region", "memref.alloca_scope", "vector.mask")
def _once(model: Model, op: Node) -> Sequence[Leave]:
    """Ops that run their region exactly once."""
    if len(op.regions) != 1:
        return unmodelled(model, op)
    (region,) = op.regions
    leaves = walk_region(model, op, region, model.scope)
    if len(region.blocks) == 1:
        for result, value in zip(op.results, yielded(region.entry), strict=False):
            forward(model, result, value)
    return leaves
