"""A memref value at run time: where its elements are, and whether they are in their allocation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import geometry
from .descriptor import MemRef
from .geometry import Point
from .storage import Allocation, Element


class Outside(NamedTuple):
    """An index that is not in a shape."""

    index: Point  # type: ignore[assignment]
    shape: Point


class Buffer:
    """A strided memref. `offset` and `strides` count elements from `base`, a byte of the allocation.

    A view such as a subview has a `source`, and `to_source` takes its indices there. The buffer at the
    end of that chain bounds them: by its shape if it is the allocation, and if it `is_flat`, as after
    a `reinterpret_cast`, by the allocation's bytes.
    """

    source: Buffer | None = None
    to_source: Callable[[Point], Point]
    is_flat = False
    #: Whether every element is known to be inside the allocation.
    is_inside = True
    #: False after a collapse of dimensions with gaps between them, which no stride describes.
    is_strided = True

    def __init__(
        self, allocation: Allocation, element: Element, base: int, offset: int, sizes: Point, strides: Point
    ) -> None:
        self.allocation = allocation
        self.element = element
        self.base = base
        self.offset = offset
        self.sizes = sizes
        self.strides = strides
        #: For the fast path: the allocation as an array of elements, then the offset, sizes and strides.
        self.direct: tuple[Any, ...] = (None, offset, *sizes, *strides)

    @classmethod
    def over(
        cls, allocation: Allocation, element: Element, base: int, offset: int, sizes: Point, strides: Point
    ) -> Buffer:
        """The buffer that an allocation is made for."""
        if geometry.is_contiguous(sizes, strides) and geometry.count(sizes) * element.size == allocation.size:
            allocation.frame = sizes, element.size
        return cls(allocation, element, base, offset, sizes, strides)._connect()

    def _connect(self) -> Buffer:
        """Open the fast path, if a check of the shape is all that an access needs."""
        data, element = self.allocation.data, self.element
        if data is not None and element.format and self.is_inside and self.is_strided:
            first, skipped = divmod(self.base, element.size)
            whole = max(len(data) - skipped, 0) // element.size * element.size
            if whole:
                cells = data.data[skipped : skipped + whole].cast(element.format)
                self.direct = (cells, first + self.offset, *self.sizes, *self.strides)
        return self

    def view(
        self,
        offset: int,
        sizes: Point,
        strides: Point,
        to_source: Callable[[Point], Point],
        *,
        fits: bool = True,
        is_strided: bool = True,
    ) -> Buffer:
        """A view of it, which `fits` if it stays inside this one's shape."""
        view = Buffer(self.allocation, self.element, self.base, offset, sizes, strides)
        view.source, view.to_source = self, to_source
        view.is_inside, view.is_strided = self.is_inside and fits, self.is_strided and is_strided
        return view._connect()

    def flat_view(self, element: Element, base: int, offset: int, sizes: Point, strides: Point) -> Buffer:
        """Another layout over the bytes of its allocation."""
        view = Buffer(self.allocation, element, base, offset, sizes, strides)
        view.is_flat = True
        view.is_inside = view.first_outside_allocation() is None
        return view._connect()

    def first_outside_allocation(self) -> Outside | None:
        """The first element of a flat view that is not wholly inside the allocation."""
        if geometry.count(self.sizes) == 0:
            return None
        start, limit = self._flat_frame()
        position = geometry.first_position_outside(start, self.sizes, self.strides, limit)
        return None if position is None else self._in_allocation(position, limit)

    def _in_allocation(self, position: int, limit: int) -> Outside:
        """A position outside `0..limit - 1` in the allocation's own subscripts, where it has any."""
        if self.allocation.frame is None:
            return Outside((position,), (limit,))
        shape, unit = self.allocation.frame
        position = (position * self.element.size + self.base % self.element.size) // unit
        count = geometry.count(shape)
        position = position if position < 0 else max(position, count)
        if not shape or 0 in shape[1:]:
            return Outside((position,), (count,))
        return Outside(geometry.delinearize(position, shape), shape)

    def _flat_frame(self) -> tuple[int, int]:
        """Where its first element is among those that the allocation has room for, and their number."""
        first, skipped = divmod(self.base, self.element.size)
        return first + self.offset, max(self.allocation.size - skipped, 0) // self.element.size

    def locate(self, index: Point) -> tuple[int, Outside | None]:
        """The address of an element, and where it lies if that is outside the allocation."""
        root = self
        if not (self.is_inside and self.is_strided):
            while root.source is not None:
                index, root = root.to_source(index), root.source
        distance = geometry.dot(index, root.strides)
        address = root.base + (root.offset + distance) * root.element.size
        if self.is_inside:
            return address, None
        if not root.is_flat:
            return address, None if geometry.contains(root.sizes, index) else Outside(index, root.sizes)
        start, limit = root._flat_frame()
        if 0 <= start + distance < limit:
            return address, None
        return address, root._in_allocation(start + distance, limit)

    def descriptor(self, dtype: np.dtype[Any] | None = None) -> MemRef | None:
        """Its elements as raw bytes or as `dtype`, where NumPy can address all of them."""
        data, size = self.allocation.data, self.element.size
        if data is None or not (self.is_inside and self.is_strided and self.element.is_bytes):
            return None
        start, limit = self._flat_frame()
        raw = f"u{size}" if size in (1, 2, 4, 8) else f"V{size}"
        cells = data[self.base % size :][: limit * size].view(dtype or raw)
        return MemRef(cells, start, tuple(max(n, 0) for n in self.sizes), self.strides)
