"""Results as HTML. It needs none of the `notebook` extra, and reads well with its styles stripped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from polyregion.affine import Function, Node
from polyregion.affine.outline import summary
from polyregion.affine.text.highlight import MAX_LINES, escape, faint, highlight_line, listing

from ..bounds.checks import Check, Checks
from ..bounds.outcomes import Verdict
from ..dependences.dependence import Dependence, distance_text
from ..dependences.graph import DependenceGraph
from ..lint.formats.text import counted
from ..lint.messages import culprit_span, describe_failure, subject
from ..lint.rules import Severity
from ..model.unchecked import Unchecked
from ..regions.footprint import Footprints
from ..regions.region import MemRefRegion
from ..transforms.legality import Legality
from .region_text import constraint_lines, size_text

_GOOD, _BAD, _WARY, _NEUTRAL = "#1d9150", "#e03c31", "#b87400", "#808080"
#: From the best to the worst.
_VERDICTS = {
    Verdict.SAFE: _GOOD,
    Verdict.UNKNOWN: _NEUTRAL,
    Verdict.CONDITIONAL: _WARY,
    Verdict.OUT_OF_BOUNDS: _BAD,
}
_SEVERITIES = {Severity.ERROR: _BAD, Severity.WARNING: _WARY, Severity.NOTE: _NEUTRAL}
#: A function of more lines than this is shown by its checked lines alone.
_MAX_WHOLE = 40
_MAX_WIDTH = 160


def to_html(result: object) -> str | None:
    """What a `Displayed` result looks like. With None, a notebook shows its `repr`."""
    match result:
        case MemRefRegion():
            return region_html(result)
        case Footprints():
            return footprints_html(result)
        case Check():
            return check_html(result)
        case Checks():
            return checks_html(result) + _unchecked_html(result.unchecked)
        case DependenceGraph():
            return graph_html(result)
        case Legality():
            return legality_html(result)
    return None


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


def _use(region: MemRefRegion) -> str:
    use = "written" if region.is_write else "read"
    return use if region.is_exact else f"{use}, at most"


def region_html(region: MemRefRegion) -> str:
    """Its constraints, in the source's names, and its size."""
    head = f"<b>Region</b> of {_code(region.memref)} ({_use(region)})"
    if region.symbols:
        head += f", for fixed {', '.join(map(_code, region.symbols))}"
    constraints = listing(map(escape, constraint_lines(region)))
    return f"<div><p>{head}: {_code(size_text(region))}</p>{constraints}</div>"


def footprints_html(footprints: Footprints) -> str:
    """A row for each buffer."""
    if not footprints:
        return "<p>No buffer is touched.</p>"
    return _table(["buffer", "use", "elements", "size"], map(_footprint_row, footprints.values()))


def _footprint_row(region: MemRefRegion) -> list[str]:
    elements = "<br>".join(_code(line.strip()) for line in constraint_lines(region))
    return [_code(region.memref), _use(region), elements, _code(size_text(region))]


def check_html(check: Check) -> str:
    """Its line of the source, with the verdict beside it and the witness below."""
    return f"<div>{listing(_annotated(check.node.function, [check], ()))}</div>"


def checks_html(checks: Sequence[Check]) -> str:
    """The source, with the verdicts of each line beside it and the witnesses below."""
    if not checks:
        return f"<div><p>{counted(0, 'check')}</p></div>"
    groups: dict[Function, list[Check]] = {}
    for check in checks:
        groups.setdefault(check.node.function, []).append(check)
    # The listing is cut when it is long, and what it never reaches needs no witness.
    lines = chain.from_iterable(
        _annotated(function, own, _context_lines(function)) for function, own in groups.items()
    )
    tally = Counter(check.verdict for check in checks)
    counts = [
        _strong(f"{tally[verdict]} {verdict}", colour)
        for verdict, colour in _VERDICTS.items()
        if tally[verdict]
    ]
    return f"<div>{listing(lines)}<p>{counted(len(checks), 'check')}: {', '.join(counts)}</p></div>"


