"""Allocations and their sizes, and the ops that get a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Access, Alloc, Call, GetGlobal, Node, Realloc, Transfer, Value

from ...presburger.conditions import all_of, at_least, equal, select
from ...presburger.terms import Term
from ..buffers import Allocation, Buffer
from ..model import Model, describe, rule
from ..scopes import Requirement
from ..walk import walk_region


def size_requirements(model: Model, memref: Value, shape: Sequence[Term]) -> tuple[Requirement, ...]:
    if all(size.low >= 0 for size in shape):
        return ()
    condition = all_of(at_least(size, 0) for size in shape)
    return (Requirement(model.scope, condition, f"a size of {memref} is negative"),)


@rule(Alloc, Realloc)
def _alloc(model: Model, op: Alloc) -> None:
    value, shape = op.results[0], tuple(map(model.term, op.sizes))
    allocation = Allocation(value, shape, model.scope.levels, value.memref_type.layout is None)
    model.buffers[value] = Buffer(allocation, shape, requirements=size_requirements(model, value, shape))


@rule(GetGlobal)
def _get_global(model: Model, op: GetGlobal) -> None:
    value, target = op.results[0], op.target
    if target is None or target.type.shape != value.memref_type.shape:
        problem = "is not declared" if target is None else f"is declared as a {target.type}"
        model.buffers[value] = buffer = model.trusted(value, doubt=f"@{op.symbol} {problem}")
        buffer.requirements = (Requirement(model.scope, at_least(Term(0), 1), f"@{op.symbol} {problem}"),)
        return
    if target not in model.globals:
        shape = model.trusted(value).shape
        allocation = Allocation(value, shape, (), target.type.layout is None, declaration=target)
        model.globals[target] = Buffer(allocation, shape)
    model.buffers[value] = model.globals[target]


@rule("memref.dim")
def _dim(model: Model, op: Node) -> None:
    result, shape = op.results[0], model.buffer(op.operands[0]).shape
    position = model.term(op.operands[1] if len(op.operands) > 1 else op.attributes["index"])
    if shape is not None and 0 <= position.low <= position.high < len(shape):
        size = shape[position.high]
        for k in range(position.low, position.high):
            size = select(equal(position, k), shape[k], size)
    elif shape is not None and not position.parts:
        why = f"asks for a dimension that {op.operands[0]} lacks"
        size = model.meaningless(str(result), why, model.scope.levels)
    else:
        size = model.unknown(result, f"is the result of {describe(op)}", 0).term
    model.assign(result, size)


@rule("memref.rank")
def _rank(model: Model, op: Node) -> None:
    shape = model.buffer(op.operands[0]).shape
    if shape is not None:
        model.assign(op.results[0], Term(len(shape)))


@rule(Access, Transfer, Call)
def _checked(model: Model, op: Node) -> None:
    """What they touch is worked out when it is asked for."""
    model.checked.append(op)
    for region in op.regions:
        walk_region(model, op, region, model.scopes[op])
