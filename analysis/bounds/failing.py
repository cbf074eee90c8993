"""The parameter values with which one op fails, and the conditions that keep it from that."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import islpy as isl

from ..model.executions import Executions
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.conditions import Condition, all_of, negation
from ..presburger.covers import Case, cover
from ..presburger.nonlinear.projection import Projection
from ..presburger.nonlinear.prover import PROOF_STEPS, refutes
from ..presburger.nonlinear.systems import Fuel
from ..presburger.terms import Division
from .necessary import NecessaryCondition
from .parameter_space import ParameterSpace
from .sufficient import Needs, needs_text, sufficient_clauses, usual

#: The verdict has been given by the time that it is explained, so explaining may cost more than deciding.
EXPLAINING_BUDGET = 20
#: Real code has thousands of unknown checks, and a condition that is hard to find is seldom of use.
UNKNOWN_BUDGET = 0.25


class Failing:
    """An op in `scope` fails with each point of `least`, and with none outside `most`.

    They differ only where products of variables make them hard to find. Nothing is found until it is read.
    """

    def __init__(
        self,
        space: ParameterSpace,
        scope: Scope,
        find: isl.Set | Callable[[], Projection],
        bad: Executions | None = None,
    ) -> None:
        self.space = space
        self.scope = scope
        self._find = find
        #: For each thing that is worked out from it.
        self.budget: float = EXPLAINING_BUDGET
        #: For finding `least` and `most`, where that may take more.
        self.finding_budget: float = 0
        #: Whether unknown values have a say. Empty arrays are then often all that the parameters can offer.
        self.rests_on_data = False
        #: Where the op is not proved safe, if that is more than where it fails.
        self.unproved: Failing | None = None
        #: Whether it is such a call that its callee's unknown checks may fail outside `most`.
        self.is_in_doubt: Callable[[], bool] = lambda: False
        #: If there are products, the executions that a sufficient condition must be proved to rule out.
        self.bad = bad
        #: Executions whose parameter values are all in `most`.
        self.some = bad
        #: Where it fails a stricter obligation, whose condition is simpler to state.
        self.find_stricter: Callable[[], Failing | RecordedFailing | None] | None = None
        #: Where the parameters alone cannot make it safe, what may with the elements of the arguments.
        self.find_element_needs: Callable[[], Needs | None] | None = None

    @cached_property
    def _projection(self) -> Projection:
        if isinstance(self._find, isl.Set):
            return Projection(self._find, self._find)
        try:
            with sets.budget(max(self.budget, self.finding_budget)):
                least, most = found = self._find()
                if found.is_exact or self.space.is_subset(most, least):
                    return Projection(least, least)
                return found
        except sets.TooHard:
            return Projection(sets.EMPTY, sets.UNIVERSE)

    @property
    def least(self) -> isl.Set:
        return self._projection.least

    @property
    def most(self) -> isl.Set:
        return self._projection.most

    @property
    def is_exact(self) -> bool:
        return self._projection.is_exact

    @cached_property
    def cases(self) -> list[Case]:
        """`most` in few words. Raises TooHard."""
        with sets.budget(self.budget):
            return cover(self.most, self.space.context_of(self.most))

    @cached_property
    def outside(self) -> isl.Set | None:
        """The parameter values that are not in `most`."""
        try:
            with sets.budget(self.budget):
                return self.space.complement(self.most)
        except sets.TooHard:
            return None

    @cached_property
    def safe_when(self) -> isl.Set | None:
        return self.unproved.outside if self.unproved and self.is_in_doubt() else self.outside

    @property
    def safe_when_exact(self) -> bool:
        is_exact = self.safe_when is not None and self.is_exact and not self.is_in_doubt()
        return is_exact and not self.space.has_products(self.most)

    @cached_property
    def clauses(self) -> list[Case] | None:
        """Cases to avoid, so that the op runs and does not fail. None if there is no such way."""
        return self._clauses(for_usual_sizes=False)

    def _clauses(self, for_usual_sizes: bool) -> list[Case] | None:
        space, scope, most = self.space, self.scope, self.most
        try:
            with sets.budget(self.budget):
                runs = space.executions(scope).where(*(need.condition for need in scope.requirements))
                if for_usual_sizes:
                    runs = usual(
                        space,
                        runs,
                        {size for size in space.model.sizes if sets.involves(most, size.name)},
                    )
                clauses = sufficient_clauses(space, runs, self.cases)
                return clauses if clauses is None or self._is_ruled_out_by(clauses) else None
        except sets.TooHard:
            return None

    @cached_property
    def avoided(self) -> list[list[Condition]] | None:
        """The comparisons of each of the `clauses`, if they are just what it fails with where it runs."""
        if not self.is_exact or self.clauses is None:
            return None
        try:
            with sets.budget(self.budget):
                return list(map(self.space.comparisons, self.clauses))
        except sets.TooHard:
            return None

    def _has_two_divisions(self, comparison: isl.Constraint) -> bool:
        """Such a comparison is of no use to a reader, and is hard to prove anything from."""
        atoms = self.space.atoms(Case.of([comparison]).points).values()
        return len({leaf for atom in atoms for leaf in atom.leaves if isinstance(leaf, Division)}) > 1

    def _is_ruled_out_by(self, clauses: list[Case]) -> bool:
        """With room to spare, since the condition will be spelled otherwise when it is read back."""
        if self.bad is None:
            return True
        if any(self._has_two_divisions(part) for case in clauses for part in case.constraints):
            return False
        avoids = all_of(negation(self.space.membership(case.points)) for case in clauses)
        return refutes(self.bad.converter, self.bad.assuming(avoids).conditions, Fuel(PROOF_STEPS // 2))

    @cached_property
    def needs(self) -> Needs | None:
        stricter = self.find_stricter() if self.find_stricter else None
        if isinstance(stricter, Failing) and stricter.needs:
            return stricter.needs
        if self.unproved:
            return self.unproved.needs
        clauses = self._clauses(for_usual_sizes=True) if self.rests_on_data else self.clauses
        if clauses is not None:
            return Needs(clauses, [])
        return self.find_element_needs() if self.find_element_needs else None

    @cached_property
    def safe_if(self) -> str | None:
        return needs_text(self.space, [(self.scope, self.needs)])

    @cached_property
    def only_if_running(self) -> str | None:
        """What it needs in order not to fail, but for the cases in which it does not run."""
        return needs_text(
            self.space, [(self.scope, None if self.clauses is None else Needs(self.clauses, []))]
        )

    @property
    def only_if(self) -> str | None:
        """What it needs in order not to fail, if that is known exactly."""
        return NecessaryCondition(self.space.model, [self.least]).text if self.is_exact else None

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordedFailing, (self.safe_when, self.safe_when_exact, self.safe_if, self.only_if)


class RecordedFailing(NamedTuple):
    """What has been worked out from a `Failing`, and needs no model any more."""

    safe_when: isl.Set | None
    safe_when_exact: bool
    safe_if: str | None
    only_if: str | None
