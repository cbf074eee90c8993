"""Memrefs: their elements, and views of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from ..algebra.expressions import CeilDiv, Expr
from ..algebra.index import IndexExpr
from ..algebra.layouts import Size, StridedLayout
from ..tree import Access, Index, Node, Subview, Transfer, Transpose, Value, ValueMap
from ..tree.types import INDEX, MemRefType
from .blocks import Blocks
from .indices import Indices
from .scalars import Scalar, convert
from .sites import Site, caller


def static(size: Index) -> Size:
    return size if isinstance(size, int) else None


def _product(first: Size, second: Size) -> Size:
    if 0 in (first, second):
        return 0
    if first is None or second is None:
        return None
    return first * second


def are_compatible(first: Sequence[Size], second: Sequence[Size]) -> bool:
    """Whether two lists of sizes or strides can be the same at run time."""
    return len(first) == len(second) and all(
        a == b or None in (a, b) for a, b in zip(first, second, strict=True)
    )


class Buffer:
    """A memref. Subscripts load and store, and slices or too few subscripts make a view.

    As in MLIR, nothing is clipped and nothing counts from the end. `shape` has an integer or an index
    expression for each dimension.
    """

    def __init__(self, blocks: Blocks, value: Value, shape: Sequence[int | IndexExpr]) -> None:
        self._blocks = blocks
        self.value = value
        self.shape = tuple(shape)

    @classmethod
    def measured(cls, blocks: Blocks, site: Site, value: Value) -> Buffer:
        """A buffer whose dynamic sizes have to be asked for."""

        def dynamic(dimension: int) -> IndexExpr:
            op = Node("memref.dim", (value, blocks.at(site).constant(dimension)))
            return blocks.wrap(blocks.at(site).result(op, INDEX, f"{value.name}_dim{dimension}"))

        sizes = enumerate(value.memref_type.shape or ())
        return cls(blocks, value, [dynamic(k) if size is None else size for k, size in sizes])

    @property
    def type(self) -> MemRefType:
        """Its exact type."""
        return self.value.memref_type

    def __repr__(self) -> str:
        return f"<{self.type} {self.value.name}>"

    def __iter__(self) -> NoReturn:
        raise caller().error(f"{self.value.name} is one buffer; loop over it with `with builder.loop(...)`")

    def _subscripts(self, site: Site, key: object) -> tuple[object, ...]:
        subscripts = key if isinstance(key, tuple) else (key,)
        rank = len(self.shape)
        if len(subscripts) > rank:
            raise site.error(f"{self.value.name} has rank {rank}, but {len(subscripts)} subscripts")
        return subscripts + (slice(None),) * (rank - len(subscripts))

    def _element(self, site: Site, subscripts: Sequence[object], stored: Value | None = None) -> Access:
        indices = Indices(self._blocks, site)
        exprs = list(map(indices.expression, subscripts))
        applied = indices.affine(exprs)
        dialect = "affine" if applied else "memref"
        name = f"{dialect}.store" if stored else f"{dialect}.load"
        applied = applied or ValueMap.of(*map(indices.value, exprs))
        op = Access(name, self.value, applied, stored is not None)
        op.stored = stored
        return op

    def __getitem__(self, key: object) -> Scalar | Buffer:
        site = caller()
        subscripts = self._subscripts(site, key)
        if any(isinstance(subscript, slice) for subscript in subscripts):
            return self._view(site, subscripts)
        op = self._element(site, subscripts)
        return Scalar(self._blocks, self._blocks.at(site).result(op, self.type.element, site.name("v")))

    def __setitem__(self, key: object, given: object) -> None:
        site = caller()
        subscripts = self._subscripts(site, key)
        if not any(isinstance(subscript, slice) for subscript in subscripts):
            stored = convert(self._blocks, site, given, self.type.element)
            self._blocks.at(site).emit(self._element(site, subscripts, stored))
            return
        if not isinstance(given, Buffer):
            raise site.error(
                f"only a buffer can be copied to a view; {self.value.name} has rank {len(self.shape)}"
            )
        target = self._view(site, subscripts)
        if given.type.element != self.type.element or not are_compatible(
            given.type.shape or (), target.type.shape or ()
        ):
            raise site.error(f"cannot copy a {given.type} to a {target.type}")
        self._blocks.at(site).emit(Transfer.copy(given.value, target.value))

    def _layout(self, site: Site) -> tuple[tuple[Size, ...], Size]:
        if not self.type.is_strided:
            raise site.error(f"{self.type} has no strides, so it has no views")
        return self.type.strides_and_offset()

    def _range(self, indices: Indices, subscript: object, size: int | IndexExpr) -> tuple[Expr, Expr, int]:
        """The offset, size and stride of a view along one dimension."""
        if not isinstance(subscript, slice):
            return indices.expression(subscript), indices.expression(1), 1
        start = indices.expression(0 if subscript.start is None else subscript.start)
        stop = indices.expression(size if subscript.stop is None else subscript.stop)
        step = indices.expression(1 if subscript.step is None else subscript.step)
        if not step.is_Integer or step <= 0:
            raise indices.site.error("the step of a slice must be a positive integer")
        count = CeilDiv((stop - start).expand(), step)
        if count.is_Integer and count < 0:
            raise indices.site.error("this slice ends before it starts; nothing counts from the end here")
        return start, count, int(step)

    def _view(self, site: Site, subscripts: Sequence[object]) -> Buffer:
        indices, (strides, offset) = Indices(self._blocks, site), self._layout(site)
        ranges = [self._range(indices, *pair) for pair in zip(subscripts, self.shape, strict=True)]
        offsets, sizes = [], [indices.index(count) for _, count, _ in ranges]
        for (start, _, step), count, size, stride in zip(
            ranges, sizes, self.type.shape or (), strides, strict=True
        ):
            # MLIR rejects a view that its constants alone put outside, and that is for the checker to say.
            last = start + max((static(count) or 0) - 1, 0) * step
            is_outside = start.is_Integer and (start < 0 or (size is not None and last >= size))
            offsets.append(indices.value(start) if is_outside else indices.index(start))
            shift = _product(static(offsets[-1]), stride)
            offset = None if offset is None or shift is None else offset + shift
        kept = [k for k, subscript in enumerate(subscripts) if isinstance(subscript, slice)]
        layout = StridedLayout(tuple(_product(strides[k], ranges[k][2]) for k in kept), offset)
        type = replace(self.type, shape=tuple(static(sizes[k]) for k in kept), layout=layout)
        dropped = [k for k in range(len(ranges)) if k not in kept]
        op = Subview(self.value, offsets, sizes, [step for _, _, step in ranges], dropped)
        value = self._blocks.at(site).result(op, type, site.name("view"))
        return Buffer(self._blocks, value, [as_size(ranges[k][1]) for k in kept])

    def transpose(self, *order: int) -> Buffer:
        """The view whose dimension k is this one's `order[k]`, exactly. By default they are reversed."""
        site, axes = caller(), list(range(len(self.shape)))
        permutation, (strides, offset) = order or axes[::-1], self._layout(site)
        if not all(isinstance(k, int) for k in permutation) or sorted(permutation) != axes:
            raise site.error(f"{order} is not an order of the {len(axes)} dimensions of {self.value.name}")
        shape = tuple((self.type.shape or ())[k] for k in permutation)
        type = replace(
            self.type, shape=shape, layout=StridedLayout(tuple(strides[k] for k in permutation), offset)
        )
        value = self._blocks.at(site).result(Transpose(self.value, permutation), type, site.name("view"))
        return Buffer(self._blocks, value, [self.shape[k] for k in permutation])


def as_size(expr: Expr) -> int | IndexExpr:
    return int(expr) if expr.is_Integer else IndexExpr(expr)
