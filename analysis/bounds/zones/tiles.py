"""Tiled loops in a zone, which knows nothing of steps."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.scopes import Induction
from ...model.zones import ZoneDomain, without_minima
from ...presburger.terms import Atom
from ...presburger.zones import Difference, Zone


def point_loops(domain: ZoneDomain, loops: Sequence[Induction]) -> dict[Induction, Induction] | None:
    """The loop over the points of each tile. None if a step matters to any other loop or guard.

    A point loop takes every value from the start of its first tile to its end, wherever the tiles begin.
    So the zone, which lets a tile begin anywhere, is exact for all variables but those of the tile loops.
    """
    strided = [loop for loop in loops if loop.step > 1]
    if not domain.guarded.isdisjoint(strided):
        return None
    users: dict[Atom, list[Induction]] = {loop: [] for loop in strided}
    for loop in loops if strided else ():
        for atom in users.keys() & loop.outer_leaves:
            users[atom].append(loop)
    found = {}
    for tile in strided:
        match users[tile]:
            case []:
                continue
            case [points] if domain.zone and _is_tiled(domain.zone, tile, points):
                found[tile] = points
            case _:
                return None
    return found


def _is_tiled(zone: Zone, tile: Induction, points: Induction) -> bool:
    """Whether they are `for t = a to b step s { for i = t to min(t + s, ...) }`, and i is below b."""
    if not (len(tile.lowers) == 1 and tile.sign == points.sign == points.step == 1):
        return False
    ends = [end for upper in points.uppers for end in without_minima(upper) if tile in end.leaves]
    if list(points.lowers) != [tile.term] or ends != [tile.term + tile.step]:
        return False
    after = points.term + 1
    below = (Difference.of(end - after) for upper in tile.uppers for end in without_minima(upper))
    return all(bound and zone.implies(bound) for bound in below)
