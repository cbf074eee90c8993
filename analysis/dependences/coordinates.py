"""How the elements that two effects touch are named, so that they can be compared."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ..model.effects.effect import Effect
from ..presburger.conditions import TRUE, Condition
from ..presburger.terms import Term


class Coordinates(Enum):
    """The space in which two access relations are compared."""

    SUBSCRIPTS = auto()  # A[i, j] -> [i, j]. Exact.
    LINEARIZED = auto()  # A[i, j] -> [8i + j] for a 4x8 A, needed after a reinterpret_cast.
    ADDRESSES = auto()  # A[i, j] -> [2i + j] under strided<[2, 1]>, which overlaps itself.
    NONE = auto()  # Every pair conflicts: an over-approximation.


#: Those in which a conflict is certain. An overlap may need sizes that no caller would pass.
EXACT = (Coordinates.SUBSCRIPTS, Coordinates.LINEARIZED)


class Cell(NamedTuple):
    """The coordinates of an element, for each lane that is `active`."""

    active: Condition
    terms: Sequence[Term]


def coordinates_for(*effects: Effect) -> Coordinates:
    """For effects with known subscripts in one allocation."""
    if effects[0].overlapping_layout:
        return Coordinates.ADDRESSES
    if any(effect.touched and effect.touched.buffer.is_flat for effect in effects):
        return Coordinates.LINEARIZED
    return Coordinates.SUBSCRIPTS


def cell(effect: Effect, coordinates: Coordinates) -> Cell:
    touched = effect.touched
    if touched is None:
        return Cell(TRUE, ())
    if coordinates is Coordinates.NONE:
        has_known_lanes = effect.has_exact_subscripts and effect.is_must_access
        return Cell(touched.active if has_known_lanes else TRUE, ())
    touched, place = touched.placed()
    if effect.overlapping_layout:
        return Cell(touched.active, effect.overlapping_layout.locate(place))
    if coordinates is Coordinates.LINEARIZED and not touched.buffer.is_flat:
        return Cell(touched.active, [touched.buffer.address(touched.index)])
    return Cell(touched.active, place)


def is_stable(effect: Effect) -> bool:
    """Whether its memref is one throughout, or else a fresh allocation each time that it is defined."""
    allocation = effect.allocation
    if allocation is None:
        return False
    return not allocation.levels or allocation.is_fresh
