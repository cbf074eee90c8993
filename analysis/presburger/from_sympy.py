"""sympy expressions to terms: the one way by which maps and sets enter the model, and so reach isl."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import TypeAlias

from polyregion.affine.algebra.expressions import Division, Expr, is_product
from polyregion.affine.algebra.maps import AffineMap, IntegerSet

from . import terms
from .terms import Term

Compiled: TypeAlias = Callable[[Sequence[Term]], Term]

_DIVISIONS = {"floordiv": terms.floordiv, "ceildiv": terms.ceildiv, "mod": terms.mod}
_MAX_REMEMBERED = 1 << 16


class Undefined(ArithmeticError):
    """The program divides by 0, or the like. The message completes a sentence about the value."""


class CompiledMap:
    """`results` takes operands to those of a map, or to the left sides of a set. It raises Undefined."""

    def __init__(self, source: AffineMap | IntegerSet) -> None:
        #: It is kept so that its `id` stays its own.
        self._source = source
        expressions = tuple(source._expressions())
        #: Its results, if they are numbers.
        self.constants: Sequence[Term] | None = None
        if all(expr.is_Integer for expr in expressions):
            self.constants = tuple(Term(int(expr)) for expr in expressions)
        #: Whether its results are its operands.
        self.is_identity = expressions == source.variables
        self.largest_constant = max(map(_largest_constant, expressions), default=0)
        self.has_products = any(map(_has_product, expressions))
        self._parts = [_compile(expr, source.num_dims) for expr in expressions]

    def results(self, operands: Sequence[Term]) -> Sequence[Term]:
        return [part(operands) for part in self._parts]


#: By identity, which is far quicker to hash than a map.
_remembered: dict[int, CompiledMap] = {}


def compiled(source: AffineMap | IntegerSet) -> CompiledMap:
    known = _remembered.get(id(source))
    if known is None:
        if len(_remembered) > _MAX_REMEMBERED:
            _remembered.clear()
        known = _remembered[id(source)] = CompiledMap(source)
    return known


def _largest_constant(expr: Expr) -> int:
    return abs(int(expr)) if expr.is_Integer else max(map(_largest_constant, expr.args), default=0)


def _has_product(expr: Expr) -> bool:
    return is_product(expr) or any(map(_has_product, expr.args))


def divide(keyword: str, dividend: Term, divisor: Term) -> Term:
    """One of MLIR's three divisions. Raises Undefined."""
    if divisor.low == divisor.high == 0:
        raise Undefined("divides by 0")
    if keyword == "mod" and divisor.high < 0:
        raise Undefined("takes mod of a negative number")
    return _DIVISIONS[keyword](dividend, divisor)


@lru_cache(maxsize=_MAX_REMEMBERED)
def _compile(expr: Expr, num_dims: int) -> Compiled:
    if expr.is_Symbol:
        position = int(expr.name[1:]) + (num_dims if expr.name[0] == "s" else 0)
        return itemgetter(position)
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
