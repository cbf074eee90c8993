"""The iteration domain of a nest, with an arrow for each dependence."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray

from polyregion.affine import Access, Loop
from polyregion.affine.targets import Target

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.dependence import DependenceKind
from ..keywords import integer, listed, strings
from ..model import model_at
from ..model.assumptions.syntax import AssumptionError
from ..model.effects.collection import uses
from ..model.model import Model
from ..presburger import sets
from ..presburger.terms import NonAffine
from . import canvas
from .arrow_shapes import Arrow, Shape, shapes
from .colours import DASHES, ORANGE, SKY, palette
from .lattice import ArrowStyle, Window, arrows, coordinates, domain_of, is_within
from .raster import plane
from .values import as_nest, complete, deepest_nest, fix, function_of, given_values, labels_of, values_text

_MAX_COORDINATE = 2**44
#: The kinds that get arrows, in the order of their lanes.
_KINDS = (DependenceKind.FLOW, DependenceKind.ANTI, DependenceKind.OUTPUT)


def plot_domain(
    target: Target | Loop | Access,
    *,
    axes: str | Loop | Sequence[str | Loop] | None = None,
    tile: int | Sequence[int] | None = None,
    kinds: Iterable[str] = ("flow", "anti", "output"),
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw the iterations of the loops around an access, or of the deepest nest in a function or loop.

    Parameters take their values from keywords or `at`. So may induction variables, which cuts the domain
    there. `axes` names the loops for rows and columns, by default the first two that are left, and others
    are projected. `tile` gives one size, or one for each axis, and shades the tiles.

    For each two accesses in the nest and each of `kinds`, an arrow leads from each iteration to the first
    later one that depends on it. Points and arrows are exact unless the picture says otherwise.
    """
    drawn = as_nest(target)
    nest, function = deepest_nest(drawn), function_of(drawn)
    kinds = strings("kinds", kinds)
    if not set(kinds) <= set(_KINDS):
        raise ValueError(f"kinds must be among {', '.join(_KINDS)}, not {kinds}")
    labels = labels_of(function, nest)
    names = list(labels)[len(labels) - len(nest) :]
    given = given_values(function, labels, at, values)
    slices = {k: given[name] for k, name in enumerate(names) if name in given}
    chosen = _chosen_axes(nest, names, axes, slices)
    tile_sizes = [] if tile is None else _tile_sizes(tile, 2 - chosen.count(None))

    analysis = analysis_of(function)
    domain, is_exact = domain_of(analysis.model, drawn, nest)
    if factors := _factors(analysis.model, nest):
        given = complete(domain.params(), given, factors)
        with suppress(AssumptionError):
            analysis = Analysis(model_at(function, {name: given[name] for name in factors}))
            domain, is_exact = domain_of(analysis.model, drawn, nest)
    dependences = [
        dependence
        for dependence in analysis.dependences()
        if dependence.kind in kinds and is_within(dependence, nest)
    ]
    used = set(sets.names_of(domain))
    for dependence in dependences:
        used.update(sets.names_of(dependence.relation))
    given = complete(domain.params(), given, [name for name in labels if name in used])
    points = plane(fix(domain, given), chosen, slices)
    window = Window.on(points)
    if max(abs(value) for value in (*window.rows, *window.columns)) > _MAX_COORDINATE:
        raise ValueError("these iterations lie too far from 0 for matplotlib to tell them apart")

    ax = canvas.given_axes(ax) or _new_axes(window)
    _frame(ax, window, [None if k is None else str(nest[k].iv) for k in chosen])
    _draw_points(ax, window)
    handles = _draw_arrows(ax, arrows(dependences, nest, given, chosen, slices, window), window)
    if tile_sizes:
        handles.append(_shade(ax, window, tile_sizes))

    notes = [f"{loop.iv} projected" for k, loop in enumerate(nest) if k not in chosen and k not in slices]
    if not points <= window.points:
        notes.append("only a corner is shown")
    if not is_exact:
        notes.append("some may not run")
    if not nest:
        notes.append("there is no loop")
    canvas.entitle(ax, f"iterations of {function.label}", [values_text(given, labels), *notes])
    canvas.legend_below(ax, handles)
    return ax


def _factors(model: Model, nest: Sequence[Loop]) -> list[str]:
    """The parameters that are in products of variables in the nest."""
    inside = [op for op in model.scopes if nest and nest[0] in op.loops]
    leaves = {leaf for op in inside for test in model.scopes[op].conditions_so_far for leaf in test.leaves}
    for effect in uses(model):
        if effect.touched and nest and nest[0] in effect.node.loops:
            leaves.update(*(term.leaves for term in effect.touched.placed()[1]))
    factors = {inner for leaf in leaves if isinstance(leaf, NonAffine) for inner in leaf.leaves}
    return [name for name, variable in model.variables.items() if variable in factors]


def _chosen_axes(
    nest: Sequence[Loop], names: Sequence[str], axes: object, slices: Mapping[int, int]
) -> list[int | None]:
    """The positions in `nest` of the loops for rows and for columns. None is an axis without a loop."""
    free = [k for k in range(len(nest)) if k not in slices]
    positions: dict[object, int] = {key: k for k in free for key in (nest[k], names[k], str(nest[k].iv))}
    chosen = free[:2] if axes is None else [positions.get(axis) for axis in listed(axes)]
    if None in chosen or len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise ValueError(f"axes must be at most two of {[names[k] for k in free]}, not {axes}")
    return [None, None, *chosen][-2:]


