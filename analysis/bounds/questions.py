"""One op's obligations where it runs: as isl sets, and as conditions for what isl cannot decide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Node

from ..model.domains import Domain
from ..model.executions import Executions, has_products
from ..model.scopes import Scope
from ..model.slicing import Slice
from ..model.values.overflow import Poison
from ..model.wording import reasons
from ..presburger import sets
from ..presburger.conditions import TRUE, Condition, NonNegative, all_of, any_of, conjuncts, negation
from ..presburger.nonlinear.projection import Projection
from ..presburger.terms import Atom, Term, Unknown
from .agreements import when_not_idle
from .failing import Failing
from .intervals import is_proved
from .obligations import Obligation
from .parameter_space import ParameterSpace

#: An integer of 32 bits reaches this far.
_FAR = 2**31 - 1


class Violation(NamedTuple):
    """The iterations and lanes at which an obligation does not hold."""

    obligation: Obligation
    points: isl.Set


@dataclass(eq=False)
class Question:
    """Does `op` meet its `obligations`? Outside `required` the program is undefined for another reason."""

    space: ParameterSpace
    op: Node
    obligations: Sequence[Obligation]
    required: Condition
    unknown_guards: Sequence[str]
    #: What is proved of the values that loops move.
    invariant: Condition = TRUE
    #: What stands in for the op's scope. It may hold more executions, so it gives no witness.
    sliced: Slice | None = None
    #: The part of `required` without which the op has no meaning. The rest only says that it is reached.
    binding: Condition = TRUE

    @property
    def scope(self) -> Scope:
        return self.sliced.scope if self.sliced else self.space.model.scopes[self.op]

    @property
    def is_guarded(self) -> bool:
        """Whether data that is not stated may keep the op from running."""
        return bool(self.unknown_guards or (self.sliced and self.sliced.dropped))

    @property
    def _domain(self) -> Domain:
        return self.space.model.converter.domain(self.scope)

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        return self.scope.leaves | self._beyond_scope.leaves | self.subject

    @cached_property
    def subject(self) -> frozenset[Atom]:
        """The leaves of what is asked, as opposed to those of where it is asked."""
        return self.required.leaves.union(*(need.leaves for need in self.obligations))

    @cached_property
    def _beyond_scope(self) -> Condition:
        return all_of((when_not_idle(self.space.model, self.op), self.invariant))

    @property
    def unknowns(self) -> list[Unknown]:
        return [leaf for leaf in self.leaves if isinstance(leaf, Unknown)]

    @cached_property
    def has_free_subscript(self) -> bool:
        """Whether a value of which nothing is known can break an obligation whenever the op runs."""
        bound = self.scope.leaves | self._beyond_scope.leaves | self.required.leaves
        parts = conjuncts(need.holds for need in self.obligations if need.active is TRUE)
        return any(isinstance(part, NonNegative) and _can_fall_freely(part.terms[0], bound) for part in parts)

    @cached_property
    def known(self) -> isl.Set:
        """All that holds whether the op runs or not."""
        return self.space.context(self.leaves) & self._domain.assumed

    @cached_property
    def running(self) -> isl.Set:
        return sets.both(
            self._domain.runs & self.known, self.space.model.converter.condition(self._beyond_scope)
        )

    @property
    def defined(self) -> isl.Set:
        return self.space.model.converter.condition(self.required)

    @cached_property
    def violations(self) -> list[Violation]:
        convert, found = self.space.model.converter.condition, []
        for need in self.obligations:
            points = sets.EMPTY if need.holds is TRUE else convert(need.active) & convert(need.holds, False)
            found.append(Violation(need, points))
        return found

    @cached_property
    def breaking(self) -> isl.Set:
        """Where some obligation does not hold in some lane."""
        breaks = sets.EMPTY
        for obligation, points in self.violations:
            breaks |= sets.without(points, (lane.name for lane in obligation.lanes))
        return breaks

    @cached_property
    def failing_points(self) -> isl.Set:
        return (self.running & self.breaking).coalesce()

    @cached_property
    def unverified(self) -> str | None:
        """Why some obligation that applies cannot be stated, or a value in it can be meaningless."""
        for need in self.obligations:
            if need.unverified and self._can_run(need.active):
                return need.unverified
        poisons = [leaf for leaf in self.leaves if isinstance(leaf, Poison)]
        return reasons(leaf for leaf in poisons if self._can_run(leaf.when)) or None

    def _can_run(self, condition: Condition) -> bool:
        if self.runs.where(condition).point:
            return True
        if (self.running & self.space.model.converter.condition(condition)).is_empty():
            return False
        return not (has_products(self.leaves | condition.leaves) and self.runs.where(condition).is_refuted)

    @cached_property
    def in_subscripts(self) -> list[Unknown]:
        """The unknowns that have a say in the subscripts and sizes."""
        has_any = any(isinstance(leaf, Unknown) for leaf in self.breaks.leaves)
        return self._involved(self.breaking) if has_any else []

    @cached_property
    def in_guards(self) -> list[Unknown]:
        """The unknowns that have a say in whether it runs."""
        has_any = any(isinstance(leaf, Unknown) for leaf in self.scope.leaves)
        return self._involved(self._domain.runs) if has_any else []

    def _involved(self, points: isl.Set) -> list[Unknown]:
        own = (leaf for leaf in self.leaves if sets.involves(points, leaf.name))
        factors = {inner for leaf in own for inner in _factors(leaf)}
        return sorted((leaf for leaf in self.unknowns if leaf in factors), key=lambda leaf: leaf.serial)

    @property
    def is_in_doubt(self) -> bool:
        """Whether anything that is not known has a say."""
        return self.is_guarded or bool(self.in_subscripts or self.in_guards)

    def doubt(self) -> str:
        """Why it is unknown. The subscripts are blamed before the guards."""
        dropped = self.sliced.dropped if self.sliced else []
        try:
            with sets.budget():
                found = reasons(self.in_subscripts) or reasons(
                    [*self.in_guards, *dropped], self.unknown_guards
                )
        except sets.TooHard:
            found = ""
        return found or reasons([*self.unknowns, *dropped], self.unknown_guards)

    @cached_property
    def runs(self) -> Executions:
        runs = self.space.executions(self.scope)
        return runs if self._beyond_scope is TRUE else runs.where(self._beyond_scope)

    @cached_property
    def meaningful_runs(self) -> Executions:
        """Those that are defined, and those of a loop that is followed against its direction."""
        followed = (each.condition for each in self.scope.requirements if each.is_followed)
        return self.runs.where(any_of((self.required, negation(all_of(followed)))))

    @cached_property
    def breaks(self) -> Condition:
        return any_of(all_of((need.active, negation(_unproved(need.holds)))) for need in self.obligations)

    @cached_property
    def fails(self) -> Executions:
        return self.runs.where(self.breaks)

    @cached_property
    def fails_where_defined(self) -> Executions:
        return self.fails if self.required is TRUE else self.runs.where(self.required, self.breaks)

    def failing(self) -> Failing:
        """The parameter values with which it fails for some data. It must have no products."""

        def find() -> Projection:
            projected = self.space.project(self.failing_points)
            return Projection(projected, projected)

        failing = Failing(self.space, self.scope, find)
        failing.some, failing.finding_budget = self.fails, 1
        return failing

    def unproved(self) -> Failing:
        """The parameter values with which it may fail or be undefined."""
        bad = self.runs.where(any_of((self.breaks, negation(self.binding))))
        return self.failing_in(bad)

    def failing_in(self, bad: Executions) -> Failing:
        return Failing(self.space, self.scope, lambda: bad.projection(self.space.model.variables), bad)


def _unproved(condition: Condition) -> Condition:
    """Without the parts that hold in every iteration, each of which would be one more case to refute."""
    return all_of(filterfalse(is_proved, conjuncts([condition])))


def _can_fall_freely(side: Term, bound: frozenset[Atom]) -> bool:
    for atom, weight in side.parts:
        if isinstance(atom, Unknown) and atom.fact is None and atom not in bound:
            is_alone = not any(atom in other.leaves for other, _ in side.parts if other is not atom)
            if is_alone and (atom.term * weight).low <= -_FAR:
                return True
    return False


def _factors(leaf: Atom) -> frozenset[Atom]:
    """The leaves that give it its value. An unknown's other leaves only bound it."""
    return frozenset((leaf,)) if isinstance(leaf, Unknown) else leaf.leaves
