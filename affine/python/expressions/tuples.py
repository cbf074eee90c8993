"""Tuples, shapes among them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ...tree import Node, Value
from ...tree.types import INDEX
from ..numpy.contents import element_at
from ..translation.choices import pick
from ..translation.context import Context
from ..translation.conversions import (
    array,
    exposed,
    inspected,
    integer,
    unknown,
    unknown_integer,
)
from ..translation.integer_types import IntegerType
from ..translation.integers import divide
from ..translation.machine import declared
from ..translation.values import Array, Group, Item, Linear, Opaque, Origin, is_scalar


def need_length(cx: Context, group: Group, length: int) -> None:
    """Note a use that shows how long a shape is."""
    if group.shape_of is not None:
        array(cx, group.shape_of, length)


def subscript_tuple(cx: Context, group: Group, key: Item | tuple[Linear | None, ...]) -> Item:
    """An item, or a slice if `key` is its start, stop and step. Python checks the index itself."""
    if isinstance(key, tuple):
        if any(end is not None and end.terms for end in key) or (key[2] and key[2].constant == 0):
            return unknown(cx, "python.getitem", exposed(cx, [group, *filter(None, key)]))
        start, stop, step = (None if end is None else end.constant for end in key)
        need_length(cx, group, max(stop or 0, (start or 0) + 1, -(start or 0)))
        return Group(group.items[start:stop:step])
    index, length = integer(cx, key), len(group.items)
    if index.fixed is not None:
        need_length(cx, group, max(index.constant + 1, -index.constant))
        if -length <= index.constant < length:
            if group.shape_of is not None:
                cx.facts.note_measure(group.items[index.constant])
            return group.items[index.constant]
    elif group.has_exact_length and length:
        return pick(cx, group.items, divide(cx, "%", index, Linear.of(length)))
    if group.shape_of is not None:
        return unknown_integer(cx, "python.size", index.terms)
    return unknown(cx, "python.getitem", exposed(cx, [group, index]))


def unpack(cx: Context, item: Item, count: int, starred: int | None = None) -> Sequence[Item]:
    """The values for `count` targets, of which the one at `starred` takes what is left over."""
    if isinstance(item, Group):
        need_length(cx, item, count if starred is None else count - 1)
        if starred is None and len(item.items) == count:
            return item.items
        if starred is not None and item.has_exact_length and len(item.items) >= count - 1:
            end = len(item.items) - (count - starred - 1)
            rest = unknown(cx, "python.list", exposed(cx, item.items[starred:end]))
            return (*item.items[:starred], rest, *item.items[end:])
    if isinstance(item, Array) and starred is None and item.sizes == (Linear.of(count),):
        known = [element_at(cx, item, [Linear.of(k)]) for k in range(count)]
        if all(known):
            return list(filter(None, known))
    operands = _unpacked_from(cx, item)
    return [_some_item(cx, item, operands, (cx.here, k)) for k in range(count)]


def item_at(cx: Context, item: Item, position: int, root: Hashable) -> Item:
    """One of the values that it is unpacked into."""
    if isinstance(item, Group):
        need_length(cx, item, position + 1)
        if position < len(item.items):
            return item.items[position]
    return _some_item(cx, item, _unpacked_from(cx, item), root)


def _some_item(cx: Context, item: Item, operands: tuple[Value, ...], root: Hashable) -> Item:
    """Of an element of a vector of integers, the type is known."""
    is_element = isinstance(item, Array) and item.rank == 1 and not cx.facts.rank(Origin(root))
    element = item.value.memref_type.element if isinstance(item, Array) and is_element else None
    if type := IntegerType.of(element):
        return declared(cx, cx.result(Node("python.unpack", operands), INDEX), type)
    return unknown(cx, "python.unpack", operands, root=root)


def _unpacked_from(cx: Context, item: Item) -> tuple[Value, ...]:
    is_flat = isinstance(item, Array) and item.rank == 1 and item.has_exact_rank and not item.is_list
    has_only_numbers = is_flat or (isinstance(item, Opaque) and is_scalar(item))
    return inspected(cx, [item]) if has_only_numbers else exposed(cx, [item])
