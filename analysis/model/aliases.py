"""Which storage each value may refer to, whatever path the program takes.

Storage is an argument, an allocation or a global. It flows along views, yields and branches. What is
passed to a call or an unknown op has escaped, and may come back from any such op.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeAlias

from polyregion.affine.tree import (
    Access,
    Alloc,
    Call,
    Function,
    GetGlobal,
    Global,
    If,
    LoopOp,
    Node,
    Realloc,
    Value,
    View,
    globals_beside,
)
from polyregion.affine.tree.flow import yielded
from polyregion.affine.tree.types import MemRefType, OpaqueType, ScalarType, VectorType

from .model import RULES, Model

#: An argument or allocated value, a global, or the name of one of the two kinds below.
Storage: TypeAlias = Value | Global | str
#: Memory that comes from outside by no argument or global, such as that of an external call's result.
OUTSIDE = "outside"
#: What all arguments and globals are part of, if they may alias.
SHARED = "shared"

_WORLD = object()
_NEVER_KEEP = ("linalg.", "vector.", "memref.")


class Aliases:
    """`escapes` has the ops at which each storage is first let out of the function's sight."""

    def __init__(self, model: Model, may_alias: bool) -> None:
        function = model.function
        self._edges: dict[Hashable, list[Hashable]] = {}
        self._sourced: set[Value] = set()
        self._seeds: list[tuple[Storage, Hashable]] = [(OUTSIDE, _WORLD)]
        self._leaks: list[tuple[Value, Node]] = []
        self.globals = [found for found in globals_beside(function) if not found.is_constant]
        self._seeds += [(found, _WORLD) for found in self.globals]
        shared = [SHARED] * may_alias
        for argument in function.arguments:
            if isinstance(argument.type, MemRefType):
                self._seed(argument, argument, *shared)
        for op in model.scopes:
            if isinstance(op, GetGlobal):
                self._seed(op.results[0], op.target or f"@{op.symbol}", *shared)
            else:
                self._connect(op)
        for value in {value: None for op in model.scopes for value in op.operands}:
            if isinstance(value.type, MemRefType) and value not in self._sourced:
                self._flow(_WORLD, value)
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

    def _flow(self, source: Hashable, *targets: Hashable) -> None:
        self._edges.setdefault(source, []).extend(targets)
        self._sourced.update(target for target in targets if isinstance(target, Value))

    def _pairwise(self, sources: Iterable[Value], targets: Iterable[Value]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._flow(source, target)

    def _leak(self, op: Node, values: Iterable[Value]) -> None:
        for value in values:
            self._flow(value, _WORLD)
            self._leaks.append((value, op))

    def _connect(self, op: Node) -> None:
        if isinstance(op, Alloc):
            self._seed(op.results[0], op.results[0])
            if isinstance(op, Realloc):
                self._flow(op.previous, op.results[0])
        elif isinstance(op, View):
            self._flow(op.base, op.results[0])
        elif isinstance(op, Access):
            self._leak(op, [op.stored] if op.stored and may_hold_memory(op.stored) else [])
        elif isinstance(op, If | LoopOp):
            self._connect_structured(op)
        elif op.successors and op.name in RULES:
            for successor in op.successors:
                self._pairwise(successor.arguments, successor.block.arguments)
        elif isinstance(op, Call) and op.callee and is_self_contained(op.callee):
            for result in filter(may_hold_memory, op.results):
                self._seed(result, OUTSIDE)
                self._pairwise(op.operands, [result] * len(op.operands))
        elif type(op) is Node and op.name in RULES:
            self._connect_known(op)
        elif isinstance(op, Call) or type(op) is Node:
            self._connect_unknown(op)

    def _connect_structured(self, op: If | LoopOp) -> None:
        for region in op.regions:
            self._pairwise(yielded(region.entry), op.results)
        if isinstance(op, LoopOp) and op.carried:
            for sources in (op.inits, yielded(op.body)):
                self._pairwise(sources, op.carried)
            self._pairwise(op.inits, op.results)
        elif isinstance(op, LoopOp):
            self._leak(op, op.inits)

    def _connect_known(self, op: Node) -> None:
        """Anything that goes into such an op, or that its regions hand back, may come out of it."""
        if op.name in ("memref.dim", "memref.rank"):
            return
        is_terminator = op.name.endswith((".yield", ".condition"))
        if is_terminator and op.parent and type(op.parent) is Node and op.parent.name not in RULES:
            self._leak(op, op.operands)
        hub = op.parent if is_terminator and type(op.parent) is Node else op
        for operand in op.operands:
            self._flow(operand, hub)
        if op.name in ("arith.select", "scf.while", "scf.execute_region") or op.name.startswith("arith."):
            self._flow(op, *op.results, *(value for region in op.regions for value in region.entry.arguments))

    def _connect_unknown(self, op: Node) -> None:
        """A result that is not a memref, such as a pointer or a tuple, may still be a handle to one."""
        if not op.name.startswith(_NEVER_KEEP) or any(map(may_hold_memory, op.results)):
            self._leak(op, op.operands)
        is_address = op.name == "memref.extract_aligned_pointer_as_index"
        for result in op.results:
            if not isinstance(result.type, MemRefType) and (is_address or may_hold_memory(result)):
                self._pairwise(op.operands, [result] * len(op.operands))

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


def may_hold_memory(value: Value) -> bool:
    is_token = isinstance(value.type, OpaqueType) and value.type.text.endswith(".token")
    return not (is_token or isinstance(value.type, ScalarType | VectorType))


def is_self_contained(function: Function) -> bool:
    """Whether it provably touches only its arguments and its own allocations, and keeps none of them."""
    if is_self_contained not in function.cache._results:
        pending, seen, answer = [function], {function}, True
        while pending and answer:
            current = pending.pop()
            ops = list(current.walk())
            answer = bool(current.regions) and all(map(_is_local, ops))
            fresh = {op.callee for op in ops if isinstance(op, Call) and op.callee} - seen
            seen |= fresh
            pending += fresh
        function.cache._results[is_self_contained] = answer
    return bool(function.cache._results[is_self_contained])


def _is_local(op: Node) -> bool:
    if isinstance(op, Access):
        return not any(map(may_hold_memory, (*op.results, *filter(None, [op.stored]))))
    if isinstance(op, Call):
        return op.callee is not None
    if type(op) is Node and op.name not in RULES:
        return op.name.startswith(("arith.", "math.", "linalg.", "vector."))
    return not isinstance(op, GetGlobal)
