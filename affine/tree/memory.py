"""Allocations, and the ops that read and write them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..algebra.maps import AffineMap
from .nodes import Counterparts, Node
from .operands import OperandField
from .scalars import Verbatim
from .types import MemRefType
from .values import Index, Value, ValueMap


class Alloc(Node):
    """A new buffer. `sizes` has one entry per dimension, and `symbols` are those of its layout."""

    sizes = OperandField[tuple[Index, ...]](())
    symbols = OperandField[tuple[Value, ...]](())
    #: The least and the greatest integer with which an element may start, if there are such.
    fill = OperandField[tuple[Index, ...]](())

    def __init__(self, name: str, sizes: Sequence[Index], symbols: Sequence[Value] = ()) -> None:
        super().__init__(name)
        self.sizes = tuple(sizes)
        self.symbols = tuple(symbols)


class Realloc(Alloc):
    """A buffer that starts with the elements of `previous`, and may be the same memory."""

    def __init__(self, previous: Value, sizes: Sequence[Index]) -> None:
        Node.__init__(self, "memref.realloc", (previous,))
        self.sizes = tuple(sizes)

    @property
    def previous(self) -> Value:
        return self.operands[0]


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

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        self.target = counterparts.get(self.target, self.target)


class Lanes(NamedTuple):
    """One axis of a vector or slice: lane k, below `length`, adds `k * step` to the subscript of `dimension`.

    `dimension` is None on a broadcast axis. A `scalable` length is multiplied by a number that the
    hardware picks. Where `clipped`, lanes past the end are skipped instead of being errors.
    """

    dimension: int | None
    length: Index
    step: Index = 1
    scalable: bool = False
    clipped: bool = False


class Burst(NamedTuple):
    """A DMA's `length` elements, in row-major order from the subscripts.

    With a `stride`, they come in runs of `per_stride`, whose starts lie `stride` apart.
    """

    length: Value
    stride: Value | None = None
    per_stride: Value | None = None


class Access(Node):
    """A load or a store of `memref` at `indices`, or of all of it where `indices` is None.

    Its operands are the memref, those of the subscripts, and then the rest in the order that they are set.
    """

    #: The value that is stored, or that an atomic combines with the element.
    stored = OperandField[Value | None]()
    #: What lanes that are skipped read as.
    padding = OperandField[Value | None]()
    #: The axes of its vector or slice, in order.
    lanes = OperandField[tuple[Lanes, ...]](())
    #: A vector of `i1`. Its axes are those of `lanes` that have a dimension, ordered by dimension.
    mask = OperandField[Value | None]()
    #: The operator of an atomic, such as `"addf"`, or `"generic"` if its region says. It reads and writes.
    atomic: str | None = None
    #: Whether the lanes that `mask` enables lie side by side in memory, as in `vector.expandload`.
    is_packed = False
    #: Why the elements are not known, as for a gather. Then it may touch any, and any beyond them.
    unmodelled: str | None = None
    #: NumPy's rules: a subscript without lanes may lie in -n..n-1, and is checked even if no lane runs.
    wraps = False
    #: If not, it stands for what may or may not happen.
    is_certain = True
    #: The source span of each subscript, where the brackets after the memref's name do not tell.
    subscript_spans: tuple[tuple[int, int], ...] = ()

    def __init__(self, name: str, memref: Value, indices: ValueMap | None, is_write: bool) -> None:
        self.name = name
        self.is_write = is_write
        #: The map of `indices`.
        self.map = indices and indices.map
        self.operands = (memref, *indices.operands) if indices else (memref,)
        self._subscripts_end = len(self.operands)

    @property
    def memref(self) -> Value:
        """The memref that it touches."""
        return self.operands[0]

    @property
    def subscripts(self) -> tuple[Value, ...]:
        """The operands of `map`."""
        return self.operands[1 : self._subscripts_end]

    @property
    def indices(self) -> ValueMap | None:
        return None if self.map is None else ValueMap(self.map, self.subscripts)

    @property
    def burst(self) -> Burst | None:
        """The elements that one side of a DMA moves."""
        return None

    @property
    def is_read(self) -> bool:
        """True for loads and atomics."""
        return not self.is_write or self.atomic is not None

    @property
    def wrapping(self) -> tuple[int, ...]:
        """The dimensions in which a negative subscript counts from the end."""
        if not self.wraps or self.map is None:
            return ()
        dimensions = range(len(self.map.results))
        if not self.lanes:
            return tuple(dimensions)
        sliced = {lanes.dimension for lanes in self.lanes}
        return tuple(k for k in dimensions if k not in sliced)

    @property
    def op(self) -> Node:
        """The op in the tree that makes this access: itself, or the `Compound` op that it is part of."""
        return self

    def __repr__(self) -> str:
        return f"<{'store to' if self.is_write else 'load of'} {self.memref} at {self.location}>"


def op_of(node: Node) -> Node:
    """The op in the tree that a node is, or that it is one of the accesses of."""
    return node.op if isinstance(node, Access) else node


class Place(NamedTuple):
    """What one access of a `Transfer` is made from. Its burst is the first `burst_size` of the numbers."""

    memref: Value
    indices: ValueMap | None
    is_write: bool
    burst_size: int = 0


class Compound(Node):
    """An op with several accesses."""

    accesses: tuple[Part, ...] = ()

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        for access in self.accesses:
            copy = counterparts[access] = object.__new__(type(access))
            vars(copy).update(vars(access), parent=self)
        self.accesses = tuple(counterparts[access] for access in self.accesses)


class Transfer(Compound):
    """`memref.copy` has source and target, `dma_start` also the tag."""

    #: A DMA's number of elements, and then its stride and its elements per stride.
    numbers = OperandField[tuple[Value, ...]](())

    def __init__(self, name: str, places: Sequence[Place], numbers: Sequence[Value] = ()) -> None:
        super().__init__(name)
        self.accesses = tuple(TransferAccess(self, place) for place in places)
        self.numbers = tuple(numbers)

    @classmethod
    def copy(cls, source: Value, target: Value) -> Transfer:
        return cls("memref.copy", [Place(source, None, False), Place(target, None, True)])

    @property
    def is_copy(self) -> bool:
        """Whether it copies all of one memref to another of the same shape."""
        return self.accesses[0].map is None


def _of_the_op(name: str) -> property:
    return property(lambda access: getattr(access.parent, name))


class Part(Access):
    """One access of a `Compound` op. It is in no block, and its operands and position are that op's."""

    parent: Compound
    source = _of_the_op("source")
    start = _of_the_op("start")
    end = _of_the_op("end")
    debug_info = _of_the_op("debug_info")

    @property
    def op(self) -> Compound:
        return self.parent


