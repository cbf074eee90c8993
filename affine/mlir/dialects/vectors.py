"""Loads and stores of whole vectors. Transfers, gathers and scatters may also be on tensors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...algebra.expressions import dim
from ...algebra.maps import AffineMap
from ...tree import Access, Lanes, Node, Value, ValueMap
from ...tree.tensors import TensorAccess
from ...tree.types import OpaqueType, ShapedType, TensorType, Type, VectorType
from ...tree.values import values_among
from ..foreign import read_foreign
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic, returning
from .accesses import checked, generic_access, new_access, print_access, print_place, read_access, shape_under

_PLAIN = ("affine.vector_load", "affine.vector_store", "vector.load", "vector.store")
_MASKED = ("vector.maskedload", "vector.maskedstore", "vector.expandload", "vector.compressstore")
_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")
_SIZES = re.compile(r"\[([\d\s,]*)\]")
_SCATTERED = ("vector.gather", "vector.scatter")


def _with_lanes(node: Access, vector: Type | None, attributes: Mapping[str, Any] | None = None) -> Access:
    """Give `node` the lanes of `vector`. `attributes` are those of a transfer op."""
    rank, element = len(shape_under(checked(node))), node.memref.memref_type.element
    if node.stored is not None:
        node.stored.type = vector
    if isinstance(vector, OpaqueType):
        node.unmodelled = f"the length of a {vector} is not known"
        return node
    if not isinstance(vector, VectorType):
        raise ValueError(f"{node.name} needs a vector type, not {vector}")
    count = max(len(vector.shape) - len(element.shape if isinstance(element, VectorType) else ()), 0)
    dimensions: Sequence[int | None] = [k if k >= 0 else None for k in range(rank - count, rank)]
    claimed = [True] * count
    if attributes is not None:
        claimed = _claimed(attributes, count)
        if "permutation_map" in attributes:
            dimensions = _permuted(attributes["permutation_map"], rank)
    if not len(dimensions) == len(claimed) == count:
        raise ValueError(f"the attributes of {node.name} do not fit a {vector}")
    node.lanes = tuple(
        Lanes(dimensions[k], vector.shape[k], scalable=k in vector.scalable, clipped=not claimed[k])
        for k in range(count)
    )
    if attributes is None and any(lanes.dimension is None and lanes.length != 1 for lanes in node.lanes):
        node.unmodelled = f"a {vector} has more dimensions than {node.memref}"
    return node


def _claimed(attributes: Mapping[str, Any], count: int) -> list[bool]:
    """Which axes are claimed to be in bounds. Until 2021 the attribute was `masked`, and the opposite."""
    flags = attributes.get("in_bounds", attributes.get("masked"))
    if not isinstance(flags, list):
        return [False] * count
    return [bool(flag) == ("in_bounds" in attributes) for flag in flags]


def _permuted(permutation: object, rank: int) -> list[int | None]:
    if not isinstance(permutation, AffineMap) or permutation.num_dims != rank:
        raise ValueError(f"the permutation_map must be a map of {rank} dimensions")
    dims = permutation.variables[:rank]
    if not all(result == 0 or result in dims for result in permutation.results):
        raise ValueError("each result of the permutation_map must be a dimension or 0")
    return [None if result == 0 else dims.index(result) for result in permutation.results]


def _result(node: Access, vector: Type) -> Access:
    return node if node.is_write else returning(node, vector)


def _vector_type(op: Access) -> Type | None:
    return (op.stored or op.results[0]).type


@custom(*_PLAIN)
def _read_plain(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    p.colon(node)
    p.typed([node.memref])
    p.expect(",")
    vector = p.type()
    return _result(_with_lanes(node, vector), vector)


@generic(*_PLAIN, spelled="map")
def _generic_plain(p: Parser, op: Node) -> Node:
    node = generic_access(op)
    return _with_lanes(node, (node.stored or op.results[0]).type)


@prints(*_PLAIN)
def _print_plain(p: Printer, op: Access) -> str:
    return f"{op.name} {print_access(p, op)}{p.attributes(op)} : {op.memref.type}, {_vector_type(op)}"


def _new_masked(name: str, memref: Value, indices: Sequence[Value], mask: Value, value: Value) -> Access:
    is_load = name.endswith("load")
    node = new_access(name, memref, ValueMap.of(*indices), None if is_load else value)
    node.mask = mask
    if is_load:
        node.padding = value
    node.is_packed = name in ("vector.expandload", "vector.compressstore")
    return _with_lanes(node, value.type)


@custom(*_MASKED)
def _read_masked(p: Parser, name: str) -> Node:
    memref, indices = p.value(), p.values("[")
    p.expect(",")
    mask = p.value()
    p.expect(",")
    value = p.value()
    p.colon()
    vector = p.typed([memref, mask, value])[2]
    if name.endswith("load"):
        p.expect("into")
        p.type()
    return _result(_new_masked(name, memref, indices, mask, value), vector)


@generic(*_MASKED)
def _generic_masked(p: Parser, op: Node) -> Node:
    return _new_masked(op.name, op.operands[0], op.operands[1:-2], op.operands[-2], op.operands[-1])


@prints(*_MASKED)
def _print_masked(p: Printer, op: Access) -> str:
    operands = values_among((op.mask, op.stored, op.padding))
    text = f"{op.name} {print_place(p, op)}, {p.values(operands)}{p.attributes(op)}"
    text += f" : {op.memref.type}, {p.types(operands)}"
    return text if op.is_write else f"{text} into {_vector_type(op)}"


def _access_of(name: str, array: Value, indices: ValueMap | None, is_write: bool) -> Access:
    kind = TensorAccess if isinstance(array.type, TensorType) else Access
    return kind(name, array, indices, is_write)


def _new_transfer(name: str, operands: Sequence[Value], vector: Type | None, holder: Node) -> Access:
    """`operands` are in the generic order: `[stored,] memref, subscripts, [padding,] [mask]`."""
    is_read = name == "vector.transfer_read"
    rest = list(operands)
    stored = None if is_read else rest.pop(0)
    memref = rest.pop(0)
    rank = len(shape_under(_access_of(name, memref, None, not is_read)))
    indices, extra = rest[:rank], rest[rank:]
    if len(extra) not in ((1, 2) if is_read else (0, 1)):
        raise ValueError(f"{memref} has rank {rank}, and the operands of {name} do not fit")
    node = _access_of(name, memref, ValueMap.of(*indices), not is_read)
    node.stored = stored
    if is_read:
        node.padding = extra.pop(0)
    if extra:
        node.mask = extra[0]
    node.attribute_text = holder.attribute_text
    return _with_lanes(node, vector, holder.attributes)


@custom(*_TRANSFERS)
def _read_transfer(p: Parser, name: str) -> Node:
    start, holder, operands = p.pos, Node(name), p.separated(p.value)
    memref, indices = operands[-1], p.values("[")
    extra = p.separated(p.value) if p.accept(",") else []
    p.colon(holder)
    at, types = p.skip(), p.separated(p.type)
    shaped, vector = (types[0], types[-1]) if name.endswith("read") else (types[-1], types[0])
    if not isinstance(shaped, ShapedType):
        p.pos = start
        return read_foreign(p, name, 1)
    p.annotate(memref, shaped, at)
    checked(_access_of(name, memref, ValueMap.of(*indices), False))
    node = _new_transfer(name, [*operands, *indices, *extra], vector, holder)
    if node.is_write and isinstance(shaped, TensorType):
        return returning(node, shaped)
    return _result(node, vector)


@generic(*_TRANSFERS)
def _generic_transfer(p: Parser, op: Node) -> Node:
    if op.name == "vector.transfer_read":
        shaped, vector = op.operands[0], op.results[0]
    else:
        shaped, vector = op.operands[1], op.operands[0]
    if not isinstance(shaped.type, ShapedType):
        return op
    return _new_transfer(op.name, op.operands, vector.type, op)


@prints(*_TRANSFERS)
def _print_transfer(p: Printer, op: Access) -> str:
    operands = [print_access(p, op), *map(p.value, values_among((op.padding, op.mask)))]
    from_lanes = {}
    if op.lanes:
        results = tuple(0 if lanes.dimension is None else dim(lanes.dimension) for lanes in op.lanes)
        claims = ("false" if lanes.clipped else "true" for lanes in op.lanes)
        from_lanes["in_bounds"] = f"[{', '.join(claims)}]"
        from_lanes["permutation_map"] = f"affine_map<{AffineMap(len(shape_under(op)), 0, results)}>"
    types = [str(op.memref.type), str(_vector_type(op))]
    if op.is_write:
        types.reverse()
    attributes = p.attributes(op, more=from_lanes, without=["masked"])
    return f"{op.name} {', '.join(operands)}{attributes} : {', '.join(types)}"


@generic(*_SCATTERED)
def _generic_scattered(p: Parser, op: Node) -> Node:
    if not op.operands or not isinstance(op.operands[0].type, ShapedType):
        return op
    node = _access_of(op.name, op.operands[0], None, op.name == "vector.scatter")
    node.operands = op.operands
    node.unmodelled, node.syntax = f"{op.name} takes its subscripts from a vector", op.syntax
    return node


@generic("vector.constant_mask")
def _constant_mask(p: Parser, op: Node) -> Node:
    """In either form, it gets the attribute `mask_dim_sizes`."""
    written = _SIZES.search("".join(piece for piece in op.syntax if isinstance(piece, str)))
    if written and "mask_dim_sizes" not in op.attributes:
        op.attributes = {"mask_dim_sizes": [int(size[:18]) for size in re.findall(r"\d+", written[1])]}
    return op
