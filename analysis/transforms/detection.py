"""The static control parts of a function: the longest runs of ops whose loops can be written anew.

An op that cannot be part of one stays where it is, and the search goes on in its regions.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse
from math import inf
from typing import NamedTuple

from polyregion.affine.passes.dialects import ends_its_block
from polyregion.affine.tree import Alloc, Block, Exit, If, LoopOp, Node

from ..dependences.analysis import Analysis
from ..model.effects.callees import may_be_barrier
from ..model.wording import describe
from .legality import parts
from .nests import frees, order_obstacle, passing_obstacle
from .scop import can_be_stored, invariant_ops, is_inert, opening_obstacle, symbols_of
from .symbols import Symbols


class Part(NamedTuple):
    """Consecutive ops, and the loops and conditions in them that make iteration domains."""

    ops: list[Node]
    opened: list[Node]


class Detection:
    """A part that has `enough_loops` takes no further nest."""

    def __init__(self, analysis: Analysis, enough_loops: float = inf) -> None:
        self._analysis, self._enough_loops = analysis, enough_loops
        self.parts: list[Part] = []
        #: Why an op stays where it is, or is not opened.
        self.obstacles: dict[Node, str] = {}
        #: The blocks that must stay one statement.
        self.whole: set[Block] = set()
        self._search(analysis.model.function)

    def _search(self, holder: Node) -> None:
        for block in (block for region in holder.regions for block in region.blocks):
            part = Part([], [])
            for op in block.ops:
                part = self._extended(part, op)
            self._close(part)

    def _close(self, part: Part) -> Part:
        if not all(is_inert(self._analysis, op) or isinstance(op, Alloc) for op in part.ops):
            self.parts.append(part)
        return Part([], [])

    def _extended(self, part: Part, op: Node) -> Part:
        """The part that is being gathered, once `op` has been seen."""
        if op.is_function or ends_its_block(op) or op not in self._analysis.model.scopes:
            return self._close(part)
        if is_inert(self._analysis, op) or self._is_invariant_allocation(part, op):
            return Part([*part.ops, op], part.opened)
        opened = self._opened_in([op], op)
        if obstacle := self._obstacle(op) or self._closed_nest_obstacle(op, opened):
            self.obstacles.setdefault(op, obstacle)
            self._close(part)
            self._search(op)
            return Part([], [])
        if opened and sum(isinstance(each, LoopOp) for each in part.opened) >= self._enough_loops:
            part = self._close(part)
        if opened and part.ops and self._opened_in([*part.ops, op], op) != opened:
            # Its bounds rest on what the part computes.
            part = self._close(part)
        return Part([*part.ops, op], [*part.opened, *opened])

    def _is_invariant_allocation(self, part: Part, op: Node) -> bool:
        return isinstance(op, Alloc) and op in invariant_ops(self._analysis, [*part.ops, op], ())

    def _closed_nest_obstacle(self, op: Node, opened: Sequence[Node]) -> str | None:
        holds_loops = any(isinstance(inner, LoopOp) for inner in op.walk())
        if holds_loops and not opened:
            return self.obstacles.get(op, f"{describe(op)} is neither a plain loop nor a condition")
        return None

    def _opened_in(self, ops: Sequence[Node], op: Node) -> list[Node]:
        if not isinstance(op, LoopOp | If):
            return []
        symbols = symbols_of(self._analysis.model, ops, invariant_ops(self._analysis, ops, [op]))
        return self._opened(symbols, op, ())

    def _opened(self, symbols: Symbols, op: Node, around: Sequence[Node]) -> list[Node]:
        """`op` and what can be opened in it, or nothing."""
        if not isinstance(op, LoopOp | If) or is_inert(self._analysis, op):
            return []
        if obstacle := self._why_closed(symbols, op, around):
            self.obstacles[op] = obstacle
            return []
        found: list[Node] = [op]
        for block in (region.entry for region in op.regions):
            if any(map(self._binds_its_block, block.ops)):
                self.whole.add(block)
                continue
            for inner in block.ops:
                found += self._opened(symbols, inner, (*around, op))
        return found

    def _why_closed(self, symbols: Symbols, op: LoopOp | If, around: Sequence[Node]) -> str | None:
        if obstacle := opening_obstacle(symbols, op, around) or self._obstacle(op):
            return obstacle
        if isinstance(op, LoopOp) and (obstacle := order_obstacle(op.dimensions)):
            return obstacle
        if op.results:
            return f"{describe(op)} has results"
        for inner in op.walk():
            if isinstance(inner, Exit) and inner.target not in list(op.walk()):
                return f"the {inner.kind} at line {inner.location.line} skips a part of {describe(op)}"
        if any(isinstance(inner, LoopOp) for inner in op.walk()):
            for inner in filter(self._binds_its_block, op.children()):
                return f"{describe(inner)} lies between the loops"
        return None

    def _binds_its_block(self, op: Node) -> bool:
        """Whether something other than a dependence or a number ties it to the ops around it."""
        if is_inert(self._analysis, op):
            return False
        has_effects = any(node in self._analysis.names for node in parts(op))
        return not has_effects or not all(map(can_be_stored, op.results)) or _frees_from_outside(op)

    def _obstacle(self, op: Node) -> str | None:
        """Why nothing may pass it."""
        inside = [op, *op.walk()]
        if obstacle := passing_obstacle(self._analysis.model, inside):
            return obstacle
        for inner in inside:
            if may_be_barrier(inner):
                return f"{describe(inner)} waits for other threads"
            if isinstance(inner, Exit) and inner.target not in inside:
                return f"control may leave at line {inner.location.line}"
        if not self._binds_its_block(op):
            return None
        for result in filterfalse(can_be_stored, op.results):
            return f"{describe(op)} cannot be moved, since no buffer can hold its result {result}"
        return f"{describe(op)} cannot be moved"


def _frees_from_outside(op: Node) -> bool:
    inside = {op, *op.walk()}
    made = {inner.results[0] for inner in inside if type(inner) is Alloc}
    return any(frees(inner) and not (inner.operands and made.issuperset(inner.operands)) for inner in inside)
