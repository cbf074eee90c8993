"""A region over its buffer, and a view over its allocation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import islpy as isl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from polyregion.affine import Access, Function, Module, Node, Value
from polyregion.affine.targets import Target, as_function
from polyregion.affine.tree import View

from ..bounds.checks import Check, Checks
from ..keywords import integer, listed, mapping
from ..presburger import sets
from ..regions.region import MemRefRegion, region_at
from . import canvas
from .colours import GREEN, ORANGE, PURPLE, SKY, Palette, palette
from .entries import Entry, entries_of, gravity, worst
from .raster import Axis, plane, rasterize, span
from .scenes import CellKind, Scene, describe, op_scene, overlay, region_scene, view_scene
from .values import USUAL_SIZE, fix, given_values, values_text

#: For each kind of cell, later ones on top: its words if exact, and if not.
_WORDS = {
    CellKind.ELSEWHERE: ("other iterations", "other iterations, at most"),
    CellKind.VIEW: ("view", "view, at most"),
    CellKind.OUTSIDE_ELSEWHERE: ("other iterations, out of bounds", "other iterations, maybe out of bounds"),
    CellKind.READ: ("read", "may be read"),
    CellKind.WRITE: ("written", "may be written"),
    CellKind.BOTH: ("read and written", "may be read and written"),
    CellKind.OUTSIDE: ("out of bounds", "may be out of bounds"),
}
_OF_OTHER_ITERATIONS = (CellKind.ELSEWHERE, CellKind.OUTSIDE_ELSEWHERE)
#: Up to this many cells along an axis, each has a border.
_MAX_RULED = 48


def plot_region(
    target: Target | Access | MemRefRegion | Check | Iterable[Access | MemRefRegion],
    loop_depth: int | None = None,
    *,
    in_allocation: bool = False,
    axes: int | Sequence[int] | None = None,
    slices: Mapping[int, int] | None = None,
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw the cells that accesses or regions of one memref touch. A check is drawn at its witness.

    Of a function, or of checks on several memrefs, it draws the worst finding, or else the first access.
    The first `loop_depth` induction variables and the parameters take their values from keywords or `at`.
    `axes` are the dimensions for rows and columns, by default the last two. Others are cut at `slices`, or
    else projected. `in_allocation` draws on the allocation behind any views.

    Strong colours are exact, and pale ones hold too much. In a large buffer a square stands for many
    elements, and is coloured exactly if one of them is.
    """
    if loop_depth is not None:
        loop_depth = integer("loop_depth", loop_depth)

    given = {*mapping("at", at), *values}

    def scene_of(item: object) -> Scene:
        if isinstance(item, Check):
            item = Entry.of(item)
        if isinstance(item, Entry):
            if item.drawn is None:
                raise ValueError(f"{describe(item.node)} touches no one buffer; plot an access or a view")
            return item.scene(loop_depth, in_allocation or item.leaves_allocation, given)
        if isinstance(item, Access):
            return op_scene(item, loop_depth, in_allocation, given)
        if not isinstance(item, MemRefRegion):
            raise TypeError(f"expected an access, a region or a check, not {item!r}")
        if loop_depth is not None or in_allocation:
            raise ValueError("a region is drawn as it is; give loop_depth or in_allocation to its compute()")
        return region_scene(item)

    items, notes = _items(target)
    scene = overlay([scene_of(item) for item in items])
    scene.notes = [*scene.notes, *notes]
    return draw(scene, given_values(scene.function, scene.labels, at, values), axes, slices, ax)


def _items(target: Any) -> tuple[Iterable[object], list[str]]:
    """What to draw, and what to say of that choice."""
    if isinstance(target, Access | MemRefRegion | Check):
        return [target], []
    if isinstance(target, Checks) and len({check.memref_value for check in target}) > 1:
        return _worst_drawn([Entry.of(check) for check in target], "this list")
    if isinstance(target, Iterable) and not isinstance(target, str | bytes | Module | Function | np.ndarray):
        return target, []
    if isinstance(target, Node | Value) and not isinstance(target, Function):
        raise TypeError(f"expected an access, a region, a check or a function, not {target!r}")
    function = as_function(target)
    return _worst_drawn(entries_of(function), function.label)


def _worst_drawn(entries: Sequence[Entry], owner: str) -> tuple[list[Entry], list[str]]:
    drawable = [entry for entry in entries if entry.drawn]
    if not drawable:
        raise ValueError(f"{owner} has no load or store to draw")
    chosen, other = worst(drawable), worst(entries)
    if gravity(other.labels[0]) > gravity(chosen.labels[0]):
        return [chosen], [f"line {other.node.location.line} has a finding with no picture: {other.labels[0]}"]
    return [chosen], []


