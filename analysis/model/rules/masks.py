"""Vector masks, as conditions on the position of a lane."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from polyregion.affine.passes.linear import original
from polyregion.affine.tree import Access, Constant, Node, Value, Verbatim
from polyregion.affine.tree.scalars import Extract
from polyregion.affine.tree.semantics import semantics
from polyregion.affine.tree.table import OpTable
from polyregion.affine.tree.types import BOOL, VectorType

from ...presburger.conditions import FALSE, TRUE, Condition, all_of, any_of, as_term, less, truth, within
from ...presburger.terms import Term, Unknown
from ..builder import ModelBuilder, rule
from ..memory.buffers import linearize
from ..scopes import Level

#: How many ops of a mask's definition are followed.
_FUEL = 16


class Query(NamedTuple):
    """Is the lane at `position` enabled? If it `is_packed`, the enabled lanes count as the first ones."""

    builder: ModelBuilder
    position: Sequence[Term]
    is_packed: bool
    fuel: int = _FUEL


_RULES = OpTable[Callable[[Any, VectorType, Query], Condition | None]]()


def masks_of(access: Access) -> tuple[Value, ...]:
    """Its own mask, and that of a masking op around it."""
    mask, parent = access.mask, access.parent
    own = () if mask is None else (mask,)
    if type(parent) is Node and semantics(parent).masks:
        return own + parent.operands[:1]
    return own


def enabled(builder: ModelBuilder, access: Access, mask: Value, position: Sequence[Term]) -> Condition:
    """Whether a mask enables the lane at `position`."""
    known = _bit(mask, Query(builder, position, access.is_packed))
    if known is not None:
        return known
    # The bit differs from lane to lane, so no two executions may be taken to share it.
    levels = (*builder.scope.levels, Level(access))
    return truth(Unknown(f"the mask {mask}", "is not known", levels, 0, 1).term)


def _bit(mask: Value, query: Query) -> Condition | None:
    mask = original(mask)
    op, type = mask.owner, mask.type
    if op is None or mask not in op.results or not query.fuel:
        return None
    if not isinstance(type, VectorType) or len(type.shape) != len(query.position):
        return None
    follow = _RULES.get(op)
    return follow(op, type, query) if follow else None


def _below(sizes: Sequence[Term | int], query: Query) -> Condition | None:
    if len(sizes) != len(query.position):
        return None
    return all_of(less(k, size) for k, size in zip(query.position, sizes, strict=True))


@_RULES.register("vector.create_mask")
def _create_mask(op: Node, type: VectorType, query: Query) -> Condition | None:
    return _below([query.builder.term(size) for size in op.operands], query)


@_RULES.register("vector.constant_mask")
def _constant_mask(op: Node, type: VectorType, query: Query) -> Condition | None:
    return None if type.scalable else _below(op.attributes.get("mask_dim_sizes", ()), query)


@_RULES.register("vector.broadcast", "vector.splat")
def _broadcast(op: Node, type: VectorType, query: Query) -> Condition | None:
    is_flag = [operand.type for operand in op.operands] == [BOOL]
    return truth(query.builder.term(op.operands[0])) if is_flag else None


@_RULES.register(Extract)
def _part(op: Extract, type: VectorType, query: Query) -> Condition | None:
    position = [*map(query.builder.term, op.position), *query.position]
    if query.is_packed:
        return None
    return _bit(op.vector, query._replace(position=position, fuel=query.fuel - 1))


@rule(Extract)
def _lane(builder: ModelBuilder, op: Extract) -> None:
    (result,) = op.results
    if result.type != BOOL:
        return
    position = list(map(builder.term, op.position))
    if bit := _bit(op.vector, Query(builder, position, is_packed=False)):
        builder.assign(result, as_term(bit))


def _combined(
    combine: Callable[[Sequence[Condition]], Condition], op: Node, type: VectorType, query: Query
) -> Condition | None:
    if query.is_packed:
        return None
    first, second = (_bit(operand, query._replace(fuel=query.fuel // 2)) for operand in op.operands)
    return first and second and combine((first, second))


_RULES.add(partial(_combined, all_of), "arith.andi")
_RULES.add(partial(_combined, any_of), "arith.ori")


@_RULES.register(Constant)
def _constant(op: Constant, type: VectorType, query: Query) -> Condition | None:
    if not isinstance(op.value, Verbatim):
        return None
    try:
        bits = "".join("1" if bit else "0" for bit in op.value.elements(BOOL))
    except ValueError:
        return None
    if len(bits) == 1:
        return TRUE if bits == "1" else FALSE
    runs = [(0, bits.count("1"))] if query.is_packed else [run.span() for run in re.finditer("1+", bits)]
    position = linearize(query.position, list(map(Term, type.shape)))
    return any_of(within(position - start, Term(end - start)) for start, end in runs)
