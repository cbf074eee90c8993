"""Tuples, shapes among them."""

from __future__ import annotations

from collections.abc import Sequence

from ..translation.context import Context
from ..translation.conversions import (
    array,
    exposed,
    inspected,
    integer,
    typed_integer,
    unknown,
    unknown_integer,
)
from ..translation.integers import compare, divide, select
from ..translation.machine import coerced
from ..translation.values import Array, Group, Item, Kind, Linear, Opaque, is_scalar

_MAX_CHOICES = 32


def need_length(cx: Context, group: Group, length: int) -> None:
    """Note a use that shows how long a shape is."""
    if group.shape_of is not None:
        array(cx, group.shape_of, length)


def _pick_number(cx: Context, numbers: Sequence[Linear], index: Linear) -> Linear:
    step = (numbers[min(1, len(numbers) - 1)] - numbers[0]).fixed
    if step is not None and all(number == numbers[0] + k * step for k, number in enumerate(numbers)):
        return numbers[0] + index * step
    if len(numbers) > _MAX_CHOICES:
        return unknown_integer(cx, "python.getitem", inspected(cx, [index, *numbers]))
    chosen = numbers[-1]
    for k, number in enumerate(numbers[:-1]):
        chosen = select(cx, compare(cx, "eq", index, Linear.of(k)), number, chosen)
    return chosen


def pick(cx: Context, items: Sequence[Item], index: Linear) -> Item:
    """`items[index]`, for an index from 0 up that is known to be in range."""
    numbers = [typed_integer(cx, item) for item in items if isinstance(item, Linear)]
    if numbers and len(numbers) == len(items) and (type := cx.common_type(*(n.type for n in numbers))):
        return _pick_number(cx, [coerced(cx, number, type) for number in numbers], index).typed(type)
    rows = [item.items for item in items if isinstance(item, Group) and item.has_exact_length]
    if len(rows) == len(items) and len(set(map(len, rows))) == 1:
        return Group(tuple(pick(cx, column, index) for column in zip(*rows, strict=True)))
    return unknown(
        cx,
        "python.getitem",
        exposed(cx, [index, *items]),
        Kind.NUMBER if all(map(is_scalar, items)) else Kind.ANY,
    )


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
    is_flat = isinstance(item, Array) and item.rank == 1 and item.has_exact_rank and not item.is_list
    operands = (
        inspected(cx, [item])
        if is_flat or (isinstance(item, Opaque) and is_scalar(item))
        else exposed(cx, [item])
    )
    return [unknown(cx, "python.unpack", operands, root=(cx.here, k)) for k in range(count)]
