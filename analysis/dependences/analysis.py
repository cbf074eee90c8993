"""All dependences of a function: the conflicts of each pair of effects that share storage."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import islpy as isl

from polyregion.affine import Function, Loop, Node, Value
from polyregion.affine.tree import Global
from polyregion.affine.tree.cache import per_function

from ..model import model_of
from ..model.aliases import Memory, Storage
from ..model.assumptions import Assumption, as_assumptions
from ..model.effects import Effect, effects
from ..model.model import Model
from ..model.relations import iteration_domain
from .conflicts import Conflicts
from .dependence import Conflict, Dependence, DependenceKind

#: Narrows a conflict from a write to a read, or drops it.
Refinement: TypeAlias = Callable[[Effect, Effect, Conflict], Conflict | None]

_KIND_ORDER = {kind: position for position, kind in enumerate(DependenceKind)}


class _Subject(NamedTuple):
    """The memory that a dependence is on."""

    identity: Hashable
    name: str


class Analysis:
    """The effects of a function, with a name `S0`, `S1`, ... for each node that has one.

    Names follow the text, so that a reader can find them. They say nothing about the order of execution.
    """

    def __init__(self, model: Model, may_alias: bool = False) -> None:
        self.model = model
        self.effects = effects(model, may_alias)
        self._scopes = {effect.node: effect.scope for effect in self.effects}
        self._ranks = {node: model.schedule.rank(node) for node in self._scopes}
        nodes = sorted(self._scopes, key=lambda node: node.start)
        self.names = {node: f"S{position}" for position, node in enumerate(nodes)}
        self.conflicts = Conflicts(model)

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
        for source, sink, subject in _pairs(among, with_input):
            for kind, conflict in self._between(source, sink, with_input, refine):
                key = source.node, sink.node, subject.identity, kind, conflict.depth
                if key in found:
                    found[key]._conflict = found[key]._conflict.union(conflict)
                else:
                    found[key] = Dependence(source.node, sink.node, subject.name, kind, conflict, self.names)
        number = {node: position for position, node in enumerate(self.names)}
        return sorted(found.values(), key=lambda d: (number[d.source], number[d.sink], d.depth, _KIND_ORDER[d.kind]))

    def _between(
        self, source: Effect, sink: Effect, with_input: bool, refine: Refinement | None
    ) -> Iterator[tuple[DependenceKind, Conflict]]:
        for conflict in self.conflicts.between(source, sink):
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


def _pairs(among: Sequence[Effect], with_input: bool) -> Iterator[tuple[Effect, Effect, _Subject]]:
    """Each ordered pair that may share memory, with that memory."""
    groups: dict[Storage, list[Effect]] = {}
    for effect in among:
        for storage in effect.storages:
            groups.setdefault(storage, []).append(effect)
    for storage, group in groups.items():
        yield from _pairs_on(storage, group, with_input)


def _pairs_on(storage: Storage, group: list[Effect], with_input: bool) -> Iterator[tuple[Effect, Effect, _Subject]]:
    everyone = _Sinks.of(group)
    # Memrefs that come from out of sight may all be each other. That is said once, not for each buffer.
    in_sight = everyone
    if storage is not Memory.OUTSIDE:
        in_sight = _Sinks.of([effect for effect in group if Memory.OUTSIDE not in effect.storages])
    for source in group:
        is_out_of_sight = Memory.OUTSIDE in source.storages
        sinks = in_sight if is_out_of_sight else everyone
        # Two effects on one allocation share all of its storages, and are paired on only one of those.
        home = Memory.OUTSIDE if is_out_of_sight else source.storages[0]
        is_home = storage == home
        allocation, own = source.allocation, _own_subject(source, storage)
        shared = _subject(storage) if isinstance(storage, Value | Global) else own
        skips_globals = storage is Memory.SHARED and _is_global(source)
        for sink in sinks.all if source.writes or with_input else sinks.writers:
            if allocation and allocation is sink.allocation:
                if is_home:
                    yield source, sink, own
            elif not (skips_globals and _is_global(sink)):
                yield source, sink, shared


class _Sinks(NamedTuple):
    all: list[Effect]
    writers: list[Effect]

    @classmethod
    def of(cls, group: list[Effect]) -> _Sinks:
        return cls(group, [effect for effect in group if effect.writes])


def _subject(storage: Value | Global) -> _Subject:
    return _Subject(storage, storage.name if isinstance(storage, Value) else storage.symbol)


def _own_subject(effect: Effect, storage: Storage) -> _Subject:
    """Its allocation, if it has one."""
    allocation = effect.allocation
    if allocation is None:
        return _Subject(storage, str(storage))
    return _subject(allocation.declaration or allocation.value)


def _is_global(effect: Effect) -> bool:
    return effect.allocation is not None and effect.allocation.declaration is not None
