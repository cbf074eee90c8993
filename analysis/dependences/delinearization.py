"""Flat subscripts as rows and columns: `a[i * m + j]` is compared as `[i, j]`.

That is exact where the columns of both accesses are proved to lie in one range of m values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from ..model.executions import Executions, has_products
from ..model.model import Model
from ..model.scopes import Scope, is_fixed_by
from ..presburger.conditions import Choice, Condition, NonNegative, negation
from ..presburger.nonlinear.cases import Vocabulary
from ..presburger.terms import Atom, Monomial, Term, combination, product
from .coordinates import Cell

#: How many rows a column may be away from the one that dividing the subscript gives, as `m - 1 - j` is.
_CARRIES = (0, -1, 1)


class _Side(NamedTuple):
    """One access's subscript, and where it is used."""

    scope: Scope
    active: Condition
    term: Term


_Pair: TypeAlias = tuple[_Side, _Side]


class Delinearizer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._proofs: dict[_Side, bool] = {}
        self._chosen: dict[_Side, _Side] = {}

    def cells(self, scopes: Sequence[Scope], cells: Sequence[Cell]) -> tuple[Cell, Cell]:
        """Two cells that are equal exactly when the given two are, with fewer products if possible."""
        first, second = cells
        pairs: list[_Pair] = []
        for one, other in zip(first.terms, second.terms, strict=True):
            pairs += self._split(
                (_Side(scopes[0], first.active, one), _Side(scopes[1], second.active, other))
            )
        ones, others = (tuple(pair[k].term for pair in pairs) for k in (0, 1))
        return Cell(first.active, ones), Cell(second.active, others)

    def _split(self, pair: _Pair) -> list[_Pair]:
        if not any(has_products(side.term.leaves) for side in pair):
            return [pair]
        pair = self._without_choices(pair[0]), self._without_choices(pair[1])
        pair = _shifted(pair, _common_offset(pair))
        for width in _row_widths(pair):
            for constant in dict.fromkeys((0, *(side.term.constant for side in pair))):
                first, second = (self._in_rows(side, width) for side in _shifted(pair, Term(constant)))
                if first and second:
                    return [*self._split((first[0], second[0])), *self._split((first[1], second[1]))]
        return [pair]

    def _without_choices(self, side: _Side) -> _Side:
        if side not in self._chosen:
            self._chosen[side] = self._choose(side)
        return self._chosen[side]

    def _choose(self, side: _Side) -> _Side:
        """With the branch that is always taken, as where an index might count from the end and never does."""
        for atom, weight in side.term.parts:
            if isinstance(atom, Choice):
                for branch, is_other in zip(
                    atom.operands, (negation(atom.condition), atom.condition), strict=True
                ):
                    if self._runs(side).where(is_other).is_refuted:
                        return self._choose(side._replace(term=side.term + (branch - atom.term) * weight))
        return side

    def _runs(self, side: _Side) -> Executions:
        return Executions.of(self._model.converter, side.scope, self._model.assumed).where(side.active)

    def _in_rows(self, side: _Side, width: Term) -> tuple[_Side, _Side] | None:
        """Its row and its column."""
        vocabulary = Vocabulary(self._model.converter)
        parts = divmod(vocabulary.polynomial(side.term), vocabulary.polynomial(width))
        quotient, remainder = map(vocabulary.term, parts)
        for carry in _CARRIES:
            column = remainder - width * carry
            if all(self._is_nonnegative(side._replace(term=term)) for term in (column, width - column - 1)):
                return side._replace(term=quotient + carry), side._replace(term=column)
        return None

    def _is_nonnegative(self, side: _Side) -> bool:
        if side not in self._proofs:
            self._proofs[side] = self._runs(side).where(NonNegative([-side.term - 1])).is_refuted
        return self._proofs[side]


def _is_invariant(atom: Atom) -> bool:
    return all(is_fixed_by(leaf, ()) for leaf in atom.leaves)


def _common_offset(pair: _Pair) -> Term:
    """What both add that is the same throughout the function."""
    first, second = (side.term for side in pair)
    return Term(0, tuple(part for part in first.parts if part in second.parts and _is_invariant(part[0])))


def _shifted(pair: _Pair, offset: Term) -> _Pair:
    first, second = pair
    return first._replace(term=first.term - offset), second._replace(term=second.term - offset)


def _row_widths(pair: _Pair) -> Iterator[Term]:
    """What the variables are multiplied by, the simplest first: p and `m * p` in `(i * m + j) * p + k`."""
    widths: dict[Term, None] = {}
    for side in pair:
        strides: dict[Term, list[tuple[Term, int]]] = {}
        for atom, weight in side.term.parts:
            factors = atom.operands if isinstance(atom, Monomial) else (atom.term,)
            fixed = [factor for factor in factors if all(_is_invariant(a) for a, _ in factor.parts)]
            if varying := [factor for factor in factors if factor not in fixed]:
                strides.setdefault(product(varying), []).append((product(fixed), weight))
        for summands in strides.values():
            stride = combination(0, summands)
            if stride.parts:
                widths[stride if stride.parts[-1][1] > 0 else -stride] = None
    return iter(sorted(widths, key=lambda width: (_degree(width), len(width.parts))))


def _degree(term: Term) -> int:
    return max(len(atom.operands) if isinstance(atom, Monomial) else 1 for atom, _ in term.parts)
