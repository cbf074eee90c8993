"""What a kernel can rely on about an object in the running program."""

from __future__ import annotations

import operator
import sys

from ...tree import Value
from ...tree.types import MemRefType
from .values import OBJECT, Array, Flag, Group, Item, Kind, Linear, Opaque, Origin


def describe(value: object, depth: int = 0) -> Item | None:
    """What a kernel can rely on about an object outside it."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, bool):
        return Flag(value)
    if isinstance(value, int) or (numpy and isinstance(value, numpy.integer)):
        return Linear.of(operator.index(value))
    if isinstance(value, tuple) and len(value) <= 256 and depth < 3:
        return Group(tuple(describe(item, depth + 1) or Opaque(Value("", OBJECT)) for item in value))
    if numpy and type(value) is numpy.ndarray and getattr(value, "base", None) is None:
        shape = numpy.shape(value)
        return Array(Value("", MemRefType(shape, OBJECT)), tuple(map(Linear.of, shape)), (Origin(id(value)),))
    for python_type, kind in ((float, Kind.NUMBER), (str, Kind.TEXT), (dict, Kind.MAPPING)):
        if isinstance(value, python_type):
            return Opaque(Value("", OBJECT), kind)
    return None
