"""What several parts of the table say of a result."""

from __future__ import annotations

from ...translation.context import Context
from ...translation.conversions import integer
from ...translation.values import ZERO, Array, Interval, Item, Linear, Opaque
from ..arrays import wanted_rank
from ..broadcasting import common_shape, is_taken_for_number
from ..results import POSITION, NotModelled, Result, operand


def like(a: Array) -> Result:
    return Result(a.sizes, a.has_exact_rank)


def rearranged(a: Array) -> Result:
    return Result(a.sizes, a.has_exact_rank, a.values, a.value.memref_type.element)


def between(shape: Result, low: Linear, high: Linear) -> Result:
    return shape._replace(values=Interval(low, high), element=POSITION)


def positions(shape: Result, size: Linear) -> Result:
    return between(shape, ZERO, size - 1)


def each(cx: Context, *items: Item) -> Result:
    """One result for each element of arrays or numbers that are broadcast against each other."""
    if len(items) == 1 and wanted_rank(cx):
        return like(operand(cx, items[0], wanted_rank(cx)))
    if not any(isinstance(item, Array) for item in items):
        if wanted_rank(cx) or not all(is_taken_for_number(cx, item) for item in items):
            raise NotModelled
        return Result()
    shape = common_shape(cx, items)
    if shape is None:
        raise NotModelled
    return Result(*shape)


def whole_number(cx: Context, item: Item) -> Linear:
    if not isinstance(item, Linear | Opaque):
        raise NotModelled
    return integer(cx, item)
