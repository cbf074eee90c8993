"""What must hold for an op to be in bounds: at every active lane, an index lies inside a shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from polyregion.affine.tree import (
    Access,
    ByteView,
    Node,
    OperandAccess,
    ReinterpretCast,
    Reshape,
    StridedMetadata,
    Subview,
    Transfer,
    Value,
    View,
    accesses_of,
)
from polyregion.affine.tree.sizes import Agreement
from polyregion.affine.tree.views import TypeCast

from ..model.memory.accesses import AccessFunction, whole
from ..model.memory.buffers import Buffer
from ..model.memory.views import base_index
from ..model.model import Model
from ..presburger.conditions import (
    TRUE,
    Condition,
    InSet,
    NonNegative,
    all_of,
    at_least,
    equal,
    less,
    negation,
    select,
)
from ..presburger.terms import ONE, ZERO, Atom, Term, Variable, floordiv, minimum, product
from .agreements import open_agreements
from .outcomes import Limit


@dataclass(slots=True)
class Obligation:
    """For all `lanes` at which `active` holds, `holds` must too, and nothing may be `unverified`."""

    kind: Limit
    memref: Value | None
    buffer: Buffer | None
    holds: Condition = TRUE
    index: Sequence[Term] = ()
    shape: Sequence[Term] = ()
    lanes: Sequence[Variable] = ()
    active: Condition = TRUE
    #: Why it cannot be stated, so that it is never proved.
    unverified: str | None = None
    other_shape: Sequence[Term] = ()
    #: Whether `index` is a row-major address, in place of the allocation's subscripts.
    is_flat: bool = False
    #: Under NumPy's rules, the dimensions with an integer subscript, which may count from the end.
    wrapping: Sequence[int] | None = None
    agreement: Agreement | None = None
    #: The dimensions that a message should name, where several are left. By default, any.
    blamed: Sequence[int] = ()

    @property
    def leaves(self) -> frozenset[Atom]:
        return self.holds.leaves | self.active.leaves

    @property
    def arguments(self) -> dict[str, Term]:
        """For a call, what it passes for each of the callee's parameters."""
        test = self.holds.parts[0]
        assert isinstance(test, InSet)
        return dict(zip(test.names, test.terms, strict=True))


def obligations(model: Model, op: Node) -> list[Obligation]:
    if isinstance(op, View):
        return list(_of_view(model, op))
    if isinstance(op, Transfer) and op.is_copy:
        return list(_of_copy(model, op.operands[0], op.operands[1]))
    of_accesses = (found for access in accesses_of(op) for found in _of_access(model, access))
    return [*_of_agreements(model, op), *of_accesses]


def _of_agreements(model: Model, op: Node) -> Iterator[Obligation]:
    """The failing element is the first that only the larger of two sizes has."""
    for agreement, holds, extent, size in open_agreements(model, op):
        array, k = agreement.extent.array, agreement.extent.dimension
        buffer = model.buffer(array)
        shape = buffer.shape or ()
        index = [*[ZERO] * k, minimum((extent, size)), *[ZERO] * (len(shape) - k - 1)]
        found = Obligation(Limit.SIZE, array, buffer, holds, index, shape, other_shape=[extent, size])
        yield replace(found, agreement=agreement)


def without_stretching(needed: Sequence[Obligation]) -> list[Obligation]:
    """Those that a size of 1 can also meet, as plain equalities."""
    return [
        replace(need, holds=equal(*need.other_shape)) if need.agreement and need.agreement.stretches else need
        for need in needed
    ]


def _inside(index: Sequence[Term], shape: Sequence[Term], wrapping: Sequence[int] = ()) -> Condition:
    """Not shortened by intervals: that is the job of the fast path, and this is what it is held equal to."""
    pairs = list(enumerate(zip(index, shape, strict=True)))
    above = [term + size if k in wrapping else term for k, (term, size) in pairs]
    return all_of(NonNegative([side]) for side in above + [size - term - 1 for _, (term, size) in pairs])


def _in_shape(memref: Value, buffer: Buffer, touched: AccessFunction, index: Sequence[Term]) -> Obligation:
    shape = buffer.shape or ()
    return Obligation(
        Limit.SHAPE, memref, buffer, _inside(index, shape), index, shape, touched.lanes, touched.active
    )


def _numpy_subscripts(
    memref: Value, buffer: Buffer, index: Sequence[Term], checked: Sequence[int]
) -> Obligation:
    shape = buffer.shape or ()
    holds = _inside([index[k] for k in checked], [shape[k] for k in checked], range(len(checked)))
    return Obligation(Limit.SHAPE, memref, buffer, holds, index, shape, wrapping=checked)


