"""Explains a failure: picks the execution to show, and states when there is none.

That execution has the parameters nearest to 0, and then the first iteration and lane.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import islpy as isl

from ..model.model import Model
from ..model.scopes import Scope
from ..model.values.overflow import ORDINARY, lies_in, signed_range
from ..model.wording import label
from ..presburger import sets
from ..presburger.conditions import TRUE, NonNegative, Substitution
from ..presburger.nonlinear.slices import Slice, Slicer
from ..presburger.sampling import PROBE, Sampler
from ..presburger.terms import Atom, Term, Unknown
from . import blame
from .divisors import divides_soundly
from .failing import EXPLAINING_BUDGET
from .obligations import Obligation
from .outcomes import AllocationSite, Detail, Example, Explained, Limit, Witness
from .questions import Question, Violation

#: How often a witness among products is traded for one in an earlier iteration of one loop.
_MAX_REFINEMENTS = 16
_EXTREME = "no sum or product wraps, though these values are extreme"


class _Part(NamedTuple):
    """The executions among which an example is sought. With products of variables, that is one slice."""

    fails: isl.Set
    violations: Sequence[Violation]
    #: All that run with the parameter values of `fails`, if they are at hand.
    runs: isl.Set | None


@dataclass(eq=False)
class Counterexamples(Explained):
    """The executions of one op that fail. It is the `Evidence` of that op's outcome."""

    question: Question
    #: If None, all that the question has.
    fails: isl.Set | None
    is_certain: bool
    #: If `fails` is over products of variables, what finds its real points.
    slicer: Slicer | None = None
    #: What an example is to be seen to break. If None, any obligation.
    blamed: Sequence[Violation] | None = None

    @property
    def model(self) -> Model:
        return self.question.space.model

    @property
    def scope(self) -> Scope:
        return self.question.scope

    @property
    def covers_failing(self) -> bool:
        """Whether there is sure to be an example for all parameter values with which it fails."""
        return self.question.required is TRUE and self.slicer is None

    @cached_property
    def example(self) -> Example | None:
        try:
            with sets.budget(EXPLAINING_BUDGET):
                divides = divides_soundly(self.model, self.scope)
                if divides is not TRUE:
                    converter = self.model.converter
                    reached = self._instances & converter.condition(divides) & converter.facts(divides.leaves)
                    sound = Counterexamples(self.question, reached, self.is_certain, self.slicer, self.blamed)
                    if not reached.is_empty() and (found := sound._example({})):
                        return found._replace(detail=found.detail._replace(relevant=self._relevant()))
                return self._example({})
        except sets.TooHard:
            return None

    @cached_property
    def shown(self) -> Example | None:
        return self.most_telling()

    def most_telling(self, sizes: Sequence[Term] = ()) -> Example | None:
        """The example that `blame` prefers, or else the witness. It also tries to keep `sizes` from 0."""
        witnessed = self.example
        if witnessed is None:
            return None
        with suppress(sets.TooHard), sets.budget(EXPLAINING_BUDGET):
            for fails, violations in blame.choices(self.question, self._instances, witnessed, sizes):
                found = Counterexamples(
                    self.question, fails, self.is_certain, self.slicer, violations
                ).example
                if found and _EXTREME not in {*found.witness.assumes} - {*witnessed.witness.assumes}:
                    return found._replace(detail=found.detail._replace(relevant=witnessed.detail.relevant))
        return witnessed

    def example_with(self, parameters: Mapping[str, int]) -> Example | None:
        """An example with these values, if there is one. Raises isl's errors."""
        return None if _fixed(self._instances, parameters).is_empty() else self._example(parameters)

    @cached_property
    def _instances(self) -> isl.Set:
        fails = self.question.failing_points if self.fails is None else self.fails
        defined = fails & self.question.defined
        return fails if defined.is_empty() else defined

    @property
    def _violations(self) -> Sequence[Violation]:
        return self.blamed or self.question.violations

    def _example(self, given: Mapping[str, int]) -> Example | None:
        if self.slicer is None:
            return self._first_of(_Part(self._instances, self._violations, self.question.running), given)
        found = self.slicer.first(_fixed(self._instances, given))
        if found is None:
            return None
        sampler = Sampler(self.model.converter, found.points)
        parameters = {name: sampler.nearest(name) for name in self.model.variables if name not in given}
        parameters.update(given)
        return self._first_of(self._sliced(self.slicer, found, parameters), parameters)

    def _first_of(self, part: _Part, given: Mapping[str, int]) -> Example:
        model = self.model
        sampler = Sampler(model.converter, part.fails)
        for name, value in given.items():
            sampler.fix(name, value)
        parameters = {
            name: given[name] if name in given else sampler.nearest(name) for name in model.variables
        }
        iteration = {level.name: sampler.first(level.name, level.sign) for level in self.scope.inductions}
        guessed = self._settle_unknowns(sampler)
        obligation = _first_broken(part.violations, sampler)
        index, shape = list(map(sampler.value, obligation.index)), list(map(sampler.value, obligation.shape))
        if obligation.is_flat:
            index, shape = _unflattened(index[0], shape)
        assumes = self._assumes(obligation, guessed)
        if self._overflows_a_sum(sampler):
            assumes.append(_EXTREME)
        witness = Witness(parameters, iteration, index, shape, assumes)
        return Example(witness, self._detail(obligation, sampler, witness, part.runs))

    def _sliced(self, slicer: Slicer, found: Slice, parameters: Mapping[str, int]) -> _Part:
        runs = None
        if slicer.pins_only_parameters:
            runs = slicer.at(self.question.running, found.values)
        else:
            found = self._earliest(slicer, found, parameters)
        violations = [Violation(need, slicer.at(points, found.values)) for need, points in self._violations]
        return _Part(found.points, violations, runs)

    def _earliest(self, slicer: Slicer, found: Slice, parameters: Mapping[str, int]) -> Slice:
        """A slice that pins a loop's variable may lack the first failure. Look for earlier ones."""
        converter, points = self.model.converter, _fixed(self._instances, parameters)
        found = found._replace(points=_fixed(found.points, parameters))
        for level in self.scope.inductions:
            for _ in range(_MAX_REFINEMENTS):
                value = Sampler(converter, found.points).first(level.name, level.sign)
                before = converter.condition(NonNegative([(-level.term + value) * level.sign - 1]))
                earlier = slicer.first(points & before)
                if earlier is None:
                    break
                found = earlier
            first = {level.name: Sampler(converter, found.points).first(level.name, level.sign)}
            points, found = _fixed(points, first), found._replace(points=_fixed(found.points, first))
        return found

    def _settle_unknowns(self, sampler: Sampler) -> dict[Atom, int]:
        """Guess a value for each unknown."""
        leaves = set(self.question.leaves)
        for obligation in self.question.obligations:
            leaves.update(
                *(term.leaves for term in (*obligation.index, *obligation.shape, *obligation.other_shape))
            )
        unknowns = sorted(
            (leaf for leaf in leaves if isinstance(leaf, Unknown)), key=lambda leaf: leaf.serial
        )
        sampler.points &= sampler.restrict(self.model.converter.facts(unknowns))
        return {leaf: sampler.nearest(leaf.name) for leaf in unknowns}

    def _assumes(self, obligation: Obligation, guessed: Mapping[Atom, int]) -> list[str]:
        shown = {leaf for term in (*obligation.index, *obligation.shape) for leaf in term.leaves}
        assumes = [] if self.is_certain else list(self.question.unknown_guards)
        for leaf, value in guessed.items():
            if leaf in shown or not self.is_certain:
                assumes.append(f"{label(leaf)} is {value}")
        for scope in self.scope.chain():
            local = scope.local_assumption
            if local and any(isinstance(leaf, Unknown) for leaf in local.condition.leaves):
                assumes.append(local.words)
        return assumes + [words for words in self.model.hidden_asserts if words not in assumes]

    def _overflows_a_sum(self, sampler: Sampler) -> bool:
        """Whether the execution breaks the premise on overflow, so that the machine may do something else."""
        values = sampler.values
        if all(abs(value) <= ORDINARY[32].high for value in values.values()):
            return False
        for term, bits in dict.fromkeys(self.model.exempt_sums):
            leaves = [leaf for leaf in term.leaves if not leaf.operands]
            if all(leaf.name in values for leaf in leaves):
                fixed = Substitution({leaf: Term(values[leaf.name]) for leaf in leaves}).term(term)
                if not any(leaf.is_unknown for leaf in fixed.leaves):
                    fixed = Term(sampler.value(fixed))
                if not lies_in(fixed, signed_range(bits)):
                    return True
        return False

    def _relevant(self) -> tuple[str, ...]:
        """The parameters that the failure depends on, if only as factors."""
        products = self.slicer.products if self.slicer else ()
        factors = {
            leaf for atom in products if sets.involves(self._instances, atom.name) for leaf in atom.leaves
        }
        variables = self.model.variables.items()
        return tuple(
            name for name, leaf in variables if leaf in factors or sets.involves(self._instances, name)
        )

    def _detail(
        self, obligation: Obligation, sampler: Sampler, witness: Witness, runs: isl.Set | None
    ) -> Detail:
        site = None
        if obligation.buffer:
            allocation = obligation.buffer.allocation
            site = AllocationSite(allocation.value, allocation.label, allocation.op)
        relevant = self._relevant()
        labels = tuple(map(label, self.scope.inductions))
        detail = Detail(obligation.kind, obligation.memref, site, relevant, labels)
        if obligation.kind is Limit.CALL:
            passed = obligation.arguments.items()
            return detail._replace(arguments={name: sampler.value(term) for name, term in passed})
        dimension = _first_outside(witness.index, witness.shape, obligation)
        detail = detail._replace(dimension=dimension, agreement=obligation.agreement)
        if obligation.kind in (Limit.COPY, Limit.SIZE, Limit.LAYOUT):
            return detail._replace(other_shape=list(map(sampler.value, obligation.other_shape)))
        if dimension is None or obligation.is_flat or not self.is_certain or runs is None:
            return detail
        converter = self.model.converter
        reached = runs & converter.condition(obligation.active)
        reached &= converter.equation(PROBE, obligation.index[dimension])
        return detail._replace(extent=sets.extent(sampler.restrict(reached, self.model.variables), PROBE))


def _first_broken(violations: Sequence[Violation], sampler: Sampler) -> Obligation:
    """Of the obligations that this instance breaks, that with the first lane. Its lanes get values."""
    candidates = []
    for obligation, points in violations:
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


def _fixed(points: isl.Set, values: Mapping[str, int]) -> isl.Set:
    for name, value in values.items():
        points = sets.fixed(points, name, value)
    return points


def _first_outside(index: Sequence[int], shape: Sequence[int], obligation: Obligation) -> int | None:
    blamed, wrapping = obligation.blamed, obligation.wrapping
    if wrapping is None:
        return next((k for k in blamed or range(len(index)) if not 0 <= index[k] < shape[k]), None)
    return next((k for k in blamed or wrapping if not -shape[k] <= index[k] < shape[k]), None)


def _unflattened(address: int, shape: list[int]) -> tuple[list[int], list[int]]:
    """A row-major address in the allocation's own subscripts, if it has any."""
    if not shape or min(shape[1:], default=1) <= 0:
        return [address], [prod(shape)]
    index = []
    for size in reversed(shape[1:]):
        address, last = divmod(address, size)
        index.append(last)
    return [address, *reversed(index)], shape
