"""From row-major addresses back to subscripts, so that a flattened access compares with what it was."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..model.memory.buffers import delinearize, linearize
from ..presburger.conditions import Condition, all_of, negation, within
from ..presburger.terms import Term, combination, floordiv, mod, product
from .traces import Demand, Touch


def has_addresses(touches: Sequence[Touch]) -> bool:
    return any(touch.place and touch.place.is_flat for touch in touches)


def has_static_strides(shape: Sequence[Term]) -> bool:
    return all(size.value is not None for size in shape[1:])


def rows_demanded(touches: Sequence[Touch], shape: Sequence[Term]) -> Iterator[Demand]:
    """That inner subscripts stay in their rows. With dynamic strides, no others have an affine address."""
    for touch in touches:
        if (place := touch.place) and not (place.is_flat or touch.doubt):
            inside = all_of(map(within, place.subscripts[1:], shape[1:]))
            yield Demand((*touch.conditions, place.active), inside, "a subscript leaves its row")


def by_subscripts(
    touch: Touch, shape: Sequence[Term], is_impossible: Callable[[Sequence[Condition]], bool]
) -> Touch:
    """With static strides, `A[0, 4]` of a 4x4 memref becomes `A[1, 0]`, as its address would."""
    place = touch.place
    if place is None or not (place.is_flat or has_static_strides(shape)):
        return touch
    address = place.subscripts[0] if place.is_flat else linearize(place.subscripts, shape)
    index = _split(address, shape)
    if index and not has_static_strides(shape):
        leaves_row = negation(all_of(map(within, index[1:], shape[1:])))
        if not is_impossible([*touch.conditions, place.active, leaves_row]):
            index = delinearize(address, shape)
    return replace(touch, place=place._replace(subscripts=tuple(index), is_flat=False))


def _split(address: Term, shape: Sequence[Term]) -> list[Term]:
    """Subscripts that have this address, going by its form: `i * n + j` gives `[i, j]` for a size of n."""
    if has_static_strides(shape):
        return delinearize(address, shape)
    *outer, size = shape
    if size.value is not None:
        divisor = max(size.value, 1)
        return [*_split(floordiv(address, divisor), outer), mod(address, divisor)]
    rows = []
    for atom, weight in address.parts:
        factors = list(atom.factors)
        if size in factors:
            factors.remove(size)
            rows.append((product(factors), weight))
    row = combination(0, rows)
    return [*_split(row, outer), address - row * size]
