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

from polyregion.affine import Access, Function, Loop

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.dependence import DependenceKind
from ..model import model_at
from ..model.assumptions import AssumptionError
from ..model.effects import uses
from ..model.model import Model
from ..presburger import sets
from ..presburger.terms import NonAffine
from . import canvas
from .lattice import ArrowStyle, Window, arrows, coordinates, domain_of, is_within
from .raster import plane
from .values import complete, deepest_nest, fix, function_of, given_values, labels_of, values_text

_MAX_COORDINATE = 2**44
_TILE_COLOURS = ("#FFFFFF", "#E2E2E2", "#FBF3C4", "#DCECF8")
_TILE_EDGE = "#999999"

# Arrows are worked out as complex numbers, in units of the lattice.
#: How far each kind of arrow bends, so that those between the same two points stay apart.
_BENDS = {DependenceKind.FLOW: 0.0, DependenceKind.ANTI: 0.36, DependenceKind.OUTPUT: -0.36}
#: How much further an arrow bends to go round a point that it would pass through.
_DETOUR = 0.5
#: The gap between an arrow's end and its point.
_GAP = 0.13
#: The corners of the head of an arrow that ends at 0 and points along the real axis.
_HEAD = np.array([0.02, -0.17 + 0.065j, -0.17 - 0.065j])


