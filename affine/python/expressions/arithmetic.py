"""Operators on integers: Python's, which are exact, and Numba's and NumPy's, which wrap."""

from __future__ import annotations

import ast
import operator

from ..translation.context import Context
from ..translation.integer_types import (
    EITHER_SIGN,
    INT,
    SMALL_UINT64,
    IntegerType,
    promoted_by_numba,
    promoted_by_numpy,
    unify,
)
from ..translation.integers import MAX_BITS, bounded, divide, multiply, operation
from ..translation.machine import coerced, convert, is_nonnegative, literal
from ..translation.values import ONE, ZERO, Linear

Operator = type[ast.operator]

_BITWISE = {
    ast.BitAnd: ("arith.andi", operator.and_),
    ast.BitOr: ("arith.ori", operator.or_),
    ast.BitXor: ("arith.xori", operator.xor),
}
_RING: dict[Operator, str] = {ast.Add: "arith.addi", ast.Sub: "arith.subi", ast.Mult: "arith.muli"}
_UNSIGNED: dict[Operator, str] = {
    ast.FloorDiv: "arith.divui",
    ast.Mod: "arith.remui",
    ast.RShift: "arith.shrui",
}
_SHIFTS: dict[Operator, str] = {ast.LShift: "arith.shli", ast.RShift: "arith.shrsi"}
#: A linear form never wraps, so one with a larger coefficient becomes an op, which may.
_MAX_COEFFICIENT = 1 << 24
_MAX_CONSTANT = 1 << 48
#: Likewise one of the results of these, which may be large whatever the arguments are.
_FILL_ALL_BITS = frozenset(
    f"arith.{name}" for name in ["addi", "subi", "muli", "shli", "shrsi", "shrui", "divui", "xori", "ori"]
) | {"math.ipowi"}
_MAX_EXPONENT = 4
_LITERAL_SYNTAX = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)


def exact(cx: Context, kind: Operator, left: Linear, right: Linear) -> Linear | None:
    """The result on Python's integers, or None if it is not followed."""
    amount = right.fixed
    if kind is ast.Add or kind is ast.Sub:
        return left + right if kind is ast.Add else left - right
    if kind is ast.Mult:
        return multiply(cx, left, right)
    if kind is ast.FloorDiv or kind is ast.Mod:
        return divide(cx, "%" if kind is ast.Mod else "//", left, right)
    if kind in _SHIFTS:
        if amount is None or not 0 <= amount <= MAX_BITS:
            return operation(cx, _SHIFTS[kind], left, right)
        scale = Linear.of(1 << amount)
        return multiply(cx, left, scale) if kind is ast.LShift else divide(cx, "//", left, scale)
    if kind is ast.Pow and amount is not None and 0 <= amount <= (_MAX_EXPONENT if left.terms else MAX_BITS):
        return _power(cx, left, amount)
    if kind in _BITWISE:
        name, fold = _BITWISE[kind]
        if left.terms or amount is None:
            return operation(cx, name, left, right)
        return Linear.of(fold(left.constant, amount))
    return None


def _power(cx: Context, base: Linear, exponent: int) -> Linear:
    if not base.terms:
        return bounded(cx, Linear.of(base.constant**exponent))
    result = ONE
    for _ in range(exponent):
        result = multiply(cx, result, base)
    return result


def _result_type(cx: Context, kind: Operator, left: Linear, right: Linear) -> IntegerType:
    if not cx.is_compiled:
        return promoted_by_numpy(left.type, right.type)
    return promoted_by_numba(left.type) if kind in _SHIFTS else promoted_by_numba(left.type, right.type)


def _is_folded(node: ast.AST) -> bool:
    """Whether Python's compiler computes it, before Numba sees it."""
    return all(isinstance(part, _LITERAL_SYNTAX) for part in ast.walk(node))


def _without_overflow(cx: Context, kind: Operator, left: Linear, right: Linear) -> Linear | None:
    """The result on two `int64`, where it is plain that it is the same as Python's."""
    is_constant = not (left.terms or right.terms)
    number = exact(cx, kind, left, right) if kind in _RING or is_constant else None
    if number is None or not (_is_large(number) or (is_constant and (_is_large(left) or _is_large(right)))):
        return number
    return number if is_constant and _is_folded(cx.here) else None


