"""A function's parameters, and the plain names that sets, JSON and witnesses use for values."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass

from ..text.notation import Notation
from .functions import Function
from .types import ScalarType, ShapedType
from .values import Value

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
#: isl reads these as keywords, in any case.
_RESERVED = re.compile(
    "and|or|not|implies|exists|true|false|min|max|mod|floord?|ceild?|rat|nan|infty|infinity", re.I
)


@dataclass(frozen=True, repr=False)
class Parameter:
    """An integer argument, or the dynamic size `dimension` of a memref or tensor argument.

    `name` is its spelling in isl and JSON; `str()` gives the source's.
    """

    name: str
    argument: Value
    dimension: int | None = None

    def __str__(self) -> str:
        return str(self.argument) if self.dimension is None else size_label(self.argument, self.dimension)

    __repr__ = __str__


def size_label(memref: Value, dimension: int) -> str:
    """A size of a memref, as the source's language spells it."""
    notation = memref.owner.notation if memref.owner else Notation()
    return notation.size(str(memref), dimension, getattr(memref.type, "rank", None))


def plain_name(name: str, taken: Container[str] = ()) -> str:
    """`name` if isl can take it and it is free, or else a readable spelling that is."""
    if not _PLAIN.fullmatch(name):
        name = re.sub(r"[^A-Za-z0-9_]", "_", name)
        name = name if _PLAIN.fullmatch(name) else f"v{name}"
    if _RESERVED.fullmatch(name):
        name += "_"
    unique, count = name, 1
    while unique in taken:
        count += 1
        unique = f"{name}_{count}"
    return unique


def parameters(function: Function) -> tuple[Parameter, ...]:
    """The parameters of a function, in the order of their declaration."""
    wanted: list[tuple[Value, int | None]] = []
    for argument in function.inputs:
        type = argument.type
        if isinstance(type, ScalarType) and type.is_integer:
            wanted.append((argument, None))
        elif isinstance(type, ShapedType) and type.shape and None in type.shape:
            wanted += [(argument, k) for k, size in enumerate(type.shape) if size is None]
    # Arguments whose own name will do keep it, whatever comes before them.
    kept = {value.name for value, k in wanted if k is None and plain_name(value.name) == value.name}
    taken, found = set(kept), []
    for value, k in wanted:
        keeps = k is None and value.name in kept
        name = value.name if keeps else plain_name(value.name if k is None else f"{value.name}_dim{k}", taken)
        taken.add(name)
        found.append(Parameter(name, value, k))
    return tuple(found)
