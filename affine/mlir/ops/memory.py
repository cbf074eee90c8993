"""Allocations, globals, scalar loads and stores, atomics, copies and DMAs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...tree import (
    Access,
    Alloc,
    GetGlobal,
    Global,
    Index,
    Node,
    Place,
    Realloc,
    Transfer,
    Value,
    ValueMap,
    Verbatim,
)
from ...tree.types import INDEX, MemRefType, Type
from ..registry import custom, enumerator, formerly, generic, returning
from .scalars import applied

if TYPE_CHECKING:
    from ..parser import Parser

formerly("memref", "alloc", "alloca", "dealloc", "load", "store", "dim", "rank", "dma_start", "dma_wait")
formerly("memref", "atomic_rmw", "generic_atomic_rmw", "atomic_yield", "prefetch")
formerly("memref", global_memref="global", get_global_memref="get_global")

#: In the order of their numbers in the generic form.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


def ranked(value: Value) -> tuple[int | None, ...]:
    """The shape of a value that must be a ranked memref."""
    if not isinstance(value.type, MemRefType) or value.type.shape is None:
        raise ValueError(f"{value} must be a ranked memref, not a {value.type}")
    return value.type.shape


def subscripts(p: Parser, name: str) -> ValueMap:
    start = p.pos
    indices = p.affine_subscripts() if name.startswith("affine.") else ValueMap.of(*p.values("["))
    p.remembered[name[0], p.text[start : p.pos]] = indices
    return indices


def checked(access: Access) -> Access:
    """`access`, if it has one subscript for each dimension of its memref."""
    rank, count = len(ranked(access.memref)), len(access.indices.map.results) if access.indices else 0
    if rank != count:
        raise ValueError(f"{access.memref} has rank {rank}, but {count} subscripts are given")
    return access


def with_sizes(type: Type | None, dynamic: Sequence[Value]) -> list[Index]:
    """A memref type's sizes, with `dynamic` in place of its `?`s."""
    if not isinstance(type, MemRefType) or type.shape is None:
        raise ValueError(f"expected a ranked memref type, not {type}")
    if type.shape.count(None) != len(dynamic):
        raise ValueError(f"{type} needs {type.shape.count(None)} dynamic sizes, not {len(dynamic)}")
    values = iter(dynamic)
    return [next(values) if size is None else size for size in type.shape]


@custom("memref.alloc", "memref.alloca")
def _alloc(p: Parser, name: str) -> Node:
    dynamic, symbols, holder = p.values("("), p.values("[") if p.peek("[") else [], Node(name)
    p.colon(holder)
    type = p.memref_type()
    node = Alloc(name, with_sizes(type, dynamic), symbols)
    node.attribute_text = holder.attribute_text
    return returning(node, type)


@generic("memref.alloc", "memref.alloca")
def _generic_alloc(p: Parser, op: Node) -> Node:
    (result,) = op.results
    count = ranked(result).count(None)
    return Alloc(op.name, with_sizes(result.type, op.operands[:count]), op.operands[count:])


@custom("memref.realloc")
def _realloc(p: Parser, name: str) -> Node:
    previous, dynamic = p.value(), p.values("(") if p.peek("(") else []
    p.colon(Node(name))
    p.typed([previous])
    p.expect("to")
    type = p.memref_type()
    return returning(Realloc(previous, with_sizes(type, dynamic)), type)


@generic("memref.realloc")
def _generic_realloc(p: Parser, op: Node) -> Node:
    (result,) = op.results
    return Realloc(op.operands[0], with_sizes(result.type, op.operands[1:]))


@custom("memref.dealloc", "memref.rank")
def _on_memref(p: Parser, name: str) -> Node:
    node = Node(name, (p.value(),))
    p.colon(node)
    # Older files name the type loosely here, and it does not matter.
    type = p.type()
    node.operands[0].type = node.operands[0].type or type
    return node if name == "memref.dealloc" else returning(node, INDEX)


@custom("memref.dim")
def _dim(p: Parser, name: str) -> Node:
    """The dimension is its second operand or, as in 2019, its attribute `index`."""
    node, memref = Node(name), p.value()
    p.expect(",")
    position = p.index()
    p.colon(node)
    p.typed([memref])
    node.operands = (memref, position) if isinstance(position, Value) else (memref,)
    if isinstance(position, int):
        node.attributes = {"index": position}
    return returning(node, INDEX)


@generic("memref.dealloc", "memref.rank", "memref.dim")
def _generic_on_memref(p: Parser, op: Node) -> Node:
    node = Node(op.name, op.operands)
    if op.name == "memref.dim" and len(op.operands) == 1:
        node.attributes = {"index": int(op.attributes["index"])}
    assert op.operands and len(op.results) == (op.name != "memref.dealloc")
    return node


@custom("memref.global")
def _global(p: Parser, name: str) -> Node:
    visibility, is_constant, symbol = p.optional_string(), p.keyword("constant"), p.symbol()
    p.expect(":")
    node = Global(symbol.path[0], p.memref_type())
    node.visibility, node.is_constant = visibility or "public", bool(is_constant)
    if p.accept("="):
        node.initial = Verbatim(str(p.untyped_attribute()))
    p.optional_clauses(node)
    return node


@generic("memref.global")
def _generic_global(p: Parser, op: Node) -> Node:
    attributes = op.attributes
    assert isinstance(attributes["type"], MemRefType)
    node = Global(str(attributes["sym_name"]), attributes["type"])
    node.visibility, node.is_constant = attributes.get("sym_visibility", "public"), "constant" in attributes
    initial = attributes.get("initial_value")
    node.initial = initial if isinstance(initial, Verbatim | None) else Verbatim("uninitialized")
    return node


