"""The verdict on a call: do its arguments avoid every parameter value with which the callee fails?"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import prod
from operator import gt

import islpy as isl

from polyregion.affine.passes.lowering import as_called
from polyregion.affine.tree import Call, Function, Value
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.types import ShapedType

from ..model.effects.arguments import passed_terms
from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import at_least, negation
from ..presburger.covers import union
from ..presburger.nonlinear.projection import Projection
from ..presburger.points import Point
from ..presburger.terms import ZERO, Atom, Term, maximum
from .checks import Check
from .counterexamples import Counterexamples
from .data_tests import PossibleOverflow
from .failing import UNKNOWN_BUDGET, Failing
from .obligations import Obligation, whole_in_allocation
from .outcomes import SAFE, Limit, Outcome, Verdict, unknown
from .parameter_space import ParameterSpace
from .passed_elements import PassedElements
from .solver import BoundsSolver
from .sufficient import ElementBound, Needs
from .summaries import CallFailure, PossibleCallOverflow, Summary

#: With more cases in which a callee is not proved safe, the call gets no `safe_if`.
_MAX_CASES = 16


def check_call(solver: BoundsSolver, op: Call, summaries: Mapping[Function, Summary]) -> Check:
    """`summaries` has one for each function that is finished, so a callee without one is recursive."""
    check = _check_against_callee(solver, op, summaries)
    if op.declared is None or check.verdict is not Verdict.UNKNOWN:
        return check
    # It is declared to stay inside what it is given, and nothing shows that it does not.
    return Check(op, _doubt(_overruns(solver, op)) or SAFE)


def _check_against_callee(solver: BoundsSolver, op: Call, summaries: Mapping[Function, Summary]) -> Check:
    callee, model = as_called(op), solver.model
    if callee is None:
        return Check(op, unknown(op.notation.unresolved(op.symbol)))
    if callee in callee.part.broken:
        return Check(op, unknown(f"{callee.label} could not be read"))
    if not callee.regions:
        return Check(op, unknown(f"{callee.label} has no body"))
    if _exceeds_the_hardware(model, op, callee):
        return Check(op, unknown("its blocks are larger than a GPU allows"))
    summary = summaries.get(callee)
    if summary is None:
        return Check(op, unknown(f"the call of {callee.label} is recursive, or {callee.label} has errors"))
    arguments = passed_terms(model, op, summary.model)
    if arguments is None:
        return Check(op, unknown(f"the arguments do not fit those of {callee.label}"))

    for parameter in summary.model.parameters:
        if parameter.dimension is not None:
            arguments[parameter.name] = _passed_size(solver, op, arguments[parameter.name])
    return _CallSite(solver, op, summary, arguments).check()


class _CallSite:
    """A call, with the terms that it passes for the parameters of its callee's summary."""

    def __init__(
        self, solver: BoundsSolver, op: Call, summary: Summary, arguments: Mapping[str, Term]
    ) -> None:
        self._solver = solver
        self._op = op
        self._summary = summary
        self._arguments = arguments
        self._label = summary.model.function.label
        self._overruns = _overruns(solver, op)
        self._elements = PassedElements(solver, op, summary.model, arguments)
        self._not_proved = Failing(solver.space, solver.model.scopes[op], self._unproved)
        self._not_proved.rests_on_data = bool(self._overruns or summary.unknown)
        self._not_proved.find_element_needs = self._element_needs

    def check(self) -> Check:
        op, summary = self._op, self._summary
        outcome = self._against(summary.must)
        if outcome.verdict is Verdict.SAFE and not summary.may.is_empty():
            outcome = self._against(summary.may, f"{self._label} gets as far as the access that fails")
        if isinstance(outcome.evidence, Counterexamples) and isinstance(outcome.failing, Failing):
            failure = CallFailure(op, outcome.evidence, summary, self._remaining_doubt)
            return Check(op, self._failed(outcome, outcome.failing, failure))

        self._not_proved.budget, self._not_proved.rests_on_data = UNKNOWN_BUDGET, True
        overflow = None
        if isinstance(outcome.overflow, PossibleOverflow) and summary.has_examples:
            overflow = PossibleCallOverflow(op, outcome.overflow, summary)
        meets_precondition = outcome.verdict is Verdict.SAFE
        if meets_precondition:
            outcome = _doubt(self._overruns) or self._undecided or outcome
        if outcome.verdict is not Verdict.SAFE:
            outcome = outcome._replace(failing=self._not_proved, overflow=overflow)
        check = Check(op, outcome)
        check.meets_precondition = meets_precondition
        return check

    def _against(self, failing: isl.Set, *unknown_guards: str) -> Outcome:
        """Whether the arguments avoid these values of the callee's parameters."""
        is_among = ParameterSpace(self._summary.model).membership(failing, self._arguments)
        avoids = Obligation(Limit.CALL, None, None, negation(is_among))
        return self._solver.outcome(self._op, [avoids], (), unknown_guards)

    def _avoids(self, points: isl.Set) -> bool:
        return points is not sets.UNIVERSE and self._against(points).verdict is Verdict.SAFE

    @cached_property
    def _undecided(self) -> Outcome | None:
        """An unknown check makes the call unknown, unless these arguments prove that check safe after all."""
        for check in sorted(self._summary.unknown, key=_cost):
            is_avoided = not self._is_seen_to_fail(check) and self._avoids(check.outcome.unproved)
            if not (is_avoided or self._meets_needs_of(check)):
                callee = self._summary.model.function
                where = "" if callee.source.path == self._op.source.path else f" of {callee.source.path}"
                return unknown(f"{callee.label} has an unknown check at line {check.line}{where}")
        return None

    def _remaining_doubt(self) -> Check | None:
        """What the call would be if its callee had only its unknown checks, unless that is safe."""
        outcome = self._undecided
        return Check(self._op, outcome._replace(failing=self._not_proved)) if outcome else None

    def _is_seen_to_fail(self, check: Check) -> bool:
        """The fast path: with the arguments of one execution of the call, a search makes the check fail."""
        failing, callee = check.outcome.failing, self._summary.model
        if not (isinstance(failing, Failing) and failing.some and (point := self._some_execution)):
            return False
        passed: dict[Atom, int] = {
            callee.variables[name]: point.value(term) for name, term in self._arguments.items()
        }
        points = callee.converter.points
        return points.near(points.at(passed), failing.some.conditions, fixed=passed) is not None

    @cached_property
    def _some_execution(self) -> Point | None:
        return self._solver.executions(self._op, self._arguments.values()).point

    def _meets_needs_of(self, check: Check) -> bool:
        needs = _needs(check.outcome) if self._elements.are_known else None
        if needs is None or not all(map(self._elements.meet, needs.bounds)):
            return False
        return all(self._avoids(case.points) for case in needs.cases)

    def _failed(self, outcome: Outcome, found: Failing, failure: CallFailure) -> Outcome:
        """The outcome of a call whose arguments can be ones with which the callee fails."""
        summary, space = self._summary, self._solver.space
        if not summary.has_examples and failure.example is None:
            reason = f"the arguments may break what {self._label} takes for granted"
            return Outcome(Verdict.UNKNOWN, reason, self._not_proved)
        failing = found
        if not summary.is_exact:
            least = found.least if failure.is_certain else sets.EMPTY
            wider = self._against(summary.must | summary.may)
            failing = Failing(space, found.scope, lambda: Projection(least, wider.unproved))
        if self._overruns:
            inner = failing
            failing = Failing(
                space, found.scope, lambda: Projection(inner.least, self._or_overrun(inner.most))
            )
        failing.unproved, failing.is_in_doubt = self._not_proved, lambda: self._undecided is not None
        return outcome._replace(failing=failing, evidence=failure)

    @cached_property
    def _against_unproved(self) -> Outcome | None:
        """None if sizes and numbers cannot make the callee safe, or only in too many cases."""
        summary = self._summary
        if any(map(_is_beyond_callers, sorted(summary.unknown, key=_cost))):
            return None
        if summary.unknown and summary.unproved.n_basic_set() > _MAX_CASES:
            return None
        return self._against(summary.unproved)

    def _unproved(self) -> Projection:
        outcome = self._against_unproved
        return Projection(sets.EMPTY, self._or_overrun(outcome.unproved) if outcome else sets.UNIVERSE)

    def _element_needs(self) -> Needs | None:
        """What keeps it safe where it passes loaded numbers, views that those select, or arrays of them."""
        found = self._of_callee()
        if found is None:
            return None
        avoided, bounds = found
        needs = Needs([], bounds)
        for outcome in (self._against(avoided), *self._overruns.values()):
            more = Needs([], []) if outcome.verdict is Verdict.SAFE else _needs(outcome)
            if more is None:
                return None
            needs.cases.extend(more.cases)
            needs.bounds.extend(more.bounds)
        return needs if needs.cases or needs.bounds else None

    def _of_callee(self) -> tuple[isl.Set, list[ElementBound]] | None:
        """The values of its parameters to avoid, and the bounds that the caller's arguments must meet."""
        summary = self._summary
        avoided, bounds = [summary.must, summary.may], []
        for check in sorted(summary.unproved_checks, key=_cost):
            needs = _needs(check.outcome)
            if needs is None:
                return None
            avoided += [case.points for case in needs.cases] if needs.bounds else [check.outcome.unproved]
            bounds += [
                self._elements.lifted(bound) for bound in needs.bounds if not self._elements.meet(bound)
            ]
        points = union(avoided).coalesce()
        if None in bounds or points.n_basic_set() > _MAX_CASES:
            return None
        return points, list(filter(None, bounds))

    def _or_overrun(self, points: isl.Set) -> isl.Set:
        return union([points, *(overrun.unproved for overrun in self._overruns.values())])


