"""Iteration domains: scopes as isl sets."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import Condition, all_of, at_least, less, within
from ..presburger.terms import Atom, Role, Term, Unknown, Variable
from ..presburger.to_isl import Converter, tidy
from .scopes import Scope

_LARGE = 1 << 56


class Domain(NamedTuple):
    """Where a scope `runs`, unknown guards aside; what is `assumed` in it; and the leaves of both."""

    runs: isl.Set
    assumed: isl.Set
    leaves: frozenset[Atom]


class DomainConverter(Converter):
    """The one way from a model to isl."""

    def __init__(self, widest_limit: int, assumed: Condition) -> None:
        super().__init__(has_wrapping=widest_limit > 0)
        self._has_64_bit_limits = widest_limit >= 64
        self._assumed = assumed
        self._domains: dict[Scope | None, Domain] = {None: Domain(sets.UNIVERSE, sets.UNIVERSE, frozenset())}

    def _fact(self, leaf: Atom) -> Condition:
        known = super()._fact(leaf)
        is_input = isinstance(leaf, Unknown) or (isinstance(leaf, Variable) and leaf.role is Role.PARAMETER)
        if not (self._has_64_bit_limits and is_input):
            return known
        limits = [known]
        if leaf.low == -inf:
            limits.append(at_least(leaf.term, -(1 << 63)))
        if leaf.high == inf:
            limits.append(less(leaf.term, 1 << 63))
        return all_of(limits)

    def is_known_by_interval(self, variable: Variable) -> bool:
        """Whether it is a parameter such as a size, whose `fact` is surely just its least value."""
        return variable.role is Role.PARAMETER and variable.high == inf and not self._has_64_bit_limits

    def open_facts(self, leaves: Iterable[Atom]) -> isl.Set:
        """`facts` without the limits of 64 bits, for sets that a user reads and measures."""
        known, ordered = super()._fact, sorted(leaves, key=lambda leaf: leaf.serial)
        return sets.both(sets.UNIVERSE, *(self.condition(known(leaf)) for leaf in ordered))

    def fitting(self, products: Iterable[Atom]) -> isl.Set:
        """Where these are too small to wrap, if the model says that anything may. Others are not real."""
        if not self._has_64_bit_limits:
            return sets.UNIVERSE
        return self.condition(all_of(within(atom.term + _LARGE, Term(2 * _LARGE)) for atom in products))

    def domain(self, scope: Scope) -> Domain:
        for inner in scope.bases_outside(self._domains):
            runs, assumed, leaves = self._domains[inner.base]
            own = inner.own_condition()
            runs = tidy(sets.both(runs, self.condition(own)))
            leaves |= own.leaves
            if inner.local_assumption:
                assumed &= self.condition(inner.local_assumption.condition)
                leaves |= inner.local_assumption.condition.leaves
            self._domains[inner] = Domain(runs, assumed, leaves)
        return self._domains[scope]

    def assumed(self) -> isl.Set:
        """What the user says of the parameters."""
        return self.condition(self._assumed)
