"""The iteration domain of a nest, with an arrow for each dependence."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import islpy as isl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from polyregion.affine import Access, Function, Loop, Node

from ..dependences.analysis import analysis_of
from ..dependences.dependence import Dependence
from ..model import model_of
from ..model.scopes import Scope
from ..presburger import sets
from . import canvas
from .raster import plane, projection, span
from .values import complete, deepest_nest, fix, function_of, given_values, iterations, labels_of, values_text

#: How many values of each induction variable are drawn.
MAX_SIDE = 16
_MAX_ARROWS = 4 * MAX_SIDE**2
_MAX_COORDINATE = 2**44
_TILE_COLOURS = ("#FFFFFF", "#E2E2E2", "#FBF3C4", "#DCECF8")
#: How far each kind of arrow bends, so that those between the same two points stay apart.
_BENDS = {"flow": 0.0, "anti": 0.36, "output": -0.36}
_IN, _OUT = isl.dim_type.in_, isl.dim_type.out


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
    domain, is_exact = _domain(target, nest)
    dependences = [d for d in analysis_of(function).dependences() if d.kind in kinds and _is_within(d, nest)]
    used = {*sets.names_of(domain), *(name for d in dependences for name in sets.names_of(d.relation))}
    given = complete(domain.params(), given, [name for name in labels if name in used])
    points = plane(fix(domain, given), chosen, slices)
    rows, columns = _lattice(points)
    if max(abs(value) for value in (*rows, *columns)) > _MAX_COORDINATE:
        raise ValueError("these iterations lie too far from 0 for matplotlib to tell them apart")
    window = points & _box(rows, columns)
    width = min(0.62 * max(len(rows), len(columns)), 7) / max(len(rows), len(columns))
    ax = ax or canvas.new_axes(max(width * len(columns) + 0.9, 4.2), width * len(rows) + 1.6)
    _frame(ax, rows, columns, [None if k is None else str(nest[k].iv) for k in chosen])
    y, x = np.array(_points(window), float).reshape(-1, 2).T
    ax.scatter(x, y, s=16, color=canvas.INK, zorder=3)
    pairs = _pairs(dependences, nest, given, chosen, slices, window)
    handles = [_arrows(ax, *style, ends, rows, columns) for style, ends in pairs.items() if ends]
    if tile is not None:
        handles.append(_shade(ax, rows, columns, tile))
    if points.is_empty():
        ax.set(xticks=[], yticks=[], frame_on=True)
        ax.set_box_aspect(0.3)
        canvas.say(ax, "no iteration runs")
    notes = [f"{loop.iv} projected" for k, loop in enumerate(nest) if k not in chosen and k not in slices]
    notes += ["only a corner is shown"] * (not points <= window) + ["some may not run"] * (not is_exact)
    notes += ["there is no loop"] * (not nest)
    canvas.entitle(ax, f"iterations of {function.label}", [values_text(given, labels), *notes])
    canvas.legend_below(ax, handles)
    return ax


def _chosen_axes(
    nest: Sequence[Loop], names: Sequence[str], axes: Sequence[str | Loop] | None, slices: Mapping[int, int]
) -> list[int | None]:
    free = [k for k in range(len(nest)) if k not in slices]
    positions: dict[object, int] = {key: k for k in free for key in (nest[k], names[k], str(nest[k].iv))}
    chosen = free[:2] if axes is None else [positions.get(axis, -1) for axis in axes]
    if -1 in chosen or len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise ValueError(f"axes must be at most two of {[names[k] for k in free]}, not {axes}")
    return [None, None, *chosen][-2:]


def _domain(target: Function | Loop | Access, nest: Sequence[Loop]) -> tuple[isl.Set, bool]:
    """Where the access or the innermost body runs, and whether that is exact."""
    model = model_of(function_of(target))
    if isinstance(target, Access):
        scope = model.scopes[target.op]
    elif not nest:
        scope = Scope()
    elif first := next(nest[-1].op.children(), None):
        scope = model.scopes[first]
    else:
        scope = model.scopes[nest[-1].op]
        for level in model.inner_levels[nest[-1].op][len(scope.levels) :]:
            scope = Scope(scope, level)
    runs, is_exact = iterations(model, scope)
    points = sets.as_points(runs, [level.name for level in scope.inductions], list(model.variables))
    return points.gist_params(model.converter.facts(model.variables.values())).drop_unused_params(), is_exact


def _is_within(dependence: Dependence, nest: Sequence[Loop]) -> bool:
    """Whether both its ends lie in the whole nest, and one of these loops carries it."""
    ends = dependence.source, dependence.sink
    return dependence.depth <= len(nest) and all(end.loops[: len(nest)] == tuple(nest) for end in ends)


def _lattice(points: isl.Set) -> tuple[range, range]:
    """The first values of each axis, at the stride that it has. Columns start where the first rows do."""
    found = []
    for k in range(2):
        low, high = (0, 0) if points.is_empty() else span(points, k)
        step = 1 if points.is_empty() else _stride(points, k)
        if low is None:
            low = _any_point(points)[k] if high is None else high - (MAX_SIDE - 1) * step
        found.append(range(low, low + MAX_SIDE * step if high is None else high + 1, step)[:MAX_SIDE])
        points = points.lower_bound_val(sets.SET, k, sets.val(low))
        points = points.upper_bound_val(sets.SET, k, sets.val(found[-1][-1]))
    return found[0], found[1]


def _stride(points: isl.Set, dimension: int) -> int:
    line = points.project_out(sets.SET, 1 - dimension, 1)
    gaps = isl.Map.from_domain_and_range(line, line).deltas()
    return sets.number(gaps.get_stride(0)) or 1


def _box(rows: range, columns: range) -> isl.Set:
    return isl.Set(f"{{ [y, x] : {rows[0]} <= y <= {rows[-1]} and {columns[0]} <= x <= {columns[-1]} }}")


def _any_point(points: isl.Set) -> tuple[int, ...]:
    return _points(isl.Set.from_point(points.sample_point()))[0]


def _points(points: isl.Set) -> list[tuple[int, ...]]:
    found, rank = [], points.dim(sets.SET)
    points.foreach_point(
        lambda point: found.append(
            tuple(int(point.get_coordinate_val(sets.SET, k).to_str()) for k in range(rank))
        )
    )
    return found


def _pairs(
    dependences: Sequence[Dependence],
    nest: Sequence[Loop],
    values: Mapping[str, int],
    axes: Sequence[int | None],
    slices: Mapping[int, int],
    window: isl.Set,
) -> dict[tuple[str, bool], list[tuple[int, ...]]]:
    """For each kind and exactness, the arrows in the window: row and column of the source, then the sink."""
    found: dict[tuple[str, bool], set[tuple[int, ...]]] = {
        (k, e): set() for k in _BENDS for e in (True, False)
    }
    variables = ", ".join(f"x{k}" for k in range(len(nest)))
    times = ", ".join(f"{'-' * loop.descending}x{k}" for k, loop in enumerate(nest))
    clock, flatten = isl.Map(f"{{ [{variables}] -> [{times}] }}"), projection(len(nest), axes)
    beyond = isl.Set(f"{{ [{variables}] }}")
    for k, value in slices.items():
        beyond = beyond.fix_val(sets.SET, k, sets.val(value))
    shown = beyond & window.apply(flatten.reverse())
    merged: dict[tuple[Node, Node, str, bool], isl.Map] = {}
    for dependence in dependences:
        pairs = sets.only(fix(dependence._conflict.pairs.wrap(), values), ()).unwrap()
        for side in (_IN, _OUT):
            pairs = pairs.project_out(side, len(nest), pairs.dim(side) - len(nest)).reset_tuple_id(side)
        key = dependence.source, dependence.sink, dependence.kind, dependence.exact
        merged[key] = merged.get(key, pairs) | pairs
    for (_, _, kind, is_exact), pairs in merged.items():
        pairs = pairs.intersect_domain(shown).intersect_range(beyond)
        pairs = _first_sinks(pairs.apply_range(clock)).apply_range(clock).intersect_range(shown)
        pairs = pairs.apply_domain(flatten).apply_range(flatten) - window.identity()
        if pairs.wrap().count_val().to_python() > _MAX_ARROWS:
            pairs = _first_sinks(pairs)
        found[kind, is_exact].update(_points(pairs.wrap().flatten()))
    return {
        (kind, exact): sorted(ends - (set() if exact else found[kind, True]))
        for (kind, exact), ends in found.items()
    }


def _first_sinks(pairs: isl.Map) -> isl.Map:
    """Without `lexmin`, which fails on some sets with strides."""
    try:
        with sets.budget(10):
            return pairs - pairs.apply_range(isl.Map.lex_lt(pairs.range().get_space()))
    except sets.TooHard:
        return pairs


def _frame(ax: Axes, rows: range, columns: range, labels: Sequence[str | None]) -> None:
    ax.set_xlim(columns[0] - columns.step / 2, columns[-1] + columns.step / 2)
    ax.set_ylim(rows[-1] + rows.step / 2, rows[0] - rows.step / 2)
    ax.set_box_aspect(len(rows) / len(columns))
    ax.set_frame_on(False)
    needed = len(columns) * 0.1 * (1 + max(len(str(value)) for value in columns))
    ticks = rows, columns[:: int(needed / canvas.room(ax)[0]) + 1]
    for side, values, label in zip((ax.yaxis, ax.xaxis), ticks, labels, strict=True):
        side.set_ticks(values if label else [], list(map(str, values)) if label else [])
        side.set_label_text(canvas.plain(label or ""))


def _arrows(
    ax: Axes, kind: str, is_exact: bool, ends: Sequence[tuple[int, ...]], rows: range, columns: range
) -> Artist:
    """Curves with heads, worked out as complex numbers in units of the lattice."""
    y0, x0, y1, x1 = np.array(ends, float).T[:, :, None]
    start, stop = (x / columns.step + 1j * y / rows.step for x, y in ((x0, y0), (x1, y1)))
    length = np.abs(stop - start)
    # An arrow that would pass through a point goes round it.
    hops = np.gcd(*(np.rint(part).astype(np.int64) for part in ((stop - start).real, (stop - start).imag)))
    bend = _BENDS[kind] + np.copysign(0.5, _BENDS[kind]) * (hops > 1)
    control = (start + stop) / 2 + 1j * bend * (stop - start) / length
    t = 0.13 / length + (1 - 0.26 / length) * np.linspace(0, 1, 12)
    curves = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * stop
    heading = (curves[:, -1:] - curves[:, -2:-1]) / np.abs(curves[:, -1:] - curves[:, -2:-1])
    heads = curves[:, -1:] + heading * np.array([0.02, -0.17 + 0.065j, -0.17 - 0.065j])
    lines, tips = (np.stack([z.real * columns.step, z.imag * rows.step], -1) for z in (curves[:, :-1], heads))
    (colour, dashes), alpha = canvas.KINDS[kind], 1 if is_exact else 0.4
    label = kind if is_exact else f"possible {kind}"
    ax.add_collection(
        LineCollection(
            list(lines), colors=colour, linestyles=dashes, linewidths=1.1, alpha=alpha, label=label
        ),
        False,
    )
    ax.add_collection(PolyCollection(list(tips), facecolors=colour, alpha=alpha, zorder=2), False)
    return Line2D([], [], color=colour, linestyle=dashes, alpha=alpha, label=label)  # type: ignore[arg-type,unused-ignore]


def _shade(ax: Axes, rows: range, columns: range, tile: Sequence[int]) -> Artist:
    """Tiles start at multiples of their size. Neighbours, at a corner too, differ in colour."""
    sizes = [1, *tile][-2:]
    bands = []
    for values, size in zip((rows, columns), sizes, strict=True):
        numbers = sorted({value // size for value in values})
        members = [[value for value in values if value // size == number] for number in numbers]
        bands.append([(band[0] - values.step / 2, len(band) * values.step) for band in members])
    for (row, (top, height)), (column, (left, width)) in product(*map(enumerate, bands)):
        colour = _TILE_COLOURS[2 * (row % 2) + column % 2]
        ax.add_patch(
            Rectangle((left, top), width, height, fc=colour, ec="#999999", lw=0.7, zorder=0, clip_on=False)
        )
    return Patch(fc=_TILE_COLOURS[2], ec="#999999", label=f"tiles of {' x '.join(map(str, tile))}")