def _exceeds_the_hardware(model: Model, op: Call, kernel: Function) -> bool:
    """A kernel's checks say nothing of such a launch, which mostly has its grid and block swapped."""
    if not (isinstance(op, KernelCall) and kernel.max_block_sizes):
        return False
    least = [max(model.term(size).low, 1) for size in op.sizes[-len(kernel.max_block_sizes) :]]
    return prod(least) > max(kernel.max_block_sizes) or any(map(gt, least, kernel.max_block_sizes))


def _passed_size(solver: BoundsSolver, op: Call, size: Term) -> Term:
    """A summary says nothing of negative sizes. A memref that has one holds no element."""
    if size.low >= 0:
        return size
    is_valid = Obligation(Limit.CALL, None, None, at_least(size, 0))
    return size if solver.outcome(op, [is_valid]).verdict is Verdict.SAFE else maximum([size, ZERO])


def _overruns(solver: BoundsSolver, op: Call) -> dict[Value, Outcome]:
    """The views that it passes and that may not hold their shape, as the callee trusts them to."""
    found = {}
    for value in op.operands:
        if isinstance(value.type, ShapedType):
            inside = list(whole_in_allocation(value, solver.model.buffer(value)))
            if inside and (outcome := solver.outcome(op, inside)).verdict is not Verdict.SAFE:
                found[value] = outcome
    return found


def _doubt(overruns: Mapping[Value, Outcome]) -> Outcome | None:
    for value in overruns:
        return unknown(f"{value} is a view that may leave its allocation")
    return None


def _needs(outcome: Outcome) -> Needs | None:
    return outcome.failing.needs if isinstance(outcome.failing, Failing) else None


def _cost(check: Check) -> tuple[bool, bool]:
    """To find with which parameters it is safe: none if nothing is known of it, and most for a call."""
    return check.outcome.failing is not None, isinstance(check.node, Call)


def _is_beyond_callers(check: Check) -> bool:
    """Whether sizes and numbers can make an unknown check safe only by keeping it from running."""
    failing = check.outcome.failing
    return not isinstance(failing, Failing) or failing.most is sets.UNIVERSE or failing.clauses is None
