"""What displays list: each op that has a verdict or a finding, with all that the lint says of it."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from polyregion.affine import Access, Function, Module, Node
from polyregion.affine.tree import Call, View, accesses_of

from ..bounds.checker import check_bounds
from ..bounds.checks import Check
from ..bounds.outcomes import Verdict
from ..lint.findings import Annotation, annotate
from ..lint.options import Options
from ..lint.rules import TOPICS, UNCHECKED
from .scenes import Scene, at_fault, innermost, leaves_allocation, op_scene, with_execution, with_witness


def gravity(rule: str) -> tuple[int, int]:
    """Orders rules and verdicts. Of one severity, a verdict that is routine comes last."""
    if rule == Verdict.SAFE:
        return -1, 0
    within_severity = {Verdict.OUT_OF_BOUNDS.value: 1, Verdict.CONDITIONAL.value: -1}
    return TOPICS[rule].severity.rank, within_severity.get(rule, 0)


@dataclass(eq=False)
class Entry:
    """An op, or one of its accesses. `check` is None for such as a barrier, which has only findings."""

    node: Node
    check: Check | None = None
    findings: list[Annotation] = field(default_factory=list)

    @classmethod
    def of(cls, check: Check) -> Entry:
        """Of an op that makes several accesses, it is the one that fails."""
        return cls(check.node if isinstance(check.node, Call) else at_fault(check), check)

    @property
    def labels(self) -> list[str]:
        """Its verdict and the rules that report it, the worst first."""
        names = [found.finding.rule for found in self.findings]
        if self.check:
            names.append(self.check.verdict.value)
        return sorted(dict.fromkeys(names), key=gravity, reverse=True) or [UNCHECKED.name]

    @property
    def drawn(self) -> Access | View | None:
        """What a picture of it shows. For a call that fails, that is in the callee."""
        node = self.node
        if isinstance(node, Call) and self.check:
            node = at_fault(innermost(self.check))
        return node if isinstance(node, Access | View) else None

    @property
    def has_witness(self) -> bool:
        """Whether some execution shows a failure, a race or a wrap."""
        executions = (found.explained().remark.execution for found in self.findings)
        return bool(self.check and self.check.outcome.shown) or any(executions)

    @property
    def leaves_allocation(self) -> bool:
        return self.check is not None and leaves_allocation(innermost(self.check))

    def scene(self, depth: int | None, in_allocation: bool, given: Container[str] = ()) -> Scene:
        """At the execution that shows the worst of it, if there is one."""
        assert self.drawn is not None
        scene = op_scene(self.drawn, depth, in_allocation, given)
        if self.drawn.function is not self.node.function:
            scene.title += f", in {self.drawn.function.label}, for the call at line {self.node.location.line}"
        reported = {found.finding.rule: found for found in self.findings}
        for label in self.labels:
            if label in reported and (execution := reported[label].explained().remark.execution):
                return with_execution(scene, self.drawn, execution, label)
            if self.check and label == self.check.verdict and self.check.outcome.shown:
                return with_witness(scene, innermost(self.check))
        return scene


class Review(NamedTuple):
    """`general` are the findings that are about no one op: conditions of functions, and comments."""

    entries: list[Entry]
    general: list[Annotation]


def review(target: Module | Function, checks: Iterable[Check], assumed: tuple[str, ...] = ()) -> Review:
    """The entries are those of the checks, and then those of other ops with findings."""
    entries = {check.node: Entry(check.node, check) for check in checks}
    # The threads of a kernel are judged on a copy of it.
    written = {_place(op): entry for op, entry in reversed(entries.items())}
    general = []
    for found in _findings(target, Options(assume=assumed, identifies=False)):
        op = found.op
        if op is None or isinstance(op, Function):
            general.append(found)
            continue
        entry = entries.get(op) or written.get(_place(op)) or entries.setdefault(op, Entry(op))
        entry.findings.append(found)
    return Review(list(entries.values()), general)


def _place(op: Node) -> Hashable:
    return op.source.path, op.start, op.name


def _findings(target: Module | Function, options: Options) -> list[Annotation]:
    if isinstance(target, Module):
        return annotate(target, options, target.functions)
    module, functions = Module(target.source, []), [target]
    if target.launch_sizes:
        # Whether the threads of a kernel race depends on how it is launched.
        module = Module(target.source, [target.part])
        functions = [*module.functions]
    return [found for found in annotate(module, options, functions) if _concerns(found, target)]


def _concerns(found: Annotation, function: Function) -> bool:
    source, op = function.source, found.op
    if op is None:
        return function.location.line <= found.finding.remark.place.line <= source.location(function.end).line
    return found.function is function or (op.source is source and function.start <= op.start < function.end)


def entries_of(function: Function) -> list[Entry]:
    """Those of a function, with one for each access."""
    return by_access(function, review(function, check_bounds(function)).entries)


def by_access(function: Function, entries: Sequence[Entry]) -> list[Entry]:
    """An entry for each of `function.all_accesses` in turn, and then those of the other ops."""
    of_op = {entry.node: entry for entry in entries}
    accesses = function.all_accesses
    split = [replace(of_op.get(access.op) or Entry(access), node=access) for access in accesses]
    covered = {access.op for access in accesses}
    return split + [entry for entry in entries if entry.node not in covered]


def worst(entries: Sequence[Entry]) -> Entry:
    """The first in the source of the worst. Of the accesses of one op, it is the one that fails."""
    greatest = max(gravity(entry.labels[0]) for entry in entries)
    equals = [entry for entry in entries if gravity(entry.labels[0]) == greatest]
    if greatest == gravity(Verdict.SAFE):
        # With nothing to mend, an access tells more than the view that it goes through.
        equals = [entry for entry in equals if isinstance(entry.node, Access)] or equals
    first = min(equals, key=lambda entry: entry.node.start)
    if first.check and len(accesses_of(first.check.node)) > 1:
        return next((entry for entry in equals if entry.node is at_fault(first.check)), first)
    return first
