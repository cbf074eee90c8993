"""What is known of the elements of an array that a function makes and never changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...tree import Access, Alloc, Exit, ExitKind, Node, Value, View
from ...tree.sizes import SizeCheck
from ..translation.context import Context
from ..translation.conversions import unknown_integer
from ..translation.integers import as_value, compare, maximum, minimum, select
from ..translation.values import ZERO, Array, Interval, Linear, Origin
from .arrays import element_count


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
    return item.keeps_shape


def with_values(cx: Context, item: Array, values: Interval | None) -> Array:
    """A new array, whose elements start among `values`."""
    return replace(item, values=values) if values and is_constant(cx, item) else item


def note_progression(cx: Context, item: Array, first: Linear, step: int) -> None:
    """A new array starts as `first`, `first + step` and so on."""
    if is_constant(cx, item, in_order=True):
        cx.progressions[item.value] = first, step


def element_at(cx: Context, item: Array, index: Sequence[Linear], loaded: Linear) -> Linear:
    """The integer that is `loaded` from these subscripts, with what is known of it."""
    if item.value not in cx.progressions:
        return within(cx, loaded, item.values)
    (first, step), [position] = cx.progressions[item.value], index
    position = select(cx, compare(cx, "slt", position, ZERO), position + item.sizes[0], position)
    return (first + position * step).typed(loaded.type)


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
