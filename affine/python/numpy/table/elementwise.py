"""Functions with one result for each element, or for each pair of neighbours."""

from __future__ import annotations

from ....tree.types import BOOL
from ...translation.context import Context
from ...translation.integers import maximum
from ...translation.values import ONE, ZERO, Array, Item
from ..arrays import element_count, wanted_rank
from ..results import NotModelled, Result, along, constant, gives, operand
from ..updates import check_operands
from .shapes import each, like, positions, rearranged


@gives("cumsum cumprod nancumsum nancumprod", methods="cumsum cumprod")
def _running(cx: Context, a: Item, axis: Item | None = None) -> Result:
    if axis is None:
        return Result([element_count(cx, operand(cx, a))])
    return like(along(cx, a, axis, wanted_rank(cx))[0])


@gives("sort")
def _sort(cx: Context, a: Item, *, kind: Item | None = None) -> Result:
    return rearranged(operand(cx, a, wanted_rank(cx)))


@gives("partition roll")
def _moved(cx: Context, a: Item, amount: Item, /) -> Result:
    return _sort(cx, a)


@gives("argsort", methods="argsort")
def _argsort(cx: Context, a: Item, *, kind: Item | None = None) -> Result:
    a = operand(cx, a, wanted_rank(cx))
    return positions(like(a), a.sizes[-1])


@gives("argpartition")
def _argpartition(cx: Context, a: Item, kth: Item) -> Result:
    return _argsort(cx, a)


@gives("round around", methods="round")
def _round(cx: Context, a: Item, decimals: Item | None = None) -> Result:
    return each(cx, a)


@gives("sinc angle unwrap")
def _mapped(cx: Context, x: Item, /) -> Result:
    return each(cx, x)


@gives("nan_to_num")
def _nan_to_num(cx: Context, x: Item, /) -> Result:
    """Numba gives an array of integers back."""
    shape = each(cx, x)
    return shape._replace(may_share=operand(cx, x)) if shape.sizes and cx.is_compiled else shape


@gives("clip", methods="clip")
def _clip(cx: Context, a: Item, a_min: Item, a_max: Item) -> Result:
    """Numba's result has the shape of `a`. If the bounds would stretch that, it writes past the end."""
    bounds = [item for item in (a_min, a_max) if isinstance(item, Array)]
    if not (cx.is_compiled and bounds):
        return each(cx, a, a_min, a_max)
    a = operand(cx, a, max(wanted_rank(cx), *(bound.rank for bound in bounds)))
    check_operands(cx, a, [a_min, a_max])
    return like(a)


@gives("isclose")
def _isclose(cx: Context, a: Item, b: Item) -> Result:
    if cx.is_compiled and isinstance(a, Array) and isinstance(b, Array) and max(a.rank, b.rank) > 1:
        raise NotModelled  # Numba makes room for one column, and writes past it.
    return each(cx, a, b)._replace(element=BOOL)


@gives("isposinf isneginf isreal iscomplex")
def _is_of_a_kind(cx: Context, x: Item, /) -> Result:
    return each(cx, x)._replace(element=BOOL)


@gives("isin")
def _isin(
    cx: Context,
    element: Item,
    test_elements: Item,
    *,
    assume_unique: Item | None = None,
    invert: Item | None = None,
) -> Result:
    return _is_of_a_kind(cx, element)


@gives("interp")
def _interp(cx: Context, x: Item, xp: Item, fp: Item) -> Result:
    return each(cx, x)


@gives("percentile quantile nanpercentile nanquantile")
def _quantile(cx: Context, a: Item, q: Item) -> Result:
    return each(cx, q)


@gives("ediff1d")
def _ediff1d(cx: Context, ary: Item) -> Result:
    return Result([maximum(cx, element_count(cx, operand(cx, ary)) - 1, ZERO)])


@gives("diff")
def _diff(cx: Context, a: Item, n: Item = ONE) -> Result:
    a = operand(cx, a, wanted_rank(cx))
    if n == ZERO:
        raise NotModelled  # It gives the array itself.
    return Result([*a.sizes[:-1], maximum(cx, a.sizes[-1] - constant(n), ZERO)], a.has_exact_rank)
