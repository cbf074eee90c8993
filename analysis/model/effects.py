"""Everything in a function that reads or writes memory, in the order in which one iteration does it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import islpy as isl

from polyregion.affine import StridedLayout
from polyregion.affine.tree import Call, Node, accesses_of
from polyregion.affine.tree.semantics import Effects, semantics
from polyregion.affine.tree.types import MemRefType

from ..presburger import from_sympy, sets
from .accesses import AccessFunction, whole
from .aliases import Aliases, Memory, Storage, is_self_contained
from .buffers import Allocation, Buffer
from .model import Model
from .relations import relation
from .schedule import IN, OUT
from .scopes import Scope


@dataclass(eq=False)
class Effect:
    """`node` may touch `storages`. `touched` says which elements, or is None if it may be any."""

    node: Node
    scope: Scope
    reads: bool
    writes: bool
    storages: Sequence[Storage]
    touched: AccessFunction | None = None
    #: Whether it is a modelled access. Other effects may or may not happen.
    is_must_access: bool = False
    #: Whether the allocation's own layout puts different subscripts at one address.
    self_aliasing: bool = False

    @cached_property
    def allocation(self) -> Allocation | None:
        return self.touched.buffer.allocation if self.touched else None

    @property
    def has_exact_subscripts(self) -> bool:
        """Whether its subscripts in the allocation tell which elements it may share with another."""
        touched = self.touched
        if touched is None or self.self_aliasing:
            return False
        return not (touched.unknown_elements or touched.buffer.allocation.unverified_extent)


def effects(model: Model, may_alias: bool = False) -> list[Effect]:
    aliases = Aliases(model.function, may_alias)
    found = [effect for op in model.scopes for effect in _effects_of(model, op, aliases)]
    allocations = {effect.allocation for effect in found}
    self_aliasing = {each for each in allocations if each and _is_self_aliasing(model, each)}
    for effect in found:
        effect.self_aliasing = effect.allocation in self_aliasing
    return found


def has_unknown_effects(op: Node) -> bool:
    """Whether it may touch memory that it is not given."""
    if isinstance(op, Call):
        return op.callee is None or not is_self_contained(op.callee)
    return semantics(op).effects in (Effects.UNKNOWN, Effects.CALL)


def _effects_of(model: Model, op: Node, aliases: Aliases) -> Iterator[Effect]:
    declared, scope = semantics(op), model.scopes[op]
    if declared.effects is Effects.NONE:
        return
    if declared.effects is Effects.ACCESSES:
        for access in accesses_of(op):
            storages, touched = aliases.storages(access.memref), model.access_function(access)
            yield Effect(
                access, scope, access.is_read, access.is_write, storages, touched, is_must_access=True
            )
        return
    writes = declared.effects is not Effects.READS
    for value in dict.fromkeys(declared.touched(op)):
        if storages := aliases.storages(value):
            elements = whole(model.buffer(value)) if isinstance(value.type, MemRefType) else None
            yield Effect(op, scope, True, writes, storages, elements)
    if has_unknown_effects(op) and (reached := _reachable(model, op, aliases)):
        yield Effect(op, scope, True, True, reached)


def _reachable(model: Model, op: Node, aliases: Aliases) -> list[Storage]:
    """The globals, memory from outside, and the storage that may have escaped by the time that `op` runs."""
    schedule, levels = model.schedule, model.scopes[op].levels

    def may_precede(leak: Node) -> bool:
        if leak not in model.scopes or schedule.rank(leak) < schedule.rank(op):
            return True
        if op.regions and op in leak.ancestors():
            return True
        return bool(levels) and model.scopes[leak].levels[:1] == levels[:1]

    escaped = (storage for storage, leaks in aliases.escapes.items() if any(map(may_precede, leaks)))
    reached: list[Storage] = [
        storage for storage in dict.fromkeys((*aliases.globals, *escaped)) if storage is not Memory.OUTSIDE
    ]
    if not reached:
        # A memref from outside meets the op on any other storage that there is, but here there is none.
        return [Memory.OUTSIDE] if aliases.uses_outside else []
    if semantics(op).effects is Effects.UNKNOWN:
        # It is out of sight itself, so that two such ops are paired once and not on each buffer.
        reached.append(Memory.OUTSIDE)
    return reached


def _is_self_aliasing(model: Model, allocation: Allocation) -> bool:
    """A layout with dynamic parts is trusted not to overlap itself; a static one can be asked."""
    layout = getattr(allocation.value.type, "layout", None)
    if isinstance(layout, StridedLayout):
        layout = layout.to_map()
    if layout is None or layout.num_symbols or allocation.shape is None:
        return False
    if any(size.parts for size in allocation.shape):
        return False
    try:
        with sets.budget():
            every = whole(Buffer(allocation, allocation.shape))
            address = from_sympy.compiled(layout)(every.index)
            placed = relation(model, Scope(), every.active, [*every.index, *address]).known.range()
            return not isl.Map.from_range(placed).move_dims(IN, 0, OUT, 0, layout.num_dims).is_injective()
    except (sets.TooHard, ArithmeticError):
        return True
