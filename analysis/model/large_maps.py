"""Affine maps whose arithmetic can overflow 64 bits.

MLIR gives that no meaning, Numba wraps and Python does not. So such a value is only known where it fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import sympy

from polyregion.affine import AffineMap, IntegerSet
from polyregion.affine.algebra.expressions import Division, Expr

from ..presburger import from_sympy
from ..presburger.conditions import Condition, all_of
from ..presburger.terms import Term
from .overflow import OrdinaryRanges, inside, signed_range

_LARGE = 1 << 30
_MAX_REMEMBERED = 1 << 16
#: By identity, as in `from_sympy`.
_is_large: dict[int, tuple[object, bool]] = {}


def has_large_constant(source: AffineMap | IntegerSet) -> bool:
    known = _is_large.get(id(source))
    if known is None:
        if len(_is_large) > _MAX_REMEMBERED:
            _is_large.clear()
        known = _is_large[id(source)] = source, any(map(_holds_large_constant, source._expressions()))
    return known[1]


def _holds_large_constant(expr: Expr) -> bool:
    if expr.is_Integer:
        return abs(int(expr)) >= _LARGE
    return any(map(_holds_large_constant, expr.args))


def where_it_fits(
    ordinary: OrdinaryRanges, source: AffineMap | IntegerSet, operands: Sequence[Term]
) -> list[Condition]:
    """For each result, where neither it nor any of its dividends overflows."""
    found = []
    for expr in source._expressions():
        sums = _sums(expr, source.num_dims, len(operands) - source.num_dims)
        terms = from_sympy.compiled(sums)(operands)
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
