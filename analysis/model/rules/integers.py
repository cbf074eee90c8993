"""Integer arithmetic. A term is the signed value, except that `i1` is 0 or 1.

Sums and products of `index`, `i64` and `i32` are taken not to overflow. All else wraps exactly.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from math import inf

from polyregion.affine.tree import Apply, Constant, GridQuery, Linearize, Node
from polyregion.affine.tree.arithmetic import BINARY, CASTS, UNARY

from ...presburger.conditions import (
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
from ...presburger.from_sympy import Meaningless, divide
from ...presburger.terms import ONE, ZERO, Term, Unknown, floordiv, maximum, minimum, mod
from ..buffers import delinearize, linearize
from ..model import Model, describe, rule, width

_MAX_MASK_RUNS = 4


def wrap(model: Model, term: Term, bits: int) -> Term:
    """What is left of `term` in `bits` bits."""
    half = 0 if bits == 1 else 1 << bits - 1
    if -half <= term.low and term.high < (1 << bits) - half:
        return term
    model.has_wrapping = True
    return mod(term + half, 1 << bits) - half


def unsigned(model: Model, term: Term, bits: int) -> Term:
    """The same bits, read as an unsigned number."""
    if term.low >= 0:
        return term
    model.has_wrapping = True
    return select(at_least(term, 0), term, maximum([term + (1 << bits), Term(1 << bits - 1)]))


def signed(term: Term, bits: int) -> Term:
    """The inverse of `unsigned`."""
    return term if bits == 1 else select(less(term, 1 << bits - 1), term, term - (1 << bits))


def _sign_extended(term: Term, bits: int) -> Term:
    return -term if bits == 1 else term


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


_SIGNED: dict[str, Callable[[Term, Term], Term]] = {
    "arith.divsi": _truncating_quotient,
    "arith.remsi": _truncating_remainder,
    "arith.floordivsi": lambda a, b: divide("floordiv", a, b),
    "arith.ceildivsi": lambda a, b: divide("ceildiv", a, b),
    "arith.minsi": lambda a, b: minimum([a, b]),
    "arith.maxsi": lambda a, b: maximum([a, b]),
}
_UNSIGNED: dict[str, Callable[[Term, Term], Term]] = {
    "arith.divui": _SIGNED["arith.floordivsi"],
    "arith.remui": lambda a, b: divide("mod", a, b),
    "arith.ceildivui": _SIGNED["arith.ceildivsi"],
    "arith.minui": _SIGNED["arith.minsi"],
    "arith.maxui": _SIGNED["arith.maxsi"],
}


@rule(*UNARY, *BINARY, *CASTS, "arith.cmpf")
def _not_modelled(model: Model, op: Node) -> None:
    """Floating-point ops and the like. The rules below take over the ops that they name."""


def _integer_rule(*names: str) -> Callable[[Callable[..., Term | None]], None]:
    """Register a function from the model, the op, the result's bits and the operands' terms to a term."""

    def register(compute: Callable[..., Term | None]) -> None:
        @rule(*names)
        def evaluate(model: Model, op: Node) -> None:
            result = op.results[0]
            bits = width(result)
            if bits is None or not all(width(value) or value.type is None for value in op.operands):
                return
            try:
                term = compute(model, op, bits, *map(model.term, op.operands))
            except Meaningless as error:
                term = model.meaningless(str(result), str(error), model.scope.levels)
            if term is not None:
                model.assign(result, term)

    return register


def _fitted(model: Model, term: Term, bits: int) -> Term:
    is_exempt = bits >= 64 or (bits == 32 and term.parts)
    return term if is_exempt else wrap(model, term, bits)


@_integer_rule("arith.addi", "arith.subi", "arith.muli")
def _ring(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term:
    return _fitted(
        model, a + b if op.name == "arith.addi" else a - b if op.name == "arith.subi" else a * b, bits
    )


@_integer_rule(*_SIGNED)
def _signed(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term:
    return _fitted(model, _SIGNED[op.name](_sign_extended(a, bits), _sign_extended(b, bits)), bits)


@_integer_rule(*_UNSIGNED)
def _unsigned(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term:
    if a.low >= 0 and b.low >= 0:
        return _UNSIGNED[op.name](a, b)
    if op.name in ("arith.minui", "arith.maxui"):
        return select(_below(a, b), *((a, b) if op.name == "arith.minui" else (b, a)))
    result = _UNSIGNED[op.name](unsigned(model, a, bits), unsigned(model, b, bits))
    is_small = b.low >= (0 if op.name == "arith.remui" else 2 + (op.name == "arith.ceildivui"))
    return result if is_small else signed(result, bits)


@_integer_rule("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term | None:
    if b.value is None:
        return None
    if not 0 <= b.value < bits:
        raise Meaningless(f"shifts by {b.value}")
    if op.name == "arith.shli":
        return _fitted(model, a * (1 << b.value), bits)
    return floordiv(unsigned(model, a, bits) if op.name == "arith.shrui" and b.value else a, 1 << b.value)


@_integer_rule("arith.andi", "arith.ori", "arith.xori")
def _bitwise(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term | None:
    if bits == 1:
        both, either = all_of((truth(a), truth(b))), any_of((truth(a), truth(b)))
        results = {"arith.andi": both, "arith.ori": either}
        return as_term(results.get(op.name) or all_of((either, negation(both))))
    common = _masked(a, b)
    if common is not None:
        return {"arith.andi": common, "arith.ori": a + b - common}.get(op.name) or a + b - common * 2
    limits = [term for term in (a, b) if term.low >= 0]
    if op.name == "arith.andi" and limits:
        result = model.unknown(
            op.results[0], f"is the result of {describe(op)}", 0, min(t.high for t in limits)
        )
        result.know(all_of(at_least(limit, result.term) for limit in limits))
        return result.term
    if len(limits) == 2 and max(a.high, b.high) < inf:
        high = (1 << max(a.high, b.high).bit_length()) - 1
        return model.unknown(op.results[0], f"is the result of {describe(op)}", 0, high).term
    return None


def _below(a: Term, b: Term) -> Condition:
    """`a < b` as unsigned numbers, among which the negative ones are the greatest."""
    same_side = any_of((at_least(a, 0), less(b, 0)))
    return any_of((all_of((less(a, b), same_side)), all_of((at_least(a, 0), less(b, 0)))))


@_integer_rule("arith.cmpi")
def _compare(model: Model, op: Node, bits: int, a: Term, b: Term) -> Term:
    predicate = op.attributes["predicate"]
    if predicate in ("eq", "ne"):
        return as_term(equal(a, b) if predicate == "eq" else negation(equal(a, b)))
    if predicate[0] == "s" and width(op.operands[0]) == 1:
        a, b = -a, -b
    if predicate[1:] in ("gt", "le"):
        a, b = b, a
    strictly = less(a, b) if predicate[0] == "s" else _below(a, b)
    return as_term(strictly if predicate[2] == "t" else negation(strictly))


@_integer_rule("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")
def _cast(model: Model, op: Node, bits: int, a: Term) -> Term:
    before = width(op.operands[0]) or 64
    if bits <= before:
        return wrap(model, a, bits) if bits < before else a
    return unsigned(model, a, before) if op.name.endswith("ui") else _sign_extended(a, before)


@_integer_rule("math.absi")
def _absolute(model: Model, op: Node, bits: int, a: Term) -> Term:
    return _fitted(model, maximum([a, -a, ZERO]), bits)


@rule(Constant)
def _constant(model: Model, op: Constant) -> None:
    if isinstance(op.value, int):
        model.assign(op.results[0], Term(op.value))


@rule(Apply)
def _apply(model: Model, op: Apply) -> None:
    results = model.apply(*op.expressions, op)
    combine = maximum if op.name == "affine.max" else minimum
    model.assign(op.results[0], results[0] if len(results) == 1 else combine(results))


@rule(Linearize)
def _linearize(model: Model, op: Linearize) -> None:
    splits, indices = op.name == "affine.delinearize_index", list(map(model.term, op.indices))
    rank = len(op.results if splits else indices)
    shape = [ONE, *map(model.term, op.basis)][-rank:]
    if any(size.high <= 0 for size in shape[1:]):
        why = "has a basis that is not positive"
        results = [model.meaningless(str(result), why, model.scope.levels) for result in op.results]
    else:
        results = delinearize(indices[0], shape) if splits else [linearize(indices, shape)]
    for result, term in zip(op.results, results, strict=True):
        model.assign(result, term)


@rule(GridQuery)
def _gpu_query(model: Model, op: GridQuery) -> None:
    answer = list(map(model.term, op.resolved))
    if answer:
        model.assign(op.results[0], answer[0] if len(answer) == 1 else answer[0] * answer[1] + answer[2])
        return
    is_size, limit = op.name.endswith("dim"), op.attributes.get("upper_bound", inf)
    low, why = int(is_size), "depends on a launch whose sizes are not known"
    model.assign(op.results[0], model.unknown(op.results[0], why, low, max(low, low + limit - 1)).term)


def vscale(model: Model) -> Term:
    """The number by which the hardware multiplies the length of scalable vectors."""
    model.vscale = model.vscale or Unknown("vscale", "depends on the hardware", (), 1)
    return model.vscale.term


@rule("vector.vscale")
def _vscale(model: Model, op: Node) -> None:
    for result in op.results:
        model.assign(result, vscale(model))
