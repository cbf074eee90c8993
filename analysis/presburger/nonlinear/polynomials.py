"""Sparse polynomials with integer coefficients, over numbered variables.

Unlike a term, one has no interval and is not interned, so the many that elimination discards are cheap.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, product
from math import prod
from typing import TypeAlias

#: A product of variables, as their numbers in descending order. `()` is 1.
Power: TypeAlias = tuple[int, ...]
#: A polynomial without its constant, as a key.
Direction: TypeAlias = frozenset[tuple[Power, int]]

#: How many combinations of values are tried to find the remainders that a polynomial leaves.
_MAX_RESIDUES = 64


class Polynomial:
    __slots__ = ("_direction", "_variables", "degree", "weights")

    def __init__(self, weights: dict[Power, int]) -> None:
        #: None of them is 0.
        self.weights = weights
        self.degree = max(map(len, weights), default=0)
        self._variables: frozenset[int] | None = None
        self._direction: Direction | None = None

    @classmethod
    def of(cls, constant: int) -> Polynomial:
        return cls({(): constant} if constant else {})

    @classmethod
    def variable(cls, number: int) -> Polynomial:
        return cls({(number,): 1})

    @classmethod
    def sum(cls, summands: Iterable[tuple[Power, int]]) -> Polynomial:
        total: dict[Power, int] = {}
        for power, weight in summands:
            total[power] = total.get(power, 0) + weight
        return cls({power: weight for power, weight in total.items() if weight})

    @property
    def constant(self) -> int:
        return self.weights.get((), 0)

    @property
    def value(self) -> int | None:
        """Its value, if it is a constant."""
        return None if self.degree else self.constant

    @property
    def variables(self) -> frozenset[int]:
        if self._variables is None:
            self._variables = frozenset(chain.from_iterable(self.weights))
        return self._variables

    @property
    def direction(self) -> Direction:
        if self._direction is None:
            self._direction = frozenset(self.weights.items() - {((), self.constant)})
        return self._direction

    def __add__(self, other: Polynomial | int) -> Polynomial:
        total = self.weights.copy()
        for power, weight in [((), other)] if isinstance(other, int) else other.weights.items():
            if added := total.pop(power, 0) + weight:
                total[power] = added
        return Polynomial(total)

    def __neg__(self) -> Polynomial:
        return Polynomial({power: -weight for power, weight in self.weights.items()})

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial({power: weight * other for power, weight in self.weights.items() if other})
        if not other.degree:
            return self if other.constant == 1 else self * other.constant
        pairs = ((left, right) for left in self.weights.items() for right in other.weights.items())
        return Polynomial.sum((_times(a, b), v * w) for (a, v), (b, w) in pairs)

    def __repr__(self) -> str:
        summands = ("*".join([str(w), *(f"x{k}" for k in power)]) for power, w in self.weights.items())
        return " + ".join(summands) or "0"

    def coefficients(self, variable: int) -> list[Polynomial]:
        """Those of the variable's powers, from the 0th: `i * n + j` in `i` is `[j, n]`."""
        found: list[dict[Power, int]] = [{}]
        for power, weight in self.weights.items():
            if variable not in power:
                found[0][power] = weight
                continue
            exponent = power.count(variable)
            while len(found) <= exponent:
                found.append({})
            found[exponent][_over(power, (variable,) * exponent)] = weight
        return list(map(Polynomial, found))

    def substituted(self, variable: int, value: Polynomial) -> Polynomial:
        if variable not in self.variables:
            return self
        *lower, result = self.coefficients(variable)
        for coefficient in reversed(lower):
            result = result * value + coefficient
        return result

    def common_power(self) -> Power:
        """The greatest product of variables that divides every summand but the constant."""
        first, *others = [power for power in self.weights if power] or [()]
        for other in others:
            first = _over(first, _over(first, other))
        return first

    def residues(self, modulus: int) -> Sequence[int]:
        """Remainders, from the least that it may leave to the greatest: `i * i + i` leaves only 0 by 2."""
        variables = sorted(self.variables)
        if self.degree < 2 or modulus ** len(variables) > _MAX_RESIDUES:
            return 0, modulus - 1
        found = set()
        for values in product(range(modulus), repeat=len(variables)):
            value_of = dict(zip(variables, values, strict=True)).__getitem__
            found.add(sum(w * prod(map(value_of, power)) for power, w in self.weights.items()) % modulus)
        return sorted(found)

    def __divmod__(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """q and r with `self = q * divisor + r`, where the divisor's leading summand divides none of r's."""
        lead = max(divisor.weights, key=_rank)
        scale = divisor.weights[lead]
        quotient, rest = Polynomial({}), self
        while divisible := [p for p, w in rest.weights.items() if w % scale == 0 and _divides(lead, p)]:
            power = max(divisible, key=_rank)
            step = Polynomial({_over(power, lead): rest.weights[power] // scale})
            quotient, rest = quotient + step, rest - step * divisor
        return quotient, rest


def _rank(power: Power) -> tuple[int, Power]:
    return len(power), power


def _times(left: Power, right: Power) -> Power:
    return tuple(sorted(left + right, reverse=True)) if left and right else left or right


def _over(power: Power, divisor: Power) -> Power:
    """`power` without those factors of `divisor` that it has."""
    if not divisor:
        return power
    rest = list(power)
    for variable in divisor:
        if variable in rest:
            rest.remove(variable)
    return tuple(rest)


def _divides(divisor: Power, power: Power) -> bool:
    return len(_over(power, divisor)) == len(power) - len(divisor)
