"""New arrays, and what the attributes of an array say about its shape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from ...tree import Alloc, Node, Transpose, Value
from ...tree.types import Type
from ..translation.branches import require
from ..translation.context import Context
from ..translation.conversions import (
    array,
    exposed,
    inspected,
    memref_type,
    sizes_of,
    unknown,
    unknown_integer,
    why_unverified,
    with_shape,
)
from ..translation.facts import Arrays
from ..translation.integers import all_of, as_index, compare, maximum, multiply
from ..translation.values import (
    OBJECT,
    ONE,
    ZERO,
    Array,
    Group,
    Item,
    Kind,
    Linear,
    Opaque,
    Origin,
    is_scalar,
    origins_of,
)

_GROWING = frozenset(("append", "appendleft", "extend", "extendleft", "insert", "__iadd__"))
_SHRINKING = frozenset(("pop", "popleft", "remove", "clear", "__delitem__", "__imul__"))


class Shape(NamedTuple):
    sizes: Sequence[Linear]
    has_exact_rank: bool = True


def allocate(
    cx: Context,
    sizes: Sequence[Linear],
    element: Type = OBJECT,
    *,
    has_exact_rank: bool = True,
    is_list: bool = False,
) -> Array:
    """A new array, whose sizes are known not to be negative."""
    origins = (Origin(cx.here),)
    unverified_shape, extents = why_unverified(cx, origins), sizes
    if unverified_shape:  # An op on all of it also touches what it gains later.
        extents = [maximum(cx, size, unknown_integer(cx, "python.size")) for size in sizes]
    op = Alloc("memref.alloc", [as_index(cx, extent) for extent in extents])
    value = cx.result(op, memref_type(extents, element))
    return Array(value, tuple(sizes), origins, has_exact_rank, is_list, unverified_shape)


def require_sizes(cx: Context, sizes: Sequence[Linear]) -> None:
    """NumPy raises if it is asked for a negative size."""
    require(cx, all_of(cx, *(compare(cx, "sge", size, ZERO) for size in sizes)))


def wanted_rank(cx: Context) -> int:
    """The rank that later uses ask of the array that is being made."""
    return cx.facts.rank(Origin(cx.here))


def allocate_like(cx: Context, source: Array, element: Type = OBJECT) -> Item:
    """A new array of the same shape."""
    array(cx, source, wanted_rank(cx))
    if source.is_list and wanted_rank(cx) > 1:
        return unknown(cx, "python.array", inspected(cx, [source]))
    is_exact = source.has_exact_rank and not source.is_list
    return allocate(cx, sizes_of(cx, source), element, has_exact_rank=is_exact)


def element_count(cx: Context, item: Array) -> Linear:
    return reduce(partial(multiply, cx), sizes_of(cx, item), ONE)


def transposed(cx: Context, item: Item) -> Array:
    base = array(cx, item, 2)
    sizes = base.sizes[::-1]
    op = Transpose(base.value, range(base.rank)[::-1])
    return replace(base, value=cx.result(op, memref_type(sizes, base.value.memref_type.element)), sizes=sizes)


def may_be_array(item: Item) -> bool:
    """Whether it is an array, or turns out to be one once it is used as such."""
    return isinstance(item, Array) or (isinstance(item, Opaque) and item.kind in (Kind.ANY, Kind.NUMBER))


def length(cx: Context, item: Item) -> Linear:
    """`len(item)`."""
    if isinstance(item, Group) and item.has_exact_length:
        return Linear.of(len(item.items))
    if may_be_array(item) and (sizes := sizes_of(cx, array(cx, item))):
        cx.facts.note_measure(sizes[0])
        return sizes[0]
    return unknown_integer(cx, "python.len", inspected(cx, [item]))


def attribute(cx: Context, item: Item, name: str) -> Item:
    """`item.name`, other than as a method."""
    note_method(cx, item, name)
    if name in ("dtype", "flags"):
        return unknown(cx, "python.getattr", (), Kind.OTHER)
    if not may_be_array(item):
        return unknown(cx, "python.getattr", exposed(cx, [item]))
    if name == "shape":
        base = array(cx, item)
        return Group(sizes_of(cx, base), base)
    if name == "size":
        return element_count(cx, array(cx, item))
    if name == "T":
        return transposed(cx, item)
    if name == "ndim" and isinstance(item, Array) and item.has_exact_rank and not item.unverified_shape:
        return Linear.of(item.rank)
    if name in ("ndim", "itemsize", "nbytes"):
        return unknown_integer(cx, "python.getattr")
    if name in ("real", "imag") and is_scalar(item):
        return unknown(cx, "python.getattr", inspected(cx, [item]), Kind.NUMBER)
    return unknown(cx, "python.getattr", exposed(cx, [item]))


def note_method(cx: Context, receiver: Item, name: str) -> None:
    """Note a method that is called or kept for later, if it is one that changes a shape."""
    if name in ("resize", "__setstate__", "__setattr__"):
        note_reshaping(cx, f"{name}()")
    elif name in _GROWING or name in _SHRINKING:
        note_resizing(cx, receiver, f"{name}()", shrinks=name in _SHRINKING)


def note_resizing(cx: Context, receiver: Item, how: str, shrinks: bool) -> None:
    """Note that a sequence changes its length. One that shrinks may be known under any other name."""
    if isinstance(receiver, Opaque) and receiver.kind in (Kind.MAPPING, Kind.TEXT):
        return
    line = cx.here.lineno
    cx.facts.distrust(origins_of(receiver), f"changes its length ({how} at line {line})")
    if shrinks and not (isinstance(receiver, Array) and receiver.value in cx.followed_lists):
        reason = f"may be the list that {how} at line {line} shortens"
        cx.facts.distrust_every(Arrays.OF_UNKNOWN_ORIGIN, reason)
        if not (isinstance(receiver, Array) and receiver.is_list and isinstance(receiver.value.owner, Alloc)):
            cx.facts.distrust_every(Arrays.ARGUMENTS, reason)


def note_reshaping(cx: Context, how: str) -> None:
    """Note that an array changes its shape in place."""
    cx.facts.distrust_every(
        Arrays.ALL, f"may be the array whose shape {how} at line {cx.here.lineno} changes"
    )


def alias_or_copy(
    cx: Context, source: Array, sizes: Sequence[Linear] | None = None, element: Type | None = None
) -> Array:
    """An array that may share the memory of `source`, with these sizes and elements or else the same."""
    if sizes is None:
        array(cx, source, wanted_rank(cx))
    is_exact = source.has_exact_rank or sizes is not None
    like = Array(
        Value("", replace(source.value.memref_type, element=element)) if element else source.value,
        tuple(sizes or sizes_of(cx, source)),
        (),
        is_exact,
        unverified_shape=source.unverified_shape,
    )
    value = cx.result(Node("python.asarray", (source.value,)), OBJECT)
    return with_shape(cx, value, like, Origin(cx.here))
