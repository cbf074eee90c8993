"""Scalar loads, stores and atomics."""

from __future__ import annotations

from ...tree import Access, Node, Value, ValueMap
from ...tree.tensors import TensorAccess
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, enumerator, generic, returning
from .allocations import ranked, ranked_tensor
from .indices import applied

#: In the order of their numbers in the generic form.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


def subscripts(p: Parser, name: str) -> ValueMap:
    start = p.pos
    indices = p.affine_subscripts() if name.startswith("affine.") else ValueMap.of(*p.values("["))
    p.remembered[name[0], p.text[start : p.pos]] = indices
    return indices


def shape_under(access: Access) -> tuple[int | None, ...]:
    return ranked_tensor(access.memref) if isinstance(access, TensorAccess) else ranked(access.memref)


def checked(access: Access) -> Access:
    """`access`, if it has one subscript for each dimension of its memref."""
    rank, count = len(shape_under(access)), len(access.indices.map.results) if access.indices else 0
    if rank != count:
        raise ValueError(f"{access.memref} has rank {rank}, but {count} subscripts are given")
    return access


def new_access(name: str, memref: Value, indices: ValueMap, stored: Value | None) -> Access:
    """A load, or a store if there is a `stored` value."""
    node = Access(name, memref, indices, stored is not None)
    node.stored = stored
    return node


def read_access(p: Parser, name: str) -> Access:
    """`%A[...]`, with `%value,` before it for a store."""
    memref, stored = p.value(), None
    if name.endswith(("store", "_write", ".atomic_rmw")):
        p.expect(",")
        memref, stored = p.value(), memref
    return new_access(name, memref, subscripts(p, name), stored)


def generic_access(op: Node) -> Access:
    """The access of a generic op whose operands are `[stored,] memref, subscripts`."""
    operands, stored = op.operands, None
    if op.name.endswith(("store", ".atomic_rmw")):
        stored, operands = operands[0], operands[1:]
    memref, rest = operands[0], operands[1:]
    if op.name.startswith("affine.") and "map" in op.attributes:
        return new_access(op.name, memref, applied(op.attributes["map"], rest), stored)
    return new_access(op.name, memref, ValueMap.of(*rest), stored)


def print_place(p: Printer, op: Access) -> str:
    """`%A[...]`, or just `%A` for all of it."""
    if op.indices is None:
        return p.value(op.memref)
    return f"{p.value(op.memref)}[{', '.join(p.expressions(op.indices))}]"


def print_access(p: Printer, op: Access) -> str:
    """`%A[...]`, with `%value,` before it for a store."""
    if op.stored is None:
        return print_place(p, op)
    return f"{p.value(op.stored)}, {print_place(p, op)}"


@custom("affine.load", "affine.store", "memref.load", "memref.store")
def _read_load_or_store(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    p.colon(node)
    start, type = p.skip(), p.memref_type()
    p.annotate(node.memref, type, start)
    return checked(node) if node.is_write else returning(checked(node), type.element)


@generic("affine.load", "affine.store", "memref.load", "memref.store", spelled="map")
def _generic_load_or_store(p: Parser, op: Node) -> Node:
    return checked(generic_access(op))


@prints("affine.load", "affine.store", "memref.load", "memref.store")
def _print_load_or_store(p: Printer, op: Access) -> str | None:
    if op.wraps or op.lanes or op.indices is None:
        return None
    return f"{op.name} {print_access(p, op)}{p.attributes(op)} : {op.memref.type}"


@custom("memref.atomic_rmw")
def _read_atomic(p: Parser, name: str) -> Node:
    kind, node = p.optional_string() or p.word("an operator"), read_access(p, name)
    node.atomic = kind
    p.colon(node)
    at, signature = p.skip(), p.signature()
    if len(signature.inputs) != 2:
        raise p.error("expected the types of the value and the memref", at)
    p.annotate(node.memref, signature.inputs[1], at)
    return returning(checked(node), *signature.results)


@custom("memref.generic_atomic_rmw")
def _read_atomic_region(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    node.is_write, node.atomic = True, "generic"
    p.expect(":")
    p.typed([node.memref])
    checked(node).adopt(p.region())
    p.optional_attributes(node)
    return returning(node, node.memref.memref_type.element)


@generic("memref.atomic_rmw", "memref.generic_atomic_rmw", spelled="kind")
def _generic_atomic(p: Parser, op: Node) -> Node:
    node = checked(generic_access(op))
    node.is_write = True
    node.atomic = "generic" if op.regions else enumerator(op.attributes["kind"], ATOMIC_KINDS)
    return node


@prints("memref.atomic_rmw")
def _print_atomic(p: Printer, op: Access) -> str:
    element = p.types(op.results)
    signature = f"({element}, {op.memref.type}) -> {element}"
    return f"{op.name} {op.atomic} {print_access(p, op)}{p.attributes(op)} : {signature}"


@prints("memref.generic_atomic_rmw")
def _print_atomic_region(p: Printer, op: Access) -> str:
    body = p.region(op.regions[0], declares_arguments=True)
    return f"{op.name} {print_place(p, op)} : {op.memref.type} {body}{p.attributes(op)}"
