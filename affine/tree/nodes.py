"""The loop tree's skeleton: values, ops, blocks and regions, as in MLIR."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..algebra.expressions import dim
from ..algebra.maps import AffineMap
from ..text.source import Location, Source
from .types import MemRefType, Type

if TYPE_CHECKING:
    from .control import Loop
    from .functions import Function

NO_SOURCE = Source("", "<unknown>")
_FILE_LOCATION = re.compile(r'"([^"]*)"\s*:\s*(\d{1,18})(?:\s*:\s*(\d{1,18}))?|#[\w.$-]+')


class Value:
    """An SSA value. `name` has no `%`; `str()` spells it as the source does.

    `owner` is the op that has it as a result or as an argument of a region. `type` is None where an
    op of an unknown dialect defines it and no use tells.
    """

    __slots__ = ("name", "owner", "type")

    def __init__(self, name: str, type: Type | None, owner: Node | None = None) -> None:
        self.name = name
        self.type = type
        self.owner = owner

    @property
    def memref_type(self) -> MemRefType:
        """The type of a value that is known to be a memref."""
        assert isinstance(self.type, MemRefType), f"{self} is not a memref"
        return self.type

    def __str__(self) -> str:
        return self.name if self.owner and self.owner.source.language == "python" else f"%{self.name}"

    __repr__ = __str__


Index: TypeAlias = int | Value


class ValueMap(NamedTuple):
    """An affine map applied to values: its dimensions first, then its symbols."""

    map: AffineMap
    operands: tuple[Value, ...]

    @classmethod
    def of(cls, *results: Index) -> ValueMap:
        """The map whose results are these constants and values."""
        pattern = tuple(None if isinstance(result, Value) else result for result in results)
        return cls(_pattern_map(pattern), values_among(results))


@lru_cache(maxsize=4096)
def _pattern_map(pattern: tuple[int | None, ...]) -> AffineMap:
    dims = map(dim, range(len(pattern)))
    return AffineMap(pattern.count(None), 0, tuple(next(dims) if c is None else c for c in pattern))


def values_among(items: Sequence[object]) -> tuple[Value, ...]:
    """The values in a list that mixes them with constants."""
    return tuple(item for item in items if isinstance(item, Value))


class Block:
    """Ops in the order in which they run. A terminator such as `scf.yield` is an ordinary last op."""

    def __init__(self, arguments: Sequence[Value] = (), ops: Sequence[Node] = (), label: str = "") -> None:
        self.arguments = list(arguments)
        self.ops = list(ops)
        self.label = label

    @property
    def yielded(self) -> tuple[Value, ...]:
        """The operands of the block's `yield` or `return`."""
        if self.ops and self.ops[-1].name.endswith((".yield", ".return", "_yield")):
            return self.ops[-1].operands
        return ()


class Region:
    """Blocks, the entry first. `start:end` is its span in the source, where it has one."""

    def __init__(self, blocks: Sequence[Block], start: int = 0, end: int = 0) -> None:
        self.blocks = list(blocks)
        self.start = start
        self.end = end

    @property
    def entry(self) -> Block:
        """The first block. A region always has one, though it may be empty."""
        return self.blocks[0]


class Node:
    """An op. Subclasses are the ops that the tree understands; any other is a plain `Node`.

    `name` is today's full name, whatever the source's spelling, and `operands` holds every value that
    the op itself uses. `start:end` is its span in `source`, from its name to its last token.
    """

    results: tuple[Value, ...] = ()
    regions: tuple[Region, ...] = ()
    successors: tuple[Successor, ...] = ()
    attributes: Mapping[str, Any] = MappingProxyType({})
    parent: Node | None = None
    source: Source = NO_SOURCE
    start = 0
    end = 0
    #: An unknown op as it was written, for the printer.
    syntax: Sequence[str | Value | Region] = ()
    #: The attribute dictionary of a known op as it was written, for the printer.
    attribute_text = ""
    #: The text of its `loc(...)`, and the table of `#loc` aliases to read it with.
    debug_info: tuple[str, Mapping[str, str]] | None = None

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
    def origin(self) -> Location | None:
        """The first file position in its `loc(...)`, such as a line of the C source."""
        if self.debug_info is None:
            return None
        text, aliases = self.debug_info
        pending, seen = list(_FILE_LOCATION.finditer(text))[::-1], set()
        while pending:
            found = pending.pop()
            if found[1] is not None:
                return Location(found[1], int(found[2]), int(found[3] or 0))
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
        """Every op in its regions, in source order. Functions in it are listed but not entered."""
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

    def _as_function(self) -> Function:
        if self.parent is None:
            raise ValueError(f"{self!r} is in no function")
        outermost = [self, *self.ancestors()][-1]
        return (outermost.parent or outermost)._as_function()

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"


class Successor(NamedTuple):
    """A branch target in the same region, and the values passed to its arguments."""

    block: Block
    arguments: tuple[Value, ...] = ()
