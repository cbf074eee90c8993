"""Making ops one after another: what the builder, the Python front end and the passes all do.

emitter = Emitter(loop)  # New ops point at the source of `loop`.
last = emitter.binary("arith.subi", stop, emitter.constant(1))
replace_op(loop, [*emitter.take(), loop])
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeVar

from ..text.source import Source
from .nodes import Block, Node, Region
from .scalars import Apply, Constant
from .types import BOOL, INDEX, Type
from .values import Index, Value, ValueMap

N = TypeVar("N", bound=Node)


class Position(Protocol):
    """A span of source text. Every op is one."""

    @property
    def source(self) -> Source: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class InsertionPoint:
    """A run of ops that grows at its end. A run within it is a gap, which can grow at any later time."""

    def __init__(self, outer: InsertionPoint | None = None) -> None:
        self.ops: list[Node | InsertionPoint] = []
        #: The point whose ops, as far as they have been emitted, are in scope here.
        self.outer = outer

    def flattened(self) -> list[Node]:
        found: list[Node] = []
        for op in self.ops:
            if not isinstance(op, InsertionPoint):
                found.append(op)
            elif op.ops:
                found += op.flattened()
        return found


class Body(InsertionPoint):
    """A region of one block in the making. If anything is `yielded`, it ends in an `scf.yield`."""

    def __init__(
        self,
        arguments: Sequence[Value] = (),
        outer: InsertionPoint | None = None,
        span: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(outer)
        self.arguments = list(arguments)
        self.span = span
        self.yielded: list[Value] = []

    def region_of(self, op: Node) -> Region:
        ops = self.flattened()
        if self.yielded:
            ops.append(locate(Node("scf.yield", tuple(self.yielded)), op))
        return Region([Block(self.arguments, ops)], *self.span)


def locate(op: N, position: Position) -> N:
    """Give an op its place in the source."""
    op.source, op.start, op.end = position.source, position.start, position.end
    return op


class _Detour:
    """Entered for every loop, so it is a class: a generator is slower."""

    def __init__(self, emitter: Emitter, point: InsertionPoint) -> None:
        self.emitter, self.other = emitter, point

    def __enter__(self) -> None:
        self.other, self.emitter.point = self.emitter.point, self.other

    def __exit__(self, *_: object) -> None:
        self.emitter.point = self.other


class Emitter:
    """Appends ops at `point`, and gives them the source span of `position`. Nothing is folded."""

    def __init__(self, position: Position) -> None:
        self.position = position
        self.point = InsertionPoint()
        self._unfinished: list[tuple[Node, Sequence[Body]]] = []

    def emit(self, op: N) -> N:
        self.point.ops.append(locate(op, self.position))
        return op

    def result(self, op: Node, type: Type | None, name: str | None = None) -> Value:
        """Emit an op with one result."""
        value = Value(name or "v", type)
        self.emit(op).define(value)
        return value

    def constant(self, number: int | float, type: Type = INDEX, name: str | None = None) -> Value:
        default = f"c{number}" if isinstance(number, int) else "cst"
        return self.result(Constant(number), type, name or default)

    def value(self, index: Index) -> Value:
        """A value as it is, or a constant for an integer."""
        return index if isinstance(index, Value) else self.constant(index)

    def apply(self, expressions: ValueMap, op: str = "affine.apply", name: str | None = None) -> Value:
        """The one result of a map, or with `affine.min` or `affine.max` the least or greatest."""
        return self.result(Apply(op, expressions), INDEX, name)

    def binary(self, op: str, left: Value, right: Value, name: str | None = None) -> Value:
        """An op such as `arith.addi`, whose result has the type of its operands."""
        return self.result(Node(op, (left, right)), left.type or INDEX, name)

    def compare(
        self, predicate: str, left: Value, right: Value, op: str = "arith.cmpi", name: str | None = None
    ) -> Value:
        comparison = Node(op, (left, right))
        comparison.attributes = {"predicate": predicate}
        return self.result(comparison, BOOL, name)

    def negate(self, test: Value) -> Value:
        return self.binary("arith.xori", test, self.constant(1, BOOL))

    def select(self, test: Value, then: Value, otherwise: Value, name: str | None = None) -> Value:
        return self.result(Node("arith.select", (test, then, otherwise)), then.type or INDEX, name)

    def reserve(self, within: InsertionPoint | None = None) -> InsertionPoint:
        """A gap at the present end of `within`, or of `point`, to fill later."""
        gap = InsertionPoint()
        (within or self.point).ops.append(gap)
        return gap

    def inside(self, point: InsertionPoint) -> _Detour:
        """Emit somewhere else for the length of a `with` block."""
        return _Detour(self, point)

    def attach(self, op: Node, *bodies: Body) -> None:
        """Make `bodies` the regions of `op`. They can grow until `take`."""
        for body in bodies:
            for argument in body.arguments:
                argument.owner = op
        self._unfinished.append((op, bodies))

    def take(self) -> list[Node]:
        """The ops at `point`, complete with their regions. The emitter starts afresh."""
        for op, bodies in self._unfinished:
            op.adopt(*[body.region_of(op) for body in bodies])
        ops = self.point.flattened()
        self.point, self._unfinished = InsertionPoint(), []
        return ops
