"""Applies the rules to a function and its checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from polyregion.affine.tree import Access, Function, Module, Node, Subview, View
from polyregion.affine.tree.coverage import is_launched_only_in

from ..bounds.checker import Checker
from ..bounds.checks import Check
from ..bounds.failing import Failing
from ..bounds.outcomes import Verdict
from ..bounds.slips.evidence import confirmed_slip
from ..bounds.slips.uses import Uses
from ..bounds.suspicions import suspicion
from ..bounds.wrapping import find_wrap
from ..model.model import Model
from . import remarks
from .conditions import Contract
from .options import Options
from .problems import Problem
from .races import race_problems, thread_problems
from .suppression import Suppressions

_MAY_WRAP = (Access, Subview)


class Finder:
    """Gives the problems whose rules are on. Those that are hidden or cleared are added to `counts`."""

    def __init__(
        self,
        module: Module,
        options: Options,
        checker: Checker,
        suppressions: Suppressions,
        counts: Counter[str],
    ) -> None:
        self._module = module
        self._options = options
        self._checker = checker
        self._suppressions = suppressions
        self._counts = counts
        #: From one dump to the next too, a condition is known by its text.
        self._identifies = options.identifies or any(part.dump for part in module.parts)
        self._raced: set[tuple[str, str, int]] = set()

    def _is_wanted(self, rule: str, *ops: Node) -> bool:
        """Whether the rule is on, and no comment hides it. One that does is counted."""
        if rule not in self._options.rules:
            return False
        if self._suppressions.hides(rule, *ops):
            self._counts["ignored"] += 1
            return False
        return True

    def bounds(
        self, function: Function, checks: list[Check], is_cleared: bool, is_proved: bool
    ) -> Iterator[Problem]:
        conditional = []
        possible: set[tuple[int, int]] = set()
        for check in checks:
            verdict, op = check.verdict, check.node
            rule = verdict.value
            if is_proved or (is_cleared and verdict is not Verdict.UNKNOWN):
                self._counts["cleared"] += 1
            elif verdict is Verdict.UNKNOWN and "possible-overflow" in self._options.rules and check.witness:
                # The load and the store of `a[i] += 1` make one finding.
                place = op.start, id(check.outcome)
                if place not in possible and self._is_wanted("possible-overflow", op):
                    possible.add(place)
                    yield Problem("possible-overflow", op, partial(remarks.explain_possible, check), [check])
            elif not self._is_wanted(rule, op):
                continue
            elif verdict is Verdict.CONDITIONAL:
                conditional.append(check)
            elif verdict is Verdict.UNKNOWN:
                yield Problem(rule, op, partial(remarks.explain_unknown, check), [check])
            else:
                yield Problem(rule, op, partial(remarks.explain_failure, check), [check])
        if conditional:
            yield self._condition(function, conditional)

    def suspects(self, checks: list[Check]) -> Iterator[Problem]:
        """A load and a store on one line that need the same make one finding. So do a view and its uses."""
        seen, views = set(), set[Node | None]()
        uses = None
        for check in checks if "suspect" in self._options.rules else ():
            failing = check.outcome.failing
            if not isinstance(failing, Failing) or check.verdict is not Verdict.CONDITIONAL:
                continue
            if any(operand.owner in views for operand in check.node.operands):
                continue
            uses = uses or Uses(failing.space.model)
            why = suspicion(check.node, failing) or confirmed_slip(uses, check.node, failing)
            if why and isinstance(check.node, View):
                views.add(check.node)
            if (
                why
                and (check.line, failing.only_if_running) not in seen
                and self._is_wanted("suspect", check.node)
            ):
                seen.add((check.line, failing.only_if_running))
                yield Problem(
                    "suspect",
                    check.node,
                    partial(remarks.explain_suspect, check, failing.only_if_running, why),
                    [check],
                )

    def _condition(self, function: Function, conditional: list[Check]) -> Problem:
        """The conditional checks of a function make one finding."""
        contract = Contract(self._checker.model(function), conditional, self._checker.assumptions)
        explain = partial(contract.explain, self._options.verbose)
        text = contract.text if self._identifies else None
        return Problem("conditional", function, explain, conditional, text, text, contract.earlier_texts)

    def wraps(self, model: Model, checks: list[Check]) -> Iterator[Problem]:
        if "wraps-around" not in self._options.rules:
            return
        for check in checks:
            op = check.node
            if not (isinstance(op, _MAY_WRAP) and op.wraps):
                continue
            wrap = find_wrap(model, check)
            if wrap and self._is_wanted("wraps-around", op):
                explain = partial(remarks.explain_wrap, check, wrap)
                yield Problem("wraps-around", op, explain, signature=wrap.dimension)

    def races(self, function: Function) -> Iterator[Problem]:
        model, options = self._checker.model(function), self._options
        asked = options.rules, options.may_alias, self._checker.assumptions
        races = [*race_problems(model, *asked)]
        if not is_launched_only_in(self._module, function):
            races += thread_problems(function, *asked)
        for race in races:
            # A copy of an op is met again for each launch of its kernel.
            key = race.rule, race.op.source.path, race.op.start
            is_repeat = race.op.function.derivation and key in self._raced
            self._raced.add(key)
            if not is_repeat and self._is_wanted(race.rule, race.op, *race.related):
                yield race
