"""Sizes that follow from an op's operands, and what an op demands of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .nodes import Node
from .operands import OperandField
from .values import Index, Value


@dataclass(frozen=True)
class Extent:
    """The size of a memref or tensor in one dimension."""

    array: Value
    dimension: int

    def __str__(self) -> str:
        return f"dimension {self.dimension} of {self.array}"


@dataclass(frozen=True)
class Sum:
    parts: tuple[Size, ...]


@dataclass(frozen=True)
class Product:
    parts: tuple[Size, ...]


@dataclass(frozen=True)
class Tiles:
    """How many tiles cover a size, of which the last may be partial."""

    whole: Size
    tile: Size


Size: TypeAlias = int | Value | Extent | Sum | Product | Tiles


class Agreement(NamedTuple):
    """`extent` must equal `size` or, if that `is_limit`, not exceed it. Messages call `size` by `words`."""

    extent: Extent
    size: Size
    words: str = ""
    is_limit: bool = False
    #: A truth value. Where it holds, a size of 1 stretches to the other, and so they may differ.
    stretches: Value | None = None

    @property
    def sides(self) -> tuple[str, str]:
        return str(self.extent), self.words or str(self.size)


class ArrayOp(Node):
    """An op on whole tensors or memrefs, which knows the shapes of its results and what its operands need."""

    def sizes_of(self, result: Value) -> Sequence[Size] | None:
        """The shape of a result, if it follows from the operands. A static size in its type comes first."""
        return None

    def agreements(self) -> Sequence[Agreement]:
        """Where one of these fails, the op is out of bounds."""
        return ()


class NeededSize(NamedTuple):
    """An `Agreement` in a form that an `OperandField` can hold."""

    array: Value
    dimension: int
    size: Index
    words: str
    stretches: Value | None


class SizeCheck(ArrayOp):
    """What an operation on whole arrays needs of their sizes, apart from the accesses that it makes."""

    needs = OperandField[tuple[NeededSize, ...]](())

    def __init__(self, name: str, needs: Sequence[NeededSize]) -> None:
        super().__init__(name)
        self.needs = tuple(needs)

    def agreements(self) -> Sequence[Agreement]:
        return [
            Agreement(Extent(array, k), size, words, stretches=stretches)
            for array, k, size, words, stretches in self.needs
        ]


class Nest(ArrayOp):
    """An op that stands for a loop nest. Its region, if it has one, is the body: the payload."""

    def extents(self) -> Sequence[Size]:
        """The number of iterations of each loop. All start at 0."""
        raise NotImplementedError

    @property
    def payload_arguments(self) -> Sequence[Value]:
        """Some ops name them before the region, and not in it."""
        named = [piece for piece in self.syntax if isinstance(piece, Value)]
        return named or (self.regions[0].entry.arguments if self.regions else ())

    @property
    def indices(self) -> Sequence[Value]:
        """The arguments that hold the induction variables, for an op that passes them in that way."""
        return ()


def extents_of(array: Value) -> list[Extent] | None:
    """The shape of a memref or tensor, unless it has no rank."""
    rank = array.memref_type.rank
    return None if rank is None else [Extent(array, k) for k in range(rank)]
