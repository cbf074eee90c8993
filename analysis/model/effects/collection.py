"""Everything in a function that reads or writes memory, in the order in which one iteration does it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from polyregion.affine.tree import Access, Function, Node, OperandAccess, Value, accesses_of
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.payloads import stored_by
from polyregion.affine.tree.semantics import Effects, semantics
from polyregion.affine.tree.structured import Structured
from polyregion.affine.tree.tensors import Slice
from polyregion.affine.tree.types import MemRefType, ScalarType, TensorType

from .. import model_of
from ..assumptions.syntax import AssumptionError
from ..memory.accesses import whole
from ..memory.aliases import Aliases, Memory, Storage, aliases_of
from ..memory.buffers import Allocation
from ..memory.overlap import overlapping_layout
from ..model import Model
from ..scopes import Scope
from .callees import has_unknown_effects, summarized_callee
from .calls import CallEffects, Summary, summarize
from .effect import Effect


def effects(model: Model, may_alias: bool = False, ops: Iterable[Node] | None = None) -> list[Effect]:
    """Those on memory. A tensor is a value, unless the iterations of a parallel loop share it."""
    return [effect for effect in uses(model, may_alias, ops) if effect.storages or not _is_on_tensor(effect)]


def _is_on_tensor(effect: Effect) -> bool:
    return effect.allocation is not None and isinstance(effect.allocation.value.type, TensorType)


def uses(model: Model, may_alias: bool = False, ops: Iterable[Node] | None = None) -> list[Effect]:
    """The effects, and the accesses of tensors. By default, those of all ops."""
    ops = model.scopes if ops is None else ops
    aliases = aliases_of(model.function, may_alias)
    calls = CallEffects(model, aliases)
    found = [effect for op in ops for effect in _effects_of(model, op, aliases, calls)]
    allocations = dict.fromkeys(effect.allocation for effect in found)
    layouts = {each: overlapping_layout(model, each) for each in allocations if each}
    for effect in found:
        if effect.allocation:
            effect.overlapping_layout = layouts[effect.allocation]
            effect.apart_from = _swapped_with(effect.allocation, aliases)
    return found


def _swapped_with(allocation: Allocation, aliases: Aliases) -> Collection[Value]:
    """The others of its rotation, if no two of them start as the same memory."""
    if allocation.rotation is None:
        return ()
    starts = [aliases.storages(init) for init in allocation.rotation.values()]
    every = [storage for storages in starts for storage in storages]
    if not all(starts) or len(set(every)) < len(every):
        return ()
    return allocation.rotation.keys() - {allocation.value}


def without_subsumed(found: Sequence[Effect]) -> list[Effect]:
    """An op that may reach a memref by itself has no further dependences for being given that memref."""
    reached = {effect.node: effect for effect in found if effect.is_unknown}

    def is_subsumed(effect: Effect) -> bool:
        general = reached.get(effect.node, effect)
        return general is not effect and set(effect.storages).issubset(general.storages)

    return [effect for effect in found if not is_subsumed(effect)]


@per_function
def _summary(function: Function) -> Summary | None:
    try:
        model = model_of(function)
    except AssumptionError:
        return None
    return summarize(model, effects(model))


def _effects_of(model: Model, op: Node, aliases: Aliases, calls: CallEffects) -> Iterator[Effect]:
    declared, scope = semantics(op), model.scopes[op]
    if declared.effects is Effects.NONE:
        return
    if declared.effects is Effects.ACCESSES:
        yield from (_of_access(model, access, scope, aliases) for access in accesses_of(op))
        return
    callee = summarized_callee(op)
    if callee and (summary := _summary(callee)):
        yield from calls.of(op, summary)
        if summary.reads_outside or summary.writes_outside:
            yield Effect(
                op, scope, summary.reads_outside, summary.writes_outside, _reachable(model, op, aliases)
            )
        return
    writes = declared.effects is not Effects.READS
    for value in dict.fromkeys(declared.touched(op)):
        if storages := aliases.storages(value):
            elements = whole(model.buffer(value)) if isinstance(value.type, MemRefType) else None
            yield Effect(op, scope, True, writes, storages, elements)
    if callee or has_unknown_effects(op):
        given = (model.buffer(value) for value in op.operands if isinstance(value.type, MemRefType))
        first = next((buffer.allocation for buffer in given), None)
        yield Effect(
            op, scope, True, True, _reachable(model, op, aliases), is_unknown=True, named_after=first
        )


def _of_access(model: Model, access: Access, scope: Scope, aliases: Aliases) -> Effect:
    storages, touched = aliases.storages(access.memref), model.access_function(access)
    effect = Effect(access, scope, access.is_read, access.is_write, storages, touched, access.is_certain)
    if isinstance(access.memref.type, TensorType):
        return _on_tensor(effect, access)
    if access.atomic:
        effect.is_atomic = True
    elif isinstance(access, OperandAccess) and isinstance(access.op, Structured) and access.is_write:
        effect.stored = stored_by(access.op, access.position)
    elif access.stored and (not touched.lanes or isinstance(access.stored.type, ScalarType)):
        effect.stored = access.stored
    return effect


def _on_tensor(effect: Effect, access: Access) -> Effect:
    """Whether any other op on a shared tensor works in its memory or on a copy is up to bufferization."""
    allocation, effect.storages = effect.allocation, []
    if allocation and allocation.is_shared:
        effect.storages = [allocation.value]
        if not (isinstance(access, Slice) and access.is_in_place):
            effect.reads, effect.writes, effect.is_must_access = True, False, False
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
