"""sympy expressions to terms: the one way by which maps and sets enter the model, and so reach isl."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

from polyregion.affine import AffineMap, IntegerSet
from polyregion.affine.expressions import Division, Expr

from . import terms
from .terms import Term

Compiled: TypeAlias = Callable[[Sequence[Term]], Term]

_DIVISIONS = {"floordiv": terms.floordiv, "ceildiv": terms.ceildiv, "mod": terms.mod}
_MAX_REMEMBERED = 1 << 16
#: By identity, which is far quicker to hash than a map. The map is kept so that its `id` stays its own.
_remembered: dict[int, tuple[object, list[Compiled]]] = {}


class Meaningless(ArithmeticError):
    """The program divides by 0, or the like. The message completes a sentence about the value."""


def apply(source: AffineMap | IntegerSet, operands: Sequence[Term]) -> list[Term]:
    """The results of a map, or the left sides of a set's constraints. Raises Meaningless."""
    known = _remembered.get(id(source))
    if known is None:
        if len(_remembered) > _MAX_REMEMBERED:
            _remembered.clear()
        compiled = [_compile(expr, source.num_dims) for expr in source._expressions()]
        known = _remembered[id(source)] = source, compiled
    return [result(operands) for result in known[1]]


def divide(keyword: str, dividend: Term, divisor: Term) -> Term:
    """One of MLIR's three divisions. Raises Meaningless."""
    if divisor.low == divisor.high == 0:
        raise Meaningless("divides by 0")
    if keyword == "mod" and divisor.high < 0:
        raise Meaningless("takes mod of a negative number")
    return _DIVISIONS[keyword](dividend, divisor)


@lru_cache(maxsize=_MAX_REMEMBERED)
def _compile(expr: Expr, num_dims: int) -> Compiled:
    if expr.is_Symbol:
        position = int(expr.name[1:]) + (num_dims if expr.name[0] == "s" else 0)
        return lambda operands: operands[position]
    if expr.is_Integer:
        value = Term(int(expr))
        return lambda operands: value
    if isinstance(expr, Division):
        keyword, (dividend, divisor) = expr.keyword, (_compile(arg, num_dims) for arg in expr.args)
        return lambda operands: divide(keyword, dividend(operands), divisor(operands))
    if expr.is_Add:
        constant, summands = expr.as_coeff_add()
        offset, pairs = int(constant), (summand.as_coeff_Mul() for summand in summands)
        weighted = [(_compile(factor, num_dims), int(weight)) for weight, factor in pairs]
        if len(weighted) == 1 == weighted[0][1]:
            shifted = weighted[0][0]
            return lambda operands: shifted(operands) + offset
        return lambda operands: terms.combination(offset, [(part(operands), w) for part, w in weighted])
    factors = [_compile(arg, num_dims) for arg in ([expr.base] * int(expr.exp) if expr.is_Pow else expr.args)]
    return lambda operands: terms.product(factor(operands) for factor in factors)
