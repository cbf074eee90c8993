"""The builtins whose results are modelled, and their namesakes in `math`, NumPy and Numba."""

from __future__ import annotations

import ast
from functools import reduce

from ..numpy import arrays
from ..numpy.functions import reduction, universal_function
from ..translation.context import Context
from ..translation.conversions import inspected, integer, truth, unknown, unknown_integer
from ..translation.integers import compare, maximum, minimum, select
from ..translation.library import Arguments, models
from ..translation.values import ZERO, Array, Flag, Group, Item, Kind, Linear, Opaque
from .operators import binary, scalar


@models(builtins="len")
def _len(cx: Context, call: Arguments) -> Item | None:
    return call.only and arrays.length(cx, call.only)


@models(builtins="min max", numpy="minimum maximum")
def _extreme(cx: Context, call: Arguments) -> Item | None:
    extreme, op = (minimum, "arith.minimumf") if "min" in call.name else (maximum, "arith.maximumf")
    items = call.positional
    if isinstance(call.only, Group) and call.only.has_exact_length:
        items = call.only.items
    if call.named or len(items) < 2 or (call.name.startswith("numpy") and len(items) > 2):
        return reduction(cx, call) if isinstance(call.only, Array) and call.only.rank == 1 else None
    if all(isinstance(item, Linear) for item in items):
        return extreme(cx, *(integer(cx, item) for item in items))
    if any(isinstance(item, Array | Group) for item in items):
        return universal_function(cx, call) if call.name.startswith("numpy") else None
    return reduce(lambda a, b: scalar(cx, op, [a, b]), items)


@models(builtins="abs", numpy="abs absolute")
def _abs(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Linear):
        return maximum(cx, call.only, call.only * -1)
    return (
        scalar(cx, "math.absf", [call.only])
        if isinstance(call.only, Opaque)
        else universal_function(cx, call)
    )


@models(builtins="divmod")
def _divmod(cx: Context, call: Arguments) -> Item | None:
    if len(call.positional) != 2 or any(isinstance(item, Array) for item in call.positional):
        return None
    return Group(tuple(binary(cx, operator, *call.positional) for operator in (ast.FloorDiv(), ast.Mod())))


@models(builtins="int round", math="floor ceil trunc", operator="index")
@models(numpy="int64 intp int_ int32", numba="int64 intp int32")
def _int(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Linear | Flag):
        return integer(cx, call.only)
    if call.only is None or isinstance(call.only, Array | Group):
        return None
    return unknown_integer(cx, "python.int", inspected(cx, [call.only]))


@models(numpy="uint64 uintp uint32", numba="uint64 uintp uint32")
def _unsigned(cx: Context, call: Arguments) -> Item | None:
    number = _int(cx, call)
    if not isinstance(number, Linear):
        return None
    bits = 32 if call.name.endswith("32") else 64
    return select(cx, compare(cx, "slt", number, ZERO), number + 2**bits, number)


@models(builtins="bool")
def _bool(cx: Context, call: Arguments) -> Item | None:
    return call.only and truth(cx, call.only)


@models(builtins="float complex print isinstance")
def number_from(cx: Context, call: Arguments) -> Item:
    """A function that reads its arguments and gives a number, if anything."""
    return unknown(cx, call.op_name, inspected(cx, call.every), Kind.NUMBER)


@models(builtins="str repr format")
def _text(cx: Context, call: Arguments) -> Item:
    return unknown(cx, call.op_name, inspected(cx, call.every), Kind.TEXT)
