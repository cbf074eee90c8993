"""Proves that conditions with products and quotients of variables cannot hold together."""

from __future__ import annotations

from collections.abc import Iterable

from ..conditions import Condition
from ..to_isl import Converter
from .cases import Case
from .elimination import shadows
from .systems import Fuel, OutOfFuel, System

#: The steps that one proof may take, each about the making of one polynomial.
PROOF_STEPS = 6_000


def refutes(converter: Converter, conditions: Iterable[Condition], fuel: Fuel | None = None) -> bool:
    """True is a proof. False says nothing. The conditions go from the outermost loop's to the goal."""
    try:
        *given, goal = conditions
        pending = list(Case.of(converter, given, fuel or Fuel(PROOF_STEPS)).propagated().cases_of(goal))
        while pending:
            case = pending.pop().propagated()
            if is_refuted(case.system):
                continue
            if not case.open:
                return False
            pending += case.split()
    except OutOfFuel:
        return False
    return True


def is_refuted(system: System) -> bool:
    """Raises OutOfFuel."""
    return all(shadow.system.is_empty() for shadow in shadows(system, is_kept=lambda variable: False))