def _tile_sizes(tile: object, num_axes: int) -> list[int]:
    sizes = [integer("tile", size) for size in listed(tile)]
    if not isinstance(tile, Iterable):
        sizes *= num_axes
    if len(sizes) != num_axes or any(size < 1 for size in sizes):
        raise ValueError(f"tile must be a positive size, or one for each axis that is drawn, not {tile}")
    return sizes


def _new_axes(window: Window) -> Axes:
    rows, columns = len(window.rows), len(window.columns)
    inches_apart = min(0.8, 8 / max(rows, columns))
    return canvas.new_axes(max(inches_apart * columns + 0.9, 4.2), inches_apart * rows + 1.6)


def _frame(ax: Axes, window: Window, labels: Sequence[str | None]) -> None:
    rows, columns = window.rows, window.columns
    ax.set_xlim(columns[0] - columns.step / 2, columns[-1] + columns.step / 2)
    ax.set_ylim(rows[-1] + rows.step / 2, rows[0] - rows.step / 2)
    ax.set_box_aspect(len(rows) / len(columns))
    ax.set_frame_on(False)
    digits = max(len(str(value)) for value in columns)
    inches_needed = len(columns) * 0.1 * (1 + digits)
    inches, _ = canvas.room(ax)
    ticks = rows, columns[:: int(inches_needed / inches) + 1]
    for side, values, label in zip((ax.yaxis, ax.xaxis), ticks, labels, strict=True):
        shown = list(values) if label else []
        side.set_ticks(shown, list(map(str, shown)))
        side.set_label_text(canvas.plain(label or ""))


def _draw_points(ax: Axes, window: Window) -> None:
    y, x = np.array(coordinates(window.points), float).reshape(-1, 2).T
    ax.scatter(x, y, s=16, color=palette(ax).ink, zorder=3)
    if window.points.is_empty():
        ax.set(xticks=[], yticks=[], frame_on=True)
        ax.set_box_aspect(0.3)
        canvas.say(ax, "no iteration runs")


def _draw_arrows(
    ax: Axes, found: Mapping[ArrowStyle, Sequence[tuple[int, ...]]], window: Window
) -> list[Artist]:
    """Returns the legend's entries."""
    every = (ArrowStyle(kind, is_exact) for is_exact in (True, False) for kind in _KINDS)
    styles = [style for style in every if style in found]

    def point(row: int, column: int) -> complex:
        down, right = window.rows, window.columns
        return complex((column - right.start) // right.step, (row - down.start) // down.step)

    placed = [
        Arrow(point(*ends[:2]), point(*ends[2:]), lane)
        for lane, style in enumerate(styles)
        for ends in found[style]
    ]
    by_lane: list[list[Shape]] = [[] for _ in styles]
    for arrow, shape in zip(placed, shapes(placed), strict=True):
        by_lane[arrow.lane].append(shape)
    return [_draw_style(ax, style, own, window) for style, own in zip(styles, by_lane, strict=True)]


def _draw_style(ax: Axes, style: ArrowStyle, drawn: Sequence[Shape], window: Window) -> Artist:
    rows, columns = window.rows, window.columns

    def in_data(points: NDArray[np.complex128]) -> NDArray[np.float64]:
        return np.stack(
            [columns.start + points.real * columns.step, rows.start + points.imag * rows.step], -1
        )

    colour, dashes = palette(ax).of_dependence(style.kind), DASHES[style.kind]
    label, alpha = str(style.kind), 1.0
    if not style.is_exact:
        label, alpha = f"possible {label}", 0.4
    shafts = [in_data(shape.shaft) for shape in drawn]
    heads = [in_data(shape.head) for shape in drawn]
    lines = LineCollection(shafts, colors=colour, linestyles=dashes, linewidths=1.1, alpha=alpha, label=label)
    ax.add_collection(lines, autolim=False)
    ax.add_collection(PolyCollection(heads, facecolors=colour, alpha=alpha, zorder=2), autolim=False)
    return Line2D([], [], color=colour, linestyle=dashes, alpha=alpha, label=label)  # type: ignore[arg-type,unused-ignore]


def _shade(ax: Axes, window: Window, tile: Sequence[int]) -> Artist:
    """Tiles start at multiples of their size. Neighbours, at a corner too, differ in colour."""
    row_size, column_size = [1, *tile][-2:]
    colours = palette(ax)
    fills = colours.paper, colours.grey(0.1), colours.tint(ORANGE, 0.16), colours.tint(SKY, 0.18)
    edge = colours.grey(0.45)
    for row, (top, height) in enumerate(_bands(window.rows, row_size)):
        for column, (left, width) in enumerate(_bands(window.columns, column_size)):
            colour = fills[2 * (row % 2) + column % 2]
            ax.add_patch(
                Rectangle((left, top), width, height, fc=colour, ec=edge, lw=0.7, zorder=0, clip_on=False)
            )
    return Patch(fc=fills[2], ec=edge, label=f"tiles of {' x '.join(map(str, tile))}")


def _bands(values: range, size: int) -> list[tuple[float, int]]:
    """Where each tile starts along an axis, and how far it reaches."""
    tiles = [list(members) for _, members in groupby(values, key=lambda value: value // size)]
    return [(members[0] - values.step / 2, len(members) * values.step) for members in tiles]
