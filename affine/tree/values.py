"""SSA values, and affine maps applied to them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..algebra.expressions import dim
from ..algebra.maps import AffineMap
from .pickling import TreeObject
from .types import MemRefType, TensorType, Type

if TYPE_CHECKING:
    from .nodes import Node


class Value(TreeObject):
    """An SSA value. `name` has no `%`; `str()` spells it as the source does.

    `owner` is the op that has it as a result or as an argument of a region. `type` is None where an
    op of an unknown dialect defines it and no use tells.
    """

    __slots__ = ("name", "owner", "type")

    def __init__(self, name: str, type: Type | None, owner: Node | None = None) -> None:
        self.name = name
        self.type = type
        self.owner = owner

    @property
    def memref_type(self) -> MemRefType:
        """The type of a value that is known to be a memref. For a tensor, a memref of its shape."""
        if isinstance(self.type, TensorType):
            return self.type.as_memref
        assert isinstance(self.type, MemRefType), f"{self} is not a memref"
        return self.type

    def _holder(self) -> Node | None:
        return self.owner

    def __str__(self) -> str:
        return self.owner.notation.value(self.name) if self.owner else f"%{self.name}"

    __repr__ = __str__


Index: TypeAlias = int | Value


class ValueMap(NamedTuple):
    """An affine map applied to values: its dimensions first, then its symbols."""

    map: AffineMap
    operands: tuple[Value, ...]

    @classmethod
    def of(cls, *results: Index) -> ValueMap:
        """The map whose results are these constants and values."""
        pattern = tuple(None if isinstance(result, Value) else result for result in results)
        return cls(_pattern_map(pattern), values_among(results))


@lru_cache(maxsize=4096)
def _pattern_map(pattern: tuple[int | None, ...]) -> AffineMap:
    dims = map(dim, range(len(pattern)))
    return AffineMap(pattern.count(None), 0, tuple(next(dims) if c is None else c for c in pattern))


def values_among(items: Sequence[object]) -> tuple[Value, ...]:
    """The values in a list that mixes them with constants."""
    return tuple(item for item in items if isinstance(item, Value))
