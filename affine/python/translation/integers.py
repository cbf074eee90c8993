"""Python's integer arithmetic and comparisons, exactly. Sums stay linear forms; the rest become ops."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache

from ...algebra.expressions import FloorDiv, Mod, add, dim, scale, symbol
from ...algebra.maps import AffineMap
from ...tree import Apply, GridQuery, Index, Node, Value, ValueMap
from ...tree.types import BOOL, INDEX
from .emitter import SyntaxEmitter
from .values import ZERO, Flag, Linear

#: Larger constants are unknown values, so that folding `x * x` again and again stays cheap.
MAX_BITS = 256

_Row = tuple[int, ...]
_PREDICATES = {
    **{"eq": operator.eq, "ne": operator.ne, "slt": operator.lt},
    **{"sle": operator.le, "sgt": operator.gt, "sge": operator.ge},
}
_SEMI_AFFINE = {
    "*": AffineMap(1, 1, (dim(0) * symbol(0),)),
    "//": AffineMap(1, 1, (FloorDiv(dim(0), symbol(0)),)),
    "%": AffineMap(1, 1, (Mod(dim(0), symbol(0)),)),
}


@lru_cache(maxsize=4096)
def _affine_map(count: int, rows: tuple[_Row, ...], division: tuple[str, int] | None) -> AffineMap:
    """Each row is a constant, and then pairs of a dimension and its coefficient."""
    sums = [
        add(row[0], *(scale(dim(k), c) for k, c in zip(row[1::2], row[2::2], strict=True))) for row in rows
    ]
    if division:
        sums = [(Mod if division[0] == "%" else FloorDiv)(total, division[1]) for total in sums]
    return AffineMap(count, 0, tuple(sums))


@lru_cache(maxsize=4096)
def _constant_map(constant: int) -> ValueMap:
    return ValueMap.of(constant)


def value_map(numbers: Sequence[Linear], division: tuple[str, int] | None = None) -> ValueMap:
    """The map with these results. Maps of the same structure are one object."""
    if len(numbers) == 1 and not numbers[0].terms and not division:
        return _constant_map(numbers[0].constant)
    positions: dict[Value, int] = {}
    rows = []
    for number in numbers:
        row = [number.constant]
        for value, coefficient in number.terms.items():
            row += (positions.setdefault(value, len(positions)), coefficient)
        rows.append(tuple(row))
    return ValueMap(_affine_map(len(positions), tuple(rows), division), tuple(positions))


def as_value(cx: SyntaxEmitter, number: Linear | Flag) -> Value:
    """One SSA value that holds a number."""
    if isinstance(number, Flag):
        truth = number.value
        return truth if isinstance(truth, Value) else cx.constant(int(truth), BOOL)
    if not number.terms:
        return cx.constant(number.constant)
    return number.plain or cx.once(number, lambda: cx.apply(value_map([number])))


def as_index(cx: SyntaxEmitter, number: Linear) -> Index:
    return as_value(cx, number) if number.terms else number.constant


def as_update(cx: SyntaxEmitter, number: Linear, name: str) -> Value:
    """As `as_value`, but `name + rest` is an addition, which is how counters and sums are recognised."""
    own = next((value for value, factor in number.terms.items() if factor == 1 and value.name == name), None)
    if own is None or number.plain:
        return as_value(cx, number)
    return cx.binary("arith.addi", own, as_value(cx, number - Linear.of(own)), name)


def operation(cx: SyntaxEmitter, name: str, left: Linear, right: Linear) -> Linear:
    """The result of a plain op."""
    return Linear.of(
        cx.once((name, left, right), lambda: cx.binary(name, as_value(cx, left), as_value(cx, right)))
    )


def bounded(cx: SyntaxEmitter, number: Linear) -> Linear:
    """`number`, or an unknown integer if it is huge."""
    if all(part.bit_length() <= MAX_BITS for part in (number.constant, *number.terms.values())):
        return number
    return Linear.of(cx.result(Node("python.integer", tuple(number.terms)), INDEX))


def _semi_affine(cx: SyntaxEmitter, sign: str, left: Linear, right: Linear) -> Linear:
    def compute() -> Value:
        return cx.apply(ValueMap(_SEMI_AFFINE[sign], (as_value(cx, left), as_value(cx, right))))

    operands = frozenset((left, right)) if sign == "*" else (left, right)
    return Linear.of(cx.once((sign, operands), compute))


def multiply(cx: SyntaxEmitter, left: Linear, right: Linear) -> Linear:
    if left.terms and right.terms:
        return _semi_affine(cx, "*", left, right)
    return bounded(cx, left * right.constant if left.terms else right * left.constant)


def divide(cx: SyntaxEmitter, sign: str, left: Linear, right: Linear) -> Linear:
    """`left // right` or `left % right`."""
    divisor = right.fixed
    if not divisor:
        return _semi_affine(cx, sign, left, right)
    if divisor < 0:
        mirrored = divide(cx, sign, left * -1, right * -1)
        return mirrored * -1 if sign == "%" else mirrored
    if all(coefficient % divisor == 0 for coefficient in left.terms.values()):
        whole = Linear({value: c // divisor for value, c in left.terms.items()}, left.constant // divisor)
        return Linear.of(left.constant % divisor) if sign == "%" else whole
    division = (sign, divisor)
    return Linear.of(cx.once((left, division), lambda: cx.apply(value_map([left], division))))


def is_size(number: Linear) -> bool:
    """Whether its form shows that it is never negative."""
    return number.constant >= 0 and all(
        factor > 0 and _is_count(value) for value, factor in number.terms.items()
    )


def _is_count(value: Value) -> bool:
    """Whether it is a size of an array, an id or a size on a GPU, or a product of the latter."""
    op = value.owner
    if isinstance(op, Apply) and op.map is _SEMI_AFFINE["*"]:
        return all(isinstance(factor.owner, GridQuery) for factor in op.operands)
    return op is not None and (op.name == "memref.dim" or isinstance(op, GridQuery))


def minimum(cx: SyntaxEmitter, *numbers: Linear) -> Linear:
    kept = _undominated(numbers, lambda first, second: is_size(second - first))
    return _extreme(cx, kept, "arith.minsi", "affine.min")


def maximum(cx: SyntaxEmitter, *numbers: Linear) -> Linear:
    kept = _undominated(numbers, lambda first, second: is_size(first - second))
    return _extreme(cx, kept, "arith.maxsi", "affine.max")


def _undominated(numbers: Sequence[Linear], dominates: Callable[[Linear, Linear], bool]) -> list[Linear]:
    kept: list[Linear] = []
    for number in numbers:
        if not any(dominates(other, number) for other in kept):
            kept = [other for other in kept if not dominates(number, other)] + [number]
    return kept


def _extreme(cx: SyntaxEmitter, numbers: list[Linear], of_two: str, of_many: str) -> Linear:
    if len(numbers) == 1:
        return numbers[0]
    if len(numbers) == 2:
        return operation(cx, of_two, *numbers)
    return Linear.of(cx.once((of_many, *numbers), lambda: cx.apply(value_map(numbers), of_many)))


def trip_count(cx: SyntaxEmitter, start: Linear, stop: Linear, step: Linear) -> Linear:
    """`len(range(start, stop, step))`."""
    if not step.fixed:
        return maximum(cx, divide(cx, "//", start - stop, step) * -1, ZERO)
    distance, stride = stop - start if step.fixed > 0 else start - stop, abs(step.fixed)
    return maximum(cx, divide(cx, "//", distance + (stride - 1), Linear.of(stride)), ZERO)


def compare(cx: SyntaxEmitter, predicate: str, left: Linear, right: Linear) -> Flag:
    if not (left.terms or right.terms):
        return Flag(_PREDICATES[predicate](left.constant, right.constant))
    difference = left - right
    if not difference.terms:
        return Flag(_PREDICATES[predicate](difference.constant, 0))
    if predicate in ("sge", "slt") and is_size(difference):
        return Flag(predicate == "sge")
    return Flag(cx.compare(predicate, as_value(cx, left), as_value(cx, right)))


def select(cx: SyntaxEmitter, test: Flag, then: Linear, otherwise: Linear) -> Linear:
    if isinstance(test.value, bool) or then == otherwise:
        return then if test.value else otherwise
    return Linear.of(cx.select(test.value, as_value(cx, then), as_value(cx, otherwise)))


def negate(cx: SyntaxEmitter, test: Flag) -> Flag:
    if isinstance(test.value, bool):
        return Flag(not test.value)
    return Flag(cx.negate(test.value))


def all_of(cx: SyntaxEmitter, *tests: Flag) -> Flag:
    """The `and` of tests that have all been evaluated."""
    return _combine(cx, "arith.andi", tests, decisive=False)


def any_of(cx: SyntaxEmitter, *tests: Flag) -> Flag:
    """The `or` of tests that have all been evaluated."""
    return _combine(cx, "arith.ori", tests, decisive=True)


def _combine(cx: SyntaxEmitter, op: str, tests: Sequence[Flag], decisive: bool) -> Flag:
    result = None
    for test in tests:
        if test.value is decisive:
            return test
        if isinstance(test.value, Value):
            result = cx.binary(op, result, test.value) if result else test.value
    return Flag(result or not decisive)
