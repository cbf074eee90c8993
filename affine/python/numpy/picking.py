"""Subscripts with one mask or one array of indices. Numba checks neither the one's shape nor the other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...tree import Value
from ..translation.branches import branch
from ..translation.context import Context
from ..translation.conversions import array, inspected, integer, one_value, unknown, whole
from ..translation.integer_types import IntegerType
from ..translation.integers import all_of, compare
from ..translation.values import OBJECT, ZERO, Array, Interval, Item, Linear, Origin
from .arrays import allocate, may_be_array, wanted_rank
from .broadcasting import Need, Target, check_assignment, check_sizes
from .contents import count_true, some, with_values
from .selections import Selection, Slice, Subscript, access_to, row, selected


class Picked(NamedTuple):
    """Of `region`, the elements that `picker` picks. It stands at `position` among the `subscripts`."""

    region: Selection
    subscripts: list[Subscript]
    position: int
    picker: Array
    #: The shape of the result, if it is known.
    sizes: list[Linear] | None

    def read(self, cx: Context) -> Item:
        base = self.region.base
        self.touch(cx, None)
        if self.sizes is None:
            return unknown(cx, "python.element", inspected(cx, [self.picker]))
        array(cx, base, base.rank + wanted_rank(cx) - len(self.sizes))
        is_exact = base.has_exact_rank and self.picker.has_exact_rank
        make = partial(allocate, cx, self.sizes, base.value.memref_type.element, has_exact_rank=is_exact)
        return with_values(cx, make, base.values)

    def write(self, cx: Context, item: Item) -> None:
        if self.sizes is not None:
            name = cx.text.quote(*cx.text.span(cx.here))
            check_assignment(cx, Target(self.sizes, name), item)
        self.touch(cx, whole(cx, item).results[0] if isinstance(item, Array) else one_value(cx, item))

    def touch(self, cx: Context, stored: Value | None) -> None:
        def emit(selection: Selection) -> None:
            op = access_to(cx, selection, stored)
            op.is_certain = False
            if stored is None:
                cx.result(op, OBJECT)
            else:
                cx.emit(op)

        if self.picker.is_mask:
            whole(cx, self.picker)
            emit(self.region)
        else:
            _for_any_element(cx, self.picker, lambda index: emit(self._at(cx, index)))

    def _at(self, cx: Context, index: Linear) -> Selection:
        subscripts = list(self.subscripts)
        subscripts[self.position] = subscripts[self.position]._replace(what=index)
        return selected(cx, self.region.base, subscripts)


def _for_any_element(cx: Context, indices: Array, use: Callable[[Linear], None]) -> None:
    """What is safe for an element at an unknown position is safe for all of them."""

    def run() -> None:
        label = f"the position in {indices.value.name}"
        element = row(cx, indices, *(some(cx, Interval(ZERO, size - 1), label) for size in indices.sizes))
        use(element if isinstance(element, Linear) else integer(cx, element))

    branch(cx, all_of(cx, *(compare(cx, "sgt", size, ZERO) for size in indices.sizes)), run, lambda: None)


def _can_pick(cx: Context, item: Array) -> bool:
    """Whether it is known which it is: a mask, or an array of indices."""
    if not item.keeps_shape or item.may_be_ragged or not item.rank:
        return False
    root, depth = item.origins[0]
    holds_integers = Origin(root, depth + item.rank) in cx.facts.integers
    return item.is_mask or holds_integers or IntegerType.of(item.value.memref_type.element) is not None


def picked(cx: Context, container: Item, subscripts: list[Subscript]) -> Picked | None:
    """None unless the subscripts are one such array among integers and slices."""
    others = [k for k, (what, _) in enumerate(subscripts) if not isinstance(what, Linear | Slice)]
    if len(others) != 1 or not may_be_array(container):
        return None
    (position,) = others
    picker, span = subscripts[position]
    if not (isinstance(picker, Array) and _can_pick(cx, picker)):
        return None
    axes = picker.rank if picker.is_mask else 1
    sliced = [*subscripts[:position], *[Subscript(Slice(), span)] * axes, *subscripts[position + 1 :]]
    base = array(cx, container, len(sliced))
    if not base.keeps_shape or base.rank < len(sliced):
        return None
    region = selected(cx, base, sliced)
    picks = list(picker.sizes)
    if picker.is_mask:
        picks = [count_true(cx, picker)]
        covered = enumerate(range(position, position + axes))
        needs = [
            Need(picker, k, base.sizes[axis], f"dimension {axis} of {base.value.name}") for k, axis in covered
        ]
        check_sizes(cx, "mask", needs)
    before = [count for axis, (count, _) in region.runs.items() if axis < position]
    after = [count for axis, (count, _) in region.runs.items() if axis >= position + axes]
    has_shape = region.has_shape and region.is_full and _are_adjacent(subscripts)
    sizes = [*before, *picks, *after] if has_shape else None
    return Picked(region, subscripts, position, picker, sizes)


def _are_adjacent(subscripts: list[Subscript]) -> bool:
    """Where a slice parts an array from an integer, NumPy moves the array's axes to the front."""
    places = [k for k, (what, _) in enumerate(subscripts) if not isinstance(what, Slice)]
    return places[-1] - places[0] < len(places)
