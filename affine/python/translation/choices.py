"""One of several known values, chosen by an index."""

from __future__ import annotations

from collections.abc import Sequence

from .context import Context
from .conversions import (
    exposed,
    inspected,
    typed_integer,
    unknown,
    unknown_integer,
)
from .integers import compare, select
from .machine import coerced
from .values import Group, Item, Kind, Linear, is_scalar

_MAX_CHOICES = 32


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
