"""From the checks of a module to its findings: one for each thing that a person has to act on.

Findings are first only identified. Those that will be printed are then explained, which is where
witnesses are computed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from polyregion.affine.text.directives import directives
from polyregion.affine.tree import Access, Function, Module, Node, Subview
from polyregion.affine.tree.coverage import is_launched_only_in
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.spans import header_span

from ..bounds.callers import cleared_by_callers, met_by_callers, proved_by_launches
from ..bounds.checker import Checker
from ..bounds.checks import Check
from ..bounds.failing import Failing
from ..bounds.outcomes import SAFE, Verdict
from ..bounds.preconditions import Precondition
from ..bounds.static import safe_accesses
from ..bounds.suspicions import suspicion
from ..bounds.wrapping import find_wrap
from ..model.assumptions import Assumption, AssumptionError
from ..model.model import Model
from ..model.unchecked import unchecked_in, unchecked_outside_functions
from . import remarks
from .conditions import Contract
from .dumps import Dumps, by_cause, first_of_each
from .messages import identity_text
from .races import race_problems, thread_problems
from .remarks import Explanation
from .report import EarlierIdentities, FileReport, Finding, function_entry, positioned
from .rules import RULES, Severity
from .suppression import Suppressions
from .unchecked import list_unchecked

#: Drops findings from a report, as a baseline does.
Sift: TypeAlias = Callable[[FileReport], None]

MAX_PICTURES = 25
_MAY_WRAP = (Access, Subview)


@dataclass(frozen=True)
class Options:
    """What to look for in a file, and how much of it will be printed."""

    rules: frozenset[str] = frozenset(RULES)
    assume: tuple[str, ...] = ()
    may_alias: bool = False
    all_functions: bool = False
    #: Whether to list every check, and not just to count them.
    listing: bool = False
    #: Whether to list the failures behind each condition.
    verbose: bool = False
    #: The findings of other severities have a place and an identity, but no words.
    explained: frozenset[Severity] = frozenset(Severity)
    #: Whether a function's condition needs its identity, as for a baseline or a fingerprint.
    identifies: bool = True
    #: Told of each further contract, it answers whether so many have been met that none will be printed.
    is_folded: Callable[[], bool] | None = None
    #: Makes the picture of an overflow. Only the first `MAX_PICTURES` of a file get one.
    draw: Callable[[Check], bytes | None] | None = None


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


class _Problem(NamedTuple):
    """A finding before it has words."""

    rule: str
    op: Node
    explain: Callable[[], Explanation]
    #: By these two it is known in the next dump: the checks that fail, and what else passes leave alone.
    checks: Sequence[Check] = ()
    signature: Hashable = None
    #: What a baseline knows it by, if that is not the op's text.
    identity: str | None = None
    earlier_identities: EarlierIdentities | None = None
    is_gpu_race: bool = False


class _Linter:
    def __init__(self, module: Module, options: Options, functions: Sequence[Function]) -> None:
        self.module = module
        self.options = options
        self.functions = functions
        self.checker = Checker([Assumption(text) for text in options.assume])
        self.suppressions = Suppressions(module.source)
        self.report = FileReport.on(module)
        self._problems: dict[Finding, _Problem] = {}
        self._owners: dict[Finding, Function] = {}
        #: The functions that were proved safe with no model.
        self._static: set[Function] = set()
        self._raced: set[tuple[str, str, int]] = set()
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
                *self._wraps(self.checker.model(function), checks),
                *self._bounds_problems(function, doubtful, function in cleared, function in proved),
                *(() if function in satisfied else self._suspects(doubtful)),
                *self._races(function),
            ]
            if self._dumps:
                problems = self._dumps.new_problems(self.checker.model(function), checks, problems)
                if function.part.dump:
                    problems = [_as_one(*group) for group in by_cause(problems)]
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
            problems = [*self._bounds_problems(host, doubtful, False, False), *self._suspects(doubtful)]
            if any(isinstance(check.node, KernelCall) for check in checks):
                problems += self._races(host)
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

    def _is_wanted(self, rule: str, *ops: Node) -> bool:
        """Whether the rule is on, and no comment hides it. One that does is counted."""
        if rule not in self.options.rules:
            return False
        if self.suppressions.hides(rule, *ops):
            self.report.counts["ignored"] += 1
            return False
        return True

    def _bounds_problems(
        self, function: Function, checks: list[Check], is_cleared: bool, is_proved: bool
    ) -> Iterator[_Problem]:
        conditional = []
        for check in checks:
            verdict, op = check.verdict, check.node
            rule = verdict.value
            if is_proved or (is_cleared and verdict is not Verdict.UNKNOWN):
                self.report.counts["cleared"] += 1
            elif verdict is Verdict.UNKNOWN and "possible-overflow" in self.options.rules and check.witness:
                if self._is_wanted("possible-overflow", op):
                    yield _Problem("possible-overflow", op, partial(remarks.explain_possible, check), [check])
            elif not self._is_wanted(rule, op):
                continue
            elif verdict is Verdict.CONDITIONAL:
                conditional.append(check)
            elif verdict is Verdict.UNKNOWN:
                yield _Problem(rule, op, partial(remarks.explain_unknown, check), [check])
            else:
                yield _Problem(rule, op, partial(remarks.explain_failure, check), [check])
        if conditional:
            yield self._condition(function, conditional)

    def _suspects(self, checks: list[Check]) -> Iterator[_Problem]:
        """A load and a store on one line that need the same make one finding."""
        seen = set()
        for check in checks if "suspect" in self.options.rules else ():
            failing = check.outcome.failing
            if not isinstance(failing, Failing) or check.verdict is not Verdict.CONDITIONAL:
                continue
            why = suspicion(check.node, failing)
            if (
                why
                and (check.line, failing.only_if_running) not in seen
                and self._is_wanted("suspect", check.node)
            ):
                seen.add((check.line, failing.only_if_running))
                yield _Problem(
                    "suspect",
                    check.node,
                    partial(remarks.explain_suspect, check, failing.only_if_running, why),
                    [check],
                )

    def _condition(self, function: Function, conditional: list[Check]) -> _Problem:
        """The conditional checks of a function make one finding."""
        contract = Contract(self.checker.model(function), conditional, self.checker.assumptions)
        explain = partial(contract.explain, self.options.verbose)
        text = contract.text if self.options.identifies or self._dumps else None
        return _Problem("conditional", function, explain, conditional, text, text, contract.earlier_texts)

    def _wraps(self, model: Model, checks: list[Check]) -> Iterator[_Problem]:
        if "wraps-around" not in self.options.rules:
            return
        for check in checks:
            op = check.node
            if not (isinstance(op, _MAY_WRAP) and op.wraps):
                continue
            wrap = find_wrap(model, check)
            if wrap and self._is_wanted("wraps-around", op):
                explain = partial(remarks.explain_wrap, check, wrap)
                yield _Problem("wraps-around", op, explain, signature=wrap.dimension)

    def _races(self, function: Function) -> Iterator[_Problem]:
        model, options = self.checker.model(function), self.options
        asked = options.rules, options.may_alias, self.checker.assumptions
        races = [*race_problems(model, *asked)]
        if not is_launched_only_in(self.module, function):
            races += thread_problems(function, *asked)
        for race in races:
            # A copy of an op is met again for each launch of its kernel.
            key = race.rule, race.op.source.path, race.op.start
            is_repeat = race.op.function.derivation and key in self._raced
            self._raced.add(key)
            if not is_repeat and self._is_wanted(race.rule, race.op, *race.related):
                yield _Problem(
                    race.rule, race.op, race.explain, signature=race.signature, is_gpu_race=race.is_gpu_race
                )

    def _add_finding(self, function: Function, problem: _Problem) -> None:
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


def _as_one(first: _Problem, *others: _Problem) -> _Problem:
    """Problems of one cause. The others become notes on the first."""

    def explain() -> Explanation:
        own = first.explain()
        return own._replace(notes=[*own.notes, *(other.explain().remark for other in others)])

    return first._replace(explain=explain)


def _explain(finding: Finding, problem: _Problem) -> None:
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
