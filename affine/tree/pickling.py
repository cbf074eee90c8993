"""`pickle` and `deepcopy` for the objects of a tree.

They all point at one another, so the usual recursive walk would overflow the stack on a long chain of
uses. Instead each object is saved as a position in one flat snapshot of its tree.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from ..text.limits import building_trees
from ..text.source import Source


class TreeObject:
    """An op, a value, a loop, a block or a region."""

    __slots__ = ()

    def _holder(self) -> TreeObject | None:
        """What it is part of."""
        return None

    def __reduce__(self) -> tuple[Callable[..., TreeObject], tuple[Snapshot, int]]:
        root = self
        while (holder := root._holder()) is not None:
            root = holder
        snapshot = Snapshot.of(root)
        if id(self) not in snapshot.positions:
            snapshot = Snapshot.of(self)
        return _object_at, (snapshot, snapshot.positions[id(self)])


def _object_at(snapshot: Snapshot, position: int) -> TreeObject:
    found: TreeObject = snapshot.objects[position]
    return found


class Snapshot:
    """All that can be reached from a root. Sources are kept apart, since several trees share one."""

    #: A pickler keeps what it has seen alive, so a snapshot lasts exactly as long as one `dumps`.
    _live: ClassVar[WeakValueDictionary[int, Snapshot]] = WeakValueDictionary()

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.positions: dict[int, int] = {}
        self._states = b""

    @classmethod
    def of(cls, root: TreeObject) -> Snapshot:
        snapshot = cls._live.get(id(root))
        if snapshot is None:
            snapshot = cls._live[id(root)] = cls()
            snapshot._record(root)
        return snapshot

    def position(self, item: object) -> int:
        if id(item) not in self.positions:
            self.positions[id(item)] = len(self.objects)
            self.objects.append(item)
        return self.positions[id(item)]

    def _record(self, root: TreeObject) -> None:
        stream = io.BytesIO()
        writer = _Writer(stream, self)
        self.position(root)
        with building_trees():
            for item in self.objects:  # It grows as references are met.
                if isinstance(item, TreeObject):
                    writer.dump(item.__getstate__())
        self._states = stream.getvalue()

    def __reduce__(self) -> tuple[Callable[..., Snapshot], tuple[list[object], bytes]]:
        shells = [type(item) if isinstance(item, TreeObject) else item for item in self.objects]
        return _restore, (shells, self._states)


class _Writer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, snapshot: Snapshot) -> None:
        super().__init__(stream)
        self._position = snapshot.position

    def persistent_id(self, item: object) -> int | None:
        return self._position(item) if isinstance(item, TreeObject | Source) else None

    def reducer_override(self, item: object) -> Any:
        return (dict, (dict(item),)) if isinstance(item, MappingProxyType) else NotImplemented


class _Reader(pickle.Unpickler):
    def __init__(self, states: bytes, objects: Sequence[object]) -> None:
        super().__init__(io.BytesIO(states))
        self._objects = objects

    def persistent_load(self, position: int) -> object:
        return self._objects[position]


def _restore(shells: Sequence[Any], states: bytes) -> Snapshot:
    snapshot = Snapshot()
    snapshot.objects = [object.__new__(shell) if isinstance(shell, type) else shell for shell in shells]
    reader = _Reader(states, snapshot.objects)
    with building_trees():
        for item in snapshot.objects:
            if isinstance(item, TreeObject):
                _set_state(item, reader.load())
    return snapshot


def _set_state(item: TreeObject, state: Any) -> None:
    """`object.__getstate__` gives a dictionary or, for a class with slots, a pair of them."""
    if isinstance(state, dict):
        vars(item).update(state)
        return
    for name, value in state[1].items():
        setattr(item, name, value)
