"""Tile sizes for a capacity: of the tiles whose footprint fits, the one that moves the fewest bytes.

The traffic is the sum of the footprints of all tiles, so nothing is taken to stay from one tile to the next.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from polyregion.affine import Loop

from ..keywords import integer, values_for
from ..model import model_of
from ..model.assumptions.syntax import as_assumptions
from .nests import band_spanning
from .tile_footprint import Extents, TileFootprint

#: The iterations that are taken for a loop whose length is not known.
_LONG = 1 << 20
#: How many tiles are compared at most.
_MAX_TILES = 1 << 18


def choose_tile_sizes(
    loops: Sequence[Loop], capacity: int, *, assume: str | Iterable[str] = (), **values: int
) -> tuple[int, ...]:
    """A size for each of `loops`, for `tile`, such that no tile touches more than `capacity` bytes.

    `values` fixes parameters. A loop whose length rests on others is taken to be very long.
    Raises ValueError if no tile fits.
    """
    function = band_spanning(loops)[0].op.function
    capacity = integer("capacity", capacity)
    model = model_of(function, as_assumptions(assume, [function]))
    if stray := values.keys() - model.variables.keys():
        raise ValueError(f"{min(stray)} is not among the parameters: {', '.join(model.variables) or 'none'}")
    footprint = TileFootprint(model, loops, values_for(model.parameters, values))
    lengths = np.array([_LONG if length is None else max(length, 1) for length in footprint.lengths], float)
    least = int(footprint.bytes(np.ones((1, len(loops))))[0])
    if least > capacity:
        raise ValueError(f"no tile fits in {capacity} bytes: one iteration touches {least}")
    tiles = _largest_tiles(footprint, lengths, capacity)
    tiles = np.concatenate([tiles, _evened(tiles, lengths)])
    tiles = _promising(footprint, lengths, tiles)
    # Of equals, the smallest wins, and then the one that is longest in the innermost loop.
    order = np.lexsort((*-tiles.T, footprint.bytes(tiles), _traffic(footprint, lengths, tiles)))
    return tuple(int(size) for size in tiles[order[0]])


def _promising(footprint: TileFootprint, lengths: Extents, tiles: Extents) -> Extents:
    """A partial tile moves no fewer bytes for each iteration than a full one, and that rules out most."""
    at_least = footprint.bytes(tiles) * (lengths / tiles).prod(axis=1)
    to_beat = _traffic(footprint, lengths, tiles[np.argsort(at_least)[:256]]).min()
    return np.compress(at_least <= to_beat * (1 + 1e-9), tiles, axis=0)


def _traffic(footprint: TileFootprint, lengths: Extents, tiles: Extents) -> Extents:
    """Along each loop there are full tiles, and then perhaps a shorter one."""
    full, rest = np.divmod(lengths, tiles)
    total = np.zeros(len(tiles))
    for is_last in product((False, True), repeat=len(lengths)):
        count = np.where(is_last, rest > 0, full).prod(axis=1)
        some = count > 0
        total[some] += count[some] * footprint.bytes(np.where(is_last, rest, tiles)[some])
    return total


def _evened(tiles: Extents, lengths: Extents) -> Extents:
    """The smallest sizes that need no more tiles."""
    return np.ceil(lengths / np.ceil(lengths / tiles))


def _largest_tiles(footprint: TileFootprint, lengths: Extents, capacity: int) -> Extents:
    """The tiles that fit, each as long in the last loop as it can be. The footprint grows with each size."""
    tiles = np.ones((1, len(lengths)))
    for axis, length in enumerate(lengths[:-1]):
        room = _longest(footprint, tiles, axis, length, capacity)
        sizes = _sizes(room, length, len(lengths) - 1 - axis)
        counts = np.searchsorted(sizes, room, side="right")
        tiles = np.repeat(tiles, counts, axis=0)
        tiles[:, axis] = sizes[np.arange(len(tiles)) - np.repeat(np.cumsum(counts) - counts, counts)]
    tiles[:, -1] = _longest(footprint, tiles, len(lengths) - 1, lengths[-1], capacity)
    return tiles


def _sizes(room: Extents, length: float, loops_left: int) -> Extents:
    """The sizes to try for one loop: all, or if those are too many the evened ones, or a share of those."""
    sizes = np.arange(1.0, room.max() + 1)
    allowed = len(room) * (_MAX_TILES / len(room)) ** (1 / loops_left)
    if room.sum() > allowed:
        sizes = np.unique(_evened(sizes, np.array(length)))
    while len(sizes) > 8 and np.searchsorted(sizes, room, side="right").sum() > allowed:
        sizes = np.unique(sizes[np.geomspace(1, len(sizes), len(sizes) * 3 // 4).round().astype(int) - 1])
    return sizes


def _longest(footprint: TileFootprint, tiles: Extents, axis: int, length: float, capacity: int) -> Extents:
    """For each tile, the greatest size in one loop with which it still fits, by bisection."""
    low, high, trial = np.ones(len(tiles)), np.full(len(tiles), length), tiles.copy()
    while (low < high).any():
        trial[:, axis] = middle = np.ceil((low + high) / 2)
        fits = footprint.bytes(trial) <= capacity
        low, high = np.where(fits, middle, low), np.where(fits, high, middle - 1)
    return low
