"""Shared, local and constant arrays, and atomic updates."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import inf

from ...tree import Alloc, Value
from ...tree.types import BOOL, MemRefType, ScalarType, Type
from ..numpy.creation import element_type
from ..numpy.selections import Selection, Subscript, access_to, loaded, selected
from ..source.scopes import Reference
from ..translation.context import Context, Implicit
from ..translation.conversions import integer, measure, memref_type, one_value, unknown_integer
from ..translation.integers import as_index, divide
from ..translation.library import Arguments, models
from ..translation.values import OBJECT, ZERO, Array, Group, Item, Linear, Origin
from .kernels import further_integer, provided

#: The operator of each atomic, as the tree names it.
_ATOMICS = {
    **{"add": "add", "sub": "subf", "and_": "andi", "or_": "ori", "xor": "xori", "exch": "assign"},
    **{"max": "maximumf", "min": "minimumf", "nanmax": "maxnumf", "nanmin": "minnumf"},
    **dict.fromkeys(("inc", "dec", "cas", "compare_and_swap"), "generic"),
}
_COMPLEX_BYTES = {"complex64": 8, "c8": 8, "complex128": 16, "c16": 16}
#: Numba's name for the fourth entry of a launch's configuration.
_DYNAMIC_BYTES = "sharedmem"


def _sizes(cx: Context, shape: Item) -> list[Linear]:
    parts = shape.items if isinstance(shape, Group) else [shape]
    return [integer(cx, part) for part in parts]


def _allocate(cx: Context, op_name: str, sizes: Sequence[Linear], element: Type) -> Array:
    op = Alloc(op_name, [as_index(cx, size) for size in sizes])
    return Array(cx.result(op, memref_type(sizes, element)), tuple(sizes), (Origin(cx.here),))


@models(numba="cuda.local.array")
def _local(cx: Context, call: Arguments) -> Item | None:
    shape = call.get(0, "shape")
    return shape and _allocate(cx, "gpu.private", _sizes(cx, shape), element_type(call.get(1, "dtype")))


@models(numba="cuda.const.array_like")
def _constant(cx: Context, call: Arguments) -> Item | None:
    return call.get(0, "ndarray")


@models(numba="cuda.shared.array")
def _shared(cx: Context, call: Arguments) -> Item | None:
    shape, dtype = call.get(0, "shape"), call.get(1, "dtype")
    if shape is None:
        return None
    sizes = _sizes(cx, shape)
    if sizes == [ZERO]:
        return _dynamic(cx, _item_size(dtype))
    return _allocate(cx, "gpu.workgroup", sizes, element_type(dtype))


def _item_size(dtype: Item | None) -> int | None:
    element = element_type(dtype)
    if isinstance(element, ScalarType):
        return 1 if element == BOOL else element.bits // 8
    return _COMPLEX_BYTES.get(dtype.path.rpartition(".")[2]) if isinstance(dtype, Reference) else None


def _dynamic(cx: Context, item_size: int | None) -> Item:
    """All arrays of size 0 are the one piece of shared memory whose bytes the launch gives."""

    def make() -> Array:
        if not cx.is_launched:
            value = Value("shared", MemRefType((None,), OBJECT))
            cx.implicit.append(Implicit(value, partial(_dynamic, item_size=item_size)))
            cx.anonymous.add(value)
            return Array(value, measure(cx, value), (Origin(value),))
        if _DYNAMIC_BYTES in cx.provided:
            cx.omit(cx.here, "dynamic shared arrays with elements of two sizes are not compared for races")
        count = provided(cx, _DYNAMIC_BYTES, lambda: further_integer(cx, _DYNAMIC_BYTES, (0, inf), None))
        if item_size is None:
            size = unknown_integer(cx, "python.global", label="the length of the dynamic shared array")
        else:
            size = divide(cx, "//", count, Linear.of(item_size))
        return _allocate(cx, "gpu.workgroup", [size], OBJECT)

    return provided(cx, (_DYNAMIC_BYTES, item_size), make)


@models(numba=" ".join(f"cuda.atomic.{name}" for name in _ATOMICS))
def _atomic(cx: Context, call: Arguments) -> Item | None:
    """One access that reads and writes the element, and gives its old value."""
    name, target = call.name.rpartition(".")[2], call.get(0, "ary")
    index = ZERO if name == "compare_and_swap" else call.get(1, "idx")
    selection = element_of(cx, target, index) if target and index and len(call.every) >= 3 else None
    if selection is None:
        return None
    op = access_to(cx, selection, one_value(cx, call.named.get("val") or call.every[-1]))
    op.atomic = _ATOMICS[name]
    return loaded(cx, selection, op)


def element_of(cx: Context, target: Item, index: Item) -> Selection | None:
    """What the second argument of the present call selects. None if that is a row, which does not compile."""
    parts = index.items if isinstance(index, Group) else [index]
    (written,) = getattr(cx.here, "args", [])[1:2] or [cx.here]
    nodes = getattr(written, "elts", [])
    spans = map(cx.text.span, nodes if len(nodes) == len(parts) else [written] * len(parts))
    selection = selected(cx, target, [Subscript(*pair) for pair in zip(parts, spans, strict=True)])
    return None if selection.runs else selection
