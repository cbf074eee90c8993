"""Findings as a compiler would print them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from polyregion.affine.text.source import printable
from polyregion.affine.tree.coverage import Gap

from ..report import FileReport, Finding, Remark
from ..rules import Severity
from .colour import Style, paint

_STYLES = {Severity.NOTE: Style.NOTE, Severity.WARNING: Style.WARNING, Severity.ERROR: Style.ERROR}
VERDICTS = ("safe", "out-of-bounds", "conditional", "unknown")
_UNCHECKED = (
    (Gap.MEMREF, "unmodelled op", "took a memref or array and went unchecked"),
    (Gap.TENSOR, "unmodelled op", "took a tensor and went unchecked"),
    (Gap.POINTER, "unmodelled op", "took what may be a pointer and went unchecked"),
    (Gap.MEMORY, "unmodelled op", "may touch memory and went unchecked"),
    (Gap.SPELLING, "op", "looked misspelled and went unchecked"),
    (Gap.PARALLEL, "parallel construct", "went unchecked for races"),
    (Gap.UNREAD, "piece", "of code went unread and unchecked"),
)


def render_remark(path: str, severity: Severity, remark: Remark, rule: str = "", colour: bool = False) -> str:
    position = paint(printable(f"{path}:{remark.place}:"), Style.POSITION, colour)
    label = paint(f"{severity}:", _STYLES[severity], colour)
    message = printable(remark.message)
    if rule:
        message += f" [{rule}]"
    lines = [f"{position} {label} {message}"]
    if remark.excerpt:
        code, _, carets = remark.excerpt.rpartition("\n")
        lines += [code, carets.rstrip("^") + paint("^" * carets.count("^"), Style.CARET, colour)]
    return "\n".join([*lines, *(f"  {printable(line)}" for line in remark.lines)]) + "\n"


def render_errors(report: FileReport, colour: bool = False) -> str:
    return "".join(
        render_remark(report.path, Severity.ERROR, error, colour=colour) for error in report.errors
    )


def render_findings(path: str, findings: Iterable[Finding], colour: bool = False) -> str:
    blocks = []
    for finding in findings:
        blocks.append(render_remark(path, finding.severity, finding.remark, finding.rule, colour))
        for note in finding.notes + finding.details:
            blocks.append(render_remark(finding.other_file(note) or path, Severity.NOTE, note, colour=colour))
    return "".join(blocks)


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def num_checks(counts: Counter[str]) -> int:
    return sum(counts[verdict] for verdict in VERDICTS)


def unchecked_lines(counts: Counter[str]) -> list[str]:
    """A sentence for each kind of thing that was not looked at, and one if that is everything."""
    lines = []
    if not num_checks(counts) and counts["errors"]:
        lines.append("nothing was checked")
    elif not num_checks(counts):
        lacking = "access, view or call that is modelled" if counts["functions"] else "function or kernel"
        lines.append(f"nothing was checked: there is no {lacking}")
    for kind, noun, words in _UNCHECKED:
        if count := counts[f"unchecked {kind}"]:
            lines.append(f"{counted(count, noun)} {words}")
    return lines


def strict_failure(count: int) -> str:
    return f"--strict fails the run for {counted(count, 'place')} left unknown or unchecked"


def summary(counts: Counter[str], is_verbose: bool) -> str:
    """It also counts what was not decided and what was not shown, so that silence does not read as safety."""
    total = counted(num_checks(counts), "check")
    each = ", ".join(f"{counts[verdict]} {verdict.replace('-', ' ')}" for verdict in VERDICTS)
    lines = [f"{counted(counts['functions'], 'function')}, {total}: {each}", *unchecked_lines(counts)]
    for key, noun, words in (
        ("folded", "function", "stay in bounds only for some arguments; --verbose gives the conditions"),
        ("race", "race", "in parallel loops"),
        ("possible-race", "possible race", "in parallel loops"),
        ("benign-race", "benign race", "in parallel loops, between writes of one value"),
        ("gpu race", "race", "among GPU threads"),
        ("gpu possible-race", "possible race", "among GPU threads"),
        ("gpu benign-race", "benign race", "among GPU threads, between writes of one value"),
        ("divergent-barrier", "barrier", "that only some threads reach"),
        ("possible-divergence", "barrier", "that some threads may miss"),
        ("cleared", "failing check", "in private functions or GPU kernels that no call lets fail"),
        ("repeats", "dump", "only repeated an earlier one"),
        ("ignored", "finding", "hidden by comments"),
        ("baselined", "finding", "hidden by the baseline"),
        ("errors", "error", "in the input; what could not be read was not checked"),
    ):
        if counts[key]:
            lines.append(f"{counted(counts[key], noun)} {words}")
    undecided = (
        "unknown",
        "possible-race",
        "benign-race",
        "gpu possible-race",
        "gpu benign-race",
        "possible-divergence",
        *(f"unchecked {kind}" for kind in Gap),
    )
    if not is_verbose and any(counts[key] for key in undecided):
        lines.append("--verbose lists what was not decided, and why")
    return "\n".join(lines) + "\n"
