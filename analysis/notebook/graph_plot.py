"""The dependence graph, laid out so that no label can meet a line or another label.

Nodes are stacked in source order. Each edge has a row of its own at either end, where its label stands,
and joins them in a lane beyond all labels: on the right if it leads down, and otherwise on the left.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from polyregion.affine import Access, Node
from polyregion.affine.outline import summary
from polyregion.affine.targets import Target

from ..dependences.dependence import DependenceKind, distance_text
from ..dependences.graph import dependence_graph
from . import canvas
from .colours import DASHES, palette

#: The layout's unit is the size of the font. These are a line, a character and the gap between lanes.
_ROW, _CHARACTER, _LANE = 1.5, 0.61, 1.1
_FONT_POINTS = 9
_MAX_LABEL = 36
_MAX_ROWS = 400


class _Side(IntEnum):
    """Where an edge runs, as the sign of its x coordinates."""

    LEFT = -1
    RIGHT = 1


@dataclass(eq=False)
class _Edge:
    """All dependences of one kind between two nodes, with a line of text for each."""

    source: Node
    sink: Node
    kind: DependenceKind
    side: _Side
    lines: list[str] = field(default_factory=list)
    start: float = 0
    end: float = 0
    lane: int = 0


def plot_dependences(target: Target | nx.MultiDiGraph, *, ax: Axes | None = None) -> Axes:
    """Draw a function's dependence graph, or a graph from `dependence_graph` or `condense`.

    Each arrow gives the kind, memref and distances of its dependences. It is as exact as the graph, and
    `?` marks one that could not be ruled out.
    """
    graph = target if isinstance(target, nx.MultiDiGraph) else dependence_graph(target)
    nodes = sorted(graph, key=lambda node: node.start)
    edges = _edges(graph, nodes)
    if len(nodes) + len(edges) > _MAX_ROWS:
        advice = "draw condense(graph), or graph.subgraph(nodes)"
        raise ValueError(f"{len(nodes)} nodes and {len(edges)} arrows are too many for one picture; {advice}")
    boxes = _stack(nodes, edges)
    texts = {node: _node_lines(graph, node) for node in nodes}
    half = _width([line for lines in texts.values() for line in lines]) / 2 + 0.8
    first_lane, limits = {}, []
    for side in _Side:
        own = [edge for edge in edges if edge.side == side]
        first_lane[side] = half + (_width([line for edge in own for line in edge.lines]) + 1.6 if own else 0)
        limits.append(side * (first_lane[side] + _LANE * _assign_lanes(own) + 0.2))
    height = max((bottom for _, bottom in boxes.values()), default=_ROW) + 0.4
    inches = (limits[1] - limits[0]) * _FONT_POINTS / 72, height * _FONT_POINTS / 72
    ax = canvas.given_axes(ax) or canvas.new_axes(max(inches[0] + 0.2, 4), inches[1] + 0.9)
    colours = palette(ax)
    if not ax.figure.axes[1:] and (engine := ax.figure.figure.get_layout_engine()):
        engine.execute(ax.figure.figure)
    size = _FONT_POINTS * min(1.0, *(have / need for have, need in zip(canvas.room(ax), inches, strict=True)))
    ax.set(xlim=limits, ylim=(height, -0.4), aspect="equal")
    ax.set_axis_off()
    for node, (top, bottom) in boxes.items():
        ax.add_patch(
            Rectangle((-half, top), 2 * half, bottom - top, fc=colours.grey(0.06), ec=colours.grey(0.6))
        )
        _write(ax, 0, (top + bottom - _ROW * (len(texts[node]) - 1)) / 2, texts[node], size, "center")
    for edge in edges:
        _draw_edge(ax, edge, half, first_lane[edge.side], size)
    function = graph.graph.get("function")
    title = f"dependences of {function.label}" if function else "dependences"
    notes = []
    if not edges:
        notes.append("there are none")
    if not all(exact for *_, exact in graph.edges(data="exact")):
        notes.append("? could not be ruled out")
    canvas.entitle(ax, title, notes)
    kinds = [kind for kind in DASHES if any(edge.kind == kind for edge in edges)]
    handles = [
        Line2D([], [], color=colours.of_dependence(kind), ls=DASHES[kind], label=kind) for kind in kinds
    ]
    canvas.legend_below(ax, handles, 0)
    return ax


def _edges(graph: nx.MultiDiGraph, nodes: list[Node]) -> list[_Edge]:
    place = {node: k for k, node in enumerate(nodes)}
    found: dict[tuple[Node, Node, str], _Edge] = {}
    for source, sink, fields in graph.edges(data=True):
        key = source, sink, fields["kind"]
        side = _Side.RIGHT if place[sink] > place[source] else _Side.LEFT
        edge = found.setdefault(key, _Edge(*key, side))
        doubt = "" if fields["exact"] else "?"
        line = f"{fields['kind']}{doubt} {fields['memref']}"
        if fields["distance"]:
            line += f" {distance_text(fields['distance'])}"
        if line not in edge.lines:
            edge.lines.append(line)
    return sorted(found.values(), key=lambda edge: abs(place[edge.sink] - place[edge.source]))


def _stack(nodes: list[Node], edges: list[_Edge]) -> dict[Node, tuple[float, float]]:
    """The top and bottom of each node. Gives each edge its rows, so that short edges nest in long ones."""
    boxes, top = {}, 0.0
    for node in nodes:
        bottoms = [top + 2 * _ROW]
        for side in _Side:
            own = [edge for edge in edges if edge.side == side]
            ends = [(edge, True) for edge in own if edge.source is node]
            ends += [(edge, False) for edge in own if edge.sink is node]
            y = top
            for edge, is_start in sorted(
                ends, key=lambda end: _port_order(end[0], end[1], own.index(end[0]))
            ):
                if is_start:
                    y += _ROW * len(edge.lines) + 0.2
                    edge.start = y
                else:
                    y += _ROW * 0.7
                    edge.end = y
            bottoms.append(y + 0.2)
        boxes[node] = top, max(bottoms) + 0.6
        top = boxes[node][1] + _ROW
    return boxes


def _port_order(edge: _Edge, is_start: bool, rank: int) -> tuple[int, int, bool]:
    if edge.source is edge.sink:
        return 1, rank, not is_start
    leads_up = is_start == (edge.side is _Side.LEFT)
    return (0, rank, False) if leads_up else (2, -rank, False)


def _assign_lanes(edges: list[_Edge]) -> int:
    """Put each edge in the innermost lane that is free along its length. Returns the number of lanes."""
    lanes: list[list[tuple[float, float]]] = []
    for edge in sorted(edges, key=lambda edge: abs(edge.end - edge.start)):
        top, bottom = sorted((edge.start, edge.end))
        free = (k for k, lane in enumerate(lanes) if all(b < top or bottom < t for t, b in lane))
        edge.lane = next(free, len(lanes))
        if edge.lane == len(lanes):
            lanes.append([])
        lanes[edge.lane].append((top, bottom))
    return len(lanes)


def _is_store(node: Node) -> bool:
    return isinstance(node, Access) and node.is_write


def _node_lines(graph: nx.MultiDiGraph, node: Node) -> list[str]:
    fields = graph.nodes[node]
    stores = [member for member in fields.get("members", ()) if _is_store(member)]
    text = summary(stores[-1] if stores and isinstance(node, Access) else node)
    members = len(fields.get("members", ()))
    where = f"{fields.get('name', '')} line {node.location.line}".strip()
    if members > 1:
        where += f", {members} accesses"
    if len(text) > _MAX_LABEL:
        text = text[: _MAX_LABEL - 3] + "..."
    return [where, text]


def _width(lines: list[str]) -> float:
    return _CHARACTER * max(map(len, lines), default=0)


def _write(ax: Axes, x: float, y: float, lines: list[str], size: float, alignment: str) -> None:
    for k, line in enumerate(lines):
        ax.text(
            x,
            y + k * _ROW,
            canvas.plain(line),
            size=size,
            family="monospace",
            ha=alignment,
            va="center",
            color=palette(ax).ink,
        )


def _draw_edge(ax: Axes, edge: _Edge, half: float, first_lane: float, size: float) -> None:
    colour, dashes, side = palette(ax).of_dependence(edge.kind), DASHES[edge.kind], edge.side
    near, far, head = side * half, side * (first_lane + edge.lane * _LANE), side * (half + 0.9)
    ax.plot(
        [near, far, far, head], [edge.start, edge.start, edge.end, edge.end], color=colour, ls=dashes, lw=1.2
    )
    ax.add_patch(Polygon([(near, edge.end), (head, edge.end - 0.35), (head, edge.end + 0.35)], fc=colour))
    top = edge.start - _ROW * (len(edge.lines) - 0.5)
    _write(ax, side * (half + 1), top, edge.lines, size, "left" if side is _Side.RIGHT else "right")
