"""The ops that new code is written in, so that it looks like the code that it replaces.

New loops, guards and accesses may have any affine map. `legalization` then makes them valid MLIR.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..algebra.maps import IntegerSet
from ..tree import Access, Alloc, If, Index, LoopOp, Node, Range, Value, ValueMap
from ..tree.emitter import Emitter
from ..tree.semantics import Control, semantics
from ..tree.types import BOOL, INDEX, MemRefType, ScalarType, Type


@dataclass(frozen=True)
class Dialect:
    """The name of each op."""

    serial: str
    parallel: str
    guard: str
    load: str
    store: str
    terminator: str

    def loop(self, range: Range, inits: Sequence[Value] = (), is_parallel: bool = False) -> LoopOp:
        op = LoopOp(self.parallel if is_parallel else self.serial, [range], tuple(inits))
        if is_parallel:
            op.is_parallel = True
        return op

    def condition(self, test: Value | tuple[IntegerSet, Sequence[Value]]) -> If:
        if isinstance(test, Value):
            return If("scf.if", [test])
        return If(self.guard, test[1], test[0])

    def terminator_of(self, op: If) -> str:
        return "affine.yield" if op.name == "affine.if" else "scf.yield"

    def access(self, memref: Value, indices: ValueMap, stored: Value | None = None) -> Access:
        op = Access(self.store if stored else self.load, memref, indices, stored is not None)
        op.stored = stored
        return op


AFFINE = Dialect("affine.for", "affine.parallel", "affine.if", "affine.load", "affine.store", "affine.yield")
SCF = Dialect("scf.for", "scf.parallel", "scf.if", "memref.load", "memref.store", "scf.yield")
PYTHON = Dialect("python.for", "python.prange", "affine.if", "python.load", "python.store", "scf.yield")


def dialect_of(loops: Iterable[LoopOp]) -> Dialect:
    """That of these loops. Only `scf` can stand for a mix of them."""
    prefixes = {op.name.partition(".")[0] for op in loops}
    if "python" in prefixes:
        return PYTHON
    return AFFINE if prefixes <= {"affine"} else SCF


def ends_its_block(op: Node) -> bool:
    """Whether it is a terminator to MLIR. Those of parallel loops are ordinary ops to the analyses."""
    return semantics(op).is_terminator or op.name in ("scf.reduce", "scf.forall.in_parallel")


def only_ends_its_block(op: Node) -> bool:
    """Whether it is a terminator that passes nothing on."""
    is_plain = semantics(op).control in (Control.YIELD, Control.NEXT)
    return is_plain and ends_its_block(op) and not op.operands and not list(op.children())


def as_index(emitter: Emitter, value: Value) -> Value:
    """An integer of any type, with the sign that the analyses give it. One of no known type is left alone."""
    if value.type in (INDEX, None):
        return value
    is_unsigned = isinstance(value.type, ScalarType) and value.type.name.startswith("u")
    cast = "arith.index_castui" if is_unsigned or value.type == BOOL else "arith.index_cast"
    return emitter.result(Node(cast, (value,)), INDEX, value.name)


def from_index(emitter: Emitter, value: Value, type: Type | None, name: str) -> Value:
    if type == INDEX:
        return value
    return emitter.result(Node("arith.index_cast", (value,)), type, name)


def size_of(emitter: Emitter, array: Value, dimension: int, name: str) -> Value:
    op = "memref.dim" if isinstance(array.type, MemRefType) else "tensor.dim"
    return emitter.result(Node(op, (array, emitter.constant(dimension))), INDEX, name)


def allocate(emitter: Emitter, sizes: Sequence[Index], element: Type, name: str) -> Value:
    shape = tuple(size if isinstance(size, int) else None for size in sizes)
    return emitter.result(Alloc("memref.alloc", sizes), MemRefType(shape, element), name)


def free(emitter: Emitter, memref: Value) -> None:
    emitter.emit(Node("memref.dealloc", (memref,)))
