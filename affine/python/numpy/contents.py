"""What is known of the elements of an array that a function makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ...tree import Access, Alloc, Exit, ExitKind, Node, Value, View
from ...tree.sizes import SizeCheck
from ..translation.context import Context
from ..translation.conversions import unknown_integer
from ..translation.integer_types import INT, IntegerType
from ..translation.integers import as_index, as_value, compare, maximum, minimum, select
from ..translation.values import ZERO, Array, Interval, Item, Linear, Origin
from .arrays import element_count

Made = TypeVar("Made", bound=Item)


def within(cx: Context, number: Linear, values: Interval | None) -> Linear:
    """A number that is known to lie among `values`. Clamping does not change it, and tells the model."""
    if values is None:
        return number
    return maximum(cx, values.low, minimum(cx, number.untyped, values.high)).typed(number.type)


def some(cx: Context, values: Interval, label: str) -> Linear:
    """An integer of which only the range is known."""
    return within(cx, unknown_integer(cx, "python.data", label=label), values)


def is_constant(cx: Context, item: Array, in_order: bool = False) -> bool:
    """Whether it is a new array that keeps its elements. It is taken to until a pass shows otherwise."""
    if not isinstance(item.value.owner, Alloc) or _subject(item, in_order) in cx.facts.changed:
        return False
    cx.finishing.append(partial(_note_changes, cx, item, in_order))
    return item.unverified_shape is None


def with_values(
    cx: Context, make: Callable[[], Made], values: Interval | None, may_wrap: bool = False
) -> Made:
    """A new array, whose elements start among `values`. They `may_wrap` if its type is narrow."""
    is_open = may_wrap or Origin(cx.here) in cx.facts.changed
    ends = tuple(as_index(cx, end) for end in values) if values and is_open else ()
    made = make()
    if not (values and isinstance(made, Array) and isinstance(made.value.owner, Alloc)):
        return made
    made.value.owner.fill = ends
    if not may_wrap and is_constant(cx, made):
        made.values = values
    return made


def note_elements(cx: Context, item: Array, element: Callable[[Sequence[Linear]], Item]) -> None:
    """A new array or list starts with this `element` at each position."""
    if is_constant(cx, item, in_order=True):
        cx.elements[item.value] = element


def element_at(cx: Context, item: Array, index: Sequence[Linear]) -> Item | None:
    """What is loaded from these subscripts, if that is known exactly."""
    if item.value not in cx.elements or len(index) != item.rank:
        return None
    known = cx.elements[item.value]([from_front(cx, *pair) for pair in zip(index, item.sizes, strict=True)])
    if isinstance(known, Linear) and not item.is_list:
        return known.typed(IntegerType.of(item.value.memref_type.element) or INT)
    return known


def from_front(cx: Context, subscript: Linear, size: Linear) -> Linear:
    """The position that a subscript stands for."""
    return select(cx, compare(cx, "slt", subscript, ZERO), subscript + size, subscript)


def count_true(cx: Context, mask: Array) -> Linear:
    """The number of its elements that are not zero."""
    values, label = Interval(ZERO, element_count(cx, mask)), f"the count of {mask.value.name}"
    if not is_constant(cx, mask):
        return some(cx, values, label)
    count = cx.once(
        ("count", mask.value), lambda: as_value(cx, unknown_integer(cx, "python.data", (), label))
    )
    return within(cx, Linear.of(count), values)


def _subject(item: Array, in_order: bool) -> Origin:
    """What stands among the facts for its elements, or for their order."""
    return Origin((item.origins[0], "order")) if in_order else item.origins[0]


def _note_changes(cx: Context, item: Array, in_order: bool) -> None:
    assert item.value.owner is not None
    names = {item.value}
    for op in item.value.owner.function.walk():
        if names.isdisjoint(op.operands):
            continue
        if isinstance(op, View):
            names.update(op.results)
        elif not _keeps_values(op, names) or (in_order and isinstance(op, Access) and op.is_write):
            cx.facts.note_change([_subject(item, in_order)])
            return


def _keeps_values(op: Node, names: set[Value]) -> bool:
    """Whether an op that is given an array, under one of its `names`, neither changes it nor lets it go."""
    if isinstance(op, Access):
        if op.stored is None:
            return names.isdisjoint(op.operands[1:])
        source = op.stored.owner  # To sort or shuffle is to store all of what was loaded.
        return isinstance(source, Access) and source.memref is op.memref and op.map is source.map is None
    if isinstance(op, Exit):
        return op.kind is ExitKind.RETURN
    return isinstance(op, SizeCheck) or op.name == "memref.dim"
