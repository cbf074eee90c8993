"""What a comparison finds, and its wording."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from polyregion.affine.text.source import Location, printable
from polyregion.affine.tree import Node


class Use(StrEnum):
    WRITE = "write"
    #: Of the value that an element has on entry.
    READ = "read"


class Side(StrEnum):
    BEFORE = "before"
    AFTER = "after"

    @property
    def other(self) -> Side:
        return Side.AFTER if self is Side.BEFORE else Side.BEFORE


@dataclass(frozen=True, repr=False)
class Difference:
    """With these `parameters`, only the version `only_in` writes `element`, or reads its first value.

    Unless it `is_decided`, it is something that could not be compared, for a `reason`. It then has only the
    fields that apply, and an element is one that may differ. Names are those of the earlier version.
    """

    function: str | None
    message: str
    #: The op that touches the element, or else the function.
    node: Node = field(compare=False)
    memref: str | None = None
    kind: Use | None = None
    only_in: Side | None = None
    element: tuple[int, ...] | None = None
    parameters: Mapping[str, int] = field(default_factory=dict, hash=False)
    reason: str | None = None
    #: In a dump of passes, the one that makes it, as in `"After CSE (cse)"`.
    dump: str | None = None

    @property
    def is_decided(self) -> bool:
        """Whether it is proved. If not, the two versions may still be the same."""
        return self.reason is None

    @property
    def location(self) -> Location:
        """Where `node` stands."""
        return self.node.location

    def __str__(self) -> str:
        return printable(self.message)

    def __repr__(self) -> str:
        return f"<{'difference' if self.is_decided else 'undecided'}: {self}>"


def change_words(kind: Use, only_in: Side, element: str, is_certain: bool) -> str:
    """As in "no longer writes %C[12, 0]"."""
    when = "no longer" if only_in is Side.BEFORE else "now"
    what = element if kind is Use.WRITE else f"the first value of {element}"
    return f"{when} {kind}s {what}" if is_certain else f"may {when} {kind} {what}"


def use_words(kind: Use, memref: str) -> str:
    """As in "writes the same elements of %C"."""
    return f"{kind}s the same {'elements' if kind is Use.WRITE else 'first values'} of {memref}"
