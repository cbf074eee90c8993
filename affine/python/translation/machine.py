"""Machine integers as ops of their width and sign.

A `Linear` is the number's 64 bits, read as signed. So sums and products are the same for every type, and a
`uint64` is huge where its form is negative. Casts, comparisons, quotients and subscripts tell the difference.
"""

from __future__ import annotations

from ...tree import Function, If, LoopOp, Node, Value
from ...tree.types import INDEX, ScalarType, Type
from .emitter import SyntaxEmitter
from .integer_types import EITHER_SIGN, SMALL_UINT64, UINT64, IntegerType
from .integers import all_of, any_of, as_value, compare, is_size, maximum, minimum, negate, operation, select
from .values import ZERO, Flag, Linear

MIRRORED = {"slt": "sgt", "sgt": "slt", "sle": "sge", "sge": "sle", "eq": "eq", "ne": "ne"}
#: It holds every `uint64` without a change of sign.
_WIDE = ScalarType("i128")


def _cast(cx: SyntaxEmitter, name: str, value: Value, type: Type) -> Value:
    return cx.once((name, value, type), lambda: cx.result(Node(name, (value,)), type))


def widened(cx: SyntaxEmitter, value: Value, type: IntegerType) -> Linear:
    """The number in a value of `type`, which may be narrower than an index."""
    if value.type != INDEX:
        name = None if value in cx.anonymous else value.name
        op = Node("arith.index_cast" if type.is_signed else "arith.index_castui", (value,))
        value = cx.once((op.name, value, INDEX), lambda: cx.result(op, INDEX, name))
    return Linear({value: 1}, 0, type)


def declared(cx: SyntaxEmitter, value: Value, type: IntegerType) -> Linear:
    """A new argument, element or other unknown value that is known to have `type`."""
    value.type = INDEX if type.bits == 64 else type.element
    return widened(cx, value, type)


def carrier(type: IntegerType) -> Type:
    """The type of the value that takes a variable round a loop."""
    return INDEX if type.bits == 64 else ScalarType(f"i{type.bits}")


def _is_counter(value: Value) -> bool:
    """Whether a loop or a branch hands it on, or it is a step from that. It then counts in its own width."""
    op = value.owner
    return isinstance(op, LoopOp | If) or (op is not None and op.name in ("python.while", "arith.addi"))


def narrowed(cx: SyntaxEmitter, number: Linear, bits: int) -> Value:
    """The low bits of a number."""
    type = ScalarType(f"i{bits}")
    if number.fixed is not None:
        return cx.constant(IntegerType(bits, True).wrap(number.fixed), type)
    cast = (number - number.constant).plain
    if cast and cast.owner and cast.owner.name == "arith.index_cast" and cast.owner.operands[0].type == type:
        source = cast.owner.operands[0]
        if not number.constant:
            return source
        if _is_counter(source) and abs(number.constant) < 1 << bits // 2:
            return cx.binary("arith.addi", source, cx.constant(number.constant, type))
    return _cast(cx, "arith.index_cast", as_value(cx, number), type)


def convert(cx: SyntaxEmitter, number: Linear, type: IntegerType) -> Linear:
    """A cast, which keeps the bits that fit."""
    if type == EITHER_SIGN:
        return of_either_sign(cx, number)
    if number.fixed is not None:
        number = Linear.of(type.wrap(number.fixed))
    elif type.bits < 64 and not type.holds(number.type):
        return widened(cx, narrowed(cx, number, type.bits), type)
    elif type.is_signed and not number.type.is_signed and any(map(_is_wide_argument, number.terms)):
        return Linear({_cast(cx, "arith.index_cast", _zero_extended(cx, number), INDEX): 1}, 0, type)
    if type.bits == 64 and not type.is_signed:
        type = SMALL_UINT64 if is_nonnegative(number) else UINT64
    return number.typed(type)


def read_as_signed(cx: SyntaxEmitter, number: Linear) -> Linear:
    """The same bits in the same width."""
    bits = number.type.bits
    if number.type.is_signed or bits == 64:
        return number.untyped
    return select(
        cx, compare(cx, "slt", number, Linear.of(1 << bits - 1)), number.untyped, number - (1 << bits)
    )


def _is_wide_argument(value: Value) -> bool:
    """An argument has no greatest value, so only a cast that is spelled out turns a huge one negative."""
    return isinstance(value.owner, Function) and value.type == INDEX


def is_nonnegative(number: Linear) -> bool:
    """Whether its type or form shows that its bits are not those of a negative number."""
    return number.type.is_nonnegative or is_size(number)


def _may_be_huge(number: Linear) -> bool:
    return number.type.may_be_huge and not is_size(number)


