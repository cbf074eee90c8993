"""The parameter values with which conditions can hold, as sets over the parameters and their products.

`i * m + j >= size`, for some i below n and j below m, comes out as `n * m > size` with n and m positive.
isl sees `n * m` there as one more variable.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import islpy as isl

from .. import sets, to_conditions
from ..conditions import Choice, Condition, all_of, any_of
from ..terms import (
    Atom,
    Division,
    Minimum,
    Monomial,
    Role,
    Term,
    Variable,
    combination,
    floordiv,
    is_parametric,
    product,
)
from ..to_isl import Converter
from .cases import Case
from .covers import Conjunction, Simplifier
from .elimination import Shadow, Step, shadows
from .polynomials import Polynomial
from .prover import PROOF_STEPS, is_refuted, unrefuted
from .systems import Fuel, OutOfFuel, System

#: A condition with more cases is of no use to a reader, and slow in all that follows.
_MAX_CASES = 8


class Projection(NamedTuple):
    """The conditions can hold at each point of `least`, and at none outside `most`."""

    least: isl.Set
    most: isl.Set

    @property
    def is_exact(self) -> bool:
        return self.least is self.most


def project(converter: Converter, context: Condition, conditions: Iterable[Condition]) -> Projection | None:
    """It is right wherever `context` holds. None if it takes too many steps.

    A quotient by 0 has whichever value makes the conditions hold.
    """
    exact: list[Conjunction] = []
    inexact: list[Conjunction] = []
    try:
        whole = Case.of(converter, (context, *conditions), Fuel(2 * PROOF_STEPS))
        for case in unrefuted([whole], is_refuted):
            for piece, is_exact in _Projector(case).pieces():
                (exact if is_exact else inexact).append(piece)
    except OutOfFuel:
        return None
    simplifier = Simplifier(converter, context)
    exact = simplifier.union(exact)
    if len(exact) > _MAX_CASES:
        return None
    least = converter.condition(any_of(map(all_of, exact))).drop_unused_params()
    if not inexact:
        return Projection(least, least)
    cases = simplifier.union(exact + inexact)
    if len(cases) > _MAX_CASES:
        return None
    return Projection(least, converter.condition(any_of(map(all_of, cases))).drop_unused_params())


class _Projector:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._vocabulary = case.vocabulary
        self._free: dict[int, Term] = {}
        self._kept: dict[int, bool] = {}

    def pieces(self) -> Iterator[tuple[Conjunction, bool]]:
        """Cases that cover the projection, each with whether all of it is in the projection."""
        converter, atoms = self._vocabulary.converter, self._vocabulary.atoms
        is_known = not any(
            isinstance(atoms[k], Monomial) and not self._is_kept(k) for k in self._case.defined
        )
        for shadow in shadows(self._case.system, self._is_kept, self._take):
            if not shadow.system.is_tame:
                raise OutOfFuel
            sides = list(map(self._term, shadow.system.facts))
            points = sets.both(sets.UNIVERSE, *(converter.term(side).nonneg_set() for side in sides))
            free = [leaf.name for term in self._free.values() for leaf in term.leaves]
            terms = {leaf.name: leaf.term for side in sides for leaf in side.leaves}
            if not points.is_empty():
                for piece in to_conditions.conjunctions(sets.without(points, free), terms):
                    yield piece, is_known and shadow.is_exact

    def _is_kept(self, variable: int) -> bool:
        if variable not in self._kept:
            atom = self._vocabulary.atoms[variable]
            self._kept[variable] = (
                is_parametric(atom) and not isinstance(atom, Minimum) and self._is_plain(atom)
            )
        return self._kept[variable]

    def _is_plain(self, atom: Atom) -> bool:
        """Whether it has a value in this case, and can be written without a condition."""
        if isinstance(atom, Choice):
            return False
        if isinstance(atom, Division) and atom.operands[1] in self._case.zero_divisors:
            return False
        return all(self._is_plain(inner) for operand in atom.operands for inner, _ in operand.parts)

    def _term(self, polynomial: Polynomial) -> Term:
        summands = ((product(map(self._value, power)), w) for power, w in polynomial.weights.items())
        return combination(0, summands)

    def _value(self, variable: int) -> Term:
        if self._is_kept(variable):
            return self._vocabulary.atoms[variable].term
        if variable not in self._free:
            self._free[variable] = Variable(Role.LOCAL).term
        return self._free[variable]

    def _take(self, step: Step) -> Iterator[Shadow]:
        """Where a rational may fit between two bounds and no integer, divide out one of them if possible."""
        for shadow in step.take():
            unproved = [fact for fact in shadow.exact_if if not _follows(shadow.system, fact)]
            if not unproved:
                yield shadow
            elif step.divide_out(self._quotient):
                yield from step.take()
            else:
                yield shadow._replace(is_exact=False)
                yield shadow._replace(system=shadow.system.plus(unproved))

    def _quotient(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
        if not all(map(self._is_kept, dividend.variables | divisor.variables)):
            return None
        return self._vocabulary.polynomial(floordiv(self._term(dividend), self._term(divisor)))


def _follows(system: System, fact: Polynomial) -> bool:
    return system.plainly_implies(fact) or is_refuted(system.plus([-fact - 1]))
