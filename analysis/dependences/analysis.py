"""All dependences of a function: the conflicts of each pair of effects that share storage."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import islpy as isl

from polyregion.affine import Function, Loop, Node
from polyregion.affine.tree.cache import per_function

from ..model import model_of
from ..model.assumptions.syntax import Assumption, as_assumptions
from ..model.effects.collection import effects, without_subsumed
from ..model.effects.effect import Effect
from ..model.model import Model
from ..model.relations import iteration_domain
from .conflicts import Conflicts
from .dependence import Conflict, Dependence, DependenceKind
from .pairs import sharing_pairs

#: Narrows a conflict from a write to a read, or drops it.
Refinement: TypeAlias = Callable[[Effect, Effect, Conflict], Conflict | None]

_KIND_ORDER = {kind: position for position, kind in enumerate(DependenceKind)}


class Analysis:
    """The effects of a function, with a name `S0`, `S1`, ... for each node that has one.

    Names follow the text, so that a reader can find them. They say nothing about the order of execution.
    """

    def __init__(self, model: Model, may_alias: bool = False) -> None:
        self.model = model
        self.effects = without_subsumed(effects(model, may_alias))
        self._scopes = {effect.node: effect.scope for effect in self.effects}
        self._ranks = {node: model.schedule.rank(node) for node in self._scopes}
        nodes = sorted(self._scopes, key=lambda node: node.start)
        self.names = {node: f"S{position}" for position, node in enumerate(nodes)}
        self.conflicts = Conflicts(model)
        self._unions: dict[tuple[int, int], tuple[Conflict, ...]] = {}

    def domain(self, node: Node) -> isl.Set:
        """The iterations in which a node may run, under its name."""
        return iteration_domain(self.model, self._scopes[node], self.names[node])

    @cached_property
    def times(self) -> dict[Node, isl.Map]:
        """The original schedule of each node."""
        return self.model.schedule.time_maps(self.names)

    def dependences(self) -> list[Dependence]:
        """The flow, anti and output dependences on memory."""
        return self._memory_based

    @cached_property
    def _memory_based(self) -> list[Dependence]:
        return self.find(self.effects)

    def carried(self) -> Iterator[tuple[Loop, Dependence]]:
        """Those of `dependences` that a loop carries, each with that loop."""
        loops = {node: node.loops for node in self.names}
        for dependence in self.dependences():
            if dependence._conflict.is_carried:
                yield loops[dependence.source][dependence.depth - 1], dependence

    def find(
        self, among: Sequence[Effect], with_input: bool = False, refine: Refinement | None = None
    ) -> list[Dependence]:
        """One for each source, sink, allocation, kind and depth. `refine` narrows the flow ones."""
        found: dict[Hashable, Dependence] = {}
        for source, sink, subject in sharing_pairs(among, with_input):
            conflicts = self.conflicts.between(source, sink)
            if not conflicts:
                continue
            for kind, conflict in self._by_kind(source, sink, conflicts, with_input, refine):
                key = source.node, sink.node, subject.identity, kind, conflict.depth
                if key in found:
                    found[key]._conflict = self._union(found[key]._conflict, conflict)
                else:
                    found[key] = Dependence(source.node, sink.node, subject.name, kind, conflict, self.names)
        number = {node: position for position, node in enumerate(self.names)}
        return sorted(
            found.values(), key=lambda d: (number[d.source], number[d.sink], d.depth, _KIND_ORDER[d.kind])
        )

    def _union(self, first: Conflict, second: Conflict) -> Conflict:
        """Many pairs share their conflicts, and so the unions too. The parts are kept to pin their ids."""
        key = id(first), id(second)
        if key not in self._unions:
            self._unions[key] = first.union(second), first, second
        return self._unions[key][0]

    def _by_kind(
        self,
        source: Effect,
        sink: Effect,
        conflicts: list[Conflict],
        with_input: bool,
        refine: Refinement | None,
    ) -> Iterator[tuple[DependenceKind, Conflict]]:
        for conflict in conflicts:
            if not (conflict.is_carried or conflict.repeats or self._may_precede(source.node, sink.node)):
                continue
            if source.writes and sink.reads:
                flow = refine(source, sink, conflict) if refine else conflict
                if flow:
                    yield DependenceKind.FLOW, flow
            if source.reads and sink.writes:
                yield DependenceKind.ANTI, conflict
            if source.writes and sink.writes:
                yield DependenceKind.OUTPUT, conflict
            if with_input and source.reads and sink.reads:
                yield DependenceKind.INPUT, conflict

    def _may_precede(self, source: Node, sink: Node) -> bool:
        """Within one iteration. An unknown op may act before or after what its own regions do."""
        if self._ranks[source] < self._ranks[sink]:
            return True
        return bool(sink.regions) and sink in source.ancestors()


def analysis_of(function: Function, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Analysis:
    return analysis_under(function, may_alias, as_assumptions(assume, [function]))


def analysis_under(function: Function, may_alias: bool, assumptions: Sequence[Assumption]) -> Analysis:
    return _analysis(function, model_of(function, assumptions), may_alias)


@per_function
def _analysis(function: Function, model: Model, may_alias: bool) -> Analysis:
    return Analysis(model, may_alias)
