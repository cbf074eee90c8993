"""Which dumps of passes need not be read, as they show their functions as they were last seen."""

from __future__ import annotations

from collections import defaultdict
from typing import TypeAlias

from ..tree import Function, Module

#: What a dump is of: its outermost op, and the functions in that.
_Subject: TypeAlias = tuple[str | None, frozenset[str | None]]


class Repeats:
    """`text in repeats` until a pass changes one of its functions. A later pass may change that back."""

    def __init__(self) -> None:
        self._latest: dict[_Subject, str] = {}
        self._current: set[str] = set()
        self._showing: dict[str | None, set[str]] = defaultdict(set)

    def __contains__(self, text: str) -> bool:
        return text in self._current

    def note(self, text: str, part: Function | None) -> None:
        """Take in a dump that has been read as `part`, or could not be."""
        functions = Module(part.source, [part]).functions if part else ()
        names = frozenset(function.name for function in functions)
        subject = next((op.name for op in part.children()), None) if part else None, names
        is_changed = self._latest.get(subject) != text
        self._latest[subject] = text
        for name in names:
            if is_changed:
                self._current -= self._showing.pop(name, set())
            self._showing[name].add(text)
        self._current.add(text)
