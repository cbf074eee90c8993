"""Windows, grids and convolutions."""

from __future__ import annotations

from ...translation.context import Context
from ...translation.integers import maximum, minimum
from ...translation.values import ZERO, Array, Group, Interval, Item, Linear
from ..arrays import require_sizes
from ..contents import some
from ..results import NotModelled, Result, gives, operand
from .shapes import positions, whole_number

_FIFTY = Linear.of(50)


@gives("convolve")
def _convolve(cx: Context, a: Item, v: Item) -> Result:
    return Result([maximum(cx, operand(cx, a).sizes[0] + operand(cx, v).sizes[0] - 1, ZERO)])


@gives("correlate")
def _correlate(cx: Context, a: Item, v: Item) -> Result:
    lengths = [operand(cx, item).sizes[0] for item in (a, v)]
    return Result([maximum(cx, *lengths) - minimum(cx, *lengths) + 1])


@gives("bartlett blackman hamming hanning")
def _window(cx: Context, M: Item) -> Result:
    if not (isinstance(M, Linear) or cx.is_compiled):
        raise NotModelled  # NumPy takes a float too.
    return Result([maximum(cx, whole_number(cx, M), ZERO)])


@gives("kaiser")
def _kaiser(cx: Context, M: Item, beta: Item) -> Result:
    return _window(cx, M)


@gives("linspace logspace geomspace")
def _spaced(cx: Context, start: Item, stop: Item, num: Item = _FIFTY) -> Result:
    """Ends that are arrays give it more axes."""
    if any(isinstance(item, Array | Group) for item in (start, stop)):
        raise NotModelled
    size = whole_number(cx, num)
    require_sizes(cx, [size])
    return Result([size], has_exact_rank=False)


@gives("roots")
def _roots(cx: Context, p: Item) -> Result:
    most = maximum(cx, operand(cx, p).sizes[0] - 1, ZERO)
    return Result([some(cx, Interval(ZERO, most), "the number of roots")])


@gives("indices")
def _indices(cx: Context, dimensions: Item) -> Result:
    if not (isinstance(dimensions, Group) and dimensions.items and dimensions.has_exact_length):
        raise NotModelled
    sizes = [whole_number(cx, item) for item in dimensions.items]
    require_sizes(cx, sizes)
    return positions(Result([Linear.of(len(sizes)), *sizes]), maximum(cx, *sizes))
