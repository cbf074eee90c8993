"""Floats that are quotients of integers, so that `math.ceil(n / 256)` is as well known as `(n + 255) // 256`.

A float holds such a quotient closely enough unless the integers are extreme.
"""

from __future__ import annotations

import ast

from ...tree import Constant
from ..translation.context import Context
from ..translation.integers import compare, divide, is_size, select
from ..translation.values import ONE, ZERO, Item, Kind, Linear, Opaque, Ratio

#: Past this, a constant makes a quotient lose bits with ordinary arguments.
_MAX_EXACT = 1 << 40


def whole_number(item: Item | None) -> Linear | None:
    """The integer that a number is equal to, if it is known to be whole."""
    found = None
    if isinstance(item, Linear) and not item.type.may_be_huge:
        found = item.untyped
    elif isinstance(item, Ratio) and item.divisor == ONE:
        found = item.dividend
    elif isinstance(item, Opaque) and isinstance(op := item.value.owner, Constant):
        found = Linear.of(int(op.value)) if isinstance(op.value, float) and op.value.is_integer() else None
    if found is None or any(abs(part) > _MAX_EXACT for part in (found.constant, *found.terms.values())):
        return None
    return found


def as_ratio(result: Item, dividend: Item | None, divisor: Item = ONE) -> Item:
    """The float `result`, with the knowledge that it is this quotient."""
    above, below = whole_number(dividend), whole_number(divisor)
    if not isinstance(result, Opaque) or above is None or below is None or below == ZERO:
        return result
    return Ratio(result.value, Kind.NUMBER, result.origins, dividend=above, divisor=below)


def combined(operator: ast.operator, left: Item, right: Item, result: Item) -> Item:
    """`result`, which is `left` and `right` under `operator`."""
    return as_ratio(result, left, right) if isinstance(operator, ast.Div) else result


def to_integer(cx: Context, ratio: Ratio, rounding: str) -> Linear | None:
    """What the function of this name makes of it: `ceil`, `floor`, or `int` and `trunc`."""
    dividend, divisor = ratio.dividend, ratio.divisor
    if divisor == ONE:
        return dividend
    if rounding == "floor":
        return divide(cx, "//", dividend, divisor)
    if rounding == "ceil":
        return _ceiling(cx, dividend, divisor)
    if rounding not in ("int", "trunc"):
        return None
    signs = [compare(cx, "sge", side, ZERO) for side in (dividend, divisor)]
    down, up = divide(cx, "//", dividend, divisor), _ceiling(cx, dividend, divisor)
    return select(cx, signs[0], select(cx, signs[1], down, up), select(cx, signs[1], up, down))


def _ceiling(cx: Context, dividend: Linear, divisor: Linear) -> Linear:
    if is_size(divisor):
        return divide(cx, "//", dividend + divisor - 1, divisor)
    return divide(cx, "//", dividend * -1, divisor) * -1
