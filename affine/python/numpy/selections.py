"""The elements that subscripts select, under NumPy's rules: integers may count from the end; slices clip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ...tree import Access, Lanes, Subview, Value, View
from ..translation.branches import require
from ..translation.context import Context
from ..translation.conversions import (
    array,
    exposed,
    inspected,
    integer,
    memref_type,
    one_value,
    release,
    typed_integer,
    unknown,
    whole,
)
from ..translation.integer_types import INT, IntegerType
from ..translation.integers import as_index, compare, is_size, maximum, minimum, select, trip_count, value_map
from ..translation.machine import as_subscript, declared
from ..translation.values import NUMBER, OBJECT, ONE, ZERO, Array, Group, Item, Kind, Linear, Opaque, Origin
from .arrays import alias_or_copy, note_resizing, wanted_rank
from .broadcasting import Target, check_assignment, check_update, unknown_target
from .contents import element_at, from_front, within


class Slice(NamedTuple):
    start: Linear | None = None
    stop: Linear | None = None
    step: Linear | None = None


class Marker(Enum):
    """A subscript that indexes no axis of its own."""

    ELLIPSIS = auto()
    NEW_AXIS = auto()


class Subscript(NamedTuple):
    """What stands between two commas."""

    what: Item | Slice | Marker
    span: tuple[int, int]


@dataclass
class Selection:
    """The elements of `base` at `starts`, and from there along the sliced axes in `runs`."""

    base: Array
    starts: list[Linear] = field(default_factory=list)
    #: The count and step on each sliced axis.
    runs: dict[int, tuple[Linear, int]] = field(default_factory=dict)
    spans: list[tuple[int, int]] = field(default_factory=list)
    unmodelled: str | None = None
    others: tuple[Value, ...] = ()
    #: Where `None` puts an axis into the result.
    new_axes: list[int] = field(default_factory=list)
    #: The count on each axis whose step is no constant. Its run is then the whole axis.
    counts: dict[int, Linear] = field(default_factory=dict)
    #: False where the bounds are known but the result's shape is not.
    has_shape: bool = True
    #: False where only some of the selected elements are touched.
    is_full: bool = True

    @property
    def sizes(self) -> list[Linear]:
        """The shape of the result."""
        sizes = [self.counts.get(axis, count) for axis, (count, _) in self.runs.items()]
        for axis in self.new_axes:
            sizes.insert(axis, ONE)
        return sizes


def items_in(subscripts: list[Subscript]) -> list[Item]:
    parts = (s.what if isinstance(s.what, Slice) else [s.what] for s in subscripts)
    return [item for part in parts for item in part if item is not None and not isinstance(item, Marker)]


def _clipped(cx: Context, piece: Slice, step: int, size: Linear) -> tuple[Linear, Linear]:
    """The first index and the length of a slice, as `slice.indices` gives them."""
    low, high = (ZERO, size) if step > 0 else (Linear.of(-1), size - 1)

    def clip(end: Linear) -> Linear:
        is_negative = compare(cx, "slt", end, ZERO)
        if isinstance(is_negative.value, bool):
            return maximum(cx, end + size, low) if is_negative.value else minimum(cx, end, high)
        return select(cx, is_negative, maximum(cx, end + size, low), minimum(cx, end, high))

    first, last = (low, high) if step > 0 else (high, low)
    if piece.start is None and piece.stop is None and abs(step) == 1:
        return first, size
    start = first if piece.start is None else clip(piece.start)
    if step == 1 and (margins := _margins(piece)) is not None:
        return start, maximum(cx, size - margins, ZERO)
    return start, trip_count(cx, start, last if piece.stop is None else clip(piece.stop), Linear.of(step))


def _variable_count(cx: Context, piece: Slice, step: Linear, size: Linear) -> Linear:
    """The length of a slice whose step is no constant. A step of 0 raises."""
    require(cx, compare(cx, "ne", step, ZERO))

    def count(sign: int) -> Linear:
        _, covered = _clipped(cx, piece, sign, size)
        return trip_count(cx, ZERO, covered, step * sign)

    return count(1) if is_size(step) else select(cx, compare(cx, "sgt", step, ZERO), count(1), count(-1))


def _margins(piece: Slice) -> int | None:
    """How many elements a slice such as `1:-1` leaves out. So `2:` and `:-2` plainly have one length."""
    front = 0 if piece.start is None else piece.start.fixed
    if front is None or front < 0:
        return None
    if piece.stop is None:
        return front
    back = piece.stop.fixed
    return front - back if back is not None and back < 0 else None


def _obstacle(base: Array, subscripts: list[Subscript], count: int) -> str | None:
    """Why the elements cannot be told."""
    if base.unverified_shape:
        return f"{base.value.name} {base.unverified_shape}"
    if count > base.rank:
        dimensions = "dimension" if base.rank == 1 else "dimensions"
        return f"{base.value.name} has {base.rank} {dimensions} but {count} subscripts"
    for position, (what, _) in enumerate(subscripts):
        if isinstance(what, Linear | Slice):
            continue
        if isinstance(what, Array | Group):
            return f"{base.value.name} is indexed by an array (fancy indexing)"
        if not isinstance(what, Marker):
            return f"a subscript of {base.value.name} is not known to be an integer or a slice"
        if what is Marker.ELLIPSIS and position + 1 < len(subscripts) and not base.has_exact_rank:
            return f"the rank of {base.value.name} is not known, so neither is the axis after '...'"
    return None


def _slices_unknown_axes(base: Array, subscripts: list[Subscript]) -> bool:
    """As `a[..., i:j]` does if the rank is open. Slices clip, whichever axes they are on."""
    parts = [what for what, _ in subscripts]
    is_open = Marker.ELLIPSIS in parts[:-1] and not base.has_exact_rank and base.keeps_shape
    return is_open and all(isinstance(what, Slice | Marker) for what in parts)


def selected(cx: Context, item: Item, subscripts: list[Subscript]) -> Selection:
    if (
        isinstance(item, Array)
        and len(subscripts) == len(item.sizes)
        and not (item.unverified_shape or cx.vague)
    ):
        starts = [what for what, _ in subscripts if type(what) is Linear and what.type is INT]
        if len(starts) == len(subscripts):  # One element, as nearly always.
            return Selection(item, starts, {}, [span for _, span in subscripts])
    count = 0
    for position, (what, span) in enumerate(subscripts):
        if not isinstance(what, Marker):
            count += 1
        if isinstance(what, Opaque) and what.kind in (Kind.ANY, Kind.NUMBER):
            subscripts[position] = Subscript(integer(cx, what), span)
    base = array(cx, item, max(count, 1))
    if _slices_unknown_axes(base, subscripts):
        selection = selected(cx, base, [])
        selection.others = inspected(cx, items_in(subscripts))
        selection.has_shape = selection.is_full = False
        return selection
    selection = Selection(base, unmodelled=_obstacle(base, subscripts, count))
    if selection.unmodelled:
        selection.others = inspected(cx, items_in(subscripts))
        return selection
    for what, span in subscripts:
        if isinstance(what, Linear):
            number = what.untyped if base.is_list else typed_integer(cx, what)
            selection.starts.append(as_subscript(cx, number, base.sizes[len(selection.starts)]))
            selection.spans.append(span)
            selection.has_shape &= cx.vague.isdisjoint(what.terms)
        elif isinstance(what, Slice):
            _add_slice(cx, selection, what, span)
        elif what is Marker.NEW_AXIS:
            selection.new_axes.append(len(selection.sizes))
        else:
            for _ in range(base.rank - count):
                _add_slice(cx, selection, Slice(), span)
            count = base.rank
    while len(selection.starts) < base.rank:
        _add_slice(cx, selection, Slice(), cx.text.span(cx.here))
    return selection


def _add_slice(cx: Context, selection: Selection, piece: Slice, span: tuple[int, int]) -> None:
    axis, step = len(selection.starts), 1 if piece.step is None else piece.step.fixed
    if not step:
        selection.others += inspected(cx, filter(None, piece))
        selection.is_full = False
        selection.counts[axis] = _variable_count(cx, piece, piece.step or ZERO, selection.base.sizes[axis])
        piece, step = Slice(), 1
    start, count = _clipped(cx, piece, step, selection.base.sizes[axis])
    selection.runs[axis] = count, step
    selection.starts.append(start)
    selection.spans.append(span)


def row(cx: Context, base: Array, *index: Linear) -> Item:
    """`base[index]`."""
    return load(cx, selected(cx, base, [Subscript(number, cx.text.span(cx.here)) for number in index]))


def access_to(cx: Context, selection: Selection, stored: Value | None = None) -> Access:
    indices = None if selection.unmodelled else value_map(selection.starts)
    lanes = tuple(Lanes(axis, as_index(cx, count), step) for axis, (count, step) in selection.runs.items())
    op = Access("python.store" if stored else "python.load", selection.base.value, indices, bool(stored))
    op.stored = stored
    op.operands += selection.others
    op.wraps, op.lanes, op.unmodelled = selection.base.wraps, lanes, selection.unmodelled
    op.subscript_spans = tuple(selection.spans)
    return op


def _view(cx: Context, selection: Selection) -> Array:
    base, runs = selection.base, selection.runs
    axes = range(base.rank)
    op = Subview(
        base.value,
        [as_index(cx, start) for start in selection.starts],
        [as_index(cx, runs[axis][0]) if axis in runs else 1 for axis in axes],
        [runs[axis][1] if axis in runs else 1 for axis in axes],
        [axis for axis in axes if axis not in runs],
    )
    op.wraps = True
    sizes = tuple(count for count, _ in runs.values())
    value = cx.result(op, memref_type(sizes, base.value.memref_type.element))
    origins = tuple(Origin(root, depth + len(op.dropped)) for root, depth in base.origins)
    if base.value in cx.elements and selection.is_full:
        cx.elements[value] = partial(_element_of_view, cx, selection)
    return replace(base, value=value, sizes=sizes, origins=origins)


def _element_of_view(cx: Context, selection: Selection, index: Sequence[Linear]) -> Item:
    base, offsets, position = selection.base, iter(index), []
    for axis, start in enumerate(selection.starts):
        if axis in selection.runs:
            _, step = selection.runs[axis]
            position.append(start + next(offsets) * step)
        else:
            position.append(from_front(cx, start, base.sizes[axis]))
    return cx.elements[base.value](position)


def check_update_of(cx: Context, selection: Selection, item: Item) -> None:
    """`selection += item`."""
    base = selection.base
    if base.is_list or selection.unmodelled:
        return
    if target := target_of(cx, selection, item):
        check_update(cx, target, item)
    elif selection.runs:
        check_update(cx, unknown_target(cx, cx.text.quote(*cx.text.span(cx.here))), item)
    elif isinstance(item, Array) and not (item.is_list or base.has_exact_rank):
        # What looked like an element is a row, unless its subscript turns out to be a mask.
        cx.facts.guess_rank(base.origins, base.rank + item.rank)


def _reshaped(cx: Context, view: Array, selection: Selection) -> Array:
    result = alias_or_copy(cx, view, selection.sizes)
    array(cx, view, wanted_rank(cx) - len(selection.new_axes))
    return replace(result, has_exact_rank=view.has_exact_rank)


def _whole_array(view: Value) -> Value:
    while isinstance(view.owner, View):
        view = view.owner.base
    return view


def load(cx: Context, selection: Selection) -> Item:
    """The element or view that is selected."""
    base = selection.base
    if selection.runs:
        view = _view(cx, selection)
        if selection.has_shape and not base.is_list:
            return _reshaped(cx, view, selection) if selection.new_axes or selection.counts else view
        return unknown(cx, "python.view", (view.value, *selection.others))
    return loaded(cx, selection, access_to(cx, selection))


def loaded(cx: Context, selection: Selection, op: Access) -> Item:
    """Emit an access that reads one element."""
    base, value = selection.base, cx.result(op, OBJECT)
    own = Origin(cx.here)
    is_row = cx.facts.rank(own) > 0
    is_element = selection.has_shape and not (selection.unmodelled or selection.new_axes)
    if is_element and base.is_list and (item := element_at(cx, base, selection.starts)):
        return item
    if not is_element or base.is_list or (base.may_be_ragged and is_row):
        return unknown(cx, "python.element", (value, base.value) if is_row else (value,))
    origins = tuple([Origin(root, depth + base.rank) for root, depth in base.origins])
    origins = (own,) if base.may_be_ragged else origins
    if type := IntegerType.of(base.value.memref_type.element):
        return _integer_at(cx, selection, declared(cx, value, type))
    if origins[0] in cx.facts.integers:
        cx.premises.append((_whole_array(base.value), "the elements of `{}` are signed integers"))
        return _integer_at(cx, selection, declared(cx, value, INT))
    value.type = NUMBER
    return Opaque(value, Kind.NUMBER, origins)


def _integer_at(cx: Context, selection: Selection, number: Linear) -> Item:
    """The `number` that is loaded, with what is known of it."""
    return element_at(cx, selection.base, selection.starts) or within(cx, number, selection.base.values)


def target_of(cx: Context, selection: Selection, item: Item) -> Target | None:
    """The shape that `item` is broadcast to as it is written there, if that is a slice of a known shape."""
    base, sizes = selection.base, selection.sizes
    if not (sizes and selection.has_shape) or base.is_list or base.may_be_ragged:
        return None
    if isinstance(item, Array):
        array(cx, base, base.rank + item.rank - len(sizes))
    return Target(sizes, cx.text.quote(*cx.text.span(cx.here)))


def store(cx: Context, selection: Selection, item: Item) -> None:
    if selection.base.is_list:
        exposed(cx, [item])
        if selection.runs or not selection.has_shape:  # The subscript may be a `slice()`.
            release(cx, selection.base)
    elif selection.runs and isinstance(item, Array) and item.is_list and item.sizes == (ZERO,):
        note_resizing(cx, selection.base, "the assignment of []", shrinks=True)
    if target := target_of(cx, selection, item):
        check_assignment(cx, target, item)
    stored = whole(cx, item).results[0] if isinstance(item, Array) else one_value(cx, item)
    if selection.is_full:
        cx.emit(access_to(cx, selection, stored))
    else:
        unknown(cx, "python.setitem", (_view(cx, selection).value, stored, *selection.others), Kind.OTHER)
