"""Explains a failure: picks the execution to show, and states when there is none.

That execution has the parameters nearest to 0, and then the first iteration and lane.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import islpy as isl

from ..model.model import Model
from ..model.scopes import Scope
from ..model.wording import label
from ..presburger import sets
from ..presburger.conditions import InSet
from ..presburger.sampling import PROBE, Sampler
from ..presburger.terms import Atom
from .obligations import Obligation
from .outcomes import AllocationSite, Detail, Example, Limit, Witness
from .parameter_space import ParameterSpace

#: The verdict has been given by the time that it is explained, so explaining may cost more than deciding.
EXPLAINING_BUDGET = 20


class Violation(NamedTuple):
    """The iterations and lanes at which an obligation does not hold."""

    obligation: Obligation
    points: isl.Set


@dataclass(eq=False)
class Counterexamples:
    """The executions of one op that fail. It is the `Evidence` of that op's outcome."""

    space: ParameterSpace
    scope: Scope
    violations: Sequence[Violation]
    runs: isl.Set
    fails: isl.Set
    #: Where the program is not undefined for some other reason.
    defined: isl.Set
    #: The parameter values of `fails`.
    failing: isl.Set
    leaves: frozenset[Atom]
    is_certain: bool
    unknown_guards: Sequence[str]

    @property
    def model(self) -> Model:
        return self.space.model

    @property
    def covers_failing(self) -> bool:
        """Whether there is sure to be an example for each point of `failing`."""
        return self.defined is sets.UNIVERSE

    @cached_property
    def safe_when(self) -> isl.Set | None:
        try:
            with sets.budget(EXPLAINING_BUDGET):
                return self.space.complement(self.failing)
        except sets.TooHard:
            return None

    @cached_property
    def example(self) -> Example | None:
        try:
            with sets.budget(EXPLAINING_BUDGET):
                return self._example({})
        except sets.TooHard:
            return None

    def example_with(self, parameters: Mapping[str, int]) -> Example | None:
        """An example with these values, if there is one. Raises isl's errors."""
        instances = self._instances
        for name, value in parameters.items():
            instances = sets.fixed(instances, name, value)
        return None if instances.is_empty() else self._example(parameters)

    @cached_property
    def _instances(self) -> isl.Set:
        defined = self.fails & self.defined
        return self.fails if defined.is_empty() else defined

    def _example(self, given: Mapping[str, int]) -> Example:
        model = self.model
        sampler = Sampler(model.converter, self._instances)
        for name, value in given.items():
            sampler.fix(name, value)
        parameters = {
            name: given[name] if name in given else sampler.nearest(name) for name in model.variables
        }
        iteration = {level.name: sampler.first(level.name, level.sign) for level in self.scope.inductions}
        guessed = self._settle_unknowns(sampler)
        obligation = self._first_broken(sampler)
        index, shape = list(map(sampler.value, obligation.index)), list(map(sampler.value, obligation.shape))
        if obligation.is_flat:
            index, shape = _unflattened(index[0], shape)
        witness = Witness(parameters, iteration, index, shape, self._assumes(obligation, guessed))
        return Example(witness, self._detail(obligation, sampler, witness))

    def _settle_unknowns(self, sampler: Sampler) -> dict[Atom, int]:
        """Give each unknown a value. Returns those that are only guesses."""
        leaves = set(self.leaves)
        for obligation, _ in self.violations:
            leaves.update(
                *(term.leaves for term in (*obligation.index, *obligation.shape, *obligation.other_shape))
            )
        unknowns = sorted((leaf for leaf in leaves if leaf.is_unknown), key=lambda leaf: leaf.serial)
        sampler.points &= sampler.restrict(self.model.converter.facts(unknowns))
        return {leaf: sampler.values[leaf.name] for leaf in unknowns if not sampler.settle(leaf)}

    def _assumes(self, obligation: Obligation, guessed: Mapping[Atom, int]) -> list[str]:
        shown = {leaf for term in (*obligation.index, *obligation.shape) for leaf in term.leaves}
        assumes = [] if self.is_certain else list(self.unknown_guards)
        for leaf, value in guessed.items():
            if leaf in shown or not self.is_certain:
                assumes.append(f"{label(leaf)} is {value}")
        for scope in self.scope.chain():
            local = scope.local_assumption
            if local and any(leaf.is_unknown for leaf in local.condition.leaves):
                assumes.append(local.words)
        return assumes + [words for words in self.model.hidden_asserts if words not in assumes]

    def _first_broken(self, sampler: Sampler) -> Obligation:
        """Of the obligations that this instance breaks, that with the first lane. Its lanes get values."""
        candidates = []
        for obligation, points in self.violations:
            lanes = Sampler(sampler.converter, sampler.restrict(points))
            if not lanes.points.is_empty():
                order = [lanes.first(lane.name) for lane in obligation.lanes]
                candidates.append((order, obligation, lanes))
        # Lanes of different memrefs do not compare, so the first memref that fails is the one to show.
        same = [entry for entry in candidates if entry[1].memref is candidates[0][1].memref]
        shared = min(len(order) for order, _, _ in same)
        _, obligation, lanes = min(same, key=lambda entry: entry[0][:shared])
        sampler.values.update(lanes.values)
        return obligation

    def _detail(self, obligation: Obligation, sampler: Sampler, witness: Witness) -> Detail:
        site = None
        if obligation.buffer:
            allocation = obligation.buffer.allocation
            site = AllocationSite(allocation.value, allocation.label, allocation.op)
        relevant = tuple(name for name in self.model.variables if sets.involves(self._instances, name))
        labels = tuple(map(label, self.scope.inductions))
        detail = Detail(obligation.kind, obligation.memref, site, relevant, labels)
        if obligation.kind is Limit.CALL:
            test = obligation.holds.parts[0]
            assert isinstance(test, InSet)
            return detail._replace(
                arguments=dict(zip(test.names, map(sampler.value, test.terms), strict=True))
            )
        dimension = _first_outside(witness.index, witness.shape, obligation.wrapping)
        detail = detail._replace(dimension=dimension)
        if obligation.kind in (Limit.COPY, Limit.LAYOUT):
            return detail._replace(other_shape=list(map(sampler.value, obligation.other_shape)))
        if dimension is None or obligation.is_flat or not self.is_certain:
            return detail
        converter = self.model.converter
        reached = self.runs & converter.condition(obligation.active)
        reached &= converter.equation(PROBE, obligation.index[dimension])
        return detail._replace(extent=sets.extent(sampler.restrict(reached, self.model.variables), PROBE))


def _first_outside(index: Sequence[int], shape: Sequence[int], wrapping: Sequence[int] | None) -> int | None:
    if wrapping is None:
        return next((k for k in range(len(index)) if not 0 <= index[k] < shape[k]), None)
    return next((k for k in wrapping if not -shape[k] <= index[k] < shape[k]), None)


def _unflattened(address: int, shape: list[int]) -> tuple[list[int], list[int]]:
    """A row-major address in the allocation's own subscripts, if it has any."""
    if not shape or min(shape[1:], default=1) <= 0:
        return [address], [prod(shape)]
    index = []
    for size in reversed(shape[1:]):
        address, last = divmod(address, size)
        index.append(last)
    return [address, *reversed(index)], shape
