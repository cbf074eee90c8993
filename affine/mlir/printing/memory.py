"""Allocations, accesses and views."""

from __future__ import annotations

from collections.abc import Sequence

from ... import tree
from ...algebra.expressions import dim
from ...algebra.maps import AffineMap
from ...text.scanner import quote
from ...tree import Access, Node, View
from ...tree.values import values_among
from ..printer import Printer, prints


@prints(tree.Alloc)
def _alloc(p: Printer, op: tree.Alloc) -> str:
    dynamic, type = values_among(op.sizes), p.types(op.results)
    if isinstance(op, tree.Realloc):
        sizes = f"({p.values(dynamic)})" if dynamic else ""
        return f"{op.name} {p.value(op.previous)}{sizes} : {op.previous.type} to {type}"
    symbols = op.symbols
    operands = f"({p.values(dynamic)})" + (f"[{p.values(symbols)}]" if symbols else "")
    return f"{op.name}{operands}{p.attributes(op)} : {type}"


@prints("memref.dealloc", "memref.rank", "memref.dim")
def _on_memref(p: Printer, op: Node) -> str:
    position = f", {op.attributes['index']}" if op.name == "memref.dim" and len(op.operands) == 1 else ""
    return f"{op.name} {p.values(op.operands)}{position}{p.attributes(op)} : {op.operands[0].type}"


@prints(tree.Global)
def _global(p: Printer, op: tree.Global) -> str:
    flags = f" {quote(op.visibility)}" * (op.visibility != "public") + " constant" * op.is_constant
    initial = "" if op.initial is None else f" = {op.initial}"
    return f"memref.global{flags} {p.symbol(op.symbol)} : {op.type}{initial}{p.attributes(op)}"


@prints(tree.GetGlobal)
def _get_global(p: Printer, op: tree.GetGlobal) -> str:
    return f"memref.get_global {p.symbol(op.symbol)} : {p.types(op.results)}"


def _place(p: Printer, op: Access) -> str:
    return p.value(op.memref) + (f"[{', '.join(p.expressions(op.indices))}]" if op.indices else "")


def _stored_place(p: Printer, op: Access) -> str:
    return (f"{p.value(op.stored)}, " if op.stored else "") + _place(p, op)


def _vector(op: Access) -> str:
    return str((op.stored or op.results[0]).type)


@prints(Access)
def _access(p: Printer, op: Access) -> str:
    vector = f", {_vector(op)}" if "vector" in op.name else ""
    return f"{op.name} {_stored_place(p, op)}{p.attributes(op)} : {op.memref.type}{vector}"


@prints("memref.atomic_rmw")
def _atomic(p: Printer, op: Access) -> str:
    element = p.types(op.results)
    return f"{op.name} {op.atomic} {_stored_place(p, op)} : ({element}, {op.memref.type}) -> {element}"


@prints("memref.generic_atomic_rmw")
def _atomic_region(p: Printer, op: Access) -> str:
    return f"{op.name} {_place(p, op)} : {op.memref.type} {p.region(op.regions[0], declares_arguments=True)}"


@prints("vector.maskedload", "vector.maskedstore", "vector.expandload", "vector.compressstore")
def _masked(p: Printer, op: Access) -> str:
    operands = values_among((op.mask, op.stored, op.padding))
    result = "" if op.is_write else f" into {_vector(op)}"
    return f"{op.name} {_place(p, op)}, {p.values(operands)} : {op.memref.type}, {p.types(operands)}{result}"


@prints("vector.transfer_read", "vector.transfer_write")
def _transfer(p: Printer, op: Access) -> str:
    extra = "".join(f", {p.value(value)}" for value in values_among((op.padding, op.mask)))
    results = tuple(0 if lanes.dimension is None else dim(lanes.dimension) for lanes in op.lanes)
    permutation = AffineMap(op.memref.memref_type.rank or 0, 0, results)
    claimed = ", ".join(
        "false" if lanes.clipped and lanes.dimension is not None else "true" for lanes in op.lanes
    )
    attributes = f" {{in_bounds = [{claimed}], permutation_map = affine_map<{permutation}>}}" * bool(op.lanes)
    types = f"{_vector(op)}, {op.memref.type}" if op.is_write else f"{op.memref.type}, {_vector(op)}"
    return f"{op.name} {_stored_place(p, op)}{extra}{attributes} : {types}"


@prints(tree.Transfer)
def _copy_or_dma(p: Printer, op: tree.Transfer) -> str:
    parts, memrefs = [_place(p, access) for access in op.accesses], [access.memref for access in op.accesses]
    if op.name == "memref.copy":
        return f"{op.name} {', '.join(parts)} : {memrefs[0].type} to {memrefs[1].type}"
    parts += map(p.value, op.operands[sum(len(access.operands) for access in op.accesses) :])
    if op.name == "memref.dma_start":
        parts[2], parts[3] = parts[3], parts[2]
    return f"{op.name} {', '.join(parts)} : {p.types(memrefs)}"


def _view(p: Printer, op: View, middle: str = "", separator: str = "to") -> str:
    return f"{op.name} {p.value(op.base)}{middle} : {op.base.type} {separator} {p.types(op.results)}"


prints(View)(_view)


@prints("memref.assume_alignment")
def _assume_alignment(p: Printer, op: View) -> str:
    return f"{op.name} {p.value(op.base)}, {op.attributes.get('alignment', 1)} : {op.base.type}"


@prints(tree.Subview)
def _subview(p: Printer, op: tree.Subview) -> str:
    return _view(p, op, " ".join(f"[{p.values(part)}]" for part in (op.offsets, op.sizes, op.strides)))


@prints(tree.ReinterpretCast)
def _reinterpret_cast(p: Printer, op: tree.ReinterpretCast) -> str:
    lists = (
        f"offset: [{p.value(op.offset)}], sizes: [{p.values(op.sizes)}], strides: [{p.values(op.strides)}]"
    )
    return _view(p, op, f" to {lists}")


@prints(tree.ByteView)
def _byte_view(p: Printer, op: tree.ByteView) -> str:
    return _view(p, op, f"[{p.values(values_among([op.shift]))}][{p.values(values_among(op.sizes))}]")


def _groups(groups: Sequence[Sequence[int]]) -> str:
    return f" {[list(group) for group in groups]}"


@prints(tree.CollapseShape)
def _collapse(p: Printer, op: tree.CollapseShape) -> str:
    return _view(p, op, _groups(op.groups), "into")


@prints(tree.ExpandShape)
def _expand(p: Printer, op: tree.ExpandShape) -> str:
    sizes = [size for size in op.sizes if size is not None]
    shape = f" output_shape [{p.values(sizes)}]" if len(sizes) == len(op.sizes) else ""
    return _view(p, op, _groups(op.groups) + shape, "into")


@prints(tree.Reshape)
def _reshape(p: Printer, op: tree.Reshape) -> str:
    return f"{op.name} {p.value(op.base)}({p.value(op.shape)}) : ({p.types(op.operands)}) -> {op.type}"


@prints(tree.Transpose)
def _transpose(p: Printer, op: tree.Transpose) -> str:
    return _view(p, op, f" {AffineMap.permutation(op.permutation)}")


@prints(tree.StridedMetadata)
def _metadata(p: Printer, op: tree.StridedMetadata) -> str:
    return _view(p, op, separator="->")
