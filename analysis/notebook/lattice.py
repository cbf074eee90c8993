"""What a picture of a nest shows, as sets: a window on its iterations, and the arrows between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Access, Function, Loop, Node

from ..dependences.dependence import Dependence, DependenceKind
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets
from .raster import projection, span
from .values import fix, iterations

#: How many values of each induction variable are drawn.
MAX_SIDE = 16
_MAX_ARROWS = 4 * MAX_SIDE**2
_IN, _OUT = isl.dim_type.in_, isl.dim_type.out


class ArrowStyle(NamedTuple):
    """The kind of the dependences that some arrows stand for, and whether they are exact."""

    kind: DependenceKind
    is_exact: bool


@dataclass(frozen=True)
class Window:
    """The iterations that are drawn, as `points` in the plane, and the values along each of its axes."""

    points: isl.Set
    rows: range
    columns: range

    @classmethod
    def on(cls, points: isl.Set) -> Window:
        """The first values of each axis, at the stride that it has. Columns start where the first rows do."""
        rows = _first_values(points, 0)
        points = _between(points, 0, rows)
        columns = _first_values(points, 1)
        return cls(_between(points, 1, columns), rows, columns)


def _first_values(points: isl.Set, dimension: int) -> range:
    if points.is_empty():
        return range(1)
    low, high = span(points, dimension)
    step = _stride(points, dimension)
    if low is None and high is not None:
        low = high - (MAX_SIDE - 1) * step
    elif low is None:
        (sample,) = coordinates(isl.Set.from_point(points.sample_point()))
        low = sample[dimension]
    if high is None:
        high = low + (MAX_SIDE - 1) * step
    return range(low, high + 1, step)[:MAX_SIDE]


def _stride(points: isl.Set, dimension: int) -> int:
    line = points.project_out(sets.SET, 1 - dimension, 1)
    gaps = isl.Map.from_domain_and_range(line, line).deltas()
    return sets.number(gaps.get_stride(0)) or 1


def _between(points: isl.Set, dimension: int, values: range) -> isl.Set:
    points = points.lower_bound_val(sets.SET, dimension, sets.val(values[0]))
    return points.upper_bound_val(sets.SET, dimension, sets.val(values[-1]))


def coordinates(points: isl.Set) -> list[tuple[int, ...]]:
    """Every point of a finite set."""
    found = []
    dimensions = range(points.dim(sets.SET))

    def note(point: isl.Point) -> None:
        found.append(tuple(int(point.get_coordinate_val(sets.SET, k).to_str()) for k in dimensions))

    points.foreach_point(note)
    return found


def domain_of(model: Model, target: Function | Loop | Node, nest: Sequence[Loop]) -> tuple[isl.Set, bool]:
    """Where the access or the innermost body runs, and whether that is exact."""
    scope = model.scopes[target.op] if isinstance(target, Access) else _body_scope(model, nest)
    runs, is_exact = iterations(model, scope)
    points = sets.as_points(runs, [level.name for level in scope.written_inductions], list(model.variables))
    facts = model.converter.facts(model.variables.values())
    return points.gist_params(facts).drop_unused_params(), is_exact


def _body_scope(model: Model, nest: Sequence[Loop]) -> Scope:
    if not nest:
        return Scope()
    innermost = nest[-1].op
    if first := next(innermost.children(), None):
        return model.scopes[first]
    scope = model.scopes[innermost]
    for level in model.inner_levels[innermost][len(scope.levels) :]:
        scope = Scope(scope, level)
    return scope


def is_within(dependence: Dependence, nest: Sequence[Loop]) -> bool:
    """Whether both its ends lie in the whole nest, and one of these loops carries it."""
    if dependence.depth > len(nest):
        return False
    return all(end.loops[: len(nest)] == tuple(nest) for end in (dependence.source, dependence.sink))


def arrows(
    dependences: Sequence[Dependence],
    nest: Sequence[Loop],
    values: Mapping[str, int],
    axes: Sequence[int | None],
    slices: Mapping[int, int],
    window: Window,
) -> dict[ArrowStyle, list[tuple[int, ...]]]:
    """The arrows in the window: the row and column of the source, and then those of the sink."""
    clock = _clock(nest)
    to_plane = projection(len(nest), axes)
    in_slices = clock.domain()
    for dimension, value in slices.items():
        in_slices = in_slices.fix_val(sets.SET, dimension, sets.val(value))
    shown = in_slices & window.points.apply(to_plane.reverse())

    found: dict[ArrowStyle, set[tuple[int, ...]]] = {}
    for (_, _, style), pairs in _merged(dependences, len(nest), values).items():
        pairs = pairs.intersect_domain(shown).intersect_range(in_slices)
        pairs = _first_sinks(pairs.apply_range(clock)).apply_range(clock).intersect_range(shown)
        pairs = pairs.apply_domain(to_plane).apply_range(to_plane) - window.points.identity()
        if pairs.wrap().count_val().to_python() > _MAX_ARROWS:
            pairs = _first_sinks(pairs)
        found.setdefault(style, set()).update(coordinates(pairs.wrap().flatten()))
    for style, ends in found.items():
        if not style.is_exact:
            ends -= found.get(ArrowStyle(style.kind, is_exact=True), set())
    return {style: sorted(ends) for style, ends in found.items() if ends}


def _clock(nest: Sequence[Loop]) -> isl.Map:
    """From iterations to times, which grow also where a loop counts down. It is its own inverse."""
    variables = [f"x{k}" for k in range(len(nest))]
    times = [f"-{name}" if loop.descending else name for name, loop in zip(variables, nest, strict=True)]
    return isl.Map(f"{{ [{', '.join(variables)}] -> [{', '.join(times)}] }}")


def _merged(
    dependences: Sequence[Dependence], depth: int, values: Mapping[str, int]
) -> dict[tuple[Node, Node, ArrowStyle], isl.Map]:
    """For each source, sink and style, the pairs of iterations of the first `depth` loops, at `values`."""
    merged: dict[tuple[Node, Node, ArrowStyle], isl.Map] = {}
    for dependence in dependences:
        pairs = sets.only(fix(dependence.relation.wrap(), values), ()).unwrap()
        for side in (_IN, _OUT):
            pairs = pairs.project_out(side, depth, pairs.dim(side) - depth).reset_tuple_id(side)
        key = dependence.source, dependence.sink, ArrowStyle(dependence.kind, dependence.exact)
        merged[key] = merged.get(key, pairs) | pairs
    return merged


def _first_sinks(pairs: isl.Map) -> isl.Map:
    """Without `lexmin`, which fails on some sets with strides."""
    try:
        with sets.budget(10):
            return pairs - pairs.apply_range(isl.Map.lex_lt(pairs.range().get_space()))
    except sets.TooHard:
        return pairs
