"""Allocations, and the ops that read and write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .nodes import Index, Node, Value, ValueMap, values_among
from .scalars import Verbatim
from .types import MemRefType


class Alloc(Node):
    """A new buffer. `sizes` has one entry per dimension. `memref.realloc` also has a `previous` buffer."""

    def __init__(self, name: str, sizes: Sequence[Index], previous: Value | None = None) -> None:
        super().__init__(name, values_among((previous, *sizes)))
        self.sizes = tuple(sizes)
        self.previous = previous


class Global(Node):
    """`memref.global`. `initial` is None for an external one, and the text `uninitialized` if so marked."""

    is_constant = False
    visibility = "public"
    initial: Verbatim | None = None

    def __init__(self, symbol: str, type: MemRefType) -> None:
        super().__init__("memref.global")
        self.symbol = symbol
        self.type = type


class GetGlobal(Node):
    """`memref.get_global`. `target` is None where the symbol is not declared."""

    target: Global | None = None

    def __init__(self, symbol: str) -> None:
        super().__init__("memref.get_global")
        self.symbol = symbol


@dataclass(frozen=True)
class Lanes:
    """One axis of a vector or slice: lane k adds `k * step` to the subscript of `dimension`.

    `dimension` is None on a broadcast axis. A `scalable` count is multiplied by a number that the
    hardware picks. Where `clipped`, lanes outside the memref are skipped instead of being errors.
    """

    dimension: int | None
    count: Index
    step: int = 1
    scalable: bool = False
    clipped: bool = False


@dataclass(frozen=True)
class Burst:
    """A DMA's `count` elements, in row-major order from the subscripts.

    With a `stride`, they come in runs of `per_stride`, whose starts lie `stride` apart.
    """

    count: Value
    stride: Value | None = None
    per_stride: Value | None = None


class Access(Node):
    """A load or a store of `memref` at `indices`, or of all of it where `indices` is None."""

    #: The value that is stored, or that an atomic combines with the element.
    stored: Value | None = None
    #: What lanes that are skipped read as.
    padding: Value | None = None
    #: The operator of an atomic, such as `"addf"`, or `"generic"` if its region says. It reads and writes.
    atomic: str | None = None
    #: The axes of its vector or slice, in order.
    lanes: tuple[Lanes, ...] = ()
    #: A vector of `i1`. Its axes are those of `lanes` that have a dimension, ordered by dimension.
    mask: Value | None = None
    #: Whether the lanes that `mask` enables lie side by side in memory, as in `vector.expandload`.
    is_packed = False
    burst: Burst | None = None
    #: Why the elements are not known, as for a gather. Then it may touch any, and any beyond them.
    unmodelled: str | None = None
    #: NumPy's rules: a subscript without lanes may lie in -n..n-1, and is checked even if no lane runs.
    wraps = False
    #: The source span of each subscript, where the brackets after the memref's name do not tell.
    subscript_spans: tuple[tuple[int, int], ...] = ()

    def __init__(
        self, name: str, memref: Value, indices: ValueMap | None, is_write: bool, *others: Value
    ) -> None:
        self.name = name
        self.operands = (memref, *indices.operands, *others) if indices else (memref, *others)
        self.memref = memref
        self.indices = indices
        self.is_write = is_write

    @property
    def is_read(self) -> bool:
        """True for loads and atomics."""
        return not self.is_write or self.atomic is not None

    @property
    def op(self) -> Node:
        """The op in the tree that makes this access: itself, or the `Transfer` it is part of."""
        return self.parent if isinstance(self.parent, Transfer) else self

    def __repr__(self) -> str:
        return f"<{'store to' if self.is_write else 'load of'} {self.memref} at {self.location}>"


class Transfer(Node):
    """An op with several accesses: `memref.copy` has source and target, `dma_start` also the tag."""

    def __init__(self, name: str, accesses: Sequence[Access], *others: Value) -> None:
        super().__init__(name, (*(value for access in accesses for value in access.operands), *others))
        self.accesses = tuple(accesses)
        for access in accesses:
            access.parent = self
