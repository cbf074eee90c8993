"""Python's operators on affine expressions, without sympy's `Mod`."""

from __future__ import annotations

import operator
from collections.abc import Callable

import sympy

from .expressions import CeilDiv, Expr, FloorDiv, Mod, as_expression


def _operator(combine: Callable[[Expr, Expr], Expr], reflected: bool = False) -> Callable[..., IndexExpr]:
    def method(self: IndexExpr, other: object) -> IndexExpr:
        left, right = self.expr, as_expression(other)
        return IndexExpr(combine(right, left) if reflected else combine(left, right))

    return method


class IndexExpr:
    """Wraps a sympy expression so that `//` and `%` are exact. sympy accepts it wherever it takes one."""

    _op_priority = 100.0  # Above sympy's own, so `sympy_expr % index` comes here too.

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def _sympy_(self) -> Expr:
        return self.expr

    def __repr__(self) -> str:
        return repr(self.expr)

    def __neg__(self) -> IndexExpr:
        return IndexExpr(-self.expr)

    def __bool__(self) -> bool:
        raise TypeError(f"{self} has no truth value until the loop runs")

    __add__ = __radd__ = _operator(operator.add)
    __mul__ = __rmul__ = _operator(operator.mul)
    __sub__ = _operator(operator.sub)
    __rsub__ = _operator(operator.sub, reflected=True)
    __floordiv__ = _operator(FloorDiv)
    __rfloordiv__ = _operator(FloorDiv, reflected=True)
    __mod__ = _operator(Mod)
    __rmod__ = _operator(Mod, reflected=True)
    ceildiv = _operator(CeilDiv)

    def __lt__(self, other: object) -> Expr:
        return sympy.Lt(self.expr, as_expression(other))

    def __le__(self, other: object) -> Expr:
        return sympy.Le(self.expr, as_expression(other))

    def __gt__(self, other: object) -> Expr:
        return sympy.Gt(self.expr, as_expression(other))

    def __ge__(self, other: object) -> Expr:
        return sympy.Ge(self.expr, as_expression(other))
