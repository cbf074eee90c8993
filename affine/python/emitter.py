"""Appends ops to a tree whose blocks stay open, so that a variable can join it after the fact."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TypeVar

from ..tree import Block, Node, Region, Value
from ..tree.types import Type
from .text import Syntax, Text

N = TypeVar("N", bound=Node)


class Place:
    """A run of ops. `computed` holds its pure values, which it and the places within it reuse."""

    def __init__(self, outer: Place | None = None) -> None:
        self.ops: list[Node | Place] = []
        self.computed: dict[Hashable, Value] = {}
        self.outer = outer

    def flattened(self) -> list[Node]:
        found: list[Node] = []
        for op in self.ops:
            if isinstance(op, Place):
                found += op.flattened() if op.ops else ()
            else:
                found.append(op)
        return found


class Body(Place):
    """A region in the making."""

    def __init__(self, outer: Place | None, span: tuple[int, int], arguments: Sequence[Value] = ()) -> None:
        super().__init__(outer)
        self.span = span
        self.arguments = list(arguments)
        self.yielded: list[Value] = []


class _Moved:
    """Entered for every loop and lazy variable, so it is a class: a generator is slower."""

    def __init__(self, emitter: Emitter, place: Place, here: Syntax) -> None:
        self.emitter, self.other = emitter, (place, here)

    def __enter__(self) -> None:
        emitter = self.emitter
        self.other, (emitter.place, emitter.here) = (emitter.place, emitter.here), self.other

    def __exit__(self, *_: object) -> None:
        self.emitter.place, self.emitter.here = self.other


class Emitter:
    """Adds ops at `place`, and gives them the position of the syntax `here`."""

    def __init__(self, text: Text, here: Syntax) -> None:
        self.text = text
        self.here = here
        self.place = Place()
        #: Integers that come from an unknown call, and so may really be arrays of them.
        self.vague: set[Value] = set()
        #: Values that are named after their source text until a variable takes them.
        self.anonymous: set[Value] = set()
        self._regions: list[tuple[Node, Sequence[Body]]] = []

    def emit(self, op: N) -> N:
        op.source = self.text.source
        op.start, op.end = self.text.span(self.here)
        self.place.ops.append(op)
        return op

    def result(self, op: Node, type: Type, name: str | None = None) -> Value:
        """Emit an op with one result."""
        self.emit(op)
        value = Value(name or self.text.quote(op.start, op.end), type, op)
        op.results = (value,)
        if name is None:
            self.anonymous.add(value)
        if self.vague and not self.vague.isdisjoint(op.operands):
            self.vague.add(value)
        return value

    def recall(self, key: Hashable) -> Value | None:
        """The value that was computed under `key`, if it is in scope."""
        place: Place | None = self.place
        while place is not None:
            if key in place.computed:
                return place.computed[key]
            place = place.outer
        return None

    def reserve(self, within: Place | None = None) -> Place:
        """A gap at the present end of a place, to fill later."""
        gap = Place()
        (within or self.place).ops.append(gap)
        return gap

    def inside(self, place: Place, here: Syntax | None = None) -> _Moved:
        """Emit somewhere else for the length of a `with` block."""
        return _Moved(self, place, here or self.here)

    def body(self, statements: Sequence[Syntax], after: Syntax | None = None) -> Body:
        """A region for `statements`. It takes in the comments between the header `after` and them."""
        if not statements:
            end = self.text.block_end(self.here)
            return Body(self.place, (end, end))
        start = self.text.span(after)[1] if after else self.text.span(statements[0])[0]
        return Body(self.place, (start, self.text.block_end(statements[-1])))

    def attach(self, op: Node, *bodies: Body) -> None:
        """Make `bodies` the regions of `op`, once they are complete."""
        self._regions.append((op, bodies))

    def finish(self) -> None:
        for op, bodies in self._regions:
            op.adopt(*(Region([Block(b.arguments, self._closed(op, b))], *b.span) for b in bodies))

    def _closed(self, op: Node, body: Body) -> list[Node]:
        if not body.yielded:
            return body.flattened()
        last = Node("scf.yield", tuple(body.yielded))
        last.source, last.start, last.end = op.source, op.start, op.end
        return [*body.flattened(), last]
