"""When two effects touch the same element, split by the level at which their iterations first differ.

With A and B the maps from iterations to elements, the pairs are B^-1 after A. An unknown value is one
more input of each map, and the two are equated where both executions see the same definition of it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from operator import sub

import islpy as isl

from polyregion.affine.tree import Alloc, Realloc

from ..model.accesses import AccessFunction
from ..model.effects import Effect, Relation, relation
from ..model.model import Model
from ..model.scopes import Induction, Level, is_fixed_by
from ..presburger import sets
from ..presburger.terms import Term
from .dependence import Conflict, Interval

IN, OUT = isl.dim_type.in_, isl.dim_type.out


class Conflicts:
    """Pairs whose subscripts differ by the same constants have the same conflicts, and share the work."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._relations: dict[tuple[Effect, str], Relation] = {}
        self._found: dict[Hashable, list[Conflict]] = {}
        self._shapes: dict[Hashable, int] = {}
        self._signatures: dict[Effect, tuple[int, tuple[int, ...]]] = {}

    def between(self, source: Effect, sink: Effect) -> list[Conflict]:
        """The conflicts from `source` to `sink`. One in the same iteration is listed whichever is first."""
        is_same = source.allocation is not None and source.allocation is sink.allocation
        if is_same:
            (first, offsets), (second, others) = self._signature(source), self._signature(sink)
            shift = tuple(map(sub, others, offsets)) if len(offsets) == len(others) else (offsets, others)
            key: Hashable = first, second, shift
        else:
            key = _occasion(source), _occasion(sink)
        if key not in self._found:
            self._found[key] = [] if is_same and self._are_apart(source, sink) else self.solve(source, sink)
        return self._found[key]

    def _signature(self, effect: Effect) -> tuple[int, tuple[int, ...]]:
        """A number for all about the effect but the constants in its subscripts, and those constants."""
        if effect not in self._signatures:
            touched, offsets = effect.touched, tuple[int, ...]()
            shape: Hashable = effect
            if touched and not effect.is_certain:
                buffer = touched.buffer
                shape = (
                    effect.scope,
                    _traits(effect),
                    buffer.shape,
                    buffer.place,
                    buffer.is_flat,
                    buffer.width,
                )
            elif touched and effect.is_located and not (touched.lanes or touched.buffer.is_flat):
                place = touched.buffer.locate(touched.index)
                offsets = tuple(term.constant for term in place)
                shape = effect.scope, _traits(effect), touched.active, *(term.parts for term in place)
            self._signatures[effect] = self._shapes.setdefault(shape, len(self._shapes)), offsets
        return self._signatures[effect]

    def _are_apart(self, source: Effect, sink: Effect) -> bool:
        """The fast path: in some dimension the subscripts' intervals do not meet."""
        if not (source.is_located and sink.is_located and is_stable(source)):
            return False
        form = form_of(source, sink)
        pairs = zip(cell(source, form)[1], cell(sink, form)[1], strict=True)
        return any(a.high < b.low or b.high < a.low for a, b in pairs)

    def solve(self, source: Effect, sink: Effect) -> list[Conflict]:
        """The general path."""
        common = common_levels(source, sink)
        try:
            with sets.budget():
                return list(self._solve(source, sink, common))
        except sets.TooHard:
            return list(_anything(source, sink, common))

    def relation(self, effect: Effect, form: str) -> Relation:
        if (effect, form) not in self._relations:
            self._relations[effect, form] = relation(self.model, effect.scope, *cell(effect, form))
        return self._relations[effect, form]

    def _solve(self, source: Effect, sink: Effect, common: list[Level]) -> Iterator[Conflict]:
        allocation = source.allocation if source.allocation is sink.allocation else None
        is_located = allocation is not None and source.is_located and sink.is_located
        renewed = len(allocation.levels) if allocation else 0
        is_certain = all(effect.is_certain and not effect.scope.unknown_guards for effect in (source, sink))
        meetings: dict[str, _Meeting] = {}
        for position in range(len(common) + 1):
            # Outside the levels at which a memref is defined, each execution has another one.
            is_another = position < min(renewed, len(common))
            if is_another and is_stable(source):
                continue
            form = form_of(source, sink) if is_located and not is_another else "anywhere"
            if form not in meetings:
                meetings[form] = _Meeting(
                    self.relation(source, form), self.relation(sink, form), source, sink
                )
            found = meetings[form].at(common, position)
            if found:
                yield found._replace(exact=found.exact and is_certain and form != "anywhere")


def _traits(effect: Effect) -> Hashable:
    """All that matters about the allocation of two effects that have the same one."""
    allocation = effect.allocation
    return allocation and (allocation.shape, allocation.levels, effect.is_located, is_stable(effect))


def _occasion(effect: Effect) -> Hashable:
    """All that matters about an effect when its elements cannot be compared with the other's."""
    return effect.scope, effect.touched.active if effect.is_certain and effect.touched else None


