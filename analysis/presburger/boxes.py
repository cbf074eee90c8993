"""Boxes around a set: its bounds in each dimension, as maps and as constants."""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import CeilDiv, Expr
from polyregion.affine.algebra.simplify import simplify

from . import sets
from .from_isl import floor_of, to_sympy

_AT_LEAST, _AT_MOST = isl.Map("{ [a] -> [b] : b >= a }"), isl.Map("{ [a] -> [b] : b <= a }")


def shadow(points: isl.Set, dimension: int) -> isl.Set:
    """The values that one dimension takes."""
    after = points.dim(sets.SET) - dimension - 1
    return points.project_out(sets.SET, dimension + 1, after).project_out(sets.SET, 0, dimension).coalesce()


def bounding_box(points: isl.Set) -> isl.Set:
    """The smallest box around the set, for each value of the parameters."""
    box = points.params().from_params()
    for dimension in range(points.dim(sets.SET)):
        line = shadow(points, dimension)
        box = box.flat_product((line.apply(_AT_LEAST) & line.apply(_AT_MOST)).coalesce())
    return box.coalesce()


def up_to_greatest(points: isl.Set) -> isl.Set:
    """The bounding box without its lower bounds."""
    box = points.params().from_params()
    for dimension in range(points.dim(sets.SET)):
        box = box.flat_product(shadow(points, dimension).apply(_AT_MOST).coalesce())
    return box.coalesce()


def greatest_span(points: isl.Set, dimension: int) -> int | None:
    """The longest that the box is in one dimension, over all parameter values. None is unbounded."""
    line = shadow(points, dimension)
    if line.is_empty():
        return 0
    longest = sets.span(isl.Map.from_domain_and_range(line, line).deltas(), 0)[1]
    return None if longest is None else longest + 1


def bounds(points: isl.Set, dimension: int) -> tuple[Sequence[Expr], Sequence[Expr]]:
    """Expressions that each value is at least, and expressions that each is below."""
    line = shadow(points, dimension)
    if line.is_empty():
        return [sympy.S.Zero], [sympy.S.Zero]
    lowers, uppers, variable = [], [], sympy.Dummy()
    for constraint in line.remove_divs().polyhedral_hull().get_constraints():
        expr = to_sympy(constraint.get_aff(), [variable])
        for side in (expr, -expr) if constraint.is_equality() else (expr,):
            weight, rest = side.coeff(variable), side.xreplace({variable: 0})
            if weight > 0:
                lowers.append(simplify(CeilDiv(-rest, weight)))
            elif weight < 0:
                uppers.append(simplify(floor_of(rest / -weight) + 1))
    if line.is_bounded():
        # One formula for the extreme value is tight, where the hull rounds outward.
        least, most = (
            extreme.coalesce().gist(line.params()).get_pieces()
            for extreme in (line.dim_min(0), line.dim_max(0))
        )
        lowers = [simplify(floor_of(to_sympy(least[0][1])))] if len(least) == 1 else lowers
        uppers = [simplify(floor_of(to_sympy(most[0][1])) + 1)] if len(most) == 1 else uppers
    return lowers, uppers