def on_integers(cx: Context, kind: Operator, left: Linear, right: Linear) -> Linear | None:
    """The result by the rules of the function's compiler or interpreter, or None if it is not followed."""
    if left.type is INT and right.type is INT:  # As nearly always.
        if not cx.is_compiled:
            return exact(cx, kind, left, right)
        if number := _without_overflow(cx, kind, left, right):
            return number
    if cx.is_compiled:
        left, right = literal(left), literal(right)
    type = _result_type(cx, kind, left, right)
    if type.is_signed and not cx.is_compiled:
        left, right = coerced(cx, left, type), coerced(cx, right, type)
    elif type.is_signed and kind is ast.FloorDiv:
        left = convert(cx, left, INT)
    number = _in_64_bits(cx, kind, left, right, type)
    if number is None:
        return None
    if type.may_be_huge and number.terms and _stays_small(kind, left, right):
        return number.typed(SMALL_UINT64)
    return number.typed(type) if type == EITHER_SIGN and kind is not ast.Sub else _fitted(cx, number, type)


def _fitted(cx: Context, number: Linear, type: IntegerType) -> Linear:
    """A result in its type. Signed sums and products of 64 bits are taken not to overflow."""
    if number.terms and type.is_plain:
        return number.typed(type)
    return convert(cx, number.untyped, type)


def _in_64_bits(cx: Context, kind: Operator, left: Linear, right: Linear, type: IntegerType) -> Linear | None:
    if kind in _SHIFTS and right.fixed is not None and not 0 <= right.fixed < 64:
        return operation(cx, _SHIFTS[kind], left, right)
    if kind in _UNSIGNED and not type.is_signed and not (is_nonnegative(left) and is_nonnegative(right)):
        if left.terms or right.terms:
            return operation(cx, _UNSIGNED[kind], left, right)
        left, right = (Linear.of(side.constant % (1 << 64)) for side in (left, right))
    if kind in _SHIFTS and left.terms and (kind is ast.LShift or _is_large(left)):
        return operation(cx, _SHIFTS[kind], left, right)
    if kind is ast.Pow and cx.is_compiled and type.is_signed and right.terms and not left.terms:
        return operation(cx, "math.ipowi", left, right)
    number = exact(cx, kind, left, right)
    if kind in _RING and number is not None and number.terms and _is_large(number):
        return operation(cx, _RING[kind], left, right)
    return number


def _is_large(number: Linear) -> bool:
    if abs(number.constant) > _MAX_CONSTANT:
        return True
    for value, coefficient in number.terms.items():
        if abs(coefficient) > _MAX_COEFFICIENT or (value.owner and value.owner.name in _FILL_ALL_BITS):
            return True
    return False


def _stays_small(kind: Operator, left: Linear, right: Linear) -> bool:
    """Whether an unsigned result is known to lie below 2**63."""
    if kind is ast.Add:
        return is_nonnegative(left) and is_nonnegative(right) and (_is_step(left) or _is_step(right))
    if kind is ast.FloorDiv or kind is ast.RShift:
        return is_nonnegative(left)
    if kind is ast.Mod or kind is ast.BitAnd:
        return is_nonnegative(left) or is_nonnegative(right)
    return False


def _is_step(number: Linear) -> bool:
    return number.type.bits <= 32 or (not number.terms and number.constant <= _MAX_COEFFICIENT)


def unary(cx: Context, kind: type[ast.unaryop], number: Linear) -> Linear:
    """`-`, `~` or `+`. Numba applies it in the operand's own width, and only then widens."""
    if cx.is_compiled and number.fixed is not None and not _is_folded(cx.here):
        number = literal(number)
    type = number.type
    if kind is not ast.UAdd:
        number = ZERO - number if kind is ast.USub else ZERO - number - 1
        if not type.is_python:
            number = _fitted(cx, number, type)
    if not cx.is_compiled or type.is_python:
        return number
    return number.typed(promoted_by_numba(type)) if type.is_signed else convert(cx, number, SMALL_UINT64)


def quotient_and_remainder(cx: Context, left: Linear, right: Linear) -> list[Linear | None]:
    """`divmod`, for which the operands are first unified."""
    if cx.is_compiled:
        type = unify(literal(left).type, literal(right).type)
        left, right = coerced(cx, literal(left), type), coerced(cx, literal(right), type)
    return [on_integers(cx, kind, left, right) for kind in (ast.FloorDiv, ast.Mod)]
