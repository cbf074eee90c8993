"""Two versions of a function at the same parameter values: all of them, or with some fixed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Node, globals_beside

from ..model.counterparts import Visible
from ..presburger import sets
from ..presburger.conditions import Condition, all_of, negation, within
from ..presburger.sampling import Sampler
from ..presburger.terms import NonAffine, Term, is_parametric
from ..presburger.to_isl import Converter
from . import addresses
from .difference import Side, Use
from .signatures import Signature
from .traces import Demand, Touch, trace_of
from .usage import PRODUCT, Bounds, Folder, Usage, coordinates

#: The work of isl for one memref, as a multiple of that for one check.
BUDGET = 20


class Example(NamedTuple):
    """An element that only one side touches, or unless it `is_certain`, may."""

    only_in: Side
    is_certain: bool
    element: tuple[int, ...]
    parameters: Mapping[str, int]
    #: The names of the parameters that matter to it.
    relevant: Sequence[str]
    is_inside: bool
    op: Node | None


class Outcome(NamedTuple):
    """Nothing at all means that the two sets are equal. `doubt` says why they may not be."""

    examples: Sequence[Example] = ()
    doubt: str | None = None

    @property
    def is_decided(self) -> bool:
        return self.doubt is None or any(example.is_certain for example in self.examples)


class Case:
    def __init__(self, signature: Signature, fixed: Mapping[str, int]) -> None:
        self.signature, self.fixed = signature, fixed
        self.converter = Converter(has_wrapping=True)
        self._own, self._other = signature.terms(fixed)
        self.traces = {
            Side.BEFORE: trace_of(signature.before, self._own),
            Side.AFTER: trace_of(signature.after, self._other),
        }

    @cached_property
    def allowed(self) -> isl.Set:
        """The parameter values to compare at: those that both accept, and the earlier one is defined for."""
        accepted = self.converter.condition(all_of(self.signature.conditions(self._own, self._other)))
        return self.meeting(self.traces[Side.BEFORE].demands, accepted)

    def meeting(self, demands: Iterable[Demand], allowed: isl.Set) -> isl.Set:
        """A demand that can never be met leaves nothing out, or else nothing would be compared."""
        for demand in demands:
            runs, fails = self._failing(demand)
            if not (runs & allowed) <= fails:
                allowed = (allowed - fails).coalesce()
        return allowed

    def broken_demand(self) -> str | None:
        """How the later version may be undefined, where the earlier one is not."""
        for demand in self.traces[Side.AFTER].demands:
            if not self._failing(demand)[1].is_disjoint(self.allowed):
                return demand.failure
        return None

    def _failing(self, demand: Demand) -> tuple[isl.Set, isl.Set]:
        """The parameter values with which it is made, and with which it is known to fail."""
        leaves = all_of((*demand.conditions, demand.holds)).leaves
        if any(leaf.is_unknown and not is_parametric(leaf) for leaf in leaves):
            return sets.EMPTY, sets.EMPTY
        kept = [leaf.name for leaf in leaves if is_parametric(leaf)]
        runs = self.where(demand.conditions)
        return sets.only(runs, kept), sets.only(runs & self.where([negation(demand.holds)]), kept)

    def where(self, conditions: Iterable[Condition]) -> isl.Set:
        return sets.both(sets.UNIVERSE, *map(self.converter.condition, conditions))

    @property
    def memories(self) -> list[Visible]:
        """Those that either version may touch: the arguments in order, and then the globals."""
        touched = {memory for trace in self.traces.values() for memory in trace.touches}
        return sorted(touched, key=lambda memory: (isinstance(memory, str), memory))

    def shape(self, memory: Visible) -> tuple[Term, ...]:
        if isinstance(memory, int):
            return self.signature.shape(memory, self._own)
        shapes = (trace.global_shapes.get(memory) for trace in self.traces.values())
        return next((shape for shape in shapes if shape is not None), None) or self._declared_shape(memory)

    def _declared_shape(self, symbol: str) -> tuple[Term, ...]:
        for each in globals_beside(self.signature.before.function):
            if each.symbol == symbol:
                return tuple(Term(size or 0) for size in each.type.shape or ())
        return ()

    @cached_property
    def in_bounds(self) -> list[isl.Set]:
        """The parameter values with which both versions stay inside, and with which the earlier one does."""
        found: list[isl.Set] = []
        allowed = self.allowed
        with suppress(sets.TooHard), sets.budget(BUDGET):
            for trace in self.traces.values():
                for memory, touches in trace.touches.items():
                    allowed = self.meeting(_staying_inside(touches, self.shape(memory)), allowed)
                found.insert(0, allowed)
        return found


def _staying_inside(touches: Iterable[Touch], shape: Sequence[Term]) -> Iterator[Demand]:
    for touch in touches:
        if (place := touch.place) and not place.is_flat and len(place.subscripts) == len(shape):
            yield Demand((*touch.conditions, place.active), all_of(map(within, place.subscripts, shape)), "")


class Gap(NamedTuple):
    """The elements that only one side touches, or may."""

    only_in: Side
    is_certain: bool
    points: isl.Set


class MemoryCase:
    """One argument or global in a case. All but `example` must be called within a budget."""

    def __init__(self, case: Case, memory: Visible) -> None:
        self.case, self.shape, self.allowed = case, case.shape(memory), case.allowed
        self.touches = {side: trace.touches.get(memory, []) for side, trace in case.traces.items()}
        if any(map(addresses.has_addresses, self.touches.values())):
            self._use_subscripts()
        self._folder = Folder(case.converter)
        self._usages = {side: self._folder.usage(touches) for side, touches in self.touches.items()}

    def _use_subscripts(self) -> None:
        if not addresses.has_static_strides(self.shape):
            demands = addresses.rows_demanded(self.touches[Side.BEFORE], self.shape)
            self.allowed = self.case.meeting(demands, self.allowed)

        def is_impossible(conditions: Sequence[Condition]) -> bool:
            return bool(self.case.where(conditions).is_disjoint(self.allowed))

        for side, touches in self.touches.items():
            self.touches[side] = [
                addresses.by_subscripts(touch, self.shape, is_impossible) for touch in touches
            ]

    def gaps(self, kind: Use) -> tuple[list[Gap], str | None]:
        """Those that are certain, or if there are none, those that are possible and why it is not known."""
        bounds = {side: _of_kind(usage, kind) for side, usage in self._usages.items()}
        certain = self._gaps({side: (bounds[side].must, bounds[side.other].may) for side in Side}, True)
        if any(self._has_products(gap.points) for gap in certain):
            return [], PRODUCT
        if certain or all(each.is_exact for each in bounds.values()):
            return certain, None
        if not self._gaps({side: (bounds[side].may, bounds[side.other].must) for side in Side}, False):
            return [], None
        possible = self._gaps({side: (bounds[side].may, bounds[side.other].may) for side in Side}, False)
        # Where a subscript may be anything, some element far outside the memref would be no hint.
        hints = [gap for gap in possible if self._is_bounded(gap.points)]
        return hints, next(iter(self._folder.doubts), PRODUCT)

    def _gaps(self, pairs: Mapping[Side, tuple[isl.Set, isl.Set]], is_certain: bool) -> list[Gap]:
        found = (Gap(side, is_certain, (own - other) & self.allowed) for side, (own, other) in pairs.items())
        return [gap for gap in found if not gap.points.is_empty()]

    def _has_products(self, points: isl.Set) -> bool:
        return any(sets.involves(points, name) for name in self.case.converter.products)

    def _is_bounded(self, points: isl.Set) -> bool:
        names = coordinates(len(self.shape))
        is_named = all(sets.involves(points, name) for name in names)
        if not is_named or self._has_products(points):
            return False
        return all(None not in sets.extent(points, name) for name in names)

    def factors(self) -> list[str]:
        """The parameters that would make products affine, if they were fixed."""
        products = [leaf for leaf in self.case.converter.products.values() if isinstance(leaf, NonAffine)]
        leaves = {leaf for product in products for leaf in product.leaves}
        leaves.update(leaf for size in self.shape[1:] for leaf in size.leaves)
        return [name for name, variable in self.case.signature.variables.items() if variable in leaves]

    def example(self, gap: Gap, kind: Use) -> Example:
        """The first element at the smallest parameters, and of a run that stays in bounds if there is one."""
        case, names = self.case, coordinates(len(self.shape))
        in_bounds = case.in_bounds
        with sets.budget(BUDGET):
            inside = sets.UNIVERSE
            for name, size in zip(names, self.shape, strict=True):
                inside &= (
                    sets.linear(0, {name: 1}).nonneg_set() & case.converter.term(size - 1, name).nonneg_set()
                )
            points = gap.points
            for preferred in (*in_bounds, inside):
                if not points.is_disjoint(preferred) and not self._has_products(preferred):
                    points &= preferred
            relevant = self._relevant(gap.points)
            sampler = Sampler(case.converter, points)
            values = {name: case.fixed.get(name) for name in case.signature.variables}
            parameters = {
                name: sampler.nearest(name) if value is None else value for name, value in values.items()
            }
            element = tuple(sampler.first(name) for name in names)
            is_inside = not sampler.restrict(inside).is_empty()
            return Example(
                gap.only_in,
                gap.is_certain,
                element,
                parameters,
                relevant,
                is_inside,
                self._op(gap, kind, sampler),
            )

    def _relevant(self, points: isl.Set) -> list[str]:
        variables, essence = self.case.signature.variables, points.gist(self.allowed)
        return [name for name in variables if name in self.case.fixed or sets.involves(essence, name)]

    def _op(self, gap: Gap, kind: Use, sampler: Sampler) -> Node | None:
        """The first that may touch the sampled element in that way."""
        for touch in self.touches[gap.only_in]:
            is_of_kind = touch.writes if kind is Use.WRITE else touch.reads
            if not is_of_kind or (gap.is_certain and touch.doubt):
                continue
            if not sampler.restrict(self._folder.reach(touch)).is_empty():
                return touch.op
        return None


def _of_kind(usage: Usage, kind: Use) -> Bounds:
    return usage.written if kind is Use.WRITE else usage.read_first
