"""Where the elements of a view lie in its base."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from polyregion.affine.tree import CollapseShape, ExpandShape, Index, Subview, Transpose, Value, View

from ...presburger.terms import ZERO, Term
from .accesses import from_the_end
from .buffers import Buffer, delinearize, linearize


class Values(Protocol):
    """A model, or one that is being built."""

    def term(self, value: Index) -> Term: ...

    def buffer(self, value: Value) -> Buffer: ...


def base_index(values: Values, op: View, index: Sequence[Term]) -> list[Term]:
    """The subscripts of the base at which one element of a view lies, for views that have them."""
    shape, sizes = values.buffer(op.base).shape or (), values.buffer(op.results[0]).shape or ()
    if isinstance(op, Subview):
        own, result = iter(index), []
        for k, (offset, stride) in enumerate(zip(op.offsets, op.strides, strict=True)):
            start = values.term(offset)
            result.append(start if k in op.dropped else start + next(own) * values.term(stride))
        return from_the_end(result, shape, op.wrapping)
    if isinstance(op, Transpose):
        return [index[op.permutation.index(k)] for k in range(len(index))]
    if isinstance(op, CollapseShape):
        pairs = zip(index, op.groups, strict=True)
        split = [part for term, group in pairs for part in delinearize(term, [shape[k] for k in group])]
        return split or [ZERO] * len(shape)
    if isinstance(op, ExpandShape):
        return [linearize([index[k] for k in group], [sizes[k] for k in group]) for group in op.groups]
    return list(index)
