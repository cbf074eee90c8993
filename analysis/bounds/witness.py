"""Picks the execution to show: the parameters nearest to 0, then the first iteration and lane.

Variables are fixed one at a time, because isl's `lexmin` fails on some sets with strides.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import prod

import islpy as isl

from ..model.model import Model
from ..model.scopes import Induction, Scope
from ..model.wording import label
from ..presburger import sets
from ..presburger.conditions import InSet
from ..presburger.terms import Atom, NonAffine, Term
from .checks import Detail, Witness
from .obligations import Obligation

_PROBE = "probe'"


class Point:
    """A set that shrinks to one point as its variables are given values."""

    def __init__(self, model: Model, points: isl.Set) -> None:
        self.model = model
        self.points = points
        self.values: dict[str, int] = {}

    def fix(self, name: str, value: int) -> int:
        self.values[name] = value
        self.points = sets.at(self.points, name, value)
        return value

    def nearest(self, name: str) -> int:
        return self.fix(name, sets.nearest_to_zero(self.points, name))

    def first(self, name: str, sign: int = 1) -> int:
        """The least value, or the greatest if `sign` is -1, or failing that the one nearest to 0."""
        value = sets.extent(self.points, name)[sign < 0]
        return self.nearest(name) if value is None else self.fix(name, value)

    def iteration(self, inductions: Iterable[Induction]) -> dict[str, int]:
        return {level.name: self.first(level.name, level.sign) for level in inductions}

    def restrict(self, points: isl.Set, names: Iterable[str] | None = None) -> isl.Set:
        """`points` at the values so far, or at those of `names`."""
        present = set(sets.names_of(points))
        for name in self.values if names is None else names:
            if name in present:
                points = sets.at(points, name, self.values[name])
        return points

    def value(self, term: Term) -> int:
        if not term.parts:
            return term.constant
        return sets.nearest_to_zero(self.restrict(self.model.converter.equation(_PROBE, term)), _PROBE)

    def settle(self, leaf: Atom) -> bool:
        """Give an unknown a value, and say whether that is the one which it really has there."""
        if isinstance(leaf, NonAffine) and all(inner.name in self.values for inner in leaf.leaves - {leaf}):
            left, right = map(self.value, leaf.operands)
            real = (
                left * right
                if leaf.operator == "*"
                else right and divmod(left, right)[leaf.operator == "mod"]
            )
            if not sets.fixed(self.points, leaf.name, real).is_empty():
                self.fix(leaf.name, real)
                return True
        self.nearest(leaf.name)
        return False


class Failure:
    """The failing `instances` of one op. `doubts` is None if they fail whatever is unknown."""

    instances: isl.Set
    doubts: Sequence[str] | None = None

    def __init__(
        self,
        model: Model,
        scope: Scope,
        breaking: Sequence[tuple[Obligation, isl.Set]],
        runs: isl.Set,
        leaves: frozenset[Atom],
    ) -> None:
        self.model = model
        self.scope = scope
        self.breaking = breaking
        self.runs = runs
        self.leaves = leaves

    def explain(self, given: Mapping[str, int]) -> tuple[Witness, Detail]:
        """The witness, with the `given` values for the parameters that they name."""
        model, point = self.model, Point(self.model, self.instances)
        relevant = tuple(name for name in model.variables if sets.involves(self.instances, name))
        for name, value in given.items():
            point.fix(name, value)
        parameters = {
            name: given[name] if name in given else self._parameter(point, name) for name in model.variables
        }
        iteration = point.iteration(self.scope.inductions)
        terms = [
            term for found, _ in self.breaking for term in (*found.index, *found.shape, *found.other_shape)
        ]
        unknowns = sorted(
            (leaf for leaf in self.leaves.union(*(t.leaves for t in terms)) if leaf.is_unknown),
            key=lambda leaf: leaf.serial,
        )
        point.points &= point.restrict(model.converter.facts(unknowns))
        guessed = [leaf for leaf in unknowns if not point.settle(leaf)]
        obligation = self._first_broken(point)
        index, shape = (list(map(point.value, part)) for part in (obligation.index, obligation.shape))
        if obligation.is_flat:
            index, shape = _unflattened(index[0], shape)
        shown = {leaf for term in (*obligation.index, *obligation.shape) for leaf in term.leaves}
        assumes = [*(self.unknown_guards or ())]
        assumes += [
            f"{label(leaf)} is {point.values[leaf.name]}"
            for leaf in guessed
            if self.unknown_guards is not None or leaf in shown
        ]
        granted = (scope.granted for scope in self.scope.chain() if scope.granted)
        assumes += [
            words for condition, words in granted if any(leaf.is_unknown for leaf in condition.leaves)
        ]
        assumes += [words for words in model.hidden_asserts if words not in assumes]
        detail = self._detail(obligation, point, index, shape, relevant)
        return Witness(parameters, iteration, index, shape, assumes), detail

    def _parameter(self, point: Point, name: str) -> int:
        return point.nearest(name) if sets.involves(point.points, name) else point.fix(name, 0)

    def _first_broken(self, point: Point) -> Obligation:
        """Of the obligations that this instance breaks, that with the first lane. Its lanes get values."""
        candidates = []
        for obligation, breaks in self.breaking:
            lanes = Point(self.model, point.restrict(breaks))
            if not lanes.points.is_empty():
                order = [lanes.first(lane.name) for lane in obligation.lanes]
                candidates.append((order, obligation, lanes))
        # Lanes of different memrefs do not compare, so the first memref that fails is the one to show.
        same = [entry for entry in candidates if entry[1].memref is candidates[0][1].memref]
        shared = min(len(entry[0]) for entry in same)
        _, obligation, lanes = min(same, key=lambda entry: entry[0][:shared])
        point.values.update(lanes.values)
        return obligation

    def _detail(
        self,
        obligation: Obligation,
        point: Point,
        index: list[int],
        shape: list[int],
        relevant: tuple[str, ...],
    ) -> Detail:
        allocation = obligation.buffer.allocation if obligation.buffer else None
        detail = Detail(obligation.kind, obligation.memref, allocation, relevant)
        if obligation.kind == "call":
            test = obligation.holds.parts[0]
            assert isinstance(test, InSet)
            return detail._replace(arguments=dict(zip(test.names, map(point.value, test.terms), strict=True)))
        wraps = obligation.wrapping is not None
        checked = range(len(index)) if obligation.wrapping is None else obligation.wrapping
        outside = (k for k in checked if not -shape[k] * wraps <= index[k] < shape[k])
        detail = detail._replace(dimension=next(outside, None))
        if obligation.kind == "copy":
            return detail._replace(other_shape=list(map(point.value, obligation.other_shape)))
        if detail.dimension is None or obligation.is_flat or self.unknown_guards is not None:
            return detail
        converter = self.model.converter
        reached = self.runs & converter.condition(obligation.active)
        reached &= converter.equation(_PROBE, obligation.index[detail.dimension])
        return detail._replace(extent=sets.extent(point.restrict(reached, self.model.variables), _PROBE))


def _unflattened(address: int, shape: list[int]) -> tuple[list[int], list[int]]:
    """A row-major address in the allocation's own subscripts, if it has any."""
    if not shape or min(shape[1:], default=1) <= 0:
        return [address], [prod(shape)]
    index = []
    for size in reversed(shape[1:]):
        address, last = divmod(address, size)
        index.append(last)
    return [address, *reversed(index)], shape
