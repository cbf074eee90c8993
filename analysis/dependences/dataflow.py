"""Value-based flow: a read depends only on the last write before it, as isl's dataflow analysis finds.

A write hides earlier ones only if it is certain to happen and its elements are known exactly.
"""

from __future__ import annotations

import islpy as isl

from polyregion.affine import Node

from ..model.effects import Effect, relation
from ..model.scopes import Induction
from ..presburger import sets
from .analysis import Analysis
from .conflicts import IN, OUT, cell, distances, form_of, is_stable
from .dependence import Conflict, Dependence
from .schedule import original_schedule, without_unknowns


class Dataflow:
    """`live_in` maps each read's iterations to the elements that no earlier write is certain to have set."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.live_in: dict[Node, isl.Map] = {}
        self._schedule = original_schedule(analysis)
        self._last: dict[Effect, tuple[isl.UnionMap, set[Effect], bool]] = {}
        for read in analysis.effects:
            if read.reads and read.is_certain and read.is_located:
                try:
                    with sets.budget(5):
                        self._trace(read)
                except sets.TooHard:
                    continue

    def refine(self, source: Effect, sink: Effect, conflict: Conflict) -> Conflict | None:
        """The part of a memory-based flow conflict in which no other write comes between."""
        last, traced, is_exact = self._last.get(sink, (None, set(), False))
        if last is None or source not in traced:
            return conflict._replace(exact=False)
        names = self.analysis.names
        pairs = conflict.pairs.set_tuple_name(IN, names[source.node]).set_tuple_name(OUT, names[sink.node])
        kept = last.intersect(isl.UnionMap.from_map(pairs))
        if kept.is_empty():
            return None
        pairs = isl.Map.from_union_map(kept).reset_tuple_id(IN).reset_tuple_id(OUT).coalesce()
        distance = distances(pairs, len(conflict.distance), conflict.depth - 1)
        return Conflict(conflict.depth, pairs, distance, conflict.exact and is_exact)

    def _trace(self, read: Effect) -> None:
        writes = [
            e for e in self.analysis.effects if e.writes and not set(e.storages).isdisjoint(read.storages)
        ]
        traced = [
            e for e in writes if _is_traceable(read) and _is_traceable(e) and e.allocation is read.allocation
        ]
        form = form_of(read, *traced)
        sink, is_exact = self._accessed(read, form)
        certain = possible = isl.UnionMap("{ }")
        for write in traced:
            accessed, is_sure = self._accessed(write, form)
            certain, possible = (
                (certain.union(accessed), possible) if is_sure else (certain, possible.union(accessed))
            )
        times = isl.UnionMap("{ }")
        for effect in (read, *traced):
            times = times.union(self._schedule[self.analysis.names[effect.node]])
        problem = isl.UnionAccessInfo.from_sink(sink).set_must_source(certain).set_may_source(possible)
        flow = problem.set_schedule_map(times).compute_flow()
        unwritten = flow.get_may_no_source().extract_map(sink.get_space())
        elements = unwritten.project_out(OUT, 0, len(_private_to(read))).coalesce()
        for k in range(elements.dim(OUT)):
            elements = elements.set_dim_name(OUT, k, f"o{k}")
        self.live_in[read.node] = elements
        is_exact = is_exact and possible.is_empty() and len(traced) == len(writes)
        self._last[read] = flow.get_may_dependence(), set(traced), is_exact

    def _accessed(self, effect: Effect, form: str) -> tuple[isl.Map, bool]:
        """Its map to elements, which for a buffer that loops allocate start with their iteration."""
        touched, place = cell(effect, form)
        found = relation(
            self.analysis.model, effect.scope, touched, [*(v.term for v in _private_to(effect)), *place]
        )
        count = len(found.unknowns)
        is_sure = not effect.scope.unknown_guards and not found.bare.involves_dims(
            IN, found.bare.dim(IN) - count, count
        )
        return without_unknowns(found, self.analysis.names[effect.node]), is_sure


def _private_to(effect: Effect) -> list[Induction]:
    return [
        level
        for level in (effect.allocation.levels if effect.allocation else ())
        if isinstance(level, Induction)
    ]


def _is_traceable(effect: Effect) -> bool:
    """Whether its place in the original order is known."""
    has_order = all(isinstance(level, Induction) for level in effect.scope.levels)
    return has_order and effect.is_certain and effect.is_located and is_stable(effect)


def select(
    analysis: Analysis, value_based: bool, include_input: bool
) -> tuple[list[Dependence], Dataflow | None]:
    """The dependences that the options ask for."""
    if not (value_based or include_input):
        return analysis.dependences(), None
    flow = Dataflow(analysis) if value_based else None
    return analysis.find(analysis.effects, include_input, flow.refine if flow else None), flow
