"""Values that are one of several others, each under a condition."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Value
from polyregion.affine.tree.types import ShapedType

from ..presburger.conditions import Condition, select
from ..presburger.terms import Term
from .builder import ModelBuilder


def one_of(conditions: Sequence[Condition], terms: Sequence[Term]) -> Term:
    """The first term whose condition holds, or else the last."""
    chosen = terms[-1]
    for condition, term in reversed(list(zip(conditions, terms[:-1], strict=False))):
        chosen = select(condition, term, chosen)
    return chosen


def bind_one_of(
    builder: ModelBuilder, memref: Value, conditions: Sequence[Condition], sources: Sequence[Value]
) -> None:
    """A memref that is one of `sources` is of unknown origin, but its sizes are known."""
    if not isinstance(memref.type, ShapedType) or memref.type.shape is None:
        return
    shapes = [builder.buffer(source).shape for source in sources]
    known = [shape for shape in shapes if shape is not None and len(shape) == memref.type.rank]
    if len(known) == len(shapes):
        sizes = (one_of(conditions, choices) for choices in zip(*known, strict=True))
        shape = [builder.widen(f"a size of {memref}", size) for size in sizes]
        builder.buffers[memref] = builder.trusted(memref, shape)
