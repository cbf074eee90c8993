"""Flat subscripts as rows and columns: `a[i * m + j]` is compared as `[i, j]`.

That is exact where the columns of all the accesses are proved to lie in one range of m values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from ..model.executions import Executions, has_products
from ..model.model import Model
from ..model.scopes import Scope, is_fixed_by
from ..presburger.conditions import Choice, Condition, NonNegative, negation
from ..presburger.nonlinear.cases import Vocabulary
from ..presburger.terms import Atom, Term, combination, product
from .coordinates import Cell

#: How many rows a column may be away from the one that dividing the subscript gives, as `m - 1 - j` is.
_CARRIES = (0, -1, 1)


class _Side(NamedTuple):
    """One access's subscript, and where it is used."""

    scope: Scope
    active: Condition
    term: Term


#: The subscripts that are compared, one for each access.
_Dimension: TypeAlias = Sequence[_Side]


class Delinearizer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._proofs: dict[_Side, bool] = {}
        self._chosen: dict[_Side, _Side] = {}

    def cells(self, scopes: Sequence[Scope], cells: Sequence[Cell]) -> tuple[Cell, Cell]:
        first, second = self.all_cells(scopes, cells)
        return first, second

    def all_cells(self, scopes: Sequence[Scope], cells: Sequence[Cell]) -> list[Cell]:
        """Cells of which two are equal exactly when the given two are, with fewer products if possible."""
        dimensions: list[_Dimension] = []
        for terms in zip(*(cell.terms for cell in cells), strict=True):
            dimensions += self._split(list(map(_Side, scopes, (cell.active for cell in cells), terms)))
        return [
            Cell(cell.active, tuple(sides[k].term for sides in dimensions)) for k, cell in enumerate(cells)
        ]

    def _split(self, sides: _Dimension) -> list[_Dimension]:
        if not any(has_products(side.term.leaves) for side in sides):
            return [sides]
        sides = list(map(self._without_choices, sides))
        sides = _shifted(sides, _common_offset(sides))
        for width in _row_widths(sides):
            for constant in dict.fromkeys((0, *(side.term.constant for side in sides))):
                found = (self._in_rows(side, width) for side in _shifted(sides, Term(constant)))
                split = [parts for parts in takewhile(bool, found) if parts]
                if len(split) == len(sides):
                    rows, columns = zip(*split, strict=True)
                    return [*self._split(rows), *self._split(columns)]
        return [sides]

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


def _common_offset(sides: _Dimension) -> Term:
    """What all add that is the same throughout the function."""
    shared = (part for part in sides[0].term.parts if all(part in side.term.parts for side in sides))
    return Term(0, tuple(part for part in shared if _is_invariant(part[0])))


def _shifted(sides: _Dimension, offset: Term) -> _Dimension:
    return [side._replace(term=side.term - offset) for side in sides]


def _row_widths(sides: _Dimension) -> Iterator[Term]:
    """What the variables are multiplied by, the simplest first: p and `m * p` in `(i * m + j) * p + k`."""
    widths: dict[Term, None] = {}
    for side in sides:
        strides: dict[Term, list[tuple[Term, int]]] = {}
        for atom, weight in side.term.parts:
            factors = atom.factors
            fixed = [factor for factor in factors if all(_is_invariant(a) for a, _ in factor.parts)]
            if varying := [factor for factor in factors if factor not in fixed]:
                strides.setdefault(product(varying), []).append((product(fixed), weight))
        for summands in strides.values():
            stride = combination(0, summands)
            if stride.parts:
                widths[_magnitude(stride)] = None
    return iter(sorted(widths, key=lambda width: (_degree(width), len(width.parts))))


def _magnitude(stride: Term) -> Term:
    """Of it and its negation, the one that is likelier to be positive."""
    if stride.low >= 0 or (stride.high > 0 and stride.parts[-1][1] > 0):
        return stride
    return -stride


def _degree(term: Term) -> int:
    return max(len(atom.factors) for atom, _ in term.parts)
