"""The form of a function that the analyses work on, and the way back to what was written."""

from __future__ import annotations

from typing import TypeVar

from ..tree import Function, Global, Loop
from ..tree.cache import per_function
from ..tree.nodes import Counterparts
from ..tree.rewriting import clone
from .loop_recovery import has_counted_while, recover_loops

T = TypeVar("T")


class Lowering:
    """`function` is `written` after the passes: a copy, or the very same if no pass applies."""

    def __init__(self, written: Function) -> None:
        self.written = self.function = written
        self._copies: Counterparts = {}
        self._originals: Counterparts = {}
        if has_counted_while(written):
            self._lower()

    def _lower(self) -> None:
        written = self.written
        # Symbols are shared, so that calls and handles to globals still lead to the same ones.
        self._copies = {op: op for op in written.walk() if isinstance(op, Function | Global)}
        self.function = clone(written, self._copies)
        self.function.parent = written.parent
        self._originals = {copy: original for original, copy in self._copies.items()}
        for new, old in recover_loops(self.function).items():
            self._originals[new] = original = self._originals[old]
            self._copies[original] = new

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

    def is_written(self, loop: Loop) -> bool:
        """False for a loop that a pass has recovered, and that `function.loops` therefore lacks."""
        return self.is_identity or loop in self._originals


@per_function
def lower(function: Function) -> Lowering:
    """Run the passes. `function` stays as it is."""
    return Lowering(function)
