"""The strides and offset that a memref really has, beside those that a cast claims for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from polyregion.affine.tree import Value, View
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import TRUE, Condition, all_of, any_of, equal, less
from ...presburger.terms import ZERO, Term, Unknown, combination, floordiv, product
from ..builder import ModelBuilder
from ..wording import describe
from .buffers import Buffer, LayoutClaim


def _row_major(shape: Sequence[Term]) -> list[Term]:
    return [product(shape[k + 1 :]) for k in range(len(shape))]


def declared_layout(type: MemRefType, shape: Sequence[Term]) -> list[Term | None]:
    """The offset and then the strides, as far as a type fixes them."""
    if type.shape is None or not type.is_strided:
        return [None] * (1 + len(shape))
    if type.layout is None:
        return [ZERO, *_row_major(shape)]
    strides, offset = type.strides_and_offset()
    return [None if number is None else Term(number) for number in (offset, *strides)]


def actual_layout(buffer: Buffer) -> list[Term]:
    """The offset and then the strides, from where its elements lie in the allocation."""
    allocation, rank = buffer.allocation, len(buffer.shape or ())
    corners = [[Term(int(j == k)) for j in range(rank)] for k in range(-1, rank)]
    if allocation.is_dense:
        addresses = [buffer.address(corner) - buffer.origin for corner in corners]
    else:
        declared = declared_layout(allocation.value.memref_type, allocation.shape or ())
        labels = _labels(allocation.value, len(declared) - 1)
        offset, *strides = (
            term or Unknown(label, "is not known", allocation.levels).term
            for term, label in zip(declared, labels, strict=True)
        )
        places = (zip(buffer.locate(corner), strides, strict=True) for corner in corners)
        addresses = [offset + combination(0, ((k * stride, 1) for k, stride in place)) for place in places]
    start, *others = addresses
    return [floordiv(distance, buffer.width) for distance in (start, *(other - start for other in others))]


def _labels(memref: Value, rank: int) -> Iterator[str]:
    yield f"the offset of {memref}"
    yield from (f"stride {k} of {memref}" for k in range(rank))


def layout_claim(builder: ModelBuilder, op: View, shape: Sequence[Term]) -> LayoutClaim | None:
    """What a cast to this shape says of its source's layout, unless the source's type says so too."""
    base, source = builder.buffer(op.base), op.base.memref_type
    if source.shape is not None and source.layout == op.type.layout:
        return None
    claimed, declared = declared_layout(op.type, shape), declared_layout(source, shape)
    fresh = [k for k, term in enumerate(claimed) if term is not None and term != declared[k]]
    if not fresh:
        return None
    actual = actual_layout(base)
    kept: list[Condition] = [TRUE] * len(claimed)
    for k in fresh:
        # The stride of a single element moves nothing.
        is_unused = [less(shape[k - 1], 2)] if k else []
        kept[k] = any_of((equal(actual[k], claimed[k] or ZERO), *is_unused))
    holds = any_of((all_of(kept), *(less(size, 1) for size in shape)))
    if holds is TRUE:
        return None
    return LayoutClaim(holds, actual, f"{describe(op)} may claim strides or an offset that {op.base} lacks")
