"""Rewrites of affine expressions that hold for every integer value of every variable.

For a constant c > 0:
    (c*q + r) floordiv c = q + r floordiv c        (c*q + r) mod c = r mod c
    (g*x) floordiv (g*c) = x floordiv c            (k*(x mod m) + r) mod c = (k*x + r) mod c  if c | k*m
    (x floordiv a) floordiv c = x floordiv (a*c)   (x mod m) floordiv c = 0                   if m <= c
    x mod c + c*(x floordiv c) = x                 x - c*(x floordiv c) = x mod c
The rules for floordiv in the first three rows hold for ceildiv too.
"""

from math import gcd

import sympy

from .expressions import Division, Expr, FloorDiv, Mod, add


def simplify(expr: Expr) -> Expr:
    """An equal expression, usually shorter. It is not a normal form."""
    if expr.is_Atom:
        return expr
    rebuild = add if expr.is_Add else expr.func
    expr = rebuild(*map(simplify, expr.args))
    if isinstance(expr, Division) and _constant_divisor(expr):
        return _simplify_division(type(expr), expr.args[0], _constant_divisor(expr))
    return _recombine(expr) if expr.is_Add else expr


def _constant_divisor(expr: Expr) -> int:
    """The positive constant that `expr` divides by, or 0."""
    return max(int(expr.args[1]), 0) if isinstance(expr, Division) and expr.args[1].is_Integer else 0


def _simplify_division(kind: type[Division], dividend: Expr, divisor: int) -> Expr:
    quotient, rest = sympy.S.Zero, sympy.S.Zero
    for factor, coefficient in dividend.as_coefficients_dict().items():
        modulus = _constant_divisor(factor) if isinstance(factor, Mod) else 0
        if coefficient % divisor == 0:
            quotient += coefficient // divisor * factor
        elif kind is Mod and modulus and coefficient * modulus % divisor == 0:
            unwrapped = dividend + coefficient * (factor.args[0] - factor)
            return _simplify_division(Mod, unwrapped, divisor)
        else:
            rest += coefficient * factor
    inner = _constant_divisor(rest)
    if isinstance(rest, Mod) and 0 < inner <= divisor and kind in (Mod, FloorDiv):
        return rest if kind is Mod else quotient
    if kind is Mod:
        return Mod(rest, divisor)
    common = gcd(divisor, *map(int, rest.as_coefficients_dict().values()))
    if common > 1 and rest != 0:
        return quotient + _simplify_division(kind, rest / common, divisor // common)
    if isinstance(rest, kind) and inner:
        return quotient + _simplify_division(kind, rest.args[0], inner * divisor)
    return quotient + kind(rest, divisor)


def _recombine(total: Expr) -> Expr:
    """Apply the last two rules wherever that leaves fewer terms."""
    terms = total.as_coefficients_dict()
    for factor, coefficient in terms.items():
        divisor = _constant_divisor(factor)
        if isinstance(factor, FloorDiv) and divisor and coefficient % divisor == 0:
            dividend = factor.args[0]
            zero = dividend - Mod(dividend, divisor) - divisor * factor
            shorter = total + coefficient // divisor * zero
            if len(sympy.Add.make_args(shorter)) < len(terms):
                return _recombine(shorter) if shorter.is_Add else shorter
    return total
