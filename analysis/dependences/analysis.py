"""All dependences of a function: the conflicts of each pair of effects that share storage."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from polyregion.affine import Function, Loop, Node, Value
from polyregion.affine.tree import Global

from ..model import model_of
from ..model.aliases import OUTSIDE, SHARED, Storage
from ..model.assumptions import Assumption, as_assumptions
from ..model.effects import Effect, effects
from ..model.model import Model
from .conflicts import Conflicts
from .dependence import Conflict, Dependence

_KINDS = ("flow", "anti", "output", "input")


class Analysis:
    """The effects of a function, with a name `S0`, `S1`, ... for each node that has one."""

    def __init__(self, model: Model, may_alias: bool = False) -> None:
        self.model = model
        self.effects = effects(model, may_alias)
        nodes = sorted(dict.fromkeys(effect.node for effect in self.effects), key=lambda node: node.start)
        self.names = {node: f"S{position}" for position, node in enumerate(nodes)}
        self.conflicts = Conflicts(model)
        self._memory_based: list[Dependence] | None = None

    def dependences(self) -> list[Dependence]:
        """The flow, anti and output dependences on memory."""
        if self._memory_based is None:
            self._memory_based = self.find(self.effects)
        return self._memory_based

    def carried(self) -> Iterator[tuple[Loop, Dependence]]:
        """Those of `dependences` that a loop carries, each with that loop."""
        loops = {node: node.loops for node in self.names}
        for dependence in self.dependences():
            if dependence._conflict.is_carried:
                yield loops[dependence.source][dependence.depth - 1], dependence

    def find(
        self,
        among: Sequence[Effect],
        with_input: bool = False,
        refine: Callable[[Effect, Effect, Conflict], Conflict | None] | None = None,
    ) -> list[Dependence]:
        """One for each source, sink, allocation, kind and depth. `refine` narrows the flow ones."""
        found: dict[tuple[Node, Node, object, str, int], Dependence] = {}
        for source, sink, storage, name in _pairs(among, with_input):
            for conflict in self.conflicts.between(source, sink):
                if not conflict.is_carried and not _may_precede(source, sink, conflict):
                    continue
                for kind in _kinds(source, sink, with_input):
                    own = refine(source, sink, conflict) if refine and kind == "flow" else conflict
                    key = source.node, sink.node, storage, kind, conflict.depth
                    if own and key in found:
                        found[key]._conflict = _merged(found[key]._conflict, own)
                    elif own:
                        found[key] = Dependence(source.node, sink.node, name, kind, own, self.names)
        rank = {node: position for position, node in enumerate(self.names)}
        return sorted(
            found.values(), key=lambda d: (rank[d.source], rank[d.sink], d.depth, _KINDS.index(d.kind))
        )


def analysis_of(function: Function, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Analysis:
    return analysis_under(function, may_alias, as_assumptions(assume, [function]))


def analysis_under(function: Function, may_alias: bool, assumptions: Sequence[Assumption]) -> Analysis:
    model = model_of(function, assumptions)
    if (model, may_alias) not in function.cache._results:
        function.cache._results[model, may_alias] = Analysis(model, may_alias)
    found: Analysis = function.cache._results[model, may_alias]
    return found


def _pairs(among: Sequence[Effect], with_input: bool) -> Iterator[tuple[Effect, Effect, object, str]]:
    """Each ordered pair that may share memory, with what identifies that memory and its name."""
    groups: dict[Storage, list[Effect]] = {}
    for effect in among:
        for storage in effect.storages:
            groups.setdefault(storage, []).append(effect)
    for storage, group in groups.items():
        writers = [effect for effect in group if effect.writes]
        # Memrefs that come from out of sight may all be each other. That is said once, not for each buffer.
        placed = (
            group if storage == OUTSIDE else [effect for effect in group if OUTSIDE not in effect.storages]
        )
        placed_writers = [effect for effect in placed if effect.writes]
        for source in group:
            allocation, is_first = (
                source.allocation,
                storage == (OUTSIDE if OUTSIDE in source.storages else source.storages[0]),
            )
            own = (
                (allocation.declaration or allocation.value, allocation.name)
                if allocation
                else (storage, str(storage))
            )
            shared = (storage, _name(storage)) if isinstance(storage, Value | Global) else own
            everyone, writing = (placed, placed_writers) if OUTSIDE in source.storages else (group, writers)
            for sink in everyone if source.writes or with_input else writing:
                if allocation and allocation is sink.allocation:
                    if is_first:
                        yield source, sink, *own
                elif storage != SHARED or not (_is_global(source) and _is_global(sink)):
                    yield source, sink, *shared


def _name(storage: Value | Global) -> str:
    return storage.name if isinstance(storage, Value) else storage.symbol


def _is_global(effect: Effect) -> bool:
    return effect.allocation is not None and effect.allocation.declaration is not None


def _may_precede(source: Effect, sink: Effect, conflict: Conflict) -> bool:
    """Within one iteration. An unknown op may act before or after what its own regions do."""
    if source.order < sink.order or conflict.repeats:
        return True
    return bool(sink.node.regions) and sink.node in source.node.ancestors()


def _kinds(source: Effect, sink: Effect, with_input: bool) -> Iterator[str]:
    if source.writes and sink.reads:
        yield "flow"
    if source.reads and sink.writes:
        yield "anti"
    if source.writes and sink.writes:
        yield "output"
    if with_input and source.reads and sink.reads:
        yield "input"


def _merged(first: Conflict, second: Conflict) -> Conflict:
    distance = tuple(
        (None if a is None or c is None else min(a, c), None if b is None or d is None else max(b, d))
        for (a, b), (c, d) in zip(first.distance, second.distance, strict=True)
    )
    pairs = first.pairs | second.pairs
    return Conflict(
        first.depth, pairs, distance, first.exact and second.exact, first.repeats or second.repeats
    )
