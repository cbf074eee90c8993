"""A function's parameters, and the plain names that sets, JSON and witnesses use for values."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache

from ..text.notation import Notation
from .functions import Function
from .types import ScalarType, ShapedType, Type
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
        if self.dimension is not None:
            return size_label(self.argument, self.dimension)
        if is_truncated(self.argument):
            return f"int({self.argument})"
        return f"({self.argument})" if " " in self.argument.name else str(self.argument)

    __repr__ = __str__


def is_truncated(value: Value) -> bool:
    """Whether it is an argument `x` that stands for `int(x)`."""
    function = value.owner
    if not isinstance(function, Function):
        return False
    return any(function.arguments[position] is value for position in function.truncated_arguments)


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
    arguments = function.inputs
    named = _named(tuple([(argument.name, _axes(argument.type)) for argument in arguments]))
    return tuple([Parameter(name, arguments[position], axis) for name, position, axis in named])


def _axes(type: Type | None) -> tuple[int | None, ...]:
    """The dynamic ones, with None for an integer's own value."""
    if isinstance(type, ScalarType):
        return (None,) if type.is_integer else ()
    if isinstance(type, ShapedType) and type.shape and None in type.shape:
        return tuple([k for k, size in enumerate(type.shape) if size is None])
    return ()


@lru_cache(maxsize=1024)
def _named(arguments: tuple[tuple[str, tuple[int | None, ...]], ...]) -> list[tuple[str, int, int | None]]:
    """The name, the argument's position and the axis of each parameter."""
    # Arguments whose own name will do keep it, whatever comes before them.
    kept = {own for own, axes in arguments if None in axes and plain_name(own) == own}
    taken, found = set(kept), []
    for position, (own, axes) in enumerate(arguments):
        for k in axes:
            keeps = k is None and own in kept
            name = own if keeps else plain_name(own if k is None else f"{own}_dim{k}", taken)
            taken.add(name)
            found.append((name, position, k))
    return found