class OperandAccess(Part):
    """It touches the operand at `position`: where `indexing_map` takes the op's own loops, or all of it."""

    map = None
    _subscripts_end = 1

    def __init__(
        self, parent: Compound, position: int, indexing_map: AffineMap | None, is_write: bool
    ) -> None:
        self.name = parent.name
        self.parent = parent
        self.position = position
        self.indexing_map = indexing_map
        self.is_write = is_write

    @property
    def operands(self) -> tuple[Value, ...]:  # type: ignore[override]
        return (self.parent.operands[self.position],)


class TransferAccess(Part):
    parent: Transfer

    def __init__(self, parent: Transfer, place: Place) -> None:
        memref, indices, self.is_write, self._burst_size = place
        own = (memref, *indices.operands) if indices else (memref,)
        self.name = parent.name
        self.parent = parent
        self.map = indices and indices.map
        self._subscripts_end = len(own)
        self._start = len(parent.operands)
        parent.operands += own

    @property
    def operands(self) -> tuple[Value, ...]:  # type: ignore[override]
        return self.parent.operands[self._start : self._start + self._subscripts_end]

    @property
    def burst(self) -> Burst | None:
        return Burst(*self.parent.numbers[: self._burst_size]) if self._burst_size else None


def accesses_of(op: Node) -> Sequence[Access]:
    """The accesses that one op makes, in order."""
    if isinstance(op, Access):
        return (op,)
    return op.accesses if isinstance(op, Compound) else ()
