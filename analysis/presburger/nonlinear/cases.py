"""Conditions as cases of polynomial facts. A disjunction is split only when that is asked for.

Every atom but a product is a variable, and its definition joins a case when a fact first mentions it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from .. import to_conditions
from ..conditions import (
    All,
    Choice,
    Condition,
    Exists,
    InSet,
    IsZero,
    NonNegative,
    Not,
    Substitution,
    all_of,
    any_of,
    negation,
)
from ..terms import (
    Atom,
    Division,
    Minimum,
    Monomial,
    Quotient,
    Remainder,
    Role,
    Term,
    Variable,
    combination,
    intern,
    product,
)
from ..to_isl import Converter
from .polynomials import Polynomial, Power
from .systems import Fuel, System


class Vocabulary:
    """Numbers the atoms of one question, in the order in which they are met."""

    def __init__(self, converter: Converter) -> None:
        self.converter = converter
        self.atoms: list[Atom] = []
        self._numbers: dict[Atom, int] = {}
        self._polynomials: dict[Term, Polynomial] = {}

    def polynomial(self, term: Term) -> Polynomial:
        if term not in self._polynomials:
            self._polynomials[term] = self._polynomial(term)
        return self._polynomials[term]

    def _polynomial(self, term: Term) -> Polynomial:
        summands: list[tuple[Power, int]] = [((), term.constant)]
        for atom, weight in term.parts:
            factors = [factor.atom for factor in atom.operands] if isinstance(atom, Monomial) else []
            known = [factor for factor in factors if factor]
            # A product that was too large to multiply out stays one variable.
            atoms = known if factors and len(known) == len(factors) else [atom]
            summands.append((tuple(sorted(map(self._number, atoms), reverse=True)), weight))
        return Polynomial.sum(summands)

    def term(self, polynomial: Polynomial) -> Term:
        summands = polynomial.weights.items()
        return combination(0, ((product(self.atoms[k].term for k in power), w) for power, w in summands))

    def _number(self, atom: Atom) -> int:
        if atom not in self._numbers:
            self._numbers[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._numbers[atom]

    def definition(self, atom: Atom) -> Condition:
        """All that is known of an atom. Intervals must not shorten it, since they follow from it."""
        if isinstance(atom, Minimum):
            least = (Definition([operand - atom.term]) for operand in atom.operands)
            return all_of((*least, any_of(IsZero([operand - atom.term]) for operand in atom.operands)))
        if isinstance(atom, Choice):
            then, otherwise = (IsZero([atom.term - operand]) for operand in atom.operands)
            return any_of((all_of((atom.condition, then)), all_of((negation(atom.condition), otherwise))))
        if isinstance(atom, Quotient):
            remainder = atom.operands[0] - atom.term * atom.divisor
            residues = self.polynomial(atom.operands[0]).residues(atom.divisor)
            return all_of((NonNegative([remainder - residues[0]]), NonNegative([-remainder + residues[-1]])))
        if isinstance(atom, Remainder):
            quotient = intern(Quotient, atom.operands[0], atom.divisor)
            return IsZero([atom.operands[0] - quotient.term * atom.divisor - atom.term])
        if isinstance(atom, Division):
            return _division(atom)
        return self.converter.fact(atom)


class ByZero(IsZero):
    """The case of a division in which its divisor is 0, and it has any value."""


def _division(atom: Division) -> Condition:
    dividend, divisor = atom.operands
    quotient, remainder = (intern(Division, name, dividend, divisor).term for name in ("floordiv", "mod"))
    if atom.operator == "floordiv":
        # The remainder's definition is that of both.
        return Mentions([remainder])
    exact = IsZero([dividend - divisor * quotient - remainder])
    cases: list[Condition] = [ByZero([divisor])]
    for sign in (1, -1):
        sides = divisor * sign - 1, remainder * sign, (divisor - remainder) * sign - 1
        cases.append(all_of((*(NonNegative([side]) for side in sides), exact)))
    return any_of(reversed(cases))


class Definition(NonNegative):
    """A fact about a minimum as a variable, in which it must not be written out."""


class Mentions(Condition):
    """True. It brings the definitions of the atoms of its term into a case."""


class _Option(NamedTuple):
    """A condition, or its negation."""

    condition: Condition
    holds: bool


_QUANTIFIER_FREE = NonNegative, IsZero, All, Not
_Disjunction: TypeAlias = tuple[_Option, ...]
#: One level of a condition: terms that are at least 0, options that hold, and at most one disjunction.
_Expansion: TypeAlias = tuple[Sequence[Term], Sequence[_Option], _Disjunction | None]


@dataclass(frozen=True)
class Case:
    """The facts of `system`, and one option of each of the `open` disjunctions."""

    vocabulary: Vocabulary
    system: System
    open: tuple[_Disjunction, ...] = ()
    defined: frozenset[int] = frozenset()
    #: The terms that are 0 here, though something is divided by them.
    zero_divisors: tuple[Term, ...] = ()

    @classmethod
    def of(cls, converter: Converter, conditions: Iterable[Condition], fuel: Fuel) -> Case:
        empty = cls(Vocabulary(converter), System((), fuel))
        return empty._plus([_Option(condition, True) for condition in conditions])

    def cases_of(self, condition: Condition) -> Iterator[Case]:
        """With one more condition. If that is a disjunction, a case for each of its parts."""
        whole = _Option(condition, True)
        if isinstance(condition, Not) and isinstance(condition.parts[0], All):
            for part in reversed(condition.parts[0].parts):
                yield from self.cases_of(negation(part))
        else:
            yield self._plus([whole])

    def _plus(self, options: Sequence[_Option]) -> Case:
        vocabulary, defined = self.vocabulary, set(self.defined)
        facts: list[Polynomial] = []
        disjunctions, zero_divisors = list(self.open), self.zero_divisors
        pending = list(reversed(options))
        while pending:
            self.system.fuel.spend()
            option = pending.pop()
            if isinstance(option.condition, ByZero):
                zero_divisors += option.condition.terms
            sides, parts, disjunction = _expanded(vocabulary.converter, option)
            pending += reversed(parts)
            if disjunction is not None:
                disjunctions.append(disjunction)
            for polynomial in map(vocabulary.polynomial, sides):
                if not isinstance(option.condition, Mentions):
                    facts.append(polynomial)
                for variable in sorted(polynomial.variables - defined):
                    defined.add(variable)
                    pending.append(_Option(vocabulary.definition(vocabulary.atoms[variable]), True))
        return Case(
            vocabulary, self.system.plus(facts), tuple(disjunctions), frozenset(defined), zero_divisors
        )

    def propagated(self) -> Case:
        """Without the options that its facts rule out. One that is the last of its disjunction is taken."""
        case = self
        while not case.system.is_plainly_empty:
            undecided = (options for options in case.open if not any(map(case._is_certain, options)))
            narrowed = [tuple(filter(case._is_possible, options)) for options in undecided]
            if () in narrowed:
                return replace(case, system=case.system.plus([Polynomial.of(-1)]))
            forced = [options[0] for options in narrowed if len(options) == 1]
            case = replace(case, open=tuple(options for options in narrowed if len(options) > 1))
            if not forced:
                break
            case = case._plus(forced)
        return case

    def _is_possible(self, option: _Option) -> bool:
        if not isinstance(option.condition, _QUANTIFIER_FREE):
            return True
        sides, parts, disjunction = _expanded(self.vocabulary.converter, option)
        if any(self.system.implies(-self.vocabulary.polynomial(side) - 1) for side in sides):
            return False
        return all(map(self._is_possible, parts)) and (
            disjunction is None or any(map(self._is_possible, disjunction))
        )

    def _is_certain(self, option: _Option) -> bool:
        if isinstance(option.condition, ByZero) or not isinstance(option.condition, _QUANTIFIER_FREE):
            return False
        sides, parts, disjunction = _expanded(self.vocabulary.converter, option)
        if not all(self.system.plainly_implies(self.vocabulary.polynomial(side)) for side in sides):
            return False
        return all(map(self._is_certain, parts)) and (
            disjunction is None or any(map(self._is_certain, disjunction))
        )

    def split(self) -> Iterator[Case]:
        """A case for each option of its latest disjunction."""
        rest = replace(self, open=self.open[:-1])
        return (rest._plus([option]) for option in self.open[-1])


def _expanded(converter: Converter, option: _Option) -> _Expansion:
    condition, holds = option
    if isinstance(condition, Not):
        return (), [_Option(condition.parts[0], not holds)], None
    if isinstance(condition, All):
        parts = tuple(_Option(part, holds) for part in condition.parts)
        return ((), parts, None) if holds else ((), (), parts)
    if isinstance(condition, Mentions | Definition):
        return condition.terms, (), None
    if isinstance(condition, NonNegative):
        return _inequality(condition.terms[0] if holds else -condition.terms[0] - 1)
    if isinstance(condition, IsZero):
        [term] = condition.terms
        if holds:
            return (term, -term), (), None
        return (), (), tuple(_Option(NonNegative([side]), False) for side in (term, -term))
    return (), [_Option(_without_quantifier(converter, option), True)], None


def _inequality(side: Term) -> _Expansion:
    """`i < min(a, b)` is `i < a` and `i < b`, and `i >= min(a, b)` is `i >= a` or `i >= b`."""
    minima = [(atom, weight) for atom, weight in side.parts if isinstance(atom, Minimum)]
    if not minima:
        return (side,), (), None
    atom, weight = max(minima, key=lambda part: part[1])
    sides = (side + (operand - atom.term) * weight for operand in atom.operands)
    options = tuple(_Option(NonNegative([term]), True) for term in sides)
    return ((), options, None) if weight > 0 else ((), (), options)


def _without_quantifier(converter: Converter, option: _Option) -> Condition:
    condition, holds = option
    if isinstance(condition, InSet):
        points = condition.points if holds else condition.points.complement()
        return to_conditions.condition(points, dict(zip(condition.names, condition.terms, strict=True)))
    assert isinstance(condition, Exists)
    if holds:
        fresh = Variable(Role.LOCAL, condition.variable.low, condition.variable.high)
        return Substitution({condition.variable: fresh.term}).condition(condition.parts[0])
    terms = {leaf.name: leaf.term for leaf in condition.leaves}
    return to_conditions.condition(converter.condition(condition, holds), terms)
