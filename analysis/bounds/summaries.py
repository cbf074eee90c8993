"""What callers need to know of a function, and the evidence for a call that fails inside it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import islpy as isl

from polyregion.affine.passes.lowering import as_called
from polyregion.affine.tree import Call, Value

from ..model.model import Model
from ..presburger import sets
from ..presburger.covers import union
from .checks import Check
from .counterexamples import Counterexamples
from .data_tests import PossibleOverflow
from .failing import EXPLAINING_BUDGET, Failing
from .outcomes import Example, Explained, Recorded, Verdict


class Summary:
    """The parameter values with which a function `must` or `may` fail.

    Its assumptions are no help here, since a caller might break them: `bare` are its checks without them.
    """

    def __init__(self, model: Model, checks: Sequence[Check], bare: Sequence[Check]) -> None:
        self.model = model
        self.must = self.may = sets.EMPTY
        #: With one for each call that fails with some parameter values, and is not proved with the others.
        self.unknown: list[Check] = []
        #: Whether there is sure to be a failing execution for each point of `must` and `may`.
        self.has_examples = True
        #: Whether it is known exactly with which parameter values each failing check fails.
        self.is_exact = True
        self._failing: list[tuple[Check, Counterexamples | CallFailure]] = []
        for trusted, check in zip(checks, bare, strict=True):
            if check.verdict is Verdict.UNKNOWN and trusted.verdict is not Verdict.UNKNOWN:
                self.may |= model.converter.assumed().complement()
                self.has_examples = False
                self._add(trusted)
            else:
                self._add(check)

    def _add(self, check: Check) -> None:
        verdict, failing, evidence = check.verdict, check.outcome.failing, check.outcome.evidence
        if verdict is Verdict.UNKNOWN:
            self.unknown.append(check)
        elif isinstance(failing, Failing):
            assert isinstance(evidence, Counterexamples | CallFailure)
            self._failing.append((check, evidence))
            if isinstance(evidence, CallFailure) and (doubt := evidence.remaining_doubt()):
                self.unknown.append(doubt)
            self.is_exact &= failing.is_exact
            self.has_examples &= evidence.covers_failing
            if evidence.is_certain:
                self.must = (self.must | failing.least).coalesce()
            if not (evidence.is_certain and failing.is_exact):
                self.may = (self.may | failing.most).coalesce()

    @cached_property
    def unproved(self) -> isl.Set:
        """The parameter values outside which all of its checks are proved safe."""
        return union([self.may, *(check.outcome.unproved for check in self.unproved_checks)]).coalesce()

    @property
    def unproved_checks(self) -> list[Check]:
        return [*self.unknown, *(check for check, _ in self._failing)]

    def first_failure(self, arguments: Mapping[str, int], is_certain: bool) -> tuple[Check, Example] | None:
        """The check that fails first with these parameters, and how. A call is not followed."""
        found, arguments = [], {name: arguments[name] for name in self.model.variables}
        for check, evidence in self._failing:
            own = evidence.at_the_call if isinstance(evidence, CallFailure) else evidence
            if (own.is_certain or not is_certain) and (example := own.example_with(arguments)):
                found.append((check, example))
        time = self.model.schedule.time
        return min(found, key=lambda pair: time(pair[0].node, pair[1].witness.iteration), default=None)


@dataclass(eq=False)
class CallFailure(Explained):
    """The `Evidence` for a call. Its witness has the index and shape of the access that fails."""

    call: Call
    at_the_call: Counterexamples
    callee: Summary
    #: Gives the call as an unknown check, if it may also fail in other ways.
    remaining_doubt: Callable[[], Check | None] = lambda: None

    @property
    def is_certain(self) -> bool:
        return self.at_the_call.is_certain

    @property
    def covers_failing(self) -> bool:
        return self.at_the_call.covers_failing and self.callee.has_examples

    @cached_property
    def example(self) -> Example | None:
        return self._followed(self.at_the_call.example)

    @cached_property
    def shown(self) -> Example | None:
        if self.example is None:
            return None
        [avoids] = self.at_the_call.question.obligations
        sizes = {size.name for size in self.callee.model.parameters if size.dimension is not None}
        passed = [term for name, term in avoids.arguments.items() if name in sizes]
        return self._followed(self.at_the_call.most_telling(passed)) or self.example

    def _followed(self, outer: Example | None) -> Example | None:
        """An example at the call, with the access that then fails."""
        try:
            with sets.budget(EXPLAINING_BUDGET):
                return self._into_callees(outer) if outer else None
        except sets.TooHard:
            return None

    def _into_callees(self, outer: Example) -> Example | None:
        example = outer
        failure: object = self
        path, assumes = [], list(outer.witness.assumes)
        while isinstance(failure, CallFailure):
            assert example.detail.arguments is not None
            path.append(failure.call)
            found = failure.callee.first_failure(example.detail.arguments, failure.is_certain)
            if found is None:
                return None
            check, example = found
            failure = check.outcome.evidence
            assumes += example.witness.assumes
        evidence = Recorded(check.outcome.is_certain, example, example)
        inner = Check(check.node, check.outcome._replace(evidence=evidence))
        witness = replace(
            outer.witness, index=example.witness.index, shape=example.witness.shape, assumes=assumes
        )
        site = example.detail.allocation
        memref = _passed_as(site.value, path) if site else None
        return Example(witness, outer.detail._replace(inner=inner, memref=memref))


@dataclass(eq=False)
class PossibleCallOverflow(Explained):
    """Of a call that would fail but for a test of data around it."""

    call: Call
    at_the_call: PossibleOverflow
    callee: Summary

    @cached_property
    def example(self) -> Example | None:
        found = self.at_the_call.counterexamples
        example = CallFailure(self.call, found, self.callee).example if found else None
        return example and self.at_the_call.in_words(example)


def _passed_as(memref: Value, path: Sequence[Call]) -> Value | None:
    """The operand of the first call that is `memref` in the last one's callee."""
    for call in reversed(path):
        callee = as_called(call)
        if callee is None or memref not in callee.arguments:
            return None
        memref = call.operands[callee.arguments.index(memref)]
    return memref
