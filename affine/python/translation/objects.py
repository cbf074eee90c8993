"""What a kernel can rely on about an object in the running program."""

from __future__ import annotations

import operator
import sys
from typing import Any

from ...tree import Value
from ...tree.types import MemRefType, ScalarType, Type
from .integer_types import IntegerType
from .values import OBJECT, Array, Flag, Group, Item, Kind, Linear, Opaque, Origin


def _element(dtype: Any) -> Type:
    prefix = {"i": "i", "u": "ui"}.get(dtype.kind)
    return ScalarType(f"{prefix}{8 * dtype.itemsize}") if prefix else OBJECT


def describe(value: object, depth: int = 0) -> Item | None:
    """What a kernel can rely on about an object outside it."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, bool):
        return Flag(value)
    if isinstance(value, int):
        return Linear.of(value)
    if numpy and isinstance(value, numpy.integer) and (type_of := IntegerType.of(_element(value.dtype))):
        return Linear({}, type_of.wrap(operator.index(value)), type_of)
    if isinstance(value, tuple) and len(value) <= 256 and depth < 3:
        return Group(tuple(describe(item, depth + 1) or Opaque(Value("", OBJECT)) for item in value))
    if numpy and type(value) is numpy.ndarray and getattr(value, "base", None) is None:
        shape = numpy.shape(value)
        memref = MemRefType(shape, _element(getattr(value, "dtype", None)))
        return Array(Value("", memref), tuple(map(Linear.of, shape)), (Origin(id(value)),))
    for python_type, kind in ((float, Kind.NUMBER), (str, Kind.TEXT), (dict, Kind.MAPPING)):
        if isinstance(value, python_type):
            return Opaque(Value("", OBJECT), kind)
    return None
