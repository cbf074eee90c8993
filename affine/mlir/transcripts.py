"""Ops that are understood, and still printed as they were written: those of linalg, tensor and bufferization.

These dialects have changed their syntax often. So the reader of a custom form only makes the op that the
generic form would give, and one converter makes the typed node of both. An op that fits neither is no
error: it stays an unknown op, and is listed as unchecked.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from ..tree import Index, Node, Region, Value
from ..tree.operands import Use
from ..tree.types import Type
from .foreign import starts_statement
from .parser import Parser
from .registry import DYNAMIC, generic, returning


class Transcript:
    """Reads one op, and notes where its values and regions stand in the text."""

    def __init__(self, parser: Parser, name: str) -> None:
        self.p = parser
        self.name = name
        self.attributes: dict[str, Any] = {}
        self.regions: list[Region] = []
        #: Once a region is entered, there is no way back.
        self.is_committed = False
        self._pieces: list[str | Value | Region] = [name]
        self._named: list[Value] = []
        self._copied = parser.pos

    def _cut(self, start: int, piece: Value | Region) -> None:
        self._pieces += [self.p.text[self._copied : start], piece]
        self._copied = self.p.pos

    def value(self) -> Value:
        start, value = self.p.skip(), self.p.value()
        self._cut(start, value)
        return value

    def values(self, opener: str) -> list[Value]:
        return self.p.bracketed(opener, self.value)

    def optional_values(self) -> list[Value]:
        return self.p.separated(self.value) if self.p.peek("%") else []

    def mixed(self, attribute: str) -> list[Value]:
        """`[4, %n]`. The list goes to an attribute, as in the generic form, and the values are returned."""
        items: list[Index] = self.p.bracketed(
            "[", lambda: self.value() if self.p.peek("%") else self.p.integer()
        )
        self.attributes[attribute] = [item if isinstance(item, int) else DYNAMIC for item in items]
        return [item for item in items if isinstance(item, Value)]

    def group(self, keyword: str) -> list[Value]:
        """`keyword(%a, %b : f32, f32)`, or nothing."""
        if not self.p.keyword(keyword):
            return []
        self.p.expect("(")
        values = self.optional_values()
        if values:
            self.p.expect(":")
            self.p.typed(values)
        self.p.expect(")")
        return values

    def optional_attributes(self) -> None:
        if self.p.peek("{") and not self.p.peek("{-#"):
            self.attributes.update(self.p.dictionary())

    def colon(self) -> None:
        self.optional_attributes()
        self.p.expect(":")

    def conversion(self, source: Value, separator: str) -> Type:
        """`: source type to result type`; returns the last."""
        self.colon()
        self.p.typed([source])
        self.p.expect(separator)
        return self.p.type()

    def signature(self, operands: Sequence[Value]) -> list[Type]:
        """`: (operand types) -> result types`; returns the last."""
        self.colon()
        self.p.expect("(")
        self.p.typed(operands)
        self.p.expect(")")
        self.p.expect("->")
        return self.p.result_types()

    def argument(self) -> Value:
        """`%a: f32`, which names an argument of the region that follows."""
        start, value = self.p.skip(), self.p.new_value()
        self._cut(start, value)
        self.p.expect(":")
        value.type = self.p.type()
        self.p.optional_location()
        self._named.append(value)
        return value

    def region(self) -> None:
        start = self.p.skip()
        if not self.p.peek("{"):
            raise self.p.error("expected '{'")
        self.is_committed = True
        with self.p.in_foreign_op():  # Old payloads have ops without a dialect.
            region = self.p.region(self._named, is_ordered=False)
        del region.entry.arguments[: len(self._named)]
        self._cut(start, region)
        self.regions.append(region)

    def op(self, groups: Sequence[Sequence[Value]], results: Sequence[Type | None] = ()) -> Node:
        """The op that has been read, given its operands in the groups of the generic form."""
        node = Node(self.name, tuple(value for group in groups for value in group))
        node.attributes = {**self.attributes, "operandSegmentSizes": list(map(len, groups))}
        uses = {value: Use(position) for position, value in enumerate(node.operands)}
        node.syntax = [
            uses.get(piece, piece) if isinstance(piece, Value) else piece for piece in self._pieces
        ]
        node.syntax.append(self.p.text[self._copied : self.p.pos])
        node.adopt(*self.regions)
        for value in self._named:
            value.owner = node
        return returning(node, *results)


Reader: TypeAlias = Callable[[Transcript], Node]
Converter: TypeAlias = Callable[[Node], Node]
_READERS: dict[str, Reader] = {}


def transcribes(*names: str) -> Callable[[Reader], Reader]:
    def register(reader: Reader) -> Reader:
        _READERS.update(dict.fromkeys(names, reader))
        return reader

    return register


def converts(*names: str) -> Callable[[Converter], Converter]:
    """Register what makes the typed node. It may fail in any way on an op that does not fit."""

    def register(converter: Converter) -> Converter:
        generic(*names)(partial(converted, converter))
        return converter

    return register


def read_transcribed(parser: Parser, name: str, num_results: int) -> Node | None:
    """The rest of an op, as a plain node. None, with nothing read, if it is in some other syntax."""
    if name not in _READERS:
        return None
    start, depth, mark = parser.pos, parser.depth, parser.scopes.mark()
    transcript = Transcript(parser, name)
    try:
        node = _READERS[name](transcript)
        if transcript.is_committed or (num_results in (0, len(node.results)) and _is_over(parser)):
            return node
    except ValueError:
        if transcript.is_committed:
            raise
    parser.pos, parser.depth = start, depth
    parser.scopes.restore(mark)
    return None


def _is_over(parser: Parser) -> bool:
    """In another dialect's region, the next op may be a bare word."""
    starts_line = "\n" in parser.text[parser.pos : (at := _next_token(parser))]
    return starts_statement(parser) or (
        starts_line and parser.foreign_depth > 0 and parser.text[at].isalpha()
    )


def _next_token(parser: Parser) -> int:
    end, at = parser.pos, parser.skip()
    parser.pos = end
    return at


def converted(converter: Converter, parser: Parser, plain: Node) -> Node:
    """The typed node, with the syntax of `plain`, or else `plain` itself."""
    is_generic = str(plain.syntax[0]).startswith('"')
    if not (is_generic or plain.attributes):
        return plain  # It is in a syntax that was only skimmed, so its attributes are not known.
    try:
        node = converter(plain)
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError):
        return plain
    if not set(node.operands).issuperset(plain.operands):
        return plain
    uses = {value: Use(position) for position, value in enumerate(node.operands)}
    node.name = plain.name
    node.syntax = [uses[plain.operands[p.position]] if isinstance(p, Use) else p for p in plain.syntax]
    for piece in node.syntax:
        if isinstance(piece, Value):
            piece.owner = node
    return node
