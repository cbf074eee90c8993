"""From NumPy's arrays and Python's numbers to the interpreter's values, and back."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from ..tree import Function, Value
from ..tree.types import MemRefType, ScalarType, TensorType, Type, VectorType
from . import geometry
from .buffers import Buffer
from .descriptor import Array, MemRef
from .machine import Machine
from .numbers import FLOATS, narrowing
from .storage import Allocation, Element, element_for, element_of


class Arguments:
    """The arguments of one run. Raises TypeError or ValueError for one that does not fit its type."""

    def __init__(self, machine: Machine, function: Function, given: tuple[Any, ...]) -> None:
        if len(given) != len(function.arguments):
            wanted = ", ".join(f"{value}: {value.type}" for value in function.arguments)
            raise TypeError(f"{function.label} takes ({wanted}), but {len(given)} arguments are given")
        self._machine = machine
        self._function = function
        self._allocations: dict[tuple[int, int], Allocation] = {}
        self._copies: list[tuple[Array, Array]] = []
        self.values = [self._value(*pair) for pair in zip(function.arguments, given, strict=True)]

    def write_back(self) -> None:
        """Update the arrays that had to be copied into the layout of their type."""
        for original, copied in self._copies:
            if original.flags.writeable:
                np.copyto(original, copied)

    def _value(self, name: Value, given: Any) -> Any:
        type = name.type
        if isinstance(type, MemRefType):
            return self._memref(name, type, given)
        if isinstance(type, TensorType):
            return self._memref(
                name, type.as_memref, given.copy() if isinstance(given, np.ndarray) else given
            )
        if not isinstance(type, VectorType):
            return _scalar(name, type, given)
        if np.shape(given) != type.shape:
            raise ValueError(f"{name} is a {name.type}, but the array has shape {list(np.shape(given))}")
        lanes = [_scalar(name, type.element, lane) for lane in np.asarray(given).flat]
        return np.array(lanes, object).reshape(type.shape)

    def _memref(self, name: Value, type: MemRefType, given: Any) -> Buffer:
        if not isinstance(given, np.ndarray | MemRef):
            raise TypeError(
                f"{name} is a {name.type}, which needs a NumPy array, not {given.__class__.__name__}"
            )
        array = np.asarray(given)
        element = _element(name, type, array)
        sizes = array.shape[: array.ndim - len(element.shape)]
        if array.shape != (*sizes, *element.shape) or not _agree(type.shape, sizes):
            raise ValueError(f"{name} is a {name.type}, but the array has shape {list(array.shape)}")
        if element.shape:
            if not array.flags.c_contiguous:
                raise ValueError(f"{name} holds vectors, so its array must be contiguous")
            given = array = array.reshape(-1).view(f"V{element.size}").reshape(sizes)
        is_whole = isinstance(given, MemRef) and (type.layout is not None or type.shape is None)
        memref = given if is_whole else MemRef.from_array(array)
        if self._function.source.language == "python" or _has_layout(memref, type):
            data = memref.storage.view(np.uint8)
            fresh = Allocation(self._function, len(data), data)
            allocation = self._allocations.setdefault((data.ctypes.data, len(data)), fresh)
            return Buffer.over(allocation, element, 0, memref.offset, sizes, memref.strides)
        buffer = self._machine.allocate(self._function, type, sizes)
        if cells := buffer.descriptor(array.dtype):
            np.copyto(cells.to_array(), array)
            self._copies.append((array, cells.to_array()))
        buffer.allocation.is_writable = array.flags.writeable
        return buffer


def _scalar(name: Value, type: Type | None, given: Any) -> Any:
    if not isinstance(type, ScalarType) or not (type.is_integer or type.name in FLOATS):
        return given
    is_number = isinstance(given, np.bool_ | (numbers.Integral if type.is_integer else numbers.Real))
    if not is_number:
        raise TypeError(f"{name} has type {type}, but {given!r} is given")
    if type.is_integer and not -(1 << type.bits - 1) <= int(given) < 1 << type.bits:
        raise ValueError(f"{name} has type {type}, which cannot hold {given}")
    return narrowing(type)(given)


def _element(name: Value, type: MemRefType, array: Array) -> Element:
    """Integers of either sign will do, and any type of the right size for elements that NumPy lacks."""
    element, dtype = element_of(type.element), array.dtype
    if not element.is_bytes:
        return element_for(dtype)
    if element.dtype is None:
        fits = not element.shape and dtype.itemsize == element.size and dtype.kind in "iuV"
    else:
        is_integer = {dtype.kind, element.dtype.kind} <= {"i", "u"}
        fits = dtype == element.dtype or (is_integer and dtype.itemsize == element.dtype.itemsize)
    if not (fits and dtype.isnative):
        wanted = f"; use {element.dtype}" if element.dtype else ""
        raise TypeError(f"{name} is a {name.type}, but the array holds {dtype}{wanted}")
    return element


def _agree(static: tuple[int | None, ...] | None, actual: tuple[int, ...]) -> bool:
    if static is None:
        return True
    return len(static) == len(actual) and all(a in (None, b) for a, b in zip(static, actual, strict=True))


def _has_layout(memref: MemRef, type: MemRefType) -> bool:
    if type.shape is None or not type.is_strided:
        return True
    if type.layout is None:
        return memref.is_contiguous
    strides, offset = type.strides_and_offset()
    return _agree((offset, *strides), (memref.offset, *memref.strides))


def to_python(value: Any, type: Type | None) -> Any:
    """A result as a number or an array. A memref shares its storage where NumPy can address it."""
    if isinstance(value, np.ndarray):
        return value.astype(element_of(getattr(type, "element", type) or ScalarType("f64")).dtype or object)
    if not isinstance(value, Buffer):
        return value
    element, allocation = value.element, value.allocation
    if not allocation.is_live:
        return None
    if element.dtype and not element.shape and (cells := value.descriptor(element.dtype)):
        return cells.to_array()
    array = np.zeros((*value.sizes, *element.shape), element.dtype or object)
    for index in geometry.points(value.sizes):
        address, outside = value.locate(index)
        array[index] = element.zero if outside else element.load(allocation, address)
    return array
