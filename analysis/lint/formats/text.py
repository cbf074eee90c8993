"""Findings as a compiler would print them."""

from __future__ import annotations

from collections import Counter

from polyregion.affine.text.source import printable

from ..report import FileReport, Remark
from ..rules import Severity
from .colour import Style, paint

_STYLES = {Severity.NOTE: Style.NOTE, Severity.WARNING: Style.WARNING, Severity.ERROR: Style.ERROR}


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


def render_findings(report: FileReport, shows_notes: bool, colour: bool = False) -> str:
    blocks = [
        (op.place.order, render_remark(report.path, Severity.NOTE, op, colour=colour))
        for op in report.unchecked
    ]
    for finding in report.shown_findings(shows_notes):
        text = render_remark(report.path, finding.severity, finding.remark, finding.rule, colour)
        for note in finding.notes + finding.details:
            text += render_remark(report.path, Severity.NOTE, note, colour=colour)
        blocks.append((finding.remark.place.order, text))
    return "".join(text for _, text in sorted(blocks, key=lambda block: block[0]))


def render_file(report: FileReport, shows_notes: bool) -> str:
    return render_errors(report) + render_findings(report, shows_notes)


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def summary(counts: Counter[str], is_verbose: bool) -> str:
    """It also counts what was not decided and what was not shown, so that silence does not read as safety."""
    verdicts = ("safe", "out-of-bounds", "conditional", "unknown")
    total = counted(sum(counts[verdict] for verdict in verdicts), "check")
    each = ", ".join(f"{counts[verdict]} {verdict.replace('-', ' ')}" for verdict in verdicts)
    lines = [f"{counted(counts['functions'], 'function')}, {total}: {each}"]
    for key, noun, words in (
        ("race", "race", "in parallel loops"),
        ("possible-race", "possible race", "in parallel loops"),
        ("benign-race", "benign race", "in parallel loops, between writes of one value"),
        ("unchecked", "unmodelled op", "took a memref or array and went unchecked"),
        ("cleared", "failing check", "in private functions that no call lets fail"),
        ("ignored", "finding", "hidden by comments"),
        ("baselined", "finding", "hidden by the baseline"),
        ("errors", "error", "in the input; what could not be read was not checked"),
    ):
        if counts[key]:
            lines.append(f"{counted(counts[key], noun)} {words}")
    if not is_verbose and any(
        counts[key] for key in ("unknown", "unchecked", "possible-race", "benign-race")
    ):
        lines.append("--verbose lists what was not decided, and why")
    return "\n".join(lines) + "\n"
