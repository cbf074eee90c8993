"""What a host asks of a GPU: memory, copies, and launches of outlined kernels. Each may be asynchronous."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import Alloc, Node, Place, Transfer, Value
from ...tree.functions import KernelCall
from ...tree.types import INDEX, MemRefType, OpaqueType, ScalarType, Type
from ..attributes import SymbolRef
from ..parser import Parser
from ..registry import generic, segments
from ..transcripts import Transcript, converted, converts, transcribes
from .allocations import ranked, with_sizes

TOKEN = OpaqueType("!gpu.async.token")


def _typed(t: Transcript, values: list[Value], type: Type) -> list[Value]:
    for value in values:
        t.p.annotate(value, type, t.p.pos)
    return values


def _asynchrony(t: Transcript) -> tuple[list[Value], list[Type]]:
    """`async [%a, %b]`: the tokens that the op waits for, and the type of the one that it gives."""
    results: list[Type] = [TOKEN] if t.p.keyword("async") else []
    return _typed(t, t.values("[") if t.p.peek("[") else [], TOKEN), results


@transcribes("gpu.wait", "gpu.dealloc", "gpu.memcpy", "gpu.memset")
def _read_on_memrefs(t: Transcript) -> Node:
    dependencies, token = _asynchrony(t)
    if t.name == "gpu.wait":
        t.optional_attributes()
        return t.op([dependencies], token)
    operands = t.p.separated(t.value)
    t.colon()
    t.p.typed(operands)
    t.optional_attributes()
    return t.op([dependencies, operands], token)


@converts("gpu.memcpy")
def _memcpy(op: Node) -> Node:
    *dependencies, target, source = op.operands
    assert isinstance(source.type, MemRefType) and isinstance(target.type, MemRefType)
    node = Transfer(op.name, [Place(source, None, False), Place(target, None, True)])
    node.operands += tuple(dependencies)
    return node


@transcribes("gpu.alloc")
def _read_alloc(t: Transcript) -> Node:
    dependencies, token = _asynchrony(t)
    t.p.keyword("host_shared")
    sizes = _typed(t, t.values("("), INDEX)
    symbols = _typed(t, t.values("[") if t.p.peek("[") else [], INDEX)
    t.colon()
    return t.op([dependencies, sizes, symbols], [t.p.memref_type(), *token])


@converts("gpu.alloc")
def _alloc(op: Node) -> Node:
    dependencies, sizes, symbols = segments(op, 3)
    ranked(op.results[0])
    node = Alloc(op.name, with_sizes(op.results[0].type, sizes), symbols)
    node.operands += dependencies
    return node


def _sizes(t: Transcript) -> list[Value]:
    t.p.expect("in")
    x, y, z = t.values("(")
    return [x, y, z]


def _argument(t: Transcript) -> Value:
    value = t.value()
    t.p.expect(":")
    t.p.typed([value])
    return value


@transcribes("gpu.launch_func")
def _read_launch(t: Transcript) -> Node:
    p, (dependencies, token) = t.p, _asynchrony(t)
    stream = []
    if p.accept("<"):
        stream.append(_argument(t))
        p.expect(">")
    t.attributes["kernel"] = p.symbol()
    clusters = _sizes(t) if p.keyword("clusters") else []
    p.expect("blocks")
    sizes = _sizes(t)
    p.expect("threads")
    sizes += _sizes(t)
    _typed(t, sizes + clusters, p.type() if p.accept(":") else INDEX)
    shared = _typed(t, [t.value()] if p.keyword("dynamic_shared_memory_size") else [], ScalarType("i32"))
    arguments = p.bracketed("(", lambda: _argument(t)) if p.keyword("args") else []
    t.optional_attributes()
    return t.op([dependencies, *([size] for size in sizes), clusters, shared, arguments, stream], token)


def _launch(op: Node) -> Node:
    groups = segments(op)
    # Versions before the one with a stream end in the arguments.
    arguments: Sequence[Value] = groups[-2] if len(groups) >= 10 else groups[-1]
    node = KernelCall("::@".join(op.attributes["kernel"].path), arguments, [size for (size,) in groups[1:7]])
    node.operands += tuple(value for value in op.operands if value not in node.operands)
    return node


@generic("gpu.launch_func")
def _generic_launch(p: Parser, op: Node) -> Node:
    node = converted(_launch, p, op)
    if isinstance(node, KernelCall):
        p.symbolic.append(node)
    else:
        p.mentioned.update(
            SymbolRef.of(" ".join(piece for piece in op.syntax if isinstance(piece, str))).path
        )
    return node