def _unchecked_html(entries: Sequence[Unchecked]) -> str:
    if not entries:
        return ""
    rows = ([str(entry.location.line), _code(entry.message)] for entry in entries)
    return _table(["line", "unchecked"], rows)


def _context_lines(function: Function) -> Sequence[int]:
    """All the lines of a short function, and the header of any other."""
    first = function.location.line
    last = function.source.location(max(function.end - 1, function.start)).line
    if function.name is not None and last - first < _MAX_WHOLE:
        return range(first, last + 1)
    return [first]


def _annotated(function: Function, checks: Sequence[Check], context: Iterable[int]) -> Iterator[str]:
    """The lines that have checks, and those of `context`."""
    by_line: dict[int, list[Check]] = {number: [] for number in context}
    for check in checks:
        by_line.setdefault(check.line, []).append(check)
    width = max(len(check.verdict) for check in checks)
    blank = " " * width
    for number in sorted(by_line):
        mark = blank
        if own := by_line[number]:
            worst = max((check.verdict for check in own), key=list(_VERDICTS).index)
            mark = _strong(f"{worst:{width}}", _VERDICTS[worst])
        yield mark + faint(f"{number:5} | ") + highlight_line(function.source, number, _MAX_WIDTH)
        for check in own:
            for line in _evidence(check):
                yield blank + faint(f"{'':5} | ") + line


def _evidence(check: Check) -> Iterator[str]:
    """Carets under the subscript at fault, then the witness or the reason."""
    op, colour = check.node, _VERDICTS[check.verdict]
    if check.verdict is Verdict.SAFE:
        return
    if check.verdict is Verdict.UNKNOWN:
        headline = f"{subject(op)} is not proved to be in bounds:"
        lines = [check.reason or ""]
    else:
        headline, lines = describe_failure(check)
    failing = check.outcome.failing
    if failing and check.verdict is Verdict.CONDITIONAL and (needed := failing.only_if):
        lines.append(f"safe only if {needed}")
    elif check.safe_if:
        lines.append(f"safe if {check.safe_if}")
    start, end = culprit_span(check)
    _, line, column = op.source.location(start)
    if line == check.line and column < _MAX_WIDTH:
        carets = op.source.excerpt(start, end).rpartition("| ")[2]
        yield _strong(carets, colour)
    yield _strong(headline, colour)
    yield from map(escape, lines)


def _place(node: Node) -> str:
    return f"line {node.location.line}: {_code(summary(node))}"


def _dependence_table(dependences: Iterable[Dependence]) -> str:
    headings = ["kind", "memref", "source", "sink", "carried by", "distance"]
    return _table(headings, map(_dependence_row, dependences))


def _dependence_row(dependence: Dependence) -> list[str]:
    kind = str(dependence.kind)
    if not dependence.exact:
        kind = f"<i>possible</i> {kind}"
    carrier = _code(dependence.loop.iv) if dependence.loop else "no loop"
    distance = _code(distance_text(dependence.distance)) if dependence.distance else ""
    return [
        kind,
        _code(dependence.memref),
        _place(dependence.source),
        _place(dependence.sink),
        carrier,
        distance,
    ]


def graph_html(graph: DependenceGraph) -> str | None:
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


def report_html(text: str, path: str) -> str:
    """The lint's text, with each finding's severity marked."""
    heading = re.compile(rf"({re.escape(path)}:\d+:\d+: )(error|warning|note)(.*)")

    def mark(line: str) -> str:
        found = heading.fullmatch(line)
        if found is None:
            return escape(line)
        position, severity, message = found.groups()
        return (
            f"{escape(position)}{_strong(severity, _SEVERITIES[Severity(severity)])}<b>{escape(message)}</b>"
        )

    return listing(map(mark, text.splitlines()))
