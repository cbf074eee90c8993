"""The tree's emitter, with positions and names taken from Python's syntax."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from ...tree import Node, Value
from ...tree.emitter import Body, Emitter, InsertionPoint, N
from ...tree.types import BOOL, INDEX, Type
from ..source.text import Syntax, Text


class _Excursion:
    """Entered for every loop and lazy variable, so it is a class: a generator is slower."""

    def __init__(self, emitter: SyntaxEmitter, point: InsertionPoint, here: Syntax) -> None:
        self.emitter, self.other = emitter, (point, here)

    def __enter__(self) -> None:
        emitter = self.emitter
        self.other, (emitter.point, emitter.here) = (emitter.point, emitter.here), self.other

    def __exit__(self, *_: object) -> None:
        self.emitter.point, self.emitter.here = self.other


class SyntaxEmitter(Emitter):
    """Each op gets the span of `here`: the piece of syntax within `position` that is being translated."""

    def __init__(self, text: Text, here: Syntax) -> None:
        super().__init__(text.position(here))
        self.text = text
        self.here = here
        #: Most pieces of syntax make several ops in a row.
        self._spanned, self._span = here, text.span(here)
        #: Integers that come from an unknown call, and so may really be arrays of them.
        self.vague: set[Value] = set()
        #: Values that are named after their source text until a variable takes them.
        self.anonymous: set[Value] = set()
        self._computed: dict[Hashable, dict[InsertionPoint, Value]] = {}

    def emit(self, op: N) -> N:
        op.source = self.text.source
        if self.here is not self._spanned:
            self._spanned, self._span = self.here, self.text.span(self.here)
        op.start, op.end = self._span
        self.point.ops.append(op)
        return op

    def result(self, op: Node, type: Type | None, name: str | None = None) -> Value:
        self.emit(op)
        value = Value(name or self.text.quote(op.start, op.end), type, op)
        op.results = (value,)
        if name is None:
            self.anonymous.add(value)
        if self.vague and not self.vague.isdisjoint(op.operands):
            self.vague.add(value)
        return value

    def constant(self, number: int | float, type: Type = INDEX, name: str | None = None) -> Value:
        """It is named as Python would spell it."""
        spelling = str(bool(number)) if type == BOOL else str(number)
        return super().constant(number, type, name or spelling)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The pure value that `key` describes. It is computed only if none is in scope."""
        known = self._computed.setdefault(key, {})
        point: InsertionPoint | None = self.point
        while known and point is not None:
            if point in known:
                return known[point]
            point = point.outer
        value = known[self.point] = compute()
        return value

    def at(self, here: Syntax, point: InsertionPoint | None = None) -> _Excursion:
        """For the length of a `with` block, translate other syntax, and emit at `point` if one is given."""
        return _Excursion(self, point or self.point, here)

    def body(self, statements: Sequence[Syntax], after: Syntax | None = None) -> Body:
        """A region for `statements`. It takes in the comments between the header `after` and them."""
        if not statements:
            end = self.text.block_end(self.here)
            return Body((), self.point, (end, end))
        start = self.text.span(after)[1] if after else self.text.span(statements[0])[0]
        return Body((), self.point, (start, self.text.block_end(statements[-1])))