@custom("memref.get_global")
def _get_global(p: Parser, name: str) -> Node:
    node = GetGlobal(p.symbol().path[0])
    p.symbolic.append(node)
    p.colon(node)
    returning(node, p.memref_type())
    p.optional_attributes(node)
    return node


@generic("memref.get_global")
def _generic_get_global(p: Parser, op: Node) -> Node:
    (result,) = op.results
    ranked(result)
    p.symbolic.append(node := GetGlobal(op.attributes["name"].path[0]))
    return node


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


def generic_access(op: Node, trailing: int = 0) -> Access:
    """The access of a generic op whose operands are `[stored,] memref, subscripts` and `trailing` more."""
    operands = op.operands[: len(op.operands) - trailing]
    stored = operands[0] if op.name.endswith(("store", ".atomic_rmw")) else None
    memref, rest = operands[stored is not None], operands[1 + (stored is not None) :]
    has_map = op.name.startswith("affine.") and "map" in op.attributes
    return new_access(
        op.name, memref, applied(op.attributes["map"], rest) if has_map else ValueMap.of(*rest), stored
    )


@custom("affine.load", "affine.store", "memref.load", "memref.store")
def _load_or_store(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    p.colon(node)
    start, type = p.skip(), p.memref_type()
    p.annotate(node.memref, type, start)
    return checked(node) if node.is_write else returning(checked(node), type.element)


@generic("affine.load", "affine.store", "memref.load", "memref.store")
def _generic_load_or_store(p: Parser, op: Node) -> Node:
    return checked(generic_access(op))


@custom("memref.atomic_rmw")
def _atomic(p: Parser, name: str) -> Node:
    kind, node = p.optional_string() or p.word("an operator"), read_access(p, name)
    node.atomic = kind
    p.colon(node)
    at, signature = p.skip(), p.signature()
    if len(signature.inputs) != 2:
        raise p.error("expected the types of the value and the memref", at)
    p.annotate(node.memref, signature.inputs[1], at)
    return returning(checked(node), *signature.results)


@custom("memref.generic_atomic_rmw")
def _atomic_region(p: Parser, name: str) -> Node:
    node = read_access(p, name)
    node.is_write, node.atomic = True, "generic"
    p.expect(":")
    p.typed([node.memref])
    checked(node).adopt(p.region())
    p.optional_attributes(node)
    return returning(node, node.memref.memref_type.element)


@generic("memref.atomic_rmw", "memref.generic_atomic_rmw")
def _generic_atomic(p: Parser, op: Node) -> Node:
    node = checked(generic_access(op))
    node.is_write = True
    node.atomic = "generic" if op.regions else enumerator(op.attributes["kind"], ATOMIC_KINDS)
    return node


def _new_copy(source: Value, target: Value) -> Transfer:
    for value in (source, target):
        if not isinstance(value.type, MemRefType):
            raise ValueError(f"{value} must be a memref, not a {value.type}")
    return Transfer.copy(source, target)


@custom("memref.copy")
def _copy(p: Parser, name: str) -> Node:
    source = p.value()
    p.expect(",")
    target = p.value()
    p.colon(Node(name))
    p.typed([source])
    p.expect("to")
    p.typed([target])
    return _new_copy(source, target)


@generic("memref.copy")
def _generic_copy(p: Parser, op: Node) -> Node:
    return _new_copy(op.operands[0], op.operands[1])


def _new_dma(name: str, places: Sequence[tuple[Value, ValueMap]], numbers: Sequence[Value]) -> Transfer:
    """`places` are the source, target and tag of a start, or the tag of a wait."""
    if len(places) != (3 if name.endswith("start") else 1) or len(numbers) not in (1, len(places)):
        raise ValueError(f"the operands of {name} do not fit")
    if len(places) == 1:
        parts = [Place(*places[0], is_write=False)]
    else:
        source, target, tag = places
        strided = len(numbers)
        sizes = (1, strided) if _is_slower(target[0], source[0]) else (strided, 1)
        parts = [Place(*source, False, sizes[0]), Place(*target, True, sizes[1]), Place(*tag, True)]
    node = Transfer(name, parts, numbers)
    for access in node.accesses:
        checked(access)
    return node


def _is_slower(first: Value, second: Value) -> bool:
    """The stride of a DMA applies to the side in the slower memory, which is the lower memory space."""
    own, other = (getattr(memref.type, "memory_space", None) or "" for memref in (first, second))
    return (len(own), own) < (len(other), other)


@custom("affine.dma_start", "affine.dma_wait", "memref.dma_start", "memref.dma_wait")
def _dma(p: Parser, name: str) -> Node:
    places, numbers = [], []

    def operand() -> None:
        value = p.value()
        if p.peek("["):
            places.append((value, subscripts(p, name)))
        else:
            numbers.append(value)

    p.separated(operand)
    p.colon(Node(name))
    p.typed([memref for memref, _ in places])
    return _new_dma(name, places, numbers)


@generic("affine.dma_start", "affine.dma_wait", "memref.dma_start", "memref.dma_wait")
def _generic_dma(p: Parser, op: Node) -> Node:
    rest, places, numbers = op.operands, [], []
    for role in ("src", "dst", "tag") if op.name.endswith("start") else ("tag",):
        if role == "tag" and op.name == "memref.dma_start":
            numbers, rest = [rest[0]], rest[1:]
        layout = op.attributes[f"{role}_map"] if op.name.startswith("affine.") else None
        end = 1 + len(layout.variables if layout else ranked(rest[0]))
        places.append((rest[0], applied(layout, rest[1:end]) if layout else ValueMap.of(*rest[1:end])))
        rest = rest[end:]
    return _new_dma(op.name, places, [*numbers, *rest])
