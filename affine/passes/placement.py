"""Where each block of a reducible graph goes in a tree of loops and conditions.

A block goes with its immediate dominator: in an arm of that block's branch if that is its only way in, and
otherwise after the branch. A block that a loop leads out to goes after the loop instead, unless it is what
precedes a `break`, as `found()` does in `if (test) { found(); break; }`.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..tree import Block
from .cfg import ControlFlowGraph, Edge


@dataclass(eq=False)
class NaturalLoop:
    header: Block
    #: Those on its cycles.
    blocks: set[Block]
    outer: NaturalLoop | None
    #: The edge by which it usually ends, if it has a test that each iteration makes.
    main_exit: Edge | None
    #: All that go in its body, which include those of its inner loops.
    placed: set[Block] = field(default_factory=set)
    #: Those that go after it, in order.
    followers: list[Block] = field(default_factory=list)


class Placement:
    def __init__(self, graph: ControlFlowGraph) -> None:
        self.graph = graph
        self.loops: dict[Block, NaturalLoop] = {}
        #: Those that go in an arm of a branch.
        self.arms: set[Block] = set()
        #: For each block, those that go after its branch, in order.
        self.followers: dict[Block, list[Block]] = {block: [] for block in graph.order}
        self._innermost: dict[Block, NaturalLoop | None] = {graph.region.entry: None}
        for block in graph.order[1:]:
            loop = self._place(block)
            if block in graph.back_edges:
                loop = self.loops[block] = self._loop(block, loop)
            self._innermost[block] = loop
            while loop:
                loop.placed.add(block)
                loop = loop.outer

    def _place(self, block: Block) -> NaturalLoop | None:
        """Returns the innermost loop that it goes in."""
        graph, dominator = self.graph, self.graph.dominator[block]
        loop, left = self._innermost[dominator], None
        first, *others = (e for e in graph.edges_to[block] if e not in graph.back_edges.get(block, ()))
        precedes_break = not others and loop is not None and loop.main_exit not in (None, first)
        while loop and not precedes_break and dominator in loop.blocks and block not in loop.blocks:
            left, dominator, loop = loop, loop.header, loop.outer
        if left:
            left.followers.append(block)
        elif others or len(graph.edges_from[dominator]) == 1:
            self.followers[dominator].append(block)
        else:
            self.arms.add(block)
        return loop

    def _loop(self, header: Block, outer: NaturalLoop | None) -> NaturalLoop:
        graph, blocks = self.graph, self.graph.natural_loop(header)
        latches = [edge.source for edge in graph.back_edges[header]]
        exits = [edge for block in blocks for edge in graph.edges_from[block] if edge.target not in blocks]
        tests = [edge for edge in exits if all(graph.dominates(edge.source, latch) for latch in latches)]
        tests.sort(key=lambda edge: (edge.source is not header, -graph.position[edge.source]))
        return NaturalLoop(header, blocks, outer, next(iter(tests), None))
