"""NumPy's functions that only read their arguments."""

from __future__ import annotations

from ..translation.context import Context
from ..translation.conversions import inspected, unknown
from ..translation.library import Arguments, models
from ..translation.values import Array, Item, Kind, is_scalar
from . import arrays


@models(numpy="shape size ndim transpose", methods="transpose")
def _attribute(cx: Context, call: Arguments) -> Item | None:
    name = call.name.rpartition(".")[2].replace("transpose", "T")
    if isinstance(call.only, Array) and call.only.is_list:
        return None
    return call.only and arrays.attribute(cx, call.only, name)


@models(numpy="sqrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh")
@models(numpy="floor ceil rint trunc sign square conj isnan isinf isfinite logical_not float32 float64")
def _function_of_one(cx: Context, call: Arguments) -> Item | None:
    return call.only and universal_function(cx, call)


@models(numpy="arctan2 hypot power")
def _function_of_two(cx: Context, call: Arguments) -> Item | None:
    return universal_function(cx, call) if len(call.positional) == 2 else None


def universal_function(cx: Context, call: Arguments) -> Item | None:
    if call.named or not call.positional:
        return None
    if any(isinstance(item, Array) for item in call.positional):
        return arrays.elementwise(cx, call.positional)
    return unknown(
        cx,
        call.op_name,
        inspected(cx, call.positional),
        Kind.NUMBER if all(map(is_scalar, call.positional)) else Kind.ANY,
    )


_REDUCTIONS = "sum prod mean std var min max argmin argmax any all"


@models(numpy=f"{_REDUCTIONS} median amin amax count_nonzero linalg.norm", methods=_REDUCTIONS)
def reduction(cx: Context, call: Arguments) -> Item | None:
    if call.only is None or (call.name.startswith(".") and not isinstance(call.only, Array)):
        return None
    return unknown(cx, call.op_name, inspected(cx, [call.only]), Kind.NUMBER)


@models(numpy="dot vdot inner outer cross")
def _product(cx: Context, call: Arguments) -> Item | None:
    return unknown(cx, call.op_name, inspected(cx, call.positional)) if len(call.every) == 2 else None
