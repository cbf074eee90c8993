"""`x is None`. Of an argument it is one more argument, as Numba compiles a kernel for each answer."""

from __future__ import annotations

from ...tree import Alloc, Constant, Function, Subview, Value, View
from ...tree.types import BOOL
from ..translation.context import Capture, Context
from ..translation.conversions import unknown_flag
from ..translation.integers import is_size
from ..translation.values import Array, Flag, Group, Item, Linear, NoValue, Opaque, own_value


def is_none(cx: Context, item: Item) -> Flag:
    if isinstance(item, NoValue):
        return Flag(True)
    if _is_something(item):
        return Flag(False)
    value = own_value(item)
    if not (cx.takes_captures and value is not None and value.owner is cx.function):
        return unknown_flag(cx)
    label = f"{value.name} is None"
    if label not in cx.captures:
        flag = Value(label, BOOL, cx.function)
        cx.captures[label] = Capture(flag, Flag(flag), value.name, None)
    return Flag(cx.captures[label].value)


def tested_for_none(cx: Context, item: Item) -> Flag:
    """Whoever tests a row of an argument hardly means that to be an array, but a list with gaps."""
    owner = item.value.owner if isinstance(item, Array) and not item.has_exact_rank else None
    if isinstance(owner, Subview) and owner.dropped and isinstance(owner.base.owner, Function):
        return unknown_flag(cx)
    return is_none(cx, item)


def _is_something(item: Item) -> bool:
    """What only its uses show to be an array or a number may still be None."""
    if isinstance(item, Group):
        return item.has_exact_length or bool(item.shape_of and item.shape_of.value.owner)
    if isinstance(item, Linear):
        return item.plain is None or is_size(item)
    if not isinstance(item, Array | Opaque):
        return isinstance(item, Flag) and isinstance(item.value, bool)
    owner = item.value.owner
    is_slice = isinstance(owner, View) and isinstance(owner.base.owner, Function | Alloc)
    return is_slice or isinstance(owner, Alloc | Constant)
