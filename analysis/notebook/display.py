"""Results as HTML. It needs none of the `notebook` extra, and reads well with its styles stripped."""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine import Node
from polyregion.affine.outline import summary
from polyregion.affine.text.highlight import escape, listing

from ..bounds.checks import Check, Checks
from ..dependences.dependence import Dependence, distance_text
from ..dependences.graph import DependenceGraph
from ..lint.formats.text import counted
from ..regions.footprint import Footprints
from ..regions.region import MemRefRegion
from ..threads.hazards import Hazard, Hazards
from ..transforms.legality import Legality
from .annotated import check_html, checks_html
from .hazard_display import hazards_html
from .markup import BAD, GOOD, WARY, code, strong, table
from .region_text import constraint_lines, size_text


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
            return checks_html(result)
        case DependenceGraph():
            return graph_html(result)
        case Legality():
            return legality_html(result)
        case Hazard() | Hazards():
            return hazards_html(result if isinstance(result, Hazards) else [result])
    return None


def _use(region: MemRefRegion) -> str:
    use = "written" if region.is_write else "read"
    return use if region.is_exact else f"{use}, at most"


def region_html(region: MemRefRegion) -> str:
    """Its constraints, in the source's names, and its size."""
    head = f"<b>Region</b> of {code(region.memref)} ({_use(region)})"
    if region.symbols:
        head += f", for fixed {', '.join(map(code, region.symbols))}"
    constraints = listing(map(escape, constraint_lines(region)))
    return f"<div><p>{head}: {code(size_text(region))}</p>{constraints}</div>"


def footprints_html(footprints: Footprints) -> str:
    """A row for each buffer."""
    if not footprints:
        return "<p>No buffer is touched.</p>"
    return table(["buffer", "use", "elements", "size"], map(_footprint_row, footprints.values()))


def _footprint_row(region: MemRefRegion) -> list[str]:
    elements = "<br>".join(code(line.strip()) for line in constraint_lines(region))
    return [code(region.memref), _use(region), elements, code(size_text(region))]


def _place(node: Node) -> str:
    return f"line {node.location.line}: {code(summary(node))}"


def _dependence_table(dependences: Iterable[Dependence]) -> str:
    headings = ["kind", "memref", "source", "sink", "carried by", "distance"]
    return table(headings, map(_dependence_row, dependences))


def _dependence_row(dependence: Dependence) -> list[str]:
    kind = str(dependence.kind)
    if not dependence.exact:
        kind = f"<i>possible</i> {kind}"
    carrier = code(dependence.loop.iv) if dependence.loop else "no loop"
    distance = code(distance_text(dependence.distance)) if dependence.distance else ""
    return [
        kind,
        code(dependence.memref),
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
    where = f" in {code(function.label)}" if function else ""
    rows = _dependence_table(dependences) if dependences else ""
    return f"<div><p><b>{counted(len(dependences), 'dependence')}</b>{where}</p>{rows}</div>"


def legality_html(legality: Legality) -> str:
    """The answer, and what stands in the way."""
    if legality.is_legal:
        return f"<p>{strong('legal', GOOD)}</p>"
    if legality.dependence is None:
        return f"<p>{strong('not legal', BAD)}: {code(legality.reason)}</p>"
    answer = strong("not legal", BAD) if legality.dependence.exact else strong("not proved legal", WARY)
    return (
        f"<div><p>{answer}, because of this dependence:</p>{_dependence_table([legality.dependence])}</div>"
    )
