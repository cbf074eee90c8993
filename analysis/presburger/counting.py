"""The exact number of integer points in a set, as a formula in its parameters.

Variables are summed out one at a time. For each choice of the greatest lower bound l and the least upper
bound u of x, the sum of a polynomial over l <= x <= u is again a polynomial, by Faulhaber's formula. Where
x has a coefficient other than 1, another variable is first split by its remainder, so that the bound
divides evenly. The work depends on the shape of the set, not on its size.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from math import gcd, lcm, prod
from typing import NamedTuple

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, FloorDiv, Mod
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.algebra.simplify import simplify

from . import sets
from .from_isl import sides, to_sympy

_MAX_CASES = 3000
_MAX_ENUMERATED = 10**6
_RELATIONS = {"==": sympy.Eq, "<=": sympy.Le, "<": sympy.Lt, ">=": sympy.Ge}


class CountError(ValueError):
    """A set has infinitely many points, or no closed form was found for their number."""


class CountCase(NamedTuple):
    """So many points are there where all the guards hold. Cases that hold together add up."""

    guards: list[Constraint]
    count: Expr


def count_points(points: isl.Set) -> Expr:
    """Exactly how many points there are, as a sympy expression in a symbol for each parameter."""
    summands = []
    for guards, count in count_cases(points):
        holds = sympy.And(
            *(_RELATIONS[relation](left, right) for left, relation, right in map(sides, guards))
        )
        summands.append(sympy.Piecewise((count, holds), (0, True)))
    return sympy.Add(*summands)


def count_cases(points: isl.Set) -> list[CountCase]:
    try:
        with sets.budget(20):
            if not points.is_bounded():
                raise CountError("the region is unbounded, so it has no finite count")
            return _cases(points)
    except sets.TooHard as error:
        points = points.drop_unused_params()
        if not points.dim(sets.PARAM) and points.is_bounded() and _rows(points) <= _MAX_ENUMERATED:
            return [CountCase([], sympy.Integer(points.count_val().to_str()))]
        raise CountError(f"no closed form was found for the count: {error}") from None


def are_exclusive(cases: Sequence[CountCase]) -> bool:
    """Whether no two hold together. False may only mean that this was not shown."""
    holding = [_as_set(case.guards) for case in cases]
    return all((first & second).is_empty() for first, second in combinations(holding, 2))


def _rows(points: isl.Set) -> int:
    spans = (sets.span(points, k) for k in range(points.dim(sets.SET) - 1))
    return prod((high or 0) - (low or 0) + 1 for low, high in spans)


def _cases(points: isl.Set) -> list[CountCase]:
    counter, cases = _Counter(), dict[frozenset[Constraint], CountCase]()
    for piece in points.coalesce().compute_divs().make_disjoint().compute_divs().get_basic_sets():
        for guards, count in counter.sum(*_lifted(piece), sympy.S.One):
            guards = _irredundant(guards)
            if earlier := cases.get(frozenset(guards)):
                count += earlier.count
            cases[frozenset(guards)] = CountCase(guards, count)
    return [CountCase(guards, sympy.factor(count)) for guards, count in reversed(cases.values())]


def _lifted(piece: isl.BasicSet) -> tuple[list[Constraint], list[Expr]]:
    """Linear constraints with the same number of solutions: each floor becomes one more variable."""
    dims = [sympy.Dummy() for _ in range(piece.dim(sets.SET))]
    constraints = [Constraint(to_sympy(c.get_aff(), dims), c.is_equality()) for c in piece.get_constraints()]
    variables = list(dims)
    while floors := [f for expr, _ in constraints for f in expr.atoms(FloorDiv) if f.has(*variables)]:
        floor, quotient = min(floors, key=sympy.default_sort_key), sympy.Dummy()
        rest = floor.args[0] - floor.args[1] * quotient
        constraints += [Constraint(rest), Constraint(floor.args[1] - 1 - rest)]
        constraints = _replaced(constraints, floor, quotient)
        variables.append(quotient)
    return constraints, variables


def _replaced(constraints: Sequence[Constraint], old: Expr, new: Expr) -> list[Constraint]:
    return [Constraint(expr.xreplace({old: new}), is_equality) for expr, is_equality in constraints]


def _weight(constraint: Constraint, variable: Expr) -> int:
    return int(constraint.expr.as_coefficients_dict().get(variable, 0))


def _normalized(constraint: Constraint, variables: Sequence[Expr]) -> list[Constraint]:
    """With the weights of the variables divided by their common factor."""
    weights = [_weight(constraint, variable) for variable in variables]
    common = gcd(*weights)
    if common <= 1:
        return [constraint]
    own = sympy.Add(*(weight * variable for weight, variable in zip(weights, variables, strict=True)))
    rest = constraint.expr - own
    divided = Constraint(own / common + simplify(FloorDiv(rest, common)), constraint.is_equality)
    return [divided, Constraint(simplify(Mod(rest, common)), True)] if constraint.is_equality else [divided]


def _as_set(constraints: Sequence[Constraint]) -> isl.Set:
    """With each floor of parameters as a free variable, so it is a superset."""
    result = sets.UNIVERSE
    for expr, is_equality in constraints:
        weights = {
            sympy.srepr(factor): int(w) for factor, w in expr.as_coefficients_dict().items() if factor != 1
        }
        side = sets.linear(int(expr.as_coeff_Add()[0]), weights)
        result &= side.zero_set() if is_equality else side.nonneg_set()
    return result


def _irredundant(constraints: Sequence[Constraint]) -> list[Constraint]:
    kept = list(dict.fromkeys(constraints))
    parts = {constraint: _as_set([constraint]) for constraint in kept}
    for constraint in list(kept):
        rest = sets.UNIVERSE
        for other in kept:
            rest = rest if other is constraint else rest & parts[other]
        if rest <= parts[constraint]:
            kept.remove(constraint)
    return kept


@cache
def _power_sum(exponent: int, limit: Expr) -> Expr:
    """The sum of k ** exponent over 0 <= k < limit, up to a constant."""
    return sympy.bernoulli(exponent + 1, limit) / (exponent + 1)


def _sum_over(polynomial: Expr, variable: Expr, lower: Expr, upper: Expr) -> Expr:
    limit, total = sympy.Symbol("limit'"), sympy.S.Zero
    for (exponent,), weight in sympy.Poly(polynomial, variable).terms():
        partial = _power_sum(exponent, limit)
        total += weight * (partial.xreplace({limit: upper + 1}) - partial.xreplace({limit: lower}))
    return sympy.expand(total)


class _Counter:
    def __init__(self) -> None:
        self.cases = 0

    def sum(
        self, constraints: Sequence[Constraint], variables: list[Expr], polynomial: Expr
    ) -> Iterator[tuple[list[Constraint], Expr]]:
        """The sum of `polynomial` over the solutions, as terms that each count where their guards hold."""
        self._spend(1)
        constraints = [part for constraint in constraints for part in _normalized(constraint, variables)]
        if _as_set(constraints).is_empty():
            return
        constraints = [constraint for constraint in constraints if not constraint.expr.is_Integer]
        equation = next((c for c in constraints if c.is_equality and c.expr.has(*variables)), None)
        if not variables:
            yield constraints, polynomial
        elif equation:
            yield from self._solve(equation, constraints, variables, polynomial)
        else:
            constraints = _irredundant(constraints)
            splits = {
                variable: self._splits(variable, constraints, variables) for variable in reversed(variables)
            }
            variable = min(splits, key=lambda candidate: prod(splits[candidate].values()))
            if not splits[variable]:
                yield from self._sum_out(variable, constraints, variables, polynomial)
                return
            other, modulus = next(iter(splits[variable].items()))
            self._spend(modulus)
            for remainder in range(modulus):
                value = modulus * other + remainder
                yield from self.sum(
                    _replaced(constraints, other, value), variables, polynomial.xreplace({other: value})
                )

    def _spend(self, cases: int) -> None:
        self.cases += cases
        if self.cases > _MAX_CASES:
            raise sets.TooHard(f"it has over {_MAX_CASES} cases")

    def _solve(
        self, equation: Constraint, constraints: list[Constraint], variables: list[Expr], polynomial: Expr
    ) -> Iterator[tuple[list[Constraint], Expr]]:
        """Eliminate a variable of weight 1, or else take a step of Euclid's algorithm towards one."""
        weights = {variable: weight for variable in variables if (weight := _weight(equation, variable))}
        least = min(weights, key=lambda variable: abs(weights[variable]))
        if abs(weights[least]) == 1:
            value, variables = least - equation.expr * weights[least], [v for v in variables if v != least]
        else:
            value = least - sum(weight // weights[least] * v for v, weight in weights.items() if v != least)
        return self.sum(_replaced(constraints, least, value), variables, polynomial.xreplace({least: value}))

    def _splits(
        self, variable: Expr, constraints: list[Constraint], variables: list[Expr]
    ) -> dict[Expr, int]:
        """The modulus by which each other variable must be split before this one can be summed out."""
        moduli: dict[Expr, int] = {}
        for constraint in constraints:
            weight = abs(_weight(constraint, variable))
            for other in variables if weight > 1 else ():
                if _weight(constraint, other) % weight:
                    moduli[other] = lcm(
                        moduli.get(other, 1), weight // gcd(weight, _weight(constraint, other))
                    )
        return moduli

    def _sum_out(
        self, variable: Expr, constraints: list[Constraint], variables: list[Expr], polynomial: Expr
    ) -> Iterator[tuple[list[Constraint], Expr]]:
        lowers = [variable - c.expr for c in constraints if _weight(c, variable) > 0]
        uppers = [variable + c.expr for c in constraints if _weight(c, variable) < 0]
        rest = [c for c in constraints if not _weight(c, variable)]
        if not (lowers and uppers):
            raise sets.TooHard("a variable has no bound")
        for i, lower in enumerate(lowers):
            # Of equal bounds the first counts, so that the cases do not overlap.
            greatest = [Constraint(lower - other - int(k < i)) for k, other in enumerate(lowers)]
            for j, upper in enumerate(uppers):
                least = [Constraint(other - upper - int(k < j)) for k, other in enumerate(uppers)]
                case = [*rest, *greatest, *least, Constraint(upper - lower)]
                if not _as_set(case).is_empty():
                    total = _sum_over(polynomial, variable, lower, upper)
                    yield from self.sum(case, [v for v in variables if v != variable], total)