def plot_domain(
    target: Function | Loop | Access,
    *,
    axes: Sequence[str | Loop] | None = None,
    tile: Sequence[int] | None = None,
    kinds: Iterable[str] = ("flow", "anti", "output"),
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw the iterations of the loops around an access, or of the deepest nest in a function or loop.

    Parameters take their values from keywords or `at`. So may induction variables, which cuts the domain
    there. `axes` names the loops for rows and columns, by default the first two that are left, and others
    are projected. `tile` gives a size for each axis, and shades the tiles.

    For each two accesses in the nest and each of `kinds`, an arrow leads from each iteration to the first
    later one that depends on it. Points and arrows are exact unless the picture says otherwise.
    """
    nest, function = deepest_nest(target), function_of(target)
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    if not set(kinds) <= _BENDS.keys():
        raise ValueError(f"kinds must be among {', '.join(_BENDS)}, not {kinds}")
    labels = labels_of(function, nest)
    names = list(labels)[len(labels) - len(nest) :]
    given = given_values(labels, at, values)
    slices = {k: given[name] for k, name in enumerate(names) if name in given}
    chosen = _chosen_axes(nest, names, axes, slices)
    if tile is not None and (len(tile) != 2 - chosen.count(None) or min(tile, default=0) < 1):
        raise ValueError(f"tile must hold a positive size for each axis that is drawn, not {tile}")

    analysis = analysis_of(function)
    domain, is_exact = domain_of(analysis.model, target, nest)
    if factors := _factors(analysis.model, nest):
        given = complete(domain.params(), given, factors)
        with suppress(AssumptionError):
            analysis = Analysis(model_at(function, {name: given[name] for name in factors}))
            domain, is_exact = domain_of(analysis.model, target, nest)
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

    ax = ax or _new_axes(window)
    _frame(ax, window, [None if k is None else str(nest[k].iv) for k in chosen])
    _draw_points(ax, window)
    handles = _draw_arrows(ax, arrows(dependences, nest, given, chosen, slices, window), window)
    if tile is not None:
        handles.append(_shade(ax, window, tile))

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
    nest: Sequence[Loop], names: Sequence[str], axes: Sequence[str | Loop] | None, slices: Mapping[int, int]
) -> list[int | None]:
    """The positions in `nest` of the loops for rows and for columns. None is an axis without a loop."""
    free = [k for k in range(len(nest)) if k not in slices]
    positions: dict[object, int] = {key: k for k in free for key in (nest[k], names[k], str(nest[k].iv))}
    chosen = free[:2] if axes is None else [positions.get(axis) for axis in axes]
    if None in chosen or len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise ValueError(f"axes must be at most two of {[names[k] for k in free]}, not {axes}")
    return [None, None, *chosen][-2:]


def _new_axes(window: Window) -> Axes:
    rows, columns = len(window.rows), len(window.columns)
    inches_apart = min(0.62, 7 / max(rows, columns))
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
    ax.scatter(x, y, s=16, color=canvas.INK, zorder=3)
    if window.points.is_empty():
        ax.set(xticks=[], yticks=[], frame_on=True)
        ax.set_box_aspect(0.3)
        canvas.say(ax, "no iteration runs")


def _draw_arrows(
    ax: Axes, found: Mapping[ArrowStyle, Sequence[tuple[int, ...]]], window: Window
) -> list[Artist]:
    """Returns the legend's entries."""
    styles = [ArrowStyle(kind, is_exact) for kind in _BENDS for is_exact in (True, False)]
    return [_draw_style(ax, style, found[style], window) for style in styles if style in found]


def _draw_style(ax: Axes, style: ArrowStyle, ends: Sequence[tuple[int, ...]], window: Window) -> Artist:
    row_step, column_step = window.rows.step, window.columns.step

    def in_data(points: NDArray[np.complex128]) -> list[NDArray[np.float64]]:
        return list(np.stack([points.real * column_step, points.imag * row_step], -1))

    y0, x0, y1, x1 = np.array(ends, float).T[:, :, None]
    start = x0 / column_step + 1j * y0 / row_step
    stop = x1 / column_step + 1j * y1 / row_step
    curves = _curves(start, stop, _BENDS[style.kind])
    tips = curves[:, -1:]
    last_step = tips - curves[:, -2:-1]
    heads = tips + _HEAD * last_step / np.abs(last_step)

    colour, dashes = canvas.KINDS[style.kind]
    label, alpha = str(style.kind), 1.0
    if not style.is_exact:
        label, alpha = f"possible {label}", 0.4
    shafts = LineCollection(
        in_data(curves[:, :-1]), colors=colour, linestyles=dashes, linewidths=1.1, alpha=alpha, label=label
    )
    ax.add_collection(shafts, autolim=False)
    ax.add_collection(PolyCollection(in_data(heads), facecolors=colour, alpha=alpha, zorder=2), autolim=False)
    return Line2D([], [], color=colour, linestyle=dashes, alpha=alpha, label=label)  # type: ignore[arg-type,unused-ignore]


def _curves(
    start: NDArray[np.complex128], stop: NDArray[np.complex128], bend: float
) -> NDArray[np.complex128]:
    """For each row of `start` and `stop`, points on a quadratic Bezier curve from the one to the other."""
    chord = stop - start
    length = np.abs(chord)
    hops = np.gcd(np.rint(chord.real).astype(np.int64), np.rint(chord.imag).astype(np.int64))
    bends = np.where(hops > 1, bend + np.copysign(_DETOUR, bend), bend)
    control = (start + stop) / 2 + 1j * bends * chord / length
    margin = _GAP / length
    t = margin + (1 - 2 * margin) * np.linspace(0, 1, 12)
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * stop)


def _shade(ax: Axes, window: Window, tile: Sequence[int]) -> Artist:
    """Tiles start at multiples of their size. Neighbours, at a corner too, differ in colour."""
    row_size, column_size = [1, *tile][-2:]
    for row, (top, height) in enumerate(_bands(window.rows, row_size)):
        for column, (left, width) in enumerate(_bands(window.columns, column_size)):
            colour = _TILE_COLOURS[2 * (row % 2) + column % 2]
            ax.add_patch(
                Rectangle(
                    (left, top), width, height, fc=colour, ec=_TILE_EDGE, lw=0.7, zorder=0, clip_on=False
                )
            )
    return Patch(fc=_TILE_COLOURS[2], ec=_TILE_EDGE, label=f"tiles of {' x '.join(map(str, tile))}")


def _bands(values: range, size: int) -> list[tuple[float, int]]:
    """Where each tile starts along an axis, and how far it reaches."""
    tiles = [list(members) for _, members in groupby(values, key=lambda value: value // size)]
    return [(members[0] - values.step / 2, len(members) * values.step) for members in tiles]
