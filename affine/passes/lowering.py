"""The form of a function that the analyses work on, and the way back to what was written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeVar

from ..tree import Block, Function, Global, Loop, Node, Value
from ..tree.cache import per_function
from ..tree.nodes import Counterparts
from ..tree.rewriting import block_of, clone, holders
from .loop_recovery import is_counted_while, recover_loops
from .nests import build_nests, has_nests
from .structuring import TooDeep, structurable, structure_branches

T = TypeVar("T")


class Lowering:
    """`function` is `written` after the passes: a copy, or the very same if no pass applies."""

    def __init__(self, written: Function) -> None:
        self.written = self.function = written
        self._copies: Counterparts = {}
        self._originals: Counterparts = {}
        ops = holders(written)
        has_branches = any(structurable(region) for op in ops for region in op.regions)
        if has_branches or any(map(is_counted_while, ops)) or has_nests(ops):
            try:
                self._lower(with_branches=has_branches)
            except TooDeep:
                self._lower(with_branches=False)

    def _lower(self, with_branches: bool) -> None:
        written = self.written
        # Symbols are shared, so that calls and handles to globals still lead to the same ones.
        self._copies = {op: op for op in written.walk() if isinstance(op, Function | Global)}
        self.function = clone(written, self._copies)
        self.function.parent = written.parent
        self._originals = {copy: original for original, copy in self._copies.items()}
        if with_branches:
            self._follow(structure_branches(self.function))
        self._follow(recover_loops(self.function))
        build_nests(self.function)

    def _follow(self, moved: Counterparts) -> None:
        """Note what a pass has put in place of ops and blocks. An op may stand for the start of a block."""
        for old, new in moved.items():
            if original := self._originals.get(old):
                self._copies[original] = new
                if not isinstance(old, Block) or isinstance(new, Block):
                    self._originals[new] = original

    @property
    def is_identity(self) -> bool:
        return self.function is self.written

    def lowered(self, item: T) -> T:
        """The counterpart of an op, a value or a loop as it was written."""
        found: T = self._copies.get(item, item)
        return found

    def as_written(self, item: T) -> T:
        """The inverse of `lowered`. What a pass has added stands for itself."""
        found: T = self._originals.get(item, item)
        return found

    def place_after(
        self, item: Value | Block, values: Mapping[str, Value]
    ) -> tuple[Node | Block, dict[str, Value]]:
        """Where a written value is defined or a written block starts, and what named `values` are there."""
        lowered = self.lowered(item)
        place = lowered if isinstance(lowered, Block | Node) else lowered.owner or self.function.body
        found = {name: self.lowered(value) for name, value in values.items()}
        if self.is_identity or isinstance(place, Block):
            return place, found
        # After a loop of branches, its values are those results that have their names.
        in_scope = list(_in_scope(place))
        latest = {value.name: value for value in in_scope} | {
            v.name: v for v in found.values() if v in in_scope
        }
        return place, {name: latest[name] for name in found if name in latest}

    def is_written(self, loop: Loop) -> bool:
        """False for a loop that a pass has recovered, and that `function.loops` therefore lacks."""
        return self.is_identity or loop in self._originals


def _in_scope(op: Node) -> Iterator[Value]:
    """The values that the ops after it can use, the outermost first."""
    for inner in reversed((op, *op.ancestors())):
        block = block_of(inner)
        yield from block.arguments
        yield from (value for earlier in block.ops[: block.ops.index(inner)] for value in earlier.results)
    yield from op.results


@per_function
def lower(function: Function) -> Lowering:
    """Run the passes. `function` stays as it is."""
    return Lowering(function)