def common_levels(source: Effect, sink: Effect) -> list[Level]:
    return [a for a, b in zip(source.scope.levels, sink.scope.levels, strict=False) if a is b]


def is_stable(effect: Effect) -> bool:
    """Whether its memref is one throughout, or else a fresh allocation each time that it is defined."""
    allocation = effect.allocation
    if allocation is None:
        return False
    owner = allocation.value.owner
    return not allocation.levels or (isinstance(owner, Alloc) and not isinstance(owner, Realloc))


def form_of(*effects: Effect) -> str:
    return (
        "address" if any(effect.touched and effect.touched.buffer.is_flat for effect in effects) else "place"
    )


def cell(effect: Effect, form: str) -> tuple[AccessFunction | None, Sequence[Term]]:
    """What names an element: its `place` or its `address` in the allocation, or nothing for `anywhere`."""
    if effect.touched is None or form == "anywhere":
        return (effect.touched if effect.is_located and effect.is_certain else None), ()
    touched, place = effect.touched.placed()
    if form == "address" and not touched.buffer.is_flat:
        return touched, [touched.buffer.address(touched.index)]
    return touched, place


class _Meeting:
    """All pairs of executions that touch the same cell."""

    def __init__(self, first: Relation, second: Relation, source: Effect, sink: Effect) -> None:
        self.first, self.second = first, second
        self.loops = len(source.scope.inductions), len(sink.scope.inductions)
        self.known = first.known.apply_range(second.known.reverse())
        self.is_empty = self.known.is_empty()

    def at(self, common: list[Level], position: int) -> Conflict | None:
        """Those whose iterations agree before level `position` and are in order there."""
        if self.is_empty:
            return None
        pairs = self._ordered(self.known, common, position)
        if pairs.is_empty():
            return None
        (ins, outs), first, second = self.loops, self.first, self.second
        is_exact = True
        if first.unknowns or second.unknowns:
            bare = self._ordered(first.bare.apply_range(second.bare.reverse()), common, position)
            # An unknown that both see is kept once. If that is left free, it decides nothing.
            for k in reversed(range(len(second.unknowns))):
                if second.unknowns[k] in first.unknowns and is_fixed_by(
                    second.unknowns[k], common[:position]
                ):
                    bare = bare.project_out(OUT, outs + k, 1)
            is_exact = not (
                bare.involves_dims(IN, ins, len(first.unknowns))
                or bare.involves_dims(OUT, outs, bare.dim(OUT) - outs)
            )
            pairs = pairs.project_out(IN, ins, len(first.unknowns)).project_out(
                OUT, outs, len(second.unknowns)
            )
        return conflict(pairs.coalesce(), common, position, is_exact)

    def _ordered(self, pairs: isl.Map, common: list[Level], position: int) -> isl.Map:
        pairs = in_order(pairs, common, position)
        for k, leaf in enumerate(self.first.unknowns):
            if leaf in self.second.unknowns and is_fixed_by(leaf, common[:position]):
                pairs = pairs.equate(
                    IN, self.loops[0] + k, OUT, self.loops[1] + self.second.unknowns.index(leaf)
                )
        return pairs


def _count_loops(levels: Sequence[Level]) -> int:
    return sum(isinstance(level, Induction) for level in levels)


def in_order(pairs: isl.Map, common: Sequence[Level], position: int) -> isl.Map:
    equal = _count_loops(common[:position])
    for k in range(equal):
        pairs = pairs.equate(IN, k, OUT, k)
    if position < len(common) and isinstance(level := common[position], Induction):
        return (
            pairs.order_lt(IN, equal, OUT, equal) if level.sign > 0 else pairs.order_gt(IN, equal, OUT, equal)
        )
    return pairs


def conflict(pairs: isl.Map, common: Sequence[Level], position: int, is_exact: bool) -> Conflict:
    equal, loops = _count_loops(common[:position]), _count_loops(common)
    repeats = position < len(common) and not isinstance(common[position], Induction)
    depth = loops + 1 if repeats else equal + 1
    return Conflict(depth, pairs, distances(pairs, loops, equal), is_exact and not repeats, repeats)


def distances(pairs: isl.Map, loops: int, equal: int = 0) -> tuple[Interval, ...]:
    """The range of each of the first `loops` differences, of which the first `equal` are known to be 0."""
    if equal == loops:
        return ((0, 0),) * loops
    for side in (IN, OUT):
        pairs = pairs.project_out(side, loops, pairs.dim(side) - loops)
    deltas = pairs.deltas()
    return ((0, 0),) * equal + tuple(sets.span(deltas, k) for k in range(equal, loops))


def _anything(source: Effect, sink: Effect, common: list[Level]) -> Iterator[Conflict]:
    """What stands in for an answer that isl could not give."""
    counts = len(source.scope.inductions), len(sink.scope.inductions)
    everything = isl.Map.universe(isl.Space.alloc(isl.DEFAULT_CONTEXT, 0, *counts))
    for position in range(len(common) + 1):
        yield conflict(in_order(everything, common, position), common, position, False)
