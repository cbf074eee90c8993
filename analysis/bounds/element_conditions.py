"""Sufficient conditions on the elements of arguments, such as `0 <= indices[:] < len(x)`.

Each such array gets two more parameters, for its least and its greatest element. The failing values of all
parameters are then found as usual, and each case of failing is ruled out by one of its comparisons.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Access, Value

from ..model.executions import Executions, has_products
from ..model.memory.elements import reads_entry_value
from ..presburger import sets, to_conditions
from ..presburger.conditions import TRUE, Condition, NonNegative, all_of, negation
from ..presburger.covers import Case, cover
from ..presburger.terms import Atom, Term, Variable
from .failing import UNKNOWN_BUDGET, Failing
from .outcomes import Explained, Outcome, Reason, Verdict
from .questions import Question
from .sufficient import ElementBound, Needs, element_of, usual

_MAX_ARRAYS = 4


class _Extremes(NamedTuple):
    least: Variable
    greatest: Variable


def undecided(question: Question, reason: Reason, unproved: Failing, overflow: Explained | None) -> Outcome:
    """An unknown check, whose `safe_if` may speak of elements."""
    unproved.find_element_needs = partial(_element_needs, question)
    if question.unknowns:
        unproved.budget, unproved.rests_on_data = UNKNOWN_BUDGET, True
    return Outcome(Verdict.UNKNOWN, reason, unproved, overflow=overflow)


def _element_needs(question: Question) -> Needs | None:
    """What keeps an op safe whose subscripts or loop bounds come from the caller's arrays."""
    try:
        with sets.budget(UNKNOWN_BUDGET):
            return _Search(question).needs()
    except sets.TooHard:
        return None


class _Search:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._model = question.space.model
        self._extremes: dict[Value, _Extremes] = {}
        # A cursor that starts at a loaded value is tied to that only by its invariant.
        starts = sorted(question.invariant.leaves, key=lambda leaf: leaf.serial)
        in_subscripts, in_guards = question.in_subscripts, question.in_guards
        limits = {inner for leaf in in_subscripts for inner in leaf.leaves}  # As of a remembered position.
        starts += sorted(limits, key=lambda leaf: leaf.serial)
        self._bounded = all_of(map(self._bound, dict.fromkeys((*in_subscripts, *in_guards, *starts))))

    def _bound(self, leaf: Atom) -> Condition:
        """That a loaded value lies between the extremes of its array."""
        model = self._model
        load = model.value_of[leaf].owner if leaf in model.value_of else None
        if not isinstance(load, Access) or load in model.wide_accesses:
            return TRUE
        array = model.buffer(load.memref).allocation.value
        if not reads_entry_value(model.function, load, array):
            return TRUE
        if array not in self._extremes:
            self._extremes[array] = _Extremes(element_of(array), element_of(array))
        least, greatest = self._extremes[array]
        return all_of((NonNegative([leaf.term - least.term]), NonNegative([greatest.term - leaf.term])))

    @cached_property
    def _own(self) -> dict[str, Atom]:
        return {variable.name: variable for pair in self._extremes.values() for variable in pair}

    def needs(self) -> Needs | None:
        if not 0 < len(self._extremes) <= _MAX_ARRAYS:
            return None
        question = self._question
        runs, fails = question.runs.where(self._bounded), question.fails.where(self._bounded)
        runs, cases = usual(question.space, runs, fails.leaves), self._cases(fails)
        # Conditions on sizes are simpler, but two that each avoid one arm of a branch cannot both be met.
        return self._ruling_out(cases, runs, fails, False) or self._ruling_out(cases, runs, fails, True)

    def _ruling_out(
        self, cases: Sequence[Case], runs: Executions, fails: Executions, prefers_elements: bool
    ) -> Needs | None:
        needs = Needs([], [])
        met: list[Condition] = []
        for case in cases:
            if met and fails.where(*met, *map(self._condition, case.constraints)).is_empty():
                continue
            avoidable = [
                c for c in case.constraints if not runs.where(negation(self._condition(c))).is_empty()
            ]
            plain = [c for c in avoidable if self._condition(c).leaves.isdisjoint(self._own.values())]
            side = None if plain and not prefers_elements else self._side(runs, avoidable)
            if side:
                needs.bounds.append(self._as_bound(side))
                met.append(NonNegative([side]))
            elif plain:
                needs.cases.append(Case.of(plain))
                met.append(negation(all_of(map(self._condition, plain))))
            else:
                return None
        return needs if not runs.where(*met).is_empty() and fails.where(*met).is_empty() else None

    def _cases(self, fails: Executions) -> list[Case]:
        names = [*self._model.variables, *self._own]
        if has_products(fails.leaves):
            failing = fails.projection(names).most
        else:
            failing = sets.only(fails.relaxed, names).coalesce()
        variables = [leaf for leaf in fails.leaves if leaf.name in self._model.variables]
        return cover(failing, self._question.space.context(variables))

    def _condition(self, written: isl.Constraint) -> Condition:
        atoms = {**self._model.variables, **self._model.converter.products, **self._own}
        return to_conditions.constraint(written, {name: atom.term for name, atom in atoms.items()})

    def _side(self, runs: Executions, comparisons: Sequence[isl.Constraint]) -> Term | None:
        """What must be at least 0 for one comparison to be false, if that limits one array's elements."""
        for comparison in map(self._condition, comparisons):
            extremes = comparison.leaves.intersection(self._own.values())
            if not isinstance(comparison, NonNegative) or len(extremes) != 1:
                continue
            [extreme], side = extremes, -comparison.terms[0] - 1
            if not any(extreme is pair.least for pair in self._extremes.values()):
                return side
            # NumPy would allow indices from `-len(x)` on, but people think of them as starting at 0.
            from_zero = runs.where(NonNegative([extreme.term]))
            is_enough = from_zero.where(comparison).is_empty() and not from_zero.is_empty()
            return extreme.term if is_enough else side
        return None

    def _as_bound(self, side: Term) -> ElementBound:
        [extreme] = side.leaves.intersection(self._own.values())
        [array] = (array for array, pair in self._extremes.items() if extreme in pair)
        return ElementBound(array, extreme, side)
