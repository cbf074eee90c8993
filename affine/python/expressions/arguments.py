"""The value of an argument, from its declared type or else from its uses."""

from __future__ import annotations

from ...tree import Value
from ...tree.types import BOOL, INDEX, MemRefType
from ..numba.types import Declared, Form
from ..translation import machine
from ..translation.branches import require
from ..translation.context import Capture, Context
from ..translation.conversions import (
    measure,
    memref_type,
    taken_from_use,
    typed_integer,
    unknown_integer,
    why_unverified,
)
from ..translation.facts import Arrays
from ..translation.integer_types import INT, SMALL_UINT64, IntegerType
from ..translation.integers import compare
from ..translation.values import OBJECT, ZERO, Array, Flag, Group, Item, Kind, Linear, Opaque, Origin
from .variants import as_passed


def argument(cx: Context, value: Value, declared: Declared) -> Item:
    """What a function starts with for one of its arguments."""
    own = Origin(value.name)
    if declared.form is Form.SCALAR:
        return _scalar(cx, value, declared)
    if declared.form is Form.TEXT:
        return Opaque(value, Kind.TEXT)
    if declared.items and cx.takes_captures:
        return Group(tuple(_item(cx, value, *numbered) for numbered in enumerate(declared.items)))
    if declared.form is Form.UNKNOWN and own in cx.facts.shapes:
        return _shape(cx, value)
    if declared.form is not Form.MAPPING and own in cx.facts.mappings:
        cx.premises.append((value, "`{}` is a dict"))
    if declared.form is Form.MAPPING or own in cx.facts.mappings:
        return Opaque(value, Kind.MAPPING)
    if declared.form is not Form.UNKNOWN or cx.facts.rank(own):
        return taken_from_use(cx, _array(cx, value, declared))
    if own in cx.facts.flattened:  # Nothing else looks at its shape, so it may as well be flat.
        cx.premises.append((value, "`{}` has rank 1"))
        return _array(cx, value, Declared(Form.ARRAY, rank=1))
    if declared.passed:
        return _scalar(cx, value, declared)
    if own in cx.facts.integers:
        value.type = INDEX
        cx.untyped.add(value)
        return taken_from_use(cx, Linear.of(value))
    return Opaque(value, Kind.ANY, (own,), shifted=(value, ZERO))


def sizes_in(shape: str) -> Origin:
    """What stands among the facts for an argument that is a tuple of sizes. Its rank is their number."""
    return Origin((shape, "shape"))


def _shape(cx: Context, value: Value) -> Group:
    """A tuple of sizes. It is as long as its uses show, like the shape of an array."""
    own = sizes_in(value.name)
    length = max(cx.facts.rank(own), 1)
    cx.premises.append((value, f"`{{}}` is a tuple of signed integers, of length {length}"))
    items = tuple(_size(cx, value, position) for position in range(length))
    sizes = tuple(item.untyped for item in items)
    return Group(items, Array(Value(value.name, memref_type(sizes)), sizes, (own,), has_exact_rank=False))


def _size(cx: Context, shape: Value, position: int) -> Linear:
    name = f"{shape.name}[{position}]"
    if not cx.takes_captures:
        return unknown_integer(cx, "python.getitem", (shape,), name)
    declared = as_passed(name, Declared(Form.SCALAR, INDEX), cx.passed)
    return typed_integer(cx, _item(cx, shape, position, declared))


def _item(cx: Context, owner: Value, position: int, declared: Declared) -> Item:
    return capture(cx, f"{owner.name}[{position}]", declared, owner.name, position)


def capture(cx: Context, name: str, declared: Declared, owner: str | None, key: str | int = "") -> Item:
    """One more argument, which the header does not name."""
    value = Value(name, OBJECT, cx.function)
    cx.captures[name] = Capture(value, Opaque(value), owner, key)  # It comes before its own parts.
    item = argument(cx, value, declared)
    cx.captures[name] = Capture(value, item, owner, key)
    return item


def _scalar(cx: Context, value: Value, declared: Declared) -> Item:
    if declared.passed:  # The caller has seen to its range.
        value.type = INDEX
        return Linear.of(value).typed(declared.passed)
    if declared.element == BOOL:
        value.type = BOOL
        return Flag(value)
    type = IntegerType.of(declared.element)
    if type is None:
        return Opaque(value, Kind.NUMBER)
    if type.may_be_huge:
        type = SMALL_UINT64  # Its parameter is the number itself, which has no upper limit, and not its bits.
    number = machine.declared(cx, value, INT if type.is_plain and cx.is_compiled else type)
    if type == SMALL_UINT64:
        require(cx, compare(cx, "sge", number, ZERO))
    return number


def _array(cx: Context, value: Value, declared: Declared) -> Array:
    own, is_list = Origin(value.name), declared.form is Form.LIST
    rank = 1 if is_list else declared.rank
    has_exact_rank = rank is not None
    if rank is None:
        rank = max(cx.facts.rank(own), 1)
    value.type = MemRefType(declared.shape or (None,) * rank, declared.element)
    may_be_list = declared.form is not Form.ARRAY
    reason = why_unverified(cx, [own], Arrays.ARGUMENTS if may_be_list else Arrays.ALL)
    return Array(value, measure(cx, value), (own,), has_exact_rank, is_list, reason)
