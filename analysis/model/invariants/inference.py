"""Drops guesses until no edge of control can break those that are left."""

from __future__ import annotations

from collections.abc import Iterator, Set
from functools import cached_property
from math import inf

from polyregion.affine.tree import Block, Node

from ...presburger import sets
from ...presburger.allowance import Allowance
from ...presburger.conditions import Condition, NonNegative, Substitution, all_of, conjuncts
from ...presburger.terms import Atom, Term
from ..executions import Executions
from ..model import Model
from ..slicing import slice_of, tied_to
from . import guesses
from .cursors import CursorLoop, Edge, cursor_loops


class Invariants:
    """Those of one function whose parameters meet `assumed`. They are sought when first needed."""

    def __init__(self, model: Model, assumed: Condition) -> None:
        self._model = model
        self._assumed = assumed
        self._allowance = Allowance()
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

    def at(self, op: Node, about: Set[Atom]) -> Condition:
        """What holds whenever an op runs, of the cursors that are tied to these leaves."""
        if not self._is_inferred:
            self._infer()
            self._is_inferred = True
        return self._known_at(op, about)

    def _known_at(self, op: Node, about: Set[Atom] | None = None) -> Condition:
        around = [op, *op.ancestors()]
        sides = [side for outer in around[1:] for side in self._heads.get(outer, ())]
        for loop in self._exits:
            if any(self._runs_before(loop, outer) for outer in around):
                sides += self._exits[loop]
        if about is not None:
            near = tied_to(about & self.cursors, [side.leaves & self.cursors for side in sides])
            sides = [side for side in sides if not near.isdisjoint(side.leaves)]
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
        """Those that hold after the edge. Of those that it may change, none does if isl cannot tell."""
        moved = Substitution(edge.values)
        after = {side: moved.term(side) for side in sides}
        granted = {part.terms[0].parts: part.terms[0].constant for part in conjuncts([known])}
        doubted = [
            term for term in after.values() if term.low < 0 and granted.get(term.parts, inf) > term.constant
        ]
        try:
            with self._allowance.budget():
                broken = self._may_be_negative(doubted, edge, known) if doubted else set()
        except sets.TooHard:
            broken = set(doubted)
        return [side for side in sides if after[side] not in broken]

    def _may_be_negative(self, terms: list[Term], edge: Edge, known: Condition) -> set[Term]:
        converter, scope = self._model.converter, self._model.scopes[edge.op]
        leaves = frozenset().union(*(term.leaves for term in terms))
        inside = scope.where(all_of((known, edge.condition)))
        sliced = slice_of(inside, leaves)
        before = Executions.of(converter, sliced.scope if sliced else inside, self._assumed)
        points = (before.relaxed & converter.facts(leaves)).coalesce()
        negative, proved = set(), set()
        for term in sorted(dict.fromkeys(terms), key=lambda term: term.constant):
            if term.parts in proved or (points & converter.term(-term - 1).nonneg_set()).is_empty():
                proved.add(term.parts)
            else:
                negative.add(term)
        return negative


def _tightest(sides: list[Term]) -> list[Term]:
    """Of those that differ only in their constants, the one that says most."""
    least: dict[object, Term] = {}
    for side in sides:
        if side.parts not in least or side.constant < least[side.parts].constant:
            least[side.parts] = side
    return list(least.values())
