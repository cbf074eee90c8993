"""Ops that make tensors, index them, or turn them into memrefs.

A tensor is a value: an op that writes to one gives a new tensor, and leaves the old one as it was.
"""

from __future__ import annotations

from collections.abc import Sequence

from .memory import Access, Compound, Lanes, OperandAccess
from .nodes import Node
from .operands import OperandField
from .sizes import Agreement, ArrayOp, Extent, Nest, Product, Size, Sum, Tiles, extents_of
from .values import Index, Value, ValueMap


class TensorAccess(Access, ArrayOp):
    """An access whose `memref` is a tensor."""

    def sizes_of(self, result: Value) -> Sequence[Size] | None:
        return extents_of(self.memref) if self.is_write else None


class Slice(TensorAccess):
    """It takes a box of a tensor out, or puts the tensor `stored` in. There is a lane for each dimension.

    The small tensor lacks the `dropped` dimensions, whose size is 1.
    """

    #: Whether it writes to a tensor that the iterations of a parallel loop share, and so has no result.
    is_in_place = False

    def __init__(
        self,
        name: str,
        tensor: Value,
        box: Sequence[Sequence[Index]],
        dropped: Sequence[int],
        stored: Value | None,
    ) -> None:
        """`box` has the offsets, the sizes and the strides."""
        offsets, sizes, strides = box
        super().__init__(name, tensor, ValueMap.of(*offsets), is_write=stored is not None)
        self.stored = stored
        self.lanes = tuple(map(Lanes, range(len(sizes)), sizes, strides))
        self.dropped = tuple(dropped)

    @property
    def kept_sizes(self) -> list[Index]:
        return [lanes.length for lanes in self.lanes if lanes.dimension not in self.dropped]

    def sizes_of(self, result: Value) -> Sequence[Size] | None:
        return extents_of(self.memref) if self.is_write else self.kept_sizes

    def agreements(self) -> Sequence[Agreement]:
        if self.stored is None:
            return ()
        words = f"that of the slice of {self.memref}"
        return [Agreement(Extent(self.stored, k), size, words) for k, size in enumerate(self.kept_sizes)]


class NewTensor(ArrayOp):
    """A tensor of these `sizes`. It has one of `elements` everywhere, or one for each place, or is empty."""

    sizes = OperandField[tuple[Index, ...]](())
    elements = OperandField[tuple[Value, ...]](())

    def __init__(self, name: str, sizes: Sequence[Index], elements: Sequence[Value] = ()) -> None:
        super().__init__(name)
        self.elements = tuple(elements)
        self.sizes = tuple(sizes)

    def sizes_of(self, result: Value) -> Sequence[Size]:
        return self.sizes


class Generate(NewTensor, Nest):
    """A tensor whose region gives the element at each index."""

    def extents(self) -> Sequence[Size]:
        return self.sizes

    @property
    def indices(self) -> Sequence[Value]:
        return self.payload_arguments


class Pad(Nest):
    """Its first operand, with `low` and `high` more elements in each dimension, which its region gives."""

    low = OperandField[tuple[Index, ...]](())
    high = OperandField[tuple[Index, ...]](())

    def __init__(self, name: str, tensor: Value, low: Sequence[Index], high: Sequence[Index]) -> None:
        super().__init__(name, (tensor,))
        self.low = tuple(low)
        self.high = tuple(high)

    def extents(self) -> Sequence[Size]:
        pairs = enumerate(zip(self.low, self.high, strict=True))
        return [Sum((low, Extent(self.operands[0], k), high)) for k, (low, high) in pairs]

    @property
    def indices(self) -> Sequence[Value]:
        return self.payload_arguments

    def sizes_of(self, result: Value) -> Sequence[Size]:
        return self.extents()

    def agreements(self) -> Sequence[Agreement]:
        found = _as_typed(self.results[0], self.extents(), f"that of {self.operands[0]} with its padding")
        for side, amounts in (("low", self.low), ("high", self.high)):
            for extent, amount in zip(extents_of(self.operands[0]) or (), amounts, strict=True):
                words = f"the same with its {side} padding"
                found.append(Agreement(extent, Sum((extent, amount)), words, is_limit=True))
        return found


