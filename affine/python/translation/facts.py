"""Types from use.

Python declares no types, so a function is translated several times. Each pass records what the uses
show, such as that `a` has two dimensions or `k` is an integer, and the next starts from that. The tree
comes from the first pass that learns nothing.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum, auto

from .integer_types import IntegerType
from .values import Item, Kind, Linear, Opaque, Origin

MAX_ARRAY_RANK = 64


class Arrays(Enum):
    """A whole class of arrays."""

    ALL = auto()
    ARGUMENTS = auto()  # Those that are not declared to be NumPy's, and so may be lists.
    OF_UNKNOWN_ORIGIN = auto()


class Facts:
    """What the passes over one function have learned."""

    def __init__(self) -> None:
        self._ranks: dict[Hashable, int] = {}
        self.integers: set[Origin] = set()
        self.mappings: set[Origin] = set()
        #: The arguments that are tuples of sizes.
        self.shapes: set[Origin] = set()
        #: The values of unknown type that are given to `ravel` or `flatten`.
        self.flattened: set[Origin] = set()
        #: The names of the sizes that `len` or an item of a shape gives. Learning one takes no further pass.
        self.measured: set[str] = set()
        #: The variables and clamps whose floats are given to `int()`.
        self.truncated: set[Origin] = set()
        #: The arguments that a comparison rounds in another way than `int()` or a callee would.
        self.compared: set[Origin] = set()
        #: The new arrays whose elements may be changed.
        self.changed: set[Origin] = set()
        #: The arguments that are used as a whole, and not only for their fields.
        self.escaped: set[Origin] = set()
        #: Whether it, or a kernel that it calls, assigns to an attribute.
        self.stores_fields = False
        #: Why the shape of a root cannot be relied on.
        self.unverified_shapes: dict[Hashable, str] = {}
        #: Likewise for a whole class of arrays.
        self.blanket: dict[Arrays, str] = {}
        #: The variables that a loop gives another type or shape than they had before it, and their kinds.
        self.varying: dict[Origin, Kind] = {}
        #: The integers that a loop gives a wider type than they had before it.
        self.widened: dict[Origin, IntegerType] = {}
        self._learned = self._varied = False

    def rank(self, origin: Origin) -> int:
        """The least rank that fits the uses."""
        return max(self._ranks.get(origin.root, 0) - origin.depth, 0)

    def need_rank(self, origins: Iterable[Origin], rank: int) -> None:
        for root, depth in origins:
            if self._ranks.get(root, 0) < depth + rank <= MAX_ARRAY_RANK:
                self._ranks[root] = depth + rank
                self._learned = True

    def guess_rank(self, origins: Iterable[Origin], rank: int) -> None:
        """The same, on grounds that another fact may remove. So it waits for a pass that has learned none."""
        if not self._learned:
            self.need_rank(origins, rank)

    def need_integer(self, item: Opaque) -> None:
        pending, seen = [item], {item}
        while pending:
            item = pending.pop()
            self._add(self.integers, item.origins)
            pending += [part for part in item.parts if part not in seen]
            seen.update(item.parts)

    def need_mapping(self, origins: Iterable[Origin]) -> None:
        self._add(self.mappings, origins)

    def need_shape(self, origins: Iterable[Origin]) -> None:
        self._add(self.shapes, origins)

    def note_flattening(self, origins: Iterable[Origin]) -> None:
        self._add(self.flattened, origins)

    def note_measure(self, size: Item) -> None:
        if isinstance(size, Linear):
            self.measured.update(value.name for value in size.terms)

    def need_truncation(self, roots: Iterable[Hashable]) -> None:
        self._add(self.truncated, map(Origin, roots))

    def note_comparison(self, origins: Iterable[Origin]) -> None:
        self._add(self.compared, origins)

    def note_change(self, origins: Iterable[Origin]) -> None:
        self._add(self.changed, origins)

    def note_escape(self, origins: Iterable[Origin]) -> None:
        self._add(self.escaped, origins)

    def note_field_store(self) -> None:
        self._learned |= not self.stores_fields
        self.stores_fields = True

    def distrust(self, origins: Iterable[Origin], reason: str) -> None:
        for root, _ in origins:
            if root not in self.unverified_shapes:
                self.unverified_shapes[root] = reason
                self._learned = True

    def distrust_every(self, which: Arrays, reason: str) -> None:
        if which not in self.blanket:
            self.blanket[which] = reason
            self._learned = True

    def vary(self, variable: Origin, kind: Kind) -> None:
        if self.varying.get(variable, kind) is not kind:
            kind = Kind.ANY
        self._varied |= self.varying.get(variable) != kind
        self.varying[variable] = kind

    def widen(self, variable: Origin, type: IntegerType) -> None:
        self._varied |= self.widened.get(variable) != type
        self.widened[variable] = type

    def settle(self) -> bool:
        """End a pass. True if it learned nothing, so that its tree stands."""
        if self._learned:
            self.varying.clear()  # They may have varied only for want of a type.
            self.widened.clear()
        settled = not (self._learned or self._varied)
        self._learned = self._varied = False
        return settled

    def _add(self, known: set[Origin], origins: Iterable[Origin]) -> None:
        size = len(known)
        known.update(origins)
        self._learned |= len(known) > size
