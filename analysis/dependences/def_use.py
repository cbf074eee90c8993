"""Dependences through SSA values and control, which reordering must respect as it does those on memory."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from polyregion.affine.tree import Alloc, Exit, Function, LoopOp, Node, accesses_of
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.flow import handovers
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.semantics import Control, semantics

from .analysis import Analysis


def def_use_sources(analysis: Analysis) -> dict[Node, set[Node]]:
    """For each op and access, the effects, allocations and loops that its operands or guards come from."""
    return _sources(analysis.model.function, analysis)


@per_function
def _sources(function: Function, analysis: Analysis) -> dict[Node, set[Node]]:
    ops = list(function.walk())
    origins = {op for op in ops if op in analysis.names or isinstance(op, Alloc)}
    influence = _Influence(function, ops, origins)
    sources: dict[Node, set[Node]] = {op: set() for op in ops}
    starts = {op: op.results for op in ops if isinstance(op, LoopOp)}
    for origin, values in (starts | {op: defined_by(op) for op in origins}).items():
        for reached in influence.reachable(values):
            if isinstance(reached, Node) and reached is not origin:
                sources[reached].add(origin)
    return sources | {access: sources[op] for op in ops for access in accesses_of(op)}


class _Arrival(NamedTuple):
    """Whether control gets to an op."""

    op: Node


class _Influence:
    """A graph of ops, values and arrivals, with an edge to each from all that may decide it.

    No edge leads to the results of the `origins`, so that a path stops at the next effect.
    """

    def __init__(self, function: Function, ops: list[Node], origins: Collection[Node]) -> None:
        self._edges: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._next: dict[Node, Node] = {}
        for holder in (function, *(op for op in ops if not op.is_function)):
            self._connect_blocks(holder)
        for op in ops:
            self._add([_Arrival(op), *op.operands], [op])
            if op not in origins:
                self._add([op], defined_by(op))
            for handover in handovers(op):
                if handover.is_known:
                    for source, target in zip(handover.sources or (), handover.targets, strict=True):
                        self._add([source], [target])
                else:
                    self._add([op, *(handover.sources or ())], handover.targets)
            self._connect_control(op)

    def reachable(self, starts: Iterable[Hashable]) -> set[Hashable]:
        seen, pending = set(), list(starts)
        while pending:
            item = pending.pop()
            if item not in seen:
                seen.add(item)
                pending += self._edges.get(item, ())
        return seen

    def _add(self, sources: Iterable[Hashable], targets: Iterable[Hashable]) -> None:
        targets = list(targets)
        for source in sources:
            self._edges[source] += targets

    def _connect_blocks(self, holder: Node) -> None:
        for ops in (block.ops for region in holder.regions for block in region.blocks if block.ops):
            self._add([holder], [_Arrival(ops[0])])
            for op, following in pairwise(ops):
                self._next[op] = following
                self._add([_Arrival(op)], [_Arrival(following)])
            # Whatever the last op is, it may be what makes the results, as `scf.reduce` does.
            if not (ops[-1].results or accesses_of(ops[-1])):
                self._add([ops[-1]], holder.results)

    def _connect_control(self, op: Node) -> None:
        if op.successors:
            passed = Counter(value for successor in op.successors for value in successor.arguments)
            tested = Counter(op.operands) - passed
            entries = [_Arrival(first) for successor in op.successors for first in successor.block.ops[:1]]
            self._add([_Arrival(op), *tested], entries)
        elif isinstance(op, Exit):
            self._connect_exit(op)
        elif op.parent and semantics(op).control is Control.CONDITION:
            self._add(op.operands[:1], [op.parent])

    def _connect_exit(self, op: Exit) -> None:
        """It decides whether all that it skips runs, and so how often a `while` around it does."""
        for holder in (op, *op.ancestors()):
            if holder is op.target:
                self._add([_Arrival(op)], holder.results if isinstance(holder, LoopOp) else [holder])
                return
            if holder in self._next:
                self._add([_Arrival(op)], [_Arrival(self._next[holder])])
