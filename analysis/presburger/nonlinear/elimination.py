"""Fourier-Motzkin elimination, where a variable's coefficients are polynomials of known sign.

From `a * x >= l` and `b * x <= u`, with a and b positive, it follows that `b * l <= a * u`. Over the
integers that loses nothing if a or b is 1, so such variables go first. Where a sign is not known, each
sign is a case of its own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from .polynomials import Polynomial
from .systems import System, is_constant_bound


class Shadow(NamedTuple):
    """What a system says of the variables that are left."""

    system: System
    #: Whether each of its solutions that meets `exact_if` is part of a solution of the original.
    is_exact: bool = True
    exact_if: Sequence[Polynomial] = ()


class _Bound(NamedTuple):
    """`rest + scale * x >= 0` for a lower bound, and `rest - scale * x >= 0` for an upper one."""

    scale: Polynomial
    rest: Polynomial

    @property
    def is_unit(self) -> bool:
        return self.scale.value == 1

    @property
    def is_integral(self) -> bool:
        """Whether the value that it gives x is always an integer."""
        scale = self.scale.value
        return scale == 1 or (scale is not None and self.rest.residues(scale)[-1] == 0)


class _Quality(IntEnum):
    """Of eliminating a variable; less is better."""

    EXACT = 0
    ROUNDS = 1  # Exact over the rationals.
    SPLITS = 2  # A sign is not known.
    CURVED = 3  # The variable is squared.


def shadows(
    system: System,
    is_kept: Callable[[int], bool],
    take: Callable[[Step], Iterable[Shadow]] = lambda step: step.take(),
) -> Iterator[Shadow]:
    """Cases that cover the system, in whose products only kept variables are left. Raises OutOfFuel.

    A caller that needs to know which are exact must deal with `exact_if` in `take`.
    """
    pending = [(system, True)]
    while pending:
        system, is_exact = pending.pop()
        system = _simplified(system, is_kept)
        if system.is_plainly_empty:
            continue
        powers = (
            power for fact in system.facts if fact.degree > 1 for power in fact.weights if len(power) > 1
        )
        if all(is_kept(variable) for power in powers for variable in power):
            yield Shadow(system, is_exact)
            continue
        variables = {variable for fact in system.facts for variable in fact.variables}
        step = _best_step(system, [variable for variable in variables if not is_kept(variable)])
        pending += [(shadow.system, is_exact and shadow.is_exact) for shadow in take(step)]


def _simplified(system: System, is_kept: Callable[[int], bool]) -> System:
    """The same solutions, without the variables that an equation gives and with common factors cancelled."""
    while not system.is_plainly_empty:
        if solved := _solved(system, is_kept):
            kept = [fact for fact in system.facts if solved[0] not in fact.variables]
            new = [fact.substituted(*solved) for fact in system.facts if solved[0] in fact.variables]
        else:
            simpler = {fact: _cancelled(system, fact) for fact in system.facts}
            kept = [fact for fact, parts in simpler.items() if parts is None]
            if len(kept) == len(simpler):
                break
            new = [part for parts in simpler.values() for part in parts or ()]
        system = system.replaced(kept, new)
    return system


def _solved(system: System, is_kept: Callable[[int], bool]) -> tuple[int, Polynomial] | None:
    """A variable and its value. That of `k = m * q + r` is k, as q and r say more about the integers."""
    if not system.equations:
        return None
    powers = [power for fact in system.facts for power in fact.weights]
    candidates = []
    for equation in system.equations:
        for variable in equation.variables:
            rest, *scales = equation.coefficients(variable)
            if not is_kept(variable) and len(scales) == 1 and scales[0].value in (1, -1):
                products = sum(1 for power in powers if len(power) > 1 and variable in power)
                candidates.append(((products, variable), rest * -scales[0].constant))
    if not candidates:
        return None
    (_, variable), value = min(candidates, key=lambda candidate: candidate[0])
    return variable, value


def _cancelled(system: System, fact: Polynomial) -> list[Polynomial] | None:
    """Simpler facts that say as much, if any: for `m >= 0`, `m * (n - i) >= 1` is `m >= 1` and `n > i`."""
    if is_constant_bound(fact):
        return None
    if system.constant_bounds.imply(fact):
        return []
    if fact.degree < 2 or fact.constant not in (0, -1):
        return None
    for variable in fact.common_power():
        for factor in (Polynomial.variable(variable), -Polynomial.variable(variable)):
            if system.plainly_implies(factor - 1 - fact.constant):
                return [factor - 1, divmod(fact, factor)[0] + fact.constant]
    return None


def _best_step(system: System, variables: Collection[int]) -> Step:
    """Signs cost questions, so the first variable that is exact to eliminate is taken."""
    steps = []
    for variable in sorted(variables, key=_estimates(system).__getitem__):
        step = Step(system, variable)
        steps.append(step)
        if step.quality is _Quality.EXACT:
            return step
    return min(steps, key=lambda step: step.quality)


def _estimates(system: System) -> dict[int, tuple[int, ...]]:
    """Least for a variable that is seldom multiplied, makes few new facts and is of an inner loop."""
    degrees: dict[int, int] = {}
    lowers, uppers, scaled = Counter[int](), Counter[int](), Counter[int]()
    for fact in system.facts:
        multiplied: set[int] = set()
        for power, weight in fact.weights.items():
            if len(power) > 1 or abs(weight) > 1:
                multiplied.update(power)
                degrees.update((k, power.count(k)) for k in power if power.count(k) > degrees.get(k, 1))
        scaled.update(multiplied)
        for variable in fact.variables - multiplied:
            (lowers if fact.weights[variable,] > 0 else uppers)[variable] += 1
    estimates: dict[int, tuple[int, ...]] = {}
    for k in {*lowers, *uppers, *scaled}:
        growth = (lowers[k] + scaled[k]) * (uppers[k] + scaled[k]) - lowers[k] - uppers[k] - scaled[k]
        estimates[k] = degrees.get(k, 1), scaled[k], growth, -k
    return estimates


class Step:
    """The elimination of one variable."""

    def __init__(self, system: System, variable: int) -> None:
        self.system = system
        self.variable = variable
        #: The facts without the variable, and what is found out about its coefficients.
        self._untouched: list[Polynomial] = []
        self.others: list[Polynomial] = []
        self.lowers: list[_Bound] = []
        self.uppers: list[_Bound] = []
        self.curved: list[Polynomial] = []
        self.quality = _Quality.EXACT
        self._unsigned: Polynomial | None = None
        for fact in system.facts:
            if variable not in fact.variables:
                self._untouched.append(fact)
                continue
            rest, scale, *higher = fact.coefficients(variable)
            if higher:
                self.curved.append(fact)
            else:
                self._sort(scale, rest)
        if self.curved:
            self.quality = _Quality.CURVED
        elif self._unsigned or self._find_vanishing():
            self.quality = _Quality.SPLITS
        elif not any(all(bound.is_integral for bound in side) for side in (self.lowers, self.uppers)):
            self.quality = _Quality.ROUNDS

    def _sort(self, scale: Polynomial, rest: Polynomial) -> None:
        rises, falls = self._sign(scale)
        if rises and falls:
            self.others += [rest, scale, -scale]
        elif rises:
            self.lowers += self._rounded(_Bound(scale, rest))
        elif falls:
            self.uppers += self._rounded(_Bound(-scale, rest))
        else:
            self._unsigned = self._unsigned or scale

    def _sign(self, scale: Polynomial) -> tuple[bool, bool]:
        """Whether it is at least 0, and whether it is at most 0."""
        system = self.system
        if (value := scale.value) is not None:
            return value > 0, value < 0
        if system.plainly_implies(scale - 1):
            return True, False
        if system.plainly_implies(-scale - 1):
            return False, True
        return system.implies(scale), system.implies(-scale)

    def _rounded(self, bound: _Bound) -> list[_Bound]:
        """`m * x + m * e + r >= 0`, where `r < m`, gives `x + e >= 0`. If `r >= 0`, it says no more."""
        system, scale = self.system, bound.scale
        if scale.value is not None or not system.implies(scale - 1):
            return [bound]
        quotient, remainder = divmod(bound.rest, scale)
        for carry in (-1, 0, 1):
            if system.implies(scale * (carry + 1) - remainder - 1):
                unit = _Bound(Polynomial.of(1), quotient + carry)
                if system.implies(remainder - scale * carry):
                    # The unit bound stands for the other only with what was used to show that.
                    self.others += [scale - 1, remainder - scale * carry, scale * (carry + 1) - remainder - 1]
                    return [unit]
                return [unit, bound]
        return [bound]

    def _find_vanishing(self) -> bool:
        """A bound whose scale may be 0 is lost there, unless it is paired with a unit bound."""
        for own, opposite in ((self.lowers, self.uppers), (self.uppers, self.lowers)):
            if not any(bound.is_unit for bound in opposite):
                for bound in (bound for bound in own if bound.scale.value is None):
                    if not self.system.implies(bound.scale - 1):
                        self._unsigned = bound.scale
                        return True
                    self.others.append(bound.scale - 1)
        return False

    def take(self) -> Iterator[Shadow]:
        if self._unsigned:
            scale = self._unsigned
            for case in ([-scale - 1], [scale, -scale], [scale - 1]):
                system = self.system.plus(case)
                if not system.is_empty():
                    yield Shadow(system)
            return
        facts, exact_if = list(self.others), []
        facts += [bound.scale for bound in (*self.lowers, *self.uppers) if bound.scale.value is None]
        for lower in self.lowers:
            for upper in self.uppers:
                shadow, dark_shadow = _paired(lower, upper)
                facts.append(shadow)
                if not (lower.is_integral or upper.is_integral):
                    exact_if += [dark_shadow, lower.scale - 1, upper.scale - 1]
        is_exact = self._eliminate_curved(facts)
        yield Shadow(self.system.replaced(self._untouched, facts), is_exact, exact_if)

    def divide_out(self, floor: Callable[[Polynomial, Polynomial], Polynomial | None]) -> bool:
        """Make `m * x <= u` into `x <= floor(u, m)` on all of one side, if `floor` can say each."""
        for bounds in (self.uppers, self.lowers):
            scaled = [bound for bound in bounds if not bound.is_unit]
            limits = [floor(bound.rest, bound.scale) for bound in scaled]
            if all(limits) and all(self.system.implies(bound.scale - 1) for bound in scaled):
                self.others += [bound.scale - 1 for bound in scaled]
                units = [bound for bound in bounds if bound.is_unit]
                bounds[:] = units + [_Bound(Polynomial.of(1), limit) for limit in limits if limit]
                return True
        return False

    def _eliminate_curved(self, facts: list[Polynomial]) -> bool:
        """Add each curved fact at each end at which it is no less. Returns whether that loses nothing."""
        is_exact = not self.curved
        for ends, sign in ((self.uppers, 1), (self.lowers, -1)):
            moved = [self._at_end(fact, end, sign) for fact in self.curved for end in ends if end.is_unit]
            facts += filter(None, moved)
            is_exact |= bool(ends) and all(end.is_unit for end in ends) and all(moved)
        return is_exact

    def _at_end(self, fact: Polynomial, end: _Bound, sign: int) -> Polynomial | None:
        value = end.rest * sign
        # Horner's scheme gives `fact = slope * (x - value) + at_end`.
        *lower, at_end = fact.coefficients(self.variable)
        slope = Polynomial({})
        for coefficient in reversed(lower):
            slope = slope * Polynomial.variable(self.variable) + at_end
            at_end = at_end * value + coefficient
        return at_end if self.system.implies(slope * sign) else None


def _paired(lower: _Bound, upper: _Bound) -> tuple[Polynomial, Polynomial]:
    """What must hold for a rational to lie between two bounds, and what is enough for an integer to."""
    for first, second in ((lower, upper), (upper, lower)):
        if second.is_unit:
            shadow = first.rest + second.rest * first.scale
            return shadow, shadow
    for first, second in ((lower, upper), (upper, lower)):
        ratio, rest = divmod(first.scale, second.scale)
        if not rest.weights:
            shadow = first.rest + second.rest * ratio
            return shadow, shadow - (second.scale - 1) * ratio
    shadow = lower.rest * upper.scale + upper.rest * lower.scale
    return shadow, shadow - (lower.scale - 1) * (upper.scale - 1)
