"""Which storage each value may refer to, whatever path the program takes.

Storage is an argument, an allocation or a global. It flows from value to value as each op's declaration
says. What an op may capture has escaped, and may come back from any op whose results are not known.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum
from typing import TypeAlias

from polyregion.affine.tree import (
    Exit,
    Function,
    GetGlobal,
    Global,
    LoopOp,
    Node,
    Realloc,
    Value,
    View,
    accesses_of,
    globals_beside,
)
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.calls import body_of, passed_values, returns_to
from polyregion.affine.tree.flow import handovers
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.semantics import Control, Effects, RegionFlow, Results, Semantics, semantics
from polyregion.affine.tree.types import MemRefType

from ..effects.callees import has_unknown_effects, may_hold_memory, summarized_callee


class Memory(Enum):
    """Storage that has no value or declaration of its own."""

    #: It is no memref argument and no global: the result of an external call, what a pointer argument points
    #: to, and any state that an unknown op keeps to itself.
    OUTSIDE = "outside"
    #: What all arguments and globals are part of, if they may alias.
    SHARED = "shared"

    def __str__(self) -> str:
        return self.value


#: An argument or allocated value, a global, the name of a global that is not declared, or other memory.
Storage: TypeAlias = Value | Global | str | Memory
#: Whatever has escaped flows into this, and from there into every value of unknown origin.
_WORLD = object()


class Aliases:
    """`escapes` has the ops at which each storage is let out of the function's sight."""

    def __init__(self, function: Function, may_alias: bool) -> None:
        self._edges: dict[Hashable, list[Hashable]] = {}
        self._sourced: set[Value] = set()
        self._leaks: list[tuple[Value, Node]] = []
        self.shared = [Memory.SHARED] if may_alias else []
        self.globals = [found for found in globals_beside(function) if not found.is_constant]
        self._seeds: list[tuple[Storage, Hashable]] = [(Memory.OUTSIDE, _WORLD)]
        self._seeds += [(found, _WORLD) for found in self.globals]
        for argument in function.arguments:
            if isinstance(argument.type, MemRefType):
                self._seed(argument, argument, *self.shared)
        ops = list(function.walk())
        for op in ops:
            self._connect(op, semantics(op))
        used = dict.fromkeys(value for op in ops for value in op.operands)
        for value in used:
            if isinstance(value.type, MemRefType) and value not in self._sourced:
                self._flow([_WORLD], [value])
        self._storages: dict[Hashable, list[Storage]] = {}
        self._propagate()
        self.escapes: dict[Storage, list[Node]] = {}
        for value, op in self._leaks:
            for storage in self.storages(value):
                self.escapes.setdefault(storage, []).append(op)

    def storages(self, value: Value) -> list[Storage]:
        return self._storages.get(value, [])

    def _seed(self, value: Value, *storages: Storage) -> None:
        self._sourced.add(value)
        self._seeds += [(storage, value) for storage in storages]

    def _flow(self, sources: Iterable[Hashable], targets: list[Value]) -> None:
        for source in sources:
            self._edges.setdefault(source, []).extend(targets)
            self._sourced.update(targets)

    def _leak(self, op: Node, values: Iterable[Value]) -> None:
        for value in values:
            self._edges.setdefault(value, []).append(_WORLD)
            self._leaks.append((value, op))

    def _connect(self, op: Node, declared: Semantics) -> None:
        if declared.effects is Effects.ACCESSES:
            self._leak(op, [access.stored for access in accesses_of(op) if access.stored])
            self._leak(op, op.operands if declared.captures else ())
            if declared.results is Results.FRESH:
                self._connect_fresh(op)
        elif callee := summarized_callee(op):
            self._connect_call(op, callee)
        elif body_of(op) and not has_unknown_effects(op):
            self._connect_any_result(op)
        elif declared.results is Results.FRESH:
            self._connect_fresh(op)
        elif declared.results is Results.FORWARDED:
            self._connect_forwarding(op, declared)
        elif isinstance(op, View):
            self._derive([op.base], op.results)
        elif declared.results is Results.DERIVED:
            self._derive(op.operands, op.results)
        elif declared.results is Results.ADDRESS:
            self._leak(op, op.operands)
            self._flow(op.operands, list(op.results))
        elif declared.results is Results.UNKNOWN:
            self._connect_unknown(op, declared)

    def _connect_call(self, op: Node, callee: Function) -> None:
        """What the callee lets escape does, and each result is what the callee returns."""
        inside, passed = aliases_of(callee, False), passed_values(op, callee)
        for argument, operand in passed.items():
            if argument in inside.escapes or not isinstance(argument.type, MemRefType):
                self._leak(op, [operand])
        returns = returns_to(op, callee)
        if not returns:
            self._connect_any_result(op)
            return
        made: dict[Storage, Value] = {}
        for position, result in enumerate(op.results):
            if may_hold_memory(result) and not isinstance(result.type, MemRefType):
                self._flow(op.operands, [result])
            for storage in (found for end in returns for found in inside.storages(end.operands[position])):
                if storage is Memory.OUTSIDE:
                    self._flow([_WORLD], [result])
                elif not isinstance(storage, Value):
                    self._seed(result, storage, *self.shared)
                elif storage in passed:
                    self._flow([passed[storage]], [result])
                else:
                    self._seed(result, made.setdefault(storage, result))
        self._leak(op, [result for storage, result in made.items() if storage in inside.escapes])

    def _connect_any_result(self, op: Node) -> None:
        for result in filter(may_hold_memory, op.results):
            self._seed(result, result)
            self._flow([_WORLD, *op.operands], [result])

    def _derive(self, sources: Iterable[Value], targets: Iterable[Value]) -> None:
        """A number that is read off a memref, such as a stride, is no address."""
        for target in targets:
            is_number = not may_hold_memory(target)
            self._flow((s for s in sources if not (is_number and isinstance(s.type, MemRefType))), [target])

    def _connect_fresh(self, op: Node) -> None:
        for result in op.results:
            if isinstance(op, GetGlobal):
                self._seed(result, op.target or f"@{op.symbol}", *self.shared)
            else:
                self._seed(result, result)
        if isinstance(op, Realloc):
            self._flow([op.previous], list(op.results))

    def _connect_forwarding(self, op: Node, declared: Semantics) -> None:
        for handover in handovers(op):
            if handover.is_known:
                for source, target in zip(handover.sources or (), handover.targets, strict=True):
                    self._flow([source], [target])
            else:
                self._leak(op, handover.sources or ())
                self._flow(
                    [_WORLD], [value for value in handover.targets if isinstance(value.type, MemRefType)]
                )
        if isinstance(op, LoopOp):
            self._connect_loop(op)
        receiver = op.target if isinstance(op, Exit) else op.parent
        gives = declared.control in (Control.YIELD, Control.CONDITION, Control.EXIT)
        if gives and receiver and not _forwards_what_it_gets(receiver):
            self._leak(op, op.operands)

    def _connect_loop(self, op: LoopOp) -> None:
        for loop in op.dimensions:
            self._derive(loop.lower.operands, [loop.iv])
        if op.shares_carried:
            for init, shared, result in zip(op.inits, op.carried, op.results, strict=False):
                self._flow([init], [shared, result])
        elif not op.carried:
            self._leak(op, op.inits)

    def _connect_unknown(self, op: Node, declared: Semantics) -> None:
        """A result that is not a memref, such as a pointer or a tuple, may still be a handle to one."""
        holders = [value for value in defined_by(op) if may_hold_memory(value)]
        if declared.captures or holders:
            self._leak(op, op.operands)
        self._flow(op.operands, [value for value in holders if not isinstance(value.type, MemRefType)])

    def _propagate(self) -> None:
        reached: dict[Storage, set[Hashable]] = {}
        for storage, start in self._seeds:
            seen, pending = reached.setdefault(storage, set()), [start]
            while pending:
                holder = pending.pop()
                if holder not in seen:
                    seen.add(holder)
                    self._storages.setdefault(holder, []).append(storage)
                    pending += self._edges.get(holder, ())


def _forwards_what_it_gets(op: Node) -> bool:
    """Whether `handovers` says all that becomes of the values which an op's regions give it."""
    if isinstance(op, LoopOp):
        return not op.reductions
    declared = semantics(op)
    return declared.results is Results.FORWARDED and declared.regions is not RegionFlow.UNKNOWN


@per_function
def aliases_of(function: Function, may_alias: bool) -> Aliases:
    return Aliases(function, may_alias)
