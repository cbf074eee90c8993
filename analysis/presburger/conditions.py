"""Truth values in the model: affine comparisons of terms under and, or, not and exists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

from .terms import ONE, ZERO, Atom, Role, Term, Variable, combination, intern

if TYPE_CHECKING:
    import islpy as isl


class Condition:
    """Something that holds or does not. It is made of `terms` and of `parts`, which are conditions."""

    def __init__(self, terms: Sequence[Term] = (), parts: Sequence[Condition] = ()) -> None:
        self.terms = tuple(terms)
        self.parts = tuple(parts)

    @cached_property
    def depth(self) -> int:
        return max((term.depth for term in self.terms), default=0) + max(
            (1 + p.depth for p in self.parts), default=0
        )

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        if len(self.terms) == 1 and not self.parts:
            return self.terms[0].leaves
        return frozenset().union(*(term.leaves for term in self.terms), *(part.leaves for part in self.parts))

    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        """The same kind of condition on other terms and parts."""
        raise NotImplementedError


class NonNegative(Condition):
    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return NonNegative(terms)


class IsZero(Condition):
    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return IsZero(terms)


class All(Condition):
    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return all_of(parts)


class Not(Condition):
    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return negation(parts[0])


class Exists(Condition):
    """Its one part holds for some value of `variable`."""

    def __init__(self, variable: Variable, body: Condition) -> None:
        super().__init__((), (body,))
        self.variable = variable

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        return self.parts[0].leaves - {self.variable}

    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return Exists(self.variable, parts[0])


class InSet(Condition):
    """An isl set of parameter values holds the point whose coordinates, by name, are these terms."""

    def __init__(self, points: isl.Set, coordinates: Mapping[str, Term]) -> None:
        super().__init__(list(coordinates.values()))
        self.points = points
        self.names = tuple(coordinates)

    def rebuilt(self, terms: list[Term], parts: list[Condition]) -> Condition:
        return InSet(self.points, dict(zip(self.names, terms, strict=True)))


TRUE = All()
FALSE = Not((), (TRUE,))


def at_least(left: Term, right: Term | int) -> Condition:
    """`left >= right`, decided at once where the intervals tell."""
    difference = left - right
    if difference.low >= 0:
        return TRUE
    return FALSE if difference.high < 0 else NonNegative([difference])


def less(left: Term, right: Term | int) -> Condition:
    return at_least(-left + right, 1)


def equal(left: Term, right: Term | int) -> Condition:
    difference = left - right
    if not difference.low <= 0 <= difference.high:
        return FALSE
    return IsZero([difference]) if difference.parts else TRUE


def within(index: Term, size: Term) -> Condition:
    """`0 <= index < size`."""
    return all_of((at_least(index, 0), less(index, size)))


def all_of(conditions: Iterable[Condition]) -> Condition:
    parts: dict[Condition, None] = {}
    for condition in conditions:
        if condition is FALSE:
            return FALSE
        if isinstance(condition, All):
            parts.update(dict.fromkeys(condition.parts))
        else:
            parts[condition] = None
    if len(parts) > 1:
        return All((), list(parts))
    return next(iter(parts), TRUE)


def conjuncts(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """The same conjunction, in parts that are none themselves."""
    for condition in conditions:
        yield from condition.parts if isinstance(condition, All) else (condition,)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return negation(all_of(map(negation, conditions)))


def negation(condition: Condition) -> Condition:
    if isinstance(condition, Not):
        return condition.parts[0]
    if isinstance(condition, NonNegative):
        return NonNegative([-condition.terms[0] - 1])
    return FALSE if condition is TRUE else Not((), (condition,))


def exists(variable: Variable, body: Condition) -> Condition:
    """`body` holds for some value of `variable`, which is free again afterwards."""
    if body is FALSE:
        return FALSE
    bound = Variable(Role.LOCAL, variable.low, variable.high)
    return Exists(bound, Substitution({variable: bound.term}).condition(body))


class Choice(Atom):
    """Its first operand where `condition` holds, and its second elsewhere."""

    def __init__(self, condition: Condition, then: Term, otherwise: Term) -> None:
        super().__init__(min(then.low, otherwise.low), max(then.high, otherwise.high), then, otherwise)
        self.condition = condition
        self.depth = max(self.depth, 1 + condition.depth)

    def _find_leaves(self) -> frozenset[Atom]:
        return super()._find_leaves() | self.condition.leaves


def select(condition: Condition, then: Term, otherwise: Term) -> Term:
    if condition is TRUE or then == otherwise:
        return then
    return otherwise if condition is FALSE else intern(Choice, condition, then, otherwise).term


def as_term(condition: Condition) -> Term:
    """1 where it holds and 0 elsewhere."""
    return select(condition, ONE, ZERO)


def truth(term: Term) -> Condition:
    """`term != 0`."""
    atom = term.atom
    if isinstance(atom, Choice) and atom.operands == (ONE, ZERO):
        return atom.condition
    return at_least(term, 1) if term.low >= 0 else negation(equal(term, 0))


def in_range(atom: Atom) -> Condition:
    """What the interval of a leaf says, spelled out for isl."""
    sides = []
    if atom.low > -inf:
        sides.append(atom.term - atom.low)
    if atom.high < inf:
        sides.append(-atom.term + atom.high)
    return all_of(NonNegative([side]) for side in sides)


def _folded(condition: Condition) -> Condition:
    """`TRUE` or `FALSE` for an inequality of numbers."""
    is_fixed = isinstance(condition, NonNegative) and not condition.leaves
    return at_least(condition.terms[0], 0) if is_fixed else condition


class Substitution:
    """Replaces atoms by terms. What is shared stays shared."""

    def __init__(self, replacements: Mapping[Atom, Term]) -> None:
        self._keys = frozenset(replacements)
        self._atoms = dict(replacements)
        self._conditions: dict[Condition, Condition] = {}

    def term(self, term: Term) -> Term:
        return combination(term.constant, ((self._atom(atom), weight) for atom, weight in term.parts))

    def condition(self, condition: Condition) -> Condition:
        if self._keys.isdisjoint(condition.leaves):
            return condition
        if condition not in self._conditions:
            terms, parts = list(map(self.term, condition.terms)), list(map(self.condition, condition.parts))
            self._conditions[condition] = condition.rebuilt(terms, parts)
        return self._conditions[condition]

    def _atom(self, atom: Atom) -> Term:
        if atom not in self._atoms:
            if not atom.operands or self._keys.isdisjoint(atom.leaves):
                return atom.term
            operands = list(map(self.term, atom.operands))
            if isinstance(atom, Choice):
                self._atoms[atom] = select(_folded(self.condition(atom.condition)), *operands)
            else:
                self._atoms[atom] = atom.rebuilt(operands)
        return self._atoms[atom]
