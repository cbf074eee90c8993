"""From the checks of a module to its findings: one for each thing that a person has to act on.

Findings are first only identified. Those that will be printed are then explained, which is where
witnesses are computed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from polyregion.affine.text.directives import directives
from polyregion.affine.tree import Function, Module, Node
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.spans import header_span

from ..bounds.callers import cleared_by_callers, met_by_callers, proved_by_launches
from ..bounds.checker import Checker
from ..bounds.checks import Check
from ..bounds.outcomes import SAFE
from ..bounds.preconditions import Precondition
from ..bounds.static import safe_accesses
from ..model.assumptions.syntax import Assumption, AssumptionError
from ..model.unchecked import unchecked_in, unchecked_outside_functions
from . import remarks
from .dumps import Dumps, by_cause, first_of_each
from .finder import Finder
from .messages import identity_text
from .options import MAX_PICTURES, Options
from .problems import Problem, as_one
from .report import FileReport, Finding, function_entry, positioned
from .suppression import Suppressions
from .unchecked import list_unchecked

#: Drops findings from a report, as a baseline does.
Sift: TypeAlias = Callable[[FileReport], None]


def lint(
    module: Module,
    options: Options,
    functions: Sequence[Function] | None = None,
    sift: Sift | None = None,
) -> FileReport:
    """The report on a module, or on some of its functions. What `sift` drops is never explained."""
    linter = _Linter(module, options, module.functions if functions is None else functions)
    linter.identify()
    if sift:
        sift(linter.report)
    linter.explain()
    if options.draw:
        linter.illustrate(options.draw)
    return linter.report


class Annotation(NamedTuple):
    """A finding that came of checking `function`, and its op. One about a comment has neither."""

    finding: Finding
    function: Function | None = None
    op: Node | None = None
    #: Gives the finding its words.
    explain: Callable[[], None] | None = None

    def explained(self) -> Finding:
        if self.explain and not self.finding.message:
            self.explain()
        return self.finding


def annotate(module: Module, options: Options, functions: Sequence[Function]) -> list[Annotation]:
    """The findings of `lint`, still tied to the tree, for displays. None is explained until it is shown."""
    linter = _Linter(module, options, functions)
    linter.identify()
    return [linter.annotation(finding) for finding in linter.report.findings]


class _Linter:
    def __init__(self, module: Module, options: Options, functions: Sequence[Function]) -> None:
        self.module = module
        self.options = options
        self.functions = functions
        self.checker = Checker([Assumption(text) for text in options.assume])
        self.suppressions = Suppressions(module.source)
        self.report = FileReport.on(module)
        self._finder = Finder(module, options, self.checker, self.suppressions, self.report.counts)
        self._problems: dict[Finding, Problem] = {}
        self._owners: dict[Finding, Function] = {}
        #: The functions that were proved safe with no model.
        self._static: set[Function] = set()
        self._dumps = Dumps() if any(part.dump for part in module.parts) else None

    def identify(self) -> None:
        report = self.report
        checked = self._check_functions()
        calls = {function: self._calls_among(function, checks) for function, checks in checked.items()}
        launched = calls | {host: self._launches_in(host) for host in self.module.hosts}
        cleared = cleared_by_callers(self.module, launched)
        proved = proved_by_launches(cleared, launched)
        satisfied = cleared | met_by_callers(calls)
        for function, checks in checked.items():
            self._tally(function, checks)
            if function in self._static:
                continue
            doubtful = [check for check in checks if check.outcome is not SAFE]
            problems = [
                *self._finder.wraps(self.checker.model(function), checks),
                *self._finder.bounds(function, doubtful, function in cleared, function in proved),
                *(() if function in satisfied else self._finder.suspects(doubtful)),
                *self._finder.races(function),
            ]
            if self._dumps:
                problems = self._dumps.new_problems(self.checker.model(function), checks, problems)
                if function.part.dump:
                    problems = [as_one(*group) for group in by_cause(problems)]
            for problem in problems:
                self._add_finding(function, problem)
        for host in self.module.hosts:
            self._check_host(host)
        if self.module.hosts:
            report.functions.sort(key=lambda entry: (entry.get("cell", 0), entry["line"]))
        self._list_unchecked()
        # A function with a bad assumption was not checked, so its comments had nothing to hide.
        if not report.errors or self.module.errors:
            report.findings += self._comment_findings()
        report.findings.sort(key=lambda found: found.remark.place.order)

    def explain(self) -> None:
        is_folded = self.options.is_folded
        for finding in self.report.findings:
            finding.earlier_identities = None
            if finding.rule == "conditional" and is_folded and is_folded():
                continue
            if finding in self._problems and finding.severity in self.options.explained:
                _explain(finding, self._problems[finding])

    def illustrate(self, draw: Callable[[Check], bytes | None]) -> None:
        for finding in self.report.overflows()[:MAX_PICTURES]:
            finding.picture = draw(self._problems[finding].checks[0])

    def annotation(self, finding: Finding) -> Annotation:
        if problem := self._problems.get(finding):
            return Annotation(finding, self._owners[finding], problem.op, partial(_explain, finding, problem))
        return Annotation(finding)

    def _check_functions(self) -> dict[Function, list[Check]]:
        checked = {}
        # Only a model tells whether assumptions can hold, and what a dump has in common with the last.
        needs_models = self._dumps or self.checker.assumptions or directives(self.module.source)
        for function in self.functions:
            self.report.note_function(function, self.checker.assumptions)
            if not needs_models and (accesses := safe_accesses(function)) is not None:
                checked[function] = [Check(op, SAFE) for op in accesses]
                self._static.add(function)
                continue
            try:
                checked[function] = self.checker.checks(function)
            except AssumptionError as error:
                self.report.note_assumption_error(function, error)
        return checked

    def _check_host(self, host: Function) -> None:
        """It counts as a function only if some call in it gets a verdict."""
        try:
            checks = self.checker.checks(host)
        except AssumptionError as error:
            self.report.note_assumption_error(host, error)
            return
        if checks:
            self.report.note_function(host, self.checker.assumptions)
            self._tally(host, checks)
            doubtful = [check for check in checks if check.outcome is not SAFE]
            problems = [*self._finder.bounds(host, doubtful, False, False), *self._finder.suspects(doubtful)]
            if any(isinstance(check.node, KernelCall) for check in checks):
                problems += self._finder.races(host)
            for problem in problems:
                self._add_finding(host, problem)

    def _launches_in(self, host: Function) -> list[Check]:
        try:
            return [check for check in self.checker.checks(host) if isinstance(check.node, KernelCall)]
        except AssumptionError:
            return []  # It is reported with the host.

    def _calls_among(self, function: Function, checks: list[Check]) -> list[Check]:
        calls = () if function in self._static else set(self.checker.model(function).calls)
        return [check for check in checks if check.node in calls] if calls else []

    def _tally(self, function: Function, checks: list[Check]) -> None:
        report = self.report
        report.counts.update([check.outcome.verdict for check in checks])
        if self.options.listing:
            entries = [positioned(check.node, check.to_json()) for check in checks]
            is_static = function in self._static
            safe_if = None if is_static else Precondition(self.checker.model(function), checks).safe_if
            report.functions.append(
                function_entry(function, checks=entries, safe_if=safe_if, premises=list(function.premises))
            )

    def _list_unchecked(self) -> None:
        modelled = [function for function in self.functions if function not in self._static]
        found = unchecked_in(modelled, self.checker.assumptions)
        found += unchecked_outside_functions(self.module)
        if self._dumps:
            found = first_of_each(found)
        list_unchecked(self.report, found, self.suppressions)

    def _add_finding(self, function: Function, problem: Problem) -> None:
        op = problem.op
        identity = problem.identity or identity_text(op.source, header_span(op))
        finding = Finding(problem.rule, remarks.remark_at(op, ""), function.name, identity, origin=op.origin)
        finding.earlier_identities = problem.earlier_identities
        finding.is_gpu_race = problem.is_gpu_race
        if dump := function.part.dump:
            finding.dump = dump.partition(" ")[2]
            finding.may_be_in_input = self._dumps is not None and function in self._dumps.first_versions
        self._problems[finding] = problem
        self._owners[finding] = function
        self.report.findings.append(finding)

    def _comment_findings(self) -> list[Finding]:
        read: list[range] = []
        for part in self.module.parts:
            body = part.regions[0]
            starts = [body.start, *(function.end for function in part.broken)]
            ends = [*(function.start for function in part.broken), (body.end or part.end) + 1]
            read += map(range, starts, ends)
        rules = self.options.rules
        return [found for found in self.suppressions.findings(rules, read) if found.rule in rules]


def _explain(finding: Finding, problem: Problem) -> None:
    remark, notes, details = problem.explain()
    op = problem.op
    function = op if isinstance(op, Function) else op.function
    if dump := function.part.dump:
        remark.message += f", first seen {dump[0].lower()}{dump[1:]}"
    if finding.may_be_in_input:
        remark.message += "; no earlier dump shows this code, so it may have been in the input"
    if origin := finding.origin:
        column = f":{origin.column}" if origin.column else ""
        remark.lines.append(f"from {origin.path}:{origin.line}{column}")
    finding.remark = remark
    finding.notes = list(notes)
    finding.details = list(details)
