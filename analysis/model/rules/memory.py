"""Allocations and their sizes."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Alloc, GetGlobal, Grid, Node, Realloc, Value
from polyregion.affine.tree.control import Launch
from polyregion.affine.tree.grids import DYNAMIC_SHARED_MEMORY, is_workgroup_memory

from ...presburger.conditions import all_of, at_least, equal, select
from ...presburger.terms import Term, Unknown
from ..builder import ModelBuilder, rule
from ..memory.buffers import Allocation, Buffer
from ..scopes import Level, Requirement
from ..wording import describe


def size_requirements(builder: ModelBuilder, memref: Value, shape: Sequence[Term]) -> tuple[Requirement, ...]:
    if all(size.low >= 0 for size in shape):
        return ()
    condition = all_of(at_least(size, 0) for size in shape)
    return (Requirement(builder.scope, condition, f"a size of {memref} is negative"),)


@rule(Alloc)
def _alloc(builder: ModelBuilder, op: Alloc) -> None:
    value, shape = op.results[0], tuple(map(builder.term, op.sizes))
    allocation = builder.allocation(value, shape, value.memref_type.is_row_major)
    if isinstance(op, Realloc):
        builder.buffer(op.previous)
    else:
        allocation.is_fresh = True
        if is_workgroup_memory(value):
            allocation.levels = _levels_of_the_block(builder, op)
    builder.buffers[value] = Buffer(allocation, shape, requirements=size_requirements(builder, value, shape))


@rule(DYNAMIC_SHARED_MEMORY)
def _dynamic_shared_memory(builder: ModelBuilder, op: Node) -> None:
    """It has as many bytes as the launch around it asks for."""
    value = op.results[0]
    given = next((outer.shared_memory_size for outer in op.ancestors() if isinstance(outer, Launch)), None)
    levels = _levels_of_the_block(builder, op)
    if given is None:
        size = Unknown(f"the size of {value}", "is chosen by the launch", levels, 0).term
    else:
        size = builder.term(given)
    allocation = builder.allocation(value, (size,), True)
    allocation.levels = levels
    builder.buffers[value] = Buffer(
        allocation, (size,), requirements=size_requirements(builder, value, [size])
    )


def _levels_of_the_block(builder: ModelBuilder, op: Node) -> tuple[Level, ...]:
    """Those outside the threads that run an op."""
    threads = [outer for outer in op.ancestors() if isinstance(outer, Grid) and outer.is_threads]
    return builder.scopes[threads[-1] if threads else op].levels


@rule(GetGlobal)
def _get_global(builder: ModelBuilder, op: GetGlobal) -> None:
    value, target = op.results[0], op.target
    if target is None or target.type.shape != value.memref_type.shape:
        problem = "is not declared" if target is None else f"is declared as a {target.type}"
        builder.buffers[value] = buffer = builder.trusted(value, unverified_extent=f"@{op.symbol} {problem}")
        buffer.requirements = (Requirement(builder.scope, at_least(Term(0), 1), f"@{op.symbol} {problem}"),)
        return
    if target not in builder.globals:
        shape = builder.trusted(value).shape
        allocation = Allocation(
            builder.lowering.as_written(value), shape, (), target.type.is_row_major, declaration=target
        )
        builder.globals[target] = Buffer(allocation, shape)
    builder.buffers[value] = builder.globals[target]


@rule("memref.dim", "tensor.dim")
def _dim(builder: ModelBuilder, op: Node) -> None:
    result, shape = op.results[0], builder.buffer(op.operands[0]).shape
    position = builder.term(op.operands[1] if len(op.operands) > 1 else op.attributes["index"])
    if shape is not None and 0 <= position.low <= position.high < len(shape):
        size = shape[position.high]
        for k in range(position.low, position.high):
            size = select(equal(position, k), shape[k], size)
    elif shape is not None and not position.parts:
        why = f"asks for a dimension that {op.operands[0]} lacks"
        size = builder.undefined(str(result), why)
    else:
        size = builder.unknown(result, f"is the result of {describe(op)}", 0).term
    builder.assign(result, size)


@rule("memref.rank", "tensor.rank")
def _rank(builder: ModelBuilder, op: Node) -> None:
    shape = builder.buffer(op.operands[0]).shape
    if shape is not None:
        builder.assign(op.results[0], Term(len(shape)))
