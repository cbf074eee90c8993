"""The functions and methods that make arrays and lists of a known shape."""

from __future__ import annotations

from functools import partial

from ...tree import Alloc, Function
from ...tree.types import ScalarType, Type
from ..numba.types import ELEMENT_TYPES
from ..source.scopes import Reference
from ..translation.context import Context
from ..translation.conversions import (
    array,
    inspected,
    integer,
    rounded,
    sizes_of,
    unknown,
    unknown_integer,
    whole,
)
from ..translation.integers import trip_count
from ..translation.library import Arguments, models
from ..translation.machine import true_value
from ..translation.values import (
    OBJECT,
    ONE,
    ZERO,
    Array,
    Group,
    Interval,
    Item,
    Kind,
    Linear,
    Opaque,
    Origin,
    Rounding,
    own_value,
)
from . import arrays
from .contents import note_elements, with_values
from .displays import array_of

#: The functions for which a list display is as good as a tuple.
TAKE_DISPLAYS = frozenset(f"numpy.{name}" for name in ("array", "asarray", "zeros", "ones", "empty", "full"))


def element_type(dtype: Item | None, default: Type = OBJECT) -> Type:
    if isinstance(dtype, Reference):
        return ELEMENT_TYPES.get(dtype.path.rpartition(".")[2], OBJECT)
    return default if dtype is None else OBJECT


@models(numpy="zeros ones empty full")
def _filled(cx: Context, call: Arguments) -> Item | None:
    shape, is_full = call.get(0, "shape"), call.name.endswith("full")
    if is_full:
        element = element_type(call.get(2, "dtype"), OBJECT)
        unknown(cx, "python.fill", inspected(cx, call.every[1:]), Kind.OTHER)
    else:
        element = element_type(call.get(1, "dtype"), ScalarType("f64"))
    found = requested_shape(cx, shape)
    if found is None:
        return unknown(cx, "python.array", inspected(cx, call.every))
    return _noting_fill(arrays.allocate(cx, found.sizes, element, has_exact_rank=found.has_exact_rank), call)


def _noting_fill(made: Item, call: Arguments) -> Item:
    """Tell the op that makes an array with which integer all of it starts."""
    value = {"zeros": ZERO, "ones": ONE, "full": call.get(1, "fill_value")}.get(
        call.name.removeprefix("numpy.").removesuffix("_like")
    )
    if isinstance(made, Array) and isinstance(made.value.owner, Alloc) and isinstance(value, Linear):
        made.value.owner.fill = () if value.terms else (value.constant, value.constant)
    return made


def requested_shape(cx: Context, shape: Item | None) -> arrays.Shape | None:
    """The shape that a size or a tuple of sizes asks for. It raises if one is negative."""
    if isinstance(shape, Group):
        if shape.shape_of:
            array(cx, shape.shape_of, arrays.wanted_rank(cx))
        sizes, is_exact = [integer(cx, item) for item in shape.items], shape.has_exact_length
    elif isinstance(shape, Linear | Opaque) and arrays.wanted_rank(cx) <= 1:
        sizes = [integer(cx, shape)]
        is_exact = cx.vague.isdisjoint(sizes[0].terms) and sizes[0].plain not in cx.untyped
    else:
        note_tuple(cx, shape)
        return None
    arrays.require_sizes(cx, sizes)
    return arrays.Shape(sizes, is_exact)


def note_tuple(cx: Context, shape: Item | None) -> None:
    """A shape that is more than a number is a tuple, as Numba takes neither an array nor a list for one."""
    value = own_value(shape)
    if cx.is_compiled and value is not None and isinstance(value.owner, Function):
        cx.facts.need_shape([Origin(value.name)])


@models(numpy="zeros_like ones_like empty_like full_like")
def _like(cx: Context, call: Arguments) -> Item | None:
    source, is_full = call.get(0, "a"), call.name.endswith("full_like")
    if source is None or not arrays.may_be_array(source) or "shape" in call.named or len(call.positional) > 3:
        return None
    unknown(cx, "python.fill", inspected(cx, call.positional[1:]), Kind.OTHER)
    base = array(cx, source)
    element = element_type(call.get(2 if is_full else 1, "dtype"), base.value.memref_type.element)
    return _noting_fill(arrays.allocate_like(cx, base, element), call)


