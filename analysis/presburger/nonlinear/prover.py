"""Proves that conditions with products and quotients of variables cannot hold together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from ..conditions import TRUE, Condition, conjuncts
from ..terms import Atom, Monomial
from ..to_isl import Converter
from .cases import Case
from .elimination import shadows
from .polynomials import Polynomial
from .systems import Fuel, OutOfFuel, System, is_constant_bound

#: The steps that one proof may take, each about the making of one polynomial.
PROOF_STEPS = 8_000


def refutes(converter: Converter, conditions: Iterable[Condition], fuel: Fuel | None = None) -> bool:
    """True is a proof. False says nothing. The conditions go from the outermost loop's to the goal."""
    *given, goal = TRUE, *conditions
    start = converter.points.find(given)
    if start and converter.points.near(start, (*given, goal)):
        return False
    fuel = fuel or Fuel(PROOF_STEPS)
    with suppress(OutOfFuel), fuel.share(fuel.steps // 2) as half:
        return _refutes(converter, given, goal, half, is_refuted)
    # The elimination was swamped. Try it on less: a shorter goal, and only facts about its variables.
    near = [part for part in conjuncts(given) if _variables(part) <= _variables(goal)]
    for facts in (near, given):
        with suppress(OutOfFuel), fuel.share(fuel.steps // 2) as half:
            if _refutes(converter, facts, goal, half, lambda system: is_refuted(_shortened(system))):
                return True
    return False


def _refutes(
    converter: Converter,
    given: Sequence[Condition],
    goal: Condition,
    fuel: Fuel,
    test: Callable[[System], bool],
) -> bool:
    cases = Case.of(converter, given, fuel).propagated().cases_of(goal)
    return next(unrefuted(cases, test), None) is None


def unrefuted(cases: Iterable[Case], test: Callable[[System], bool]) -> Iterator[Case]:
    """The parts of the cases that `test` does not refute, even with every disjunction split."""
    pending = list(cases)
    while pending:
        case = pending.pop().propagated()
        if test(case.system):
            continue
        if case.open:
            pending += case.split()
        else:
            yield case


def _shortened(system: System) -> System:
    """With its longest fact divided by others: `p = q * f + r` gives `r >= 0` if `f >= 0` and `q <= 0`."""
    if system.is_plainly_empty or not system.facts:
        return system
    *others, longest = sorted(system.facts, key=_size)
    # Dividing by `n >= 0` would throw away every summand that has n.
    divisors = [fact for fact in others if not is_constant_bound(fact)]
    while True:
        system.fuel.spend(len(divisors))
        divisions = sorted((divmod(longest, fact) for fact in divisors), key=lambda pair: _size(pair[1]))
        shorter = (
            rest for factor, rest in divisions if _size(rest) < _size(longest) and system.implies(-factor)
        )
        found = next(shorter, None)
        if found is None:
            return system.replaced(others, [longest])
        longest = found


def _size(polynomial: Polynomial) -> int:
    return sum(map(len, polynomial.weights))


def _variables(condition: Condition) -> set[Atom]:
    return {leaf for leaf in condition.leaves if not isinstance(leaf, Monomial)}


def is_refuted(system: System) -> bool:
    """Raises OutOfFuel."""
    return all(shadow.system.is_empty() for shadow in shadows(system, is_kept=lambda variable: False))
