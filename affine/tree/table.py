"""A table with an entry for each kind of op. Every layer that treats ops one by one keeps such a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeAlias, TypeVar

from .nodes import Node

T = TypeVar("T")
#: A class of typed nodes, which covers its subclasses, or the name of a plain op.
OpKind: TypeAlias = type[Node] | str


class OpTable(Generic[T]):
    """An op's entry is that of its nearest class that has one, or else that of its name."""

    def __init__(self) -> None:
        self.entries: dict[OpKind, T] = {}
        self._inherited: dict[type[Node], T | None] = {}

    def add(self, entry: T, *kinds: OpKind) -> None:
        self.entries.update(dict.fromkeys(kinds, entry))
        self._inherited.clear()

    def register(self, *kinds: OpKind) -> Callable[[T], T]:
        """A decorator that makes a function the entry for these kinds."""

        def decorate(entry: T) -> T:
            self.add(entry, *kinds)
            return entry

        return decorate

    def get(self, op: Node) -> T | None:
        try:
            return self._inherited[type(op)] or self.entries.get(op.name)
        except KeyError:
            entries = (self.entries[base] for base in type(op).__mro__ if base in self.entries)
            self._inherited[type(op)] = next(entries, None)
            return self.get(op)
