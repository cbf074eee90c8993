"""Subscripts that give each iteration of a loop its own stripe of a memref, as `i` does in `A[i, j - 1]`.

Two effects that have one such subscript in common never meet across that loop.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TypeAlias

from ..model.effects.effect import Effect
from ..model.schedule import Band, Repetition
from ..model.scopes import Induction, Level, is_fixed_by
from ..presburger.terms import Term
from .coordinates import EXACT, cell, coordinates_for, is_stable

#: For each loop around an effect, outermost first, the loop and the subscripts that stripe along it.
Stripes: TypeAlias = tuple[tuple[Repetition, frozenset[Hashable]], ...]


def stripes_of(effect: Effect, path: Sequence[Repetition], loops: Collection[Repetition]) -> Stripes:
    """Along those of `loops` that are on the effect's path in the schedule."""
    coordinates = coordinates_for(effect)
    is_plain = effect.has_exact_subscripts and is_stable(effect) and coordinates in EXACT
    terms = cell(effect, coordinates).terms if is_plain else ()
    found = []
    for position, node in enumerate(path):
        if node in loops:
            outer = [around.level for around in path[:position]]
            striping = (
                (coordinates, dimension, term)
                for dimension, term in enumerate(terms)
                if isinstance(node, Band) and _tells_iteration(term, node.level, outer)
            )
            found.append((node, frozenset[Hashable](striping)))
    return tuple(found)


def _tells_iteration(term: Term, loop: Induction, outer: Sequence[Level]) -> bool:
    """Whether it is a multiple of the loop's variable, plus what stays the same throughout the loop."""
    others = [atom for atom, _ in term.parts if atom is not loop]
    return len(others) < len(term.parts) and all(is_fixed_by(atom, outer) for atom in others)


def keep_apart(first: Stripes, second: Stripes) -> bool:
    """Whether no loop around both effects, which are on one allocation, carries a conflict between them."""
    pairs = zip(first, second, strict=False)
    return all(not own.isdisjoint(other) for (loop, own), (same, other) in pairs if loop is same)
