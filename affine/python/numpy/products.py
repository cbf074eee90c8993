"""Products of vectors and matrices, whose contracted sizes must agree."""

from __future__ import annotations

from ...tree import Function
from ..translation.context import Context
from ..translation.conversions import array, inspected, unknown
from ..translation.library import Arguments, models
from ..translation.values import Array, Item, Kind, Opaque
from .arrays import allocate, wanted_rank
from .broadcasting import Need, demand_sizes
from .updates import overwrite


def _has_known_rank(item: Array) -> bool:
    """Numba multiplies nothing of a higher rank than 2."""
    return item.rank == 2 or (item.rank == 1 and item.has_exact_rank)


def matrix_product(cx: Context, left: Item, right: Item) -> Item:
    """`left @ right`."""
    operands = inspected(cx, [left, right])
    if not (isinstance(left, Array) and left.keeps_shape and _has_known_rank(left)):
        return unknown(cx, "python.product", operands)
    if cx.is_compiled and isinstance(right, Opaque) and isinstance(right.value.owner, Function):
        right = array(cx, right)
    if not (isinstance(right, Array) and right.keeps_shape and right.rank in (1, 2)):
        return unknown(cx, "python.product", operands)
    if not left.may_be_ragged:
        words = f"dimension {left.rank - 1} of {left.value.name}"
        demand_sizes(cx, "product", [Need(right, 0, left.sizes[-1], words)])
    array(cx, right, wanted_rank(cx) - left.rank + 2)
    sizes = left.sizes[:-1] + right.sizes[1:]
    if not sizes:
        return unknown(cx, "python.product", operands, Kind.NUMBER if right.has_exact_rank else Kind.ANY)
    unknown(cx, "python.product", operands, Kind.OTHER)
    return allocate(cx, sizes, has_exact_rank=_has_known_rank(right))


@models(numpy="dot matmul", methods="dot")
def _dot(cx: Context, call: Arguments) -> Item | None:
    out, is_method = call.get(2, "out"), call.name.startswith(".")
    if len(call.positional) < 2 or (is_method and not isinstance(call.positional[0], Array)):
        return None
    if len(call.every) == 2:
        return matrix_product(cx, *call.positional)
    if len(call.every) > 3 or not (isinstance(out, Array) and out.keeps_shape):
        return None
    result = matrix_product(cx, *call.positional[:2])
    if isinstance(result, Array) and result.rank == out.rank and not result.may_be_ragged:
        needs = [Need(out, k, n, f"dimension {k} of the product") for k, n in enumerate(result.sizes)]
        demand_sizes(cx, "product", needs)
    overwrite(cx, out, inspected(cx, [result]))
    return out
