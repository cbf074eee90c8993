"""Picks one point of a set, a variable at a time, because isl's `lexmin` fails on some sets with strides."""

from __future__ import annotations

from collections.abc import Iterable

import islpy as isl

from . import sets
from .terms import NonAffine, Term
from .to_isl import Converter

#: A variable that stands for the value of a term.
PROBE = "probe'"


def preferring(points: isl.Set, wishes: Iterable[isl.Set]) -> isl.Set:
    """The points that meet each wish in turn, but for those wishes that would leave none."""
    for wish in wishes:
        if not (granted := points & wish).is_empty():
            points = granted
    return points


class Sampler:
    """A set that shrinks to one point as its variables are given values."""

    def __init__(self, converter: Converter, points: isl.Set) -> None:
        self.converter = converter
        self.points = points
        self.values: dict[str, int] = {}

    def fix(self, name: str, value: int) -> int:
        self.values[name] = value
        self.points = sets.at(self.points, name, value)
        return value

    def nearest(self, name: str) -> int:
        """The value nearest to 0."""
        if not sets.involves(self.points, name):
            return self.fix(name, 0)
        return self.fix(name, sets.nearest_to_zero(self.points, name))

    def first(self, name: str, sign: int = 1) -> int:
        """The least value, or the greatest if `sign` is -1, or failing that the one nearest to 0."""
        least, greatest = sets.extent(self.points, name)
        value = least if sign > 0 else greatest
        return self.nearest(name) if value is None else self.fix(name, value)

    def restrict(self, points: isl.Set, names: Iterable[str] | None = None) -> isl.Set:
        """`points` at the values so far, or at those of `names`."""
        present = set(sets.names_of(points))
        for name in self.values if names is None else names:
            if name in present:
                points = sets.at(points, name, self.values[name])
        return points

    def value(self, term: Term) -> int:
        if not term.parts:
            return term.constant
        for leaf in term.leaves:
            if isinstance(leaf, NonAffine) and leaf.name not in self.values:
                # A quotient by 0 has no value, and any will do.
                computed = leaf.rebuilt([Term(self.value(operand)) for operand in leaf.operands])
                self.values[leaf.name] = computed.value or 0
        return sets.nearest_to_zero(self.restrict(self.converter.equation(PROBE, term)), PROBE)
