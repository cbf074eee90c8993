"""From the checks of a module to its findings: one for each thing that a person has to act on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from polyregion.affine.tree import Function, LoopOp, Module, Node

from ..bounds.callers import cleared_by_callers
from ..bounds.checker import Checker
from ..bounds.checks import Check
from ..bounds.outcomes import SAFE, Verdict
from ..bounds.preconditions import Precondition
from ..bounds.wrapping import find_wrap
from ..model.assumptions import Assumption, AssumptionError
from .messages import culprit_span, header_end, subject
from .remarks import failure_notes, failure_remark, race_remark, remark_at, wrap_remark
from .report import FileReport, Finding, Remark, function_entry, positioned
from .rules import RULES
from .suppression import Suppressions


@dataclass(frozen=True)
class Options:
    """What to look for in a file. `listing` asks for every check and unchecked op, not just their counts."""

    rules: frozenset[str] = frozenset(RULES)
    assume: tuple[str, ...] = ()
    may_alias: bool = False
    all_functions: bool = False
    listing: bool = False
    verbose: bool = False


def lint(module: Module, options: Options, functions: Sequence[Function] | None = None) -> FileReport:
    """The report on a module, or on some of its functions."""
    return _Linter(module, options).run(module.functions if functions is None else functions)


class _Linter:
    def __init__(self, module: Module, options: Options) -> None:
        self.module, self.options = module, options
        self.checker = Checker([Assumption(text) for text in options.assume])
        self.suppressions = Suppressions(module.source)
        self.report = FileReport.on(module)
        #: For dumps of passes: what the latest version of each function was found to have.
        self._previous: dict[str | None, set[object]] = {}
        self._current: set[object] = set()

    def run(self, functions: Sequence[Function]) -> FileReport:
        report, checked = self.report, {}
        for function in functions:
            report.note_function(function, self.checker.assumptions)
            try:
                checked[function] = self.checker.checks(function)
            except AssumptionError as error:
                report.note_assumption_error(function, error)
        cleared = cleared_by_callers(self.module, checked)
        for function, checks in checked.items():
            self._tally(function, checks)
            self._current = set()
            report.findings += self._findings(function, checks, function in cleared)
            self._previous[function.name] = self._current
        if not report.errors or self.module.errors:
            read = [
                range(part.regions[0].start, (part.regions[0].end or part.end) + 1)
                for part in self.module.parts
            ]
            comments = self.suppressions.findings(self.options.rules, read)
            report.findings += [found for found in comments if found.rule in self.options.rules]
        report.findings.sort(key=lambda found: found.remark.place.order)
        return report

    def _tally(self, function: Function, checks: list[Check]) -> None:
        report, unchecked = self.report, self.checker.model(function).unchecked
        report.counts["unchecked"] += len(unchecked)
        report.counts.update([check.outcome.verdict for check in checks])
        if self.options.listing or self.options.verbose:
            taken = "an array" if function.source.language == "python" else "a memref"
            report.unchecked += [
                remark_at(op, f"{op.name} takes {taken} and is not checked") for op in unchecked
            ]
        if self.options.listing:
            report.functions.append(
                function_entry(function, checks=[positioned(c.node, c.to_json()) for c in checks])
            )

    def _findings(self, function: Function, checks: list[Check], is_cleared: bool) -> Iterator[Finding]:
        model, conditional = self.checker.model(function), []
        if function.source.language == "python" and "wraps-around" in self.options.rules:
            yield from (found for check in checks for found in self._wrap(check))
        for check in [check for check in checks if check.outcome is not SAFE]:
            verdict, op = check.verdict, check.node
            if is_cleared and verdict is not Verdict.UNKNOWN:
                self.report.counts["cleared"] += 1
            elif not self._is_wanted(verdict.value, op):
                continue
            elif verdict is Verdict.CONDITIONAL:
                conditional.append(check)
            elif verdict is Verdict.UNKNOWN:
                message = f"{subject(op)} is not proved to be in bounds: {check.reason}"
                yield from self._finding("unknown", op, remark_at(op, message, culprit_span(op)), subject(op))
            else:
                assert check.witness is not None
                key = getattr(op, "is_write", None), *check.witness.index, *check.witness.shape
                yield from self._finding(verdict.value, op, failure_remark(check), key, failure_notes(check))
        if conditional:
            condition = Precondition(model, conditional).text
            message = f"{function.label} stays in bounds only if {condition}"
            if condition == "false":
                message = (
                    f"{function.label} leaves its bounds with any arguments, though no one access always does"
                )
            for found in self._finding("conditional", function, remark_at(function, message), condition):
                found.identity = condition
                if self.options.verbose:
                    found.details = [r for c in conditional for r in (failure_remark(c), *failure_notes(c))]
                yield found
        if {"race", "possible-race"} & self.options.rules:
            yield from self._races(function)

    def _is_wanted(self, rule: str, *ops: Node) -> bool:
        is_hidden = rule in self.options.rules and self.suppressions.hides(rule, *ops)
        self.report.counts["ignored"] += is_hidden
        return rule in self.options.rules and not is_hidden

    def _finding(
        self, rule: str, op: Node, remark: Remark, key: object, notes: Sequence[Remark] = ()
    ) -> Iterator[Finding]:
        """A finding, unless the dump before this one had it already. `key` is what passes leave alone."""
        function = op if isinstance(op, Function) else op.function
        dump = function.part.dump
        self._current.add((rule, key))
        if dump and (rule, key) in self._previous.get(function.name, ()):
            return
        if dump:
            remark.message += f", first seen {dump[0].lower()}{dump[1:]}"
        if op.origin:
            _, line, column = origin = op.origin
            remark.lines.append(f"from {origin.path}:{line}" + f":{column}" * bool(column))
        identity = " ".join(op.source.text[op.start : header_end(op)][:1000].split())
        yield Finding(
            rule, remark, function.name, identity, list(notes), [], op.origin, dump and dump.partition(" ")[2]
        )

    def _wrap(self, check: Check) -> Iterator[Finding]:
        op = check.node
        wrap = find_wrap(self.checker.model(op.function), check)
        if wrap and self._is_wanted("wraps-around", op):
            yield from self._finding("wraps-around", op, wrap_remark(check, wrap), wrap.dimension)

    def _races(self, function: Function) -> Iterator[Finding]:
        if not any(
            isinstance(op, LoopOp) and op.is_parallel for op in self.checker.model(function).inner_levels
        ):
            return
        from ..dependences.races import find_races  # Most files have no parallel loop.

        for race in find_races(function, self.options.may_alias, self.checker.assumptions):
            dependence, op = race.dependence, race.write
            rule = "race" if dependence.exact else "possible-race"
            if self._is_wanted(rule, op, race.loop.op, dependence.source, dependence.sink):
                yield from self._finding(rule, op, race_remark(race), dependence.kind)