def in_allocation(memref: Value, touched: AccessFunction) -> Iterator[Obligation]:
    buffer = touched.buffer
    if touched.unknown_elements:
        yield Obligation(Limit.ALLOCATION, memref, buffer, unverified=touched.unknown_elements)
    elif why := buffer.allocation.unverified_extent:
        yield Obligation(
            Limit.ALLOCATION, memref, buffer, lanes=touched.lanes, active=touched.active, unverified=why
        )
    elif not buffer.is_contained:
        for claim in buffer.claims:
            yield _unverified_unless(claim.holds, claim.doubt, memref, touched)
        touched, place = touched.placed()
        shape = buffer.allocation.shape or ()
        holds = _inside(place, [product(shape)] if buffer.is_flat else shape)
        if buffer.packed_bits:
            why = f"elements of {buffer.packed_bits} bits fit in {buffer.allocation.label} only if packed"
            yield _unverified_unless(holds, why, memref, touched)
            place = (buffer.origin + floordiv((place[0] - buffer.origin) * buffer.packed_bits, 8),)
            holds = _inside(place, [product(shape)])
        found = Obligation(
            Limit.ALLOCATION, memref, buffer, holds, place, shape, touched.lanes, touched.active
        )
        yield replace(found, is_flat=buffer.is_flat)


def _unverified_unless(holds: Condition, why: str, memref: Value, touched: AccessFunction) -> Obligation:
    active = all_of((touched.active, negation(holds)))
    return Obligation(
        Limit.ALLOCATION, memref, touched.buffer, lanes=touched.lanes, active=active, unverified=why
    )


def _of_access(model: Model, access: Access) -> Iterator[Obligation]:
    touched = model.access_function(access)
    memref, buffer, written = access.memref, touched.buffer, model.subscripts.get(access, ())
    if access.wraps and access.indices and not access.unmodelled and buffer.shape is not None:
        yield _numpy_subscripts(memref, buffer, written, access.wrapping)
    elif access.indices and not touched.unknown_elements:
        if access.burst:
            yield _in_shape(memref, buffer, touched, written)
        if access.burst and not written:
            yield replace(_in_shape(memref, buffer, touched, ()), holds=less(touched.lanes[0].term, ONE))
        yield _in_shape(memref, buffer, touched, touched.index)
    elif isinstance(access, OperandAccess) and access.indexing_map and None in access.indexing_map.plain_dims:
        # A subscript that is just a loop's variable is inside wherever the sizes agree.
        yield _in_shape(memref, buffer, touched, touched.index)
    # All of a memref of no rank is inside it, whatever that rank is.
    if access.indices or access.unmodelled or buffer.shape is not None:
        yield from in_allocation(memref, touched)


def _of_copy(model: Model, source: Value, target: Value) -> Iterator[Obligation]:
    for own, other in ((target, source), (source, target)):
        buffer, other_shape = model.buffer(own), model.buffer(other).shape
        if buffer.shape is None or other_shape is None:
            yield Obligation(
                Limit.COPY, own, buffer, unverified=f"the shapes of {source} and {target} cannot be compared"
            )
            return
        if len(buffer.shape) != len(other_shape):
            yield Obligation(Limit.COPY, own, buffer, unverified=f"{source} and {target} differ in rank")
            return
        fits = [at_least(size, wanted) for size, wanted in zip(buffer.shape, other_shape, strict=True)]
        # The first element outside has 0 for every subscript but the last one that does not fit.
        index = [
            select(fit, ZERO, select(all_of(fits[k + 1 :]), buffer.shape[k], ZERO))
            for k, fit in enumerate(fits)
        ]
        yield Obligation(Limit.COPY, own, buffer, all_of(fits), index, buffer.shape, other_shape=other_shape)
    for memref in (source, target):
        yield from whole_in_allocation(memref, model.buffer(memref))


def whole_in_allocation(memref: Value, buffer: Buffer) -> Iterator[Obligation]:
    touched = whole(buffer)
    if buffer.shape is not None or buffer.allocation.unverified_extent:
        yield from in_allocation(memref, touched)


def _of_view(model: Model, op: View) -> Iterator[Obligation]:
    base, view = model.buffer(op.base), model.buffer(op.results[0])
    if len(view.claims) > len(base.claims):
        claim, shape = view.claims[-1], view.shape or ()
        first = [ZERO] * len(shape)
        yield Obligation(Limit.LAYOUT, op.base, base, claim.holds, first, shape, other_shape=claim.actual)
    if isinstance(op, ReinterpretCast | ByteView | Reshape | TypeCast):
        yield from whole_in_allocation(op.base, view)
    elif isinstance(op, Subview) and op.wraps:
        yield _numpy_subscripts(op.base, base, list(map(model.term, op.offsets)), op.dropped)
    elif isinstance(op, StridedMetadata) or view.is_inside_its_base or None in (base.shape, view.shape):
        return
    elif type(op) is View and view.allocation is not base.allocation:
        yield Obligation(Limit.SHAPE, op.base, base, unverified=view.allocation.unverified_extent)
    elif type(op) is not View or view.shape != base.shape:
        touched = whole(view)
        yield _in_shape(op.base, base, touched, base_index(model, op, touched.index))
