"""Integer arithmetic. A term is the signed value, except that `i1` is 0 or 1 and a `ui` type is unsigned.

All of it wraps exactly, apart from the sums and products that `overflow` exempts.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial
from math import inf
from typing import TypeAlias

from polyregion.affine.passes.counters import Interval
from polyregion.affine.passes.scalings import MAX_ROUNDS
from polyregion.affine.tree import Apply, Constant, GridQuery, Linearize, Node, Value

from ...presburger.conditions import (
    FALSE,
    Condition,
    all_of,
    any_of,
    as_term,
    at_least,
    equal,
    less,
    negation,
    select,
    truth,
)
from ...presburger.from_sympy import Undefined, divide
from ...presburger.terms import ONE, ZERO, Term, floordiv, maximum, minimum, mod
from ..builder import ModelBuilder, is_unsigned, rule, width
from ..memory.buffers import delinearize, linearize
from ..scopes import Induction
from ..values.overflow import ORDINARY, inside, lies_in, signed_range, unsigned_range
from ..values.scalings import tabulate
from ..values.widths import fitted, poisoned, sign_extended, signed, unsigned, wrap

Binary: TypeAlias = Callable[[Term, Term], Term]
_MAX_MASK_RUNS = 4
_NEAR_A_LIMIT = 1 << 30


def _truncating_quotient(a: Term, b: Term) -> Term:
    if b.high < 0:
        return -_truncating_quotient(a, -b)
    if b.low < 0:
        return select(less(b, 0), -_positive_quotient(a, -b), _positive_quotient(a, b))
    return _positive_quotient(a, b)


def _positive_quotient(a: Term, b: Term) -> Term:
    return select(at_least(a, 0), divide("floordiv", a, b), -divide("floordiv", -a, b))


def _truncating_remainder(a: Term, b: Term) -> Term:
    b = maximum([b, -b])
    return select(at_least(a, 0), divide("mod", a, b), -divide("mod", -a, b))


def _masked(a: Term, b: Term) -> Term | None:
    """`a & b`, where one is a constant with few runs of ones: each run is a difference of remainders."""
    term, mask = (a, b.value) if b.value is not None else (b, a.value)
    if mask is None or not term.parts:
        return None if mask is None else Term(term.constant & mask)
    runs = [run.span() for run in re.finditer("1+", f"{~mask if mask < 0 else mask:b}"[::-1])]
    if len(runs) > _MAX_MASK_RUNS:
        return None
    kept = sum((mod(term, 1 << end) - mod(term, 1 << start) for start, end in runs), ZERO)
    return term - kept if mask < 0 else kept


def _bits_of(builder: ModelBuilder, value: Value) -> Term:
    """Its signed value, whatever its type is called."""
    term = builder.term(value)
    return signed(term, width(value) or 64) if is_unsigned(value.type) else term


def _evaluate(compute: Callable[..., Term | None], builder: ModelBuilder, op: Node) -> None:
    result = op.results[0]
    bits = width(result)
    if not bits or not all(width(value) or value.type is None for value in op.operands):
        return
    try:
        term = compute(builder, op, bits, *[_bits_of(builder, value) for value in op.operands])
    except Undefined as error:
        term = builder.undefined(str(result), str(error))
    if term is not None:
        builder.assign(result, unsigned(builder, term, bits) if is_unsigned(result.type) else term)


def _integer_rule(name: str, compute: Callable[..., Term | None], *arguments: object) -> None:
    """`compute` takes `arguments`, the builder, the op, the result's bits and the operands' terms."""
    rule(name)(partial(_evaluate, partial(compute, *arguments)))


def _ring(combine: Binary, builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term:
    flags = op.attributes.get("overflow")
    if not flags:
        return fitted(builder, combine(a, b), bits)
    exact, overflows = combine(sign_extended(a, bits), sign_extended(b, bits)), []
    limits = Interval(-1, 0) if bits == 1 else signed_range(bits)
    if "nsw" in flags and (bits == 1 or builder.ordinary.can_overflow(exact, bits)):
        overflows.append(negation(inside(exact, limits)))
    if "nuw" in flags:
        overflows.append(_unsigned_overflow(combine, builder, bits, a, b))
    term = exact if "nsw" in flags and bits > 1 else fitted(builder, exact, bits)
    return poisoned(builder, op.results[0], term, any_of(overflows), _broken_promise(op))


def _unsigned_overflow(combine: Binary, builder: ModelBuilder, bits: int, a: Term, b: Term) -> Condition:
    limits = unsigned_range(bits)
    if all(lies_in(builder.ordinary.of_count(term, bits), limits) for term in (a, b, combine(a, b))):
        return FALSE
    return negation(inside(combine(unsigned(builder, a, bits), unsigned(builder, b, bits)), limits))


def _broken_promise(op: Node) -> str:
    return f"can overflow, which its {' or '.join(sorted(op.attributes['overflow']))} makes meaningless"


def _signed(combine: Binary, builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term:
    result = combine(sign_extended(a, bits), sign_extended(b, bits))
    # Only the least value divided by -1 can leave a wide type, and the program is undefined there.
    return result if bits in ORDINARY else wrap(builder, result, bits)


def _unsigned_division(
    combine: Binary, least: int, builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term
) -> Term:
    """With a divisor of at least `least`, the result is too small to have its sign bit set."""
    divisor = unsigned(builder, b, bits)
    result = combine(unsigned(builder, a, bits), divisor)
    if b.low >= least or a.low >= 0:
        return result
    # Only a dividend that has its sign bit set can give a result that has.
    result = select(at_least(a, 0), combine(a, divisor), signed(result, bits))
    # A divisor is at least 1, so `(n + b - 1) divui b` has that bit set only if n has.
    if b.parts and builder.ordinary.of_count(a - b + 1, bits).low >= 0:
        builder.ordinary.take_the_first.add(result.atom)
    return result


def _unsigned_minimum(builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term:
    return minimum([a, b]) if a.low >= 0 and b.low >= 0 else select(_below(a, b), a, b)


def _unsigned_maximum(builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term:
    return maximum([a, b]) if a.low >= 0 and b.low >= 0 else select(_below(a, b), b, a)


def _for_each(builder: ModelBuilder, exponent: Term, bits: int, entry: Callable[[int], Term]) -> Term | None:
    """A table, if the exponent follows from the variables of short loops."""
    least, most = exponent.low, exponent.high
    if least < 0 or most >= bits or most - least > MAX_ROUNDS:
        return None
    if not all(isinstance(leaf, Induction) for leaf in exponent.leaves):
        return None
    return tabulate(builder, exponent, [entry(k) for k in range(least, most + 1)], least)


def _power(builder: ModelBuilder, op: Node, bits: int, base: Term, exponent: Term) -> Term | None:
    if base.value is None:
        return None
    return _for_each(builder, exponent, bits, lambda k: wrap(builder, Term(base.constant**k), bits))


def _shift(
    shifted: Callable[[ModelBuilder, Node, int, Term, int], Term],
    builder: ModelBuilder,
    op: Node,
    bits: int,
    a: Term,
    b: Term,
) -> Term | None:
    if b.value is None:
        return _for_each(builder, b, bits, lambda k: shifted(builder, op, bits, a, k) if k else a)
    if not 0 <= b.value < bits:
        raise Undefined(f"shifts by {b.value}")
    return shifted(builder, op, bits, a, b.value) if b.value else a


def _left(builder: ModelBuilder, op: Node, bits: int, term: Term, amount: int) -> Term:
    """With `nsw` or `nuw`, it is how compilers write a product."""
    if op.attributes.get("overflow"):
        return _ring(operator.mul, builder, op, bits, term, Term(1 << amount))
    return wrap(builder, term * (1 << amount), bits)


def _right(builder: ModelBuilder, op: Node, bits: int, term: Term, amount: int) -> Term:
    return floordiv(_for_top_bits(builder, term, bits, amount), 1 << amount)


def _right_unsigned(builder: ModelBuilder, op: Node, bits: int, term: Term, amount: int) -> Term:
    return floordiv(unsigned(builder, _for_top_bits(builder, term, bits, amount), bits), 1 << amount)


def _for_top_bits(builder: ModelBuilder, term: Term, bits: int, amount: int) -> Term:
    """A shift that keeps only the upper half, as a hash does, is meant for values that fill their type."""
    if amount < bits // 2:
        return term
    builder.heed_limits(bits)
    return term if term.atom and not term.depth else wrap(builder, term, bits)


def _and(builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term | None:
    if bits == 1:
        return as_term(all_of((truth(a), truth(b))))
    if (common := _masked(a, b)) is not None:
        return common
    limits = [term for term in (a, b) if term.low >= 0]
    if not limits:
        return None
    result = builder.unfollowed(op.results[0], 0, min(term.high for term in limits))
    result.know(all_of(at_least(limit, result.term) for limit in limits))
    return result.term


def _or(is_exclusive: bool, builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term | None:
    if bits == 1:
        both, either = all_of((truth(a), truth(b))), any_of((truth(a), truth(b)))
        return as_term(all_of((either, negation(both))) if is_exclusive else either)
    if (common := _masked(a, b)) is not None:
        return a + b - (common * 2 if is_exclusive else common)
    if min(a.low, b.low) < 0 or max(a.high, b.high) == inf:
        return None
    high = (1 << max(a.high, b.high).bit_length()) - 1
    return builder.unfollowed(op.results[0], 0, high).term


def _below(a: Term, b: Term) -> Condition:
    """`a < b` as unsigned numbers, among which the negative ones are the greatest."""
    same_side = any_of((at_least(a, 0), less(b, 0)))
    return any_of((all_of((less(a, b), same_side)), all_of((at_least(a, 0), less(b, 0)))))


def _compare(builder: ModelBuilder, op: Node, bits: int, a: Term, b: Term) -> Term:
    predicate = op.attributes["predicate"]
    if predicate in ("eq", "ne"):
        return as_term(equal(a, b) if predicate == "eq" else negation(equal(a, b)))
    if predicate[0] == "s" and width(op.operands[0]) == 1:
        a, b = -a, -b
    if predicate[1:] in ("gt", "le"):
        a, b = b, a
    strictly = less(a, b) if predicate[0] == "s" else _below(a, b)
    return as_term(strictly if predicate[2] == "t" else negation(strictly))


def _cast(is_zero_filled: bool, builder: ModelBuilder, op: Node, bits: int, a: Term) -> Term:
    (source,) = op.operands
    before = width(source) or 64
    if bits == before:
        return a
    if bits < before:
        return _truncated(builder, op, bits, a)
    if not is_zero_filled:
        return sign_extended(a, before)
    return builder.term(source) if is_unsigned(source.type) else unsigned(builder, a, before)


def _truncated(builder: ModelBuilder, op: Node, bits: int, a: Term) -> Term:
    flags = op.attributes.get("overflow")
    if not flags:
        return wrap(builder, a, bits)
    limits = {"nsw": Interval(-1, 0) if bits == 1 else signed_range(bits), "nuw": unsigned_range(bits)}
    loses_bits = negation(all_of(inside(a, limits[flag]) for flag in sorted(flags)))
    return poisoned(builder, op.results[0], wrap(builder, a, bits), loses_bits, _broken_promise(op))


def _absolute(builder: ModelBuilder, op: Node, bits: int, a: Term) -> Term:
    """The least value has no opposite, and stays as it is."""
    least, magnitude = signed_range(bits).low, maximum([a, -a, ZERO])
    if bits == 1 or a.low > least:
        return magnitude
    builder.heed_limits(bits)
    return select(equal(a, least), Term(least), magnitude)


_integer_rule("arith.addi", _ring, operator.add)
_integer_rule("arith.subi", _ring, operator.sub)
_integer_rule("arith.muli", _ring, operator.mul)
_integer_rule("arith.divsi", _signed, _truncating_quotient)
_integer_rule("arith.remsi", _signed, _truncating_remainder)
_integer_rule("arith.floordivsi", _signed, partial(divide, "floordiv"))
_integer_rule("arith.ceildivsi", _signed, partial(divide, "ceildiv"))
_integer_rule("arith.minsi", _signed, lambda a, b: minimum([a, b]))
_integer_rule("arith.maxsi", _signed, lambda a, b: maximum([a, b]))
_integer_rule("arith.remui", _unsigned_division, partial(divide, "mod"), 0)
_integer_rule("arith.divui", _unsigned_division, partial(divide, "floordiv"), 2)
_integer_rule("arith.ceildivui", _unsigned_division, partial(divide, "ceildiv"), 3)
_integer_rule("arith.minui", _unsigned_minimum)
_integer_rule("arith.maxui", _unsigned_maximum)
_integer_rule("arith.shli", _shift, _left)
_integer_rule("arith.shrsi", _shift, _right)
_integer_rule("arith.shrui", _shift, _right_unsigned)
_integer_rule("arith.andi", _and)
_integer_rule("arith.ori", _or, False)
_integer_rule("arith.xori", _or, True)
_integer_rule("arith.cmpi", _compare)
_integer_rule("arith.index_cast", _cast, False)
_integer_rule("arith.extsi", _cast, False)
_integer_rule("arith.trunci", _cast, False)
_integer_rule("arith.index_castui", _cast, True)
_integer_rule("arith.extui", _cast, True)
_integer_rule("math.ipowi", _power)
_integer_rule("math.absi", _absolute)


@rule(Constant)
def _constant(builder: ModelBuilder, op: Constant) -> None:
    if isinstance(op.value, int):
        builder.assign(op.results[0], Term(op.value))
        if abs(op.value) >= _NEAR_A_LIMIT:
            builder.heed_limits(64 if abs(op.value) > 1 << 32 else 32)


@rule(Apply)
def _apply(builder: ModelBuilder, op: Apply) -> None:
    results = builder.apply(*op.expressions, op)
    combine = maximum if op.is_maximum else minimum
    builder.assign(op.results[0], results[0] if len(results) == 1 else combine(results))


@rule(Linearize)
def _linearize(builder: ModelBuilder, op: Linearize) -> None:
    splits, indices = op.splits, list(map(builder.term, op.indices))
    rank = len(op.results if splits else indices)
    shape = [ONE, *map(builder.term, op.basis)][-rank:]
    if any(size.high <= 0 for size in shape[1:]):
        why = "has a basis that is not positive"
        results = [builder.undefined(str(result), why) for result in op.results]
    else:
        results = delinearize(indices[0], shape) if splits else [linearize(indices, shape)]
    for result, term in zip(op.results, results, strict=True):
        builder.assign(result, term)


@rule(GridQuery)
def _gpu_query(builder: ModelBuilder, op: GridQuery) -> None:
    answer = list(map(builder.term, op.resolved))
    if answer:
        builder.assign(op.results[0], answer[0] if len(answer) == 1 else answer[0] * answer[1] + answer[2])
        return
    is_size, limit = op.is_size, op.attributes.get("upper_bound", inf)
    low = 1 if is_size else 0
    why = "depends on a launch whose sizes are not known"
    builder.assign(op.results[0], builder.unknown(op.results[0], why, low, max(low, low + limit - 1)).term)


@rule("vector.vscale")
def _vscale(builder: ModelBuilder, op: Node) -> None:
    for result in op.results:
        builder.assign(result, builder.vscale())
