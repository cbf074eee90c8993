"""Functions that give an array another shape. Only the elements of `.flat` are matched with the source's."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...tree import CollapseShape, Function
from ..translation.context import Context
from ..translation.conversions import (
    array,
    integer,
    memref_type,
    unknown_integer,
    whole,
)
from ..translation.integers import compare, select
from ..translation.library import Arguments, models
from ..translation.values import (
    OBJECT,
    ONE,
    ZERO,
    Array,
    Group,
    Item,
    Linear,
    Opaque,
    Origin,
)
from . import arrays
from .contents import with_values


@models(numpy="flip flipud fliplr")
def _flip(cx: Context, call: Arguments) -> Item | None:
    if call.only is None or not arrays.may_be_array(call.only):
        return None
    source = array(cx, call.only, 2 if call.name.endswith("lr") else 1)
    return arrays.alias_or_copy(cx, source) if source.keeps_shape else None


@models(numpy="reshape", methods="reshape")
def _reshape(cx: Context, call: Arguments) -> Item | None:
    source, *shape = call.positional or [ZERO]
    if len(shape) == 1 and isinstance(shape[0], Group) and shape[0].has_exact_length:
        shape = list(shape[0].items)
    elif len(shape) == 1 and not isinstance(shape[0], Linear):
        return None  # It may be a tuple.
    if (
        not (isinstance(source, Array) and shape)
        or call.named
        or any(isinstance(s, Array | Group) for s in shape)
    ):
        return None
    left_over = unknown_integer(cx, "python.reshape", label="the size that -1 stands for")
    sizes = [
        select(cx, compare(cx, "slt", size, ZERO), left_over, size)
        for size in (integer(cx, s) for s in shape)
    ]
    return arrays.alias_or_copy(cx, source, sizes)


@models(numpy="ravel", methods="ravel flatten")
def _flat(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Opaque) and isinstance(call.only.value.owner, Function):
        cx.facts.note_flattening(call.only.origins)
    if not isinstance(call.only, Array) or call.only.is_list or not call.only.has_exact_rank:
        return None
    if call.name != ".flatten":
        return arrays.alias_or_copy(cx, call.only, [arrays.element_count(cx, call.only)])
    whole(cx, call.only)
    size, element = arrays.element_count(cx, call.only), call.only.value.memref_type.element
    return with_values(cx, partial(arrays.allocate, cx, [size], element), call.only.values)


def flat_view(cx: Context, item: Item) -> Array | None:
    """`item.flat`, to be subscripted or run over at once. Numba does not count its subscript from the end."""
    base = array(cx, item) if arrays.may_be_array(item) else None
    if base is None or not (base.keeps_shape and base.rank) or _may_hide_axes(cx, base):
        return None
    if base.rank > 1:
        sizes = (arrays.element_count(cx, base),)
        type = memref_type(sizes, base.value.memref_type.element)
        value = cx.result(CollapseShape(base.value, [range(base.rank)]), type, f"{base.value.name}.flat")
        origins = tuple(Origin(root, depth + base.rank - 1) for root, depth in base.origins)
        base = replace(base, value=value, sizes=sizes, origins=origins)
    return replace(base, wraps=not cx.is_compiled)


def _may_hide_axes(cx: Context, base: Array) -> bool:
    """Whoever takes both the length of an array and its `.flat` hardly means it to have one axis."""
    is_measured = any(value.name in cx.facts.measured for value in base.sizes[0].terms)
    return base.rank == 1 and not base.has_exact_rank and is_measured


@models(numpy="atleast_1d atleast_2d")
def _at_least(cx: Context, call: Arguments) -> Item | None:
    source, rank = call.only, 1 if call.name.endswith("1d") else 2
    if not (isinstance(source, Array) and source.keeps_shape):
        return None
    if source.rank >= rank:
        return source
    is_vector = source.has_exact_rank and source.rank == 1
    return arrays.alias_or_copy(cx, source, [ONE, *source.sizes]) if is_vector else None


def _of_exact_rank(call: Arguments) -> Array | None:
    source = call.get(0, "a")
    return source if isinstance(source, Array) and source.keeps_shape and source.has_exact_rank else None


def _axis(item: Item | None, rank: int) -> int | None:
    """A constant axis, as counted from the front."""
    number = item.fixed if isinstance(item, Linear) else None
    return number % rank if number is not None and -rank <= number < rank else None


@models(numpy="expand_dims")
def _expand_dims(cx: Context, call: Arguments) -> Item | None:
    source = _of_exact_rank(call)
    if source is None or (axis := _axis(call.get(1, "axis"), source.rank + 1)) is None:
        return None
    return arrays.alias_or_copy(cx, source, [*source.sizes[:axis], ONE, *source.sizes[axis:]])


@models(numpy="swapaxes moveaxis")
def _moved_axis(cx: Context, call: Arguments) -> Item | None:
    source = _of_exact_rank(call)
    if source is None or len(call.positional) != 3:
        return None
    first, second = (_axis(item, source.rank) for item in call.positional[1:])
    if first is None or second is None:
        return None
    sizes = list(source.sizes)
    if call.name == "numpy.swapaxes":
        sizes[first], sizes[second] = sizes[second], sizes[first]
    else:
        sizes.insert(second, sizes.pop(first))
    return arrays.alias_or_copy(cx, source, sizes)


@models(numpy="real imag")
def _part(cx: Context, call: Arguments) -> Item | None:
    if not (isinstance(call.only, Array) and call.only.keeps_shape):
        return None
    return arrays.alias_or_copy(cx, call.only, element=OBJECT)
