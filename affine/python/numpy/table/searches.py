"""Functions that search and count."""

from __future__ import annotations

from ...translation.context import Context
from ...translation.conversions import integer, unknown_integer
from ...translation.integers import maximum, minimum
from ...translation.values import ONE, ZERO, Array, Interval, Item, Linear
from ..arrays import element_count, require_sizes
from ..contents import count_true, some
from ..results import NotModelled, Result, gives, operand
from ..selections import row
from .shapes import between, each, positions, rearranged

_TEN = Linear.of(10)


@gives("searchsorted", methods="searchsorted")
def _searchsorted(cx: Context, a: Item, v: Item, side: Item | None = None) -> Result:
    return between(each(cx, v), ZERO, operand(cx, a).sizes[0])


@gives("digitize")
def _digitize(cx: Context, x: Item, bins: Item, right: Item | None = None) -> Result:
    return _searchsorted(cx, bins, x)


@gives("nonzero", methods="nonzero")
def _nonzero(cx: Context, a: Item) -> list[Result]:
    a = operand(cx, a)
    count = count_true(cx, a)
    return [positions(Result([count]), size) for size in a.sizes]


@gives("where")
def _where(cx: Context, condition: Item, /, *choices: Item) -> Result | list[Result]:
    if not choices:
        return _nonzero(cx, condition)
    if not any(isinstance(item, Array) for item in (condition, *choices)):
        raise NotModelled  # It gives an array of rank 0.
    return each(cx, condition, *choices)


@gives("flatnonzero")
def _flatnonzero(cx: Context, a: Item) -> Result:
    a = operand(cx, a)
    return positions(Result([count_true(cx, a)]), element_count(cx, a))


@gives("argwhere")
def _argwhere(cx: Context, a: Item) -> Result:
    a = operand(cx, a)
    width = Linear.of(a.rank)
    if not a.has_exact_rank:
        width = maximum(cx, width, unknown_integer(cx, "python.data", label=f"{a.value.name}.ndim"))
    return positions(Result([count_true(cx, a), width]), maximum(cx, *a.sizes))


@gives("unique")
def _unique(cx: Context, ar: Item) -> Result:
    a = operand(cx, ar)
    size = element_count(cx, a)
    count = some(cx, Interval(minimum(cx, size, ONE), size), f"the number of values in {a.value.name}")
    return rearranged(a)._replace(sizes=[count], has_exact_rank=True)


@gives("extract")
def _extract(cx: Context, condition: Item, arr: Item) -> Result:
    count = count_true(cx, operand(cx, condition))
    return rearranged(operand(cx, arr))._replace(sizes=[count], has_exact_rank=True)


def _set_of_at_most(cx: Context, most: Linear) -> Result:
    return Result([some(cx, Interval(ZERO, most), f"the length of {cx.text.quote(*cx.text.span(cx.here))}")])


@gives("union1d setxor1d")
def _of_either(cx: Context, ar1: Item, ar2: Item) -> Result:
    return _set_of_at_most(cx, element_count(cx, operand(cx, ar1)) + element_count(cx, operand(cx, ar2)))


@gives("setdiff1d")
def _setdiff1d(cx: Context, ar1: Item, ar2: Item, assume_unique: Item | None = None) -> Result:
    return _set_of_at_most(cx, element_count(cx, operand(cx, ar1)))


@gives("intersect1d")
def _intersect1d(cx: Context, ar1: Item, ar2: Item) -> Result:
    return _set_of_at_most(cx, minimum(cx, *(element_count(cx, operand(cx, a)) for a in (ar1, ar2))))


@gives("bincount")
def _bincount(cx: Context, x: Item, /, weights: Item | None = None, minlength: Item = ZERO) -> Result:
    x = operand(cx, x)
    needed = unknown_integer(cx, "python.data", label=f"the greatest value in {x.value.name}")
    shape = Result([maximum(cx, needed, integer(cx, minlength), ZERO)])
    return shape if weights else between(shape, ZERO, x.sizes[0])


@gives("histogram")
def _histogram(cx: Context, a: Item, bins: Item = _TEN, range: Item | None = None) -> list[Result]:
    total = element_count(cx, operand(cx, a))
    if isinstance(bins, Array):
        count = maximum(cx, operand(cx, bins).sizes[0] - 1, ZERO)
        if cx.is_compiled:
            row(cx, bins, ZERO)  # Numba reads the first edge, even if there is none.
    elif isinstance(bins, Linear) and cx.vague.isdisjoint(bins.terms):
        count = bins.untyped
        require_sizes(cx, [count - 1])
    else:
        raise NotModelled  # It may be a number or the edges.
    edges = operand(cx, bins).sizes[0] if isinstance(bins, Array) else count + 1
    return [between(Result([count]), ZERO, total), Result([edges])]
