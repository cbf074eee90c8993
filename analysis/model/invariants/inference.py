"""Drops guesses until no edge of control can break those that are left."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from polyregion.affine.tree import Block, Node

from ...presburger import sets
from ...presburger.conditions import Condition, NonNegative, Substitution, all_of
from ...presburger.terms import Atom, Term
from ..executions import Executions
from ..model import Model
from . import guesses
from .cursors import CursorLoop, Edge, cursor_loops


class Invariants:
    """Those of one function whose parameters meet `assumed`. They are sought when first needed."""

    def __init__(self, model: Model, assumed: Condition) -> None:
        self._model = model
        self._assumed = assumed
        self._heads: dict[Node, list[Term]] = {}
        self._exits: dict[Node, list[Term]] = {}
        #: Until it is set, those two may hold mere guesses.
        self._is_inferred = False

    @cached_property
    def _loops(self) -> dict[Node, CursorLoop]:
        found = [loop for loop in cursor_loops(self._model) if loop.op in self._blocks]
        return {loop.op: loop for loop in sorted(found, key=lambda loop: self._order[loop.op])}

    @cached_property
    def _order(self) -> dict[Node, int]:
        return {op: position for position, op in enumerate(self._model.scopes)}

    @cached_property
    def _blocks(self) -> dict[Node, Block]:
        regions = (
            region
            for outer in (self._model.function, *self._model.function.walk())
            for region in outer.regions
        )
        return {op: block for region in regions for block in region.blocks for op in block.ops}

    @cached_property
    def cursors(self) -> set[Atom]:
        """The unknowns that there may be an invariant about."""
        points = (point for loop in self._loops.values() for point in (loop.head, loop.exit))
        return {atom for point in points for atom in point.variables.values()}

    def at(self, op: Node) -> Condition:
        """What holds whenever an op runs."""
        if not self._is_inferred:
            self._infer()
            self._is_inferred = True
        return self._known_at(op)

    def _known_at(self, op: Node) -> Condition:
        around = [op, *op.ancestors()]
        sides = [side for outer in around[1:] for side in self._heads.get(outer, ())]
        for loop in self._exits:
            if any(self._runs_before(loop, outer) for outer in around):
                sides += self._exits[loop]
        return all_of(NonNegative([side]) for side in _tightest(sides))

    def _runs_before(self, first: Node, second: Node) -> bool:
        """Whether `first` has finished whenever `second` runs."""
        is_earlier = second in self._order and self._order[first] < self._order[second]
        return is_earlier and self._blocks[first] is self._blocks.get(second)

    def _infer(self) -> None:
        for op, loop in self._loops.items():
            self._heads[op] = guesses.at_head(self._model, loop)
            self._exits[op] = guesses.at_exit(self._model, loop, self._heads[op])
        # An edge is looked at again only if something that it took for granted has been dropped.
        checked: dict[tuple[int, int], frozenset[Term]] = {}
        is_stable = False
        while not is_stable:
            is_stable = True
            for sides, edge in self._edges():
                known = self._known_at(edge.op)
                granted = frozenset(part.terms[0] for part in known.parts or [known] if part.terms)
                if not sides or checked.get((id(sides), id(edge))) == granted:
                    continue
                checked[id(sides), id(edge)] = granted
                kept = self._kept(sides, edge, known)
                is_stable &= len(kept) == len(sides)
                sides[:] = kept

    def _edges(self) -> Iterator[tuple[list[Term], Edge]]:
        for op, loop in self._loops.items():
            yield from ((self._heads[op], edge) for edge in loop.head.edges)
            yield from ((self._exits[op], edge) for edge in loop.exit.edges)

    def _kept(self, sides: list[Term], edge: Edge, known: Condition) -> list[Term]:
        """Those that hold after the edge. If isl cannot tell, that is none."""
        converter = self._model.converter
        before = Executions.of(converter, self._model.scopes[edge.op], self._assumed).where(
            known, edge.condition
        )
        moved = Substitution(edge.values)
        try:
            with sets.budget():
                after = {side: moved.term(side) for side in sides}
                leaves = frozenset().union(*(term.leaves for term in after.values()))
                points = (before.relaxed & converter.facts(leaves)).coalesce()
                return [
                    side
                    for side in sides
                    if (points & converter.term(-after[side] - 1).nonneg_set()).is_empty()
                ]
        except sets.TooHard:
            return []


def _tightest(sides: list[Term]) -> list[Term]:
    """Of those that differ only in their constants, the one that says most."""
    least: dict[object, Term] = {}
    for side in sides:
        if side.parts not in least or side.constant < least[side.parts].constant:
            least[side.parts] = side
    return list(least.values())
