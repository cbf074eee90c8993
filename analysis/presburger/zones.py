"""Zones: conjunctions of difference bounds `x - y <= c` over the integers. Every answer is exact.

A zone is a graph with an edge of length c from y to x. It has an integer point unless it has a negative
cycle, so it is decided by shortest paths, with no isl.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple, TypeAlias

from .sets import TooHard
from .terms import ZERO, Atom, Interval, Term

#: None stands for the number 0, so that `x <= 7` is a difference too.
Vertex: TypeAlias = Atom | None
_Edges: TypeAlias = dict[Vertex, dict[Vertex, int]]
_NO_EDGES: Mapping[Vertex, int] = {}
_MAX_SPLITS = 500


class Difference(NamedTuple):
    """`left - right <= limit`."""

    left: Vertex
    right: Vertex
    limit: int

    @staticmethod
    def of(side: Term) -> Difference | None:
        """`side >= 0`, if that is a difference bound, as `2 * n - 2 * i - 1 >= 0` is."""
        match side.parts:
            case ((first, weight), (second, opposite)) if weight == -opposite:
                left, right = (second, first) if weight > 0 else (first, second)
                return Difference(left, right, side.constant // abs(weight))
            case ((atom, weight),) if weight > 0:
                return Difference(None, atom, side.constant // weight)
            case ((atom, weight),):
                return Difference(atom, None, side.constant // -weight)
            case ():
                return Difference(None, None, side.constant)
        return None

    @property
    def negation(self) -> Difference:
        return Difference(self.right, self.left, -self.limit - 1)

    @property
    def side(self) -> Term:
        """What is at least 0 where it holds."""
        left, right, limit = self
        if left is None or right is None or left is right:
            return (right.term if right else ZERO) - (left.term if left else ZERO) + limit
        parts = (left, -1), (right, 1)
        return Term(limit, parts if left.serial < right.serial else parts[::-1])


class Zone:
    """A zone that is not empty. It keeps one of its points, and moves that as bounds are added."""

    __slots__ = ("_edges", "_point")

    def __init__(self, edges: _Edges, point: dict[Vertex, int]) -> None:
        self._edges = edges
        #: The value of `x` is `_point[x] - _point[None]`. A vertex that is absent has 0 here.
        self._point = point

    def __iter__(self) -> Iterator[Difference]:
        for right, lefts in self._edges.items():
            for left, limit in lefts.items():
                yield Difference(left, right, limit)

    def where(self, bounds: Iterable[Difference]) -> Zone | None:
        """The part in which these hold too. None if that is empty."""
        edges, point = dict(self._edges), dict(self._point)
        for left, right, limit in bounds:
            lefts = edges.get(right, _NO_EDGES)
            if limit < lefts.get(left, inf):
                is_met = point.get(left, 0) - point.get(right, 0) <= limit
                if not (is_met or _move(edges, point, left, right, limit)):
                    return None
                if left is not right:
                    edges[right] = {**lefts, left: limit}
        return Zone(edges, point)

    def implies(self, bound: Difference) -> bool:
        left, right, limit = bound
        return self._holds_at_its_point(bound) and not _move(
            self._edges, dict(self._point), right, left, -limit - 1
        )

    def is_covered_by(self, cases: Sequence[Sequence[Difference]]) -> bool:
        """Whether each of its points meets all the bounds of some case. Raises TooHard."""
        pending = [self]
        for _ in range(_MAX_SPLITS):
            if not pending:
                return True
            zone = pending.pop()
            case = next((case for case in cases if all(map(zone._holds_at_its_point, case))), None)
            if case is None:
                return False
            pending += filter(None, (zone.where((bound.negation,)) for bound in case))
        raise TooHard("it has too many cases")

    def _holds_at_its_point(self, bound: Difference) -> bool:
        return self._point.get(bound.left, 0) - self._point.get(bound.right, 0) <= bound.limit

    def shadow(self, hidden: Collection[Atom]) -> list[Difference]:
        """The bounds on the other vertices with which the hidden ones have some values."""
        found = []
        for source in self._edges:
            if source not in hidden:
                for target, limit in self._distances(source, hidden).items():
                    if target not in hidden and target is not source:
                        found.append(Difference(target, source, limit))
        return found

    def _distances(self, source: Vertex, through: Collection[Atom]) -> dict[Vertex, int]:
        """The lengths of the shortest paths that pass only these vertices on their way."""
        distances = dict(self._edges[source])
        pending: list[Vertex] = [vertex for vertex in distances if vertex in through]
        for vertex in pending:
            for left, limit in self._edges.get(vertex, _NO_EDGES).items():
                if distances[vertex] + limit < distances.get(left, inf):
                    distances[left] = distances[vertex] + limit
                    if left in through:
                        pending.append(left)
        return distances


def _move(edges: _Edges, point: dict[Vertex, int], left: Vertex, right: Vertex, limit: int) -> bool:
    """Lower `left`, and all that it bounds, until the point meets one more bound. False if none can."""
    most = point.get(right, 0) + limit
    if point.get(left, 0) <= most:
        return True
    if left is right:
        return False
    point[left] = most
    lowered = [left]
    for vertex in lowered:
        value = point[vertex]
        for bounded, length in edges.get(vertex, _NO_EDGES).items():
            if value + length < point.get(bounded, 0):
                if bounded is right:
                    return False
                point[bounded] = value + length
                lowered.append(bounded)
    return True


EVERYWHERE = Zone({}, {})


class Ranges:
    """The least and greatest value of each vertex of a zone, as one after another is given a value.

    Each value between the two is taken at some point of the zone.
    """

    def __init__(self, zone: Zone) -> None:
        self._upward = zone._edges
        self._downward: _Edges = {}
        for left, right, limit in zone:
            self._downward.setdefault(left, {})[right] = limit
        self._highs: dict[Vertex, int] = {}
        self._negated_lows: dict[Vertex, int] = {}
        self.fix(None, 0)

    def __getitem__(self, atom: Atom) -> Interval:
        return -self._negated_lows.get(atom, inf), self._highs.get(atom, inf)

    def fix(self, vertex: Vertex, value: int) -> None:
        """The value must be in its range."""
        _cap(self._upward, self._highs, vertex, value)
        _cap(self._downward, self._negated_lows, vertex, -value)


def _cap(edges: _Edges, highs: dict[Vertex, int], start: Vertex, value: int) -> None:
    highs[start] = value
    lowered = [start]
    for vertex in lowered:
        for bounded, length in edges.get(vertex, _NO_EDGES).items():
            if highs[vertex] + length < highs.get(bounded, inf):
                highs[bounded] = highs[vertex] + length
                lowered.append(bounded)
