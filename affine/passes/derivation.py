"""A copy of a function in which some ops are written anew, and the way from what was written to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ..tree import Block, Function, Global, Node, Value
from ..tree.nodes import Counterparts
from ..tree.rewriting import block_of, clone, defined_by

T = TypeVar("T")


class Derivation:
    """`function` starts as a copy of `written`, and keeps its place in the module and its comments."""

    def __init__(self, written: Function) -> None:
        self.written = written
        self._copies: Counterparts = {op: op for op in written.walk() if isinstance(op, Function | Global)}
        self.function = clone(written, self._copies)
        self.function.parent = written.parent
        self.function.derivation = self
        #: For each op and block that was replaced, what stands for it and for the values that it can use.
        self._moved: dict[Node | Block, Counterparts] = {}

    def copy_of(self, item: T) -> T:
        """The counterpart of an op, block or value that has not been replaced."""
        found: T = self._copies.get(item, item)
        return found

    def note_moved(self, counterparts: Counterparts) -> None:
        """These ops and blocks now have these counterparts, as have the values around them."""
        self._moved.update((item, counterparts) for item in counterparts if isinstance(item, Node | Block))

    def replace(self, written: Sequence[Node], ops: Sequence[Node], kept: Sequence[Node] = ()) -> None:
        """Put the copies of those that are `kept`, and then `ops`, where these consecutive ops stood."""
        first = self.copy_of(written[0])
        siblings = block_of(first).ops
        start = siblings.index(first)
        siblings[start : start + len(written)] = [*map(self.copy_of, kept), *ops]
        for op in ops:
            op.parent = first.parent
        for op in (inner for root in written if root not in kept for inner in (root, *root.walk())):
            self._moved.setdefault(op, {})
            for block in (block for region in op.regions for block in region.blocks):
                self._moved.setdefault(block, {})

    def rename(self, values: Mapping[Value, Value]) -> None:
        """These written values have new counterparts."""
        self._copies.update(values)

    def insert(self, owner: Node, position: int, ops: Sequence[Node]) -> None:
        """Put `ops` in the entry block of an op of the copy."""
        owner.regions[0].entry.ops[position:position] = ops
        for op in ops:
            op.parent = owner

    def place_after(
        self, item: Value | Block | Node, values: Mapping[str, Value]
    ) -> tuple[Node | Block, dict[str, Value]]:
        """As for a `Lowering`. What has no counterpart any more gets a block that nothing leads to."""
        place = item if isinstance(item, Block | Node) else item.owner or self.written.body
        if place not in self._moved:
            return self.copy_of(place), {name: self.copy_of(value) for name, value in values.items()}
        moved = self._moved[place]
        found = {name: moved.get(value) or self.copy_of(value) for name, value in values.items()}
        return moved.get(place, Block()), found


def free_values(op: Node) -> list[Value]:
    """The values from outside that an op, or anything in it, uses."""
    if not op.regions:
        return list(op.operands)
    ops = [op, *op.walk()]
    inside = {value for inner in ops for value in defined_by(inner)}
    return list(dict.fromkeys(value for inner in ops for value in inner.operands if value not in inside))
