"""Ops whose first result is another way to address the memory of their `base`.

`tensor.reshape`, and a cast of a tensor to or from no rank, are views too.
"""

from __future__ import annotations

from collections.abc import Sequence

from .nodes import Node
from .operands import OperandField
from .types import MemRefType, VectorType
from .values import Index, Value


class View(Node):
    """A view. This class itself stands for those that keep the subscripts, such as `memref.cast`."""

    def __init__(self, name: str, base: Value) -> None:
        super().__init__(name, (base,))

    @property
    def base(self) -> Value:
        return self.operands[0]

    @property
    def type(self) -> MemRefType:
        """The type of the view."""
        return self.results[0].memref_type


class Subview(View):
    """Subscript k of the base is `offsets[k] + i * strides[k]`, for i below `sizes[k]`.

    The view lacks the `dropped` dimensions of the base, whose size is 1.
    """

    #: NumPy's rules: the offset of a dropped dimension may lie in -n..n-1, and is checked even if the
    #: view is empty. The other dimensions are slices that are already clipped to the base.
    wraps = False
    offsets = OperandField[tuple[Index, ...]](())
    sizes = OperandField[tuple[Index, ...]](())
    strides = OperandField[tuple[Index, ...]](())

    def __init__(
        self,
        base: Value,
        offsets: Sequence[Index],
        sizes: Sequence[Index],
        strides: Sequence[Index],
        dropped: Sequence[int] = (),
    ) -> None:
        super().__init__("memref.subview", base)
        self.offsets = tuple(offsets)
        self.sizes = tuple(sizes)
        self.strides = tuple(strides)
        self.dropped = tuple(dropped)

    @property
    def wrapping(self) -> tuple[int, ...]:
        """The dimensions in which a negative offset counts from the end."""
        return self.dropped if self.wraps else ()


class ReinterpretCast(View):
    """New sizes and strides. `offset` counts from the start of the allocation, not of the base."""

    offset = OperandField[Index]()
    sizes = OperandField[tuple[Index, ...]](())
    strides = OperandField[tuple[Index, ...]](())

    def __init__(self, base: Value, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]) -> None:
        super().__init__("memref.reinterpret_cast", base)
        self.offset = offset
        self.sizes = tuple(sizes)
        self.strides = tuple(strides)


class ByteView(View):
    """`memref.view`: a contiguous memref of any element type, `shift` bytes into a buffer of bytes."""

    shift = OperandField[Index]()
    sizes = OperandField[tuple[Index, ...]](())

    def __init__(self, base: Value, shift: Index, sizes: Sequence[Index]) -> None:
        super().__init__("memref.view", base)
        self.shift = shift
        self.sizes = tuple(sizes)


class CollapseShape(View):
    """Dimension k of the view runs over the dimensions `groups[k]` of the base, in row-major order."""

    def __init__(self, base: Value, groups: Sequence[Sequence[int]]) -> None:
        super().__init__("memref.collapse_shape", base)
        self.groups = tuple(map(tuple, groups))


class ExpandShape(View):
    """Dimension k of the base is split into `groups[k]`. A size of None is whatever is left over."""

    sizes = OperandField[tuple[Index | None, ...]](())

    def __init__(self, base: Value, groups: Sequence[Sequence[int]], sizes: Sequence[Index | None]) -> None:
        super().__init__("memref.expand_shape", base)
        self.groups = tuple(map(tuple, groups))
        self.sizes = tuple(sizes)


class Reshape(View):
    """The base's contiguous elements under the sizes that the memref `shape` holds."""

    shape = OperandField[Value]()

    def __init__(self, base: Value, shape: Value) -> None:
        super().__init__("memref.reshape", base)
        self.shape = shape


class Transpose(View):
    """Dimension k of the view is dimension `permutation[k]` of the base."""

    def __init__(self, base: Value, permutation: Sequence[int]) -> None:
        super().__init__("memref.transpose", base)
        self.permutation = tuple(permutation)


class StridedMetadata(View):
    """Its results are the allocation as a memref of rank 0, the offset, the sizes and the strides."""

    def __init__(self, base: Value) -> None:
        super().__init__("memref.extract_strided_metadata", base)


class TypeCast(View):
    """`vector.type_cast`: the same lanes, with more or fewer of their axes in the element's vector type."""


def lanes_shape(type: MemRefType) -> tuple[int | None, ...] | None:
    """The shape of a memref and then that of its elements."""
    if type.shape is None:
        return None
    return (*type.shape, *type.element.shape) if isinstance(type.element, VectorType) else type.shape
