"""What a run reports: the accesses it made, the faults of the program, and why it could not go on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from ..text.source import Location, printable
from ..tree import Access, Call, Grid, Node, Value
from .geometry import Point
from .storage import Allocation

Kind: TypeAlias = Literal[
    "out-of-bounds",
    "use-after-free",
    "double-free",
    "read-only",
    "division-by-zero",
    "assertion",
    "invalid",
    "race",
    "divergent-barrier",
]

_CALLS_SHOWN = 8


class Event(NamedTuple):
    """One element that was read or written. All of it is exact.

    `iteration` holds the values of `access.loops`, and `index` is in the coordinates of `access.memref`.
    The element is the `size` bytes at `address` in `allocation`, which is a new object for each buffer
    that is allocated. Where `is_fault`, the access was tried and did not happen.
    """

    access: Access
    iteration: Point
    index: Point  # type: ignore[assignment]
    is_write: bool
    allocation: Allocation
    address: int
    size: int
    is_fault: bool = False

    def __str__(self) -> str:
        element = f"{'write' if self.is_write else 'read'} {self.access.memref}{list(self.index)}"
        text = f"{self.access.location}: {element} {where(self.access, self.iteration)}".rstrip()
        return printable(f"{text} (fault)" if self.is_fault else text)


class Fault(Exception):
    """The program did something undefined, at the op `node`. `str()` reads like a compiler's error.

    `iteration` holds the exact values of `node.loops`, and `calls` the calls that led there, outermost
    first, each with its own iteration. Out of bounds, `index` is the first element of `memref` that is
    outside, and `shape` is what it left: the memref's shape or else its allocation's, in whose
    coordinates `index` then is.
    """

    #: In a launch, the thread that made it, in words.
    thread: str | None = None

    def __init__(
        self,
        kind: Kind,
        message: str,
        node: Node,
        iteration: Point = (),
        calls: Sequence[tuple[Call, Point]] = (),
        memref: Value | None = None,
        index: Point | None = None,
        shape: Point | None = None,
        related: Sequence[tuple[Node, str]] = (),
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.node = node
        self.iteration = iteration
        self.calls = tuple(calls)
        self.memref = memref
        self.index = index
        self.shape = shape
        self._related = related

    @property
    def location(self) -> Location:
        """Where the op stands."""
        return self.node.location

    def __str__(self) -> str:
        facts = (("index", self.index), ("shape", self.shape))
        element = ", ".join(f"{word} {list(point)}" for word, point in facts if point is not None)
        is_told = self.kind in ("race", "divergent-barrier")
        when = where(self.node, self.iteration, with_ids=not is_told)
        if self.thread and not (is_told or any(loop.op.is_parallel for loop in self.node.loops)):
            when = f"in {self.thread} {when}".rstrip()
        notes = [": ".join(filter(None, (when, element)))]
        notes += [f"{text} at {node.location}" for node, text in self._related]
        for call, iteration in self.calls[::-1][:_CALLS_SHOWN]:
            notes.append(f"called from {call.location} {where(call, iteration)}".rstrip())
        if len(self.calls) > _CALLS_SHOWN:
            notes.append(f"and {len(self.calls) - _CALLS_SHOWN} more calls")
        lines = [f"  {printable(note)}" for note in notes if note]
        return "\n".join([_diagnostic(self.node, f"{self.message} [{self.kind}]"), *lines])


class RunError(Exception):
    """The interpreter cannot go on at the op `node`, through no fault of the program."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message, node)
        self.message = message
        self.node = node

    @property
    def location(self) -> Location:
        """Where the op stands."""
        return self.node.location

    def __str__(self) -> str:
        return _diagnostic(self.node, self.message)


class LimitError(RunError):
    """The run went past a `limit`: `"steps"`, `"bytes"`, the depth of `"calls"`, or the `"memory"` here."""

    def __init__(self, message: str, node: Node, limit: Literal["steps", "bytes", "calls", "memory"]) -> None:
        super().__init__(message, node)
        self.limit = limit


def op_name(node: Node) -> str:
    return str(getattr(node, "op_name", node.name))


def where(node: Node, iteration: Point, with_ids: bool = True) -> str:
    pairs = zip(node.loops, iteration, strict=False)
    values = ", ".join(
        f"{loop.iv} = {value}" for loop, value in pairs if with_ids or not isinstance(loop.op, Grid)
    )
    return f"at {values}" if values else ""


def _diagnostic(node: Node, message: str) -> str:
    head = printable(f"{node.location}: error: {message}")
    return f"{head}\n{node.source.excerpt(node.start, node.end)}" if node.source.text else head
