"""Everything in a function that reads or writes memory, in the order in which one iteration does it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from polyregion.affine.tree import Access, Call, Node, Value, accesses_of
from polyregion.affine.tree.semantics import Effects, semantics
from polyregion.affine.tree.types import MemRefType, ScalarType

from .accesses import AccessFunction, whole
from .aliases import Aliases, Memory, Storage, is_self_contained
from .buffers import Allocation, Buffer
from .model import Model
from .overlap import overlapping_layout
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
    is_atomic: bool = False
    #: What a write that is not atomic puts in each element, if that is known.
    stored: Value | None = None
    #: Where the allocation's own layout puts different subscripts at one address, what gives that address.
    overlapping_layout: Buffer | None = None
    #: Whether it stands for all that an op with unknown effects may reach by itself.
    is_unknown: bool = False
    #: If so, the first memref that the op is given.
    named_after: Allocation | None = None

    @cached_property
    def allocation(self) -> Allocation | None:
        return self.touched.buffer.allocation if self.touched else None

    @property
    def has_known_subscripts(self) -> bool:
        """Whether its subscripts in the allocation are known."""
        touched = self.touched
        if touched is None:
            return False
        return not (touched.unknown_elements or touched.buffer.allocation.unverified_extent)

    @property
    def has_exact_subscripts(self) -> bool:
        """Whether they also tell which elements it may share with another."""
        return self.overlapping_layout is None and self.has_known_subscripts


def effects(model: Model, may_alias: bool = False) -> list[Effect]:
    aliases = Aliases(model.function, may_alias)
    found = [effect for op in model.scopes for effect in _effects_of(model, op, aliases)]
    allocations = dict.fromkeys(effect.allocation for effect in found)
    layouts = {each: overlapping_layout(model, each) for each in allocations if each}
    for effect in found:
        if effect.allocation:
            effect.overlapping_layout = layouts[effect.allocation]
    return found


def without_subsumed(found: Sequence[Effect]) -> list[Effect]:
    """An op that may reach a memref by itself has no further dependences for being given that memref."""
    reached = {effect.node: effect for effect in found if effect.is_unknown}

    def is_subsumed(effect: Effect) -> bool:
        general = reached.get(effect.node, effect)
        return general is not effect and set(effect.storages).issubset(general.storages)

    return [effect for effect in found if not is_subsumed(effect)]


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
        yield from (_of_access(model, access, scope, aliases) for access in accesses_of(op))
        return
    writes = declared.effects is not Effects.READS
    for value in dict.fromkeys(declared.touched(op)):
        if storages := aliases.storages(value):
            elements = whole(model.buffer(value)) if isinstance(value.type, MemRefType) else None
            yield Effect(op, scope, True, writes, storages, elements)
    if has_unknown_effects(op):
        given = (
            model.buffer(value).allocation for value in op.operands if isinstance(value.type, MemRefType)
        )
        reached = _reachable(model, op, aliases)
        yield Effect(op, scope, True, True, reached, is_unknown=True, named_after=next(given, None))


def _of_access(model: Model, access: Access, scope: Scope, aliases: Aliases) -> Effect:
    storages, touched = aliases.storages(access.memref), model.access_function(access)
    effect = Effect(access, scope, access.is_read, access.is_write, storages, touched, is_must_access=True)
    if access.atomic:
        effect.is_atomic = True
    elif access.stored and (not touched.lanes or isinstance(access.stored.type, ScalarType)):
        effect.stored = access.stored
    return effect


def _reachable(model: Model, op: Node, aliases: Aliases) -> list[Storage]:
    """The globals, the storage that may have escaped by the time that `op` runs, and all that is outside."""
    schedule, levels = model.schedule, model.scopes[op].levels

    def may_precede(leak: Node) -> bool:
        if leak not in model.scopes or schedule.rank(leak) < schedule.rank(op):
            return True
        if op.regions and op in leak.ancestors():
            return True
        return bool(levels) and model.scopes[leak].levels[:1] == levels[:1]

    escaped = (storage for storage, leaks in aliases.escapes.items() if any(map(may_precede, leaks)))
    return list(dict.fromkeys((*aliases.globals, *escaped, *aliases.shared, Memory.OUTSIDE)))
