"""Ops on whole tensors and memrefs: the shapes of their results, and the elements that their loops touch."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.passes.nests import nest_of
from polyregion.affine.tree import Compound, LoopOp, OperandAccess, Value, accesses_of
from polyregion.affine.tree.semantics import RegionFlow
from polyregion.affine.tree.sizes import ArrayOp, Extent, Nest
from polyregion.affine.tree.structured import Structured
from polyregion.affine.tree.tensors import Clone, Regroup, TensorAccess
from polyregion.affine.tree.types import ShapedType

from ...presburger.conditions import Substitution, all_of
from ...presburger.terms import Term
from ..builder import EarlyExit, ModelBuilder, region_rule, rule
from ..memory.accesses import AccessFunction, lane, whole
from ..scopes import Induction
from ..walk import walk_region
from .accesses import access_rule
from .memory import size_requirements


@rule(ArrayOp)
def _array_op(builder: ModelBuilder, op: ArrayOp) -> None:
    _define_arrays(builder, op)
    if builder.compared[op] or isinstance(op, Compound | Regroup):
        builder.checked.append(op)
    for access in accesses_of(op):
        if isinstance(access, OperandAccess) and access.indexing_map is None:
            builder.wide_accesses[access] = whole(builder.buffer(access.memref))


@rule(TensorAccess)
def _tensor_access(builder: ModelBuilder, op: TensorAccess) -> None:
    access_rule(builder, op)
    _define_arrays(builder, op)


def _define_arrays(builder: ModelBuilder, op: ArrayOp) -> None:
    for operand in op.operands:
        if isinstance(operand.type, ShapedType):
            builder.buffer(operand)
    for result in op.results:
        if isinstance(result.type, ShapedType):
            _define(builder, op, result)
    for stretches in filter(None, (each.stretches for each in op.agreements())):
        builder.term(stretches)
    builder.compared[op] = [(builder.size(each.extent), builder.size(each.size)) for each in op.agreements()]


def _define(builder: ModelBuilder, op: ArrayOp, result: Value) -> None:
    sizes, static = op.sizes_of(result), result.memref_type.shape
    if sizes is None or static is None or len(sizes) != len(static):
        builder.buffers[result] = builder.trusted(result)
        return
    shape = [
        builder.widen(f"a size of {result}", builder.size(size)) if fixed is None else Term(fixed)
        for size, fixed in zip(sizes, static, strict=True)
    ]
    buffer = builder.buffers[result] = builder.trusted(result, shape)
    if all(isinstance(size, Extent) for size in sizes):
        buffer.requirements = builder.requirements_of(sizes)
    else:
        buffer.requirements = size_requirements(builder, result, shape)
    if isinstance(op, Clone):
        buffer.allocation.is_fresh = True
        buffer.allocation.is_dense = result.memref_type.layout is None


@region_rule(RegionFlow.NEST)
def _nest(builder: ModelBuilder, op: Nest) -> Sequence[EarlyExit]:
    outside, nest = builder.scope, nest_of(op)
    exits = walk_region(builder, op, op.regions[0], outside)
    builder.inner_levels[op] = builder.inner_levels[nest]
    if isinstance(op, Structured):
        _follow_maps(builder, op, nest)
    return exits


def _follow_maps(builder: ModelBuilder, op: Structured, nest: LoopOp) -> None:
    """Seen from outside, the op is one statement, and each of its loops is a lane."""
    ivs = tuple(loop.iv for loop in nest.dimensions)
    loops = [level for level in builder.inner_levels[nest] if isinstance(level, Induction)]
    loops = loops[len(loops) - len(ivs) :]
    pairs = [lane(loop.uppers[0]) for loop in loops]
    lanes, active = tuple(variable for variable, _ in pairs), all_of(inside for _, inside in pairs)
    as_lanes = Substitution({loop: variable.term for loop, variable in zip(loops, lanes, strict=True)})
    for access in op.accesses:
        if access.indexing_map is not None:
            operands = ivs + op.symbols[: access.indexing_map.num_symbols]
            index = map(as_lanes.term, builder.apply(access.indexing_map, operands, op))
            builder.wide_accesses[access] = AccessFunction(
                builder.buffer(access.memref), tuple(index), lanes, active
            )
