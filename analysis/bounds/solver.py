"""From obligations to a verdict, with isl.

Over parameters p, iterations i and unknown values u, let `runs` be where the op executes and `fails`
where it then breaks an obligation. The op is safe if `fails` is empty. Otherwise `must` is the set of
(p, i) that fail for every u. If `must` has every p that `fails` has, the unknown values decide nothing
and the answer is exact. If not, the op is out of bounds when no instance is in bounds, and else unknown.

Where the op depends on products of variables, isl cannot say this much, and `products` decides.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import islpy as isl

from polyregion.affine.tree import Node

from ..model.executions import Executions, has_products
from ..model.invariants.inference import Invariants
from ..model.model import Model
from ..model.scopes import Requirement
from ..model.slicing import slice_of
from ..model.wording import reasons
from ..model.zones import ZoneDomains
from ..presburger import sets
from ..presburger.allowance import Allowance
from ..presburger.conditions import TRUE, all_of, negation
from ..presburger.terms import Atom, Term, is_undefined
from . import products
from .counterexamples import Counterexamples
from .data_tests import PossibleOverflow
from .doubts import is_plainly_unknown
from .element_conditions import undecided
from .failing import Failing
from .obligations import Obligation
from .outcomes import SAFE, Outcome, Verdict, unknown
from .parameter_space import ParameterSpace
from .questions import Question
from .slips.evidence import SlipOverflow, slips_in
from .slips.uses import Uses
from .zones.boxes import BoxSolver
from .zones.solver import ZoneSolver


class BoundsSolver:
    """Decides for the ops of one function. Without `trusting`, it ignores assumptions on the parameters."""

    def __init__(self, model: Model, trusting: bool = True) -> None:
        self.model = model
        self.converter = model.converter
        self.space = ParameterSpace(model, trusting)
        self.allowance = Allowance()
        self._invariants = Invariants(model, self.space.assumed)
        self._uses = Uses(model)
        self._unavoidable: dict[Requirement, bool] = {}

    @cached_property
    def _domains(self) -> ZoneDomains:
        return ZoneDomains(self.converter, self.space.assumed, self.model.variables.values())

    @cached_property
    def _zones(self) -> ZoneSolver:
        return ZoneSolver(self._domains)

    @cached_property
    def boxes(self) -> BoxSolver:
        return BoxSolver(self.space, self._domains)

    def outcome(
        self,
        op: Node,
        obligations: Sequence[Obligation],
        requirements: Sequence[Requirement] = (),
        unknown_guards: Sequence[str] = (),
    ) -> Outcome:
        scope = self.model.scopes[op]
        requirements = [*scope.requirements, *requirements]
        required = all_of(requirement.condition for requirement in requirements)
        binding = all_of(requirement.condition for requirement in requirements if requirement.is_binding)
        guards = [*scope.unknown_guards, *unknown_guards]
        question = Question(self.space, op, obligations, required, guards, binding=binding)
        outcome = self._decided(question, requirements)
        if outcome.verdict is Verdict.UNKNOWN and (slips := list(slips_in(self._uses, op))):
            overflow = SlipOverflow(question, self._uses, slips, self._invariants, outcome.overflow)
            return outcome._replace(overflow=overflow)
        return outcome

    def _decided(self, question: Question, requirements: Sequence[Requirement]) -> Outcome:
        scope = question.scope
        is_defined = not (requirements or self.model.has_undefined_values)
        if is_defined and (decided := self._zones.outcome(question)):
            return decided
        if not self.model.has_undefined_values and (sliced := slice_of(scope, question.subject)):
            outcome = self._with_invariants(replace(question, sliced=sliced), requirements)
            if not outcome.can_fail:
                return outcome
        return self._with_invariants(question, requirements)

    def executions(self, op: Node, about: Iterable[Term]) -> Executions:
        """Those of an op, with all that is known there of these terms."""
        scope = self.model.scopes[op]
        leaves = scope.leaves.union(*(term.leaves for term in about))
        known = [self.converter.fact(leaf) for leaf in sorted(leaves, key=lambda leaf: leaf.serial)]
        if not self._invariants.cursors.isdisjoint(leaves):
            known.append(self._invariants.at(op, leaves))
        return self.space.executions(scope).where(*known)

    def _with_invariants(self, question: Question, requirements: Sequence[Requirement]) -> Outcome:
        outcome = self._answer(question, requirements)
        if outcome.verdict is not Verdict.UNKNOWN or not self._has_cursors(question):
            return outcome
        invariant = self._invariants.at(question.op, question.leaves)
        if invariant is TRUE:
            return outcome
        if question.sliced:
            # The tests of the other cursors now bear on the subscripts too.
            about = invariant.leaves | question.subject
            question = replace(question, sliced=slice_of(self.model.scopes[question.op], about))
        # An invariant holds more values than the loop ever gives, so it can prove but not refute.
        better = self._answer(replace(question, invariant=invariant), requirements)
        if better.verdict is Verdict.SAFE:
            return better
        return outcome._replace(failing=better.failing or outcome.failing, overflow=better.overflow)

    def _has_cursors(self, question: Question) -> bool:
        """Whether invariants may help. They cannot if all that loops move is in guards that are far away."""
        if not self._invariants.cursors:
            return False
        return not self._invariants.cursors.isdisjoint(question.leaves)

    def _answer(self, question: Question, requirements: Sequence[Requirement]) -> Outcome:
        try:
            with self.allowance.budget():
                if undefined := [leaf for leaf in question.leaves if is_undefined(leaf)]:
                    return unknown(reasons(undefined))
                if not has_products(question.leaves | self.space.assumed.leaves):
                    return self._affine_outcome(question, requirements)
        except sets.TooHard as error:
            return unknown(str(error))
        try:
            with self.allowance.budget(products.BUDGET):
                if question.has_free_subscript and not question.runs.is_empty_to_isl():
                    return products.undecided_outcome(question)
                if products.is_proved(question.fails):
                    return self._proved(question, requirements, can_fail=False)
                outcome = products.unproved_outcome(question)
                if requirements and not outcome.can_fail and products.is_proved(question.fails_where_defined):
                    return self._proved(question, requirements, can_fail=True)
                return outcome
        except sets.TooHard as error:
            return unknown(str(error) if self.allowance.is_spent else products.too_hard(question.op))

    def _affine_outcome(self, question: Question, requirements: Sequence[Requirement]) -> Outcome:
        if is_plainly_unknown(question):
            return self._left_to_data(question, requirements, question.failing())
        if question.unknowns and question.fails_where_defined.is_empty_to_isl():
            can_fail = bool(requirements) and not question.fails.is_empty_to_isl()
            return self._proved(question, requirements, can_fail)
        project, runs = self.space.project, question.running
        fails = runs & question.breaking
        if (fails & question.defined).is_empty():
            return self._proved(question, requirements, bool(requirements) and not fails.is_empty())

        fails = fails.coalesce()
        projected = project(fails)
        failing = Failing(self.space, question.scope, projected)
        must = sets.EMPTY
        if not (question.is_guarded or self._is_avoided_by_data(question, fails, projected)):
            must = _for_every(question.unknowns, fails, question.known)
        is_exact = must is fails or projected <= project(must)
        if not is_exact and not runs <= fails:
            return self._left_to_data(question, requirements, failing)
        is_always = project(runs) <= projected
        if question.unverified and not is_always:
            return unknown(question.unverified)

        instances = fails & must if is_exact and must is not fails else fails
        evidence = Counterexamples(question, instances, is_exact)
        return Outcome(Verdict.OUT_OF_BOUNDS if is_always else Verdict.CONDITIONAL, None, failing, evidence)

    def _left_to_data(
        self, question: Question, requirements: Sequence[Requirement], failing: Failing
    ) -> Outcome:
        if question.unverified:
            return unknown(question.unverified)
        unproved = question.unproved() if requirements else failing
        return undecided(question, question.doubt, unproved, PossibleOverflow(question, failing))

    def _is_avoided_by_data(self, question: Question, fails: isl.Set, projected: isl.Set) -> bool:
        """Whether small values of the unknowns keep it from failing with some parameters of `projected`.

        That mostly shows the answer not to be exact, at far less cost than to try all values.
        """
        assumed = all_of(question.scope.local_assumptions).leaves
        free = [leaf for leaf in question.unknowns if leaf.fact is None and leaf not in assumed]
        for value in (0, 1) if free else ():
            points = fails
            for leaf in free:
                points = sets.at(points, leaf.name, min(max(value, leaf.low), leaf.high))
            if not projected <= sets.only(points, self.model.variables):
                return True
        return False

    def _proved(self, question: Question, requirements: Sequence[Requirement], can_fail: bool) -> Outcome:
        """An op that fails only where the program is undefined is not safe, and nor is one that always is."""
        if question.unverified:
            return unknown(question.unverified)
        for requirement in requirements:
            if can_fail or (requirement.is_binding and self._is_unavoidable(requirement)):
                return Outcome(Verdict.UNKNOWN, requirement.why, question.unproved())
        return SAFE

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


def _for_every(unknowns: Sequence[Atom], points: isl.Set, known: isl.Set) -> isl.Set:
    """Where `points` holds for all values of the unknowns that `known` allows."""
    if not unknowns:
        return points
    names = [leaf.name for leaf in unknowns]
    return sets.without(points, names) - sets.without(known - points, names)
