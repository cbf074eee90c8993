"""Times as vectors of formulas: their dimensions, their permutable bands, and the tiling of those."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import islpy as isl

from ..keywords import integer, listed
from ..model.schedule import OUT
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
