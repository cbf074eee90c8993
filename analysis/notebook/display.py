"""Results as HTML. It needs none of the `notebook` extra, and reads well with its styles stripped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from polyregion.affine import Function, Node
from polyregion.affine.outline import summary
from polyregion.affine.text.highlight import MAX_LINES, escape, faint, highlight, listing
from polyregion.affine.text.source import Source

from ..bounds.checks import Check, Checks
from ..bounds.outcomes import Verdict
from ..bounds.preconditions import Precondition
from ..dependences.dependence import Dependence, distance_text
from ..lint.formats.text import counted
from ..lint.messages import culprit_span, describe_failure, subject
from ..model import model_of
from ..regions.footprint import Footprints
from ..regions.region import MemRefRegion
from ..transforms.legality import Legality
from .region_text import constraint_lines, size_text

_GOOD, _BAD, _WARY, _NEUTRAL = "#1d9150", "#e03c31", "#b87400", "#808080"
_VERDICTS = {
    Verdict.SAFE: _GOOD,
    Verdict.UNKNOWN: _NEUTRAL,
    Verdict.CONDITIONAL: _WARY,
    Verdict.OUT_OF_BOUNDS: _BAD,
}
_SEVERITIES = {"error": _BAD, "warning": _WARY, "note": _NEUTRAL}
#: A function of more lines than this is shown by its checked lines alone.
_MAX_WHOLE = 40
_MAX_WIDTH = 160


def _strong(text: object, colour: str) -> str:
    return f'<b style="color:{colour}">{escape(text)}</b>'


def _code(text: object) -> str:
    """Jupyter typesets `$...$` everywhere but in code."""
    return f'<code style="white-space:pre">{escape(text)}</code>'


def _table(headings: Sequence[str], rows: Iterator[Sequence[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells) + "</tr>"

    body = "\n".join(row("td", cells) for cells in islice(rows, MAX_LINES))
    more = "" if next(rows, None) is None else f"<p>Cut after {MAX_LINES} rows.</p>"
    return f"<table><thead>{row('th', headings)}</thead><tbody>\n{body}\n</tbody></table>{more}"


def _kind(region: MemRefRegion) -> str:
    return ("written" if region.is_write else "read") + ("" if region.is_exact else ", at most")


def region_html(region: MemRefRegion) -> str:
    """Its constraints, in the source's names, and its size."""
    held = f", for fixed {', '.join(map(_code, region.symbols))}" if region.symbols else ""
    head = f"<b>Region</b> of {_code(region.memref)} ({_kind(region)}){held}: {_code(size_text(region))}"
    return f"<div><p>{head}</p>{listing(map(escape, constraint_lines(region)))}</div>"


def footprints_html(footprints: Footprints) -> str:
    """A row for each buffer."""
    rows = (
        [
            _code(region.memref),
            _kind(region),
            "<br>".join(_code(line.strip()) for line in constraint_lines(region)),
            _code(size_text(region)),
        ]
        for region in footprints.values()
    )
    return (
        _table(["buffer", "use", "elements", "size"], rows) if footprints else "<p>No buffer is touched.</p>"
    )


def checks_html(checks: Sequence[Check], has_context: bool = True) -> str:
    """The source, with the verdicts of each line beside it and the witnesses below."""
    groups: dict[Function, list[Check]] = {}
    for check in checks:
        groups.setdefault(check.node.function, []).append(check)
    lines = (line for function, own in groups.items() for line in _annotated(function, own, has_context))
    verdicts = [check.verdict for check in checks]
    counts = [_strong(f"{verdicts.count(v)} {v}", colour) for v, colour in _VERDICTS.items() if v in verdicts]
    total = f"<p>{counted(len(checks), 'check')}{': ' * bool(counts)}{', '.join(counts)}</p>"
    return f"<div>{listing(lines) if checks else ''}{total * has_context}</div>"


