"""Views. Each is composed with its base at once, so a chain of any length is one step from its allocation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from polyregion.affine import tree
from polyregion.affine.tree import View
from polyregion.affine.tree.tensors import NewTensor
from polyregion.affine.tree.types import MemRefType, ScalarType, VectorType
from polyregion.affine.tree.views import TypeCast, lanes_shape

from ...presburger.terms import ONE, ZERO, Term, combination, floordiv, product
from ..builder import MAX_MAGNITUDE, MAX_TERM_DEPTH, ModelBuilder, rule
from ..memory.buffers import Buffer, linearize, subscripts
from ..memory.layouts import actual_layout, declared_layout, layout_claim
from ..memory.views import base_index
from ..wording import describe
from .memory import size_requirements


def _define(builder: ModelBuilder, op: View, buffer: Buffer) -> Buffer:
    own = size_requirements(builder, op.results[0], buffer.shape or ())
    # Only the nearest few matter: sizes further up the chain no longer bound anything.
    buffer.requirements = (buffer.requirements + own)[-4:]
    buffer.is_inside_its_base = False
    builder.buffers[op.results[0]] = buffer
    builder.checked.append(op)
    return buffer


def _within_base(builder: ModelBuilder, op: View, shape: Sequence[Term], stays_inside: bool = False) -> None:
    """Define a view whose elements are elements of its base. It `stays_inside` if it cannot leave it."""
    base = builder.buffer(op.base)
    shape = tuple(builder.widen(f"a size of {op.results[0]}", size) for size in shape)
    view = _define(builder, op, replace(base, shape=shape))
    view.is_inside_its_base = stays_inside
    view.place = base.locate(base_index(builder, op, subscripts(len(shape))))
    if any(
        term.depth > MAX_TERM_DEPTH or abs(weight) > MAX_MAGNITUDE
        for term in view.place
        for _, weight in term.parts
    ):
        why = f"{op.results[0]} is made of too many views to follow"
        view = builder.buffers[op.results[0]] = builder.trusted(op.results[0], shape, why)
        view.is_inside_its_base = stays_inside
    elif view.is_contained and not stays_inside:
        corners = (
            base_index(builder, op, index) for index in ([ZERO] * len(shape), [size - 1 for size in shape])
        )
        view.is_contained = isinstance(op, tree.Subview) and all(
            term.low >= 0 and (size - term).low > 0
            for corner in corners
            for term, size in zip(corner, base.shape or (), strict=True)
        )


def _ranked_base(builder: ModelBuilder, op: View) -> tuple[Term, ...]:
    return builder.buffer(op.base).shape or ()


@rule(View)
def _cast(builder: ModelBuilder, op: View) -> None:
    base, sizes = builder.buffer(op.base), op.type.shape
    if sizes is None:
        _define(builder, op, replace(base))
    elif base.shape is None or len(base.shape) != len(sizes):
        why = base.allocation.unverified_extent
        if base.shape is not None:
            why = f"{describe(op)} takes a memref of rank {len(base.shape)} to have rank {len(sizes)}"
        _define(builder, op, builder.trusted(op.results[0], unverified_extent=why))
    else:
        shape = tuple(
            old if size is None else Term(size) for old, size in zip(base.shape, sizes, strict=True)
        )
        view = replace(base, shape=shape, is_contained=base.is_contained and shape == base.shape)
        if claim := layout_claim(builder, op, shape):
            view.claims += (claim,)
            view.is_contained = False
        _define(builder, op, view)


@rule(tree.Subview)
def _subview(builder: ModelBuilder, op: tree.Subview) -> None:
    shape = [builder.term(size) for k, size in enumerate(op.sizes) if k not in op.dropped]
    _within_base(builder, op, shape, stays_inside=op.wraps and not op.dropped)


@rule(tree.Transpose)
def _transpose(builder: ModelBuilder, op: tree.Transpose) -> None:
    _within_base(builder, op, [_ranked_base(builder, op)[k] for k in op.permutation], stays_inside=True)


def _as_typed(op: View, sizes: Sequence[Term]) -> list[Term]:
    """`sizes`, except where the view's type has a static one."""
    return [
        term if size is None else Term(size) for term, size in zip(sizes, op.type.shape or (), strict=True)
    ]


@rule(tree.CollapseShape)
def _collapse(builder: ModelBuilder, op: tree.CollapseShape) -> None:
    shape = _ranked_base(builder, op)
    sizes = [product(shape[k] for k in group) for group in op.groups]
    is_whole = _as_typed(op, sizes) == sizes and (bool(sizes) or all(size == ONE for size in shape))
    _within_base(builder, op, _as_typed(op, sizes), stays_inside=is_whole)


@rule(tree.ExpandShape)
def _expand(builder: ModelBuilder, op: tree.ExpandShape) -> None:
    sizes = [ONE if size is None else builder.term(size) for size in op.sizes]
    pairs = list(zip(_ranked_base(builder, op), op.groups, strict=True))
    for whole, group in pairs:
        for k in group:
            if op.sizes[k] is None:
                others = product(sizes[other] for other in group)
                sizes[k] = floordiv(whole, others) if others.high else ZERO
    is_whole = all(product(sizes[k] for k in group) == whole for whole, group in pairs)
    _within_base(builder, op, sizes, stays_inside=is_whole and (bool(pairs) or all(s == ONE for s in sizes)))


