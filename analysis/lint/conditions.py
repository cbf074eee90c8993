"""The one finding that a function's conditional checks make: what its arguments have to meet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from polyregion.affine.tree.coverage import is_newer_than_first_release
from polyregion.affine.tree.spans import header_span

from ..bounds.checker import Checker
from ..bounds.checks import Check
from ..bounds.necessary import NecessaryCondition
from ..bounds.outcomes import Verdict
from ..bounds.preconditions import failing_of
from ..bounds.sufficient import Needs, needs_text
from ..bounds.zones.conditions import Limits
from ..model.assumptions.syntax import Assumption
from ..model.model import Model
from .messages import describe_failure, identity_text, shortened, subject
from .remarks import Explanation, explain_failure, remark_at


class Contract:
    def __init__(self, model: Model, conditional: Sequence[Check], assumptions: Sequence[Assumption]) -> None:
        self._assumptions = assumptions
        self._model = model
        self._checks = conditional
        self._failing = failing_of(conditional)

    @cached_property
    def _needed(self) -> NecessaryCondition:
        return NecessaryCondition(self._model, (failing.least for failing in self._failing))

    @cached_property
    def _is_exact(self) -> bool:
        return all(failing.is_exact for failing in self._failing)

    @cached_property
    def _safe_if(self) -> str | None:
        needs = [(failing.scope, failing.needs) for failing in self._failing]
        return needs_text(self._failing[0].space, needs)

    @cached_property
    def _when_running(self) -> str | None:
        """`text` without such as `or n <= 0`, which says that a loop does not run. None if it has none."""
        if " or " not in self.text or any(failing.clauses is None for failing in self._failing):
            return None
        needs = [(failing.scope, Needs(failing.clauses or [], [])) for failing in self._failing]
        text = needs_text(self._failing[0].space, needs)
        return text if text and text.count(" or ") < self.text.count(" or ") else None

    @cached_property
    def text(self) -> str:
        """The condition that is needed or, if that is not known exactly, one that is enough or the ops."""
        if self._is_exact:
            return self._needed.text
        return self._safe_if or "; ".join(map(_identity, self._checks))

    def earlier_texts(self, was_unknown: Callable[[str], bool], is_partial: bool) -> list[str]:
        """How a baseline may have it, if some of the checks were then undecided or, if partial, not made."""
        checks = self._partial_checks() if is_partial else self._checks
        decided = [check for check in checks if not was_unknown(_identity(check))]
        if not decided:
            return []
        failing = [failing.least for failing in failing_of(decided)]
        conditions = [NecessaryCondition(self._model, failing, trusts) for trusts in (True, False)]
        return [text for condition in conditions for text in (condition.text, condition.unmerged_text)]

    def _partial_checks(self) -> list[Check]:
        """They are made afresh, since the condition of a call takes in those of its callee."""
        checker = Checker(self._assumptions, leaves_out=is_newer_than_first_release)
        now = {check.node for check in self._checks}
        checks = checker.checks(self._model.function)
        return [check for check in checks if check.node in now and check.verdict is Verdict.CONDITIONAL]

    def explain(self, is_detailed: bool) -> Explanation:
        """If `is_detailed`, with the failure of each check."""
        function, lines = self._model.function, []
        limits = Limits.of(self._failing)
        if limits and (is_simplified := limits.leaves_out_empty_cases) is not None:
            aside = ", empty cases aside" if is_simplified else ""
            message = f"stays in bounds only if {shortened(limits.text)}{aside}"
        elif self._is_exact and self.text == "false":
            message = "leaves its bounds with any arguments, though no one access always does"
        elif self._is_exact and self._when_running:
            message = f"stays in bounds only if {shortened(self._when_running)}, empty cases aside"
        elif self._is_exact:
            message = f"stays in bounds only if {shortened(self._needed.text_with_ranges)}"
        elif self._safe_if:
            message = f"can leave its bounds, and is safe if {shortened(self._safe_if)}"
        else:
            check = next(check for check in self._checks if not _is_exact(check))
            message = f"can leave its bounds in the {subject(check.node)} at line {check.line}"
            lines = describe_failure(check)[1]
        details = []
        for failure in map(explain_failure, self._checks if is_detailed else ()):
            details += [failure.remark, *failure.notes]
        return Explanation(remark_at(function, f"{function.label} {message}", None, lines), details=details)


def _identity(check: Check) -> str:
    return identity_text(check.node.source, header_span(check.node))


def _is_exact(check: Check) -> bool:
    return all(failing.is_exact for failing in failing_of([check]))
