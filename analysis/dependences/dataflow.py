"""Value-based flow: a read depends only on the last write before it, the lexicographic maximum.

A write hides earlier ones only if it is certain to happen and its elements are known exactly.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Node

from ..model.effects.effect import Effect
from ..model.relations import relation, with_distinct_names
from ..model.schedule import IN, OUT, is_written_band
from ..model.scopes import Induction
from ..presburger import sets
from .analysis import Analysis
from .conflicts import distances
from .coordinates import Cell, cell, coordinates_for, is_stable
from .delinearization import Delinearizer
from .dependence import Conflict, Dependence


class _LastWriters(NamedTuple):
    """`pairs` leads to one read from those executions of the `traced` writes whose value it may see."""

    pairs: isl.UnionMap
    traced: set[Effect]
    is_exact: bool


class Dataflow:
    """`live_in` maps each read's iterations to the elements that no earlier write is certain to have set."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.live_in: dict[Node, isl.Map] = {}
        self._times = analysis.times
        self._delinearizer = Delinearizer(analysis.model)
        self._traceable = set(filter(self._is_traceable, analysis.effects))
        self._last: dict[Effect, _LastWriters] = {}
        for read in analysis.effects:
            if read.reads and _is_one_access(read):
                with suppress(sets.TooHard), sets.budget(5):
                    self._trace(read)

    def refine(self, source: Effect, sink: Effect, conflict: Conflict) -> Conflict | None:
        """The part of a memory-based flow conflict in which no other write comes between."""
        last = self._last.get(sink)
        if last is None or source not in last.traced:
            return conflict._replace(exact=False)
        names = self.analysis.names
        pairs = conflict.pairs.set_tuple_name(IN, names[source.node]).set_tuple_name(OUT, names[sink.node])
        kept = last.pairs.intersect(isl.UnionMap.from_map(pairs))
        if kept.is_empty():
            return None
        pairs = isl.Map.from_union_map(kept).reset_tuple_id(IN).reset_tuple_id(OUT).coalesce()
        distance = distances(pairs, len(conflict.distance), conflict.depth - 1)
        return Conflict(
            conflict.depth, with_distinct_names(pairs), distance, conflict.exact and last.is_exact
        )

    def _is_traceable(self, effect: Effect) -> bool:
        """Whether its elements are known, and its loops as written tell its place in the original order."""
        has_order = all(map(is_written_band, self.analysis.model.schedule.path(effect.node)))
        return has_order and _is_one_access(effect) and is_stable(effect)

    def _trace(self, read: Effect) -> None:
        storages = set(read.storages)
        writes = [e for e in self.analysis.effects if e.writes and not storages.isdisjoint(e.storages)]
        traced = []
        if read in self._traceable:
            traced = [e for e in writes if e in self._traceable and e.allocation is read.allocation]
        ends = read, *traced
        coordinates = coordinates_for(*ends)
        written = [cell(end, coordinates) for end in ends]
        compared = written
        if traced:
            compared = self._delinearizer.all_cells([end.scope for end in ends], written)
        sink, is_must_read = self._accessed(read, compared[0])
        sources = {
            write: self._accessed(write, touched) for write, touched in zip(traced, compared[1:], strict=True)
        }
        pairs, unset = self._flow(read, sink, sources)
        if tuple(compared[0].terms) != tuple(written[0].terms):
            unset = self._accessed(read, written[0])[0].intersect_domain(unset.domain())
        self.live_in[read.node] = _elements(read, unset)
        is_exact = (
            is_must_read and all(is_must for _, is_must in sources.values()) and len(traced) == len(writes)
        )
        self._last[read] = _LastWriters(pairs, set(traced), is_exact)

    def _flow(
        self, read: Effect, sink: isl.Map, sources: Mapping[Effect, tuple[isl.Map, bool]]
    ) -> tuple[isl.UnionMap, isl.Map]:
        """The pairs of a write and a read that may see it, and the part of `sink` that may see none.

        Each map here leads from an iteration of the read, with an element, to the times of writes.
        """
        iteration, element = sink.domain_map(), sink.range_map()
        now = self._times[read.node]
        before = isl.Map.lex_gt(now.get_space().range())
        earlier = iteration.apply_range(now).apply_range(before)
        certain, candidates = isl.Map.empty(earlier.get_space()), {}
        for write, (written, is_must) in sources.items():
            candidates[write] = earlier & element.apply_range(
                written.reverse().apply_range(self._times[write.node])
            )
            if is_must:
                certain |= candidates[write]
        last = certain.coalesce().lexmax()
        pairs = isl.UnionMap("{ }")
        for write, (_, is_must) in sources.items():
            seen = last if is_must else candidates[write] - last.apply_range(before)
            pairs = pairs.union(self._times[write.node].apply_range(seen.reverse()).apply_range(iteration))
        return pairs, (sink.wrap() - last.domain()).unwrap()

    def _accessed(self, effect: Effect, touched: Cell) -> tuple[isl.Map, bool]:
        """Its map to elements, and whether that is exact.

        The elements of a buffer that loops allocate start with the iteration of those loops.
        """
        active, place = touched
        iteration = [level.term for level in _private_to(effect)]
        found = relation(self.analysis.model, effect.scope, active, [*iteration, *place])
        is_exact = not (effect.scope.unknown_guards or found.depends_on_unknowns)
        return found.from_loops(self.analysis.names[effect.node]), is_exact


def _is_one_access(effect: Effect) -> bool:
    return effect.is_must_access and effect.has_exact_subscripts and not effect.is_summary


def _private_to(effect: Effect) -> list[Induction]:
    levels = effect.allocation.levels if effect.allocation else ()
    return [level for level in levels if isinstance(level, Induction)]


def _elements(read: Effect, accessed: isl.Map) -> isl.Map:
    """A part of what `_accessed` gives, as a map to subscripts `o0`, `o1`, ... alone."""
    elements = accessed.project_out(OUT, 0, len(_private_to(read))).coalesce()
    for k in range(elements.dim(OUT)):
        elements = elements.set_dim_name(OUT, k, f"o{k}")
    return with_distinct_names(elements)


def select(
    analysis: Analysis, value_based: bool, include_input: bool
) -> tuple[list[Dependence], Dataflow | None]:
    """The dependences that the options ask for."""
    if value_based:
        flow = Dataflow(analysis)
        return analysis.find(analysis.effects, include_input, flow.refine), flow
    if include_input:
        return analysis.find(analysis.effects, with_input=True), None
    return analysis.dependences(), None
