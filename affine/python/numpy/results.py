"""How an entry of the table of NumPy's functions is bound to a call, and becomes a number or an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import NamedTuple, TypeAlias, TypeVar

from ...tree import Function, Value
from ...tree.types import ScalarType, Type
from ..translation.context import Context
from ..translation.conversions import array, inspected, unknown, unknown_integer
from ..translation.library import Arguments, models
from ..translation.values import OBJECT, Array, Group, Interval, Item, Kind, Linear, NoValue, Opaque
from .arrays import alias_or_copy, allocate, may_be_array, wanted_rank
from .contents import with_values, within

POSITION = ScalarType("i64")
#: Methods that show an argument to be an array.
_ONLY_OF_ARRAYS = frozenset((".sum", ".mean", ".std", ".cumsum", ".argmin", ".argmax", ".argsort"))


class Result(NamedTuple):
    """A new array, or a number if it has no `sizes`."""

    sizes: Sequence[Linear] = ()
    has_exact_rank: bool = True
    values: Interval | None = None
    element: Type = OBJECT
    #: The argument whose memory it may be instead.
    may_share: Array | None = None


class NotModelled(Exception):
    """An entry does not cover these arguments, so the call is an unknown one."""


Entry: TypeAlias = Callable[..., Result | list[Result]]
E = TypeVar("E", bound=Entry)
#: By full name, or by `.name` for a method.
TABLE: dict[str, Entry] = {}


def gives(numpy: str, methods: str = "") -> Callable[[E], E]:
    """Enter functions that only read their arguments. An entry names its parameters as NumPy does."""

    def register(entry: E) -> E:
        TABLE.update({f"numpy.{name}": entry for name in numpy.split()})
        TABLE.update({f".{name}": entry for name in methods.split()})
        models(numpy=numpy, methods=methods)(partial(_apply, entry))
        return entry

    return register


def _apply(entry: Entry, cx: Context, call: Arguments) -> Item | None:
    receiver = call.positional[0] if call.name.startswith(".") else None
    if isinstance(receiver, Opaque) and call.name in _ONLY_OF_ARRAYS and cx.is_compiled:
        cx.facts.need_rank(receiver.origins if isinstance(receiver.value.owner, Function) else (), 1)
    if receiver and not (isinstance(receiver, Array) and not receiver.is_list):
        return None
    try:
        bound = signature(entry).bind(cx, *call.positional, **call.named)
    except TypeError:
        return None
    for name, item in list(bound.arguments.items()):
        if bound.signature.parameters[name].default is None and isinstance(item, NoValue):
            bound.arguments[name] = None
    try:
        found = entry(*bound.args, **bound.kwargs)
    except NotModelled:
        return None
    name = "python.call" if call.name.startswith("numpy.random.") else call.op_name
    operands = inspected(cx, call.every)
    if isinstance(found, Result) and not found.sizes:
        return _number(cx, found, name, operands)
    unknown(cx, name, operands, Kind.OTHER)
    if isinstance(found, Result):
        return _new_array(cx, found)
    return Group(
        tuple(_new_array(cx, part) if part.sizes else _number(cx, part, name, operands) for part in found)
    )


def _number(cx: Context, result: Result, name: str, operands: Sequence[Value]) -> Item:
    if result.values and result.element == POSITION and not wanted_rank(cx):
        return within(cx, unknown_integer(cx, name, operands), result.values)
    return unknown(cx, name, operands, Kind.NUMBER)


def _new_array(cx: Context, result: Result) -> Array:
    if result.may_share:
        shared = alias_or_copy(cx, result.may_share, result.sizes)
        return replace(shared, has_exact_rank=result.has_exact_rank)
    make = partial(allocate, cx, result.sizes, result.element, has_exact_rank=result.has_exact_rank)
    return with_values(cx, make, result.values)


def operand(cx: Context, item: Item, rank: int = 1) -> Array:
    """An argument that must be an array of at least this rank."""
    if not may_be_array(item):
        raise NotModelled
    found = array(cx, item, max(rank, 1))
    if not found.keeps_shape or found.rank < max(rank, 1):
        raise NotModelled
    return found


def constant(item: Item | int) -> int:
    """An argument that must be a constant, such as an axis."""
    number = item.fixed if isinstance(item, Linear) else item
    if not isinstance(number, int):
        raise NotModelled
    return number


def along(cx: Context, item: Item, axis: Item | int, rank: int = 1) -> tuple[Array, int]:
    """An array that has `axis`, and that axis as counted from the front."""
    k = constant(axis)
    found = operand(cx, item, max(rank, k + 1, -k))
    return found, k % found.rank
