"""Writes a set as few conjunctions of few constraints, so that a person can read it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import inf

import islpy as isl

from . import sets


@dataclass(frozen=True, eq=False)
class Case:
    """A conjunction, and the set where it holds."""

    constraints: list[isl.Constraint]
    points: isl.Set

    @classmethod
    def of(cls, constraints: list[isl.Constraint]) -> Case:
        pairs = ((isl.PwAff.from_aff(c.get_aff()), c.is_equality()) for c in constraints)
        parts = (side.zero_set() if is_equality else side.nonneg_set() for side, is_equality in pairs)
        return cls(constraints, sets.both(sets.UNIVERSE, *parts).drop_unused_params())

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(sets.names_of(self.points))

    @cached_property
    def _lower_limits(self) -> dict[frozenset[tuple[str, int]], int]:
        """The least value of each sum of weighted variables. Empty unless that is all that it says."""
        limits = {}
        for constraint in self.constraints:
            if constraint.is_equality() or constraint.dim(isl.dim_type.div):
                return {}
            constant, weights = sets.row_of(constraint)
            limits[frozenset(weights.items())] = -constant
        return limits if len(limits) == len(self.constraints) else {}

    def is_plainly_in(self, other: Case) -> bool:
        """Whether it has each of the other's constraints, or a tighter one."""
        own, others = self._lower_limits, other._lower_limits
        return bool(others) and all(own.get(side, -inf) >= least for side, least in others.items())

    def widened(self, inside: isl.Set, context: isl.Set) -> Case:
        """Without each constraint that it does not need in order to stay `inside`."""
        case = self
        # Small constants go first: those mostly only say that a loop runs at all.
        for constraint in sorted(self.constraints, key=lambda c: abs(sets.number(c.get_constant_val()) or 0)):
            wider = Case.of([other for other in case.constraints if other is not constraint])
            case = wider if wider.points & context <= inside else case
        return case


def union(parts: Iterable[isl.Set]) -> isl.Set:
    return reduce(isl.Set.union, parts, sets.EMPTY)


def size(cases: Sequence[Case]) -> int:
    return sum(len(case.constraints) for case in cases)


def cover(points: isl.Set, context: isl.Set) -> list[Case]:
    """Few cases, each of few constraints, whose union is `points` as far as `context` goes."""
    pieces = (points & context).coalesce().compute_divs().get_basic_sets()
    return _pruned(
        [Case.of(list(piece.get_constraints())).widened(points, context) for piece in pieces], context
    )


def _neighbours(case: Case, cases: Sequence[Case]) -> isl.Set:
    """The other cases that have a parameter in common with this one, or with one that has."""
    others = [other for other in cases if other is not case]
    near = case.names.union(*(other.names for other in others if other.names & case.names))
    return union(other.points for other in others if other.names & near)


def _pruned(cases: list[Case], context: isl.Set) -> list[Case]:
    for case in sorted(cases, key=lambda case: -len(case.constraints)):
        others = [other for other in cases if other is not case]
        if any(map(case.is_plainly_in, others)) or case.points & context <= _neighbours(case, cases):
            cases = others
    return cases


def merged(cases: list[Case], context: isl.Set) -> list[Case]:
    """The same union, with what one case makes needless in another left out."""
    cases = _pruned(cases, context)
    wider = []
    for case in cases:
        is_minimal = len(case.constraints) <= 1
        wider.append(case if is_minimal else case.widened(case.points | _neighbours(case, cases), context))
    return cases if size(wider) == size(cases) else _pruned(wider, context)
