"""Gives each op of a function its check, by the cheapest way that is exact."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import filterfalse
from operator import attrgetter

from polyregion.affine.passes.lowering import as_called
from polyregion.affine.targets import Target, as_tree
from polyregion.affine.tree import Access, Call, Function, Module, Node, View
from polyregion.affine.tree.sizes import ArrayOp

from ..model import model_of
from ..model.assumptions.syntax import Assumption, AssumptionError, as_assumptions
from ..model.model import Model
from ..model.scopes import Requirement
from ..model.unchecked import unchecked_in, unchecked_outside_functions
from ..presburger import sets
from . import intervals
from .calls import check_call
from .checks import Check, Checks
from .failing import Failing
from .handed_views import doubt_handed_views
from .hosts import is_informative, shows_sizes
from .obligations import obligations, without_stretching
from .outcomes import SAFE, Outcome, unknown
from .solver import BoundsSolver
from .summaries import Summary

_source_order = attrgetter("node.start")


def check_bounds(target: Target, *, assume: str | Iterable[str] = ()) -> Checks:
    """A check for each access, view and call. Every verdict but `unknown` is exact.

    `target` is a module, a function, a path, text, a Python function or a Numba dispatcher.
    The result's `unchecked` lists what may go wrong and got no check.
    `assume` states facts about the arguments, such as `"%n <= dim(%A, 0)"`. One that cannot be read,
    fits no function or cannot hold raises AssumptionError, as does such a comment in the source.
    """
    target = as_tree(target)
    functions = target.functions if isinstance(target, Module) else [target]
    checker = Checker(as_assumptions(assume, functions))
    hosts = target.hosts if isinstance(target, Module) else ()
    found = (check for function in (*functions, *hosts) for check in checker.checks(function))
    checks = Checks(sorted(found, key=_source_order))
    checks._target, checks._assumed = target, tuple(given.text for given in checker.assumptions)
    for check in checks if checker.assumptions else ():
        check.assumed = checks._assumed
    unchecked = unchecked_in(functions, checker.assumptions)
    if isinstance(target, Module):
        unchecked += unchecked_outside_functions(target)
    checks.unchecked = sorted(unchecked, key=lambda entry: entry.start)
    return checks


class Checker:
    """Checks functions, callees before their callers, each of them once."""

    def __init__(
        self, assumptions: Sequence[Assumption] = (), leaves_out: Callable[[Node], bool] | None = None
    ) -> None:
        self.assumptions = assumptions
        self._leaves_out = leaves_out
        self._checks: dict[Function, list[Check] | AssumptionError] = {}
        self._summaries: dict[Function, Summary] = {}

    def model(self, function: Function) -> Model:
        return model_of(function, self.assumptions)

    def checks(self, function: Function) -> list[Check]:
        """In source order. Raises AssumptionError."""
        pending, entered = [function], set()
        while pending:
            current = pending[-1]
            if current in self._checks:
                pending.pop()
                continue
            try:
                model = self.model(current)
            except AssumptionError as error:
                self._checks[current] = error
                continue
            callees = _callees(model)
            if callees and current not in entered:
                entered.add(current)
                pending += [callee for callee in callees if callee not in entered]
                continue
            for callee in callees:
                self._summarize(callee)
            self._checks[current] = self._check_all(BoundsSolver(model))
        result = self._checks[function]
        if isinstance(result, AssumptionError):
            raise result
        return result

    def _summarize(self, function: Function) -> None:
        checks = self._checks.get(function)
        if function in self._summaries or not isinstance(checks, list):
            return
        solver = BoundsSolver(self.model(function), trusting=False)
        bare = self._check_all(solver) if solver.model.has_assumptions else checks
        self._summaries[function] = Summary(solver.model, checks, bare)

    def _check_all(self, solver: BoundsSolver) -> list[Check]:
        model, checks = solver.model, []
        shared: dict[Hashable, Outcome] = {}
        if model.function.is_host:
            calls = (check_call(solver, op, self._summaries) for op in _judged_calls(model))
            return sorted(filter(is_informative, calls), key=_source_order)
        for op in filterfalse(self._leaves_out, model.checked) if self._leaves_out else model.checked:
            if isinstance(op, Call):
                checks.append(check_call(solver, op, self._summaries))
                continue
            key = sharing_key(model, op)
            outcome = shared.get(key)
            if outcome is None:
                outcome = shared[key] = solver.boxes.outcome(op) or _decide(solver, op)
            checks.append(Check(op, outcome))
        doubt_handed_views(model, checks)
        checks.sort(key=_source_order)
        return checks


def _judged_calls(model: Model) -> Sequence[Call]:
    return [op for op in model.calls if not model.function.is_host or shows_sizes(model, op)]


def _callees(model: Model) -> list[Function]:
    """Those that have a body."""
    callees = map(as_called, _judged_calls(model))
    return [callee for callee in callees if callee and callee.regions]


def sharing_key(model: Model, op: Node) -> Hashable:
    """Equal for ops that are bound to get the same outcome."""
    if isinstance(op, Access) and op not in model.wide_accesses:
        return model.scopes[op], op.memref, op.wraps, *model.subscripts[op]
    return op


def _decide(solver: BoundsSolver, op: Node) -> Outcome:
    model = solver.model
    if intervals.is_plainly_safe(model, op):
        return SAFE
    try:
        with sets.budget():
            needed = obligations(model, op)
    except sets.TooHard as error:
        return unknown(str(error))
    scope, requirements = model.scopes[op], _requirements(model, op)
    is_plain = not (requirements or scope.requirements or model.has_undefined_values)
    is_untried = not intervals.is_ordinary(op, model)
    if (
        is_plain
        and is_untried
        and all(not need.unverified and intervals.is_proved(need.holds) for need in needed)
    ):
        return SAFE
    outcome = solver.outcome(op, needed, requirements)
    if isinstance(outcome.failing, Failing) and any(
        need.agreement and need.agreement.stretches for need in needed
    ):
        outcome.failing.find_stricter = lambda: (
            solver.outcome(op, without_stretching(needed), requirements).failing
        )
    return outcome


def _requirements(model: Model, op: Node) -> list[Requirement]:
    """What must hold for the memrefs that `op` uses or makes to mean anything."""
    values = (*op.operands, *op.results[:1]) if isinstance(op, View | ArrayOp) else op.operands
    buffers = [model.buffers[value] for value in values if value in model.buffers]
    return list(dict.fromkeys(need for buffer in buffers for need in buffer.requirements))
