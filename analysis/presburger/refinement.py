"""Whether conditions can hold together, by one convex case at a time.

As an isl set, each disjunction, minimum and choice multiplies the pieces. Here a minimum or a choice is a
variable, and a disjunction is left out, until a point of the polyhedron is wrong about it. Only then is it
split into its cases. A product is a variable of its own throughout, as it is to isl.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import islpy as isl

from . import sets
from .conditions import (
    All,
    Choice,
    Condition,
    IsZero,
    NonNegative,
    Not,
    all_of,
    conjuncts,
    negation,
)
from .points import NotEvaluated, Point
from .terms import Atom, Minimum, Quotient, Remainder, Term, intern
from .to_isl import Converter

_MAX_CASES = 200
#: A wider interval says little, and large numbers slow isl down.
_MODEST = 1 << 20
_NO_DIMENSIONS = isl.BasicSet("{ [] }")


class _Case(NamedTuple):
    """A polyhedron with a dimension for each of `columns`, and what is still to be said of its points."""

    points: isl.BasicSet
    columns: dict[Atom, int]
    undefined: tuple[Atom, ...]
    waiting: tuple[Condition, ...]

    def where(self, conditions: Iterable[Condition], is_urgent: bool = True) -> _Case:
        """Unless it `is_urgent`, even a comparison waits if it has a minimum or a choice."""
        columns, undefined, waiting = dict(self.columns), list(self.undefined), list(self.waiting)
        pending, rows = list(conjuncts(conditions)), []
        for part in pending:
            if not (isinstance(part, NonNegative | IsZero) and (is_urgent or _is_linear(part.terms[0]))):
                waiting.append(part)
                continue
            rows.append(part)
            for atom, _ in part.terms[0].parts:
                if atom not in columns:
                    columns[atom] = len(columns)
                    pending += _convex_facts(atom)
                    undefined += [atom] if isinstance(atom, Choice | Minimum) else []
        points = self.points.add_dims(sets.SET, len(columns) - len(self.columns))
        return _Case(_with_rows(points, columns, rows), columns, tuple(undefined), tuple(waiting))


class Refinement:
    """For several questions under the same conditions."""

    def __init__(self, converter: Converter, conditions: Iterable[Condition], leaves: Set[Atom]) -> None:
        self._converter = converter
        self._leaves = leaves
        self._given = [*conjuncts((*self._facts(leaves), *conditions))]
        self._start = _Case(_NO_DIMENSIONS, {}, (), ()).where(self._given, is_urgent=False)

    def _facts(self, leaves: Set[Atom]) -> list[Condition]:
        return list(map(self._converter.fact, sorted(leaves, key=lambda leaf: leaf.serial)))

    def point(self, *conditions: Condition) -> Point | None:
        """One at which these hold too. None is a proof that there is none. Raises NotEvaluated."""
        added = frozenset().union(*(condition.leaves for condition in conditions)) - self._leaves
        goals = [*self._facts(added), *conditions]
        pending = [(self._start, goals)]
        for _ in range(_MAX_CASES):
            if not pending:
                return None
            outer, more = pending.pop()
            case = outer.where(more)
            sample = case.points.sample_point()
            if sample.is_void():
                continue
            values = {
                atom: sets.number(sample.get_coordinate_val(sets.SET, column)) or 0
                for atom, column in case.columns.items()
            }
            point = self._converter.points.at({a: value for a, value in values.items() if _is_variable(a)})
            if all(map(point.meets, goals)) and all(map(point.meets, self._given)):
                return point
            rest, options = _split(case, point, values)
            pending += [(rest, [option]) for option in reversed(options)]
        raise NotEvaluated


def _split(case: _Case, point: Point, values: dict[Atom, int]) -> tuple[_Case, Sequence[Condition]]:
    """The cases of something that the polyhedron is wrong about at `point`, and what is left to wait."""
    for atom in case.undefined:
        if values[atom] != point.value(atom.term):
            rest = tuple(other for other in case.undefined if other is not atom)
            return case._replace(undefined=rest), _definitions(atom)
    broken = next(part for part in reversed(case.waiting) if not point.meets(part))
    waiting = tuple(part for part in case.waiting if part is not broken)
    return case._replace(waiting=waiting), _options(point, broken)


def _definitions(atom: Atom) -> list[Condition]:
    is_operand = [IsZero([atom.term - operand]) for operand in atom.operands]
    if not isinstance(atom, Choice):
        return [*is_operand]
    return [all_of(pair) for pair in zip((atom.condition, negation(atom.condition)), is_operand, strict=True)]


def _options(point: Point, condition: Condition) -> list[Condition]:
    """Simpler conditions, of which one holds wherever it does."""
    if isinstance(condition, NonNegative | IsZero):
        return [condition]
    if not isinstance(condition, Not):
        return [point.written_out(condition)]
    [inner] = condition.parts
    if isinstance(inner, IsZero):
        return [NonNegative([side - 1]) for side in (inner.terms[0], -inner.terms[0])]
    if isinstance(inner, All):
        return list(map(negation, inner.parts))
    return [negation(point.written_out(inner))]


def _is_variable(atom: Atom) -> bool:
    return atom.is_unknown or not atom.operands


def _is_linear(term: Term) -> bool:
    return all(_is_variable(atom) for atom, _ in term.parts)


def _convex_facts(atom: Atom) -> list[Condition]:
    """All that defines a quotient or a remainder, and what holds in each case of another operation."""
    if _is_variable(atom):
        return []
    if isinstance(atom, Remainder):
        quotient = intern(Quotient, atom.operands[0], atom.divisor)
        return [IsZero([atom.operands[0] - quotient.term * atom.divisor - atom.term])]
    if isinstance(atom, Quotient):
        rest = atom.operands[0] - atom.term * atom.divisor
        return [NonNegative([rest]), NonNegative([-rest + (atom.divisor - 1)])]
    sides = [operand - atom.term for operand in atom.operands] if isinstance(atom, Minimum) else []
    if abs(atom.low) < _MODEST:
        sides.append(atom.term - atom.low)
    if abs(atom.high) < _MODEST:
        sides.append(-atom.term + atom.high)
    return [NonNegative([side]) for side in sides]


def _with_rows(points: isl.BasicSet, columns: dict[Atom, int], rows: Sequence[Condition]) -> isl.BasicSet:
    space = points.get_local_space()
    for row in rows:
        [side] = row.terms
        make = isl.Constraint.alloc_equality if isinstance(row, IsZero) else isl.Constraint.alloc_inequality
        constraint = make(space).set_constant_val(sets.val(side.constant))
        for atom, weight in side.parts:
            constraint = constraint.set_coefficient_val(sets.SET, columns[atom], sets.val(weight))
        points = points.add_constraint(constraint)
    return points