@models(numpy="copy", methods="copy astype")
def _copy(cx: Context, call: Arguments) -> Item | None:
    source = call.get(0, "a")
    if isinstance(source, Opaque) and source.kind is Kind.MAPPING:
        return unknown(cx, "python.dict", inspected(cx, [source]), Kind.MAPPING)
    if source is None or not arrays.may_be_array(source) or "copy" in call.named or len(call.positional) > 2:
        return None
    base = array(cx, source)
    whole(cx, base)
    if base.is_list and call.name == ".copy":
        return arrays.allocate(cx, sizes_of(cx, base), is_list=True)
    element = (
        element_type(call.get(1, "dtype"), OBJECT)
        if call.name == ".astype"
        else base.value.memref_type.element
    )
    may_wrap = call.name == ".astype" and element != ScalarType("i64")
    return with_values(cx, partial(arrays.allocate_like, cx, base, element), base.values, may_wrap)


@models(numpy="array asarray asanyarray ascontiguousarray asfortranarray")
def _array(cx: Context, call: Arguments) -> Item | None:
    source = call.get(0, "object")
    if source is None or call.named.keys() - {"dtype", "order"}:
        return None
    element = element_type(call.get(1, "dtype"), OBJECT)
    if isinstance(source, Group):
        return array_of(cx, source, None if call.get(1, "dtype") is None else element)
    if isinstance(source, Opaque) and source.kind is Kind.ANY and arrays.wanted_rank(cx):
        source = array(cx, source, arrays.wanted_rank(cx))
    if not isinstance(source, Array):
        return None
    if call.get(1, "dtype") is None:
        element = source.value.memref_type.element
    if call.name == "numpy.array" or source.is_list:
        whole(cx, source)
        return arrays.allocate_like(cx, source, element)
    if call.only and call.name.endswith(("asarray", "asanyarray")):
        return source
    return arrays.alias_or_copy(cx, source, element=element)


@models(numpy="arange")
def _arange(cx: Context, call: Arguments) -> Item | None:
    items, dtype = call.positional[:3], call.get(3, "dtype")
    if not 1 <= len(call.positional) <= 4 or call.named.keys() - {"dtype"}:
        return None
    start, stop, step = (ZERO, items[0], ONE) if len(items) == 1 else (*items, ONE)[:3]
    if not (isinstance(start, Linear) and isinstance(step, Linear) and step.fixed):
        return None
    if not isinstance(stop, Linear | Opaque):
        return None
    are_signed = all(isinstance(item, Linear) and item.type.is_signed for item in items)
    element = element_type(dtype, ScalarType("i64") if are_signed else OBJECT)
    # The end may be a float, and `arange(2.5)` has as many elements as `arange(3)`.
    end = rounded(cx, stop, Rounding.UP if step.fixed > 0 else Rounding.DOWN_NAN_HIGH)
    if end is None:
        end = unknown_integer(cx, "python.int", inspected(cx, [stop]), "the rounded end of np.arange")
    unknown(cx, "python.fill", (), Kind.OTHER)
    start, end = start.untyped, true_value(cx, end)
    make, stride = partial(arrays.allocate, cx, [trip_count(cx, start, end, step)], element), step.fixed
    if dtype is not None and not _holds_positions(element, start):
        return make()
    result = with_values(cx, make, Interval(start, end - 1) if stride > 0 else Interval(end + 1, start))
    note_elements(cx, result, lambda index: start + index[0] * stride)
    return result


def _holds_positions(element: Type, start: Linear) -> bool:
    """Whether a count from `start` fits the type, unless the array is of an extreme size."""
    return element == ScalarType("i64") or (element == ScalarType("i32") and start == ZERO)


@models(numpy="eye identity")
def _eye(cx: Context, call: Arguments) -> Item | None:
    if len(call.positional) != 1 or call.named.keys() - {"dtype"}:
        return None
    size = integer(cx, call.positional[0])
    arrays.require_sizes(cx, [size])
    return arrays.allocate(cx, [size, size])


@models(builtins="list", numba="typed.List typed.List.empty_list")
def _empty_list(cx: Context, call: Arguments) -> Item | None:
    is_empty = not call.every or call.name.endswith("empty_list")
    return arrays.allocate(cx, [ZERO], is_list=True) if is_empty else None
