"""Iteration domains: scopes as isl sets."""

from __future__ import annotations

from typing import NamedTuple

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import Condition
from ..presburger.terms import Atom
from ..presburger.to_isl import Converter, tidy
from .scopes import Scope


class Domain(NamedTuple):
    """Where a scope `runs`, unknown guards aside; what is `assumed` in it; and the leaves of both."""

    runs: isl.Set
    assumed: isl.Set
    leaves: frozenset[Atom]


class DomainConverter(Converter):
    """The one way from a model to isl."""

    def __init__(self, has_wrapping: bool, assumed: Condition) -> None:
        super().__init__(has_wrapping)
        self._assumed = assumed
        self._domains: dict[Scope | None, Domain] = {None: Domain(sets.UNIVERSE, sets.UNIVERSE, frozenset())}

    def domain(self, scope: Scope) -> Domain:
        missing = []
        for outer in scope.chain():
            if outer in self._domains:
                break
            missing.append(outer)
        for inner in reversed(missing):
            runs, assumed, leaves = self._domains[inner.parent]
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
