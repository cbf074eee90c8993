"""Allocations, which are bytes, and the ways in which elements are laid out in them."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from ..tree import Node
from ..tree.types import ScalarType, Type, VectorType
from .descriptor import Array
from .numbers import FLOAT_FORMATS, FLOATS, MAX_LANES, from_bits, spread, to_bits

_INTEGER_FORMATS = {8: "b", 16: "h", 32: "i", 64: "q"}
_POINTER_BYTES = 8


class Allocation:
    """`size` bytes that start as zeros. `origin` is the op that made them, or an argument's function.

    Without `data` it is sparse: it holds only the bytes that were written, so it can have any size.
    """

    def __init__(
        self, origin: Node, size: int, data: Array | None, release: Callable[[int], None] | None = None
    ) -> None:
        self._release = release
        self.origin = origin
        self.size = size
        self.data = data
        self.written: dict[int, int] = {}
        #: The elements that have no form as bytes, by their address.
        self.objects: dict[int, Any] = {}
        self.is_live = True
        self.is_writable = data is None or data.flags.writeable
        self.freed_by: Node | None = None
        #: The shape and element size that it was made with, if those fill it in row-major order.
        self.frame: tuple[tuple[int, ...], int] | None = None

    @property
    def is_blank(self) -> bool:
        """Whether it is known, without reading it, to be all zeros."""
        return self.data is None and not self.written and not self.objects

    def read(self, address: int, size: int) -> bytes:
        if self.data is None:
            return bytes(self.written.get(address + k, 0) for k in range(size))
        return self.data[address : address + size].tobytes()

    def write(self, address: int, content: bytes) -> None:
        if self.data is None:
            self.written.update(enumerate(content, address))
        else:
            self.data.data[address : address + len(content)] = content

    def free(self, op: Node) -> None:
        self.is_live = self.is_writable = False
        self.data, self.freed_by = None, op
        self.__del__()

    def __del__(self) -> None:
        if self._release is not None:
            self._release(self.size)
            self._release = None

    def __repr__(self) -> str:
        return f"<allocation of {self.size} bytes at {self.origin.location}>"


class Element:
    """How the values of a type lie in memory. This class is for types whose bytes are not known."""

    #: NumPy's type for it, if there is one.
    dtype: np.dtype[Any] | None = None
    #: The `memoryview` format that reads and writes it, if there is one.
    format: Any = None
    #: The shape of a vector element.
    shape: tuple[int, ...] = ()
    is_bytes = False
    zero: Any = 0

    def __init__(self, size: int) -> None:
        self.size = size

    def load(self, allocation: Allocation, address: int) -> Any:
        return allocation.objects.get(address, self.zero)

    def store(self, allocation: Allocation, address: int, value: Any) -> None:
        allocation.objects[address] = value


class _Scalar(Element):
    is_bytes = True

    def __init__(self, type: ScalarType) -> None:
        super().__init__(type.byte_size)
        self.type = type
        self.zero = 0 if type.is_integer else 0.0
        code = _INTEGER_FORMATS.get(type.bits) if type.is_integer else FLOAT_FORMATS.get(type.name)
        if code and type.name.startswith("u"):
            code = code.upper()
        self.dtype: np.dtype[Any] | None = None
        if type.bits == 1:
            self.dtype = np.dtype(bool)
        elif code:
            self.dtype = np.dtype(code)
        self.format = None if code == "e" else code

    def load(self, allocation: Allocation, address: int) -> Any:
        return from_bits(int.from_bytes(allocation.read(address, self.size), sys.byteorder), self.type)

    def store(self, allocation: Allocation, address: int, value: Any) -> None:
        allocation.write(address, to_bits(value, self.type).to_bytes(self.size, sys.byteorder))


class _Complex(Element):
    is_bytes = True
    dtype: np.dtype[Any]

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.dtype = np.dtype(f"c{size}")

    def load(self, allocation: Allocation, address: int) -> Any:
        return np.frombuffer(allocation.read(address, self.size), self.dtype).item()

    def store(self, allocation: Allocation, address: int, value: Any) -> None:
        allocation.write(address, np.array(value, self.dtype).tobytes())


class _Vector(Element):
    """Each row is padded to a power of two, and lanes of less than a byte are packed."""

    is_bytes = True

    def __init__(self, shape: tuple[int, ...], lane: _Scalar, size: int) -> None:
        super().__init__(size)
        self.shape, self.lane, self.zero = shape, lane.type, spread(lane.zero, shape)
        self.dtype = lane.dtype if prod(shape) * lane.size == size and lane.type.bits > 1 else None
        columns, rows = prod(shape[-1:]), prod(shape[:-1])
        self.shifts = [8 * size // rows * r + self.lane.bits * c for r in range(rows) for c in range(columns)]

    def load(self, allocation: Allocation, address: int) -> Any:
        bits, mask = int.from_bytes(allocation.read(address, self.size), "little"), (1 << self.lane.bits) - 1
        lanes = [from_bits(bits >> shift & mask, self.lane) for shift in self.shifts]
        return np.array(lanes, object).reshape(self.shape)

    def store(self, allocation: Allocation, address: int, value: Any) -> None:
        lanes = zip(spread(value, self.shape).flat, self.shifts, strict=True)
        bits = sum(to_bits(lane, self.lane) << shift for lane, shift in lanes)
        allocation.write(address, bits.to_bytes(self.size, "little"))


@lru_cache(maxsize=256)
def element_of(type: Type) -> Element:
    size = type.byte_size if not hasattr(type, "layout") else None
    if isinstance(type, ScalarType) and (type.is_integer or type.name in FLOATS):
        return _Scalar(type)
    if isinstance(type, VectorType) and size and 0 < prod(type.shape) <= MAX_LANES:
        lane = element_of(type.element)
        if isinstance(lane, _Scalar):
            return _Vector(type.shape, lane, size)
    if size and re.fullmatch(r"complex<\s*f(32|64)\s*>", str(type)):
        return _Complex(size)
    return Element(size or _POINTER_BYTES)


def element_for(dtype: np.dtype[Any]) -> Element:
    """The element that reads an array's items, where the program gives them no type."""
    if dtype.kind == "c" and dtype.itemsize <= 16:
        return _Complex(dtype.itemsize)
    prefix = {"i": "i", "u": "ui", "f": "f"}.get(dtype.kind)
    if prefix is None and dtype.kind != "b":
        return Element(dtype.itemsize)
    return element_of(ScalarType(f"{prefix}{8 * dtype.itemsize}" if prefix else "i1"))
