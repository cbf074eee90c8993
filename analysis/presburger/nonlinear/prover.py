"""Proves that conditions with products and quotients of variables cannot hold together."""

from __future__ import annotations

from collections.abc import Iterable

from ..conditions import Condition
from ..to_isl import Converter
from .cases import Case
from .elimination import shadows
from .systems import Fuel, OutOfFuel, System

#: The steps that one proof may take, each about the making of one polynomial.
PROOF_STEPS = 20_000


def refutes(converter: Converter, conditions: Iterable[Condition], steps: int = PROOF_STEPS) -> bool:
    """True is a proof. False says nothing. The conditions go from the outermost loop's to the goal."""
    try:
        pending = [Case.of(converter, conditions, Fuel(steps))]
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