def _annotated(function: Function, checks: Sequence[Check], has_context: bool) -> Iterator[str]:
    source, by_line = function.source, dict[int, list[Check]]()
    for check in checks:
        by_line.setdefault(check.line, []).append(check)
    first, last = function.location.line, source.location(max(function.end - 1, function.start)).line
    is_whole = has_context and function.name is not None and last - first < _MAX_WHOLE
    numbers = sorted({*by_line, *(range(first, last + 1) if is_whole else [first] * has_context)})
    width = max(len(check.verdict) for check in checks)
    for number in numbers:
        own = by_line.get(number, [])
        worst = max((check.verdict for check in own), key=list(_VERDICTS).index, default=None)
        mark = _strong(f"{worst:{width}}", _VERDICTS[worst]) if worst else " " * width
        yield mark + faint(f"{number:5} | ") + highlight(_cut(source, number), source.language)
        for check in own:
            yield from (" " * width + faint(f"{'':5} | ") + line for line in _evidence(check))


def _cut(source: Source, number: int) -> str:
    line = source.line(number).replace("\t", "  ")
    return line if len(line) <= _MAX_WIDTH else line[:_MAX_WIDTH] + "..."


def _evidence(check: Check) -> Iterator[str]:
    """Carets under the subscript at fault, then the witness or the reason."""
    op, detail, colour = check.node, check.outcome.detail, _VERDICTS[check.verdict]
    if check.verdict is Verdict.SAFE:
        return
    if detail is None:
        headline, lines = f"{subject(op)} is not proved to be in bounds:", [check.reason or ""]
        span = culprit_span(op)
    else:
        headline, lines = describe_failure(check)
        span = culprit_span(op, detail.memref, detail.dimension if detail.kind == "shape" else None)
    if check.verdict is Verdict.CONDITIONAL:
        lines.append(f"safe only if {Precondition(model_of(op.function), [check])}")
    _, line, column = op.source.location(span[0])
    if line == check.line and column < _MAX_WIDTH:
        yield _strong(op.source.excerpt(*span).rpartition("| ")[2], colour)
    yield _strong(headline, colour)
    yield from map(escape, lines)


def _place(node: Node) -> str:
    return f"line {node.location.line}: {_code(summary(node))}"


def _dependence_table(dependences: Iterable[Dependence]) -> str:
    rows = (
        [
            dependence.kind if dependence.exact else f"<i>possible</i> {dependence.kind}",
            _code(dependence.memref),
            _place(dependence.source),
            _place(dependence.sink),
            _code(dependence.loop.iv) if dependence.loop else "no loop",
            _code(distance_text(dependence.distance)) if dependence.distance else "",
        ]
        for dependence in dependences
    )
    return _table(["kind", "memref", "source", "sink", "carried by", "distance"], rows)


def graph_html(graph: Any) -> str | None:
    """A row for each edge, or None if the graph has been given edges that are not dependences."""
    dependences = [dependence for *_, dependence in graph.edges(data="dependence")]
    if None in dependences:
        return None
    function = graph.graph.get("function")
    where = f" in {_code(function.label)}" if function else ""
    table = _dependence_table(dependences) if dependences else ""
    return f"<div><p><b>{counted(len(dependences), 'dependence')}</b>{where}</p>{table}</div>"


def legality_html(legality: Legality) -> str:
    """The answer, and what stands in the way."""
    if legality.is_legal:
        return f"<p>{_strong('legal', _GOOD)}</p>"
    if legality.dependence is None:
        return f"<p>{_strong('not legal', _BAD)}: {_code(legality.reason)}</p>"
    answer = _strong("not legal", _BAD) if legality.dependence.exact else _strong("not proved legal", _WARY)
    return (
        f"<div><p>{answer}, because of this dependence:</p>{_dependence_table([legality.dependence])}</div>"
    )


def to_html(result: object) -> str | None:
    """The HTML of any result that is `Displayed`."""
    match result:
        case Check():
            return checks_html([result], has_context=False)
        case Checks():
            return checks_html(result)
        case MemRefRegion():
            return region_html(result)
        case Footprints():
            return footprints_html(result)
        case Legality():
            return legality_html(result)
    return graph_html(result)


def report_html(text: str, path: str) -> str:
    """The lint's text, with each finding's severity marked."""
    heading = re.compile(rf"({re.escape(path)}:\d+:\d+: )(error|warning|note)(.*)")

    def mark(line: str) -> str:
        found = heading.fullmatch(line)
        if found is None:
            return escape(line)
        return f"{escape(found[1])}{_strong(found[2], _SEVERITIES[found[2]])}<b>{escape(found[3])}</b>"

    return listing(map(mark, text.splitlines()))