class Concat(ArrayOp):
    """Its operands, one after another along `dimension`."""

    def __init__(self, name: str, tensors: Sequence[Value], dimension: int) -> None:
        super().__init__(name, tuple(tensors))
        self.dimension = dimension

    def sizes_of(self, result: Value) -> Sequence[Size]:
        sizes: list[Size] = list(extents_of(self.operands[0]) or ())
        sizes[self.dimension] = Sum(tuple(Extent(tensor, self.dimension) for tensor in self.operands))
        return sizes

    def agreements(self) -> Sequence[Agreement]:
        (result,), (first, *others) = self.results, self.operands
        across = [k for k in range(first.memref_type.rank or 0) if k != self.dimension]
        found = [Agreement(Extent(first, k), Extent(other, k)) for other in others for k in across]
        return found + _as_typed(result, self.sizes_of(result), "that of the operands together")


class Regroup(ArrayOp):
    """The elements of its first operand in the same order, as a cast or a collapse has them.

    Dimension k of the result runs over the dimensions `groups[k]` of the operand.
    """

    def __init__(self, name: str, tensor: Value, groups: Sequence[Sequence[int]]) -> None:
        super().__init__(name, (tensor,))
        self.groups = tuple(map(tuple, groups))

    def sizes_of(self, result: Value) -> Sequence[Size]:
        parts = [tuple(Extent(self.operands[0], k) for k in group) for group in self.groups]
        return [part[0] if len(part) == 1 else Product(part) for part in parts]

    def agreements(self) -> Sequence[Agreement]:
        (source,), (result,) = self.operands, self.results
        found = _as_typed(result, self.sizes_of(result), f"the size that it takes from {source}")
        if not self.groups:
            found += [Agreement(extent, 1, "one") for extent in extents_of(source) or ()]
        return found


class Expand(Regroup):
    """Dimension k of the operand is split into `groups[k]`. A size of None is whatever is left over."""

    sizes = OperandField[tuple[Index | None, ...]](())

    def __init__(
        self, name: str, tensor: Value, groups: Sequence[Sequence[int]], sizes: Sequence[Index | None]
    ) -> None:
        super().__init__(name, tensor, groups)
        self.sizes = tuple(sizes)

    def sizes_of(self, result: Value) -> Sequence[Size]:
        sizes: list[Size] = [1 if size is None else size for size in self.sizes]
        for dimension, group in enumerate(self.groups):
            for k in [k for k in group if self.sizes[k] is None]:
                sizes[k] = Tiles(Extent(self.operands[0], dimension), Product(tuple(sizes[j] for j in group)))
        return sizes

    def agreements(self) -> Sequence[Agreement]:
        source, (result,) = self.operands[0], self.results
        parts = [Product(tuple(Extent(result, k) for k in group)) for group in self.groups]
        words = f"the product of its parts in {result}"
        found = [Agreement(Extent(source, k), part, words) for k, part in enumerate(parts)]
        return found + _as_typed(result, self.sizes_of(result), "its output shape")


class Conversion(Compound, ArrayOp):
    """The elements of its first operand once more, as a tensor or a memref. It reads all of a memref."""

    def __init__(self, name: str, operands: Sequence[Value], may_write: bool = False) -> None:
        """With `may_write`, ops on the result may come to work in the operand's memory."""
        Node.__init__(self, name, tuple(operands))
        self.accesses = (OperandAccess(self, 0, None, is_write=False),)
        if may_write:
            self.accesses += (OperandAccess(self, 0, None, is_write=True),)
            self.accesses[-1].is_certain = False

    def sizes_of(self, result: Value) -> Sequence[Size] | None:
        return extents_of(self.operands[0])


class Clone(Conversion):
    """A new allocation, with the elements of a memref."""


def _as_typed(result: Value, sizes: Sequence[Size], words: str) -> list[Agreement]:
    """The static sizes of a result must be those that the op gives it."""
    static = [k for k, size in enumerate(result.memref_type.shape or ()) if size is not None]
    return [Agreement(Extent(result, k), sizes[k], words) for k in static]
