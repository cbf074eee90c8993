"""Finds real points of a set in which isl sees products and quotients of variables as variables.

With enough factors and all divisors pinned to numbers, each of those is affine in what is left. That part
of the set is a slice, and every point of a slice is real. Small numbers are tried first.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from math import prod
from typing import NamedTuple, TypeAlias

import islpy as isl

from .. import sets
from ..covers import union
from ..sampling import PROBE
from ..terms import Atom, Division, NonAffine, Role, Term, Unknown, Variable
from ..to_isl import Converter
from .systems import Fuel, OutOfFuel

#: The emptiness tests that one search may make.
SEARCH_STEPS = 600
#: After so many small values of a pin, its extremes are tried.
_SMALL_VALUES = 4
#: How many tries that find nothing count as much against a choice as one that is passed over.
_CHOICE_COST = 3
_MAX_MAGNITUDE = 1 << 64


class Slice(NamedTuple):
    """The real `points` of a set where the pins have these `values`."""

    points: isl.Set
    values: Mapping[Term, int]


#: Slices with one more pin, and None for each try that found nothing.
_Choices: TypeAlias = Iterator[Slice | None]


class Slicer:
    """Slices sets over some leaves. It likes best to pin the variables that are named in `fixed`."""

    def __init__(self, converter: Converter, leaves: Iterable[Atom], fixed: Collection[str] = ()) -> None:
        self.converter = converter
        self.products = sorted(
            (leaf for leaf in leaves if isinstance(leaf, NonAffine)), key=lambda leaf: leaf.serial
        )
        self._divisors = [leaf.operands[1] for leaf in self.products if isinstance(leaf, Division)]
        monomials = [leaf for leaf in self.products if not isinstance(leaf, Division)]
        uses = Counter([*self._divisors, *(factor for leaf in monomials for factor in leaf.operands)])
        order = sorted(
            uses, key=lambda term: (_is_free(term, fixed), _variability(term), term.depth, -uses[term])
        )
        #: For each product, the factors that make it affine, and the operand that it is then affine in.
        self._affine_in: dict[Atom, tuple[Sequence[Term], Term]] = {}
        for leaf in self.products:
            if isinstance(leaf, Division):
                self._affine_in[leaf] = [leaf.operands[1]], leaf.operands[0]
            else:
                *pinned, free = sorted(leaf.operands, key=order.index)
                self._affine_in[leaf] = pinned, free
        needed = {term for pinned, _ in self._affine_in.values() for term in pinned}
        self.pins = [term for term in order if term in needed]

    @property
    def pins_only_parameters(self) -> bool:
        """Whether a slice has, for each of its parameter values, all the real points that have those."""
        return not any(map(_variability, self.pins))

    def first(self, points: isl.Set, steps: int = SEARCH_STEPS) -> Slice | None:
        """A slice that is not empty, if one is found."""
        return next(self.slices(points, steps), None)

    def slices(self, points: isl.Set, steps: int = SEARCH_STEPS) -> Iterator[Slice]:
        """Some of those that are not empty. First come those whose pins are at their earliest choices."""
        fuel, ties = Fuel(steps), count()
        whole = iter([] if points.is_empty() else [Slice(points, {})])
        pending: list[tuple[int, int, _Choices]] = [(0, 0, whole)]
        with suppress(OutOfFuel):
            while pending:
                rank, _, choices = heapq.heappop(pending)
                for found in islice(choices, 1):
                    cost = _CHOICE_COST if found else 1
                    heapq.heappush(pending, (rank + cost, next(ties), choices))
                    if found and len(found.values) == len(self.pins):
                        yield found
                    elif found:
                        heapq.heappush(pending, (rank, next(ties), self._choices(found, fuel)))

    def all_of(self, points: isl.Set, limit: int) -> isl.Set | None:
        """Exactly the real points, if they lie in at most `limit` slices and none divides by 0."""
        found = [Slice(points, {})]
        for pin in self.pins:
            outers, found = found, []
            for outer in outers:
                if outer.points.is_empty():
                    continue
                low, high = sets.extent(outer.points & self.converter.equation(PROBE, pin), PROBE)
                if low is None or high is None or len(found) + high - low >= limit:
                    return None
                if pin in self._divisors and low <= 0 <= high:
                    return None
                for value in range(low, high + 1):
                    found.append(Slice(self._between(outer, pin, value, value), {**outer.values, pin: value}))
        return union(part.points for part in found)

    def at(self, points: isl.Set, values: Mapping[Term, int]) -> isl.Set:
        """The slice of another set where the pins have the same values."""
        so_far: dict[Term, int] = {}
        for pin, value in values.items():
            points = self._between(Slice(points, so_far), pin, value, value)
            so_far[pin] = value
        return points

    def _choices(self, outer: Slice, fuel: Fuel) -> _Choices:
        """Values of the next pin: small ones, its extremes, and then the least in each range that doubles."""
        pin = self.pins[len(outer.values)]
        if pin not in self._divisors:
            yield from self._nearest(outer, pin, 0, 0, fuel)
        signs, near = [1, -1], 1
        while signs and near < _MAX_MAGNITUDE:
            far = near if near < _SMALL_VALUES else 2 * near - 1
            for sign in list(signs):
                is_found = yield from self._nearest(outer, pin, sign * near, sign * far, fuel)
                if not is_found and (outer.points & self._nonnegative(pin * sign - far - 1)).is_empty():
                    signs.remove(sign)
            if near == _SMALL_VALUES and signs:
                for end in sets.extent(outer.points & self.converter.equation(PROBE, pin), PROBE):
                    if end is not None and abs(end) > _SMALL_VALUES:
                        yield from self._nearest(outer, pin, end, end, fuel)
            near = far + 1

    def _nearest(
        self, outer: Slice, pin: Term, near: int, far: int, fuel: Fuel
    ) -> Generator[Slice | None, None, bool]:
        """The first value from `near` to `far` that is left, by bisection. Returns whether there is one."""
        fuel.spend()
        points = self._between(outer, pin, min(near, far), max(near, far))
        if points.is_empty():
            yield None
            return False
        if near == far:
            yield Slice(points, {**outer.values, pin: near})
            return True
        step = 1 if far > near else -1
        middle = near + abs(far - near) // 2 * step
        if (yield from self._nearest(outer, pin, near, middle, fuel)):
            return True
        return (yield from self._nearest(outer, pin, middle + step, far, fuel))

    def _between(self, outer: Slice, pin: Term, low: int, high: int) -> isl.Set:
        """Where the pin is in `low..high`, with what that says of products that have no other pin left."""
        known = [self._zero(pin - low) if low == high else self._within(pin, Term(low), Term(high))]
        for leaf, (pinned, free) in self._affine_in.items():
            if pin not in pinned or any(term != pin and term not in outer.values for term in pinned):
                continue
            least, most = (prod(outer.values.get(term, end) for term in pinned) for end in (low, high))
            if isinstance(leaf, Division):
                if low == high:
                    known.append(self._zero(leaf.term - leaf.rebuilt([free, Term(low)])))
            elif low == high:
                known.append(self._zero(leaf.term - free * least))
            else:
                # No range has both signs, so the product of the pins lies between its values at the ends.
                ends = free * least, free * most
                known.append(self._within(leaf.term, *ends) | self._within(leaf.term, *reversed(ends)))
        return outer.points & sets.both(*known)

    def _within(self, term: Term, low: Term, high: Term) -> isl.Set:
        return self._nonnegative(term - low) & self._nonnegative(high - term)

    def _zero(self, term: Term) -> isl.Set:
        return self.converter.term(term).zero_set()

    def _nonnegative(self, term: Term) -> isl.Set:
        return self.converter.term(term).nonneg_set()


def _is_free(term: Term, fixed: Collection[str]) -> bool:
    return any(leaf.name not in fixed for leaf in term.leaves if not isinstance(leaf, NonAffine))


def _variability(term: Term) -> int:
    """0 if the parameters fix it, 1 if the iteration does, and otherwise 2."""
    if any(isinstance(leaf, Unknown) for leaf in term.leaves):
        return 2
    if any(isinstance(leaf, Variable) and leaf.role is not Role.PARAMETER for leaf in term.leaves):
        return 1
    return 0
