"""The types that analysis needs to see into: scalars, vectors, memrefs and tensors. The rest stay text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TypeAlias

from ..algebra.layouts import Size, StridedLayout, size_text
from ..algebra.maps import AffineMap
from . import hooks


@dataclass(frozen=True)
class ScalarType:
    """`index`, an integer type such as `i32` or `ui8`, or a float type such as `bf16`."""

    name: str

    @cached_property
    def is_integer(self) -> bool:
        """True for `index` too."""
        return self.name.startswith(("i", "si", "ui"))

    @cached_property
    def bits(self) -> int:
        """The width. `index` is taken to have 64 bits."""
        digits = re.search(r"\d+", self.name)
        return int(digits[0]) if digits else 64

    @property
    def byte_size(self) -> int:
        """The distance in bytes between two of them in memory: a power of two."""
        return _power_of_two(-(-self.bits // 8))

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class VectorType:
    """`vector<4x[8]xf32>`. `scalable` holds the positions of the sizes in square brackets."""

    shape: tuple[int, ...]
    element: Type
    scalable: tuple[int, ...] = ()

    @property
    def byte_size(self) -> int | None:
        """The distance in bytes between two of them in memory. Each row is padded to a power of two."""
        if self.scalable or not isinstance(self.element, ScalarType):
            return None
        row_bits = prod(self.shape[-1:]) * self.element.bits
        return prod(self.shape[:-1]) * _power_of_two(-(-row_bits // 8))

    def __str__(self) -> str:
        sizes = (f"[{size}]x" if k in self.scalable else f"{size}x" for k, size in enumerate(self.shape))
        return f"vector<{''.join(sizes)}{self.element}>"


@dataclass(frozen=True)
class OpaqueType:
    """Any other type, as it was written."""

    text: str

    @property
    def byte_size(self) -> int | None:
        """Known for `complex` alone."""
        part = re.fullmatch(r"complex<\s*(\w+)\s*>", self.text)
        return 2 * ScalarType(part[1]).byte_size if part else None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class MemRefType:
    """A memref type. `shape` is None if it is unranked, and `layout` is None for the identity.

    Every property is exact, and None where the type leaves the answer to run time.
    """

    shape: tuple[Size, ...] | None
    element: Type
    layout: StridedLayout | AffineMap | None = None
    memory_space: str | None = None

    def __post_init__(self) -> None:
        if self.shape is not None:
            object.__setattr__(self, "shape", tuple(self.shape))
        if self.layout is None:
            return
        rank = self.layout.num_dims if isinstance(self.layout, AffineMap) else len(self.layout.strides)
        if rank != self.rank:
            raise ValueError(f"the layout has {rank} dimensions, but the memref has {self.rank or 'none'}")
        if isinstance(self.layout, AffineMap) and self.layout.is_identity:
            object.__setattr__(self, "layout", None)

    @classmethod
    def parse(cls, text: str) -> MemRefType:
        """Read MLIR's syntax, old or new. Raises ParseError."""
        parsed: MemRefType = hooks.parse_memref_type(text)
        return parsed

    @cached_property
    def rank(self) -> int | None:
        """The number of dimensions."""
        return None if self.shape is None else len(self.shape)

    @property
    def num_elements(self) -> int | None:
        """1 at rank 0, and 0 as soon as one size is 0."""
        if self.shape is None:
            return None
        if 0 in self.shape:
            return 0
        return None if None in self.shape else prod(size or 0 for size in self.shape)

    @property
    def byte_size(self) -> int | None:
        """The bytes that its elements take, not counting gaps between them."""
        count, width = self.num_elements, self.element_byte_size
        return 0 if count == 0 else None if count is None or width is None else count * width

    @property
    def element_byte_size(self) -> int | None:
        """The bytes that one element takes."""
        return None if isinstance(self.element, MemRefType) else self.element.byte_size

    def strides_and_offset(self) -> tuple[tuple[Size, ...], Size]:
        """The strides and offset in elements. Raises ValueError if it is unranked or not strided."""
        if self.shape is None:
            raise ValueError(f"{self} has no rank, so no strides")
        layout = self.layout or StridedLayout.canonical(self.shape)
        if isinstance(layout, AffineMap):
            layout = StridedLayout.from_map(layout)
        return layout.strides, layout.offset

    @property
    def is_strided(self) -> bool:
        """Whether `strides_and_offset` has an answer."""
        try:
            self.strides_and_offset()
        except ValueError:
            return False
        return True

    @property
    def is_contiguous(self) -> bool:
        """Whether the type alone shows that the elements lie in row-major order with no gaps."""
        if self.shape is None:
            return False
        if self.layout is None or 0 in self.shape:
            return True
        if not self.is_strided:
            return False
        dense = StridedLayout.canonical(self.shape).strides
        rows = zip(self.shape, self.strides_and_offset()[0], dense, strict=True)
        return all(size == 1 or (stride is not None and stride == wanted) for size, stride, wanted in rows)

    @property
    def is_row_major(self) -> bool:
        """Whether its layout is the identity, or says the same, as `strided<[1]>` does."""
        if self.layout is None:
            return True
        return self.is_strided and self.is_contiguous and self.strides_and_offset()[1] == 0

    def __str__(self) -> str:
        sizes = "*x" if self.shape is None else "".join(f"{size_text(size)}x" for size in self.shape)
        layout = f"affine_map<{self.layout}>" if isinstance(self.layout, AffineMap) else self.layout
        parts = (f"{sizes}{self.element}", layout, self.memory_space)
        return f"memref<{', '.join(str(part) for part in parts if part is not None)}>"


@dataclass(frozen=True)
class TensorType(OpaqueType):
    """A tensor type. `shape` is None if it is unranked. Any encoding is only in its text."""

    shape: tuple[Size, ...] | None
    element: Type

    @cached_property
    def as_memref(self) -> MemRefType:
        """A memref of the same shape and elements, in row-major order."""
        return MemRefType(self.shape, self.element)

    @property
    def rank(self) -> int | None:
        return self.as_memref.rank


Type: TypeAlias = ScalarType | VectorType | MemRefType | OpaqueType
ShapedType: TypeAlias = MemRefType | TensorType

INDEX = ScalarType("index")
BOOL = ScalarType("i1")


def _power_of_two(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


#: The prefix of an op of MLIR that its dialect would reject, as in `"polyregion.arith.addf"`.
OWN_DIALECT = "polyregion"
#: The dialects that exist only in this library.
OWN_DIALECTS = (OWN_DIALECT, "python")


def is_own_type(type: Type | None) -> bool:
    """Whether it is a type that only this library knows, or a memref of those, which MLIR rejects."""
    if isinstance(type, MemRefType):
        return is_own_type(type.element)
    return isinstance(type, OpaqueType) and type.text.lstrip("!").partition(".")[0] in OWN_DIALECTS
