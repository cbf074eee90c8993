"""Sets of executions of a scope, for questions whose answers may turn on products of variables."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import Condition, all_of
from ..presburger.nonlinear.projection import Projection, project
from ..presburger.nonlinear.prover import refutes
from ..presburger.nonlinear.slices import Slice, Slicer
from ..presburger.points import NotEvaluated, Point
from ..presburger.refinement import Refinement
from ..presburger.terms import Atom, NonAffine
from .domains import DomainConverter
from .scopes import Scope


@dataclass(frozen=True, eq=False)
class Executions:
    """The parameter values, iterations and unknown values at which all `conditions` hold.

    The first condition is what the user assumes of the parameters.
    """

    converter: DomainConverter
    conditions: tuple[Condition, ...]
    #: Those that it was narrowed from.
    wider: Executions | None = None

    @classmethod
    def of(cls, converter: DomainConverter, scope: Scope, assumed: Condition) -> Executions:
        return cls(converter, (assumed, *scope.conditions_so_far))

    def where(self, *conditions: Condition) -> Executions:
        return Executions(self.converter, self.conditions + conditions, self)

    def assuming(self, condition: Condition) -> Executions:
        assumed, *others = self.conditions
        return Executions(self.converter, (all_of((assumed, condition)), *others))

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        return frozenset().union(*(condition.leaves for condition in self.conditions))

    @cached_property
    def relaxed(self) -> isl.Set:
        """All of them and more, since each product is a variable of its own here."""
        converter = self.converter
        return sets.both(converter.facts(self.leaves), *map(converter.condition, self.conditions))

    @cached_property
    def point(self) -> Point | None:
        """A real one, if a short search finds any."""
        if self.wider is None:
            return self.converter.points.find(self.conditions)
        start = self.wider.point
        return start and self.converter.points.near(start, self.conditions)

    @cached_property
    def is_refuted(self) -> bool:
        """Whether there is proved to be none."""
        return self.point is None and refutes(self.converter, self.conditions)

    def is_empty(self) -> bool:
        """True is a proof. So is False, unless there are products."""
        return self.is_refuted if has_products(self.leaves) else self.is_empty_to_isl()

    def is_empty_to_isl(self) -> bool:
        """Whether there is none, whatever values the products have."""
        return self.relaxed_point is None

    @cached_property
    def relaxed_point(self) -> Point | None:
        """One of `relaxed`, unless that is empty."""
        return self.point or self.solved_point()

    def solved_point(self) -> Point | None:
        """The same, where a search is not worth trying."""
        base = self.wider or self
        with suppress(NotEvaluated):
            return base._refinement.point(*self.conditions[len(base.conditions) :])
        values = sets.any_point(self.relaxed)
        if values is None:
            return None
        placed = (leaf for leaf in self.leaves if leaf.name in values)
        return self.converter.points.at({leaf: values[leaf.name] for leaf in placed})

    @cached_property
    def _refinement(self) -> Refinement:
        return Refinement(self.converter, self.conditions, self.leaves)

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer(self.converter, self.leaves)

    @cached_property
    def searched(self) -> isl.Set:
        """Where real ones are looked for."""
        return sets.both(self.relaxed, self.converter.fitting(self.slicer.products))

    @cached_property
    def sample(self) -> Slice | None:
        """Some real ones, if any is found."""
        return self.slicer.first(self.searched)

    def projection(self, parameters: Iterable[str]) -> Projection:
        found = project(self.converter, self.conditions[0], self.conditions[1:])
        return found or Projection(sets.EMPTY, sets.only(self.relaxed, list(parameters)).coalesce())


def has_products(leaves: Iterable[Atom]) -> bool:
    """Whether there is a product or a quotient of variables among them."""
    return any(isinstance(leaf, NonAffine) for leaf in leaves)
