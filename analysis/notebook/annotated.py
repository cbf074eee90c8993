"""Source as HTML, with the verdicts beside each line and all that the lint says of it below."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from polyregion.affine import Function, Module
from polyregion.affine.text.highlight import escape, faint, highlight_line, listing
from polyregion.affine.text.source import Source, printable

from ..bounds.checks import Check, Checks
from ..bounds.outcomes import Verdict
from ..lint.findings import Annotation
from ..lint.formats.text import counted
from ..lint.remarks import explain_failure, explain_unknown
from ..lint.report import Finding, Remark
from ..lint.rules import TOPICS, Severity
from ..model.unchecked import Unchecked
from .entries import Entry, Review, gravity, review
from .markup import BAD, GOOD, NEUTRAL, WARY, strong, table, wrapping

_SEVERITIES = {Severity.ERROR: BAD, Severity.WARNING: WARY, Severity.NOTE: NEUTRAL}
_VERDICTS = [verdict.value for verdict in Verdict]
#: The findings that give the evidence for a verdict.
_OF_A_VERDICT = {*_VERDICTS, "suspect", "possible-overflow"}
#: A function of more lines than this is shown by its checked lines alone.
_MAX_WHOLE = 40
_MAX_WIDTH = 160
_NO_NUMBER = f"{'':5} | "
_EXCERPT_LINE = re.compile(r" *\d* \| ")


def check_html(check: Check) -> str:
    """Its line of the source, with the verdict beside it and its findings below."""
    return entry_html(review(check.node.function, [check], check.assumed).entries[0])


def entry_html(entry: Entry) -> str:
    return f"<div>{listing(_annotated([entry], []))}</div>"


def checks_html(checks: Checks) -> str:
    """The source with its findings, then their counts, and what is about no one op."""
    found = Review([Entry(check.node, check) for check in checks], [])
    if checks._target is not None:
        found = review(checks._target, checks, checks._assumed)
    functions = dict.fromkeys(check.node.function for check in checks)
    # The listing is cut when it is long, and what it never reaches needs no witness.
    source = listing(_annotated(found.entries, functions)) if found.entries else ""
    return f"<div>{source}{summary_html(found, checks.unchecked)}{_errors_html(checks._target)}</div>"


def _errors_html(target: Module | Function | None) -> str:
    """What a module that was read with `strict=False` lacks."""
    if not (isinstance(target, Module) and target.errors):
        return ""
    rows = ([str(error.location.line), f"<code>{escape(error.message)}</code>"] for error in target.errors)
    return table(["line", "not read, and so not checked"], rows)


def summary_html(found: Review, unchecked: Sequence[Unchecked]) -> str:
    return _tally(found.entries) + _general_html(found.general) + _unchecked_html(unchecked)


def _colour(label: str) -> str:
    return GOOD if label == Verdict.SAFE else _SEVERITIES[TOPICS[label].severity]


def _tally(entries: Sequence[Entry]) -> str:
    """Such as `3 checks: 2 safe, 1 unknown; 1 race`."""
    verdicts = Counter(entry.check.verdict.value for entry in entries if entry.check)
    rules = (found.finding.rule for entry in entries for found in entry.findings)
    others = Counter(rule for rule in rules if rule not in _VERDICTS)
    text = counted(verdicts.total(), "check")
    for separator, counts in ((": ", verdicts), ("; ", others)):
        each = [strong(f"{counts[label]} {label}", _colour(label)) for label in sorted(counts, key=gravity)]
        if each:
            text += separator + ", ".join(each)
    return f"<p>{text}</p>"


def _general_html(general: Sequence[Annotation]) -> str:
    lines = chain.from_iterable(_general_lines(found.explained()) for found in general)
    return listing(lines) if general else ""


def _general_lines(finding: Finding) -> Iterator[str]:
    remark = finding.remark
    headline = strong(f"{remark.message} [{finding.rule}]", _colour(finding.rule))
    yield wrapping(f"line {remark.place.line}: {headline}")
    yield from map(_printed_line, (*remark.excerpt.splitlines(), *remark.lines))


def _unchecked_html(entries: Sequence[Unchecked]) -> str:
    if not entries:
        return ""
    rows = ([str(entry.location.line), f"<code>{escape(entry.message)}</code>"] for entry in entries)
    return table(["line", "unchecked"], rows)


def _context_lines(function: Function) -> Sequence[int]:
    """All the lines of a short function, and the header of any other."""
    first = function.location.line
    last = function.source.location(max(function.end - 1, function.start)).line
    if function.name is not None and last - first < _MAX_WHOLE:
        return range(first, last + 1)
    return [first]


def _annotated(entries: Sequence[Entry], functions: Iterable[Function]) -> Iterator[str]:
    """The lines that have entries, and the context that these functions give."""
    files: dict[Source, dict[int, list[Entry]]] = {}
    for function in functions:
        files.setdefault(function.source, {}).update({number: [] for number in _context_lines(function)})
    for entry in entries:
        files.setdefault(entry.node.source, {}).setdefault(entry.node.location.line, []).append(entry)
    width = max(len(entry.labels[0]) for entry in entries)
    for source, by_line in files.items():
        if len(files) > 1:
            yield faint(source.path)
        for number in sorted(by_line):
            yield from _annotated_line(source, number, by_line[number], width)


def _annotated_line(source: Source, number: int, entries: Sequence[Entry], width: int) -> Iterator[str]:
    mark = blank = " " * width
    if entries:
        worst = max((entry.labels[0] for entry in entries), key=gravity)
        mark = strong(f"{worst:{width}}", _colour(worst))
    yield mark + faint(f"{number:5} | ") + highlight_line(source, number, _MAX_WIDTH)
    shown: str | None = printable(source.line(number).replace("\t", "  "))
    for finding in chain.from_iterable(map(_findings, entries)):
        for line in _evidence(finding, shown, width + len(_NO_NUMBER)):
            yield blank + faint(_NO_NUMBER) + line
        shown = None  # The next carets would seem to point into these words.


def _findings(entry: Entry) -> list[Finding]:
    """Those of the lint, the worst first, and one for a verdict that it folds into a condition or hides."""
    findings = [found.explained() for found in entry.findings]
    is_told = any(finding.rule in _OF_A_VERDICT for finding in findings)
    if entry.check and entry.check.verdict is not Verdict.SAFE and not is_told:
        findings.append(_finding_of(entry.check))
    return sorted(findings, key=lambda finding: gravity(finding.rule), reverse=True)


def _finding_of(check: Check) -> Finding:
    if check.verdict is Verdict.UNKNOWN:
        return Finding(check.verdict.value, explain_unknown(check).remark)
    remark, notes, _ = explain_failure(check)
    failing = check.outcome.failing
    if failing and check.verdict is Verdict.CONDITIONAL and (needed := failing.only_if):
        remark.lines.append(f"safe only if {needed}")
    elif check.safe_if:
        remark.lines.append(f"safe if {check.safe_if}")
    return Finding(check.verdict.value, remark, notes=list(notes))


def _evidence(finding: Finding, shown: str | None, indent: int) -> Iterator[str]:
    """Carets, the message and its lines, and then the same of each note. `shown` is the line above."""
    colour, remark = _colour(finding.rule), finding.remark
    rule = "" if finding.rule in _VERDICTS else f" [{finding.rule}]"
    yield from _excerpt(remark, colour, shown)
    yield wrapping(strong(remark.message + rule, colour), indent)
    yield from (wrapping(escape(line), indent) for line in remark.lines)
    for note in finding.notes:
        yield wrapping(f"<b>{escape(f'{finding.where(note)}: {note.message}')}</b>", indent)
        yield from _excerpt(note, colour)
        yield from (wrapping(escape(line), indent) for line in note.lines)


def _excerpt(remark: Remark, colour: str, shown: str | None = None) -> Iterator[str]:
    """Its carets, under its line of source unless that is shown already."""
    if not remark.excerpt:
        return
    line, carets = (part.partition(" | ")[2] for part in remark.excerpt.split("\n"))
    if line != shown or len(carets) > _MAX_WIDTH:
        yield escape(line)
    yield strong(carets, colour)


def report_html(text: str, path: str) -> str:
    """The lint's text, with each finding's severity marked."""
    heading = re.compile(rf"({re.escape(path)}:\d+:\d+: )(error|warning|note)(.*)")

    def mark(line: str) -> str:
        found = heading.fullmatch(line)
        if found is None:
            return _printed_line(line)
        position, severity, message = found.groups()
        label = strong(severity, _SEVERITIES[Severity(severity)])
        return wrapping(f"{escape(position)}{label}<b>{escape(message)}</b>")

    return listing(map(mark, text.splitlines()))


def _printed_line(line: str) -> str:
    """Source and its carets have to stay aligned, and anything else may wrap."""
    return escape(line) if _EXCERPT_LINE.match(line) else wrapping(escape(line))