def _on_allocation(
    builder: ModelBuilder,
    op: View,
    shape: Sequence[Term] | None,
    address: Term,
    origin: Term,
    width: int | None,
) -> None:
    """Define a view by its row-major `address` in the allocation, which only a dense one has."""
    base = builder.buffer(op.base)
    allocation = base.allocation
    if allocation.is_dense and width and shape is not None:
        flat = Buffer(allocation, tuple(shape), (address,), True, width, origin, False, base.requirements)
        flat.claims, flat.packed_bits = base.claims, base.packed_bits
        _define(builder, op, flat)
        return
    why = (
        allocation.unverified_extent
        or f"{describe(op)} reinterprets {allocation.label}, whose allocation is not known"
    )
    if allocation.is_dense:
        why = f"the extent of {op.results[0]} is not known"
    _define(builder, op, builder.trusted(op.results[0], shape, why))


def _start(base: Buffer) -> Term:
    return base.address([ZERO] * len(base.shape or ()))


@rule(tree.ReinterpretCast)
def _reinterpret_cast(builder: ModelBuilder, op: tree.ReinterpretCast) -> None:
    base, pairs = builder.buffer(op.base), zip(subscripts(len(op.sizes)), op.strides, strict=True)
    offset = combination(
        0, [(builder.term(op.offset), 1), *((k * builder.term(stride), 1) for k, stride in pairs)]
    )
    shape = _as_typed(op, list(map(builder.term, op.sizes)))
    _on_allocation(builder, op, shape, base.origin + offset * base.width, base.origin, base.width)


@rule(tree.ByteView)
def _byte_view(builder: ModelBuilder, op: tree.ByteView) -> None:
    base, shape = builder.buffer(op.base), list(map(builder.term, op.sizes))
    width = op.type.element_byte_size if op.base.memref_type.element_byte_size == 1 == base.width else None
    start = _start(base) + builder.term(op.shift)
    _on_allocation(
        builder, op, shape, start + linearize(subscripts(len(shape)), shape) * (width or 0), start, width
    )
    element, view = op.type.element, builder.buffers[op.results[0]]
    if view.is_flat and isinstance(element, ScalarType) and element.bits < 8:
        view.packed_bits = element.bits


@rule(tree.Reshape)
def _reshape(builder: ModelBuilder, op: tree.Reshape) -> None:
    builder.buffer(op.shape)
    base, shape = builder.buffer(op.base), builder.trusted(op.results[0]).shape
    if isinstance(listed := op.shape.owner, NewTensor) and shape and len(listed.elements) == len(shape):
        shape = tuple(_as_typed(op, list(map(builder.term, listed.elements))))
    address = _start(base) + linearize(subscripts(len(shape or ())), shape or ()) * base.width
    _on_allocation(builder, op, shape, address, base.origin, base.width)


@rule(tree.StridedMetadata)
def _metadata(builder: ModelBuilder, op: tree.StridedMetadata) -> None:
    base, type, shape = builder.buffer(op.base), op.base.memref_type, _ranked_base(builder, op)
    _on_allocation(builder, op, (), base.origin, base.origin, base.width)
    known = declared_layout(type, shape)
    if base.allocation.is_dense:
        pairs = zip(known, actual_layout(base), strict=True)
        known = [term if term and not term.parts else actual for term, actual in pairs]
    for result, term in zip(op.results[1:], [known[0], *shape, *known[1:]], strict=True):
        if term is not None:
            builder.assign(result, term)


@rule(TypeCast)
def _type_cast(builder: ModelBuilder, op: TypeCast) -> None:
    """Its elements are not those of its base, so it counts as an allocation that shares storage with that."""
    base, lanes = builder.buffer(op.base), lanes_shape(op.type) or ()
    why = base.allocation.unverified_extent
    if not base.is_contained:
        why = f"{op.base} is a view that may leave its allocation"
    elif not _keeps_rows(op.base.memref_type, op.type):
        why = f"{describe(op)} changes the padding or the layout of the rows of {op.base}"
    sizes = [*_ranked_base(builder, op), *(Term(size or 0) for size in lanes[len(base.shape or ()) :])]
    view = _define(builder, op, builder.trusted(op.results[0], sizes[: op.type.rank], why))
    view.is_inside_its_base = why is None


def _keeps_rows(source: MemRefType, target: MemRefType) -> bool:
    """The last axis of a vector is padded to a power of two, and lanes of less than a byte are packed."""
    vectors = [type.element for type in (source, target) if isinstance(type.element, VectorType)]
    if not (source.is_contiguous and target.is_contiguous):
        return False
    if len(vectors) != 1 or not vectors[0].shape:
        return True
    return vectors[0].shape[-1].bit_count() == 1 and getattr(vectors[0].element, "bits", 0) % 8 == 0
