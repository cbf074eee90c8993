"""Casts of memrefs, and what all views share."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import ByteView, Index, Node, ReinterpretCast, StridedMetadata, Value, View
from ...tree.types import MemRefType, Type
from ...tree.values import values_among
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import RENAMED, custom, formerly, generic, mixed, returning, segments
from .allocations import ranked, with_sizes

formerly("memref", "subview", "view", "transpose", "assume_alignment")
formerly("memref", memref_cast="cast", memref_reshape="reshape", memref_reinterpret_cast="reinterpret_cast")
RENAMED["memref.extract_metadata"] = "memref.extract_strided_metadata"


def read_view_types(p: Parser, base: Value, separator: str = "to") -> MemRefType:
    """`{attributes} : base type to result type`; returns the last."""
    p.colon()
    start = p.skip()
    p.annotate(base, p.memref_type(), start)
    p.expect(separator)
    return p.memref_type()


def shape_of(type: Type | None) -> tuple[int | None, ...]:
    return ranked(Value("result", type))


def view_type(op: Node) -> MemRefType:
    (result,) = op.results
    assert isinstance(op.operands[0].type, MemRefType)
    return result.memref_type


def require(condition: bool, name: str, what: str) -> None:
    if not condition:
        raise ValueError(f"{name} needs {what}")


def generic_lists(op: Node) -> list[list[Index]]:
    roles = zip(("offsets", "sizes", "strides"), segments(op, 4)[1:], strict=True)
    return [mixed(op.attributes[f"static_{role}"], values, role == "sizes") for role, values in roles]


def print_view(p: Printer, op: View, middle: str = "", separator: str = "to") -> str:
    types = f"{op.base.type} {separator} {p.types(op.results)}"
    return f"{op.name} {p.value(op.base)}{middle}{p.attributes(op)} : {types}"


def _new_cast(name: str, base: Value, type: MemRefType) -> View:
    ranks = base.memref_type.rank, type.rank
    require(None in ranks or ranks[0] == ranks[1], name, "the same rank on both sides")
    return View(name, base)


@custom("memref.cast", "memref.memory_space_cast")
def _read_cast(p: Parser, name: str) -> Node:
    base = p.value()
    type = read_view_types(p, base)
    return returning(_new_cast(name, base, type), type)


@generic("memref.cast", "memref.memory_space_cast", "memref.assume_alignment", spelled="alignment")
def _generic_cast(p: Parser, op: Node) -> Node:
    if not op.results:
        return op
    node = _new_cast(op.name, op.operands[0], view_type(op))
    node.attributes = op.attributes
    return node


@prints("memref.cast", "memref.memory_space_cast")
def _print_cast(p: Printer, op: View) -> str:
    return print_view(p, op)


@custom("memref.assume_alignment")
def _read_assume_alignment(p: Parser, name: str) -> Node:
    node = View(name, p.value())
    p.expect(",")
    node.attributes = {"alignment": p.integer()}
    p.colon(node)
    start, type = p.skip(), p.memref_type()
    p.annotate(node.base, type, start)
    return returning(node, type)


@prints("memref.assume_alignment")
def _print_assume_alignment(p: Printer, op: View) -> str:
    alignment = op.attributes.get("alignment", 1)
    return f"{op.name} {p.value(op.base)}, {alignment}{p.attributes(op)} : {op.base.type}"


def _new_reinterpret_cast(base: Value, lists: Sequence[Sequence[Index]], type: MemRefType) -> ReinterpretCast:
    rank = len(shape_of(type))
    fits = [len(part) for part in lists] == [1, rank, rank]
    require(fits, "memref.reinterpret_cast", f"1 offset, {rank} sizes and {rank} strides")
    return ReinterpretCast(base, lists[0][0], lists[1], lists[2])


@custom("memref.reinterpret_cast")
def _read_reinterpret_cast(p: Parser, name: str) -> Node:
    base, lists = p.value(), []
    for before, role in (("to", "offset"), (",", "sizes"), (",", "strides")):
        for token in (before, role, ":"):
            p.expect(token)
        lists.append(p.bracketed("[", p.index))
    type = read_view_types(p, base)
    return returning(_new_reinterpret_cast(base, lists, type), type)


@generic("memref.reinterpret_cast", spelled="static_offsets static_sizes static_strides")
def _generic_reinterpret_cast(p: Parser, op: Node) -> Node:
    return _new_reinterpret_cast(op.operands[0], generic_lists(op), view_type(op))


@prints(ReinterpretCast)
def _print_reinterpret_cast(p: Printer, op: ReinterpretCast) -> str:
    lists = f"sizes: [{p.values(op.sizes)}], strides: [{p.values(op.strides)}]"
    return print_view(p, op, f" to offset: [{p.value(op.offset)}], {lists}")


def _new_byte_view(base: Value, shift: Index, dynamic: Sequence[Value], type: MemRefType) -> ByteView:
    require(len(ranked(base)) == 1, "memref.view", "a source of rank 1")
    return ByteView(base, shift, with_sizes(type, dynamic))


@custom("memref.view")
def _read_view(p: Parser, name: str) -> Node:
    base, shift, dynamic = p.value(), p.values("["), p.values("[")
    type = read_view_types(p, base)
    return returning(_new_byte_view(base, shift[0] if shift else 0, dynamic, type), type)


@generic("memref.view")
def _generic_view(p: Parser, op: Node) -> Node:
    return _new_byte_view(op.operands[0], op.operands[1], op.operands[2:], view_type(op))


@prints(ByteView)
def _print_view(p: Printer, op: ByteView) -> str:
    return print_view(p, op, f"[{p.operand(op.shift)}][{p.values(values_among(op.sizes))}]")


def _new_metadata(base: Value, types: Sequence[Type | None]) -> StridedMetadata:
    count = 2 + 2 * len(ranked(base))
    require(len(types) == count and shape_of(types[0]) == (), "extract_strided_metadata", f"{count} results")
    return StridedMetadata(base)


@custom("memref.extract_strided_metadata")
def _read_metadata(p: Parser, name: str) -> Node:
    base = p.value()
    p.expect(":")
    p.typed([base])
    p.expect("->")
    types = p.separated(p.type)
    node = _new_metadata(base, types)
    p.optional_attributes(node)
    return returning(node, *types)


@generic("memref.extract_strided_metadata")
def _generic_metadata(p: Parser, op: Node) -> Node:
    return _new_metadata(op.operands[0], [result.type for result in op.results])


@prints(StridedMetadata)
def _print_metadata(p: Printer, op: StridedMetadata) -> str:
    return f"{op.name} {p.value(op.base)} : {op.base.type} -> {p.types(op.results)}{p.attributes(op)}"
