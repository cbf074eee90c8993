"""Functions that make one number of many."""

from __future__ import annotations

from ....tree.types import BOOL
from ...translation.branches import require
from ...translation.context import Context
from ...translation.integers import compare
from ...translation.values import ZERO, Array, Item, Linear
from ..arrays import element_count, wanted_rank
from ..contents import count_true
from ..results import NotModelled, Result, along, gives, operand
from .shapes import between, positions


def _reduced(cx: Context, a: Item, axis: Item | None) -> tuple[Result, Linear]:
    """The shape that is left, and the number of elements that go into each result."""
    if axis is None:
        return Result(), element_count(cx, operand(cx, a))
    a, k = along(cx, a, axis, wanted_rank(cx) + 1)
    return Result(a.sizes[:k] + a.sizes[k + 1 :], a.has_exact_rank), a.sizes[k]


@gives("prod mean std var min max amin amax median ptp", methods="prod mean std var min max")
@gives("nansum nanprod nanmean nanstd nanvar nanmin nanmax nanmedian")
def _reduction(cx: Context, a: Item, axis: Item | None = None) -> Result:
    return Result() if axis is None else _reduced(cx, a, axis)[0]


@gives("any all", methods="any all")
def _test(cx: Context, a: Item, axis: Item | None = None) -> Result:
    return _reduction(cx, a, axis)._replace(element=BOOL)


@gives("sum", methods="sum")
def _sum(cx: Context, a: Item, axis: Item | None = None) -> Result:
    is_count = isinstance(a, Array) and a.is_mask and a.keeps_shape and a.rank
    return _count(cx, a, axis) if is_count else _reduction(cx, a, axis)


@gives("count_nonzero")
def _count(cx: Context, a: Item, axis: Item | None = None) -> Result:
    if axis is None:
        count = count_true(cx, operand(cx, a))
        return between(Result(), count, count)
    shape, size = _reduced(cx, a, axis)
    return between(shape, ZERO, size)


@gives("argmin argmax nanargmin nanargmax", methods="argmin argmax")
def _extreme_position(cx: Context, a: Item, axis: Item | None = None) -> Result:
    shape, size = _reduced(cx, a, axis)
    if not shape.sizes:
        require(cx, compare(cx, "sgt", size, ZERO))
    return positions(shape, size)


@gives("linalg.norm")
def _norm(cx: Context, x: Item, ord: Item | None = None) -> Result:
    return Result()


@gives("allclose array_equal")
def _comparison(cx: Context, a: Item, b: Item, /) -> Result:
    return Result()


@gives("average")
def _average(cx: Context, a: Item, axis: Item | None = None, weights: Item | None = None) -> Result:
    return _reduction(cx, a, axis)


@gives("trapezoid")
def _integral(cx: Context, y: Item, x: Item | None = None, dx: Item | None = None) -> Result:
    if isinstance(x, Array) and x.rank > 1:
        raise NotModelled  # It is broadcast against `y`.
    return _reduction(cx, y, Linear.of(-1))
