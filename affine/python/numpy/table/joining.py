"""Functions that join, repeat and shorten arrays."""

from __future__ import annotations

from collections.abc import Sequence

from ...translation.context import Context
from ...translation.integers import maximum, multiply
from ...translation.values import ONE, ZERO, Array, Group, Interval, Item, Linear, is_scalar
from ..arrays import element_count, require_sizes, wanted_rank
from ..broadcasting import Need, demand_sizes
from ..contents import some
from ..creation import requested_shape
from ..picking import picked
from ..results import NotModelled, Result, along, constant, gives, operand
from ..selections import Slice, Subscript
from .shapes import like, rearranged


def _parts(cx: Context, arrays: Item, rank: int) -> list[Array]:
    """The arrays of a tuple, which have one rank."""
    if not (isinstance(arrays, Group) and arrays.items and arrays.has_exact_length):
        raise NotModelled
    rank = max([rank, *(item.rank for item in arrays.items if isinstance(item, Array))])
    return [operand(cx, item, rank) for item in arrays.items]


def _joined(cx: Context, parts: Sequence[Array], axis: int | None) -> Result:
    """End to end along `axis`. In every other axis they must agree."""
    first, is_exact = parts[0], any(part.has_exact_rank for part in parts)
    if not first.may_be_ragged:
        others = [(k, size) for k, size in enumerate(first.sizes) if k != axis]
        name = first.value.name
        needs = [Need(part, k, size, f"dimension {k} of {name}") for part in parts for k, size in others]
        demand_sizes(cx, "concatenation", needs)
    sizes = list(first.sizes)
    if axis is not None:
        sizes[axis] = sum((part.sizes[axis] for part in parts), ZERO)
    return Result(sizes, is_exact)


@gives("concatenate concat")
def _concatenate(cx: Context, arrays: Item, /, axis: Item = ZERO) -> Result:
    k = constant(axis)
    parts = _parts(cx, arrays, max(k + 1, -k, wanted_rank(cx)))
    return _joined(cx, parts, k % parts[0].rank)


@gives("stack")
def _stack(cx: Context, arrays: Item, axis: Item = ZERO) -> Result:
    k = constant(axis)
    parts = _parts(cx, arrays, max(k, -k - 1, wanted_rank(cx) - 1))
    shape = _joined(cx, parts, None)
    k %= parts[0].rank + 1
    return shape._replace(sizes=[*shape.sizes[:k], Linear.of(len(parts)), *shape.sizes[k:]])


def _of_known_rank(cx: Context, arrays: Item) -> int:
    """The rank of all the arrays of a tuple, where that decides the axis along which they are joined."""
    items = arrays.items if isinstance(arrays, Group) else ()
    known = [item for item in items if isinstance(item, Array) and (item.has_exact_rank or item.rank > 1)]
    if len(known) < len(items) or len({item.rank for item in known}) != 1:
        raise NotModelled
    return known[0].rank


@gives("hstack")
def _hstack(cx: Context, tup: Item) -> Result:
    return _concatenate(cx, tup, ZERO if _of_known_rank(cx, tup) == 1 else ONE)


@gives("vstack")
def _vstack(cx: Context, tup: Item) -> Result:
    return _stack(cx, tup) if _of_known_rank(cx, tup) == 1 else _concatenate(cx, tup)


@gives("column_stack")
def _column_stack(cx: Context, tup: Item) -> Result:
    return _stack(cx, tup, ONE) if _of_known_rank(cx, tup) == 1 else _concatenate(cx, tup, ONE)


@gives("dstack")
def _dstack(cx: Context, tup: Item) -> Result:
    rank = _of_known_rank(cx, tup)
    if rank > 2:
        return _concatenate(cx, tup, Linear.of(2))
    shape = _stack(cx, tup, Linear.of(rank))
    return shape if rank == 2 else shape._replace(sizes=[ONE, *shape.sizes])


