"""Allocations and globals, and the ops that ask for their sizes."""

from __future__ import annotations

from collections.abc import Sequence

from ...text.scanner import quote
from ...tree import Alloc, GetGlobal, Global, Index, Node, Realloc, Value, Verbatim
from ...tree.types import INDEX, MemRefType, TensorType, Type, is_own_type
from ...tree.values import values_among
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, formerly, generic, returning
from ..validity import has_sizes

formerly("memref", "alloc", "alloca", "dealloc", "load", "store", "dim", "rank", "dma_start", "dma_wait")
formerly("memref", "atomic_rmw", "generic_atomic_rmw", "atomic_yield", "prefetch")
formerly("memref", global_memref="global", get_global_memref="get_global")


def ranked(value: Value) -> tuple[int | None, ...]:
    """The shape of a value that must be a ranked memref."""
    if not isinstance(value.type, MemRefType) or value.type.shape is None:
        raise ValueError(f"{value} must be a ranked memref, not a {value.type}")
    return value.type.shape


def ranked_tensor(value: Value) -> tuple[int | None, ...]:
    """The shape of a value that must be a ranked tensor."""
    if not isinstance(value.type, TensorType) or value.type.shape is None:
        raise ValueError(f"{value} must be a ranked tensor, not a {value.type}")
    return value.type.shape


def with_sizes(type: Type | None, dynamic: Sequence[Value]) -> list[Index]:
    """A memref type's sizes, with `dynamic` in place of its `?`s."""
    if not isinstance(type, MemRefType) or type.shape is None:
        raise ValueError(f"expected a ranked memref type, not {type}")
    if type.shape.count(None) != len(dynamic):
        raise ValueError(f"{type} needs {type.shape.count(None)} dynamic sizes, not {len(dynamic)}")
    values = iter(dynamic)
    return [next(values) if size is None else size for size in type.shape]


@custom("memref.alloc", "memref.alloca")
def _read_alloc(p: Parser, name: str) -> Node:
    dynamic = p.values("(")
    symbols = p.values("[") if p.peek("[") else []
    p.colon()
    type = p.memref_type()
    return returning(Alloc(name, with_sizes(type, dynamic), symbols), type)


@generic("memref.alloc", "memref.alloca")
def _generic_alloc(p: Parser, op: Node) -> Node:
    (result,) = op.results
    count = ranked(result).count(None)
    return Alloc(op.name, with_sizes(result.type, op.operands[:count]), op.operands[count:])


@prints("memref.alloc", "memref.alloca")
def _print_alloc(p: Printer, op: Alloc) -> str | None:
    if not has_sizes(op.results[0].type, op.sizes):
        return None
    text = f"{op.name}({p.values(values_among(op.sizes))})"
    if op.symbols:
        text += f"[{p.values(op.symbols)}]"
    return f"{text}{p.attributes(op)} : {p.types(op.results)}"


@custom("memref.realloc")
def _read_realloc(p: Parser, name: str) -> Node:
    previous, dynamic = p.value(), p.values("(") if p.peek("(") else []
    p.colon()
    p.typed([previous])
    p.expect("to")
    type = p.memref_type()
    return returning(Realloc(previous, with_sizes(type, dynamic)), type)


@generic("memref.realloc")
def _generic_realloc(p: Parser, op: Node) -> Node:
    (result,) = op.results
    return Realloc(op.operands[0], with_sizes(result.type, op.operands[1:]))


@prints("memref.realloc")
def _print_realloc(p: Printer, op: Realloc) -> str:
    text = f"{op.name} {p.value(op.previous)}"
    if dynamic := values_among(op.sizes):
        text += f"({p.values(dynamic)})"
    return f"{text}{p.attributes(op)} : {op.previous.type} to {p.types(op.results)}"


@custom("memref.dealloc", "memref.rank")
def _read_on_memref(p: Parser, name: str) -> Node:
    node = Node(name, (p.value(),))
    p.colon(node)
    # Older files name the type loosely here, and it does not matter.
    type = p.type()
    node.operands[0].type = node.operands[0].type or type
    return node if name == "memref.dealloc" else returning(node, INDEX)


