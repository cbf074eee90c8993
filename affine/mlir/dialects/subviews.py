"""`memref.subview`."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import Index, Node, Subview, Value
from ...tree.types import MemRefType
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic, returning
from ..validity import lacks_layout
from .allocations import ranked
from .views import generic_lists, print_view, read_view_types, require, shape_of, view_type


def _new_subview(base: Value, lists: Sequence[Sequence[Index]], type: MemRefType) -> Subview:
    offsets, sizes, strides = lists
    rank = len(ranked(base))
    require(all(len(part) == rank for part in lists), "memref.subview", f"{rank} offsets, sizes and strides")
    wanted: list[int | None] = [None] * rank
    kept: Sequence[int | None] = [None] * len(shape_of(type))
    if len(kept) < rank and base.memref_type.is_strided and type.is_strided:
        pairs = zip(base.memref_type.strides_and_offset()[0], strides, strict=True)
        wanted = [a * b if a is not None and isinstance(b, int) else None for a, b in pairs]
        kept = type.strides_and_offset()[0]
    dropped = dropped_dimensions(sizes, shape_of(type), wanted, kept)
    if dropped is None:
        dropped = dropped_dimensions(sizes, shape_of(type), [None] * rank, [None] * len(kept))
    if dropped is None:
        raise ValueError(f"the sizes of memref.subview do not give a {type}")
    return Subview(base, offsets, sizes, strides, dropped)


def dropped_dimensions(
    sizes: Sequence[Index],
    shape: Sequence[int | None],
    wanted: Sequence[int | None],
    kept: Sequence[int | None],
) -> list[int] | None:
    """The dimensions of size 1 to drop so that the sizes, and the strides, become those of the result."""
    dropped, position = [], 0
    for k, size in enumerate(sizes):
        fits = position < len(shape) and wanted[k] == kept[position]
        if fits and (
            len(sizes) == len(shape) or shape[position] == (size if isinstance(size, int) else None)
        ):
            position += 1
        elif size == 1:
            dropped.append(k)
        else:
            return None
    return dropped if position == len(shape) else None


@custom("memref.subview")
def _read_subview(p: Parser, name: str) -> Node:
    base, lists = p.value(), [p.bracketed("[", p.index) for _ in range(3)]
    type = read_view_types(p, base)
    # In 2019 an empty list meant that the result type has the values.
    if not lists[1] and None not in shape_of(type):
        lists[1] = [size or 0 for size in shape_of(type)]
    if ranked(base) and not (lists[0] and lists[2]):
        return returning(Node("std.subview", (base,)), type)
    return returning(_new_subview(base, lists, type), type)


@generic("memref.subview", spelled="static_offsets static_sizes static_strides")
def _generic_subview(p: Parser, op: Node) -> Node:
    return _new_subview(op.operands[0], generic_lists(op), view_type(op))


@prints(Subview)
def _print_subview(p: Printer, op: Subview) -> str | None:
    if op.wraps or lacks_layout(op):
        return None
    return print_view(p, op, " ".join(f"[{p.values(part)}]" for part in (op.offsets, op.sizes, op.strides)))