def _flat_size(cx: Context, item: Item) -> Linear:
    if isinstance(item, Array):
        return element_count(cx, operand(cx, item))
    if not is_scalar(item):
        raise NotModelled
    return ONE


@gives("append")
def _append(cx: Context, arr: Item, values: Item, axis: Item | None = None) -> Result:
    if axis is None:
        return Result([_flat_size(cx, arr) + _flat_size(cx, values)])
    return _concatenate(cx, Group((arr, values)), axis)


def _is_one_position(cx: Context, item: Item) -> bool:
    return isinstance(item, Linear) and cx.vague.isdisjoint(item.terms)


def _check_picks(cx: Context, a: Array, axis: int, indices: Item) -> None:
    """A vector of `indices` that Numba uses as in `a[:, indices]`."""
    span = cx.text.span(cx.here)
    place = picked(cx, a, [*[Subscript(Slice(), span)] * axis, Subscript(indices, span)])
    if place is None or place.picker.is_mask or place.picker.rank != 1:
        raise NotModelled
    place.touch(cx, None)


@gives("delete")
def _delete(cx: Context, arr: Item, obj: Item) -> Result:
    """It raises at a bad position, except in Numba if there are several. Those may be the same."""
    a = operand(cx, arr)
    size = element_count(cx, a)
    if _is_one_position(cx, obj):
        require_sizes(cx, [size - 1])
        left = size - 1
    elif cx.is_compiled and a.rank > 1:
        raise NotModelled
    else:
        if cx.is_compiled:
            _check_picks(cx, a, 0, obj)
        left = some(cx, Interval(ZERO, size), f"the number of elements left of {a.value.name}")
    return rearranged(a)._replace(sizes=[left], has_exact_rank=True)


@gives("insert")
def _insert(cx: Context, arr: Item, obj: Item, values: Item) -> Result:
    if not (_is_one_position(cx, obj) and is_scalar(values)):
        raise NotModelled
    return Result([element_count(cx, operand(cx, arr)) + 1])


@gives("resize")
def _resize(cx: Context, a: Item, new_shape: Item) -> Result:
    """Numba gives a view of `a`, if that has enough elements."""
    shape = requested_shape(cx, new_shape)
    if shape is None:
        raise NotModelled
    return Result(*shape, may_share=operand(cx, a) if cx.is_compiled else None)


@gives("repeat", methods="repeat")
def _repeat(cx: Context, a: Item, repeats: Item) -> Result:
    if not isinstance(repeats, Linear) or not cx.vague.isdisjoint(repeats.terms):
        raise NotModelled
    return Result([multiply(cx, _flat_size(cx, a), maximum(cx, repeats.untyped, ZERO))])


@gives("tile")
def _tile(cx: Context, A: Item, reps: Item) -> Result:
    if not isinstance(reps, Linear) or not cx.vague.isdisjoint(reps.terms):
        raise NotModelled
    a = operand(cx, A, wanted_rank(cx))
    require_sizes(cx, [reps.untyped])
    return rearranged(a)._replace(sizes=[*a.sizes[:-1], multiply(cx, a.sizes[-1], reps.untyped)])


@gives("take", methods="take")
def _take(cx: Context, a: Item, indices: Item, axis: Item | None = None) -> Result:
    """Unlike a subscript, it raises at a bad index, except in Numba along an axis."""
    if not (isinstance(indices, Array) and indices.keeps_shape):
        raise NotModelled
    if axis is None:
        shape = like(operand(cx, indices, wanted_rank(cx)))
        return rearranged(operand(cx, a))._replace(sizes=shape.sizes, has_exact_rank=shape.has_exact_rank)
    a, k = along(cx, a, axis, wanted_rank(cx) - indices.rank + 1)
    if cx.is_compiled:
        _check_picks(cx, a, k, indices)
    sizes = [*a.sizes[:k], *indices.sizes, *a.sizes[k + 1 :]]
    return rearranged(a)._replace(sizes=sizes, has_exact_rank=a.has_exact_rank and indices.has_exact_rank)
