"""Writes to all of an array."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import Access, Value
from ..translation.context import Context
from ..translation.conversions import array, one_value, sizes_of, unknown, whole
from ..translation.values import Array, Item, Kind
from .broadcasting import Target, check_update


def overwrite(cx: Context, target: Array, operands: tuple[Value, ...]) -> Access:
    """Give each element a value that is computed from `operands`."""
    return whole(cx, target, one_value(cx, unknown(cx, "python.elementwise", operands, Kind.OTHER)))


def check_operands(cx: Context, target: Array, items: Sequence[Item]) -> None:
    """The operands of an operation that works in place must fit the array that it writes."""
    for item in items:
        if isinstance(item, Array):
            array(cx, target, item.rank)
        check_update(cx, Target(sizes_of(cx, target), target.value.name), item)
