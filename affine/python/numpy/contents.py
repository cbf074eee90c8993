"""What is known of the elements of an array that a function makes and never changes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...tree import Access, Alloc, Exit, ExitKind, Node, Value, View
from ...tree.sizes import SizeCheck
from ..translation.context import Context
from ..translation.conversions import unknown_integer
from ..translation.integers import as_value, maximum, minimum
from ..translation.values import ZERO, Array, Interval, Linear
from .arrays import element_count


def within(cx: Context, number: Linear, values: Interval | None) -> Linear:
    """A number that is known to lie among `values`. Clamping does not change it, and tells the model."""
    if values is None:
        return number
    return maximum(cx, values.low, minimum(cx, number.untyped, values.high)).typed(number.type)


def some(cx: Context, values: Interval, label: str) -> Linear:
    """An integer of which only the range is known."""
    return within(cx, unknown_integer(cx, "python.data", label=label), values)


def is_constant(cx: Context, item: Array) -> bool:
    """Whether it is a new array that keeps its elements. It is taken to until a pass shows otherwise."""
    if not isinstance(item.value.owner, Alloc) or item.origins[0] in cx.facts.changed:
        return False
    cx.finishing.append(partial(_note_changes, cx, item))
    return item.keeps_shape


def with_values(cx: Context, item: Array, values: Interval | None) -> Array:
    """A new array, whose elements start among `values`."""
    return replace(item, values=values) if values and is_constant(cx, item) else item


def count_true(cx: Context, mask: Array) -> Linear:
    """The number of its elements that are not zero."""
    values, label = Interval(ZERO, element_count(cx, mask)), f"the count of {mask.value.name}"
    if not is_constant(cx, mask):
        return some(cx, values, label)
    count = cx.once(
        ("count", mask.value), lambda: as_value(cx, unknown_integer(cx, "python.data", (), label))
    )
    return within(cx, Linear.of(count), values)


def _note_changes(cx: Context, item: Array) -> None:
    assert item.value.owner is not None
    names = {item.value}
    for op in item.value.owner.function.walk():
        if names.isdisjoint(op.operands):
            continue
        if isinstance(op, View):
            names.update(op.results)
        elif not _keeps_values(op, names):
            cx.facts.note_change(item.origins[:1])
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
