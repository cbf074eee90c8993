"""Drops guesses until no edge of control can break those that are left."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from functools import cached_property
from math import inf
from operator import attrgetter
from typing import TypeAlias

from polyregion.affine.tree import Block, Node

from ...presburger import sets
from ...presburger.allowance import Allowance
from ...presburger.conditions import Condition, NonNegative, Substitution, all_of, conjuncts
from ...presburger.points import Point
from ...presburger.terms import Atom, Term
from ..executions import Executions
from ..model import Model
from ..slicing import slice_of, tied_to
from . import guesses
from .contents import OwnArray, own_arrays
from .cursors import CursorLoop, Edge, cursor_loops, narrow_and_unbounded

#: Looks for one of some executions.
_Find: TypeAlias = Callable[[Executions], Point | None]


class Invariants:
    """Those of one function whose parameters meet `assumed`. They are sought when first needed."""

    def __init__(self, model: Model, assumed: Condition) -> None:
        self._model = model
        self._assumed = assumed
        self._allowance = Allowance()
        self._heads: dict[Node, list[Term]] = {}
        self._exits: dict[Node, list[Term]] = {}
        self._elements: dict[Node, list[Term]] = {}
        #: Until it is set, those three may hold mere guesses.
        self._is_inferred = False

    @cached_property
    def _loops(self) -> dict[Node, CursorLoop]:
        found = [loop for loop in cursor_loops(self._model) if loop.op in self._blocks]
        return {loop.op: loop for loop in sorted(found, key=lambda loop: self._order[loop.op])}

    @cached_property
    def _arrays(self) -> list[OwnArray]:
        """Each with those of its loads that come after it has been filled."""
        found = []
        for array in own_arrays(self._model):
            loads = {op: atom for op, atom in array.loads.items() if self._dominates(array.filled_by, op)}
            found += [array._replace(loads=loads)] if loads else []
        return found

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
        loaded = {atom for array in self._arrays for atom in array.loads.values()}
        return loaded | {atom for point in points for atom in point.variables.values()}

    def at(self, op: Node, about: Set[Atom]) -> Condition:
        """What holds whenever an op runs, of the cursors that are tied to these leaves."""
        if not self._is_inferred:
            self._infer()
            self._is_inferred = True
        return self._known_at(op, about)

    def _known_at(self, op: Node, about: Set[Atom] | None = None) -> Condition:
        sides = [side for outer in op.ancestors() for side in self._heads.get(outer, ())]
        for loop in self._exits:
            if self._exits[loop] and self._dominates(loop, op):
                sides += self._exits[loop]
        for array in self._arrays:
            for load, atom in array.loads.items():
                if self._elements[array.allocation] and self._dominates(load, op):
                    loaded = Substitution({array.element: atom.term})
                    sides += map(loaded.term, self._elements[array.allocation])
        if about is not None:
            near = tied_to(about & self.cursors, [side.leaves & self.cursors for side in sides])
            sides = [side for side in sides if not near.isdisjoint(side.leaves)]
        return all_of(NonNegative([side]) for side in _tightest(sides))

    def _dominates(self, first: Node, second: Node) -> bool:
        """Whether `first` has finished whenever `second` runs."""
        block = self._blocks.get(first)
        beside = next((op for op in (second, *second.ancestors()) if self._blocks.get(op) is block), None)
        if block is None or first not in self._order or beside not in self._order:
            return False
        return self._order[first] < self._order[beside]

    def _infer(self) -> None:
        for op, loop in self._loops.items():
            self._heads[op] = guesses.at_head(self._model, loop)
            self._exits[op] = guesses.at_exit(self._model, loop, self._heads[op])
        for array in self._arrays:
            self._elements[array.allocation] = guesses.of_elements(self._model, array)
        self._drop_wrapping()
        # A proof is wasted if what it rests on is dropped later, so none is tried while a search drops any.
        self._drop_broken(attrgetter("point"))
        self._drop_broken(Executions.solved_point)

    def _drop_broken(self, find: _Find) -> None:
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
                kept = self._kept(sides, edge, known, find)
                if len(kept) < len(sides):
                    sides[:], is_stable = kept, False
                    self._drop_wrapping()

    def _drop_wrapping(self) -> None:
        """Drop what is said of narrow cursors, which may wrap though their sums do not."""
        dropped: set[Atom] = set()
        while True:
            loops = self._loops.items()
            wrapping = {
                atom
                for op, loop in loops
                for atom in narrow_and_unbounded(self._model, loop, self._heads[op])
            }
            if wrapping <= dropped:
                return
            dropped |= wrapping
            for sides in (*self._heads.values(), *self._exits.values()):
                sides[:] = [side for side in sides if wrapping.isdisjoint(side.leaves)]

    def _edges(self) -> Iterator[tuple[list[Term], Edge]]:
        for op, loop in self._loops.items():
            yield from ((self._heads[op], edge) for edge in loop.head.edges)
            yield from ((self._exits[op], edge) for edge in loop.exit.edges)
        for array in self._arrays:
            yield from ((self._elements[array.allocation], edge) for edge in array.edges)

    def _kept(self, sides: list[Term], edge: Edge, known: Condition, find: _Find) -> list[Term]:
        """Those that hold after the edge. Of those that it may change, none does if isl cannot tell."""
        moved = Substitution(edge.values)
        after = {side: moved.term(side) for side in sides}
        granted = {part.terms[0].parts: part.terms[0].constant for part in conjuncts([known])}
        doubted = [
            term for term in after.values() if term.low < 0 and granted.get(term.parts, inf) > term.constant
        ]
        try:
            with self._allowance.budget():
                broken = self._may_be_negative(doubted, edge, known, find) if doubted else set()
        except sets.TooHard:
            broken = set(doubted)
        return [side for side in sides if after[side] not in broken]

    def _may_be_negative(self, terms: list[Term], edge: Edge, known: Condition, find: _Find) -> set[Term]:
        converter, scope = self._model.converter, self._model.scopes[edge.op]
        leaves = frozenset().union(*(term.leaves for term in terms))
        inside = scope.where(all_of((known, edge.condition)))
        sliced = slice_of(inside, leaves)
        before = Executions.of(converter, sliced.scope if sliced else inside, self._assumed)
        negative, proved = set(), set()
        # Most guesses are wrong, and one point refutes many.
        seen: list[Point] = []
        for term in sorted(dict.fromkeys(terms), key=lambda term: term.constant):
            if term.parts in proved:
                continue
            if any(point.value(term) < 0 for point in seen):
                negative.add(term)
            elif point := find(before.where(NonNegative([-term - 1]))):
                negative.add(term)
                seen.append(point)
            else:
                proved.add(term.parts)
        return negative


def _tightest(sides: list[Term]) -> list[Term]:
    """Of those that differ only in their constants, the one that says most."""
    least: dict[object, Term] = {}
    for side in sides:
        if side.parts not in least or side.constant < least[side.parts].constant:
            least[side.parts] = side
    return list(least.values())
