"""Layouts that put different subscripts at one address, such as `strided<[0]>` or `strided<[2, 1]>` on ?x4.

A stride that is dynamic is trusted to keep its dimension apart from the others. What is static is asked of
isl, for all values of the sizes.
"""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl

from polyregion.affine import AffineMap
from polyregion.affine.tree.types import MemRefType

from ...presburger import from_sympy, sets
from ...presburger.conditions import equal, less
from ...presburger.terms import Term, Unknown, combination
from ..executions import Executions
from ..model import Model
from ..relations import relation
from ..schedule import IN, OUT
from ..scopes import Scope
from .accesses import whole
from .buffers import Allocation, Buffer, subscripts


def overlapping_layout(model: Model, allocation: Allocation) -> Buffer | None:
    """If two elements of an allocation may be one, a buffer whose `place` is the address of each."""
    type, shape = allocation.value.type, allocation.shape
    if not isinstance(type, MemRefType) or type.layout is None or shape is None or len(shape) != type.rank:
        return None
    try:
        with sets.budget():
            symbols, address = _address(type, allocation)
            laid_out = Buffer(allocation, shape, tuple(address))
            return None if _is_injective(model, laid_out, symbols) else laid_out
    except (sets.TooHard, ArithmeticError):
        return Buffer(allocation, shape, ())


def may_overlap_itself(model: Model, buffer: Buffer) -> bool:
    """Whether two subscripts within its shape may be one element, by its strides or its allocation's."""
    if buffer.shape is None or overlapping_layout(model, buffer.allocation):
        return True
    if buffer.place is None:
        return False
    first, second = whole(buffer), whole(buffer)
    meet = map(equal, buffer.locate(first.index), buffer.locate(second.index))
    pairs = Executions(model.converter, (model.assumed, first.active, second.active, *meet))
    ways_to_differ = map(less, first.index, second.index)
    try:
        with sets.budget():
            return not all(pairs.where(differs).is_empty() for differs in ways_to_differ)
    except sets.TooHard:
        return True


def _address(type: MemRefType, allocation: Allocation) -> tuple[list[Term], Sequence[Term]]:
    """Unknowns for the layout's symbols, and the address in terms of those and of `subscripts`."""
    index = subscripts(type.rank or 0)
    if type.is_strided:
        pairs = list(zip(index, type.strides_and_offset()[0], strict=True))
        apart = [term for term, stride in pairs if stride is None]
        return [], [*apart, combination(0, ((term, stride) for term, stride in pairs if stride is not None))]
    layout = type.layout
    assert isinstance(layout, AffineMap)
    label = f"a symbol of the layout of {allocation.label}"
    symbols = [Unknown(label, "is not known", allocation.levels).term for _ in range(layout.num_symbols)]
    return symbols, from_sympy.compiled(layout).results([*index, *symbols])


def _is_injective(model: Model, laid_out: Buffer, symbols: Sequence[Term]) -> bool:
    every = whole(laid_out)
    cell = [*every.index, *symbols, *laid_out.locate(every.index)]
    placed = relation(model, Scope(), every.active, cell).known.range()
    return isl.Map.from_range(placed).move_dims(IN, 0, OUT, 0, len(every.index)).is_injective()
