"""isl objects back to sympy, and from there to text for people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, FloorDiv, Mod, add, scale, subtract, to_text
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.algebra.simplify import simplify
from polyregion.affine.text.notation import Notation

from .sets import PARAM

_IN, _DIV = isl.dim_type.in_, isl.dim_type.div


def _rational(value: isl.Val) -> Expr:
    if value.is_int():
        return sympy.Integer(value.to_python())
    return sympy.Rational(value.to_str())


def to_sympy(value: isl.Aff, dims: Sequence[Expr] = ()) -> Expr:
    """An expression over `dims` and a symbol for each parameter. It may have fractions as coefficients."""
    terms = [_rational(value.get_constant_val())]
    for k in range(value.dim(PARAM)):
        if weight := _rational(value.get_coefficient_val(PARAM, k)):
            terms.append(scale(sympy.Symbol(value.get_dim_name(PARAM, k)), weight))
    for k, variable in enumerate(dims):
        terms.append(scale(variable, _rational(value.get_coefficient_val(_IN, k))))
    for k in range(value.dim(_DIV)):
        if weight := _rational(value.get_coefficient_val(_DIV, k)):
            terms.append(scale(floor_of(to_sympy(value.get_div(k), dims)), weight))
    return add(*terms)


def floor_of(expr: Expr) -> Expr:
    """The floor of an expression with fractions as coefficients."""
    denominator = sympy.ilcm(1, 1, *(weight.q for weight in expr.as_coefficients_dict().values()))
    return FloorDiv(scale(expr, denominator), denominator)


def pieces(points: isl.Set, dims: Sequence[Expr] = ()) -> list[list[Constraint]]:
    """A set as a union of conjunctions, exactly."""
    points = points.from_params() if points.is_params() else points
    found = []
    for piece in points.compute_divs().get_basic_sets():
        constraints = [
            Constraint(to_sympy(c.get_aff(), dims), c.is_equality()) for c in piece.get_constraints()
        ]
        simplified = (Constraint(simplify(expr), is_equality) for expr, is_equality in constraints)
        found.append([constraint for constraint in simplified if not _is_trivial(constraint)])
    return found


def _is_trivial(constraint: Constraint) -> bool:
    """Whether it only restates what a floor or a remainder is."""
    constant, rest = constraint.expr.as_coeff_Add()
    weight, factor = rest.as_coeff_Mul()
    if constraint.is_equality or not isinstance(factor, Mod):
        return bool(constraint.expr == 0 or (not constraint.is_equality and rest == 0 and constant > 0))
    return bool(min(constant, constant + weight * (factor.args[1] - 1)) >= 0)


def sides(constraint: Constraint) -> tuple[Expr, str, Expr]:
    """A constraint as people write it: no minus signs, and a lone constant on the right."""
    constant, rest = constraint.expr.as_coeff_Add()
    terms = sympy.Add.make_args(rest)
    greater = add(*(term for term in terms if term.as_coeff_Mul()[0] > 0))
    smaller = subtract(greater, rest)
    if smaller == 0:
        return greater, "==" if constraint.is_equality else ">=", -constant
    if constraint.is_equality or greater == 0:
        return smaller, "==" if constraint.is_equality else "<=", add(greater, constant)
    if constant == -1:
        return smaller, "<", greater
    if constant >= 0:
        return smaller, "<=", add(greater, constant)
    return add(smaller, -constant), "<=", greater


def constraint_text(constraint: Constraint, names: Mapping[Expr, str], notation: Notation) -> str:
    left, relation, right = sides(constraint)
    first, second = (notation.expression(to_text(side, names)) for side in (left, right))
    return f"{first} {relation} {second}"
