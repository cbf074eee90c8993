"""Machine numbers as Python's: integers wrapped to their width, and floats rounded to theirs.

An integer is held signed, except that `i1` and the `ui` types are not. A vector is an array of objects.
"""

from __future__ import annotations

import math
import struct
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tree.types import ScalarType, TensorType, Type, VectorType
from .descriptor import Array

#: The run-time multiplier of a scalable vector's size.
VSCALE = 1
MAX_LANES = 2**20
FLOAT_FORMATS = {"f16": "e", "f32": "f", "f64": "d"}
FLOATS = frozenset({*FLOAT_FORMATS, "bf16"})


class Unsupported(Exception):
    """An op cannot be run. The message says why, if its name does not."""


def scalar_type(type: Type | None) -> ScalarType:
    """The type of a scalar or of the elements of a vector or tensor."""
    lane = type.element if isinstance(type, VectorType | TensorType) else type
    if not isinstance(lane, ScalarType) or not (lane.is_integer or lane.name in FLOATS):
        raise Unsupported(f"values of type {type} are not supported" if type else "its type is not known")
    return lane


def vector_shape(type: Type | None) -> tuple[int, ...]:
    if not isinstance(type, VectorType):
        raise Unsupported(f"expected a vector type, not {type}")
    if math.prod(max(size, 1) for size in type.shape) > MAX_LANES:
        raise Unsupported(f"{type} is over the limit of {MAX_LANES:,} lanes")
    return type.shape


def spread(value: Any, shape: tuple[int, ...]) -> Array:
    """A new vector of `shape`, from a scalar or from a vector that broadcasts to it."""
    return np.broadcast_to(np.asarray(value, object), shape).copy()


def integer_range(type: ScalarType) -> tuple[int, int]:
    """The least value of an integer type, and the mask of its bits."""
    is_unsigned = type.bits == 1 or type.name.startswith("u")
    return 0 if is_unsigned else -(1 << type.bits - 1), (1 << type.bits) - 1


def narrowing(type: ScalarType) -> Callable[[Any], Any]:
    """The function that takes a number to the value that it has in `type`."""
    if type.is_integer:
        low, mask = integer_range(type)
        return lambda value: ((int(value) - low) & mask) + low
    if type.name == "f32":
        cell = array("f", [0.0])

        def to_single(value: float) -> float:
            cell[0] = value
            return cell[0]

        return to_single
    if type.name == "f16":
        return lambda value: float(np.float16(value))
    return _to_bfloat if type.name == "bf16" else float


def _to_bfloat(value: float) -> float:
    if not math.isfinite(value) or abs(value) >= 2.0**128:
        return value * math.inf
    unit = 2.0 ** max(math.frexp(value)[1] - 8, -133)
    rounded = math.copysign(round(value / unit) * unit, value)
    return rounded if abs(rounded) < 2.0**128 else rounded * math.inf


def to_bits(value: Any, type: ScalarType) -> int:
    """The bit pattern of a value of `type`, as an unsigned number."""
    if type.is_integer:
        return int(value) & (1 << type.bits) - 1
    data = struct.pack("<" + FLOAT_FORMATS.get(type.name, "f"), narrowing(type)(value))
    return int.from_bytes(data[-type.byte_size :], "little")


def from_bits(bits: int, type: ScalarType) -> Any:
    if type.is_integer:
        return narrowing(type)(bits)
    data = bits.to_bytes(type.byte_size, "little")
    padding = b"\0\0" if type.name == "bf16" else b""
    return struct.unpack("<" + FLOAT_FORMATS.get(type.name, "f"), padding + data)[0]
