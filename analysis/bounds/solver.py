"""From obligations to a verdict, with isl.

Over parameters p, iterations i and unknown values u, let `runs` be where the op executes and `fails`
where it then breaks an obligation. The op is safe if `fails` is empty. Otherwise `must` is the set of
(p, i) that fail for every u. If `must` has every p that `fails` has, the unknown values decide nothing
and the answer is exact. If not, the op is out of bounds when no instance is in bounds, and else unknown.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import islpy as isl

from ..model.model import Model
from ..model.overflow import Poison
from ..model.scopes import Requirement, Scope
from ..model.wording import reasons
from ..presburger import sets
from ..presburger.conditions import TRUE, all_of, negation
from ..presburger.terms import Atom, is_undefined
from .counterexamples import Counterexamples, Violation
from .obligations import Obligation
from .outcomes import SAFE, Outcome, Verdict, unknown
from .parameter_space import ParameterSpace


class BoundsSolver:
    """Decides for the ops of one function. Without `trusting`, it ignores assumptions on the parameters."""

    def __init__(self, model: Model, trusting: bool = True) -> None:
        self.model = model
        self.converter = model.converter
        self.space = ParameterSpace(model, trusting)
        self._unavoidable: dict[Requirement, bool] = {}

    def outcome(
        self,
        scope: Scope,
        obligations: Sequence[Obligation],
        requirements: Sequence[Requirement] = (),
        unknown_guards: Sequence[str] = (),
    ) -> Outcome:
        requirements = [*scope.requirements, *requirements]
        try:
            with sets.budget():
                return self._outcome(
                    scope, obligations, requirements, [*scope.unknown_guards, *unknown_guards]
                )
        except sets.TooHard as error:
            return unknown(str(error))

    def _outcome(
        self,
        scope: Scope,
        obligations: Sequence[Obligation],
        requirements: Sequence[Requirement],
        guards: Sequence[str],
    ) -> Outcome:
        converter, project = self.converter, self.space.project
        domain, assumed, leaves = converter.domain(scope)
        required = all_of(requirement.condition for requirement in requirements)
        leaves = leaves.union(required.leaves, *(obligation.leaves for obligation in obligations))
        if undefined := [leaf for leaf in leaves if is_undefined(leaf)]:
            return unknown(reasons(undefined))

        known = self.space.context(leaves) & assumed
        runs = domain & known
        violations = [self._violation(obligation) for obligation in obligations]
        breaks = _in_some_lane(violations)
        fails, defined = runs & breaks, converter.condition(required)
        unverified = self._unverified(obligations, runs) or self._poison(leaves, runs)
        if (fails & defined).is_empty():
            reason = unverified or self._broken_requirement(requirements, fails)
            return unknown(reason) if reason else SAFE

        fails = fails.coalesce()
        failing = project(fails)
        unknowns = [leaf for leaf in leaves if leaf.is_unknown]
        must = sets.EMPTY if guards else _for_every(unknowns, fails, known)
        is_exact = must is fails or failing <= project(must)
        if not is_exact and not runs <= fails:
            reason = unverified or _undecided(unknowns, breaks, domain, guards)
            return Outcome(Verdict.UNKNOWN, reason, None if unverified or requirements else failing)
        is_always = project(runs) <= failing
        if unverified and not is_always:
            return unknown(unverified)

        instances = fails & must if is_exact and must is not fails else fails
        evidence = Counterexamples(
            self.space, scope, violations, runs, instances, defined, failing, leaves, is_exact, guards
        )
        return Outcome(Verdict.OUT_OF_BOUNDS if is_always else Verdict.CONDITIONAL, None, failing, evidence)

    def _violation(self, obligation: Obligation) -> Violation:
        if obligation.holds is TRUE:
            return Violation(obligation, sets.EMPTY)
        active = self.converter.condition(obligation.active)
        return Violation(obligation, active & self.converter.condition(obligation.holds, False))

    def _unverified(self, obligations: Sequence[Obligation], runs: isl.Set) -> str | None:
        """Why some obligation that applies cannot be stated."""
        for obligation in obligations:
            if obligation.unverified and not (runs & self.converter.condition(obligation.active)).is_empty():
                return obligation.unverified
        return None

    def _poison(self, leaves: Iterable[Atom], runs: isl.Set) -> str | None:
        """Why a value that the op depends on can be meaningless when it runs."""
        poisons = [leaf for leaf in leaves if isinstance(leaf, Poison)]
        reached = [leaf for leaf in poisons if not (runs & self.converter.condition(leaf.when)).is_empty()]
        return reasons(reached) or None

    def _broken_requirement(self, requirements: Sequence[Requirement], fails: isl.Set) -> str | None:
        """An op that fails only where the program is undefined is not safe, and nor is one that always is."""
        for requirement in requirements:
            if not fails.is_empty() or (requirement.is_binding and self._is_unavoidable(requirement)):
                return requirement.why
        return None

    def _is_unavoidable(self, requirement: Requirement) -> bool:
        """Whether it is broken with all parameter values that reach it, so that no caller can mend it."""
        if requirement not in self._unavoidable:
            domain, assumed, leaves = self.converter.domain(requirement.scope)
            leaves |= requirement.condition.leaves
            runs = domain & assumed & self.space.context(leaves)
            unknowns = [leaf.name for leaf in leaves if leaf.is_unknown]
            met = sets.without(runs & self.converter.condition(requirement.condition), unknowns)
            broken = sets.without(runs & self.converter.condition(negation(requirement.condition)), unknowns)
            reached = self.space.project(runs)
            self._unavoidable[requirement] = not reached.is_empty() and reached <= self.space.project(
                broken - met
            )
        return self._unavoidable[requirement]


def _in_some_lane(violations: Iterable[Violation]) -> isl.Set:
    breaks = sets.EMPTY
    for obligation, points in violations:
        breaks |= sets.without(points, (lane.name for lane in obligation.lanes))
    return breaks


def _for_every(unknowns: Sequence[Atom], points: isl.Set, known: isl.Set) -> isl.Set:
    """Where `points` holds for all values of the unknowns that `known` allows."""
    if not unknowns:
        return points
    names = [leaf.name for leaf in unknowns]
    return sets.without(points, names) - sets.without(known - points, names)


def _undecided(unknowns: Sequence[Atom], breaks: isl.Set, domain: isl.Set, guards: Sequence[str]) -> str:
    """The unknowns in the subscripts are blamed before those in the guards."""
    deciding = [leaf for leaf in unknowns if sets.involves(breaks, leaf.name)]
    guarding = [leaf for leaf in unknowns if sets.involves(domain, leaf.name)]
    return reasons(deciding) or reasons(guarding, guards) or reasons(unknowns)
