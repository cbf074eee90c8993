"""Affine maps whose arithmetic can overflow 64 bits.

MLIR gives that no meaning, Numba wraps and Python does not. So such a value is only known where it fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import sympy

from polyregion.affine import AffineMap, IntegerSet
from polyregion.affine.algebra.expressions import Division, Expr

from ...presburger import from_sympy
from ...presburger.conditions import Condition, all_of
from ...presburger.terms import Term
from .overflow import OrdinaryRanges, inside, signed_range

#: A map with a constant of this size may overflow even on ordinary operands.
LARGE_CONSTANT = 1 << 30


def where_it_fits(
    ordinary: OrdinaryRanges, source: AffineMap | IntegerSet, operands: Sequence[Term]
) -> list[Condition]:
    """For each result, where neither it nor any of its dividends overflows."""
    found = []
    for expr in source._expressions():
        sums = _sums(expr, source.num_dims, len(operands) - source.num_dims)
        terms = from_sympy.compiled(sums).results(operands)
        found.append(
            all_of(inside(term, signed_range(64)) for term in terms if ordinary.can_overflow(term, 64))
        )
    return found


@lru_cache(maxsize=4096)
def _sums(expr: Expr, num_dims: int, num_symbols: int) -> AffineMap:
    """The sums and products in `expr` whose value matters, and not only its low bits."""
    sums = [division.args[0] for division in sorted(expr.atoms(Division), key=sympy.default_sort_key)]
    sums.append(expr)
    return AffineMap(num_dims, num_symbols, tuple(each for each in sums if each.args))
