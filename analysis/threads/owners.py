"""Subscripts that tell which thread makes an access, as the variable of a grid-stride loop does.

It is a fast path. Two accesses that share such a subscript never race, whatever their other subscripts and
guards are, and one proof serves all of them.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import takewhile

from ..dependences.coordinates import Cell, cell, coordinates_for
from ..dependences.delinearization import Delinearizer
from ..model.effects.effect import Effect
from ..model.executions import Executions, has_products
from ..model.scopes import Induction, Scope
from ..presburger import sets
from ..presburger.conditions import Choice, IsZero, NonNegative
from ..presburger.terms import Term
from .team import Team


class Owners:
    def __init__(self, team: Team, delinearizer: Delinearizer) -> None:
        self._team, self._delinearizer = team, delinearizer
        self._proofs: dict[Hashable, bool] = {}

    def keep_apart(self, first: Effect, second: Effect) -> bool:
        """Whether two threads never make them to one element. True is a proof."""
        allocation = first.allocation
        if (
            allocation is None
            or allocation is not second.allocation
            or self._team.ids[0] in allocation.levels
        ):
            return False
        if not (first.has_exact_subscripts and second.has_exact_subscripts):
            return False
        coordinates = coordinates_for(first, second)
        pairs = zip(cell(first, coordinates).terms, cell(second, coordinates).terms, strict=True)
        shared = (ours for ours, theirs in pairs if _spelling(ours) == _spelling(theirs))
        return any(self._names_its_thread(term, self._scope_of(term, first, second)) for term in shared)

    def _scope_of(self, term: Term, first: Effect, second: Effect) -> Scope:
        """Of those around both accesses, the outermost in which the subscript has its value."""
        team = self._team
        around = zip(team.scopes_around(first.op), team.scopes_around(second.op), strict=False)
        common = [ours for ours, _ in takewhile(lambda pair: pair[0] is pair[1], around)]
        loops = {leaf for leaf in term.leaves if isinstance(leaf, Induction)}
        needed = (scope for scope in reversed(common) if scope.level in loops or team.is_id(scope.level))
        return next(needed, team.model.scopes[team.op])

    def _names_its_thread(self, term: Term, scope: Scope) -> bool:
        key = _spelling(term), scope
        if key not in self._proofs:
            try:
                with sets.budget(5):
                    self._proofs[key] = self._is_injective(term, scope)
            except sets.TooHard:
                self._proofs[key] = False
        return self._proofs[key]

    def _is_injective(self, term: Term, scope: Scope) -> bool:
        team, anywhere = self._team, Scope()
        subscript, other = team.own.term(term), team.other(())
        if not has_products(subscript.leaves):
            return False  # isl is quick enough with the whole question.
        whole = Cell(team.domain_in(scope).whole, (subscript,))
        (runs, parts), _ = self._delinearizer.cells((anywhere, anywhere), (whole, whole))
        meet = Executions(team.model.converter, (team.model.assumed, runs, other.condition(runs)))
        meet = meet.where(team.are_distinct(other), *(IsZero([part - other.term(part)]) for part in parts))
        return meet.relaxed.is_empty() or meet.is_empty()


def _spelling(term: Term) -> Hashable:
    """Each subscript that may count from the end is a choice of its own, though they choose alike."""
    atom = term.atom
    if isinstance(atom, Choice) and isinstance(atom.condition, NonNegative):
        return *atom.condition.terms, *atom.operands
    return term
