"""The ops that view a memref in another way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...algebra.maps import AffineMap
from ...tree import (
    ByteView,
    CollapseShape,
    ExpandShape,
    Index,
    Node,
    ReinterpretCast,
    Reshape,
    StridedMetadata,
    Subview,
    Transpose,
    Value,
    View,
)
from ...tree.types import MemRefType, Type
from ..registry import RENAMED, custom, formerly, generic, integers, mixed, returning, segments
from .memory import ranked, with_sizes

if TYPE_CHECKING:
    from ..parser import Parser

formerly("memref", "subview", "view", "transpose", "assume_alignment")
formerly("memref", memref_cast="cast", memref_reshape="reshape", memref_reinterpret_cast="reinterpret_cast")
RENAMED["memref.extract_metadata"] = "memref.extract_strided_metadata"


def _types(p: Parser, base: Value, separator: str = "to") -> MemRefType:
    """`{attributes} : base type to result type`; returns the last."""
    p.colon(Node(""))
    start = p.skip()
    p.annotate(base, p.memref_type(), start)
    p.expect(separator)
    return p.memref_type()


def _shape(type: Type | None) -> tuple[int | None, ...]:
    return ranked(Value("result", type))


def _result_type(op: Node) -> MemRefType:
    (result,) = op.results
    assert isinstance(op.operands[0].type, MemRefType)
    return result.memref_type


def _require(condition: bool, name: str, what: str) -> None:
    if not condition:
        raise ValueError(f"{name} needs {what}")


def _new_cast(name: str, base: Value, type: MemRefType) -> View:
    ranks = base.memref_type.rank, type.rank
    _require(None in ranks or ranks[0] == ranks[1], name, "the same rank on both sides")
    return View(name, base)


@custom("memref.cast", "memref.memory_space_cast")
def _cast(p: Parser, name: str) -> Node:
    base = p.value()
    type = _types(p, base)
    return returning(_new_cast(name, base, type), type)


@custom("memref.assume_alignment")
def _assume_alignment(p: Parser, name: str) -> Node:
    node = View(name, p.value())
    p.expect(",")
    node.attributes = {"alignment": p.integer()}
    p.colon(node)
    start, type = p.skip(), p.memref_type()
    p.annotate(node.base, type, start)
    return returning(node, type)


@generic("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _generic_cast(p: Parser, op: Node) -> Node:
    if not op.results:
        return op
    node = _new_cast(op.name, op.operands[0], _result_type(op))
    node.attributes = op.attributes
    return node


def _new_subview(base: Value, lists: Sequence[Sequence[Index]], type: MemRefType) -> Subview:
    offsets, sizes, strides = lists
    rank = len(ranked(base))
    _require(all(len(part) == rank for part in lists), "memref.subview", f"{rank} offsets, sizes and strides")
    wanted: list[int | None] = [None] * rank
    kept: Sequence[int | None] = [None] * len(_shape(type))
    if len(kept) < rank and base.memref_type.is_strided and type.is_strided:
        pairs = zip(base.memref_type.strides_and_offset()[0], strides, strict=True)
        wanted = [a * b if a is not None and isinstance(b, int) else None for a, b in pairs]
        kept = type.strides_and_offset()[0]
    dropped = _dropped(sizes, _shape(type), wanted, kept)
    if dropped is None:
        dropped = _dropped(sizes, _shape(type), [None] * rank, [None] * len(kept))
    if dropped is None:
        raise ValueError(f"the sizes of memref.subview do not give a {type}")
    return Subview(base, offsets, sizes, strides, dropped)


def _dropped(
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
def _subview(p: Parser, name: str) -> Node:
    base, lists = p.value(), [p.bracketed("[", p.index) for _ in range(3)]
    type = _types(p, base)
    # In 2019 an empty list meant that the result type has the values.
    if not lists[1] and None not in _shape(type):
        lists[1] = [size or 0 for size in _shape(type)]
    if ranked(base) and not (lists[0] and lists[2]):
        return returning(Node("std.subview", (base,)), type)
    return returning(_new_subview(base, lists, type), type)


def _generic_lists(op: Node) -> list[list[Index]]:
    roles = zip(("offsets", "sizes", "strides"), segments(op, 4)[1:], strict=True)
    return [mixed(op.attributes[f"static_{role}"], values, role == "sizes") for role, values in roles]


@generic("memref.subview")
def _generic_subview(p: Parser, op: Node) -> Node:
    return _new_subview(op.operands[0], _generic_lists(op), _result_type(op))


def _new_reinterpret_cast(base: Value, lists: Sequence[Sequence[Index]], type: MemRefType) -> ReinterpretCast:
    rank = len(_shape(type))
    fits = [len(part) for part in lists] == [1, rank, rank]
    _require(fits, "memref.reinterpret_cast", f"1 offset, {rank} sizes and {rank} strides")
    return ReinterpretCast(base, lists[0][0], lists[1], lists[2])


@custom("memref.reinterpret_cast")
def _reinterpret_cast(p: Parser, name: str) -> Node:
    base, lists = p.value(), []
    for before, role in (("to", "offset"), (",", "sizes"), (",", "strides")):
        for token in (before, role, ":"):
            p.expect(token)
        lists.append(p.bracketed("[", p.index))
    type = _types(p, base)
    return returning(_new_reinterpret_cast(base, lists, type), type)


@generic("memref.reinterpret_cast")
def _generic_reinterpret_cast(p: Parser, op: Node) -> Node:
    return _new_reinterpret_cast(op.operands[0], _generic_lists(op), _result_type(op))


def _new_byte_view(base: Value, shift: Index, dynamic: Sequence[Value], type: MemRefType) -> ByteView:
    _require(len(ranked(base)) == 1, "memref.view", "a source of rank 1")
    return ByteView(base, shift, with_sizes(type, dynamic))


@custom("memref.view")
def _view(p: Parser, name: str) -> Node:
    base, shift, dynamic = p.value(), p.values("["), p.values("[")
    type = _types(p, base)
    return returning(_new_byte_view(base, shift[0] if shift else 0, dynamic, type), type)


@generic("memref.view")
def _generic_view(p: Parser, op: Node) -> Node:
    return _new_byte_view(op.operands[0], op.operands[1], op.operands[2:], _result_type(op))


def _new_regrouping(
    name: str, base: Value, groups: list[list[int]], sizes: Sequence[Index] | None, type: MemRefType
) -> View:
    few, many = _shape(type), ranked(base)
    if name == "memref.expand_shape":
        few, many = many, few
    covered = [k for group in groups for k in group] == list(range(len(many))) and all(groups)
    _require(len(groups) == len(few) and (covered or not few), name, "groups that cover the dimensions")
    if name == "memref.collapse_shape":
        return CollapseShape(base, groups)
    _require(sizes is None or len(sizes) == len(many), name, f"an output_shape of {len(many)} sizes")
    return ExpandShape(base, groups, many if sizes is None else sizes)


@custom("memref.collapse_shape", "memref.expand_shape")
def _regroup(p: Parser, name: str) -> Node:
    base, groups = p.value(), p.bracketed("[", lambda: p.bracketed("[", p.integer))
    sizes = p.bracketed("[", p.index) if p.keyword("output_shape") else None
    type = _types(p, base, "into")
    return returning(_new_regrouping(name, base, groups, sizes, type), type)


@generic("memref.collapse_shape", "memref.expand_shape")
def _generic_regroup(p: Parser, op: Node) -> Node:
    groups, static = (
        list(map(integers, op.attributes["reassociation"])),
        op.attributes.get("static_output_shape"),
    )
    sizes = None if static is None else mixed(static, op.operands[1:])
    return _new_regrouping(op.name, op.operands[0], groups, sizes, _result_type(op))


@custom("memref.reshape")
def _reshape(p: Parser, name: str) -> Node:
    base, shape = p.value(), p.values("(")
    p.colon(Node(name))
    at, signature = p.skip(), p.signature()
    types = [*signature.inputs, *signature.results]
    fits = len(shape) == 1 and len(types) == 3 and all(isinstance(type, MemRefType) for type in types)
    _require(fits, name, "a source and a shape, and the types of these two memrefs and the result")
    p.annotate(base, types[0], at)
    p.annotate(shape[0], types[1], at)
    return returning(Reshape(base, shape[0]), types[2])


@generic("memref.reshape")
def _generic_reshape(p: Parser, op: Node) -> Node:
    _result_type(op)
    return Reshape(op.operands[0], op.operands[1])


def _new_transpose(base: Value, order: AffineMap, type: MemRefType) -> Transpose:
    fits = order.is_permutation and order.num_dims == len(ranked(base)) == type.rank
    _require(fits, "memref.transpose", "a permutation of its source's dimensions")
    return Transpose(base, [order.variables.index(result) for result in order.results])


@custom("memref.transpose")
def _transpose(p: Parser, name: str) -> Node:
    base, order = p.value(), p.affine_map()
    type = _types(p, base)
    return returning(_new_transpose(base, order, type), type)


@generic("memref.transpose")
def _generic_transpose(p: Parser, op: Node) -> Node:
    return _new_transpose(op.operands[0], op.attributes["permutation"], _result_type(op))


def _new_metadata(base: Value, types: Sequence[Type | None]) -> StridedMetadata:
    count = 2 + 2 * len(ranked(base))
    _require(len(types) == count and _shape(types[0]) == (), "extract_strided_metadata", f"{count} results")
    return StridedMetadata(base)


@custom("memref.extract_strided_metadata")
def _metadata(p: Parser, name: str) -> Node:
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
