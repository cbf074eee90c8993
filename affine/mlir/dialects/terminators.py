"""The ops that end a block and pass values to the op around it."""

from __future__ import annotations

from ...tree import Node
from ..foreign import starts_statement
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import RENAMED, custom, formerly, generic

formerly("func", "return")
RENAMED.update({"affine.terminator": "affine.yield", "loop.terminator": "scf.yield"})
_WITH_ONE_OPERAND = ("scf.reduce.return", "memref.atomic_yield")
TERMINATORS = (
    "func.return",
    "gpu.return",
    "affine.yield",
    "scf.yield",
    "memref.alloca_scope.return",
    *_WITH_ONE_OPERAND,
)


@custom(*TERMINATORS)
def _read_terminator(p: Parser, name: str) -> Node:
    node = Node(name)
    p.optional_attributes(node)
    if not starts_statement(p):
        node.operands = tuple(p.separated(p.value))
        p.colon(node)
        p.typed(node.operands)
    return node


@generic(*TERMINATORS)
def _generic_terminator(p: Parser, op: Node) -> Node:
    return Node(op.name, op.operands)


@prints(*TERMINATORS)
def _print_terminator(p: Printer, op: Node) -> str | None:
    if op.parent in p.opaque:
        return None
    if op.name in _WITH_ONE_OPERAND:
        return f"{op.name} {p.values(op.operands)}{p.attributes(op)} : {p.types(op.operands)}"
    return op.name + p.attributes(op) + p.typed(op.operands)
