"""Which pairs of effects may share memory, and under which name their dependences are stated.

A pair is stated once for each storage that it shares. Effects out of sight, as on a memref of unknown origin,
may all meet each other. That is stated only once, so that the graph does not grow with each buffer too.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from polyregion.affine.tree import Global, Value

from ..model.effects.effect import Effect
from ..model.memory.aliases import Memory, Storage


class Subject(NamedTuple):
    """The memory that a dependence is on."""

    identity: Hashable
    name: str


Pair: TypeAlias = tuple[Effect, Effect, Subject]


def sharing_pairs(among: Sequence[Effect], with_input: bool) -> Iterator[Pair]:
    """Each ordered pair that may share memory. Unless `with_input`, one of the two writes."""
    groups: dict[Storage, list[Effect]] = {}
    for effect in among:
        for storage in effect.storages:
            groups.setdefault(storage, []).append(effect)
    out_of_sight = set(groups.get(Memory.OUTSIDE, ()))
    for storage, group in groups.items():
        yield from _pairs_on(storage, group, out_of_sight, with_input)


def _pairs_on(
    storage: Storage, group: list[Effect], out_of_sight: Collection[Effect], with_input: bool
) -> Iterator[Pair]:
    @cache
    def sinks(with_readers: bool, with_out_of_sight: bool) -> list[Effect]:
        found = group if with_readers else [sink for sink in group if sink.writes]
        return found if with_out_of_sight else [sink for sink in found if sink not in out_of_sight]

    for source in group:
        is_in_sight = source not in out_of_sight
        # Two effects on one allocation share all of its storages, and are paired on only one of those.
        home = source.storages[0] if is_in_sight else Memory.OUTSIDE
        is_home = storage == home
        allocation, own = source.allocation, _own_subject(source, storage)
        shared = _subject(storage) if isinstance(storage, Value | Global) else own
        skips_globals = storage is Memory.SHARED and _is_global(source)
        for sink in sinks(source.writes or with_input, is_in_sight or storage is Memory.OUTSIDE):
            if allocation and allocation is sink.allocation:
                if is_home:
                    yield source, sink, own
            elif not (skips_globals and _is_global(sink)):
                yield source, sink, shared


def _subject(storage: Value | Global) -> Subject:
    return Subject(storage, storage.name if isinstance(storage, Value) else storage.symbol)


def _own_subject(effect: Effect, storage: Storage) -> Subject:
    """Its allocation, if it has one."""
    allocation = effect.allocation or effect.named_after
    if allocation is None:
        return Subject(storage, str(storage))
    return _subject(allocation.declaration or allocation.value)


def _is_global(effect: Effect) -> bool:
    return effect.allocation is not None and effect.allocation.declaration is not None
