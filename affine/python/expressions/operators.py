"""Arithmetic: exact on integers, by shape on arrays, and by name alone on everything else."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...tree import Node
from ...tree.types import BOOL, Type
from ..numpy.arrays import allocate, wanted_rank
from ..numpy.broadcasting import elementwise
from ..numpy.products import matrix_product
from ..translation.context import Context, translates
from ..translation.conversions import classify, exposed, integer, one_value, unknown
from ..translation.integers import all_of, any_of, compare, maximum, multiply, negate
from ..translation.values import (
    OBJECT,
    ZERO,
    Array,
    Flag,
    Group,
    Item,
    Kind,
    Linear,
    Opaque,
    Origin,
    is_scalar,
    is_small,
)
from .arithmetic import on_integers, unary
from .ratios import combined

_INTEGRAL = (Linear, Flag)
#: The ops by which reductions are recognised.
_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "arith.addf",
    ast.Sub: "arith.subf",
    ast.Mult: "arith.mulf",
    ast.Div: "arith.divf",
    ast.BitAnd: "arith.andi",
    ast.BitOr: "arith.ori",
    ast.BitXor: "arith.xori",
}


def _on_flags(cx: Context, operator: ast.operator, left: Flag, right: Flag) -> Item:
    if isinstance(operator, ast.BitAnd):
        return all_of(cx, left, right)
    if isinstance(operator, ast.BitOr):
        return any_of(cx, left, right)
    if isinstance(operator, ast.BitXor):
        return compare(cx, "ne", integer(cx, left), integer(cx, right))
    # NumPy's booleans add up to a boolean, Python's do not.
    return scalar(cx, "python.binary", [left, right])


def _on_sequences(cx: Context, operator: ast.operator, left: Item, right: Item) -> Item | None:
    if isinstance(operator, ast.Add) and isinstance(left, Group) and isinstance(right, Group):
        is_known = left.has_exact_length and right.has_exact_length
        return Group(left.items + right.items) if is_known and is_small([left, right]) else None
    for sequence, count in ((left, right), (right, left)):
        if isinstance(operator, ast.Mult) and isinstance(sequence, Array) and sequence.is_list:
            times = maximum(cx, integer(cx, count), ZERO)
            size = multiply(cx, sequence.sizes[0], times)
            return None if sequence.unverified_shape else allocate(cx, [size], is_list=True)
    return None


def _element(operator: ast.operator | ast.unaryop, *items: Item) -> Type:
    """The type of the elements of a result, as far as it is followed: masks combine into a mask."""
    is_logical = isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert)
    return BOOL if is_logical and all(isinstance(item, Array) and item.is_mask for item in items) else OBJECT


def binary(cx: Context, operator: ast.operator, left: Item, right: Item) -> Item:
    result = _binary_result(cx, operator, left, right)
    return combined(operator, left, right, result) if type(result) is Opaque else result


def _binary_result(cx: Context, operator: ast.operator, left: Item, right: Item) -> Item:
    if isinstance(left, Flag) and isinstance(right, Flag):
        return _on_flags(cx, operator, left, right)
    if isinstance(left, _INTEGRAL) and isinstance(right, _INTEGRAL):
        first = left if isinstance(left, Linear) else integer(cx, left)
        second = right if isinstance(right, Linear) else integer(cx, right)
        number = on_integers(cx, type(operator), first, second)
        return number or scalar(cx, "python.binary", [left, right], keeps_integers=False)
    if any(isinstance(side, Group) or (isinstance(side, Array) and side.is_list) for side in (left, right)):
        return _on_sequences(cx, operator, left, right) or unknown(
            cx, "python.binary", exposed(cx, [left, right])
        )
    if isinstance(operator, ast.MatMult):
        return matrix_product(cx, left, right)
    if isinstance(left, Array) or isinstance(right, Array):
        return elementwise(cx, [left, right], _element(operator, left, right))
    result = scalar(
        cx, _NAMES.get(type(operator), "python.binary"), [left, right], not isinstance(operator, ast.Div)
    )
    if isinstance(operator, ast.Add) and isinstance(left, Linear):
        left, right = right, left
    if isinstance(result, Opaque) and isinstance(left, Opaque) and left.shifted and isinstance(right, Linear):
        sign = {ast.Add: 1, ast.Sub: -1}.get(type(operator))
        if sign and (cx.is_compiled or right.type.is_plain):
            result.shifted = left.shifted[0], left.shifted[1] + right * sign
    return result


def scalar(cx: Context, name: str, items: Sequence[Item], keeps_integers: bool = True) -> Item:
    """Arithmetic on values of unknown type. If it `keeps_integers`, only integers make it give one."""
    op = Node(name, tuple([one_value(cx, item) for item in items]))
    is_number = all(map(is_scalar, items))
    others = [item for item in items if not is_scalar(item)]
    if len(others) == 1 and isinstance(others[0], Opaque) and cx.is_compiled:
        # Nothing else can make an array of the result.
        cx.facts.need_rank(others[0].origins, wanted_rank(cx))
    result = classify(cx, cx.result(op, OBJECT), Kind.NUMBER if is_number else Kind.ANY, (Origin(cx.here),))
    if not isinstance(result, Opaque):
        op.name = "python.arithmetic"
        for item in items if keeps_integers and isinstance(result, Linear) else ():
            if isinstance(item, Opaque):
                cx.facts.need_integer(item)
    elif keeps_integers:
        result.parts = tuple([item for item in items if isinstance(item, Opaque)])
    return result


@translates(ast.BinOp)
def _binary(cx: Context, node: ast.BinOp) -> Item:
    return binary(cx, node.op, cx.evaluate(node.left), cx.evaluate(node.right))


@translates(ast.UnaryOp)
def _unary(cx: Context, node: ast.UnaryOp) -> Item:
    if isinstance(node.op, ast.Not):
        return negate(cx, cx.test(node.operand))
    item = cx.evaluate(node.operand)
    if isinstance(item, Linear):
        return unary(cx, type(node.op), item)
    return (
        elementwise(cx, [item], _element(node.op, item))
        if isinstance(item, Array)
        else scalar(cx, "python.unary", [item])
    )
