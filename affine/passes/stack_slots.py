"""Follows integers and masks through memrefs of rank 0 that only loads and stores use, as `mem2reg` does.

The accesses stay, since they have verdicts and dependences. But a load's old result becomes another name
for the value that was stored, and the loops and conditions around a store carry that value.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from ..tree import Access, Alloc, Block, Exit, Forward, Function, LoopOp, Node, Value
from ..tree.emitter import Emitter, locate
from ..tree.flow import always_exits
from ..tree.rewriting import block_of, users
from ..tree.scalars import Extract
from ..tree.semantics import Control, RegionFlow, Results, Threads, semantics
from ..tree.types import BOOL, ScalarType, VectorType
from ..tree.views import TypeCast

#: The value that each slot holds.
Contents: TypeAlias = dict[Value, Value]
Users: TypeAlias = Mapping[Value, Sequence[tuple[Node, int]]]
_LOOPS = (RegionFlow.COUNTED, RegionFlow.WHILE, RegionFlow.UNTIL_EXIT)


def has_slots(ops: Iterable[Node]) -> bool:
    return any(_is_slot(op) for op in ops if type(op) is Alloc)


def _is_slot(op: Node) -> bool:
    """Whether it allocates one integer or one mask."""
    if type(op) is not Alloc or op.sizes or op.name not in ("memref.alloca", "memref.alloc"):
        return False
    element = op.results[0].memref_type.element
    if isinstance(element, VectorType):
        return element.element == BOOL
    return isinstance(element, ScalarType) and element.is_integer


def promote_slots(function: Function) -> None:
    """Changes `function`."""
    if not has_slots(function.walk()):
        return
    uses = users(function)
    by_block: dict[Block, dict[Node, Value]] = {}
    for op in filter(_is_slot, function.walk()):
        slot, block = op.results[0], block_of(op)
        accesses = _accesses(slot, uses)
        if accesses and all(_runs_in_order(access, op, block) for access in accesses):
            by_block.setdefault(block, {}).update(dict.fromkeys([op, *accesses], slot))
    for block, slots in by_block.items():
        _Promotion(slots).walk(block, {})


def _accesses(slot: Value, uses: Users) -> list[Access] | None:
    """None if anything else may change it. Parts of a mask may be loaded through a `vector.type_cast`."""
    found, names = [], [slot]
    for name in names:
        for op, position in uses.get(name, ()):
            if isinstance(op, TypeCast):
                names += op.results
            elif type(op) is Access and position == 0 and _is_plain(op) and (name is slot or not op.is_write):
                found.append(op)
            elif op.name != "memref.dealloc":
                return None
    return found


def _is_plain(access: Access) -> bool:
    moved = (access.stored,) if access.stored else access.results
    is_one_element = [value.type for value in moved] == [access.memref.memref_type.element]
    is_direct = access.map is not None and (not access.map.results or access.map.is_identity)
    return is_one_element and is_direct and not (access.atomic or access.mask or access.unmodelled)


def _runs_in_order(access: Access, alloc: Node, block: Block) -> bool:
    """Whether it is known when it runs, relative to the other accesses. Threads may only load."""
    op: Node = access
    while op.parent is not alloc.parent:
        if op.parent is None:
            return False
        op = op.parent
        declared = semantics(op)
        if any(len(region.blocks) > 1 for region in op.regions) or declared.regions is RegionFlow.UNKNOWN:
            return False
        has_threads = declared.threads is not Threads.NONE or (isinstance(op, LoopOp) and op.is_parallel)
        is_ordinary = declared.results is Results.FORWARDED and not (has_threads or declared.masks)
        if access.is_write and not is_ordinary:
            return False
    return op in block.ops


class _Promotion:
    def __init__(self, slots: Mapping[Node, Value]) -> None:
        """`slots` has the slot of each allocation and access."""
        self.slots = slots
        self.around = {outer for op in slots for outer in op.ancestors()}
        #: The slots that are stored to in each op.
        self.changed: dict[Node, dict[Value, None]] = {}
        for store in (op for op in slots if isinstance(op, Access) and op.is_write):
            for outer in store.ancestors():
                self.changed.setdefault(outer, {})[slots[store]] = None
        self.carried: dict[Node | None, list[Value]] = {}
        self.garbage: set[Value] = set()

    def walk(self, block: Block, contents: Contents) -> None:
        """`contents` goes from what holds at the start of the block to what holds at its end."""
        ops = []
        for op in block.ops:
            emitter = Emitter(op)
            if op in self.slots:
                self._follow(op, self.slots[op], contents, emitter)
            elif isinstance(op, Exit):
                op.operands += tuple(contents[slot] for slot in self.carried.get(op.target, ()))
            elif op in self.around or (op.regions and self.carried):
                self._enter(op, contents)
            ops.append(op)
            for added in emitter.take():
                added.parent = op.parent
                ops.append(added)
        block.ops = ops

    def _follow(self, op: Node, slot: Value, contents: Contents, after: Emitter) -> None:
        if not isinstance(op, Access):
            contents[slot] = after.result(Node("ub.poison"), slot.memref_type.element, slot.name)
            self.garbage.add(contents[slot])
        elif op.stored:
            contents[slot] = op.stored
        elif slot in contents and contents[slot] not in self.garbage:
            (result,), value = op.results, contents[slot]
            if op.subscripts:
                value = after.result(Extract(value, op.subscripts), result.type, result.name)
            op.define(Value(result.name, result.type))
            after.emit(Forward([value], [result]))

    def _enter(self, op: Node, contents: Contents) -> None:
        changed = [slot for slot in self.changed.get(op, ()) if slot in contents]
        is_loop = semantics(op).regions in _LOOPS
        if is_loop and changed:
            self.carried[op] = changed
            op.operands += tuple(contents[slot] for slot in changed)
        for block in (block for region in op.regions for block in region.blocks):
            inside = dict(contents)
            if is_loop:
                block.arguments += _renew(inside, changed, op)
            self.walk(block, inside)
            if changed and not always_exits(block):
                _terminator(block, op).operands += tuple(inside[slot] for slot in changed)
        op.results += tuple(_renew(contents, changed, op))
        self.carried.pop(op, None)


def _renew(contents: Contents, slots: Iterable[Value], owner: Node) -> Iterator[Value]:
    for slot in slots:
        contents[slot] = Value(slot.name, slot.memref_type.element, owner)
        yield contents[slot]


def _terminator(block: Block, owner: Node) -> Node:
    if not block.ops or semantics(block.ops[-1]).control not in (Control.YIELD, Control.CONDITION):
        block.ops.append(locate(Node("scf.yield"), owner))
        block.ops[-1].parent = owner
    return block.ops[-1]
