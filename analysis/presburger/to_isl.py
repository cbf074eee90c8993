"""Terms and conditions as isl objects. Each is converted once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, reduce

import islpy as isl

from . import sets
from .conditions import (
    TRUE,
    All,
    Choice,
    Condition,
    Exists,
    InSet,
    IsZero,
    NonNegative,
    Not,
    all_of,
    any_of,
    at_least,
    in_range,
    less,
    negation,
    within,
)
from .points import PointFinder
from .terms import Atom, Division, Minimum, Quotient, Remainder, Role, Term, Unknown, Variable

_MAX_PIECES = 256
_WIDE = 2**31 - 1


class Converter:
    """Gives sets over the names of the leaves. An unknown is a variable that nothing constrains."""

    def __init__(self, has_wrapping: bool) -> None:
        #: Whether anything was wrapped to a width, so that the limits of `i32` matter.
        self._has_wrapping = has_wrapping
        self._atoms: dict[Atom, isl.PwAff] = {}
        self._conditions: dict[tuple[Condition, bool], isl.Set] = {}
        self._facts: dict[Atom, Condition] = {}
        #: The products and quotients of variables that its sets are over, by name.
        self.products: dict[str, Atom] = {}

    @cached_property
    def points(self) -> PointFinder:
        return PointFinder(self)

    def term(self, term: Term, minus: str | None = None) -> isl.PwAff:
        """Its value, less the variable `minus` if one is named."""
        is_leaf = [not atom.operands or atom.is_unknown for atom, _ in term.parts]
        parts = list(zip(term.parts, is_leaf, strict=True))
        weights = {atom.name: weight for (atom, weight), leaf in parts if leaf}
        result = sets.linear(term.constant, weights if minus is None else {**weights, minus: -1})
        for (atom, weight), leaf in parts:
            if not leaf:
                result = _limited(result.add(self._atom(atom).scale_val(sets.val(weight))))
            elif atom.operands:
                self.products[atom.name] = atom
        return result

    def _atom(self, atom: Atom) -> isl.PwAff:
        if atom not in self._atoms:
            first, *others = map(self.term, atom.operands)
            if isinstance(atom, Quotient):
                result = first.scale_down_val(sets.val(atom.divisor)).floor()
            elif isinstance(atom, Remainder):
                result = first.mod_val(sets.val(atom.divisor))
            elif isinstance(atom, Minimum):
                result = reduce(isl.PwAff.min, others, first)
            else:
                assert isinstance(atom, Choice)
                then, otherwise = (self.condition(atom.condition, holds) for holds in (True, False))
                result = first.intersect_params(then).union_add(others[0].intersect_params(otherwise))
            self._atoms[atom] = _limited(_limited(result).coalesce())
        return self._atoms[atom]

    def condition(self, condition: Condition, holds: bool = True) -> isl.Set:
        """Where it holds, or where it does not. Negations are pushed inward, which keeps sets small."""
        if (condition, holds) not in self._conditions:
            self._conditions[condition, holds] = self._convert(condition, holds)
        return self._conditions[condition, holds]

    def _convert(self, condition: Condition, holds: bool) -> isl.Set:
        if isinstance(condition, NonNegative):
            return self.term(condition.terms[0] if holds else -condition.terms[0] - 1).nonneg_set()
        if isinstance(condition, IsZero):
            side = self.term(condition.terms[0])
            return side.zero_set() if holds else side.non_zero_set()
        if isinstance(condition, Not):
            return self.condition(condition.parts[0], not holds)
        if isinstance(condition, All):
            result = sets.UNIVERSE if holds else sets.EMPTY
            for part in condition.parts:
                result = tidy(
                    sets.both(result, self.condition(part)) if holds else result | self.condition(part, False)
                )
            return result
        if not holds:
            return self.condition(condition).complement()
        if isinstance(condition, Exists):
            return sets.without(self.condition(condition.parts[0]), [condition.variable.name]).coalesce()
        assert isinstance(condition, InSet)
        primed = {name: f"{name}'" for name in condition.names}
        points = sets.renamed(condition.points, primed)
        for name, term in zip(primed.values(), condition.terms, strict=True):
            if sets.involves(points, name):
                points = sets.both(points, self.equation(name, term))
            points = sets.without(points, [name])
        return points.coalesce()

    def equation(self, name: str, term: Term) -> isl.Set:
        """Where the variable `name` equals `term`."""
        return self.term(term, minus=name).zero_set()

    def facts(self, leaves: Iterable[Atom]) -> isl.Set:
        """What is known of these parameters and unknowns, whatever the program does."""
        result = sets.UNIVERSE
        for leaf in sorted(leaves, key=lambda leaf: leaf.serial):
            if (fact := self.fact(leaf)) is not TRUE:
                result = sets.both(result, self.condition(fact))
        return result

    def fact(self, leaf: Atom) -> Condition:
        if leaf not in self._facts:
            self._facts[leaf] = self._fact(leaf)
        return self._facts[leaf]

    def _fact(self, leaf: Atom) -> Condition:
        if isinstance(leaf, Variable) and leaf.role is not Role.PARAMETER:
            return TRUE
        if isinstance(leaf, Division):
            return all_of((in_range(leaf), _division_fact(leaf)))
        # Where nothing wraps, the limits of i32 decide nothing and would only clutter the answers.
        is_wide = not self._has_wrapping and (leaf.low, leaf.high) == (-_WIDE - 1, _WIDE)
        known = [] if is_wide else [in_range(leaf)]
        return all_of([*known, leaf.fact] if isinstance(leaf, Unknown) and leaf.fact else known)


def _division_fact(atom: Division) -> Condition:
    """For a positive divisor, a remainder lies below it and a quotient between 0 and the dividend."""
    (dividend, divisor), result = atom.operands, atom.term
    between = all_of((at_least(result, 0), at_least(dividend, result)))
    if atom.operator == "mod":
        known = all_of((within(result, divisor), any_of((less(dividend, 0), between))))
    else:
        known = any_of((all_of((less(result, 0), at_least(result, dividend))), between))
    return any_of((negation(at_least(divisor, 1)), known))


def tidy(points: isl.Set) -> isl.Set:
    """The same set, in fewer pieces if it has many."""
    return points.coalesce() if points.n_basic_set() > 2 else points


def _limited(value: isl.PwAff) -> isl.PwAff:
    if value.n_piece() > _MAX_PIECES:
        raise sets.TooHard(f"a value in it has over {_MAX_PIECES} cases")
    return value
