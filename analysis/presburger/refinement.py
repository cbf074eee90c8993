"""Whether isl finds conditions to hold together, without the cases of those that do not matter.

Each disjunction multiplies the pieces of a set. So it joins the set only once a point of that set breaks it.
"""

from __future__ import annotations

from collections.abc import Iterable, Set

from . import sets
from .conditions import Condition, IsZero, NonNegative, conjuncts
from .points import NotEvaluated, Point
from .terms import Atom
from .to_isl import Converter, tidy


class Refinement:
    """For several questions under the same conditions. A product is a variable of its own here."""

    def __init__(self, converter: Converter, conditions: Iterable[Condition], leaves: Set[Atom]) -> None:
        self._converter = converter
        self._leaves = leaves
        convex, self._waiting = self._split(conditions, leaves)
        self._points = sets.both(sets.UNIVERSE, *map(converter.condition, convex))

    def _split(
        self, conditions: Iterable[Condition], leaves: Set[Atom]
    ) -> tuple[list[Condition], list[Condition]]:
        """With the facts about these leaves: the parts that have one case, and the others."""
        facts = map(self._converter.fact, sorted(leaves, key=lambda leaf: leaf.serial))
        parts = list(conjuncts((*facts, *conditions)))
        return list(filter(_is_convex, parts)), [part for part in parts if not _is_convex(part)]

    def point(self, *conditions: Condition) -> Point | None:
        """One at which these hold too. None is a proof that there is none."""
        convert, leaves = self._converter.condition, self._leaves
        added = frozenset().union(*(condition.leaves for condition in conditions)) - leaves
        convex, others = self._split(conditions, added)
        points = sets.both(self._points, *map(convert, convex))
        waiting = [*self._waiting, *others]
        while (values := sets.any_point(points)) is not None:
            point = self._converter.points.at({leaf: values.get(leaf.name) for leaf in leaves | added})
            broken = next((part for part in reversed(waiting) if not _is_met(point, part)), None)
            if broken is None:
                return point
            waiting.remove(broken)
            points = tidy(sets.both(points, convert(broken)))
        return None


def _is_convex(condition: Condition) -> bool:
    if not isinstance(condition, NonNegative | IsZero):
        return False
    return all(atom.is_unknown or not atom.operands for atom, _ in condition.terms[0].parts)


def _is_met(point: Point, condition: Condition) -> bool:
    try:
        return point.meets(condition)
    except NotEvaluated:
        return False
