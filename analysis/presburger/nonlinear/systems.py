"""Conjunctions of polynomial inequalities over the integers, and what follows from one at little cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from math import gcd

import islpy as isl

from .. import sets
from .polynomials import Direction, Polynomial, Power
from .ranges import Ranges

_MAX_SUMMANDS = 48
_MAX_DEGREE = 8
#: The weights of a system that is tame, and those among them that are not 1 or -1.
_MAX_WEIGHTS = 200
_MAX_SCALED = 40


class Fuel:
    """The steps that one question may still take. They are counted, so no answer depends on the clock."""

    #: By all questions so far.
    spent = 0

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int = 1) -> None:
        Fuel.spent += steps
        self.steps -= steps
        if self.steps < 0:
            raise OutOfFuel

    @contextmanager
    def share(self, steps: int) -> Iterator[Fuel]:
        """At most so many of its steps, for one question among several."""
        given = max(0, min(self.steps, steps))
        part = Fuel(given)
        try:
            yield part
        finally:
            self.steps -= given - max(part.steps, 0)


class OutOfFuel(Exception):
    """A question took more steps than it was given, or its polynomials grew too large."""


class System:
    """Each of its `facts` is a polynomial that is at least 0."""

    def __init__(self, facts: Iterable[Polynomial], fuel: Fuel) -> None:
        self.fuel = fuel
        #: Of two facts with one direction, only the tighter is kept.
        self._facts: dict[Direction, Polynomial] = {}
        #: Whether one fact is false, or two are opposed.
        self.is_plainly_empty = False
        #: Polynomials that are 0.
        self.equations: list[Polynomial] = []
        self._implied: dict[tuple[Direction, int], bool] = {}
        for fact in facts:
            self._add(fact)

    def _add(self, fact: Polynomial) -> None:
        self.fuel.spend()
        if len(fact.weights) > _MAX_SUMMANDS or fact.degree > _MAX_DEGREE:
            raise OutOfFuel
        divisor = gcd(*(weight for power, weight in fact.weights.items() if power))
        if not divisor:
            self.is_plainly_empty |= fact.constant < 0
            return
        if divisor > 1:
            fact = Polynomial.sum((power, weight // divisor) for power, weight in fact.weights.items())
        direction = fact.direction
        if direction in self._facts and self._facts[direction].constant <= fact.constant:
            return
        self._facts[direction] = fact
        if opposite := self._facts.get((-fact).direction):
            slack = fact.constant + opposite.constant
            self.is_plainly_empty |= slack < 0
            if slack == 0:
                self.equations.append(fact)

    @property
    def facts(self) -> list[Polynomial]:
        return list(self._facts.values())

    def plus(self, facts: Iterable[Polynomial]) -> System:
        system = System((), self.fuel)
        system._facts, system.equations = dict(self._facts), list(self.equations)
        system.is_plainly_empty = self.is_plainly_empty
        for fact in facts:
            system._add(fact)
        return system

    def replaced(self, kept: Iterable[Polynomial], new: Iterable[Polynomial]) -> System:
        """With only some of its facts, and other ones."""
        system = System((), self.fuel)
        system._facts = {fact.direction: fact for fact in kept}
        both = system._facts.keys()
        system.equations = [e for e in self.equations if e.direction in both and (-e).direction in both]
        for fact in new:
            system._add(fact)
        return system

    def is_empty(self) -> bool:
        """Whether it is seen to have no solution even with each product as a variable."""
        if self.is_plainly_empty or self._relaxation.is_empty():
            return True
        is_linear = all(fact.degree == 1 for fact in self._facts.values())
        return is_linear and self.is_tame and _Relaxation(self.facts, self.fuel, is_rational=False).is_empty()

    @property
    def is_tame(self) -> bool:
        """Whether to ask isl about its integer points. With many large weights, that can take minutes."""
        weights = [abs(weight) for direction in self._facts for _, weight in direction]
        return sum(weight > 1 for weight in weights) <= _MAX_SCALED and len(weights) <= _MAX_WEIGHTS

    def implies(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` is seen to follow."""
        key = goal.direction, goal.constant
        if key not in self._implied:
            self._implied[key] = self.plainly_implies(goal) or self._implies(goal)
        return self._implied[key]

    def _implies(self, goal: Polynomial) -> bool:
        if goal.value is not None:
            return False
        if self._bounds_below(goal) and self._relaxation.implies(goal):
            return True
        common = goal.common_power()
        if goal.degree < 2 or not common or goal.constant < -1:
            return False
        # The product of two that are at least 0 is at least 0, and likewise with 1.
        factor = Polynomial.variable(common[0])
        cofactor, least = divmod(goal, factor)[0], max(0, -goal.constant)
        return any(
            self.implies(factor * sign - least) and self.implies(cofactor * sign - least) for sign in (1, -1)
        )

    def _bounds_below(self, goal: Polynomial) -> bool:
        """No sum of facts gives the goal unless each of its summands is in some fact with the same sign."""
        return all((power, weight > 0) in self._signs for power, weight in goal.direction)

    @cached_property
    def _signs(self) -> set[tuple[Power, bool]]:
        return {(power, weight > 0) for direction in self._facts for power, weight in direction}

    def plainly_implies(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` is one of the facts, or follows from the ranges that they give."""
        known = self._facts.get(goal.direction)
        return (known is not None and known.constant <= goal.constant) or self._ranges.imply(goal)

    @cached_property
    def constant_bounds(self) -> Ranges:
        return Ranges(filter(is_constant_bound, self._facts.values()))

    @cached_property
    def _ranges(self) -> Ranges:
        return self.constant_bounds.narrowed([fact for fact in self._facts.values() if fact.degree == 1])

    @cached_property
    def _relaxation(self) -> _Relaxation:
        return _Relaxation(self.facts, self.fuel, is_rational=True)


def is_constant_bound(fact: Polynomial) -> bool:
    """Whether it is such as `n >= 1`."""
    return fact.degree == 1 == len(fact.variables)


class _Relaxation:
    """Facts as an isl set with a dimension for each product, which holds all their solutions and more."""

    def __init__(self, facts: list[Polynomial], fuel: Fuel, is_rational: bool) -> None:
        powers = dict.fromkeys(power for fact in facts for power in fact.weights if power)
        self._columns = {power: column for column, power in enumerate(powers)}
        self._fuel = fuel
        #: Of a question to isl, in steps. Its time grows with the tableau and with the size of its entries.
        bits = max(
            (abs(weight).bit_length() for fact in facts for weight in fact.weights.values()), default=0
        )
        self._cost = 3 + (len(facts) * len(powers)) ** 2 * min(bits, 16) // 100_000
        self._points = _universe(len(powers), is_rational)
        self._zero = isl.Constraint.inequality_alloc(self._points.get_local_space())
        for fact in facts:
            self._points = self._where(fact)

    def _where(self, fact: Polynomial) -> isl.BasicSet:
        constraint = self._zero
        for power, weight in fact.weights.items():
            if power:
                constraint = constraint.set_coefficient_val(sets.SET, self._columns[power], _val(weight))
            else:
                constraint = constraint.set_constant_val(_val(weight))
        return self._points.add_constraint(constraint)

    def is_empty(self) -> bool:
        self._fuel.spend(self._cost)
        return self._points.is_empty()

    def implies(self, goal: Polynomial) -> bool:
        self._fuel.spend(self._cost)
        return self._where(-goal - 1).is_empty()


_val = lru_cache(maxsize=256)(sets.val)


@cache
def _universe(dimensions: int, is_rational: bool) -> isl.BasicSet:
    variables = ", ".join(f"x{k}" for k in range(dimensions))
    return isl.BasicSet(f"{{ {'rat: ' if is_rational else ''}[{variables}] }}")
