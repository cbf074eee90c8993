"""The views that regroup or reorder dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from ...algebra.maps import AffineMap
from ...tree import CollapseShape, ExpandShape, Index, Node, Reshape, Transpose, Value
from ...tree.types import MemRefType
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic, integers, mixed, returning
from ..validity import lacks_layout
from .allocations import ranked
from .views import print_view, read_view_types, require, shape_of, view_type


def regrouping(
    name: str,
    base: Value,
    groups: list[list[int]],
    sizes: Sequence[Index] | None,
    shapes: tuple[Sequence[int | None], Sequence[int | None]],
) -> CollapseShape | ExpandShape:
    """An op such as `memref.collapse_shape`, from the first of `shapes` to the second."""
    expands = name.endswith("expand_shape")
    few, many = shapes if expands else shapes[::-1]
    covered = [k for group in groups for k in group] == list(range(len(many))) and all(groups)
    require(len(groups) == len(few) and (covered or not few), name, "groups that cover the dimensions")
    if not expands:
        return CollapseShape(base, groups)
    require(sizes is None or len(sizes) == len(many), name, f"an output_shape of {len(many)} sizes")
    return ExpandShape(base, groups, many if sizes is None else sizes)


def generic_groups(op: Node) -> tuple[list[list[int]], list[Index] | None]:
    """The groups of a regrouping, and its output shape if it has one."""
    static = op.attributes.get("static_output_shape")
    sizes = None if static is None else mixed(static, op.operands[1:])
    return list(map(integers, op.attributes["reassociation"])), sizes


@custom("memref.collapse_shape", "memref.expand_shape")
def _read_regroup(p: Parser, name: str) -> Node:
    base, groups = p.value(), p.bracketed("[", lambda: p.bracketed("[", p.integer))
    sizes = p.bracketed("[", p.index) if p.keyword("output_shape") else None
    type = read_view_types(p, base, "into")
    return returning(regrouping(name, base, groups, sizes, (ranked(base), shape_of(type))), type)


@generic("memref.collapse_shape", "memref.expand_shape", spelled="reassociation static_output_shape")
def _generic_regroup(p: Parser, op: Node) -> Node:
    base = op.operands[0]
    return regrouping(op.name, base, *generic_groups(op), (ranked(base), shape_of(view_type(op))))


@prints(CollapseShape)
def _print_collapse(p: Printer, op: CollapseShape) -> str:
    return print_view(p, op, f" {list(map(list, op.groups))}", "into")


@prints(ExpandShape)
def _print_expand(p: Printer, op: ExpandShape) -> str:
    text = f" {list(map(list, op.groups))}"
    if None not in op.sizes:
        text += f" output_shape [{p.values(size or 0 for size in op.sizes)}]"
    return print_view(p, op, text, "into")


@custom("memref.reshape")
def _read_reshape(p: Parser, name: str) -> Node:
    base, shape = p.value(), p.values("(")
    p.colon()
    at, signature = p.skip(), p.signature()
    types = [*signature.inputs, *signature.results]
    fits = len(shape) == 1 and len(types) == 3 and all(isinstance(type, MemRefType) for type in types)
    require(fits, name, "a source and a shape, and the types of these two memrefs and the result")
    p.annotate(base, types[0], at)
    p.annotate(shape[0], types[1], at)
    return returning(Reshape(base, shape[0]), types[2])


@generic("memref.reshape")
def _generic_reshape(p: Parser, op: Node) -> Node:
    view_type(op)
    return Reshape(op.operands[0], op.operands[1])


@prints(Reshape)
def _print_reshape(p: Printer, op: Reshape) -> str:
    operands = f"{p.value(op.base)}({p.value(op.shape)})"
    return f"{op.name} {operands}{p.attributes(op)} : ({p.types(op.operands)}) -> {op.type}"


def _new_transpose(base: Value, order: AffineMap, type: MemRefType) -> Transpose:
    fits = order.is_permutation and order.num_dims == len(ranked(base)) == type.rank
    require(fits, "memref.transpose", "a permutation of its source's dimensions")
    return Transpose(base, [order.variables.index(result) for result in order.results])


@custom("memref.transpose")
def _read_transpose(p: Parser, name: str) -> Node:
    base, order = p.value(), p.affine_map()
    type = read_view_types(p, base)
    return returning(_new_transpose(base, order, type), type)


@generic("memref.transpose", spelled="permutation")
def _generic_transpose(p: Parser, op: Node) -> Node:
    return _new_transpose(op.operands[0], op.attributes["permutation"], view_type(op))


@prints(Transpose)
def _print_transpose(p: Printer, op: Transpose) -> str | None:
    if lacks_layout(op):
        return None
    return print_view(p, op, f" {AffineMap.permutation(op.permutation)}")