@generic("memref.dealloc", "memref.rank", "memref.dim", spelled="index")
def _generic_on_memref(p: Parser, op: Node) -> Node:
    node = Node(op.name, op.operands)
    if op.name == "memref.dim" and len(op.operands) == 1:
        node.attributes = {"index": int(op.attributes["index"])}
    result_count = 0 if op.name == "memref.dealloc" else 1
    assert op.operands and len(op.results) == result_count
    return node


@prints("memref.dealloc", "memref.rank")
def _print_on_memref(p: Printer, op: Node) -> str:
    return f"{op.name} {p.values(op.operands)}{p.attributes(op)} : {p.types(op.operands)}"


@custom("memref.dim")
def _read_dim(p: Parser, name: str) -> Node:
    """The dimension is its second operand or, as in 2019, its attribute `index`."""
    node = Node(name)
    p.optional_attributes(node)
    memref = p.value()
    p.expect(",")
    position = p.index()
    p.colon(node)
    p.typed([memref])
    node.operands = (memref, position) if isinstance(position, Value) else (memref,)
    if isinstance(position, int):
        node.attributes = {**node.attributes, "index": position}
    return returning(node, INDEX)


@prints("memref.dim")
def _print_dim(p: Printer, op: Node) -> str | None:
    memref, *given = op.operands
    if op.results[0].type != INDEX:
        return None
    position = p.operand(given[0] if given else op.attributes["index"])
    return f"memref.dim{p.attributes(op)} {p.value(memref)}, {position} : {memref.type}"


@custom("memref.global")
def _read_global(p: Parser, name: str) -> Node:
    visibility, is_constant, symbol = p.optional_string(), p.keyword("constant"), p.symbol()
    p.expect(":")
    node = Global(symbol.path[0], p.memref_type())
    node.visibility, node.is_constant = visibility or "public", bool(is_constant)
    node.attributes = {"sym_visibility": visibility}
    if p.accept("="):
        node.initial = Verbatim(str(p.untyped_attribute()))
    p.optional_clauses(node)
    return node


@generic("memref.global", spelled="sym_name sym_visibility type constant initial_value")
def _generic_global(p: Parser, op: Node) -> Node:
    attributes = op.attributes
    assert isinstance(attributes["type"], MemRefType)
    node = Global(str(attributes["sym_name"]), attributes["type"])
    node.visibility, node.is_constant = attributes.get("sym_visibility", "public"), "constant" in attributes
    node.attributes = {"sym_visibility": attributes.get("sym_visibility")}
    initial = attributes.get("initial_value")
    node.initial = initial if isinstance(initial, Verbatim | None) else Verbatim("uninitialized")
    return node


@prints("memref.global")
def _print_global(p: Printer, op: Global) -> str | None:
    if is_own_type(op.type) or op.type.num_elements is None:
        return None
    text = "memref.global"
    if op.visibility != "public" or op.attributes.get("sym_visibility"):
        text += f" {quote(op.visibility)}"
    if op.is_constant:
        text += " constant"
    text += f" {p.reference(op.symbol, op)} : {op.type}"
    if op.initial is not None:
        text += f" = {op.initial}"
    return text + p.attributes(op)


@custom("memref.get_global")
def _read_get_global(p: Parser, name: str) -> Node:
    node = GetGlobal(p.symbol().path[0])
    p.symbolic.append(node)
    p.colon(node)
    returning(node, p.memref_type())
    p.optional_attributes(node)
    return node


@generic("memref.get_global", spelled="name")
def _generic_get_global(p: Parser, op: Node) -> Node:
    (result,) = op.results
    ranked(result)
    p.symbolic.append(node := GetGlobal(op.attributes["name"].path[0]))
    return node


@prints("memref.get_global")
def _print_get_global(p: Printer, op: GetGlobal) -> str | None:
    if op.results[0].memref_type.num_elements is None:
        return None
    return f"memref.get_global {p.reference(op.symbol, op.target)} : {p.types(op.results)}{p.attributes(op)}"
