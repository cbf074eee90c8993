"""The verdict on a call: do its arguments avoid every parameter value with which the callee fails?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import islpy as isl

from polyregion.affine.tree import Call, Value
from polyregion.affine.tree.types import MemRefType

from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import InSet, negation
from ..presburger.terms import Term
from .checks import Check, Outcome, Verdict
from .obligations import Obligation, whole_in_allocation
from .solver import BoundsSolver, unknown


class Summary:
    """What callers need to know of a function: the parameter values with which it `must` or `may` fail.

    Its assumptions are no help here, since a caller might break them: `bare` are its checks without them.
    """

    def __init__(self, model: Model, checks: Sequence[Check], bare: Sequence[Check]) -> None:
        self.model = model
        self.must = self.may = sets.EMPTY
        self.failing: list[Check] = []
        self.unknown: list[Check] = []
        for trusted, check in zip(checks, bare, strict=True):
            if check.verdict is Verdict.UNKNOWN and trusted.verdict is not Verdict.UNKNOWN:
                self.may |= model.converter.assumed().complement()
                check = trusted
            failing = check.outcome.failing
            if check.verdict is Verdict.UNKNOWN:
                self.unknown.append(check)
            elif failing is not None:
                self.failing.append(check)
                if check.outcome.is_certain:
                    self.must = (self.must | failing).coalesce()
                else:
                    self.may = (self.may | failing).coalesce()

    def first_failure(self, arguments: dict[str, int], is_certain: bool) -> Check | None:
        """The check that fails first with these parameters, with its witness for them."""
        found = []
        for check in self.failing:
            failure = check.outcome.failure
            assert failure is not None
            instances = failure.instances
            for name, value in arguments.items():
                instances = sets.fixed(instances, name, value)
            if not instances.is_empty() and (failure.unknown_guards is None or not is_certain):
                witness, detail = failure.explain(arguments)
                found.append(Check(check.node, check.outcome._replace(witness=witness, detail=detail)))
        return min(found, key=_time, default=None)


def _time(check: Check) -> list[int]:
    """When a witness happens: positions in the source, alternating with induction variables."""
    steps = zip(check.node.loops, check.witness.iteration.values() if check.witness else (), strict=True)
    time = [part for loop, step in steps for part in (loop.op.start, -step if loop.descending else step)]
    return [*time, check.node.start]


def check_call(judge: BoundsSolver, op: Call, summaries: dict[object, Summary]) -> Check:
    """`summaries` has one for each function that is finished, so a callee without one is recursive."""
    callee, model = op.callee, judge.model
    if callee is None:
        is_python = op.source.language == "python"
        return Check(
            op, unknown(f"{op.symbol} cannot be followed" if is_python else f"@{op.symbol} is not declared")
        )
    if not callee.regions:
        return Check(op, unknown(f"{callee.label} has no body"))
    summary = summaries.get(callee)
    if summary is None:
        return Check(op, unknown(f"the call of {callee.label} is recursive, or {callee.label} has errors"))
    arguments = _arguments(model, op, summary)
    if arguments is None:
        return Check(op, unknown(f"the arguments do not fit those of {callee.label}"))
    scope = model.scopes[op]

    def against(failing: isl.Set, *doubts: str) -> Outcome:
        holds = negation(InSet(failing, arguments))
        return judge.outcome(scope, [Obligation("call", None, None, holds)], (), doubts)

    outcome = against(summary.must)
    if outcome.verdict is Verdict.SAFE and not summary.may.is_empty():
        outcome = against(summary.may, f"{callee.label} gets as far as the access that fails")
    if outcome.witness:
        return Check(op, _with_inner_failure(op, outcome, summaries))
    check = Check(op, outcome._replace(failing=None))
    check.meets_precondition = outcome.verdict is Verdict.SAFE
    if check.meets_precondition:
        check.outcome = _overrunning_argument(judge, op) or _undecided(summary, against) or outcome
    return check


def _overrunning_argument(judge: BoundsSolver, op: Call) -> Outcome | None:
    """The callee trusts each memref to hold its shape, which a view need not."""
    for value in op.operands:
        if isinstance(value.type, MemRefType):
            inside = list(whole_in_allocation(value, judge.model.buffer(value)))
            if inside and judge.outcome(judge.model.scopes[op], inside).verdict is not Verdict.SAFE:
                return unknown(f"{value} is a view that may leave its allocation")
    return None


def _undecided(summary: Summary, against: Callable[[isl.Set], Outcome]) -> Outcome | None:
    """An unknown check makes the call unknown, unless these arguments prove that check safe after all."""
    first, failing = None, sets.EMPTY
    for check in summary.unknown:
        own = check.outcome.failing
        found = check.outcome if own is None else against(own)
        if found.verdict is not Verdict.SAFE:
            first = first or unknown(
                f"{summary.model.function.label} has an unknown check at line {check.line}"
            )
            if found.failing is None:
                return first
            failing = (failing | found.failing).coalesce()
    return first and first._replace(failing=failing)


def _arguments(model: Model, op: Call, summary: Summary) -> dict[str, Term] | None:
    """The caller's term for each of the callee's parameters."""
    formal = summary.model.function.arguments
    if len(formal) != len(op.operands):
        return None
    actual = dict(zip(formal, op.operands, strict=True))
    for declared, passed in actual.items():
        if isinstance(declared.type, MemRefType) and declared.type.shape is not None:
            shape = model.buffer(passed).shape if isinstance(passed.type, MemRefType) else None
            if shape is None or len(shape) != declared.type.rank:
                return None
            if any(
                size not in (None, term.value) for size, term in zip(declared.type.shape, shape, strict=True)
            ):
                return None
    return {
        p.name: model.term(actual[p.argument])
        if p.dimension is None
        else (model.buffer(actual[p.argument]).shape or ())[p.dimension]
        for p in summary.model.parameters
    }


def _with_inner_failure(op: Call, outcome: Outcome, summaries: dict[object, Summary]) -> Outcome:
    """Follow the witness down the calls to the access that fails, whose index and shape it then takes."""
    assert outcome.witness and outcome.detail
    inner, path, assumes = Check(op, outcome), [], list(outcome.witness.assumes)
    try:
        with sets.budget(10):
            while isinstance(inner.node, Call):
                assert inner.outcome.detail and inner.outcome.detail.arguments is not None
                path.append(inner.node)
                summary, is_certain = summaries[inner.node.callee], inner.outcome.is_certain
                found = summary.first_failure(inner.outcome.detail.arguments, is_certain)
                if found is None or found.witness is None:
                    return unknown(
                        f"the arguments may break what {summary.model.function.label} takes for granted"
                    )
                inner, assumes = found, assumes + found.witness.assumes
    except sets.TooHard as error:
        return unknown(str(error))
    assert inner.witness and inner.outcome.detail
    witness = replace(outcome.witness, index=inner.witness.index, shape=inner.witness.shape, assumes=assumes)
    allocation = inner.outcome.detail.allocation
    memref: Value | None = allocation.value if allocation else None
    for call in reversed(path):
        formal = call.callee.arguments if call.callee else ()
        memref = call.operands[formal.index(memref)] if memref in formal else None
    return outcome._replace(witness=witness, detail=outcome.detail._replace(inner=inner, memref=memref))
