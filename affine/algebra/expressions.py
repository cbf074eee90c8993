"""Affine expressions: sympy sums and products, plus MLIR's three integer divisions.

`floordiv` rounds down, `ceildiv` rounds up, and `a mod b = a - b * (a floordiv b)`, so it is never
negative for a positive `b`. They are functions of our own because sympy's `Mod` simplifies some
nested remainders to wrong values, and because it and `floor` are slow to build.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import cache, cmp_to_key, partial, reduce
from typing import Any, TypeAlias, TypeVar

import sympy

Expr: TypeAlias = sympy.Expr
T = TypeVar("T")

_CANONICAL_ORDER = cmp_to_key(sympy.Basic.compare)


class Division(sympy.Function):  # type: ignore[misc]
    """An integer division of two expressions. It folds constants and a divisor of 1, nothing else."""

    is_integer = True
    keyword: str
    compute: Callable[[Any, Any], Any]

    @classmethod
    def eval(cls, dividend: Expr, divisor: Expr) -> Expr | None:
        if divisor.is_Integer and divisor != 0:
            if dividend.is_Integer:
                return sympy.Integer(cls.compute(int(dividend), int(divisor)))
            if divisor == 1:
                return sympy.S.Zero if cls is Mod else dividend
        return None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        dividend, divisor = self.args
        if isinstance(self, Mod):
            left, right = (printer.parenthesize(arg, 50) for arg in self.args)
            text = rf"\left({left} \bmod {right}\right)"
        else:
            side = "floor" if isinstance(self, FloorDiv) else "ceil"
            fraction = rf"\frac{{{printer._print(dividend)}}}{{{printer._print(divisor)}}}"
            text = rf"\left\l{side} {fraction} \right\r{side}"
        return text if exp is None else f"{text}^{{{exp}}}"

    def _pythoncode(self, printer: Any) -> str:
        left, right = (f"({printer._print(arg)})" for arg in self.args)
        forms = {"floordiv": "({} // {})", "ceildiv": "(-(-{} // {}))", "mod": "({} % {})"}
        return forms[self.keyword].format(left, right)

    _numpycode = _mpmathcode = _pythoncode


class FloorDiv(Division):
    """`a floordiv b`, exactly: `FloorDiv(-7, 2)` is -4."""

    keyword = "floordiv"
    compute = staticmethod(operator.floordiv)


class CeilDiv(Division):
    """`a ceildiv b`, exactly: `CeilDiv(-7, 2)` is -3."""

    keyword = "ceildiv"
    compute = staticmethod(lambda a, b: -(-a // b))


class Mod(Division):
    """`a mod b`, exactly: `Mod(-7, 2)` is 1."""

    keyword = "mod"
    compute = staticmethod(operator.mod)


@cache
def dim(position: int) -> Expr:
    """The sympy symbol `d<position>`, a dimension of a map or set."""
    return sympy.Symbol(f"d{position}")


@cache
def symbol(position: int) -> Expr:
    """The sympy symbol `s<position>`, a symbol of a map or set."""
    return sympy.Symbol(f"s{position}")


def add(*terms: Expr | int) -> Expr:
    """The same as `sympy.Add(*terms)`, which is slow, and on its first use imports sympy's tensors.

    That import alone is an eighth of the time to check a small file.
    """
    weights: dict[Expr, Expr] = {}
    for term in terms:
        for summand in sympy.Add.make_args(term):
            weight, factor = summand.as_coeff_Mul()
            weights[factor] = weights[factor] + weight if factor in weights else weight
    constant = weights.pop(sympy.S.One, 0)
    summands = [scale(factor, weight) for factor, weight in weights.items() if weight]
    summands.sort(key=_CANONICAL_ORDER)
    if constant:
        summands.insert(0, constant)
    return sympy.Add(*summands, evaluate=False)


def scale(expr: Expr, number: Expr | int) -> Expr:
    """The same as `expr * number`. A sum is multiplied out by `add`."""
    if number == 1:
        return expr
    if expr.is_Add:
        return add(*(summand * number for summand in expr.args))
    return expr * number


def subtract(left: Expr, right: Expr) -> Expr:
    """The same as `left - right`, by `add`."""
    return add(left, scale(right, -1))


def as_expression(value: object) -> Expr:
    """An integer or sympy expression in affine form, with sympy's `floor`, `ceiling` and `Mod` replaced.

    Raises ValueError for anything that is not integer arithmetic.
    """
    try:
        expr = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        raise ValueError(f"{value!r} is not an integer expression") from None
    if getattr(expr, "is_Integer", False) or isinstance(expr, sympy.Symbol):
        return expr
    if isinstance(expr, sympy.floor | sympy.ceiling):
        dividend, divisor = map(as_expression, sympy.fraction(sympy.together(expr.args[0])))
        return (FloorDiv if isinstance(expr, sympy.floor) else CeilDiv)(dividend, divisor)
    if isinstance(expr, sympy.Mod):
        return Mod(*map(as_expression, expr.args))
    is_power = isinstance(expr, sympy.Pow) and expr.exp.is_Integer and expr.exp > 0
    if is_power or isinstance(expr, sympy.Add | sympy.Mul | Division):
        args = tuple(map(as_expression, expr.args))
        return expr if args == expr.args else expr.func(*args)
    raise ValueError(f"{expr} is not an integer expression")


def is_product(expr: Expr) -> bool:
    """Whether it multiplies two factors that are no constants."""
    return bool(expr.is_Pow or (expr.is_Mul and sum(not factor.is_Integer for factor in expr.args) > 1))


def is_pure_affine(expr: Expr) -> bool:
    """Whether every product has a constant factor and every divisor is a constant."""
    if isinstance(expr, Division):
        return bool(expr.args[1].is_Integer) and is_pure_affine(expr.args[0])
    if is_product(expr):
        return False
    return all(map(is_pure_affine, expr.args))


def fold(
    expr: Expr,
    leaves: Mapping[Expr, T],
    constant: Callable[[int], T],
    divide: Callable[[Division, T, T], T],
) -> T:
    """Compute an expression in another number system, whose values have `+` and `*`."""
    if expr.is_Symbol:
        return leaves[expr]
    if expr.is_Integer:
        return constant(expr.p)
    if expr.is_Pow:
        return reduce(operator.mul, [fold(expr.base, leaves, constant, divide)] * int(expr.exp))
    args = [fold(arg, leaves, constant, divide) for arg in expr.args]
    if isinstance(expr, Division):
        return divide(expr, args[0], args[1])
    return reduce(operator.add if expr.is_Add else operator.mul, args)


def evaluate(expr: Expr, values: Mapping[Expr, int]) -> int:
    """The exact value of an expression. A divisor of 0 raises ZeroDivisionError."""
    return fold(expr, values, int, lambda division, a, b: int(division.compute(a, b)))


def to_text(expr: Expr, names: Mapping[Expr, str] | None = None) -> str:
    """An expression in MLIR's syntax, with `names` for its symbols."""
    constant, rest = expr.as_coeff_Add()
    pairs = [] if rest == 0 else [term.as_coeff_Mul() for term in sympy.Add.make_args(rest)]
    terms = [(coefficient, factor, _product_text(factor, names or {})) for coefficient, factor in pairs]
    text = ""
    for coefficient, factor, product in sorted(terms, key=partial(_reading_order, names or {})):
        if not text and coefficient < 0:
            bare = factor.is_Symbol and coefficient == -1
            text = f"-{product}" if bare else f"{_group(factor, product)} * {coefficient}"
            continue
        if abs(coefficient) != 1:
            product = f"{_group(factor, product)} * {abs(coefficient)}"
        if text:
            text += f" {_sign(coefficient)} "
        text += product
    if not text:
        return str(constant)
    if constant == 0:
        return text
    return f"{text} {_sign(constant)} {abs(constant)}"


def _sign(number: Expr) -> str:
    return "-" if number < 0 else "+"


def _reading_order(names: Mapping[Expr, str], term: tuple[Expr, Expr, str]) -> tuple[object, ...]:
    """What is added comes before what is subtracted, and `d2` before `d10`."""
    coefficient, factor, text = term
    spelled = (names.get(variable, variable.name) for variable in factor.free_symbols)
    first = min(((name.rstrip("0123456789"), len(name), name) for name in spelled), default=())
    return bool(coefficient < 0), first, not factor.is_Symbol, text


def _group(expr: Expr, text: str) -> str:
    return f"({text})" if isinstance(expr, Division) else text


def _product_text(expr: Expr, names: Mapping[Expr, str]) -> str:
    def operand(arg: Expr) -> str:
        text = to_text(arg, names)
        return text if arg.is_Atom else f"({text})"

    if expr.is_Symbol:
        return names.get(expr, str(expr.name))
    if isinstance(expr, Division):
        return f"{operand(expr.args[0])} {expr.keyword} {operand(expr.args[1])}"
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(expr))
    return " * ".join(operand(base) for base, exponent in powers for _ in range(exponent))
