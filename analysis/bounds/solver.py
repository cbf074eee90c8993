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
from ..model.scopes import Requirement, Scope
from ..model.wording import reasons
from ..presburger import sets
from ..presburger.conditions import TRUE, all_of, negation
from ..presburger.terms import Atom, Unknown
from .checks import SAFE, Outcome, Verdict
from .obligations import Obligation
from .witness import Failure


def unknown(reason: str) -> Outcome:
    return Outcome(Verdict.UNKNOWN, reason)


class BoundsSolver:
    """Judges the ops of one function. Without `trusting`, it ignores assumptions on the parameters."""

    def __init__(self, model: Model, trusting: bool = True) -> None:
        self.model = model
        self.converter = model.converter
        self.trusting = trusting and bool(model.assumed)
        self._unavoidable: dict[Requirement, bool] = {}

    def outcome(
        self,
        scope: Scope,
        obligations: Sequence[Obligation],
        requirements: Sequence[Requirement] = (),
        doubts: Sequence[str] = (),
    ) -> Outcome:
        try:
            with sets.budget():
                return self._outcome(
                    scope, obligations, [*scope.requirements, *requirements], [*scope.unknown_guards, *doubts]
                )
        except sets.TooHard as error:
            return unknown(str(error))

    def context(self, leaves: Iterable[Atom]) -> isl.Set:
        """All that is known of these leaves before the function starts."""
        if not self.trusting:
            return self.converter.facts(leaves)
        return self.converter.facts({*leaves, *all_of(self.model.assumed).leaves}) & self.converter.assumed()

    def _outcome(
        self,
        scope: Scope,
        obligations: Sequence[Obligation],
        requirements: list[Requirement],
        doubts: list[str],
    ) -> Outcome:
        converter = self.converter
        domain, granted, leaves = converter.domain(scope)
        conditions = [part for found in obligations for part in (found.holds, found.active)]
        leaves = leaves.union(
            *(part.leaves for part in conditions), *(r.condition.leaves for r in requirements)
        )
        if senseless := [leaf for leaf in leaves if isinstance(leaf, Unknown) and leaf.is_undefined]:
            return unknown(reasons(senseless))
        known = self.context(leaves) & granted
        runs, parts = domain & known, [self._breaking(found) for found in obligations]
        breaks = sets.EMPTY
        for found, part in zip(obligations, parts, strict=True):
            breaks |= sets.without(part, (lane.name for lane in found.lanes))
        fails, valid = runs & breaks, converter.condition(all_of(r.condition for r in requirements))
        doubt = next(
            (
                o.doubt
                for o in obligations
                if o.doubt and not (runs & converter.condition(o.active)).is_empty()
            ),
            None,
        )
        if (fails & valid).is_empty():
            broken = (r for r in requirements if not fails.is_empty() or self._is_unavoidable(r))
            doubt = doubt or next((r.why for r in broken), None)
            return unknown(doubt) if doubt else SAFE
        fails = fails.coalesce()
        unknowns = {leaf.name: leaf for leaf in leaves if leaf.is_unknown}
        failing, must = self._parameters(fails), sets.EMPTY if doubts else fails
        if unknowns and not doubts:
            must = sets.without(fails, unknowns) - sets.without(known - fails, unknowns)
        is_exact = failing <= self._parameters(must)
        if not is_exact and not runs <= fails:
            deciding = [leaf for name, leaf in unknowns.items() if sets.involves(breaks, name)]
            guarding = [leaf for name, leaf in unknowns.items() if sets.involves(domain, name)]
            reason = doubt or reasons(deciding) or reasons(guarding, doubts) or reasons(unknowns.values())
            return Outcome(Verdict.UNKNOWN, reason, failing=None if doubt or requirements else failing)
        always = self._parameters(runs) <= failing
        if doubt and not always:
            return unknown(doubt)
        certain = fails & must if is_exact else fails
        failure = Failure(self.model, scope, list(zip(obligations, parts, strict=True)), runs, leaves)
        failure.instances = certain if (certain & valid).is_empty() else certain & valid
        failure.unknown_guards = None if is_exact else doubts
        witness, detail = failure.explain({})
        verdict = Verdict.OUT_OF_BOUNDS if always else Verdict.CONDITIONAL
        return Outcome(verdict, None, self.complement(failing), witness, detail, failing, failure)

    def _breaking(self, obligation: Obligation) -> isl.Set:
        if obligation.holds is TRUE:
            return sets.EMPTY
        return self.converter.condition(obligation.active) & self.converter.condition(obligation.holds, False)

    def _parameters(self, points: isl.Set) -> isl.Set:
        return sets.only(points, self.model.variables).coalesce()

    def complement(self, failing: isl.Set, given: isl.Set = sets.UNIVERSE) -> isl.Set:
        """The other parameter values, in the fewest words, over the parameters that matter."""
        variables = self.model.variables
        context = self.context(variables[name] for name in sets.names_of(failing)) & given
        rest = (context - failing).coalesce().gist(context).coalesce()
        return sets.ordered(rest, [name for name in variables if sets.involves(rest, name)])

    def _is_unavoidable(self, requirement: Requirement) -> bool:
        """Whether it is broken with all parameter values that reach it, so that no caller can mend it."""
        if requirement not in self._unavoidable:
            domain, granted, leaves = self.converter.domain(requirement.scope)
            leaves |= requirement.condition.leaves
            runs = domain & granted & self.context(leaves)
            unknowns = [leaf.name for leaf in leaves if leaf.is_unknown]
            met, broken = (
                sets.without(runs & self.converter.condition(condition), unknowns)
                for condition in (requirement.condition, negation(requirement.condition))
            )
            reached = self._parameters(runs)
            self._unavoidable[requirement] = not reached.is_empty() and reached <= self._parameters(
                broken - met
            )
        return self._unavoidable[requirement]
