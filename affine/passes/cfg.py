"""The control-flow graph of a region: its edges, dominators and natural loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

from ..tree import Block, Node, Region, Value


class Edge(NamedTuple):
    source: Block
    branch: Node
    position: int

    @property
    def target(self) -> Block:
        return self.branch.successors[self.position].block

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.branch.successors[self.position].arguments


class ControlFlowGraph:
    """`order` has the blocks that the entry reaches, in reverse postorder."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.edges_from = {block: _edges_from(block) for block in region.blocks}
        self.edges_to: dict[Block, list[Edge]] = {block: [] for block in region.blocks}
        for edge in (edge for edges in self.edges_from.values() for edge in edges):
            self.edges_to[edge.target].append(edge)
        self.order = self._postorder()[::-1]
        self.position = {block: number for number, block in enumerate(self.order)}
        #: The immediate dominator of each block in `order` after the entry.
        self.dominator: dict[Block, Block] = {}
        self._find_dominators()
        self.children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            self.children[self.dominator[block]].append(block)

    def _postorder(self) -> list[Block]:
        """Successors are visited last first, so that the reverse mostly follows the text."""
        entry = self.region.entry
        order, seen, stack = [], {entry}, [(entry, list(self.edges_from[entry]))]
        while stack:
            _, edges = stack[-1]
            if not edges:
                order.append(stack.pop()[0])
            elif (target := edges.pop().target) not in seen:
                seen.add(target)
                stack.append((target, list(self.edges_from[target])))
        return order

    def _find_dominators(self) -> None:
        """As in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm"."""
        entry, is_stable = self.region.entry, False
        while not is_stable:
            is_stable = True
            for block in self.order[1:]:
                sources = (edge.source for edge in self.edges_to[block])
                found = reduce(self._meet, (s for s in sources if s is entry or s in self.dominator))
                if self.dominator.get(block) is not found:
                    self.dominator[block], is_stable = found, False

    def _meet(self, first: Block, second: Block) -> Block:
        while first is not second:
            if self.position[first] > self.position[second]:
                first = self.dominator[first]
            else:
                second = self.dominator[second]
        return first

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether every path to `second` passes `first`. A block dominates itself."""
        return self._subtrees[second].start in self._subtrees[first]

    @cached_property
    def _subtrees(self) -> dict[Block, range]:
        """The numbers of the blocks that each dominates, in a preorder of the dominator tree."""
        sizes = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            sizes[self.dominator[block]] += sizes[block]
        found = {self.region.entry: range(len(self.order))}
        for block in self.order:
            start = found[block].start + 1
            for child in self.children[block]:
                found[child] = range(start, start + sizes[child])
                start += sizes[child]
        return found

    def dominated_by(self, block: Block) -> list[Block]:
        """The block itself comes first."""
        blocks = [block]
        for each in blocks:
            blocks += self.children[each]
        return blocks

    @property
    def unreached(self) -> list[Block]:
        return [block for block in self.region.blocks if block not in self.position]

    @cached_property
    def back_edges(self) -> dict[Block, list[Edge]]:
        """For each block that has any, the edges that reach it from itself or from later in `order`."""
        found: dict[Block, list[Edge]] = {}
        for edge in (edge for block in self.order for edge in self.edges_from[block]):
            if self.position[edge.target] <= self.position[edge.source]:
                found.setdefault(edge.target, []).append(edge)
        return found

    @property
    def is_reducible(self) -> bool:
        """Whether each cycle is entered at one block only, its header."""
        edges = (edge for edges in self.back_edges.values() for edge in edges)
        return all(self.dominates(edge.target, edge.source) for edge in edges)

    def natural_loop(self, header: Block) -> set[Block]:
        """The header, and the blocks that can reach one of its back edges without passing it."""
        return self.reaching([edge.source for edge in self.back_edges[header]], header)

    def reaching(self, targets: Sequence[Block], *stops: Block) -> set[Block]:
        """`stops`, and the blocks that can reach one of `targets` without passing those."""
        blocks, pending = set(stops), list(targets)
        while pending:
            block = pending.pop()
            if block not in blocks:
                blocks.add(block)
                pending += [edge.source for edge in self.edges_to[block]]
        return blocks


def _edges_from(block: Block) -> list[Edge]:
    return [Edge(block, op, position) for op in block.ops for position in range(len(op.successors))]


def all_ops(block: Block) -> list[Node]:
    """Its ops, and those in their regions."""
    return [inner for op in block.ops for inner in (op, *op.walk())]


def values_of(block: Block) -> list[Value]:
    """Those that it defines for other blocks to use."""
    return [*block.arguments, *(result for op in block.ops for result in op.results)]
