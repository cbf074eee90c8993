"""Strided layouts: element (i0, ..., in) lies at `offset + i0 * strides[0] + ... + in * strides[n]`.

Everything counts elements, and None is a value that is known only at run time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import sympy

from .expressions import Division, Expr, dim, symbol
from .maps import AffineMap
from .simplify import simplify

Size = int | None


@dataclass(frozen=True)
class StridedLayout:
    """MLIR's `strided<[...], offset: ...>`. Conversions to and from maps are exact."""

    strides: tuple[Size, ...]
    offset: Size = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "strides", tuple(self.strides))

    @classmethod
    def canonical(cls, shape: Sequence[Size]) -> StridedLayout:
        """The row-major layout. As in MLIR, every stride left of a 0 or dynamic size is dynamic."""
        strides: list[Size] = []
        stride: Size = 1
        for size in reversed(shape):
            strides.append(stride)
            stride = stride * size if stride and size else None
        return cls(tuple(reversed(strides)))

    @classmethod
    def from_map(cls, layout: AffineMap) -> StridedLayout:
        """The strides of a one-result map. Raises ValueError where it has none."""
        address = sympy.expand(simplify(layout.results[0])) if len(layout.results) == 1 else None
        if address is None or address.has(Division):
            raise ValueError(f"{layout} is not a strided layout")
        dims = layout.variables[: layout.num_dims]
        at_origin = address.xreplace(dict.fromkeys(dims, sympy.S.Zero))
        parts = [at_origin, *map(address.coeff, dims)]
        offset, *strides = (int(part) if part.is_Integer else None for part in parts)
        return cls(tuple(strides), offset)

    def to_map(self) -> AffineMap:
        """The map to the address. Dynamic values become symbols, the offset first."""
        symbols = map(symbol, count())
        offset, *strides = (next(symbols) if part is None else part for part in (self.offset, *self.strides))
        address = offset + sum(dim(k) * stride for k, stride in enumerate(strides))
        return AffineMap(len(strides), (self.offset, *self.strides).count(None), (address,))

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {size_text(self.offset)}"
        return f"strided<[{', '.join(map(size_text, self.strides))}]{offset}>"


def canonical_strided_expr(shape: Sequence[Size]) -> Expr:
    """The exact row-major address of `(d0, ..., dn)`. Dynamic strides are symbols, innermost first."""
    symbols = map(symbol, count())
    strides = reversed(list(enumerate(StridedLayout.canonical(shape).strides)))
    return sympy.Add(*(dim(k) * (next(symbols) if stride is None else stride) for k, stride in strides))


def size_text(size: Size) -> str:
    """A size, stride or offset as MLIR writes it."""
    return "?" if size is None else str(size)
