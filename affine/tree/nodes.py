"""The loop tree's skeleton: ops, blocks and regions, as in MLIR."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..text.notation import Notation, notation_of
from ..text.scanner import STRING, unquote
from ..text.source import Location, Source, printable
from .operands import OperandField, Use
from .pickling import TreeObject
from .values import Value

if TYPE_CHECKING:
    from .control import Loop
    from .functions import Function
    from .semantics import Semantics

#: From the ops, values, blocks, regions and loops of a tree to those of a copy.
Counterparts: TypeAlias = dict[Any, Any]

NO_SOURCE = Source("", "<unknown>")
_FILE_LOCATION = re.compile(rf"({STRING})(?:\s*:\s*(\d{{1,18}})(?:\s*:\s*(\d{{1,18}}))?)?|#[\w.$-]+")


class Block(TreeObject):
    """Ops in the order in which they run. A terminator such as `scf.yield` is an ordinary last op."""

    def __init__(self, arguments: Sequence[Value] = (), ops: Sequence[Node] = (), label: str = "") -> None:
        self.arguments = list(arguments)
        self.ops = list(ops)
        self.label = label

    def _holder(self) -> Node | None:
        return self.ops[0].parent if self.ops else None


class Region(TreeObject):
    """Blocks, the entry first. `start:end` is its span in the source, where it has one."""

    def __init__(self, blocks: Sequence[Block], start: int = 0, end: int = 0) -> None:
        self.blocks = list(blocks)
        self.start = start
        self.end = end

    @property
    def entry(self) -> Block:
        """The first block. A region always has one, though it may be empty."""
        return self.blocks[0]


class Successor(NamedTuple):
    """A branch target in the same region, and the values passed to its arguments."""

    block: Block
    arguments: tuple[Value, ...] = ()


class Node(TreeObject):
    """An op. Subclasses are the ops that the tree understands; any other is a plain `Node`.

    `name` is today's full name, whatever the source's spelling, and `operands` holds every value that
    the op itself uses. `start:end` is its span in `source`, from its name to its last token. That is for
    messages: the order of execution comes from blocks alone.
    """

    results: tuple[Value, ...] = ()
    regions: tuple[Region, ...] = ()
    successors = OperandField[tuple[Successor, ...]](())
    attributes: Mapping[str, Any] = MappingProxyType({})
    parent: Node | None = None
    source: Source = NO_SOURCE
    start = 0
    end = 0
    #: An unknown op as it was written, for the printer. A `Value` in it is a name that it binds.
    syntax: Sequence[str | Use | Value | Region] = ()
    #: The attribute dictionary of a known op as it was written, for the printer.
    attribute_text = ""
    #: The text of its `loc(...)`, and the table of `#loc` aliases to read it with.
    debug_info: tuple[str, Mapping[str, str]] | None = None
    #: What the user has declared that this op does. It takes the place of the table's entry.
    declared: Semantics | None = None
    #: For an unknown op, the known one whose name it nearly has.
    near_miss: str | None = None
    #: Whether a transformation made or changed it. Its span is then only that of the op that it stems from.
    is_rewritten = False

    def __init__(self, name: str, operands: tuple[Value, ...] = ()) -> None:
        self.name = name
        self.operands = operands

    def define(self, *results: Value) -> None:
        """Make `results` the results of this op."""
        self.results = results
        for result in results:
            result.owner = self

    def adopt(self, *regions: Region) -> None:
        """Make complete `regions` the regions of this op."""
        self.regions = regions
        for region in regions:
            for block in region.blocks:
                for argument in block.arguments:
                    argument.owner = self
                for op in block.ops:
                    op.parent = self

    @property
    def location(self) -> Location:
        """Where its name stands."""
        return self.source.location(self.start)

    @property
    def notation(self) -> Notation:
        """How its source spells names and expressions."""
        return notation_of(self.source)

    @property
    def origin(self) -> Location | None:
        """The first file position in its `loc(...)`, such as a line of the C source."""
        if self.debug_info is None:
            return None
        text, aliases = self.debug_info
        pending, seen = list(_FILE_LOCATION.finditer(text))[::-1], set()
        while pending:
            found = pending.pop()
            if found[2] is not None:
                return Location(unquote(found[1]), int(found[2]), int(found[3] or 0))
            if found[0] not in seen:
                seen.add(found[0])
                pending += list(_FILE_LOCATION.finditer(aliases.get(found[0], "")))[::-1]
        return None

    @property
    def function(self) -> Function:
        """The innermost function around it."""
        return self.parent._as_function() if self.parent else self._as_function()

    @property
    def loops(self) -> tuple[Loop, ...]:
        """The loops around it, outermost first: one for each induction variable."""
        loops: tuple[Loop, ...] = ()
        for ancestor in self.ancestors():
            loops = ancestor._own_loops() + loops
        return loops

    def ancestors(self) -> Iterator[Node]:
        """The ops around it, innermost first, up to and without its function."""
        node = self.parent
        while node is not None and not node.is_function:
            yield node
            node = node.parent

    def children(self) -> Iterator[Node]:
        """The ops directly in its regions."""
        return (op for region in self.regions for block in region.blocks for op in block.ops)

    def walk(self) -> Iterator[Node]:
        """Every op in its regions, outer ones first. Functions in it are listed but not entered."""
        stack = [self.children()]
        while stack:
            for op in stack[-1]:
                yield op
                if op.regions and not op.is_function:
                    stack.append(op.children())
                    break
            else:
                stack.pop()

    is_function = False

    def _own_loops(self) -> tuple[Loop, ...]:
        return ()

    def _holder(self) -> Node | None:
        return self.parent

    def _retarget(self, counterparts: Counterparts) -> None:
        """On a shallow copy: point whatever is not an operand, result or region at its counterpart."""
        if self.syntax:
            self.syntax = [counterparts.get(piece, piece) for piece in self.syntax]
        if stored := vars(self).get("_successors"):
            moved = (Successor(counterparts.get(block, block), uses) for block, uses in stored)
            vars(self)["_successors"] = tuple(moved)

    def _as_function(self) -> Function:
        if self.parent is None:
            raise ValueError(f"{self!r} is in no function")
        node = self.parent
        while node.parent is not None and not node.is_function:
            node = node.parent
        return node._as_function()

    def __repr__(self) -> str:
        return f"<{printable(self.name)} at {self.location}>"


class Forward(Node):
    """Gives values other names: each of its results is the operand at the same position."""

    #: Whether the source has no such op, and goes on using the old names.
    is_implicit = False

    def __init__(self, operands: Sequence[Value], results: Sequence[Value]) -> None:
        super().__init__("polyregion.forward", tuple(operands))
        self.define(*results)


class Undefined(Node):
    """Its result fills a place, as in a yield, on a path on which nothing goes on to use it."""

    def __init__(self) -> None:
        super().__init__("polyregion.undefined")
