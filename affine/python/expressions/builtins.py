"""The builtins whose results are modelled, and their namesakes in `math`, NumPy and Numba."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from functools import reduce

from ..numba.types import ELEMENT_TYPES
from ..numpy import arrays
from ..numpy.functions import reduction, universal_function
from ..translation.context import MEMBERS, Context
from ..translation.conversions import (
    cast,
    inspected,
    rounded_if_free,
    truth,
    typed_integer,
    unknown,
    unknown_integer,
)
from ..translation.integer_types import INT, IntegerType, promoted_by_numba
from ..translation.integers import maximum, minimum
from ..translation.library import Arguments, models
from ..translation.machine import absolute, extreme, true_value
from ..translation.truncation import known_truncation, with_truncation
from ..translation.values import ONE, ZERO, Array, Group, Item, Kind, Linear, Opaque, Origin, Ratio, Rounding
from .arithmetic import quotient_and_remainder
from .operators import binary, scalar
from .ratios import as_ratio, to_integer, whole_number

_INTEGER_TYPES = {
    name: type
    for name, element in ELEMENT_TYPES.items()
    if name != "int" and (type := IntegerType.of(element))
}


@models(builtins="len")
def _len(cx: Context, call: Arguments) -> Item | None:
    return call.only and arrays.length(cx, call.only)


@models(builtins="range")
def _range(cx: Context, call: Arguments) -> Item | None:
    """One that is kept in a variable, for a loop to run over later."""
    if call.named or len(call.positional) not in (1, 2):
        return None
    ends = [typed_integer(cx, item) for item in call.positional]
    result = unknown(cx, "python.library_call", inspected(cx, ends))
    if isinstance(result, Opaque) and all(end.type.is_plain for end in ends):
        result.ends = (ZERO, *(end.untyped for end in ends))[-2:]
    return result


def _thread_count(cx: Context) -> Item:
    return maximum(cx, unknown_integer(cx, "python.data", label="the number of threads"), ONE)


MEMBERS["numba.config.NUMBA_NUM_THREADS"] = _thread_count
models(numba="get_num_threads")(lambda cx, call: _thread_count(cx))


@models(builtins="min max", numpy="minimum maximum")
def _extreme(cx: Context, call: Arguments) -> Item | None:
    is_minimum = "min" in call.name
    items = call.positional
    if isinstance(call.only, Group) and call.only.has_exact_length:
        items = call.only.items
    if call.name.startswith("numpy") and len(call.every) > 2:
        return universal_function(cx, call)
    if call.named or len(items) < 2:
        return reduction(cx, call) if isinstance(call.only, Array) and call.only.rank == 1 else None
    numbers = [typed_integer(cx, item) for item in items if isinstance(item, Linear)]
    if len(numbers) == len(items) and (type := cx.common_type(*(number.type for number in numbers))):
        return extreme(cx, numbers, type, is_minimum)
    if any(isinstance(item, Array | Group) for item in items):
        return universal_function(cx, call) if call.name.startswith("numpy") else None
    op = "arith.minimumf" if is_minimum else "arith.maximumf"
    result = reduce(lambda a, b: scalar(cx, op, [a, b]), items)
    if isinstance(result, Opaque) and Origin(cx.here) in cx.facts.truncated:
        parts = [known_truncation(with_truncation(cx, item, _name(item))) for item in items]
        if all(parts):
            result.truncated = (minimum if is_minimum else maximum)(cx, *filter(None, parts))
    return result


def _name(item: Item) -> str:
    return item.value.name if isinstance(item, Opaque) else ""


def _truncated(cx: Context, item: Item) -> Linear | None:
    """`int(item)` of a float, if more is known of that than of any integer."""
    if isinstance(item, Ratio):
        return to_integer(cx, item, "int")
    if isinstance(item, Opaque) and (whole := whole_number(item)) is not None:
        return whole
    if not isinstance(item, Opaque) or cx.is_host:
        return None
    if isinstance(cx.here, ast.Call) and cx.here.args:
        cx.facts.need_truncation(_clamped(cx.here.args[0], cx.scope.node))
    return item.truncated or rounded_if_free(cx, item, Rounding.TO_ZERO)


def _clamped(node: ast.expr, function: ast.AST) -> set[Hashable]:
    """The variables, and the calls of `min` and `max`, that hand their value on to an expression."""
    found: set[Hashable] = set()
    pending = [node]
    for part in pending:
        match part:
            case ast.Name(name) if name not in found:
                found.add(name)
                pending += _assigned_to(name, function)
            case ast.Call(ast.Name("min" | "max") | ast.Attribute(attr="minimum" | "maximum"), operands):
                found.add(part)
                pending += operands
    return found


def _assigned_to(name: str, function: ast.AST) -> Iterator[ast.expr]:
    for statement in ast.walk(function):
        match statement:
            case ast.Assign([ast.Name(target)], value) if target == name:
                yield value


@models(builtins="abs", numpy="abs absolute")
def _abs(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Linear):
        number = typed_integer(cx, call.only)
        is_exact = number.type.is_python and not cx.is_compiled
        return maximum(cx, number, number * -1) if is_exact else absolute(cx, number)
    return (
        scalar(cx, "math.absf", [call.only])
        if isinstance(call.only, Opaque)
        else universal_function(cx, call)
    )


@models(builtins="pow")
def _pow(cx: Context, call: Arguments) -> Item | None:
    return binary(cx, ast.Pow(), *call.positional) if len(call.positional) == len(call.every) == 2 else None


@models(builtins="divmod")
def _divmod(cx: Context, call: Arguments) -> Item | None:
    if len(call.positional) != 2 or any(isinstance(item, Array) for item in call.positional):
        return None
    left, right = call.positional
    if isinstance(left, Linear) and isinstance(right, Linear):
        parts = [part for part in quotient_and_remainder(cx, left, right) if part]
        return Group(tuple(parts)) if len(parts) == 2 else None
    return Group(tuple(binary(cx, operator, left, right) for operator in (ast.FloorDiv(), ast.Mod())))


@models(builtins="int round", math="floor ceil trunc", operator="index")
def _int(cx: Context, call: Arguments) -> Item | None:
    """Python gives its own `int`. Numba keeps at least the sign of an integer, except in `round`."""
    item = call.only
    if item is None or isinstance(item, Array | Group):
        return None
    if call.name in ("builtins.int", "math.trunc") and (number := _truncated(cx, item)):
        return number
    if isinstance(item, Ratio) and (number := to_integer(cx, item, call.name.rpartition(".")[2])):
        return number
    if not isinstance(item, Linear) or (cx.is_compiled and call.name == "builtins.round"):
        return cast(cx, item, INT)
    if not cx.is_compiled:
        return item if call.name == "builtins.round" and item.type.is_plain else true_value(cx, item)
    is_promoted = call.name.startswith("math.") and item.type.bits < 64
    return cast(cx, item, promoted_by_numba(item.type)) if is_promoted else item


@models(numpy=" ".join(_INTEGER_TYPES), numba=" ".join(_INTEGER_TYPES))
def _cast(cx: Context, call: Arguments) -> Item | None:
    if call.only is None or isinstance(call.only, Array | Group):
        return None
    number = _truncated(cx, call.only)
    return cast(cx, number or call.only, _INTEGER_TYPES[call.name.rpartition(".")[2]])


@models(builtins="bool")
def _bool(cx: Context, call: Arguments) -> Item | None:
    return call.only and truth(cx, call.only)


@models(numpy="ceil floor")
def _rounded_float(cx: Context, call: Arguments) -> Item | None:
    result = universal_function(cx, call)
    if result is None or not isinstance(call.only, Ratio):
        return result
    return as_ratio(result, to_integer(cx, call.only, call.name.rpartition(".")[2]))


@models(builtins="float")
def _float(cx: Context, call: Arguments) -> Item | None:
    result = number_from(cx, call)
    return result and as_ratio(result, call.only)


@models(builtins="complex print isinstance")
def number_from(cx: Context, call: Arguments) -> Item:
    """A function that reads its arguments and gives a number, if anything."""
    return unknown(cx, call.op_name, inspected(cx, call.every), Kind.NUMBER)


@models(builtins="str repr format")
def _text(cx: Context, call: Arguments) -> Item:
    return unknown(cx, call.op_name, inspected(cx, call.every), Kind.TEXT)
