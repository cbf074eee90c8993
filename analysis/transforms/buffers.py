"""A new buffer that holds a set of elements: the box around them, which moves as the symbols do."""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, subtract
from polyregion.affine.passes.dialects import allocate
from polyregion.affine.tree import Index, Value, ValueMap
from polyregion.affine.tree.types import Type

from ..presburger import boxes, sets
from .writer import Code, isl_options

#: A box that is only bounded by a number past this gets the size that it needs at run time.
_MAX_STATIC_SIZE = 1 << 24


class Box:
    """The ops for its origin and its sizes are emitted when it is made. `context` holds there."""

    def __init__(self, code: Code, points: isl.Set, context: isl.Set) -> None:
        self._code, self._context = code, context
        points = points.intersect_params(context)
        sides = [self._side(boxes.shadow(points, k)) for k in range(points.dim(sets.SET))]
        self._origin = [start for start, _ in sides]
        self._sizes = [size for _, size in sides]

    def allocate(self, element: Type, name: str) -> Value:
        return allocate(self._code.emitter, self._sizes, element, name)

    def place(self, element: Sequence[Expr]) -> ValueMap:
        """The subscripts of an element in the buffer."""
        return self._code.expressions.map(
            [subtract(*pair) for pair in zip(element, self._origin, strict=True)]
        )

    def load(self, buffer: Value, element: Sequence[Expr], name: str) -> Value:
        op = self._code.dialect.access(buffer, self.place(element))
        return self._code.emitter.result(op, buffer.memref_type.element, name)

    def store(self, buffer: Value, element: Sequence[Expr], value: Value) -> None:
        self._code.emitter.emit(self._code.dialect.access(buffer, self.place(element), value))

    def _side(self, line: isl.Set) -> tuple[Expr, Index]:
        if line.is_empty():
            return sympy.S.Zero, 0
        used, longest = line.params(), boxes.greatest_span(line, 0)
        first = line.dim_min(0).coalesce()
        if longest is not None and longest <= _MAX_STATIC_SIZE:
            return self._expression(_one_formula(line, first, longest), used), longest
        size = line.dim_max(0).sub(first).add_constant_val(isl.Val(1))
        size = size.union_max(sets.linear(0, {}).intersect_params(self._context))
        return self._expression(first, used), self._code.expressions.index(
            self._expression(size, self._context), "size"
        )

    def _expression(self, value: isl.PwAff, where: isl.Set) -> Expr:
        """It need only be right `where`."""
        where = where.align_params(value.get_space())
        value = value.align_params(where.get_space()).coalesce()
        with isl_options(ast_build_detect_min_max=1):
            return self._code.expressions.affine(isl.AstBuild.from_context(where).expr_from_pw_aff(value))


def _one_formula(line: isl.Set, first: isl.PwAff, size: int) -> isl.PwAff:
    """A start without cases from which `size` elements hold the line, or else `first`."""
    for _, piece in first.get_pieces():
        start = isl.PwAff.from_aff(piece)
        starts = isl.Set.from_pw_aff(start)
        low, high = sets.span(isl.Map.from_domain_and_range(starts, line).deltas(), 0)
        if low is not None and high is not None and high - low < size:
            return start.add_constant_val(sets.val(low))
    return first
