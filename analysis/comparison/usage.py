"""The elements of one memref that a trace writes, and those whose first values it reads.

This is array region analysis, bottom-up over the loops. With W for what is written and R for the reads that
no earlier write covers:

    a; b             W = W(a) + W(b)          R = R(a) + (R(b) - W(a))
    for i: a(i)      W = all W(i)             R = all (R(i) - W(j) for each j before i)

Every set has a lower and an upper bound, which are one object where it is exact. An unknown value stays a
variable for as long as it has one value, so that the two arms of a test on data add up to a certain write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import TRUE, in_range
from ..presburger.terms import Atom, Bound, NonAffine, Role, Variable, is_parametric
from ..presburger.to_isl import Converter
from .traces import Data, Repeat, Touch

_EARLIER = "earlier'"


def coordinates(rank: int) -> list[str]:
    """The variables for the subscripts of an element."""
    return [f"element'{k}" for k in range(rank)]


class Bounds(NamedTuple):
    """A set that holds all of `must` and nothing beyond `may`."""

    must: isl.Set
    may: isl.Set

    @property
    def is_exact(self) -> bool:
        return self.must is self.may

    def mapped(self, change: Callable[[isl.Set], isl.Set]) -> Bounds:
        if self is NOTHING:
            return self
        may = change(self.may)
        return Bounds(may if self.is_exact else change(self.must), may)

    def plus(self, other: Bounds) -> Bounds:
        if self is NOTHING or other is NOTHING:
            return other if self is NOTHING else self
        may = (self.may | other.may).coalesce()
        return Bounds(may if self.is_exact and other.is_exact else (self.must | other.must).coalesce(), may)

    def minus(self, other: Bounds) -> Bounds:
        if self is NOTHING or other is NOTHING:
            return self
        may = (self.may - other.must).coalesce()
        if may.is_empty():
            return NOTHING
        return Bounds(may if self.is_exact and other.is_exact else (self.must - other.may).coalesce(), may)


NOTHING = Bounds(sets.EMPTY, sets.EMPTY)


class Usage(NamedTuple):
    written: Bounds = NOTHING
    read_first: Bounds = NOTHING


class Folder:
    """Folds touches whose places are subscripts. `doubts` gathers why the answers may not be exact."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._unknowns: dict[Atom, Bound] = {}
        self.doubts: list[str] = []

    def usage(self, touches: Sequence[Touch]) -> Usage:
        """Over the parameters, products of parameters, and the `coordinates`."""
        written, read_first = self._sequence(touches, 0)
        return Usage(self._closed(written, 0), self._closed(read_first, 0))

    def reach(self, touch: Touch) -> isl.Set:
        """All that it may touch, in any iteration."""
        points = self._closed(self._elements(touch), 0).may
        return sets.without(points, [loop.name for loop in touch.loops])

    def _sequence(self, touches: Sequence[Touch], depth: int) -> Usage:
        written, read_first = Usage()
        for loop, group in groupby(touches, key=lambda touch: touch.loops[depth : depth + 1]):
            inside = list(group)
            steps: Iterable[Usage] = [self._loop(loop[0], inside)] if loop else map(self._single, inside)
            for step in steps:
                read_first = read_first.plus(step.read_first.minus(written))
                written = written.plus(step.written)
        return Usage(written, read_first)

    def _single(self, touch: Touch) -> Usage:
        elements = self._elements(touch)
        return Usage(elements if touch.writes else NOTHING, elements if touch.reads else NOTHING)

    def _loop(self, loop: Repeat, touches: Sequence[Touch]) -> Usage:
        def over_all(points: isl.Set) -> isl.Set:
            return sets.without(points, [loop.name]).coalesce()

        def before(points: isl.Set) -> isl.Set:
            order = sets.linear(-1, {loop.name: loop.sign, _EARLIER: -loop.sign}).nonneg_set()
            return sets.without(sets.renamed(points, {loop.name: _EARLIER}) & order, [_EARLIER]).coalesce()

        depth = loop.nesting
        written, read_first = (self._closed(each, depth) for each in self._sequence(touches, depth))
        ever_written = written.mapped(over_all)
        if read_first is NOTHING or written is NOTHING:
            return Usage(ever_written, read_first.mapped(over_all))
        if loop.sign:
            return Usage(ever_written, read_first.minus(written.mapped(before)).mapped(over_all))
        self.doubts.append("the order of iterations that wait for each other is not followed")
        return Usage(ever_written, read_first.minus(Bounds(sets.EMPTY, ever_written.may)).mapped(over_all))

    def _elements(self, touch: Touch) -> Bounds:
        converter, place = self._converter, touch.place
        conditions = [*touch.conditions, place.active if place else TRUE]
        index = place.subscripts if place else ()
        points = sets.both(sets.UNIVERSE, *map(converter.condition, conditions))
        for name, term in zip(coordinates(len(index)), index, strict=True):
            points &= converter.equation(name, term)
        if touch.doubt:
            self.doubts.append(touch.doubt)
        leaves = frozenset[Atom]().union(
            *(each.leaves for each in conditions), *(each.leaves for each in index)
        )
        for leaf in sorted(leaves, key=lambda leaf: leaf.serial):
            if leaf.is_unknown and not is_parametric(leaf):
                self._unknowns[leaf] = _depth(leaf)
        found = Bounds(sets.EMPTY if touch.doubt else points, points)
        if not (place and place.lanes):
            return found
        # A mask that is not known is one unknown, though each lane has a value of its own.
        lanes = [lane.name for lane in place.lanes]
        return self._closed(found, 0).mapped(lambda points: sets.without(points, lanes))

    def _closed(self, bounds: Bounds, depth: int) -> Bounds:
        """Without the unknowns from this depth inward: it `must` for all their values, and `may` for some."""
        present = {*sets.names_of(bounds.may), *sets.names_of(bounds.must)}
        inner = [leaf for leaf, own in self._unknowns.items() if own >= depth and leaf.name in present]
        if not inner:
            return bounds
        names = [leaf.name for leaf in inner]
        ranges = sets.both(*(self._converter.condition(in_range(leaf)) for leaf in inner))
        may, possible = (sets.without(side & ranges, names).coalesce() for side in (bounds.may, bounds.must))
        must = (possible - sets.without((possible & ranges) - bounds.must, names)).coalesce()
        if may <= must:
            return Bounds(may, may)
        self.doubts += map(_why_unknown, inner)
        return Bounds(must, may)


def _depth(leaf: Atom) -> Bound:
    """In how many loops it has one value for each iteration."""
    if isinstance(leaf, Data):
        return len(leaf.levels)
    if isinstance(leaf, Repeat):
        return leaf.nesting
    if isinstance(leaf, Variable):
        return 0 if leaf.role is Role.PARAMETER else inf
    return max(_depth(inner) for inner in leaf.leaves if not isinstance(inner, NonAffine))


PRODUCT = "it rests on a product or quotient of variables"


def _why_unknown(leaf: Atom) -> str:
    return f"{leaf.label} {leaf.why}" if isinstance(leaf, Data) else PRODUCT
