"""Times as vectors of formulas: their dimensions, their permutable bands, and the tiling of those."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import islpy as isl

from ..dependences.dependence import Dependence
from ..keywords import integer, listed
from ..model.schedule import IN, OUT
from ..presburger import sets
from .scop import Edge, Statement


def tile_sizes(keyword: str, sizes: object, count: int) -> list[int]:
    """One size for each of `count` loops, from a list of them or from one for all."""
    numbers = [integer(keyword, size) for size in listed(sizes)]
    if not isinstance(sizes, Iterable):
        numbers *= count
    if len(numbers) != count:
        raise ValueError(f"{keyword} must be one number, or one for each of the {count} loops, not {sizes!r}")
    if not numbers or not all(1 <= size < 1 << 31 for size in numbers):
        raise ValueError(f"{keyword} must be positive and below 2**31, not {sizes!r}")
    return numbers


def padded(time: isl.Map, length: int) -> isl.Map:
    """With zeros after it."""
    before = time.dim(OUT)
    time = time.add_dims(OUT, length - before)
    for k in range(before, length):
        time = time.fix_val(OUT, k, isl.Val(0))
    return time


def dimensions(time: isl.Map, start: int, end: int) -> isl.Map:
    return time.project_out(OUT, end, time.dim(OUT) - end).project_out(OUT, 0, start)


def formula_of(time: isl.Map, dimension: int) -> isl.Aff:
    """One dimension. Of several cases, it is the first."""
    pieces = time.as_pw_multi_aff().get_pw_aff(dimension).get_pieces()
    return (
        pieces[0][1]
        if pieces
        else isl.Aff.zero_on_domain(isl.LocalSpace.from_space(time.get_space().domain()))
    )


def is_constant(time: isl.Map, dimension: int) -> bool:
    return bool(dimensions(time, dimension, dimension + 1).range().project_out_all_params().is_singleton())


def count_loops(time: isl.Map, among: Iterable[int]) -> int:
    """How many of these dimensions are not fixed by those before them."""

    def is_loop(dimension: int) -> bool:
        values = isl.Map.from_range(dimensions(time, 0, dimension + 1).range())
        return not values.move_dims(IN, 0, OUT, 0, dimension).is_single_valued()

    return len(list(filter(is_loop, among)))


def in_time(edges: Iterable[Edge], times: Mapping[Statement, isl.Map]) -> list[tuple[Edge, isl.Map]]:
    """The edges between each two statements, as one of them and the pairs of times of all."""
    found: dict[tuple[Statement, Statement], tuple[Edge, isl.Map]] = {}
    for edge in edges:
        first, pairs = found.get((edge.source, edge.sink), (edge, edge.pairs))
        found[edge.source, edge.sink] = first, pairs if first is edge else pairs | edge.pairs
    return [
        (edge, pairs.coalesce().apply_domain(times[edge.source]).apply_range(times[edge.sink]))
        for edge, pairs in found.values()
    ]


class Tiling:
    """Tiles each permutable band of `shortest` loops or more: one in which no edge leads backwards.

    A band's first loop gets the first of `sizes`, and so on. The last size serves all further loops.
    """

    def __init__(
        self, times: Mapping[Statement, isl.Map], edges: Iterable[Edge], sizes: Sequence[int], shortest: int
    ) -> None:
        self._old, self._sizes, self._shortest = times, sizes, shortest
        self._length = max((time.dim(OUT) for time in times.values()), default=0)
        self._new = {statement: dimensions(time, 0, 0) for statement, time in times.items()}
        self.has_tiles = False
        #: The dependences that have ended a band.
        self.obstacles: list[Dependence] = []
        self._edges = list(edges)
        self._descend(list(times), in_time(self._edges, times), 0)

    @property
    def times(self) -> dict[Statement, isl.Map]:
        length = max((time.dim(OUT) for time in self._new.values()), default=0)
        return {statement: padded(time, length) for statement, time in self._new.items()}

    def _descend(self, group: Sequence[Statement], edges: Sequence[tuple[Edge, isl.Map]], start: int) -> None:
        """The times of `group`, and the ends of `edges`, are the same before `start`."""
        if start == self._length:
            return
        if (branches := self._branches(group, start)) is not None:
            self._copy(group, start, start + 1)
            for branch in branches:
                own = [
                    (edge, pairs) for edge, pairs in edges if edge.source in branch and edge.sink in branch
                ]
                self._descend(branch, own, start + 1)
            return
        band = self._band(group, edges, start)
        if max(count_loops(self._old[statement], band) for statement in group) >= self._shortest:
            self.has_tiles = True
            for position, dimension in enumerate(band):
                self._add_origin(group, dimension, self._sizes[min(position, len(self._sizes) - 1)])
        self._copy(group, start, band[-1] + 1)
        self._descend(group, [(edge, equal_in(pairs, band)) for edge, pairs in edges], band[-1] + 1)

    def _branches(self, group: Sequence[Statement], dimension: int) -> list[list[Statement]] | None:
        """The statements by their constant in a dimension. None if it is a loop."""
        found: dict[int | None, list[Statement]] = {}
        for statement in group:
            if not is_constant(self._old[statement], dimension):
                return None
            found.setdefault(sets.span(self._old[statement].range(), dimension)[0], []).append(statement)
        return list(found.values())

    def _band(
        self, group: Sequence[Statement], edges: Sequence[tuple[Edge, isl.Map]], start: int
    ) -> list[int]:
        band = [start]
        for dimension in range(start + 1, self._length):
            branches = self._branches(group, dimension)
            if branches is not None and len(branches) > 1:
                break
            if backwards := [edge for edge, pairs in edges if _goes_back(pairs, dimension)]:
                self._note_obstacles(backwards[0], range(start), dimension)
                break
            if branches is None:
                band.append(dimension)
        return band

    def _note_obstacles(self, sample: Edge, outer: Sequence[int], dimension: int) -> None:
        for edge in self._edges:
            if edge.cause and (edge.source, edge.sink) == (sample.source, sample.sink):
                ((_, pairs),) = in_time([edge], self._old)
                if _goes_back(equal_in(pairs, outer), dimension):
                    self.obstacles.append(edge.cause)

    def _add_origin(self, group: Sequence[Statement], dimension: int, size: int) -> None:
        origin = isl.Map(f"{{ [x] -> [{size} * floor(x / {size})] }}")
        for statement in group:
            coordinate = dimensions(self._old[statement], dimension, dimension + 1).apply_range(origin)
            self._new[statement] = self._new[statement].flat_range_product(coordinate)

    def _copy(self, group: Sequence[Statement], start: int, end: int) -> None:
        for statement in group:
            self._new[statement] = self._new[statement].flat_range_product(
                dimensions(self._old[statement], start, end)
            )


def equal_in(pairs: isl.Map, which: Iterable[int]) -> isl.Map:
    for dimension in which:
        pairs = pairs.equate(IN, dimension, OUT, dimension)
    return pairs


def _goes_back(pairs: isl.Map, dimension: int) -> bool:
    return not pairs.order_gt(IN, dimension, OUT, dimension).is_empty()
