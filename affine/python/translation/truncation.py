"""Floats that are tested or clamped, and then given to `int()`.

Such a float carries its integer part along. Truncation keeps the order of numbers, so it commutes with `min`
and `max`, and settles a comparison with any other integer. That no such float is NaN or huge is a premise.
"""

from __future__ import annotations

from dataclasses import replace

from ...tree import Constant
from .context import Context
from .conversions import unknown_flag, unknown_integer
from .integers import all_of, any_of, compare, negate
from .values import ZERO, Flag, Item, Kind, Linear, Opaque, Origin, Ratio

#: Past this, floats and integers no longer compare alike.
_MAX_EXACT = 1 << 53


def known_truncation(item: Item | None) -> Linear | None:
    if isinstance(item, Linear):
        return None if item.type.may_be_huge else item.untyped
    if not isinstance(item, Opaque):
        return None
    op = item.value.owner
    if isinstance(op, Constant) and isinstance(op.value, float) and abs(op.value) < _MAX_EXACT:
        return Linear.of(int(op.value))
    return item.truncated


def with_truncation(cx: Context, item: Item, label: str) -> Item:
    """The same number, with an integer part even if nothing is known of that yet."""
    is_float = isinstance(item, Opaque) and item.kind is Kind.NUMBER and not isinstance(item, Ratio)
    if not (isinstance(item, Opaque) and is_float) or known_truncation(item):
        return item
    cx.premises.append((item.value, "`{}` is not NaN, and fits in an integer"))
    return replace(item, truncated=unknown_integer(cx, "python.int", (item.value,), f"int({label})"))


def is_truncated(cx: Context, variable: str) -> bool:
    return Origin(variable) in cx.facts.truncated


def compare_float(cx: Context, predicate: str, number: Opaque, limit: Linear) -> Flag | None:
    """`number < limit` and the like. Only where its integer part is `limit` may the fraction decide."""
    whole = number.truncated
    if whole is None or predicate in ("eq", "ne"):
        return None
    fraction = unknown_flag(cx, number)
    if predicate in ("slt", "sge"):
        tie = all_of(cx, compare(cx, "sle", limit, ZERO), fraction)
    else:
        tie = any_of(cx, compare(cx, "slt", limit, ZERO), fraction)
    is_tied = all_of(cx, compare(cx, "sle", whole, limit), tie)
    is_below = any_of(cx, compare(cx, "slt", whole, limit), is_tied)
    return is_below if predicate in ("slt", "sle") else negate(cx, is_below)