def plot_view(
    view: Target | Value | View,
    loop_depth: int | None = None,
    *,
    axes: int | Sequence[int] | None = None,
    slices: Mapping[int, int] | None = None,
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw a view, such as `access.memref`, on its allocation. It is as exact as `plot_region`.

    Of a function, it draws the view with the worst verdict, or else the first.
    By default all loops around the view are held fixed. The other arguments are those of `plot_region`.
    """
    depth = None if loop_depth is None else integer("loop_depth", loop_depth)
    if isinstance(view, Value | Node) and not isinstance(view, Function):
        op = view.owner if isinstance(view, Value) else view
        if not isinstance(op, View):
            raise TypeError(f"expected a view, such as the result of memref.subview or a slice, not {view!r}")
        scene = view_scene(op, len(op.loops) if depth is None else depth)
    else:
        function = as_function(view)
        views = [entry for entry in entries_of(function) if isinstance(entry.node, View)]
        if not views:
            raise ValueError(f"{function.label} has no view to draw")
        scene = worst(views).scene(depth, in_allocation=True)
    return draw(scene, given_values(scene.function, scene.labels, at, values), axes, slices, ax)


@dataclass
class _Sheet:
    """A scene at given values, in the plane. A size is None where it is not known."""

    layers: dict[tuple[CellKind, bool], isl.Set]
    sizes: list[int | None]
    rows: Axis
    columns: Axis
    is_cropped: bool


def draw(
    scene: Scene,
    given: Mapping[str, int],
    axes: int | Sequence[int] | None = None,
    slices: Mapping[int, int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    slices = {integer("slices", k): integer("slices", cut) for k, cut in mapping("slices", slices).items()}
    rank = scene.frame.rank
    chosen = _chosen_axes(rank, axes, slices)
    shown = [*scene.parameters, *scene.frame.symbol_names]
    values = scene.values(given)
    sheet = _sheet(scene, values, chosen, slices)
    spans = [axis.edges[-1] - axis.edges[0] for axis in (sheet.rows, sheet.columns)]
    aspect = min(max(spans[0] / spans[1], 0.05), 1.5)
    width = min(5.6, 3.6 / aspect, 0.6 * spans[1] + 0.4)
    ax = canvas.given_axes(ax) or canvas.new_axes(max(width + 0.9, 4.2), width * aspect + 1.6)
    ax.set_box_aspect(aspect)
    _frame(ax, scene, sheet, chosen)
    if chosen[1] is None:
        # One cell, with room beside it for the title.
        ax.set(xlim=(-2, 2), ylim=(0.6, -0.6), box_aspect=0.3)
    handles, notes = _paint(ax, scene, sheet)
    notes += scene.notes
    cell = scene.witness_cell
    is_witnessed = all(values.get(name) == scene.witness.get(name) for name in shown)
    if cell is not None and is_witnessed and all(cell[k] == value for k, value in slices.items()):
        handles += _ring(ax, sheet, cell, chosen, scene.witness_name)
    others = [k for k in range(rank) if k not in chosen]
    notes += [f"dimension {k} at {slices[k]}" if k in slices else f"dimension {k} projected" for k in others]
    canvas.entitle(
        ax, scene.title, [values_text({name: values[name] for name in shown}, scene.labels), *notes]
    )
    canvas.legend_below(ax, handles, 0 if chosen[1] is None else 2)
    return ax


def _chosen_axes(rank: int, axes: object, slices: Mapping[int, int]) -> list[int | None]:
    if axes is None:
        chosen = [k for k in range(rank) if k not in slices][-2:]
    else:
        chosen = [integer("axes", axis) for axis in listed(axes)]
    named = [*chosen, *slices]
    if len(chosen) > 2 or len(set(named)) < len(named) or not set(named) <= set(range(rank)):
        raise ValueError(
            f"axes (two at most) and slices must name different dimensions below the rank, {rank}"
        )
    return [None, None, *chosen][-2:]


def _sheet(
    scene: Scene, values: Mapping[str, int], axes: Sequence[int | None], slices: Mapping[int, int]
) -> _Sheet:
    def flat(cells: isl.Set, cuts: Mapping[int, int]) -> isl.Set:
        return plane(sets.only(fix(cells, values), ()), axes, cuts)

    layers: dict[tuple[CellKind, bool], isl.Set] = {}
    for kind, cells, is_exact, *_ in (layer.at(values) for layer in scene.layers):
        cells = flat(cells, slices)
        layers[kind, is_exact] = layers.get((kind, is_exact), cells) | cells
    for reads, writes in ((True, True), (True, False), (False, True), (False, False)):
        if (CellKind.READ, reads) in layers and (CellKind.WRITE, writes) in layers:
            both = layers[CellKind.READ, reads] & layers[CellKind.WRITE, writes]
            layers[CellKind.BOTH, reads and writes] = (
                layers.get((CellKind.BOTH, reads and writes), both) | both
            )
    shape = flat(region_at(scene.frame, values).shape_set, {})
    everything = reduce(isl.Set.union, layers.values(), shape)
    declared = getattr(scene.frame.memref.type, "shape", None) or ()
    sizes, window, is_cropped = [], [], False
    for k, axis in enumerate(axes):
        if not shape.is_empty():
            _, last = span(shape, k)
        elif axis is None:
            last = 0
        else:
            last = (declared[axis] or 0) - 1
        sizes.append(None if last is None else last + 1)
        ends = [end for cells in layers.values() for end in span(cells, k)]
        window.append(Axis(0, 0, 1, 1) if axis is None else _window(sizes[-1], ends))
        low, high = span(everything, k)
        is_inside = low is not None and high is not None and window[-1].low <= low <= high <= window[-1].high
        is_cropped |= not (is_inside or everything.is_empty())
    return _Sheet(layers, sizes, window[0], window[1], is_cropped)


def _window(size: int | None, ends: Sequence[int | None]) -> Axis:
    """The buffer, and as much of what lies around it as leaves the buffer a fair part of the picture."""
    known = [end for end in ends if end is not None]
    if size is None:
        size = max([USUAL_SIZE, *(end + 1 for end in known)])
    reach = max(2 * size, USUAL_SIZE)
    margin = max(size // 16, 1)
    low = max(min([0, *known]), -reach) - margin
    high = min(max([size - 1, 0, *known]), size + reach) + margin
    return Axis.over(low, high, size)


def _frame(ax: Axes, scene: Scene, sheet: _Sheet, axes: Sequence[int | None]) -> None:
    """Limits, ticks, labels and the outline of the buffer."""
    rows, columns = sheet.rows.edges, sheet.columns.edges
    ax.set(xlim=(columns[0] - 0.5, columns[-1] - 0.5), ylim=(rows[-1] - 0.5, rows[0] - 0.5))
    ax.set_frame_on(False)
    for side, axis, edges in zip((ax.yaxis, ax.xaxis), axes, (rows, columns), strict=True):
        if axis is None:
            side.set_ticks([])
            continue
        label = f"dimension {axis}"
        if scene.subscripts and not scene.subscripts[axis].isdigit():
            label += f": {scene.subscripts[axis]}"
        side.set_label_text(canvas.plain(label))
        is_wide = edges[-1] >= 10**4 and side is ax.xaxis
        side.set_major_locator(
            MaxNLocator(4 if is_wide else "auto", integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1)
        )
    height, width = (
        edges[-1] + 1 if size is None else size
        for size, edges in zip(sheet.sizes, (rows, columns), strict=True)
    )
    ink = palette(ax).ink
    outline = Rectangle((-0.5, -0.5), width, height, fill=False, edgecolor=ink, linewidth=1.5, zorder=4)
    outline.set_clip_on(None in sheet.sizes)
    ax.add_patch(outline)
    if max(len(rows), len(columns)) <= _MAX_RULED:
        rule = {"colors": f"{ink}2A", "linewidths": 0.6, "zorder": 2}
        ax.hlines(np.array(rows) - 0.5, *ax.get_xlim(), **rule)  # type: ignore[arg-type]
        ax.vlines(np.array(columns) - 0.5, *ax.get_ylim(), **rule)  # type: ignore[arg-type]


def _words(kind: CellKind, is_exact: bool) -> str:
    exact, inexact = _WORDS[kind]
    return exact if is_exact else inexact


def _colour(colours: Palette, kind: CellKind, is_exact: bool) -> str:
    """Pale colours hold too much. Other iterations are grey, and faintly red where they fail."""
    if kind is CellKind.ELSEWHERE:
        return colours.grey(0.15)
    strong = {
        CellKind.VIEW: PURPLE,
        CellKind.READ: SKY,
        CellKind.WRITE: ORANGE,
        CellKind.BOTH: GREEN,
        CellKind.OUTSIDE: colours.red,
        CellKind.OUTSIDE_ELSEWHERE: colours.faint_red,
    }[kind]
    return strong if is_exact else colours.tint(strong, 0.35)


def _paint(ax: Axes, scene: Scene, sheet: _Sheet) -> tuple[list[Artist], list[str]]:
    """Colour the cells. Returns the legend's entries, and what the reader must be told."""
    rows, columns = (np.array(axis.edges, float) - 0.5 for axis in (sheet.rows, sheet.columns))
    styles = [(kind, is_exact) for kind in _WORDS for is_exact in (False, True)]
    colours = [_colour(palette(ax), kind, is_exact) for kind, is_exact in styles]
    picture, notes = np.full((len(rows) - 1, len(columns) - 1), -1), []
    for number, style in enumerate(styles):
        try:
            if style in sheet.layers:
                picture[rasterize(sheet.layers[style], sheet.rows, sheet.columns)] = number
        except sets.TooHard as error:
            notes.append(f"cells '{_words(style[0], is_exact=True)}' are left out, as {error}")
    mesh = np.ma.masked_less(picture, 0)  # type: ignore[no-untyped-call,unused-ignore]
    ax.pcolormesh(columns, rows, mesh, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(styles) - 0.5)
    if max(picture.shape) < _MAX_RULED:
        failing = [styles.index((kind, True)) for kind in (CellKind.OUTSIDE, CellKind.OUTSIDE_ELSEWHERE)]
        _cross(ax, np.isin(picture, failing), rows, columns)
    handles: list[Artist] = []
    for number, (kind, is_exact) in enumerate(styles):
        words = _words(kind, is_exact).replace("view", f"view {scene.view or ''}".strip())
        if number not in picture:
            if not _is_unseen_failure(sheet, kind, is_exact):
                continue
            words += ", beyond the picture"
        handles.append(Patch(facecolor=colours[number], label=canvas.plain(words)))
    if all(cells.is_empty() for (kind, _), cells in sheet.layers.items() if kind not in _OF_OTHER_ITERATIONS):
        notes.append("no element is touched")
    if 0 in sheet.sizes:
        notes.append(f"{scene.frame.memref} is empty")
    if not scene.frame.rank:
        notes.append("rank 0" if scene.frame.memref.memref_type.rank == 0 else "the rank is not known")
    if (steps := (sheet.rows.step, sheet.columns.step)) != (1, 1):
        notes.append(f"each square stands for {steps[0]} x {steps[1]} elements")
    if sheet.is_cropped:
        notes.append("it goes on beyond the picture")
    return handles, notes


def _is_unseen_failure(sheet: _Sheet, kind: CellKind, is_exact: bool) -> bool:
    """For a kind of which the picture has no cell: whether the legend has to name it all the same."""
    if kind not in (CellKind.OUTSIDE, CellKind.OUTSIDE_ELSEWHERE) or (kind, is_exact) not in sheet.layers:
        return False
    if kind is CellKind.OUTSIDE:
        return not sheet.layers[kind, is_exact].is_empty()
    # The iteration that is shown may fail too, and then tells of the overflow.
    own = (cells for (other, _), cells in sheet.layers.items() if other is CellKind.OUTSIDE)
    is_told = not all(cells.is_empty() for cells in own)
    return sheet.is_cropped and not is_told and not sheet.layers[kind, is_exact].is_empty()


def _cross(
    ax: Axes, marked: NDArray[np.bool_], rows: NDArray[np.float64], columns: NDArray[np.float64]
) -> None:
    """A cross in each marked cell, so that colour alone need not tell."""
    y, x = np.nonzero(marked)
    centres = np.stack([columns[x] + 0.5, rows[y] + 0.5])[:, :, None]
    strokes = (
        centres + 0.2 * np.array([[-1, 1, np.nan, -1, 1, np.nan], [-1, 1, np.nan, 1, -1, np.nan]])[:, None]
    )
    ax.plot(*strokes.reshape(2, -1), color="white", linewidth=0.9, zorder=3, scalex=False, scaley=False)


def _ring(
    ax: Axes, sheet: _Sheet, cell: Sequence[int], axes: Sequence[int | None], name: str
) -> list[Artist]:
    y, x = (0 if axis is None else cell[axis] for axis in axes)
    if not (sheet.rows.low <= y <= sheet.rows.high and sheet.columns.low <= x <= sheet.columns.high):
        return []
    # A DMA runs on from row to row, so the subscripts of its message need not be those of a cell.
    point = isl.Set(f"{{ [{y}, {x}] }}")
    if all(
        cells.is_disjoint(point)
        for (kind, _), cells in sheet.layers.items()
        if kind is not CellKind.ELSEWHERE
    ):
        return []
    label = f"{name} {list(cell)}"
    colours = palette(ax)
    (ring,) = ax.plot(
        x, y, "o", ms=14, mfc="none", mec=colours.ink, mew=1.8, zorder=5, clip_on=False, label=label
    )
    ring.set_path_effects([withStroke(linewidth=4, foreground=colours.paper)])
    return [ring]
