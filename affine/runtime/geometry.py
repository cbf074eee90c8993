"""Exact integer arithmetic on shapes and strides."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import prod
from typing import TypeAlias

Point: TypeAlias = tuple[int, ...]


def count(sizes: Sequence[int]) -> int:
    """The number of elements: 1 at rank 0, and 0 if a size is not positive."""
    return prod(sizes) if all(size > 0 for size in sizes) else 0


def row_major(sizes: Sequence[int], innermost: int = 1) -> Point:
    """The strides that MLIR computes at run time, so those left of a size of 0 are 0."""
    strides = []
    for size in reversed(sizes):
        strides.append(innermost)
        innermost *= size
    return tuple(reversed(strides))


def dot(index: Sequence[int], strides: Sequence[int]) -> int:
    return sum(i * stride for i, stride in zip(index, strides, strict=True))


def delinearize(position: int, sizes: Sequence[int]) -> Point:
    """The index at a row-major position. Only its first subscript can be outside `sizes`."""
    inner = []
    for size in reversed(sizes[1:]):
        position, rest = divmod(position, max(size, 1))
        inner.append(rest)
    return (position, *reversed(inner)) if sizes else ()


def points(sizes: Sequence[int]) -> Iterator[Point]:
    """Every index in row-major order. Unlike `itertools.product`, it stores none of them."""
    return (delinearize(position, sizes) for position in range(count(sizes)))


def iterations(ranges: Sequence[range]) -> Iterator[Point]:
    """Like `itertools.product`, which would first store each range."""
    if not all(ranges):
        return
    point = [span.start for span in ranges]
    while True:
        yield tuple(point)
        for k in reversed(range(len(ranges))):
            point[k] += ranges[k].step
            if point[k] in ranges[k]:
                break
            point[k] = ranges[k].start
        else:
            return


def contains(sizes: Sequence[int], index: Sequence[int]) -> bool:
    return all(0 <= i < size for i, size in zip(index, sizes, strict=True))


def reach(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The least and greatest position of an element of a non-empty shape, counted from its first."""
    spans = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)


def is_contiguous(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the elements lie in row-major order with no gaps."""
    rows = zip(sizes, strides, row_major(sizes), strict=True)
    return count(sizes) == 0 or all(size == 1 or stride == dense for size, stride, dense in rows)


def may_overlap(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    """False only if no two elements share a position."""
    covered = 0
    for stride, size in sorted(zip(map(abs, strides), sizes, strict=True)):
        if size > 1 and stride <= covered:
            return True
        covered += (size - 1) * stride
    return False


def first_outside(start: int, step: int, length: int, limit: int) -> int | None:
    """The least k below `length` for which `start + k * step` is not in `0..limit - 1`."""
    if not 0 <= start < limit:
        k = 0
    elif step == 0:
        return None
    else:
        k = (limit - 1 - start if step > 0 else start) // abs(step) + 1
    return k if k < length else None


def first_outside_box(starts: Point, steps: Point, lengths: Point, limits: Point) -> Point | None:
    """The first element of a non-empty strided box that is outside the shape `limits`."""
    exits = [first_outside(*axis) for axis in zip(starts, steps, lengths, limits, strict=True)]
    if 0 in exits:
        return starts
    for axis, k in reversed(list(enumerate(exits))):
        if k is not None:
            return (*starts[:axis], starts[axis] + k * steps[axis], *starts[axis + 1 :])
    return None


def first_position_outside(start: int, sizes: Point, strides: Point, limit: int) -> int | None:
    """The position of the first element of a non-empty layout that is not in `0..limit - 1`."""
    for axis, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        ends = reach(sizes[axis + 1 :], strides[axis + 1 :])
        exits = [k for end in ends if (k := first_outside(start + end, stride, size, limit)) is not None]
        if not exits:
            return None
        start += min(exits) * stride
    return None if 0 <= start < limit else start


def first_corner_where(is_outside: Callable[[Point], bool], sizes: Point) -> Point | None:
    """The first point of a box that is outside a convex set, found by bisection among corners."""

    def has_outside(start: Point, last: int) -> bool:
        """Among the points that begin with `start`, and go on with at most `last`."""
        ends = [{0, last}, *({0, size - 1} for size in sizes[len(start) + 1 :])]
        return any(is_outside(start + corner) for corner in itertools.product(*ends))

    if not sizes:
        return () if is_outside(()) else None
    if count(sizes) == 0 or not has_outside((), sizes[0] - 1):
        return None
    point: Point = ()
    for size in sizes:
        point += (min(bisect_left(range(size), True, key=partial(has_outside, point)), size - 1),)
    return point
