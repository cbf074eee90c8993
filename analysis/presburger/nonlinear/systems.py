"""Conjunctions of polynomial inequalities over the integers, and what follows from one at little cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import gcd, inf
from typing import TypeAlias

import islpy as isl

from .. import sets
from ..terms import Interval, interval_product
from .polynomials import Polynomial, Power

#: A fact without its constant. Of two facts with one direction, only the tighter is kept.
_Direction: TypeAlias = frozenset[tuple[Power, int]]
_MAX_SUMMANDS = 48
_MAX_DEGREE = 8


class Fuel:
    """The steps that one question may still take. They are counted, so no answer depends on the clock."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfFuel


class OutOfFuel(Exception):
    """A question took more steps than it was given, or its polynomials grew too large."""


class System:
    """Each of its `facts` is a polynomial that is at least 0."""

    def __init__(self, facts: Iterable[Polynomial], fuel: Fuel) -> None:
        self.fuel = fuel
        self._facts: dict[_Direction, Polynomial] = {}
        #: Whether one fact is false, or two are opposed.
        self.is_plainly_empty = False
        #: Polynomials that are 0.
        self.equations: list[Polynomial] = []
        self._implied: dict[_Direction, bool] = {}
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
        direction = _direction(fact)
        if direction in self._facts and self._facts[direction].constant <= fact.constant:
            return
        self._facts[direction] = fact
        if opposite := self._facts.get(_direction(-fact)):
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

    def is_empty(self) -> bool:
        """Whether it has no solution even with each product as a variable. Exact if there is no product."""
        return self.is_plainly_empty or self._relaxation.is_empty()

    def implies(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` is seen to follow."""
        key = frozenset(goal.weights.items())
        if key not in self._implied:
            self._implied[key] = self.plainly_implies(goal) or self._implies(goal)
        return self._implied[key]

    def _implies(self, goal: Polynomial) -> bool:
        if goal.value is not None:
            return False
        if self._relaxation.implies(goal):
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

    def plainly_implies(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` is one of the facts, or follows from the variables' constant bounds."""
        known = self._facts.get(_direction(goal))
        return (known is not None and known.constant <= goal.constant) or self.bounds_imply(goal)

    def bounds_imply(self, goal: Polynomial) -> bool:
        """With each variable counted from its bound, no weight is negative: `n * m - m` for n from 1."""
        if self._least(goal) >= 0:
            return True
        if goal.degree < 2:
            return False
        for variable in sorted(goal.variables):
            low, high = self._bounds.get(variable, (-inf, inf))
            if low > -inf and (low >= 0 or high > 0):
                goal = goal.substituted(variable, Polynomial.variable(variable) + low) if low else goal
            elif high < inf:
                goal = goal.substituted(variable, -Polynomial.variable(variable) + high)
            else:
                return False
        return all(weight > 0 for weight in goal.weights.values())

    def _least(self, polynomial: Polynomial) -> float:
        total = 0
        for power, weight in polynomial.weights.items():
            interval: Interval = weight, weight
            for variable in power:
                interval = interval_product(interval, self._bounds.get(variable, (-inf, inf)))
            total += interval[0]
        return total

    @cached_property
    def _bounds(self) -> dict[int, Interval]:
        bounds: dict[int, Interval] = {}
        for fact in filter(is_constant_bound, self._facts.values()):
            [variable] = fact.variables
            low, high = bounds.get(variable, (-inf, inf))
            is_lower = fact.weights[variable,] > 0
            bounds[variable] = (-fact.constant, high) if is_lower else (low, fact.constant)
        return bounds

    @cached_property
    def _relaxation(self) -> _Relaxation:
        return _Relaxation(self.facts, self.fuel)


def _direction(fact: Polynomial) -> _Direction:
    return frozenset(summand for summand in fact.weights.items() if summand[0])


def is_constant_bound(fact: Polynomial) -> bool:
    """Whether it is such as `n >= 1`."""
    return sum(map(len, fact.weights)) == 1


class _Relaxation:
    """Facts as an isl set with a dimension for each product, which holds all their solutions and more."""

    #: What a question to isl costs, in steps.
    _COST = 4

    def __init__(self, facts: list[Polynomial], fuel: Fuel) -> None:
        powers = dict.fromkeys(power for fact in facts for power in fact.weights if power)
        self._columns = {power: column for column, power in enumerate(powers)}
        self._fuel = fuel
        self._zero = isl.Constraint.inequality_alloc(_local_space(len(powers)))
        self._points = isl.BasicSet.universe(self._zero.get_space())
        for fact in facts:
            self._points = self._where(fact)

    def _where(self, fact: Polynomial) -> isl.BasicSet:
        constraint = self._zero.set_constant_val(sets.val(fact.constant))
        for column, weight in self._entries(fact):
            constraint = constraint.set_coefficient_val(sets.SET, column, sets.val(weight))
        return self._points.add_constraint(constraint)

    def _entries(self, fact: Polynomial) -> Iterator[tuple[int, int]]:
        return ((self._columns[power], weight) for power, weight in fact.weights.items() if power)

    def is_empty(self) -> bool:
        self._fuel.spend(self._COST)
        return self._points.is_empty()

    def implies(self, goal: Polynomial) -> bool:
        if any(power and power not in self._columns for power in goal.weights):
            return False
        self._fuel.spend(self._COST)
        return self._where(-goal - 1).is_empty()


def _local_space(dimensions: int) -> isl.LocalSpace:
    return isl.LocalSpace.from_space(isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, dimensions))
