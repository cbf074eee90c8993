"""MLIR's memref descriptor over NumPy storage, its C struct, and `memref.copy`."""

from __future__ import annotations

import ctypes
import operator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from . import geometry

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class MemRef:
    """Element (i0, ..., in) is `storage[offset + i0 * strides[0] + ... + in * strides[n]]`.

    Strides count elements, and may be negative or 0. Every conversion is exact and shares the storage.
    Raises ValueError unless every element lies inside `storage`, a contiguous array of one dimension.
    """

    storage: Array
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", operator.index(self.offset))
        object.__setattr__(self, "sizes", tuple(map(operator.index, self.sizes)))
        object.__setattr__(self, "strides", tuple(map(operator.index, self.strides)))
        storage = self.storage
        if not (isinstance(storage, np.ndarray) and storage.ndim == 1 and storage.flags.c_contiguous):
            raise ValueError("the storage must be a contiguous array of one dimension; see from_array")
        _require_plain_data(storage.dtype)
        if len(self.sizes) != len(self.strides):
            raise ValueError(f"{len(self.sizes)} sizes need as many strides, not {len(self.strides)}")
        if min(self.sizes, default=0) < 0:
            raise ValueError(f"the sizes {list(self.sizes)} must not be negative")
        low, high = (self.offset + end for end in geometry.reach(self.sizes, self.strides))
        if self.num_elements and not (low >= 0 and high < len(storage)):
            raise ValueError(f"the elements lie at {low}..{high}, but the storage holds {len(storage)}")

    @classmethod
    def from_array(cls, array: Array) -> MemRef:
        """The descriptor of an array. Its storage runs from the array's lowest element to its highest."""
        if not isinstance(array, np.ndarray):
            raise TypeError(f"expected a NumPy array, not {type(array).__name__}")
        _require_plain_data(array.dtype)
        if array.flags.c_contiguous:
            return cls(np.asarray(array).reshape(-1), 0, array.shape, geometry.row_major(array.shape))
        width = array.itemsize
        if any(size > 1 and stride % width for size, stride in zip(array.shape, array.strides, strict=True)):
            raise ValueError(f"the byte strides {array.strides} are not whole elements of {width} bytes")
        strides = tuple(stride // width for stride in array.strides)
        low, high = geometry.reach(array.shape, strides)
        ascending = array[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
        return cls(as_strided(ascending, (high - low + 1,), (width,)), -low, array.shape, strides)

    @classmethod
    def from_ctypes(cls, struct: Any, dtype: DTypeLike) -> MemRef:
        """The descriptor of a ranked C struct, which is trusted. Its memory must outlive the result."""
        sizes, strides = tuple(getattr(struct, "sizes", ())), tuple(getattr(struct, "strides", ()))
        if geometry.count(sizes) == 0:
            return cls(np.empty(0, dtype), struct.offset, sizes, strides)
        if not struct.aligned:
            raise ValueError("the descriptor has elements, but its pointer is null")
        low, high = (struct.offset + end for end in geometry.reach(sizes, strides))
        first, width = min(low, 0), np.dtype(dtype).itemsize
        memory: Any = (ctypes.c_char * ((high - first + 1) * width)).from_address(
            struct.aligned + first * width
        )
        memory.owner = struct
        return cls(np.frombuffer(memory, dtype), struct.offset - first, sizes, strides)

    @staticmethod
    def ctypes_type(rank: int) -> type[ctypes.Structure]:
        """The C struct of a rank: `allocated`, `aligned`, `offset` and, above rank 0, `sizes`, `strides`."""
        return _ranked_struct(rank)

    @property
    def rank(self) -> int:
        """The number of dimensions."""
        return len(self.sizes)

    @property
    def num_elements(self) -> int:
        """1 at rank 0, and 0 as soon as one size is 0."""
        return geometry.count(self.sizes)

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements lie in row-major order with no gaps."""
        return geometry.is_contiguous(self.sizes, self.strides)

    def to_array(self) -> Array:
        """The elements, as an array that shares the storage."""
        if self.num_elements == 0:
            return self.storage[:0].reshape(self.sizes)
        width = self.storage.itemsize
        # The stride of an axis of one element is never used, and may be too large for NumPy.
        axes = zip(self.sizes, self.strides, strict=True)
        strides = [stride * width if size > 1 else 0 for size, stride in axes]
        return np.ndarray(self.sizes, self.storage.dtype, self.storage, self.offset * width, strides)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.to_array(), dtype, copy=True) if copy else np.asarray(self.to_array(), dtype)

    def to_ctypes(self) -> ctypes.Structure:
        """The struct whose address a `_mlir_ciface_` function takes. It keeps the storage alive."""
        address = self.storage.ctypes.data
        arrays = (self.sizes, self.strides) if self.rank else ()
        struct = _ranked_struct(self.rank)(address, address, self.offset, *arrays)
        struct.owner = self.storage
        return struct

    def to_unranked_ctypes(self) -> ctypes.Structure:
        """The struct of a `memref<*x...>`: `rank` and `descriptor`. It keeps the storage alive."""
        ranked = self.to_ctypes()
        struct = _UnrankedStruct(self.rank, ctypes.addressof(ranked))
        struct.owner = ranked
        return struct


class _UnrankedStruct(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int64), ("descriptor", ctypes.c_void_p))


@cache
def _ranked_struct(rank: int) -> type[ctypes.Structure]:
    fields: list[tuple[str, Any]] = [("allocated", ctypes.c_void_p), ("aligned", ctypes.c_void_p)]
    fields.append(("offset", ctypes.c_int64))
    if rank:
        fields += [("sizes", ctypes.c_int64 * rank), ("strides", ctypes.c_int64 * rank)]
    return type(f"MemRef{rank}D", (ctypes.Structure,), {"_fields_": fields})


def _require_plain_data(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject or dtype.itemsize == 0:
        raise ValueError(f"a memref cannot hold elements of type {dtype}")


def copy(source: MemRef | Array, target: MemRef | Array) -> None:
    """Copy every element exactly, as `memref.copy` does. Raises ValueError unless shapes and types agree.

    The source is read before the target is written, so they may overlap. Where elements of the target
    share a place, the last in row-major order stays.
    """
    source, target = (
        side if isinstance(side, MemRef) else MemRef.from_array(side) for side in (source, target)
    )
    if source.sizes != target.sizes:
        raise ValueError(f"cannot copy shape {list(source.sizes)} to shape {list(target.sizes)}")
    if source.storage.dtype != target.storage.dtype:
        raise ValueError(f"cannot copy {source.storage.dtype} to {target.storage.dtype}")
    count = source.num_elements
    if count == 0:
        return
    if source.is_contiguous and target.is_contiguous:
        target.storage[target.offset : target.offset + count] = source.storage[source.offset :][:count]
    elif geometry.may_overlap(target.sizes, target.strides):
        _copy_in_order(source.to_array().copy(), target)
    else:
        np.copyto(target.to_array(), source.to_array())


def _copy_in_order(values: Array, target: MemRef) -> None:
    axes = np.indices(target.sizes, sparse=True)
    places = sum((axis * stride for axis, stride in zip(axes, target.strides, strict=True)), target.offset)
    np.put(target.storage, places, values)
