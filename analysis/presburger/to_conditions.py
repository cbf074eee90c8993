"""isl sets back to conditions on terms."""

from __future__ import annotations

from collections.abc import Mapping

import islpy as isl

from . import sets
from .conditions import Condition, IsZero, NonNegative, all_of, any_of
from .terms import Term, combination, floordiv

_DIV = isl.dim_type.div


def condition(points: isl.Set, terms: Mapping[str, Term]) -> Condition:
    """Exactly where the set holds the point whose coordinates, by name, are these terms."""
    return any_of(map(all_of, conjunctions(points, terms)))


def conjunctions(points: isl.Set, terms: Mapping[str, Term]) -> list[list[Condition]]:
    pieces = points.compute_divs().get_basic_sets()
    return [[constraint(part, terms) for part in piece.get_constraints()] for piece in pieces]


def constraint(written: isl.Constraint, terms: Mapping[str, Term]) -> Condition:
    side = _floor(written.get_aff(), terms)
    return IsZero([side]) if written.is_equality() else NonNegative([side])


def _floor(value: isl.Aff, terms: Mapping[str, Term]) -> Term:
    denominator = value.get_denominator_val()
    value = value.scale_val(denominator)
    summands = []
    for position in range(value.dim(sets.PARAM)):
        if weight := sets.number(value.get_coefficient_val(sets.PARAM, position)):
            summands.append((terms[value.get_dim_name(sets.PARAM, position) or ""], weight))
    for position in range(value.dim(_DIV)):
        if weight := sets.number(value.get_coefficient_val(_DIV, position)):
            summands.append((_floor(value.get_div(position), terms), weight))
    numerator = combination(sets.number(value.get_constant_val()) or 0, summands)
    return floordiv(numerator, sets.number(denominator) or 1)