def _zero_extended(cx: SyntaxEmitter, number: Linear) -> Value:
    return _cast(cx, "arith.index_castui", as_value(cx, number), _WIDE)


def true_value(cx: SyntaxEmitter, number: Linear) -> Linear:
    """The number itself, and not its bits."""
    return Linear.of(_zero_extended(cx, number)) if _may_be_huge(number) else number.untyped


def from_true_value(cx: SyntaxEmitter, value: Value, type: IntegerType) -> Linear:
    """As `declared`, for a value that is the number itself."""
    if type.is_signed or type.bits < 64:
        return declared(cx, value, type)
    value.type = type.element
    return Linear({_cast(cx, "arith.index_cast", value, INDEX): 1}, 0, UINT64)


def as_subscript(cx: SyntaxEmitter, number: Linear, size: Linear) -> Linear:
    """A huge subscript does not count from the end. It lies past it, as no `size` is that large."""
    if not _may_be_huge(number):
        return number.untyped
    wide = Linear.of(_zero_extended(cx, number))
    beyond = operation(
        cx, "arith.maxsi", wide, Linear.of(_cast(cx, "arith.index_cast", as_value(cx, size), _WIDE))
    )
    return select(cx, compare(cx, "slt", number, ZERO), beyond, wide)


def _unknown_if_negative(cx: SyntaxEmitter, number: Linear) -> Linear:
    if is_nonnegative(number):
        return number
    lost = cx.result(Node("python.unsigned", tuple(number.terms)), INDEX)
    return select(cx, compare(cx, "slt", number, ZERO), Linear.of(lost), number)


def of_either_sign(cx: SyntaxEmitter, number: Linear) -> Linear:
    """A result that is negative or huge, depending on how the function is compiled."""
    return _unknown_if_negative(cx, number).typed(EITHER_SIGN)


def coerced(cx: SyntaxEmitter, number: Linear, type: IntegerType) -> Linear:
    """`number` in a type that it was unified to. A huge one does not survive as a float."""
    if type.is_signed and number.type.may_be_huge:
        number = _unknown_if_negative(cx, number)
    return number.typed(type)


def literal(number: Linear) -> Linear:
    """To Numba, a Python `int` that is too large for an `int64` is a `uint64`."""
    if number.constant >= 1 << 63 and not number.terms:
        return Linear({}, UINT64.wrap(number.constant), UINT64)
    return number


def compare_values(cx: SyntaxEmitter, predicate: str, left: Linear, right: Linear) -> Flag:
    """A comparison of the numbers themselves, whatever their types. `predicate` is the signed one."""
    if not (_may_be_huge(left) or _may_be_huge(right)):
        return compare(cx, predicate, left, right)
    left, right = literal(left), literal(right)
    if not _may_be_huge(left):
        left, right, predicate = right, left, MIRRORED[predicate]
    if _may_be_huge(right) or is_nonnegative(right):
        return _compare_unsigned(cx, predicate, left, right)
    is_huge, signed = compare(cx, "slt", left, ZERO), compare(cx, predicate, left, right)
    if predicate in ("slt", "sle", "eq"):
        return all_of(cx, negate(cx, is_huge), signed)
    return any_of(cx, is_huge, signed)


def _compare_unsigned(cx: SyntaxEmitter, predicate: str, left: Linear, right: Linear) -> Flag:
    if predicate in ("eq", "ne"):
        return compare(cx, predicate, left, right)
    if not (left.terms or right.terms):
        return compare(cx, predicate, *(Linear.of(side.constant % (1 << 64)) for side in (left, right)))
    return Flag(cx.compare(f"u{predicate[1:]}", as_value(cx, left), as_value(cx, right)))


def extreme(cx: SyntaxEmitter, numbers: list[Linear], type: IntegerType, is_minimum: bool) -> Linear:
    """`min` or `max` of numbers that have been unified to `type`."""
    if not type.may_be_huge:
        numbers = [coerced(cx, number, type) for number in numbers]
        return (minimum if is_minimum else maximum)(cx, *numbers).typed(type)
    result = numbers[0]
    for number in numbers[1:]:
        result = operation(cx, "arith.minui" if is_minimum else "arith.maxui", result, number)
    return result.typed(SMALL_UINT64 if is_minimum and any(map(is_nonnegative, numbers)) else UINT64)


def absolute(cx: SyntaxEmitter, number: Linear) -> Linear:
    """`abs` in the number's own width, in which the least value stays as it is."""
    type = number.type
    if not type.is_signed or is_size(number):
        return number
    if number.fixed is not None:
        return convert(cx, Linear.of(abs(number.fixed)), type)
    value = as_value(cx, number) if type.bits == 64 else narrowed(cx, number, type.bits)
    return widened(cx, _cast(cx, "math.absi", value, value.type or INDEX), type)
