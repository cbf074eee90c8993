"""A range for each variable, and the signs of polynomials that follow from those alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import inf

from ..terms import Bound, Interval, interval_product
from .polynomials import Polynomial

_ANY: Interval = -inf, inf


class Ranges:
    """Each of the `bounds` is such as `n - 1`, and is at least 0."""

    def __init__(self, bounds: Iterable[Polynomial]) -> None:
        self._ranges: dict[int, Interval] = {}
        for fact in bounds:
            [variable] = fact.variables
            self._narrow(variable, fact.weights[variable,], fact.constant)

    def _narrow(self, variable: int, weight: int, rest: int) -> None:
        """By `weight * x + rest >= 0`."""
        low, high = self._ranges.get(variable, _ANY)
        if weight > 0:
            self._ranges[variable] = max(low, -(rest // weight)), high
        else:
            self._ranges[variable] = low, min(high, rest // -weight)

    def narrowed(self, linear_facts: Sequence[Polynomial]) -> Ranges:
        """With what one pass over these gives: `n >= 1` from `i >= 0` and `i < n`."""
        ranges = Ranges(())
        ranges._ranges = dict(self._ranges)
        for fact in linear_facts:
            if len(fact.variables) > 1:
                ranges._propagate(fact)
        return ranges

    def _propagate(self, fact: Polynomial) -> None:
        weights = {power[0]: weight for power, weight in fact.weights.items() if power}
        greatest = {k: max(end * w for end in self._ranges.get(k, _ANY)) for k, w in weights.items()}
        unbounded = [k for k, most in greatest.items() if most == inf]
        if len(unbounded) <= 1:
            for variable in unbounded or weights:
                rest = fact.constant + sum(most for k, most in greatest.items() if k != variable)
                self._narrow(variable, weights[variable], rest)

    def imply(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` wherever the variables are in their ranges, as far as that is plain."""
        return self._least(goal) >= 0 or (goal.degree > 1 and self._has_no_negative_weight(goal))

    def _least(self, polynomial: Polynomial) -> Bound:
        total = 0
        for power, weight in polynomial.weights.items():
            interval: Interval = 1, 1
            for position, variable in enumerate(power):
                own = self._ranges.get(variable, _ANY)
                interval = interval_product(interval, own) if position else own
            least = weight * (interval[0] if weight > 0 else interval[1])
            if least == -inf:
                return least
            total += least
        return total

    def _has_no_negative_weight(self, goal: Polynomial) -> bool:
        """With each variable counted from an end of its range: `n * m - m` for n from 1 is `n * m`."""
        ranges = {variable: self._ranges.get(variable, _ANY) for variable in sorted(goal.variables)}
        if _ANY in ranges.values():
            return False
        # Counting from a lower end leaves the weights of the highest powers as they are.
        highest = (weight for power, weight in goal.weights.items() if len(power) == goal.degree)
        if all(low >= 0 for low, _ in ranges.values()) and min(highest) < 0:
            return False
        for variable, (low, high) in ranges.items():
            if low > -inf and (low >= 0 or high > 0):
                goal = goal.substituted(variable, Polynomial.variable(variable) + low) if low else goal
            else:
                goal = goal.substituted(variable, -Polynomial.variable(variable) + high)
        return all(weight > 0 for weight in goal.weights.values())
