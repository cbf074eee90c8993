"""A region in words: its constraints in the source's names, and its size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.tree import plain_name

from ..presburger import sets
from ..presburger.counting import CountError
from ..presburger.from_isl import pieces
from ..regions.region import MemRefRegion
from ..regions.wording import conjunction_text, source_names
from .values import bytes_text


def constraint_lines(region: MemRefRegion) -> list[str]:
    """`A[d0, d1] with`, a line for each piece of the set, and the values for which it is not empty."""
    names = source_names(region)
    taken = {*names.values(), *map(str, names)}
    dims = [sympy.Symbol(plain_name(f"d{k}", taken)) for k in range(region.rank)]
    element = f"{region.memref}[{', '.join(map(str, dims))}]"
    try:
        with sets.budget():
            if region.is_empty:
                return [f"no element of {region.memref}"]
            context = region.set.params().coalesce()
            cells = _alternatives(region.set.gist_params(context).coalesce(), dims, names)
            conditions = _alternatives(context, (), names)
    except sets.TooHard:
        return [str(region.set)]
    width = len(f"{element} with")
    lines = _one_of(f"{element} with", cells, width) or [element]
    lines += _one_of("if", conditions, width)
    return [region._model.function.notation.expression(line) for line in lines]


def _one_of(opening: str, alternatives: Sequence[str], width: int) -> list[str]:
    """A line for each alternative. The first follows `opening` and the others `or`, aligned at `width`."""
    words = chain([opening], repeat("or"))
    return [f"{word:>{width}} {text}" for word, text in zip(words, alternatives, strict=False)]


def _alternatives(points: isl.Set, dims: Sequence[Expr], names: Mapping[Expr, str]) -> list[str]:
    """A conjunction for each piece of a set, or none if it is everything."""
    innermost_first = [*reversed(dims), *reversed(list(names))]
    found = [conjunction_text(piece, innermost_first, names) for piece in pieces(points, dims)]
    return found if all(found) else []


def size_text(region: MemRefRegion) -> str:
    """The number of elements of `set` where it has any: one formula, or those of its cases."""
    try:
        count = region.count()
    except CountError:
        return "no formula for its size" if region.set.is_bounded() else "no finite size"
    if len(sympy.Add.make_args(count)) > 1:
        return _size_bound(region)
    if isinstance(count, sympy.Piecewise):
        count, _ = count.args[0]
    if count.is_Integer:
        return _constant_size(int(count), region.memref.memref_type.element_byte_size)
    renamed = count.xreplace({symbol: sympy.Symbol(label) for symbol, label in source_names(region).items()})
    return f"{renamed} elements"


def _constant_size(count: int, element_bytes: int | None) -> str:
    text = "1 element" if count == 1 else f"{count:,} elements"
    if element_bytes:
        text += f", {bytes_text(count * element_bytes)}"
    return text


def _size_bound(region: MemRefRegion) -> str:
    try:
        with sets.budget():
            shape = region.bounding_shape()
    except sets.TooHard:
        shape = (None,)
    if None in shape:
        return "a size with several cases, which count() gives"
    return f"up to {' x '.join(map(str, shape))} elements"
