"""Loads and stores of whole vectors. The same ops on tensors touch no memory and stay unknown ops."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...algebra.maps import AffineMap
from ...tree import Access, Lanes, Node, Value, ValueMap
from ...tree.types import MemRefType, OpaqueType, Type, VectorType
from ..foreign import read_foreign
from ..registry import custom, generic, returning
from .memory import checked, generic_access, new_access, ranked, read_access

if TYPE_CHECKING:
    from ..parser import Parser

_PLAIN = ("affine.vector_load", "affine.vector_store", "vector.load", "vector.store")
_MASKED = ("vector.maskedload", "vector.maskedstore", "vector.expandload", "vector.compressstore")
_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")
_SIZES = re.compile(r"\[([\d\s,]*)\]")
_SCATTERED = ("vector.gather", "vector.scatter")


def _with_lanes(node: Access, vector: Type | None, attributes: Mapping[str, Any] | None = None) -> Access:
    """Give `node` the lanes of `vector`. `attributes` are those of a transfer op."""
    rank, element = len(ranked(checked(node).memref)), node.memref.memref_type.element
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


@custom(*_PLAIN)
def _plain(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    p.colon(node)
    p.typed([node.memref])
    p.expect(",")
    vector = p.type()
    return _result(_with_lanes(node, vector), vector)


@generic(*_PLAIN)
def _generic_plain(p: Parser, op: Node) -> Node:
    node = generic_access(op)
    return _with_lanes(node, (node.stored or op.results[0]).type)


def _new_masked(name: str, memref: Value, indices: Sequence[Value], mask: Value, value: Value) -> Access:
    is_load = name.endswith("load")
    node = new_access(name, memref, ValueMap.of(*indices), None if is_load else value)
    node.mask, node.padding = mask, value if is_load else None
    node.is_packed = name in _MASKED[2:]
    return _with_lanes(node, value.type)


@custom(*_MASKED)
def _masked(p: Parser, name: str) -> Node:
    memref, indices, holder = p.value(), p.values("["), Node(name)
    p.expect(",")
    mask = p.value()
    p.expect(",")
    value = p.value()
    p.colon(holder)
    vector = p.typed([memref, mask, value])[2]
    if name.endswith("load"):
        p.expect("into")
        p.type()
    return _result(_new_masked(name, memref, indices, mask, value), vector)


@generic(*_MASKED)
def _generic_masked(p: Parser, op: Node) -> Node:
    return _new_masked(op.name, op.operands[0], op.operands[1:-2], op.operands[-2], op.operands[-1])


def _new_transfer(name: str, operands: Sequence[Value], vector: Type | None, holder: Node) -> Access:
    """`operands` are in the generic order: `[stored,] memref, subscripts, [padding,] [mask]`."""
    is_read = name == "vector.transfer_read"
    memref, *rest = operands[not is_read :]
    indices, extra = rest[: len(ranked(memref))], rest[len(ranked(memref)) :]
    if len(extra) - is_read not in (0, 1):
        raise ValueError(f"{memref} has rank {len(ranked(memref))}, and the operands of {name} do not fit")
    node = new_access(name, memref, ValueMap.of(*indices), None if is_read else operands[0])
    node.padding, node.mask = extra[0] if is_read else None, extra[-1] if len(extra) > is_read else None
    return _with_lanes(node, vector, holder.attributes)


@custom(*_TRANSFERS)
def _transfer(p: Parser, name: str) -> Node:
    start, holder, operands = p.pos, Node(name), p.separated(p.value)
    memref, indices = operands[-1], p.values("[")
    extra = p.separated(p.value) if p.accept(",") else []
    p.colon(holder)
    at, types = p.skip(), p.separated(p.type)
    shaped, vector = (types[0], types[-1]) if name.endswith("read") else (types[-1], types[0])
    if not isinstance(shaped, MemRefType):
        p.pos = start
        return read_foreign(p, name, 1)
    p.annotate(memref, shaped, at)
    checked(new_access(name, memref, ValueMap.of(*indices), None))
    return _result(_new_transfer(name, [*operands, *indices, *extra], vector, holder), vector)


@generic(*_TRANSFERS)
def _generic_transfer(p: Parser, op: Node) -> Node:
    is_read = op.name.endswith("read")
    if not isinstance(op.operands[not is_read].type, MemRefType):
        return op
    return _new_transfer(op.name, op.operands, (op.results if is_read else op.operands)[0].type, op)


@generic(*_SCATTERED)
def _generic_scattered(p: Parser, op: Node) -> Node:
    if not op.operands or not isinstance(op.operands[0].type, MemRefType):
        return op
    node = Access(op.name, op.operands[0], None, op.name == "vector.scatter")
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
