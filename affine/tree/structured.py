"""Structured ops, as in linalg: indexing maps and iterator types that stand for a loop nest.

A matmul has the loops (m, n, k), of which k reduces, and the maps (m, k), (k, n) and (m, n). Each loop is as
long as the first dimension that it alone indexes, and all other such dimensions must agree with that.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..algebra.expressions import Expr, FloorDiv, Mod, dim, symbol
from ..algebra.maps import AffineMap
from .memory import Compound, OperandAccess
from .nodes import Node
from .operands import OperandField
from .sizes import Agreement, Extent, Nest, Product, Size, Tiles, extents_of
from .types import ShapedType, TensorType
from .values import Index, Value, values_among


class Formula(NamedTuple):
    """What a named op computes, in place of a region: `out = accumulator(out, function(ins))`.

    Both go by linalg's names, such as `max_signed`, or are ops, such as `arith.addf`.
    """

    function: str = "first"
    accumulator: str | None = None
    #: Whether integers are unsigned when they are converted to the output's type.
    is_unsigned: bool = False


class Structured(Compound, Nest):
    """Its operands are `inputs` and then `outputs`, with one of `maps` for each. Inputs may be scalars.

    It has a result for each output that is a tensor.
    """

    accesses: tuple[OperandAccess, ...]
    formula: Formula | None = None
    #: The operands of the symbols in its maps.
    symbols = OperandField[tuple[Value, ...]](())

    def __init__(
        self,
        name: str,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        maps: Sequence[AffineMap | None],
        reductions: Collection[int] = (),
    ) -> None:
        """A map of None is all of an operand. The loops that are not `reductions` are parallel."""
        Node.__init__(self, name, (*inputs, *outputs))
        self.num_inputs = len(inputs)
        self.maps = tuple(maps)
        self.num_loops = max((map.num_dims for map in maps if map), default=0)
        self.reductions = frozenset(reductions)

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.operands[: self.num_inputs]

    @property
    def outputs(self) -> tuple[Value, ...]:
        return self.operands[self.num_inputs : len(self.maps)]

    def touch(self, read: Collection[int]) -> None:
        """Make its accesses: reads of the operands at these positions, and then a write of each output."""
        shaped = [k for k in range(len(self.maps)) if isinstance(self.operands[k].type, ShapedType)]
        reads = [OperandAccess(self, k, self.maps[k], is_write=False) for k in shaped if k in read]
        writes = [OperandAccess(self, k, self.maps[k], is_write=True) for k in shaped if k >= self.num_inputs]
        self.accesses = (*reads, *writes)

    def _indexed_by_one_loop(self) -> Iterator[tuple[int, Extent]]:
        for operand, map in zip(self.operands, self.maps, strict=False):
            for dimension, loop in enumerate(map.plain_dims if map else ()):
                if loop is not None:
                    yield loop, Extent(operand, dimension)

    def extents(self) -> list[Extent]:
        """Raises KeyError for a loop that no operand gives a length."""
        first = dict(reversed(list(self._indexed_by_one_loop())))
        return [first[loop] for loop in range(self.num_loops)]

    def agreements(self) -> Sequence[Agreement]:
        extents = self.extents()
        return [
            Agreement(extents[k], other) for k, other in self._indexed_by_one_loop() if other != extents[k]
        ]

    def sizes_of(self, result: Value) -> Sequence[Size] | None:
        tensors = [output for output in self.outputs if isinstance(output.type, TensorType)]
        return extents_of(tensors[self.results.index(result)])


class Softmax(Structured):
    """It goes along its one reduction several times, so no one payload says what it computes."""


class Tiling(NamedTuple):
    """The dimensions `tiled` are cut into `tiles`. Outer dimension k of the packed array is `order[k]`."""

    order: tuple[int, ...]
    tiled: tuple[int, ...]
    tiles: tuple[Index, ...]


class Relayout(Structured):
    """`linalg.pack` or `unpack`. The packed array has the outer dimensions, and then those inside a tile."""

    tiling = OperandField[Tiling]()
    #: What a pack fills partial tiles with.
    padding = OperandField[Value | None]()

    def __init__(self, name: str, source: Value, target: Value, tiling: Tiling, packs: bool) -> None:
        own = AffineMap.identity(target.memref_type.rank or 0)
        super().__init__(name, [source], [target], [None if packs else _packed_place(tiling), own])
        self.packs = packs
        self.tiling = tiling
        if not packs:
            self.symbols = values_among(tiling.tiles)
        self.touch(read=[0])

    def extents(self) -> list[Extent]:
        return extents_of(self.outputs[0]) or []

    def agreements(self) -> Sequence[Agreement]:
        (order, tiled, tiles), plain, packed = self.tiling, *self.operands[:2]
        if not self.packs:
            plain, packed = packed, plain
        found = [
            Agreement(Extent(packed, k), tile, "its tile size") for k, tile in enumerate(tiles, len(order))
        ]
        tile_of = dict(zip(tiled, tiles, strict=True))
        for position, k in enumerate(order):
            whole, outer = Extent(plain, k), Extent(packed, position)
            if k not in tile_of:
                found.append(Agreement(whole, outer))
            elif self.packs and self.padding is None:
                found.append(Agreement(whole, Product((outer, tile_of[k])), f"that of the tiles in {outer}"))
            else:
                found.append(Agreement(outer, Tiles(whole, tile_of[k]), f"the number of tiles in {whole}"))
        return found


def _packed_place(tiling: Tiling) -> AffineMap:
    """From an element of the plain array to its place in the packed one. Dynamic tile sizes are symbols."""
    order, tiled, tiles = tiling
    symbols = map(symbol, range(len(tiles)))
    sizes = {
        k: tile if isinstance(tile, int) else next(symbols) for k, tile in zip(tiled, tiles, strict=True)
    }
    outer: list[Expr] = [FloorDiv(dim(k), sizes[k]) if k in sizes else dim(k) for k in order]
    return AffineMap(len(order), len(values_among(tiles)), (*outer, *(Mod(dim(k), sizes[k]) for k in tiled)))


class LoopIndex(Node):
    """`linalg.index`: the variable of one loop of the structured op around it."""

    def __init__(self, name: str, loop: int) -> None:
        super().__init__(name)
        self.loop = loop
